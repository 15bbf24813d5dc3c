#include "format/text/csv_rows.h"

#include <inttypes.h>

#include "format/text/csv_cell.h"
#include "format/text/csv_search.h"

#define MOST_OPEN_QUOTE_BYTES ((size_t)MIB) /* see next_line_is_row */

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
                   "%s is not UTF-8 (the byte 0x%02x); name its encoding, as in "
                   "encoding=windows-1252, or convert it to UTF-8 with iconv",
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
static void keep_titled_head(struct csv_rows *rows, struct slice text, int64_t line,
                             const struct csv_head *head)
{
    struct csv_position first = {.rest = text, .number = line};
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
    int64_t top = rows->line;
    int found = csv_head_find(&head, target, *text, top, last, err);
    if (found <= 0)
        return found;
    rows->dialect = head.dialect;
    rows->line = head.line;
    bool sets_width = head.has_header || !target->columns;
    if (sets_width && (found = scan_record(rows, head.rest, last, err)) <= 0) {
        rows->line = top;
        return found;
    }
    const struct csv_record *header = head.has_header ? &rows->record : NULL;
    rows->width = sets_width ? rows->record.fields.count : target->columns->field_count;
    target->report->form = (struct text_form){head.dialect.separator, head.has_header};
    struct csv_start start = {header, rows->width, head.dialect.separator, head.line};
    if ((header && check_encoding(rows, err) < 0) ||
        target->handler->csv_start(target->context, &start, err) < 0)
        return -1;
    if (header)
        keep_titled_head(rows, *text, top, &head);
    *text = head.rest;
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
    error_fill(
        err, EINVAL, "%s has %zu field%s, but the %s has %zu column%s%s",
        excerpt_of(rows->record.line).text, count, count == 1 ? "" : "s",
        rows->header.data ? "header" : "table", rows->width, rows->width == 1 ? "" : "s",
        may_be_title ? "; a title must start with #, or come in one write with the header"
        : count == 1 ? "; separator= names another separator, short-rows reads missing fields as "
                       "null, and bad-rows=N sets such rows aside"
        : count < rows->width
            ? "; short-rows reads missing fields as null, and bad-rows=N sets such rows aside"
            : "; put a value that holds the separator in quotes, or give separator=, skip= or "
              "bad-rows=N");
    return csv_locate(rows->line, MIN(count, rows->width), NULL, err);
}

/* It marks the text format of PostgreSQL and MySQL, whose other escapes would be misread too. */
static int refuse_escaped_null(const struct csv_rows *rows, struct error *err)
{
    for (size_t i = 0; i < rows->record.fields.count; i++) {
        const struct csv_field *field = &rows->record.fields.items[i];
        if (field->quoted || !slice_equal(field->text, SLICE("\\N")) ||
            rows->target->options->escape ||
            read_options_is_null(rows->target->options, field->text))
            continue;
        error_fill(err, EINVAL,
                   "\\N is ambiguous, as it may be a null or text; give escape=backslash for the "
                   "text format of PostgreSQL and MySQL, or put text in quotes");
        return csv_locate(rows->line, i, NULL, err);
    }
    return 0;
}

static bool is_bare(const struct csv_rows *rows)
{
    const struct csv_record *record = &rows->record;
    for (size_t i = 0; i < record->fields.count; i++)
        if (record->fields.items[i].text.size || record->fields.items[i].quoted)
            return false;
    return record->fields.count > 1 && !memchr(record->line.data, '\\', record->line.size);
}

static bool has_required_column(const struct type *columns)
{
    for (size_t i = 0; columns && i < columns->field_count; i++)
        if (columns->fields[i].required)
            return true;
    return false;
}

/* Whether a line of bare separators is to be taken as a row now. */
static bool keeps_bare_line(struct csv_rows *rows)
{
    const struct row_target *target = rows->target;
    if (target->options->keep_empty_rows)
        return true;
    if (!rows->first_empty_line)
        rows->first_empty_line = rows->line;
    bool cannot_be_null = has_required_column(target->columns);
    if (row_cannot_wait(target, rows->line) && cannot_be_null)
        return true;
    bool keeps = target->options->replaces_rows && !cannot_be_null &&
                 rows->record.fields.count == rows->width;
    ++*(keeps ? &rows->kept_empty_rows : &rows->empty_rows);
    return keeps;
}

static int hand_over(struct csv_rows *rows, int64_t line, struct error *err)
{
    while (rows->record.fields.count < rows->width)
        if (csv_record_pad(&rows->record, err) < 0)
            return -1;
    return rows->target->handler->csv_row(rows->target->context, &rows->record, line, err);
}

