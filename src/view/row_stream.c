#include "view/row_stream.h"

#include "base/limits.h"
#include "base/pool.h"
#include "view/seats.h"

#define FILES_AHEAD_LOCAL 3
#define FILES_AHEAD_REMOTE 16
#define FILES_AHEAD_WITH_MANY_DELETES 2 /* each file that is being opened may hold them all */
#define MANY_DELETES 200000
#define SMALL_FILE_BYTES (1 * MIB)
#define BATCHES_IN_FLIGHT 6
#define BYTES_IN_FLIGHT (32 * MIB)
#define SMALL_BATCH_BYTES (8 * KIB) /* quicker to render than to hand to a thread */
#define TURN_BYTES (768 * KIB)      /* of text, that a stream with no seat makes at a time */

struct open_file {
    const struct row_stream *stream;
    size_t index;
    struct task *task; /* while it is being opened */
    bool is_unopened;
    struct scan_source *source;
    struct column first_batch; /* of a small file, read along with opening it */
};

/* Files `current` to `started` - 1 are open or being opened, each in `files[index % size]`. */
struct row_stream {
    const struct row_selection *selection;
    struct scan *scan;
    struct open_file files[FILES_AHEAD_REMOTE];
    size_t current, started, most_ahead;
    enum pool_kind pool;
    int64_t rows_read, rows_given;
    struct column spare;
};

static int open_file(void *context, struct error *err)
{
    struct open_file *file = context;
    const struct row_selection *selection = file->stream->selection;
    const struct data_file *entry = selection->files->items[file->index];
    const struct data_file *counterpart =
        selection->counterparts ? selection->counterparts->items[file->index] : NULL;
    file->source = scan_open(file->stream->scan, entry, NULL, err);
    if (!file->source ||
        (counterpart &&
         scan_source_keep_deleted_by(file->source, selection->other_plan, counterpart, err)))
        return -1;
    if (entry->record_count > BATCH_ROWS || entry->file_size > SMALL_FILE_BYTES)
        return 0;
    column_init(&file->first_batch, &selection->selection->read->root);
    int more = scan_source_next(file->source, &file->first_batch, err);
    if (more == 0)
        scan_source_free(TAKE(file->source));
    return more < 0 ? -1 : 0;
}

static void close_file(struct open_file *file)
{
    struct error ignored;
    if (file->task)
        task_finish(file->task, &ignored);
    scan_source_free(file->source);
    column_free(&file->first_batch);
    *file = (struct open_file){0};
}

static bool has_many_deletes(const struct plan *plan)
{
    int64_t room = MANY_DELETES;
    for (size_t i = 0; plan && room > 0 && i < plan->deletes.count; i++)
        room -= MAX(plan->deletes.items[i]->record_count, 0);
    return room <= 0;
}

static void stream_begin(struct row_stream *stream, const struct row_selection *selection)
{
    bool is_local = store_is_local(table_io_store(selection->plan->version->io));
    stream->pool = is_local ? POOL_CPU : POOL_IO;
    stream->most_ahead = is_local ? FILES_AHEAD_LOCAL : FILES_AHEAD_REMOTE;
    if (has_many_deletes(selection->plan) || has_many_deletes(selection->other_plan))
        stream->most_ahead = FILES_AHEAD_WITH_MANY_DELETES;
    stream->selection = selection;
    stream->scan = scan_new(selection->plan, selection_request(selection->selection));
    column_init(&stream->spare, &selection->selection->read->root);
}

static void stream_free(struct row_stream *stream)
{
    for (size_t i = 0; i < COUNT_OF(stream->files); i++)
        close_file(&stream->files[i]);
    column_free(&stream->spare);
    scan_free(stream->scan);
}

/* Lets go of the files ahead, and of all that the current one can do without. */
static void stream_rest(struct row_stream *stream)
{
    for (; stream->started > stream->current + 1; stream->started--)
        close_file(&stream->files[(stream->started - 1) % COUNT_OF(stream->files)]);
    struct open_file *file = &stream->files[stream->current % COUNT_OF(stream->files)];
    if (file->source)
        scan_source_rest(file->source);
    column_free(&stream->spare);
    column_init(&stream->spare, &stream->selection->selection->read->root);
}

/* Reaches further as the reader goes on, so that one who wants few rows opens few files. */
static void open_ahead(struct row_stream *stream)
{
    size_t ahead = MIN(2 * stream->current + 1, stream->most_ahead);
    size_t end = MIN(stream->current + ahead, stream->selection->files->count);
    for (; stream->started < end; stream->started++) {
        struct open_file *file = &stream->files[stream->started % COUNT_OF(stream->files)];
        *file = (struct open_file){.stream = stream, .index = stream->started};
        file->is_unopened = stream->started == stream->current; /* no thread would be quicker */
        if (!file->is_unopened)
            file->task = task_start(stream->pool, open_file, file);
    }
}

