#include "format/orc/reader.h"

#include "base/cancel.h"
#include "base/limits.h"
#include "format/orc/column_reader.h"
#include "format/orc/prune.h"

#define BATCH_BYTES ((size_t)(8 * MIB))
#define READ_AHEAD_BYTES ((size_t)(8 * MIB)) /* shared among the columns */
#define LEAST_READ_BYTES ((size_t)(8 * KIB))
#define LOCAL_READ_BYTES ((size_t)(64 * KIB))
#define REMOTE_READ_BYTES ((size_t)MIB)
#define FIRST_STEP_ROWS 8 /* until it is known how large rows are */
#define MOST_POSITIONS 16
#define ENTRY_POSITIONS 1

struct cursor {
    struct orc_decoding decoding;
    VECTOR(struct orc_column_reader *) active;
    const struct orc_stripe *stripe; /* that is open, or NULL */
    struct orc_stripe_footer footer;
    int64_t next_row;
    int64_t sought_end;     /* batches stop there once */
    int64_t indexed_groups; /* the entries of the row indexes that have been passed */
    bool has_bad_index;
    size_t step_rows;
    struct column batch;
};

static void *open_file(struct object *object, struct file_contents *contents, struct error *err)
{
    struct orc_file *file = orc_open(object, err);
    if (file)
        *contents = (struct file_contents){
            .type = &file->root.type, .has_ids = file->has_ids, .row_count = file->row_count};
    return file;
}

static void close_file(void *file)
{
    orc_close(file);
}

static bool keep_nanoseconds(void *opened, const struct field *field)
{
    (void)opened;
    struct type *type = (struct type *)&field->type; /* the file's own */
    if (type->kind != TYPE_TIMESTAMP && type->kind != TYPE_TIMESTAMPTZ)
        return false;
    type->kind = type->kind == TYPE_TIMESTAMP ? TYPE_TIMESTAMP_NS : TYPE_TIMESTAMPTZ_NS;
    return true;
}

static int treat_as_input(void *opened, bool may_truncate, struct error *err)
{
    struct orc_file *file = opened;
    file->is_input = true;
    file->refuses_loss = !may_truncate;
    /* After `cat a b`, the footer of b may well describe the stripes of a. */
    if (file->has_stray_bytes)
        return error_set(err, EINVAL,
                         "the input has more than its ORC footer describes, as when files are "
                         "joined together; send them one at a time, as with cp *.orc commit/");
    return 0;
}

static void end(void *state)
{
    struct cursor *cursor = state;
    for (size_t i = 0; i < cursor->active.count; i++)
        orc_column_reader_free(cursor->active.items[i]);
    free(cursor->active.items);
    free(cursor->decoding.readers);
    time_zone_free(cursor->decoding.zone);
    orc_stripe_footer_free(&cursor->footer);
    column_free(&cursor->batch);
    free(cursor);
}

static int add_readers(struct cursor *cursor, size_t first, size_t end, struct error *err)
{
    const struct orc_file *file = cursor->decoding.file;
    for (size_t number = first; number < end; number++) {
        const struct type *type = &file->columns[number].field->type;
        if (type->kind == TYPE_OPAQUE)
            return error_set(err, ENOTSUP, "%s: column %s: %s values are not supported",
                             object_path(file->source.object), file->columns[first].field->name,
                             type->spelling);
        struct orc_column_reader *reader = NEW(struct orc_column_reader);
        reader->decoding = &cursor->decoding;
        reader->stored = &file->columns[number];
        cursor->decoding.readers[number] = reader;
        VECTOR_PUSH(&cursor->active, reader);
    }
    return 0;
}

static void *begin(const void *opened, const bool *wanted, struct error *err)
{
    const struct orc_file *file = opened;
    struct cursor *cursor = NEW(struct cursor);
    cursor->decoding.file = file;
    cursor->decoding.readers = mem_zalloc(file->column_count, sizeof(struct orc_column_reader *));
    cursor->step_rows = FIRST_STEP_ROWS;
    column_init(&cursor->batch, &file->root.type);
    int result = add_readers(cursor, 0, 1, err);
    for (size_t i = 0, number = 1; !result && number < file->column_count; i++) {
        if (!wanted || wanted[i])
            result = add_readers(cursor, number, file->columns[number].end, err);
        number = file->columns[number].end;
    }
    if (result < 0) {
        end(cursor);
        return NULL;
    }
    size_t most = object_fd(file->source.object) < 0 ? REMOTE_READ_BYTES : LOCAL_READ_BYTES;
    cursor->decoding.budget.read_size =
        MAX(MIN(READ_AHEAD_BYTES / cursor->active.count, most), LEAST_READ_BYTES);
    return cursor;
}