static int take_row(struct csv_rows *rows, bool is_utf8, struct error *err)
{
    size_t count = rows->record.fields.count;
    rows->has_rows = true;
    if ((!is_utf8 && check_encoding(rows, err) < 0) ||
        (rows->dialect.separator == '\t' && refuse_escaped_null(rows, err) < 0))
        return -1;
    if (count > rows->width || (count < rows->width && !rows->target->options->short_rows))
        return refuse_width(rows, err);
    return hand_over(rows, rows->line, err);
}

static int set_aside(struct csv_rows *rows, int64_t count, struct error *err)
{
    const struct row_target *target = rows->target;
    struct bad_rows bad = {rows->header, rows->record.line, count};
    return read_report_set_aside(target->report, bad, target->options->bad_rows, err);
}

/* Without a header, a first line of nothing but words may be one whose names are all unknown. */
static bool may_be_foreign_header(const struct csv_rows *rows)
{
    const struct read_options *options = rows->target->options;
    if (rows->has_rows || rows->header.data || options->header || options->bad_rows == ANY_BAD_ROWS)
        return false;
    for (size_t i = 0; i < rows->record.fields.count; i++)
        if (cell_looks_like_value(rows->record.fields.items[i].text))
            return false;
    return rows->record.fields.count == rows->width;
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
    if (!record->fields.items[0].text.size && is_bare(rows) && !keeps_bare_line(rows))
        return 0;
    bool must_fit = may_be_foreign_header(rows);
    if (take_row(rows, is_utf8, err) == 0)
        return 0;
    return must_fit ? -1 : set_aside(rows, 1, err);
}

/*
 * In a stream, for a record that has gone wrong: whether its first line was only cut short inside a
 * quote, since the next is a row by itself.
 */
static bool next_line_is_row(const struct csv_rows *rows, struct slice text)
{
    const char *first_end = memchr(text.data, '\n', text.size);
    if (rows->target->options->bad_rows != ANY_BAD_ROWS || rows->width == 1 || !first_end)
        return false;
    struct slice rest = slice_after(text, first_end + 1 - text.data);
    const char *end = memchr(rest.data, '\n', rest.size);
    SCOPED(csv_record_free) struct csv_record next = {0};
    return end &&
           csv_scan(&next, rows->dialect, (struct slice){rest.data, end + 1 - rest.data}, true,
                    &(struct error){0}) > 0 &&
           next.fields.count == rows->width;
}

/* After a quote out of place: every line up to that of the fault is a bad row. */
static int set_aside_malformed(struct csv_rows *rows, struct slice text, bool last,
                               struct error *err)
{
    struct csv_record *record = &rows->record;
    if (!rows->target->options->bad_rows || err->code != EINVAL)
        return -1;
    if (next_line_is_row(rows, text))
        record->size = 0;
    struct csv_position at = {.rest = text};
    do {
        if (csv_find_line(&(struct csv_search){.last = last}, &at) == NEED_MORE)
            return 0;
        record->line = (struct slice){text.data, at.line.data + at.line.size - text.data};
        csv_pass_line(&at);
    } while (at.rest.size && record->line.size < record->size);
    record->size = text.size - at.rest.size;
    record->line_count = (size_t)at.number;
    return set_aside(rows, at.number, err) < 0 ? -1 : 1;
}

/* An input of nothing but such lines can only mean rows of nulls. */
static int settle_empty_rows(struct csv_rows *rows, struct error *err)
{
    struct read_report *report = rows->target->report;
    int64_t line = rows->first_empty_line;
    for (; !rows->has_rows && rows->empty_rows; rows->empty_rows--) {
        rows->record.fields.count = 0;
        if (hand_over(rows, line, err) < 0)
            return -1;
    }
    int64_t count = rows->empty_rows ? rows->empty_rows : rows->kept_empty_rows;
    report->empty_rows += rows->empty_rows;
    if (count)
        read_report_warn(report, "line %" PRId64 ": %" PRId64 " line%s of bare separators %s %s",
                         line, count, count > 1 ? "s" : "", count > 1 ? "were" : "was",
                         rows->empty_rows ? "skipped; keep-empty-rows makes each a row of nulls"
                                          : "kept as nulls, since overwrite drops no row");
    return 0;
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
        found = scan_record(rows, *text, last, err);
        if (!found && text->size > MOST_OPEN_QUOTE_BYTES && next_line_is_row(rows, *text))
            found = error_set(err, EINVAL, "line %" PRId64 ": a quote is left open", rows->line);
        if (found < 0)
            found = set_aside_malformed(rows, *text, last, err);
        else if (found && take_record(rows, text->data + rows->record.size <= utf8_end, err) < 0)
            return -1;
        if (found <= 0)
            return found;
        pass_record(rows, text);
    }
    return last ? settle_empty_rows(rows, err) : 0;
}
