#include "format/text/reader.h"

#include "format/text/column_names.h"
#include "format/text/slot.h"
#include "format/text/source.h"

#define BATCH_WEIGHT ((size_t)(4 * MIB))

struct text_reader {
    struct read_request request;
    struct text_source *source;
    bool holds_back; /* the sink gets nothing before the values are settled, */
    bool has_held_back;
    struct column batch;
    struct field root_field;
    struct slot root;
    struct slot_work work;

    /* For CSV. */
    struct buffer absent;          /* as in struct read_report, for one row */
    struct slot **targets;         /* for each field of a row; NULL under an empty name */
    VECTOR(struct slot *) missing; /* the columns that the header lacks */
    bool first_might_be_header;

    /* A failure of the sink is no fault of the row at hand, so it is told without its place. */
    bool sink_failed;
    struct error sink_error;
};

static int flush(struct text_reader *reader, struct error *err)
{
    struct batch_sink sink = reader->request.sink;
    const struct cell_reader *cells = &reader->work.cells;
    bool is_void = cells->has_stand_ins || (reader->holds_back && !cells->is_settled);
    reader->has_held_back |= is_void;
    if (reader->batch.length && !is_void && sink.take(sink.context, &reader->batch, err) < 0) {
        reader->sink_failed = true;
        reader->sink_error = *err;
        err->code = ECANCELED;
        return -1;
    }
    column_truncate(&reader->batch, 0);
    reader->request.report->absent.size = 0;
    reader->work.weight = 0;
    return 0;
}

static int end_row(struct text_reader *reader, size_t text_size, struct error *err)
{
    reader->work.weight += text_size;
    if (reader->batch.length < BATCH_ROWS && reader->work.weight < BATCH_WEIGHT)
        return 0;
    return flush(reader, err);
}

static int map_header(struct text_reader *reader, const struct csv_start *start, struct error *err)
{
    const struct type *columns = reader->batch.type;
    SCOPED(arena_free) struct arena scratch = {0};
    SCOPED(strings_free) struct strings unknown = {0};
    const struct column_name *names = column_names_of_header(start->header, &scratch);
    char *absent = reader->absent.data;
    size_t first_unknown = 0;
    for (size_t i = 0; i < start->width; i++) {
        struct slice name = start->header->fields.items[i].text;
        int index = column_name_match(columns, name, i, err);
        bool is_nameless = !slice_trim(name).size, is_repeat = index >= 0 && !absent[index];
        if (is_repeat || (index < 0 && is_nameless))
            index = column_name_match(columns, names[i].distinct, i, err);
        if (index >= 0 && absent[index]) {
            absent[index] = false;
            reader->targets[i] = &reader->root.children[index];
        } else if (is_repeat && !is_nameless) {
            error_fill(err, EINVAL, "the column %s is given twice%s", excerpt_of(name).text,
                       index < 0 ? "; evolve adds a column for the second" : "");
            return csv_locate(start->line, i, NULL, err);
        } else if (!is_nameless) {
            if (!column_name_is_unknown(err))
                return csv_locate(start->line, i, NULL, err);
            first_unknown = unknown.count ? first_unknown : i;
            strings_add_owned(&unknown, mem_strndup(name.data, name.size));
        }
    }
    if (!unknown.count)
        return 0;
    column_names_refuse(&unknown, columns, err);
    return csv_locate(start->line, first_unknown, NULL, err);
}