static int read_batch(struct row_stream *stream, struct column *out, struct error *err)
{
    for (; stream->current < stream->selection->files->count; stream->current++) {
        open_ahead(stream);
        struct open_file *file = &stream->files[stream->current % COUNT_OF(stream->files)];
        if (file->is_unopened ? open_file(file, err) < 0
                              : file->task && task_finish(TAKE(file->task), err) < 0)
            return -1;
        file->is_unopened = false;
        if (file->source && file->first_batch.length) {
            column_swap(out, &file->first_batch);
            column_truncate(&file->first_batch, 0);
            return 1;
        }
        int more = file->source ? scan_source_next(file->source, out, err) : 0;
        if (more)
            return more;
        close_file(file);
    }
    return 0;
}

static void drop_skipped(struct row_stream *stream, struct column *batch)
{
    struct slice bits = stream->selection->skipped;
    AUTO(free) uint32_t *kept = mem_zalloc(batch->length, sizeof(*kept));
    size_t count = 0;
    for (size_t row = 0; row < batch->length; row++) {
        size_t bit = (size_t)stream->rows_read++;
        if (bit / 8 >= bits.size || !((uint8_t)bits.data[bit / 8] >> bit % 8 & 1))
            kept[count++] = (uint32_t)row;
    }
    column_truncate(&stream->spare, 0);
    column_append_rows(&stream->spare, batch, kept, count);
    column_swap(&stream->spare, batch);
}

/* 1 with at least one row, 0 at the end. */
static int stream_next(struct row_stream *stream, struct column *out, struct error *err)
{
    int64_t limit = stream->selection->limit;
    if (limit && stream->rows_given == limit)
        return 0;
    do {
        int more = read_batch(stream, out, err);
        if (more <= 0)
            return more;
        if (stream->selection->skipped.size)
            drop_skipped(stream, out);
    } while (!out->length);
    if (limit && (int64_t)out->length > limit - stream->rows_given)
        column_truncate(out, (size_t)(limit - stream->rows_given));
    stream->rows_given += (int64_t)out->length;
    return 1;
}

int row_stream_send(const struct row_selection *selection, struct batch_sink sink,
                    struct error *err)
{
    SCOPED(stream_free) struct row_stream stream = {0};
    SCOPED(column_free) struct column batch = {0};
    stream_begin(&stream, selection);
    column_init(&batch, &selection->selection->read->root);
    int more;
    while ((more = stream_next(&stream, &batch, err)) > 0) {
        SCOPED(shown_batch_free)
        struct shown_batch shown = selection_show(selection->selection, &batch);
        if (sink.take(sink.context, &shown.batch, err) < 0)
            return -1;
    }
    return more;
}

static void print_plain(const void *format, struct buffer *out, const struct column *batch)
{
    render_rows(out, *(const enum row_format *)format, batch);
}

struct row_printer row_printer_of(const enum row_format *format, struct slice header)
{
    return (struct row_printer){print_plain, format, header};
}

struct rendering {
    const struct renderer *renderer;
    size_t file; /* that the batch is from */
    struct column batch;
    size_t batch_bytes;
    struct buffer text;
    struct task *task;
};

/* Batches `sent` to `started` - 1 are being rendered, each in `slots[number % size]`. */
struct renderer {
    struct rendering slots[BATCHES_IN_FLIGHT];
    size_t sent, started, bytes;
    const struct row_selection *selection;
    struct row_printer printer;
    struct sink sink;
    size_t header_left; /* its size, until the text that it leads is counted */
    size_t file;        /* whose text is being sent */
    int64_t file_bytes; /* so far */
};

static void renderer_free(struct renderer *renderer)
{
    struct error ignored;
    for (size_t i = 0; i < BATCHES_IN_FLIGHT; i++) {
        if (renderer->slots[i].task)
            task_finish(renderer->slots[i].task, &ignored);
        column_free(&renderer->slots[i].batch);
        buffer_free(&renderer->slots[i].text);
    }
}

static int render_batch(void *context, struct error *err)
{
    (void)err;
    struct rendering *slot = context;
    const struct renderer *renderer = slot->renderer;
    SCOPED(shown_batch_free)
    struct shown_batch shown = selection_show(renderer->selection->selection, &slot->batch);
    renderer->printer.print(renderer->printer.context, &slot->text, &shown.batch);
    return 0;
}

static void end_files_before(struct renderer *renderer, size_t file)
{
    const struct row_selection *selection = renderer->selection;
    for (; selection->file_rendered && renderer->file < file; renderer->file++) {
        selection->file_rendered(selection->context, selection->files->items[renderer->file],
                                 renderer->file_bytes);
        renderer->file_bytes = 0;
    }
}

static void count_text(struct renderer *renderer, size_t file, size_t size)
{
    end_files_before(renderer, file);
    renderer->file_bytes += (int64_t)(size - renderer->header_left);
    renderer->header_left = 0;
}

