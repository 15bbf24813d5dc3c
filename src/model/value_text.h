/* Primitive values as text: the forms that rows.csv and rows.jsonl show, and that input may use. */
#ifndef BERGFS_MODEL_VALUE_TEXT_H
#define BERGFS_MODEL_VALUE_TEXT_H

#include "model/value.h"

/* Appends a non-null value as it stands in a CSV field, before any quoting. */
void value_write_text(struct buffer *out, const struct type *type, const struct value *value);
/* As in rows.jsonl; null too. */
void value_write_json(struct buffer *out, const struct type *type, const struct value *value);

/*
 * Reads a value of the type. Nothing is rounded off or guessed: what does not fit or is ambiguous
 * is EINVAL, with a sentence that quotes it. Bytes in the result borrow from `text` or from
 * `scratch`, which is overwritten.
 */
int value_parse(struct value *out, const struct type *type, struct slice text,
                struct buffer *scratch, struct error *err);
/* The same from a JSON scalar (Iceberg's JSON single-value form too); bytes go to `arena`. */
int value_from_json(struct value *out, const struct type *type, const struct json *json,
                    struct arena *arena, struct error *err);

#endif
