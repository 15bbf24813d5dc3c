#include "format/avro/reader.h"

#include "base/cancel.h"
#include "base/limits.h"
#include "format/avro/container.h"
#include "format/avro/rows.h"

#define USUAL_HEADER_BYTES (16 * KIB)
#define BLOCK_HEADER_BYTES ((int64_t)2 * VARINT_MOST_BYTES)
#define PART_BYTES (1 * MIB)
#define BATCH_BYTES ((size_t)(8 * MIB))

/* Blocks in a row. Avro has no index, so opening a file walks the headers of its blocks. */
struct part {
    int64_t offset, first_row, rows;
};

struct avro_file {
    struct object *object;
    struct buffer header_bytes;
    struct avro_reader header;
    struct arena arena;
    struct avro_layout layout;
    VECTOR(struct part) parts;
    int64_t row_count;
};

/* The bytes of the file from `offset` on. */
struct window {
    struct buffer bytes;
    int64_t offset, least_read;
};

static void window_free(struct window *window)
{
    buffer_free(&window->bytes);
}

/* Gives `size` bytes, or as many as the file has left. */
static int window_get(struct window *window, struct object *object, int64_t offset, int64_t size,
                      struct slice *out, struct error *err)
{
    int64_t left = object_size(object) - offset;
    size = MIN(size, left);
    if (!window->bytes.size || offset < window->offset ||
        offset + size > window->offset + (int64_t)window->bytes.size) {
        size_t length = (size_t)MIN(MAX(size, window->least_read), left);
        window->offset = offset;
        window->bytes.size = 0;
        if (cancel_check(err) < 0 ||
            object_read(object, offset, buffer_reserve(&window->bytes, length), length, err) < 0)
            return -1;
        window->bytes.size = length;
    }
    *out = (struct slice){buffer_text(&window->bytes) + (offset - window->offset), (size_t)size};
    return 0;
}

struct block {
    int64_t rows, offset, size; /* the last two of its content, which the sync marker follows */
};

static int fail_block(struct error *err)
{
    return error_set(err, EIO, "an Avro block is cut short or damaged");
}

/* Reads the header of the block at `*offset`, and moves that on to the next block. */
static int find_block(const struct avro_file *file, struct window *window, int64_t *offset,
                      struct block *block, struct error *err)
{
    struct slice bytes;
    if (window_get(window, file->object, *offset, BLOCK_HEADER_BYTES, &bytes, err) < 0)
        return -1;
    if (slice_starts_with(bytes, AVRO_MAGIC))
        return error_set(err, EIO, "it is several Avro files joined together");
    struct avro_cursor in = avro_cursor_of(bytes);
    block->rows = avro_read_long(&in);
    block->size = avro_read_long(&in);
    block->offset = *offset + (in.at - bytes.data);
    if (in.failed || block->rows < 0 || block->size < 0 ||
        block->size > object_size(file->object) - block->offset - AVRO_SYNC_BYTES)
        return fail_block(err);
    /* A record takes a byte at least. */
    if (MAX(block->size, block->rows) > LIMIT_DECOMPRESSED_BYTES)
        return error_set(err, EFBIG, "an Avro block has more than %d MiB",
                         (int)(LIMIT_DECOMPRESSED_BYTES / MIB));
    *offset = block->offset + block->size + AVRO_SYNC_BYTES;
    return 0;
}

static int list_parts(struct avro_file *file, struct error *err)
{
    SCOPED(window_free)
    struct window window = {.least_read = object_fd(file->object) < 0 ? PART_BYTES : KIB};
    int64_t offset = file->header.file.at - file->header_bytes.data;
    while (offset < object_size(file->object)) {
        if (!file->parts.count ||
            offset - file->parts.items[file->parts.count - 1].offset >= PART_BYTES)
            VECTOR_PUSH(&file->parts, (struct part){offset, file->row_count, 0});
        struct block block;
        struct slice sync;
        if (find_block(file, &window, &offset, &block, err) < 0 ||
            window_get(&window, file->object, block.offset + block.size, AVRO_SYNC_BYTES, &sync,
                       err) < 0)
            return -1;
        if (!slice_equal(sync, file->header.sync) ||
            __builtin_add_overflow(file->row_count, block.rows, &file->row_count))
            return fail_block(err);
        file->parts.items[file->parts.count - 1].rows += block.rows;
    }
    return 0;
}

/* Nothing says how long the header is. */
static int read_header(struct avro_file *file, struct error *err)
{
    struct buffer *bytes = &file->header_bytes;
    int64_t most = MIN(object_size(file->object), LIMIT_DOCUMENT_BYTES);
    for (int64_t size = USUAL_HEADER_BYTES;; size *= 8) {
        bytes->size = 0;
        size_t length = (size_t)MIN(size, most);
        if (object_read(file->object, 0, buffer_extend(bytes, length), length, err) < 0)
            return -1;
        if (avro_reader_open(&file->header, buffer_slice(bytes), NULL, err) == 0)
            return 0;
        if (!file->header.file.failed || size >= most)
            return -1;
    }
}

static void close_file(void *opened)
{
    struct avro_file *file = opened;
    object_unref(file->object);
    avro_reader_free(&file->header);
    buffer_free(&file->header_bytes);
    arena_free(&file->arena);
    free(file->parts.items);
    free(file);
}

