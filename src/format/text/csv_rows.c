#include "format/text/csv_rows.h"

#include <inttypes.h>

#include "format/text/csv_search.h"
#include "model/value_text.h"

void csv_rows_free(struct csv_rows *rows)
{
    csv_record_free(&rows->record);
    arena_free(&rows->arena);
}

static bool ends_with_cr(const struct csv_record *record)
{
    return record->size > record->line.size && record->line.data[record->line.size] == '\r';
}

static int scan_record(struct csv_rows *rows, struct slice text, bool last, struct error *err)
{
    int found = csv_scan(&rows->record, rows->dialect, text, last, err);
    if (found < 0)
        return csv_locate(rows->line, rows->record.fields.count, NULL, err);
    if (found && row_check_size(rows->record.line.size, err) < 0)
        return error_wrap(err, "line %" PRId64, rows->line);
    return found;
}

static void pass_record(struct csv_rows *rows, struct slice *text)
{
    rows->line += (int64_t)rows->record.line_count;
    *text = slice_after(*text, rows->record.size);
}

static int check_encoding(const struct csv_rows *rows, struct error *err)
{
    for (size_t i = 0; i < rows->record.fields.count; i++) {
        struct slice text = rows->record.fields.items[i].text;
        size_t valid = utf8_valid_prefix(text);
        if (valid == text.size)
            continue;
        error_fill(err, EINVAL,
                   "%s is not UTF-8 (the byte 0x%02x); save the file as UTF-8, or convert it, as "
                   "with iconv -f windows-1252",
                   excerpt_of(text).text, (uint8_t)text.data[valid]);
        return csv_locate(rows->line, i, NULL, err);
    }
    return 0;
}

static struct slice keep_line(struct csv_rows *rows, struct slice line)
{
    return (struct slice){arena_copy(&rows->arena, line), line.size};
}

/* The header is the record at hand. */
static void keep_titled_head(struct csv_rows *rows, struct slice text, const struct csv_head *head)
{
    struct csv_position first = {.rest = text, .number = 1};
    csv_find_filled_line(&(struct csv_search){.last = true}, &first);
    if (first.number == head->line)
        return;
    const char *end = head->rest.data + rows->record.size;
    rows->titled_head = keep_line(rows, (struct slice){first.rest.data, end - first.rest.data});
    rows->titled_head_lines = head->line - first.number + (int64_t)rows->record.line_count;
}

static int take_head(struct csv_rows *rows, struct slice *text, bool last, struct error *err)
{
    const struct row_target *target = rows->target;
    struct csv_head head;
    int found = csv_head_find(&head, target, *text, last, err);
    if (found <= 0)
        return found;
    rows->dialect = head.dialect;
    rows->line = head.line;
    if (head.has_header && (found = scan_record(rows, head.rest, last, err)) <= 0)
        return found;
    const struct csv_record *header = head.has_header ? &rows->record : NULL;
    if ((header && check_encoding(rows, err) < 0) ||
        target->handler->csv_start(target->context, header, head.dialect.separator, head.line,
                                   err) < 0)
        return -1;
    if (header)
        keep_titled_head(rows, *text, &head);
    *text = head.rest;
    rows->width = header ? header->fields.count : target->columns->field_count;
    if (header) {
        rows->header = keep_line(rows, header->line);
        rows->header_signature = csv_line_signature(header->line, head.dialect.separator);
        rows->header_has_cr = ends_with_cr(header);
        pass_record(rows, text);
    }
    return 1;
}

/* 1 to skip the record, or 0 if it is a row. See tell_from_header in render.c. */
static int check_repeated_header(const struct csv_rows *rows, struct error *err)
{
    const struct csv_record *record = &rows->record;
    if (csv_line_signature(record->line, rows->dialect.separator) != rows->header_signature ||
        (ends_with_cr(record) && !rows->header_has_cr &&
         csv_needs_quotes(record->fields.items[0].text)))
        return 0;
    if (slice_equal(record->line, rows->header))
        return 1;
    if (rows->width == 1)
        return 0;
    return error_set(err, EINVAL,
                     "line %" PRId64 ": %s is ambiguous, as it may be a second header; send files "
                     "whose headers differ one at a time, or put a row's values in quotes",
                     rows->line, excerpt_of(record->line).text);
}

static int refuse_width(const struct csv_rows *rows, struct error *err)
{
    size_t count = rows->record.fields.count;
    bool may_be_title = rows->line == 1 && rows->target->first_line_is_alone &&
                        csv_is_title(rows->record.line, rows->width);
    error_fill(err, EINVAL, "%s has %zu field%s, but the %s has %zu column%s%s",
               excerpt_of(rows->record.line).text, count, count == 1 ? "" : "s",
               rows->header.data ? "header" : "table", rows->width, rows->width == 1 ? "" : "s",
               may_be_title ? "; a title must start with #, or come in one write with the header"
                            : "");
    return csv_locate(rows->line, MIN(count, rows->width), NULL, err);
}

/* It marks the text format of PostgreSQL and MySQL, whose other escapes would be misread too. */
static int refuse_escaped_null(const struct csv_rows *rows, struct error *err)
{
    for (size_t i = 0; i < rows->record.fields.count; i++) {
        const struct csv_field *field = &rows->record.fields.items[i];
        if (field->quoted || !slice_equal(field->text, SLICE("\\N")))
            continue;
        error_fill(err, EINVAL,
                   "\\N is ambiguous, as it may be a null or text; leave a null empty, as "
                   "COPY ... WITH (FORMAT csv, HEADER) does, or put text in quotes");
        return csv_locate(rows->line, i, NULL, err);
    }
    return 0;
}

static int take_record(struct csv_rows *rows, bool is_utf8, struct error *err)
{
    const struct csv_record *record = &rows->record;
    if (rows->width > 1 && csv_record_is_blank(record))
        return 0;
    if (rows->header.data && record->line.size == rows->header.size) {
        int repeated = check_repeated_header(rows, err);
        if (repeated)
            return MIN(repeated, 0);
    }
    if ((!is_utf8 && check_encoding(rows, err) < 0) ||
        (rows->dialect.separator == '\t' && refuse_escaped_null(rows, err) < 0))
        return -1;
    if (record->fields.count != rows->width)
        return refuse_width(rows, err);
    return rows->target->handler->csv_row(rows->target->context, record, rows->line, err);
}

int csv_rows_take(struct csv_rows *rows, struct slice *text, bool last, struct error *err)
{
    int found = rows->width ? 1 : take_head(rows, text, last, err);
    if (found <= 0)
        return found;
    const char *utf8_end = text->data + utf8_valid_prefix(*text);
    while (text->size) {
        if (text->data[0] == UTF8_BOM.data[0] && slice_starts_with(*text, UTF8_BOM)) {
            *text = slice_after(*text, UTF8_BOM.size);
            continue;
        }
        /* A line that equals a title is a row, unless the rest of the head follows it. */
        if (rows->titled_head.size && slice_starts_with(*text, rows->titled_head)) {
            rows->line += rows->titled_head_lines;
            *text = slice_after(*text, rows->titled_head.size);
            continue;
        }
        if (!last && slice_starts_with(rows->titled_head, *text))
            return 0;
        if ((found = scan_record(rows, *text, last, err)) <= 0)
            return found;
        if (take_record(rows, text->data + rows->record.size <= utf8_end, err) < 0)
            return -1;
        pass_record(rows, text);
    }
    return 0;
}
