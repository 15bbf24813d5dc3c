#include "format/text/reader.h"

#include "format/text/csv_cell.h"
#include "format/text/csv_head.h"
#include "format/text/slot.h"
#include "format/text/source.h"

#define BATCH_WEIGHT ((size_t)(4 * MIB))

struct text_reader {
    struct text_source *source;
    struct batch_sink sink;
    struct column batch;
    struct field root_field;
    struct slot root;
    struct slot_work work;

    /* For CSV. */
    struct slot **targets;         /* for each field of a row; NULL under an empty name */
    VECTOR(struct slot *) missing; /* the columns that the header lacks */
    bool first_might_be_header;
    struct cell_reader cells;

    /* A failure of the sink is no fault of the row at hand, so it is told without its place. */
    bool sink_failed;
    struct error sink_error;
};

static int flush(struct text_reader *reader, struct error *err)
{
    if (reader->batch.length && reader->sink.take(reader->sink.context, &reader->batch, err) < 0) {
        reader->sink_failed = true;
        reader->sink_error = *err;
        return -1;
    }
    column_truncate(&reader->batch, 0);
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

static int refuse_name(const struct text_reader *reader, struct error *err)
{
    const struct type *columns = reader->batch.type;
    SCOPED(buffer_free) struct buffer names = {0};
    for (size_t i = 0; i < columns->field_count && names.size < 400; i++)
        buffer_printf(&names, "%s%.100s", i ? ", " : "", columns->fields[i].name);
    struct error cause = *err;
    return error_set(err, EINVAL, "%s; the header must name the table's columns (%s%s)",
                     cause.message, buffer_text(&names), names.size < 400 ? "" : "...");
}

static int map_header(struct text_reader *reader, const struct csv_record *header, bool *named,
                      int64_t line, struct error *err)
{
    for (size_t i = 0; i < header->fields.count; i++) {
        struct slice name = header->fields.items[i].text;
        int index = csv_match_name(reader->batch.type, name, i, err);
        if (index < 0 && !slice_trim(name).size)
            continue;
        if (index < 0)
            refuse_name(reader, err);
        else if (named[index])
            error_fill(err, EINVAL, "the column %s is given twice", excerpt_of(name).text);
        if (index < 0 || named[index])
            return csv_locate(line, i, NULL, err);
        named[index] = true;
        reader->targets[i] = &reader->root.children[index];
    }
    return 0;
}

static int start_csv(void *context, const struct csv_record *header, char separator, int64_t line,
                     struct error *err)
{
    struct text_reader *reader = context;
    size_t count = reader->batch.child_count;
    reader->cells.separator = separator;
    reader->first_might_be_header = !header;
    reader->targets = mem_zalloc(header ? header->fields.count : count, sizeof(struct slot *));
    AUTO(free) bool *named = mem_zalloc(count, sizeof *named);
    if (header && map_header(reader, header, named, line, err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++) {
        struct slot *slot = &reader->root.children[i];
        if (!header) {
            reader->targets[i] = slot;
        } else if (!named[i]) {
            /* A trial, so that the header fails and not the first row. */
            if (slot_add_missing(slot, err) < 0)
                return csv_locate(line, header->fields.count, NULL, err);
            column_truncate(slot->column, 0);
            VECTOR_PUSH(&reader->missing, slot);
        }
    }
    return 0;
}

/* Whether the field means what it would in any other file: decimal marks are a file's own. */
static inline bool is_plain(const struct text_reader *reader, const struct slot *slot,
                            struct slice text)
{
    return text.size && (reader->cells.separator == ',' || !type_is_number(slot->column->type) ||
                         !memchr(text.data, '.', text.size));
}

static int add_cell(struct text_reader *reader, struct slot *slot, const struct csv_field *field,
                    struct cell_place place, struct error *err)
{
    if (!slot) {
        if (!slice_trim(field->text).size)
            return 0;
        return error_set(
            err, EINVAL, "%s stands under an empty column name%s", excerpt_of(field->text).text,
            place.column == 1 ? "; leave row numbers out, as with index=False in pandas" : "");
    }
    const struct type *type = slot->column->type;
    if (cell_is_null(type, field))
        return slot_add_null(slot, err);
    if (type_is_nested(type))
        return slot_add_json_text(slot, field->text, &reader->work, err);
    struct value value;
    if (cell_read(&reader->cells, &value, type, field->text, place, err) < 0)
        return -1;
    column_append_value(slot->column, &value);
    return 0;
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

static int add_csv_row(void *context, const struct csv_record *record, int64_t line,
                       struct error *err)
{
    struct text_reader *reader = context;
    if (slot_work_add(&reader->work, reader->root.weight, err) < 0)
        return csv_locate(line, 0, NULL, err);
    for (size_t i = 0; i < record->fields.count; i++) {
        struct slot *slot = reader->targets[i];
        const struct csv_field *field = &record->fields.items[i];
        if (!(slot && is_plain(reader, slot, field->text) && slot_add_quickly(slot, field->text)) &&
            add_cell(reader, slot, field, (struct cell_place){line, i + 1}, err) < 0)
            return refuse_cell(reader, line, i, err);
    }
    for (size_t i = 0; i < reader->missing.count; i++)
        if (slot_add_missing(reader->missing.items[i], err) < 0)
            return -1;
    if (reader->cells.separator != ',' && cell_reader_check(&reader->cells, false, err) < 0)
        return -1;
    reader->first_might_be_header = false;
    column_count_row(&reader->batch);
    return end_row(reader, record->size, err);
}

static int add_json_row(void *context, struct json_scan *scan, struct error *err)
{
    struct text_reader *reader = context;
    const char *start = scan->at;
    size_t weight = reader->work.weight;
    if (slot_work_add(&reader->work, reader->root.weight, err) < 0 ||
        slot_add_json(&reader->root, scan, &reader->work, err) < 0) {
        column_truncate(&reader->batch, reader->batch.length);
        reader->work.weight = weight;
        return -1;
    }
    return end_row(reader, scan->at - start, err);
}

struct text_reader *text_reader_new(const struct schema *schema, const char *name,
                                    struct batch_sink sink)
{
    static const struct row_handler handler = {start_csv, add_csv_row, add_json_row};
    struct text_reader *reader = NEW(struct text_reader);
    reader->source = text_source_new(&handler, reader, &schema->root, name);
    reader->sink = sink;
    reader->root_field = (struct field){.name = "", .required = true};
    column_init(&reader->batch, &schema->root);
    slot_init(&reader->root, &reader->root_field, &reader->batch);
    return reader;
}

void text_reader_free(struct text_reader *reader)
{
    if (!reader)
        return;
    text_source_free(reader->source);
    slot_free(&reader->root);
    column_free(&reader->batch);
    buffer_free(&reader->work.scratch);
    cell_reader_free(&reader->cells);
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

int text_reader_finish(struct text_reader *reader, struct error *err)
{
    if (text_source_finish(reader->source, err) < 0 ||
        cell_reader_check(&reader->cells, true, err) < 0)
        return fail(reader, err);
    return flush(reader, err);
}
