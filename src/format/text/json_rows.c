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

static void count_position(struct json_rows *rows, const char *at, const char *end)
{
    for (const char *newline; (newline = memchr(at, '\n', end - at)); at = newline + 1) {
        rows->line++;
        rows->column = 0;
    }
    for (; at < end; at++)
        rows->column += (*at & 0xc0) != 0x80;
}

static int take_row(struct json_rows *rows, struct json_scan *scan, struct error *err)
{
    enum json_kind kind;
    if (json_scan_peek(scan, &kind, err) < 0)
        return -1;
    if (kind != JSON_OBJECT)
        return error_set(err, EINVAL, "a row must be a JSON object, as in {\"id\": 1}");
    const char *start = scan->at;
    if (rows->target->handler->json_row(rows->target->context, scan, err) < 0)
        return -1;
    return row_check_size(scan->at - start, err);
}

/* Takes one row or bracket. The state changes only on success. */
static int take_next(struct json_rows *rows, struct json_scan *scan, struct error *err)
{
    if (rows->state == JSON_OUTSIDE) {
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
    if (more < 0 || (more && take_row(rows, scan, err) < 0))
        return -1;
    rows->state = more ? JSON_AFTER_ITEM : JSON_OUTSIDE;
    return 0;
}

int json_rows_take(struct json_rows *rows, struct slice *text, bool last, struct error *err)
{
    SCOPED(json_scan_free) struct json_scan scan = json_scan_begin(*text);
    for (;;) {
        while (scan.at < scan.end && *scan.at && strchr(" \t\r\n", *scan.at))
            scan.at++;
        const char *taken = scan.at;
        if (taken == scan.end && rows->state == JSON_OUTSIDE)
            break;
        if (take_next(rows, &scan, err) == 0)
            continue;
        if (scan.hit_end && !last) {
            scan.at = taken;
            break;
        }
        count_position(rows, scan.start, scan.at);
        return error_wrap(err, "line %" PRId64 ", column %" PRId64, rows->line, rows->column + 1);
    }
    count_position(rows, scan.start, scan.at);
    *text = (struct slice){scan.at, scan.end - scan.at};
    return 0;
}
