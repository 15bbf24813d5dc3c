/* A strict pull parser for JSON text in memory. It builds no tree and keeps numbers as text. */
#ifndef BERGFS_BASE_JSON_SCAN_H
#define BERGFS_BASE_JSON_SCAN_H

#include "base/buffer.h"

enum json_kind { JSON_NULL, JSON_BOOL, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT };

/*
 * Every call skips white space first. Errors are EINVAL (EFBIG for nesting), with `at` on the
 * offending byte; json_scan_locate turns that into a line and a column.
 */
struct json_scan {
    const char *start, *at, *end;
    bool first;         /* no member of the container just entered has been read */
    bool hit_end;       /* the error was that the text stopped early */
    struct buffer text; /* backs a string value that had escapes */
    struct buffer key;  /* the same for a key */
};

struct json_scan json_scan_begin(struct slice text);
void json_scan_free(struct json_scan *scan);

int json_scan_peek(struct json_scan *scan, enum json_kind *kind, struct error *err);
/* Consumes the `[` or `{` of a JSON_ARRAY or a JSON_OBJECT. */
int json_scan_enter(struct json_scan *scan, enum json_kind kind, struct error *err);
/* 1 when a value follows, which the caller must consume; 0 after the closing bracket. */
int json_scan_item(struct json_scan *scan, struct error *err);
/* The same in an object. `key` is valid until the next key. */
int json_scan_member(struct json_scan *scan, struct slice *key, struct error *err);
/* A short cut for the usual member whose value is a string. If false, it has read nothing. */
bool json_scan_plain_member(struct json_scan *scan, struct slice *key, struct slice *value);
/* Unescaped, valid UTF-8; valid until the next string. */
int json_scan_string(struct json_scan *scan, struct slice *out, struct error *err);
int json_scan_number(struct json_scan *scan, struct slice *out, struct error *err);
/* Checks and passes over any one value. `span`, unless NULL, gets its text. */
int json_scan_skip(struct json_scan *scan, struct slice *span, struct error *err);
/* Fails unless only white space is left. */
int json_scan_end(struct json_scan *scan, struct error *err);
/* Puts "line L, column C: " before the message and returns -1. */
int json_scan_locate(const struct json_scan *scan, struct error *err);
/* Fails unless a container may open inside `depth` others. */
int json_scan_check_depth(int depth, struct error *err);

const char *json_kind_name(enum json_kind kind); /* "a string", "an object"... */
/* Appends a JSON string. Bytes that are not UTF-8 become U+FFFD. */
void json_write_string(struct buffer *out, struct slice text);
/* The same without the quotes. */
void json_write_escaped(struct buffer *out, struct slice text);

#endif