static int load_zone(struct cursor *cursor, struct error *err)
{
    struct slice name = cursor->footer.time_zone;
    time_zone_free(TAKE(cursor->decoding.zone));
    if (!name.size || time_zone_is_utc(name))
        return 0;
    for (size_t i = 0; i < cursor->active.count; i++)
        if (cursor->active.items[i]->stored->kind == ORC_TIMESTAMP)
            return (cursor->decoding.zone = time_zone_load(name, err)) ? 0 : -1;
    return 0;
}

static int open_stripe(struct cursor *cursor, int64_t row, struct error *err)
{
    const struct orc_file *file = cursor->decoding.file;
    const struct orc_stripe *stripe = cursor->stripe ? cursor->stripe : file->stripes.items;
    while (row >= stripe->first_row + stripe->rows)
        stripe++;
    if (stripe == cursor->stripe)
        return 0;
    cursor->stripe = stripe;
    cursor->next_row = stripe->first_row;
    cursor->indexed_groups = 0;
    cursor->has_bad_index = !file->group_rows;
    if (orc_stripe_footer_read(&cursor->footer, file, stripe, err) < 0 ||
        load_zone(cursor, err) < 0)
        return -1;
    for (size_t i = 0; i < cursor->active.count; i++) {
        struct orc_column_reader *reader = cursor->active.items[i];
        if (orc_column_open(reader, &cursor->footer.columns[reader->stored - file->columns], err) <
            0)
            return -1;
    }
    return 0;
}

/* Has a remote store fetch the start of all streams side by side. */
static void expect_streams(const struct cursor *cursor)
{
    for (size_t i = 0; i < cursor->active.count; i++) {
        for (enum orc_stream_kind kind = 0; kind < ORC_ROW_INDEX; kind++) {
            struct orc_place place = cursor->active.items[i]->streams->places[kind];
            if (place.size)
                object_expect(cursor->decoding.file->source.object, place.offset,
                              MIN(place.size, (int64_t)cursor->decoding.budget.read_size));
        }
    }
}

static int read_batch(struct cursor *cursor, struct error *err)
{
    struct orc_decoding *decoding = &cursor->decoding;
    struct column *batch = &cursor->batch;
    if (cursor->next_row == decoding->file->row_count)
        return 0;
    if (cancel_check(err) < 0 || open_stripe(cursor, cursor->next_row, err) < 0)
        return -1;
    if (cursor->next_row == cursor->stripe->first_row)
        expect_streams(cursor);
    int64_t end = cursor->stripe->first_row + cursor->stripe->rows;
    if (cursor->sought_end > cursor->next_row)
        end = MIN(end, cursor->sought_end);
    size_t rows = (size_t)MIN(end - cursor->next_row, BATCH_ROWS);
    column_truncate(batch, 0);
    decoding->batch_bytes = 0;
    while (batch->length < rows && decoding->batch_bytes < BATCH_BYTES) {
        size_t step = MIN(cursor->step_rows, rows - batch->length), before = decoding->batch_bytes;
        if (orc_column_read(decoding->readers[0], batch, step, NULL, err) < 0)
            return -1;
        size_t affordable = BATCH_BYTES / 2 * step / (decoding->batch_bytes - before) + 1;
        cursor->step_rows = MIN(MIN(4 * cursor->step_rows, affordable), ORC_STEP_ROWS);
    }
    batch->nulls.size = 0; /* of a row that is null, every column is */
    cursor->next_row += (int64_t)batch->length;
    return 1;
}

static int locate(const struct cursor *cursor, struct error *err)
{
    if (cursor->decoding.failed_field)
        error_prepend(err, "column %s", cursor->decoding.failed_field->name);
    return error_wrap(err, "%s", object_path(cursor->decoding.file->source.object));
}

static int next(void *state, struct column **batch, struct error *err)
{
    struct cursor *cursor = state;
    *batch = &cursor->batch;
    int result = read_batch(cursor, err);
    return result < 0 ? locate(cursor, err) : result;
}