static int start_csv(void *context, const struct csv_start *start, struct error *err)
{
    struct text_reader *reader = context;
    size_t count = reader->batch.child_count;
    reader->work.cells.separator = start->separator;
    reader->first_might_be_header = !start->header && !reader->request.options->header;
    reader->targets = mem_zalloc(start->width, sizeof(struct slot *));
    memset(buffer_extend(&reader->absent, count), start->header != NULL, count);
    if (start->header && map_header(reader, start, err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++) {
        struct slot *slot = &reader->root.children[i];
        if (!start->header)
            reader->targets[i] = slot;
        if (!reader->absent.data[i])
            continue;
        /* A trial, so that the header fails and not the first row. */
        if (!reader->request.options->marks_absent && slot_add_missing(slot, err) < 0)
            return csv_locate(start->line, start->width, NULL, err);
        column_truncate(slot->column, 0);
        VECTOR_PUSH(&reader->missing, slot);
    }
    return 0;
}

static int add_cell(struct text_reader *reader, size_t index, const struct csv_field *field,
                    struct error *err)
{
    struct slot *slot = reader->targets[index];
    if (slot)
        return slot_add_field(slot, field, &reader->work, err) < 0
                   ? -1
                   : slot_check_keys(&reader->work, err);
    if (!slice_trim(field->text).size)
        return 0;
    return error_set(err, EINVAL,
                     "%s stands under an empty column name; %sevolve adds a column for it",
                     excerpt_of(field->text).text,
                     index ? "" : "leave row numbers out, as with index=False in pandas, or ");
}

static void begin_row(struct text_reader *reader, int64_t line)
{
    reader->work.line = line;
    reader->work.cells.cannot_wait =
        line == 1 && row_cannot_wait(text_source_target(reader->source), line);
}

/* Takes back what a row has added, so that the next can follow. Gives -1. */
static int drop_row(struct text_reader *reader, size_t length, size_t weight)
{
    struct buffer *absent = &reader->request.report->absent;
    column_truncate(&reader->batch, length);
    absent->size = MIN(absent->size, length * reader->batch.child_count);
    reader->work.weight = weight;
    strings_free(&reader->work.unknown);
    reader->work.unknown = (struct strings){0};
    return -1;
}

static int refuse_cell(const struct text_reader *reader, int64_t line, size_t index,
                       struct error *err)
{
    const struct slot *slot = reader->targets[index];
    if (reader->first_might_be_header) {
        struct error cause = *err;
        error_fill(err, cause.code, "%s (nor is the line a header, as it names no column)",
                   cause.message);
    }
    return csv_locate(line, index, slot ? slot->field->name : NULL, err);
}

static int add_cells(struct text_reader *reader, const struct csv_record *record, int64_t line,
                     struct error *err)
{
    const struct read_options *options = reader->request.options;
    bool is_quick = !options->nulls.count;
    if (slot_work_add(&reader->work, reader->root.weight, err) < 0)
        return csv_locate(line, 0, NULL, err);
    struct slot *const *targets = reader->targets;
    const struct csv_field *field = record->fields.items;
    for (size_t i = 0, count = record->fields.count; i < count; i++, field++) {
        struct slot *slot = targets[i];
        if (!(slot && is_quick && field->text.size && slot_add_quickly(slot, field->text)) &&
            add_cell(reader, i, field, err) < 0)
            return refuse_cell(reader, line, i, err);
    }
    for (size_t i = 0; i < reader->missing.count; i++) {
        if (options->marks_absent)
            column_append_nulls(reader->missing.items[i]->column, 1);
        else if (slot_add_missing(reader->missing.items[i], err) < 0)
            return -1;
    }
    if (options->marks_absent)
        buffer_add_slice(&reader->request.report->absent, buffer_slice(&reader->absent));
    return 0;
}

static int add_csv_row(void *context, const struct csv_record *record, int64_t line,
                       struct error *err)
{
    struct text_reader *reader = context;
    size_t weight = reader->work.weight;
    begin_row(reader, line);
    int result = add_cells(reader, record, line, err);
    reader->first_might_be_header = false;
    if (result < 0)
        return drop_row(reader, reader->batch.length, weight);
    column_count_row(&reader->batch);
    return end_row(reader, record->size, err);
}

static int add_json_row(void *context, struct json_scan *scan, int64_t line, struct error *err)
{
    struct text_reader *reader = context;
    const char *start = scan->at;
    size_t length = reader->batch.length, weight = reader->work.weight;
    begin_row(reader, line);
    if (slot_work_add(&reader->work, reader->root.weight, err) < 0 ||
        slot_add_json(&reader->root, scan, &reader->work, err) < 0)
        return drop_row(reader, length, weight);
    if (slot_check_keys(&reader->work, err) < 0) {
        scan->at = start;
        return drop_row(reader, length, weight);
    }
    return end_row(reader, scan->at - start, err);
}

static void begin_reading(struct text_reader *reader)
{
    static const struct row_handler handler = {start_csv, add_csv_row, add_json_row};
    const struct read_request *request = &reader->request;
    reader->source = text_source_new((struct row_target){.handler = &handler,
                                                         .context = reader,
                                                         .columns = &request->schema->root,
                                                         .options = request->options,
                                                         .report = request->report},
                                     request->name);
}

struct text_reader *text_reader_new(struct read_request request)
{
    struct text_reader *reader = NEW(struct text_reader);
    reader->request = request;
    reader->root_field = (struct field){.name = "", .required = true};
    column_init(&reader->batch, &request.schema->root);
    slot_init(&reader->root, &reader->root_field, &reader->batch);
    reader->work = (struct slot_work){.cells = {.options = request.options, .separator = ','},
                                      .report = request.report,
                                      .root = &reader->root};
    begin_reading(reader);
    return reader;
}

void text_reader_free(struct text_reader *reader)
{
    if (!reader)
        return;
    text_source_free(reader->source);
    slot_free(&reader->root);
    column_free(&reader->batch);
    slot_work_free(&reader->work);
    buffer_free(&reader->absent);
    free(reader->targets);
    free(reader->missing.items);
    free(reader);
}

static int fail(const struct text_reader *reader, struct error *err)
{
    if (reader->sink_failed)
        *err = reader->sink_error;
    return -1;
}

void text_reader_see_first_write(struct text_reader *reader, struct slice bytes)
{
    text_source_see_first_write(reader->source, bytes);
}

int text_reader_feed(struct text_reader *reader, struct slice bytes, struct error *err)
{
    return text_source_feed(reader->source, bytes, err) < 0 ? fail(reader, err) : 0;
}

static void start_again(struct text_reader *reader)
{
    text_source_free(reader->source);
    free(TAKE(reader->targets));
    reader->missing.count = reader->absent.size = 0;
    reader->work.cells.has_stand_ins = false;
    drop_row(reader, 0, 0);
    slot_settle(&reader->root);
    read_report_free(reader->request.report);
    begin_reading(reader);
}

/* The source is at its end. */
static int conclude(struct text_reader *reader, struct error *err)
{
    struct cell_reader *cells = &reader->work.cells;
    bool stands = cells->is_settled || (!cells->has_stand_ins && !reader->has_held_back &&
                                        slot_habits_held(&reader->root, cells));
    cells->is_settled = true;
    if (stands)
        return flush(reader, err) < 0 ? fail(reader, err) : 0;
    start_again(reader);
    return 1;
}

int text_reader_finish(struct text_reader *reader, struct error *err)
{
    return text_source_finish(reader->source, err) < 0 ? fail(reader, err) : conclude(reader, err);
}

int text_read(const struct spool *input, struct read_request request, struct error *err)
{
    AUTO(text_reader_free) struct text_reader *reader = text_reader_new(request);
    reader->holds_back = true;
    int result = 1;
    while (result > 0)
        result = text_source_read(reader->source, input, err) < 0 ? fail(reader, err)
                                                                  : conclude(reader, err);
    return result;
}