static void *open_file(struct object *object, struct file_contents *contents, struct error *err)
{
    struct avro_file *file = NEW(struct avro_file);
    file->object = object_ref(object);
    if (read_header(file, err) < 0 ||
        avro_layout_build(&file->layout, file->header.schema, &file->arena, err) < 0 ||
        list_parts(file, err) < 0) {
        error_prepend(err, "%s", object_path(object));
        close_file(file);
        return NULL;
    }
    *contents = (struct file_contents){.type = &file->layout.root.type,
                                       .has_ids = file->layout.has_ids,
                                       .row_count = file->row_count,
                                       .may_be_cut = true};
    return file;
}

struct cursor {
    const struct avro_file *file;
    bool *wanted; /* or NULL for all */
    struct window window;
    struct buffer records;
    struct avro_decoding decoding;
    int64_t next_offset, left_in_block, next_row;
    struct column batch;
};

static void *begin(const void *opened, const bool *wanted, struct error *err)
{
    (void)err;
    const struct avro_file *file = opened;
    const struct type *type = &file->layout.root.type;
    struct cursor *cursor = NEW(struct cursor);
    cursor->file = file;
    if (wanted)
        cursor->wanted = memcpy(mem_alloc(type->field_count), wanted, type->field_count);
    cursor->window.least_read = object_fd(file->object) < 0 ? PART_BYTES : USUAL_HEADER_BYTES;
    cursor->next_offset = file->parts.count ? file->parts.items[0].offset : 0;
    column_init(&cursor->batch, type);
    return cursor;
}

static void end(void *state)
{
    struct cursor *cursor = state;
    window_free(&cursor->window);
    buffer_free(&cursor->records);
    column_free(&cursor->batch);
    free(cursor->wanted);
    free(cursor);
}

/* Opens the next block that has the row, or any after it. */
static int open_block(struct cursor *cursor, int64_t row, struct error *err)
{
    const struct avro_file *file = cursor->file;
    struct block block = {0};
    cursor->next_row += cursor->left_in_block;
    do {
        cursor->next_row += block.rows;
        if (find_block(file, &cursor->window, &cursor->next_offset, &block, err) < 0)
            return -1;
    } while (cursor->next_row + block.rows <= row);
    struct slice bytes;
    if (window_get(&cursor->window, file->object, block.offset, block.size, &bytes, err) < 0 ||
        avro_block_unpack(&file->header, &bytes, &cursor->records, err) < 0)
        return -1;
    cursor->decoding.in = avro_cursor_of(bytes);
    cursor->left_in_block = block.rows;
    return 0;
}

static int fail_record(const struct cursor *cursor, struct error *err)
{
    long long number = (long long)cursor->next_row + 1;
    if (cursor->decoding.bytes > LIMIT_BATCH_BYTES)
        return error_set(err, EFBIG, "Avro record %lld takes more than %d MiB", number,
                         (int)(LIMIT_BATCH_BYTES / MIB));
    if (cursor->decoding.problem)
        return error_set(err, EIO, "Avro record %lld: %s", number, cursor->decoding.problem);
    return error_set(err, EIO, "Avro record %lld is damaged", number);
}

static int read_batch(struct cursor *cursor, struct error *err)
{
    struct avro_decoding *decoding = &cursor->decoding;
    column_truncate(&cursor->batch, 0);
    decoding->bytes = 0;
    for (; cursor->next_row < cursor->file->row_count && cursor->batch.length < BATCH_ROWS &&
           decoding->bytes < BATCH_BYTES;
         cursor->next_row++) {
        if (!cursor->left_in_block && open_block(cursor, cursor->next_row, err) < 0)
            return -1;
        avro_read_row(decoding, &cursor->file->layout, cursor->wanted, &cursor->batch);
        if (decoding->in.failed)
            return fail_record(cursor, err);
        if (!--cursor->left_in_block && avro_left(&decoding->in))
            return error_set(err, EIO, "an Avro block holds more than its records");
    }
    return cursor->batch.length > 0;
}

static int next(void *state, struct column **batch, struct error *err)
{
    struct cursor *cursor = state;
    *batch = &cursor->batch;
    int result = read_batch(cursor, err);
    return result < 0 ? error_wrap(err, "%s", object_path(cursor->file->object)) : result;
}

static int64_t seek(void *state, struct row_range wanted, struct error *err)
{
    struct cursor *cursor = state;
    const struct avro_file *file = cursor->file;
    if (wanted.first < cursor->next_row + cursor->left_in_block)
        return cursor->next_row;
    const struct part *part = file->parts.items + file->parts.count - 1;
    while (part->first_row > wanted.first)
        part--;
    if (part->offset > cursor->next_offset) {
        cursor->next_offset = part->offset;
        cursor->next_row = part->first_row;
        cursor->left_in_block = 0;
    }
    if (open_block(cursor, wanted.first, err) < 0)
        return error_wrap(err, "%s", object_path(file->object));
    return cursor->next_row;
}

static size_t count_parts(const void *file)
{
    return ((const struct avro_file *)file)->parts.count;
}

static int64_t count_part_rows(const void *file, size_t part)
{
    return ((const struct avro_file *)file)->parts.items[part].rows;
}

const struct file_reader avro_file_reader = {
    .format = FORMAT_AVRO,
    .open = open_file,
    .close = close_file,
    .begin = begin,
    .next = next,
    .end = end,
    .seek = seek,
    .part_count = count_parts,
    .part_rows = count_part_rows,
};
