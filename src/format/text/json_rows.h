/* Finds the rows in JSON: objects one after another, or in arrays. */
#ifndef BERGFS_FORMAT_TEXT_JSON_ROWS_H
#define BERGFS_FORMAT_TEXT_JSON_ROWS_H

#include "format/text/handler.h"

#define JSON_RECORD_MARK '\x1e' /* before each row in RFC 7464, as from jq --seq */

struct json_rows {
    const struct row_target *target;
    int64_t line, column; /* before the text that is not taken yet: from 1, and from 0 */
    const char *counted;  /* during a call: where in the text those two are */
    enum { JSON_OUTSIDE, JSON_ARRAY_OPENED, JSON_AFTER_ITEM } state;
};

/* Hands over the whole rows at the front of `text`, and drops them from it. */
int json_rows_take(struct json_rows *rows, struct slice *text, bool last, struct error *err);

/* The start of a value inside a row. */
struct json_token {
    enum json_kind kind;
    struct slice text; /* of a scalar; valid until the next string */
    const char *start;
};

/*
 * Consumes a scalar, or the bracket that opens an array or object. A number that ends with the text
 * counts as cut off. NaN and Infinity, which Python writes, are numbers.
 */
int json_token_read(struct json_scan *scan, struct json_token *token, struct error *err);
/* Checks and passes over one value, whose numbers may be such too. */
int json_value_skip(struct json_scan *scan, struct error *err);

#endif
