/* Primitive values as text: the forms that rows.csv and rows.jsonl show, and that input may use. */
#ifndef BERGFS_MODEL_VALUE_TEXT_H
#define BERGFS_MODEL_VALUE_TEXT_H

#include "model/value.h"

/* Appends a non-null value as it stands in a CSV field, before any quoting. */
void value_write_text(struct buffer *out, const struct type *type, const struct value *value);
/* As in rows.jsonl; null too. */
void value_write_json(struct buffer *out, const struct type *type, const struct value *value);

/*
 * Reads a value of the type. A float or double is the nearest one; nothing else is rounded off or
 * guessed: what does not fit or is ambiguous is EINVAL, with a sentence that quotes it. Bytes in
 * the result borrow from `text` or from `scratch`, which is overwritten.
 */
int value_parse(struct value *out, const struct type *type, struct slice text,
                struct buffer *scratch, struct error *err);
/* The same from a JSON scalar (Iceberg's JSON single-value form too); bytes go to `arena`. */
int value_from_json(struct value *out, const struct type *type, const struct json *json,
                    struct arena *arena, struct error *err);

/* As value_parse, but quick to fail: returns NULL, or a clause that says what is wrong. */
const char *value_try_parse(struct value *out, const struct type *type, struct slice text,
                            struct buffer *scratch);
/* Makes the error of value_parse from such a clause, and returns -1. */
int value_refuse(const struct type *type, struct slice text, const char *problem,
                 struct error *err);
/* EINVAL unless a JSON value of this kind, other than null, may spell a value of the type. */
int value_check_json_kind(const struct type *type, enum json_kind kind, struct error *err);

/* Input for a message: in quotes, cut short, with control characters and bad UTF-8 as \xNN. */
struct excerpt {
    char text[256];
};

struct excerpt excerpt_of(struct slice text);

#endif
