#include "format/text/json_rows.h"

#include <inttypes.h>

/* Consumes the word and returns 1 if it is next. Sets `hit_end` if the text stops inside it. */
static int take_word(struct json_scan *scan, struct slice word)
{
    struct slice rest = {scan->at, scan->end - scan->at};
    if (!slice_starts_with(rest, word)) {
        scan->hit_end |= slice_starts_with(word, rest);
        return 0;
    }
    scan->at += word.size;
    return 1;
}

/* Called after the strict grammar has failed on the token, with its error still in place. */
static int read_special_number(struct json_scan *scan, struct json_token *token)
{
    const char *fault = scan->at;
    scan->at = token->start;
    if (!take_word(scan, SLICE("NaN")) && !take_word(scan, SLICE("Infinity")) &&
        !take_word(scan, SLICE("-Infinity"))) {
        scan->at = fault;
        return -1;
    }
    token->kind = JSON_NUMBER;
    token->text = (struct slice){token->start, scan->at - token->start};
    return 0;
}

int json_token_read(struct json_scan *scan, struct json_token *token, struct error *err)
{
    int peeked = json_scan_peek(scan, &token->kind, err);
    token->start = scan->at;
    if (peeked < 0)
        return read_special_number(scan, token);
    switch (token->kind) {
    case JSON_STRING:
        return json_scan_string(scan, &token->text, err);
    case JSON_NUMBER:
        if (json_scan_number(scan, &token->text, err) < 0)
            return read_special_number(scan, token);
        scan->hit_end = scan->at == scan->end;
        return scan->hit_end ? error_set(err, EINVAL, "the JSON ends in the middle of a row") : 0;
    case JSON_ARRAY:
    case JSON_OBJECT:
        return json_scan_enter(scan, token->kind, err);
    default:
        return json_scan_skip(scan, &token->text, err);
    }
}

static int skip_value(struct json_scan *scan, int depth, struct error *err)
{
    struct json_token token;
    struct slice key;
    if (json_token_read(scan, &token, err) < 0)
        return -1;
    if (token.kind != JSON_ARRAY && token.kind != JSON_OBJECT)
        return 0;
    int more = json_scan_check_depth(depth, err) < 0 ? -1 : 1;
    while (more > 0 && (more = token.kind == JSON_ARRAY ? json_scan_item(scan, err)
                                                        : json_scan_member(scan, &key, err)) > 0)
        if (skip_value(scan, depth + 1, err) < 0)
            return -1;
    return more;
}

int json_value_skip(struct json_scan *scan, struct error *err)
{
    return skip_value(scan, 0, err);
}

static void count_position(struct json_rows *rows, const char *end)
{
    const char *at = rows->counted;
    rows->counted = end;
    for (const char *newline; (newline = memchr(at, '\n', end - at)); at = newline + 1) {
        rows->line++;
        rows->column = 0;
    }
    for (; at < end; at++)
        rows->column += (*at & 0xc0) != 0x80;
}

/* Leaves `rows` where it is, since the row may come again. */
static int locate(struct json_rows rows, const char *at, struct error *err)
{
    count_position(&rows, at);
    return error_wrap(err, "line %" PRId64 ", column %" PRId64, rows.line, rows.column + 1);
}

static int take_row(struct json_rows *rows, struct json_scan *scan, struct error *err)
{
    enum json_kind kind;
    if (json_scan_peek(scan, &kind, err) < 0)
        return -1;
    if (kind != JSON_OBJECT)
        return error_set(err, EINVAL, "a row must be a JSON object, as in {\"id\": 1}");
    const char *start = scan->at;
    struct json_rows here = *rows;
    if (rows->state != JSON_OUTSIDE)
        count_position(&here, start);
    if (rows->target->handler->json_row(rows->target->context, scan, here.line, err) < 0)
        return -1;
    return row_check_size(scan->at - start, err);
}

/* Takes one row or bracket. The state changes only on success. `*row` is where a row began. */
static int take_next(struct json_rows *rows, struct json_scan *scan, const char **row,
                     struct error *err)
{
    if (rows->state == JSON_OUTSIDE) {
        *row = scan->at;
        if (take_word(scan, SLICE("[")))
            rows->state = JSON_ARRAY_OPENED;
        else if (*scan->at == JSON_RECORD_MARK)
            scan->at++;
        else if (!take_word(scan, UTF8_BOM))
            return scan->hit_end ? error_set(err, EINVAL, "the JSON ends inside a character")
                                 : take_row(rows, scan, err);
        return 0;
    }
    scan->first = rows->state == JSON_ARRAY_OPENED;
    int more = json_scan_item(scan, err);
    *row = more > 0 ? scan->at : NULL;
    if (more < 0 || (more && take_row(rows, scan, err) < 0))
        return -1;
    rows->state = more ? JSON_AFTER_ITEM : JSON_OUTSIDE;
    return 0;
}

/* Broken JSON reaches to the next line that starts as a row does. False if that is yet to come. */
static bool find_end_of_broken(struct bad_rows *bad, bool last)
{
    const char *end = bad->text.data + bad->text.size;
    for (const char *at = bad->text.data; (at = memchr(at, '\n', end - at)) && ++at < end;) {
        if (*at == '{' || *at == JSON_RECORD_MARK) {
            bad->text.size = at - bad->text.data;
            return true;
        }
        bad->count += !strchr(" \t\r\n}]", *at);
    }
    return last;
}

/* 1 after passing over the row that failed with `err`, or 0 when more text is needed for that. */
static int set_aside(struct json_rows *rows, struct json_scan *scan, const char *row, bool last,
                     struct error *err)
{
    const struct row_target *target = rows->target;
    if (!row || !target->options->bad_rows)
        return -1;
    struct bad_rows bad = {.text = {row, scan->end - row}, .count = 1};
    SCOPED(json_scan_free) struct json_scan again = json_scan_begin(bad.text);
    struct error ignored;
    bool is_object = slice_starts_with(slice_trim(bad.text), SLICE("{"));
    if ((is_object || rows->state != JSON_OUTSIDE) && json_value_skip(&again, &ignored) == 0) {
        bad.text.size = again.at - row;
    } else if (again.hit_end && !last) {
        return 0;
    } else if (rows->state != JSON_OUTSIDE) {
        return -1;
    } else if (!find_end_of_broken(&bad, last)) {
        return 0;
    }
    scan->at = bad.text.data + bad.text.size;
    scan->hit_end = false;
    if (rows->state != JSON_OUTSIDE)
        rows->state = JSON_AFTER_ITEM;
    bad.text = slice_trim(bad.text);
    return read_report_set_aside(target->report, bad, target->options->bad_rows, err) < 0 ? -1 : 1;
}

int json_rows_take(struct json_rows *rows, struct slice *text, bool last, struct error *err)
{
    SCOPED(json_scan_free) struct json_scan scan = json_scan_begin(*text);
    rows->counted = scan.at;
    for (;;) {
        while (scan.at < scan.end && *scan.at && strchr(" \t\r\n", *scan.at))
            scan.at++;
        const char *taken = scan.at, *row = NULL;
        count_position(rows, taken);
        if (taken == scan.end && rows->state == JSON_OUTSIDE)
            break;
        if (take_next(rows, &scan, &row, err) == 0)
            continue;
        int passed = 0;
        if (!scan.hit_end || last) {
            locate(*rows, scan.at, err);
            passed = set_aside(rows, &scan, row, last, err);
        }
        if (passed < 0)
            return -1;
        if (!passed) {
            scan.at = taken;
            break;
        }
    }
    *text = (struct slice){scan.at, scan.end - scan.at};
    return 0;
}