static int send_oldest(struct renderer *renderer, struct error *err)
{
    struct rendering *slot = &renderer->slots[renderer->sent++ % BATCHES_IN_FLIGHT];
    if ((slot->task && task_finish(TAKE(slot->task), err) < 0) ||
        sink_write(renderer->sink, buffer_slice(&slot->text), err) < 0)
        return -1;
    count_text(renderer, slot->file, slot->text.size);
    renderer->bytes -= slot->batch_bytes;
    slot->text.size = 0;
    if (slot->batch_bytes > BYTES_IN_FLIGHT / BATCHES_IN_FLIGHT) {
        /* Kept for reuse in every slot, such buffers would add up. */
        const struct type *type = slot->batch.type;
        buffer_free(&slot->text);
        column_free(&slot->batch);
        column_init(&slot->batch, type);
    }
    return 0;
}

/* The first batch goes out alone, for a reader who wants no more. */
static bool is_full(const struct renderer *renderer)
{
    return renderer->started - renderer->sent == BATCHES_IN_FLIGHT ||
           renderer->bytes > BYTES_IN_FLIGHT || renderer->sent == 0;
}

/* Adds to the text of the first slot, on this thread. 0 if the rows have ended. */
static int render_turn(struct renderer *renderer, struct row_stream *stream, struct error *err)
{
    struct rendering *slot = renderer->slots;
    size_t counted = 0, most_ahead = stream->most_ahead;
    if (stream->pool == POOL_CPU)
        stream->most_ahead = 1;
    int more;
    do {
        if ((more = stream_next(stream, &slot->batch, err)) <= 0)
            break;
        render_batch(slot, err);
        count_text(renderer, stream->current, slot->text.size - counted);
        counted = slot->text.size;
    } while (counted < TURN_BYTES);
    stream->most_ahead = most_ahead;
    stream_rest(stream);
    slot->text.capacity = slot->text.size + 1; /* a slow reader keeps it waiting */
    slot->text.data = mem_resize(slot->text.data, slot->text.capacity, 1);
    column_free(&slot->batch);
    column_init(&slot->batch, &renderer->selection->selection->read->root);
    return more;
}

/* Goes on until the stream has a seat (1), or has ended (0). */
static int render_in_turns(struct renderer *renderer, struct row_stream *stream,
                           struct place *place, struct error *err)
{
    struct buffer *text = &renderer->slots[0].text;
    for (int more = 1; more; buffer_free(text)) {
        if (place_take(place, renderer->selection->plan, err) < 0)
            return -1;
        if (place->is_seat)
            return 1;
        more = render_turn(renderer, stream, err);
        place_leave(place);
        if (more < 0 || (text->size && sink_write(renderer->sink, buffer_slice(text), err) < 0))
            return -1;
    }
    return 0;
}

bool row_selection_is_slight(const struct row_selection *selection)
{
    int64_t rows = BATCH_ROWS, bytes = SMALL_FILE_BYTES;
    for (size_t i = 0; i < selection->files->count; i++) {
        const struct data_file *file = selection->files->items[i];
        if (file->record_count < 0 || file->record_count > rows || file->file_size > bytes)
            return false;
        rows -= file->record_count;
        bytes -= MAX(file->file_size, 0);
    }
    return true;
}

int row_stream_render(const struct row_selection *selection, struct row_printer printer,
                      struct sink sink, struct error *err)
{
    SCOPED(place_leave) struct place place = {0};
    SCOPED(stream_free) struct row_stream stream = {0};
    SCOPED(renderer_free)
    struct renderer renderer = {.selection = selection,
                                .printer = printer,
                                .sink = sink,
                                .header_left = printer.header.size};
    stream_begin(&stream, selection);
    for (size_t i = 0; i < BATCHES_IN_FLIGHT; i++) {
        renderer.slots[i].renderer = &renderer;
        column_init(&renderer.slots[i].batch, &selection->selection->read->root);
    }
    /* The header waits for the first rows, so that an unreadable table gives no bytes at all. */
    struct buffer *header = &renderer.slots[0].text;
    buffer_add_slice(header, printer.header);

    struct rendering *slot = renderer.slots;
    int more =
        row_selection_is_slight(selection) ? 1 : render_in_turns(&renderer, &stream, &place, err);
    while (more > 0 && (more = stream_next(&stream, &slot->batch, err)) > 0) {
        slot->file = stream.current;
        slot->batch_bytes = column_bytes(&slot->batch);
        renderer.bytes += slot->batch_bytes;
        if (slot->batch_bytes < SMALL_BATCH_BYTES)
            render_batch(slot, err);
        else
            slot->task = task_start(POOL_CPU, render_batch, slot);
        slot = &renderer.slots[++renderer.started % BATCHES_IN_FLIGHT];
        while (is_full(&renderer))
            if (send_oldest(&renderer, err) < 0)
                return -1;
    }
    while (more == 0 && renderer.sent < renderer.started)
        more = send_oldest(&renderer, err);
    if (more < 0)
        return -1;
    end_files_before(&renderer, selection->files->count);
    return header->size ? sink_write(sink, buffer_slice(header), err) : 0;
}