/* The streams of a column that have positions in its row index, in their order there. */
static size_t list_indexed(struct orc_column_reader *reader, struct orc_runs *out[3])
{
    size_t count = 0;
    if (reader->streams->places[ORC_PRESENT].size)
        out[count++] = &reader->present;
    if (reader->has_first)
        out[count++] = &reader->first;
    if (reader->has_second)
        out[count++] = &reader->second;
    return count;
}

/* Adds the column's positions at the start of a group, or finds the index to be bad. */
static int find_positions(struct cursor *cursor, struct orc_column_reader *reader, int64_t group,
                          struct proto_numbers *positions, struct error *err)
{
    struct orc_runs *runs[3];
    size_t needed = 0, start = positions->count;
    for (size_t i = 0, count = list_indexed(reader, runs); i < count; i++)
        needed += orc_runs_position_count(runs[i]);
    if (!needed)
        return 0;
    struct proto *entry = &reader->index_entry;
    if (!entry->is_damaged) {
        if (orc_read_whole(&cursor->decoding.file->source, reader->streams->places[ORC_ROW_INDEX],
                           &reader->index, err) < 0)
            return -1;
        *entry = proto_of(buffer_slice(&reader->index), &cursor->has_bad_index);
    }
    for (int64_t i = cursor->indexed_groups; i <= group && !cursor->has_bad_index; i++)
        if (!proto_find(entry, ORC_INDEX_ENTRY))
            cursor->has_bad_index = true;
    for (struct proto field = proto_inside(entry); proto_find(&field, ENTRY_POSITIONS);)
        proto_add_numbers(&field, positions, start + MOST_POSITIONS);
    cursor->has_bad_index |= positions->count != start + needed;
    return 0;
}

/* With an index that it cannot use, the cursor stays where it is. */
static int seek_group(struct cursor *cursor, int64_t group, struct error *err)
{
    const struct orc_file *file = cursor->decoding.file;
    struct orc_column_reader **readers = cursor->active.items;
    for (size_t i = 0; !cursor->indexed_groups && i < cursor->active.count; i++) {
        struct orc_place place = readers[i]->streams->places[ORC_ROW_INDEX];
        object_expect(file->source.object, place.offset, place.size);
    }
    struct proto_numbers positions = {0};
    int result = 0;
    for (size_t i = 0; !result && !cursor->has_bad_index && i < cursor->active.count; i++)
        result = find_positions(cursor, readers[i], group, &positions, err);
    AUTO(free) uint64_t *first = positions.items;
    cursor->indexed_groups = group + 1;
    if (result < 0 || cursor->has_bad_index)
        return result;
    const uint64_t *at = first;
    for (size_t i = 0; i < cursor->active.count; i++) {
        struct orc_runs *runs[3];
        for (size_t j = 0, count = list_indexed(readers[i], runs); j < count; j++)
            if (orc_runs_seek(runs[j], &at, err) < 0)
                return -1;
    }
    cursor->next_row = cursor->stripe->first_row + group * file->group_rows;
    return 0;
}

static int64_t seek(void *state, struct row_range wanted, struct error *err)
{
    struct cursor *cursor = state;
    int64_t group_rows = cursor->decoding.file->group_rows;
    cursor->sought_end = wanted.end;
    if (open_stripe(cursor, wanted.first, err) < 0)
        return locate(cursor, err);
    int64_t first_row = cursor->stripe->first_row;
    int64_t group = cursor->has_bad_index ? 0 : (wanted.first - first_row) / group_rows;
    if (first_row + group * group_rows > cursor->next_row && seek_group(cursor, group, err) < 0)
        return locate(cursor, err);
    return cursor->next_row;
}

static size_t count_stripes(const void *file)
{
    return ((const struct orc_file *)file)->stripes.count;
}

static int64_t count_stripe_rows(const void *file, size_t stripe)
{
    return ((const struct orc_file *)file)->stripes.items[stripe].rows;
}

const struct file_reader orc_file_reader = {
    .format = FORMAT_ORC,
    .open = open_file,
    .close = close_file,
    .begin = begin,
    .next = next,
    .end = end,
    .keep_nanoseconds = keep_nanoseconds,
    .treat_as_input = treat_as_input,
    .seek = seek,
    .part_count = count_stripes,
    .part_rows = count_stripe_rows,
    .part_may_match = orc_stripe_may_match,
    .narrow_part = orc_stripe_narrow,
};
