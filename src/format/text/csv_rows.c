#include "format/text/csv_rows.h"

#include <inttypes.h>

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
    for (; rows->title_count < head.title_count; rows->title_count++)
        rows->titles[rows->title_count] = keep_line(rows, head.titles[rows->title_count]);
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
    error_fill(err, EINVAL, "%s has %zu field%s, but the %s has %zu column%s",
               excerpt_of(rows->record.line).text, count, count == 1 ? "" : "s",
               rows->header.data ? "header" : "table", rows->width, rows->width == 1 ? "" : "s");
    return csv_locate(rows->line, MIN(count, rows->width), NULL, err);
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
    for (size_t i = 0; i < rows->title_count; i++)
        if (slice_equal(record->line, rows->titles[i]))
            return 0;
    if (!is_utf8 && check_encoding(rows, err) < 0)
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
        if ((found = scan_record(rows, *text, last, err)) <= 0)
            return found;
        if (take_record(rows, text->data + rows->record.size <= utf8_end, err) < 0)
            return -1;
        pass_record(rows, text);
    }
    return 0;
}
