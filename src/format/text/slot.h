/* Fills a column from JSON, with what is worked out once for each field of a schema. */
#ifndef BERGFS_FORMAT_TEXT_SLOT_H
#define BERGFS_FORMAT_TEXT_SLOT_H

#include "base/map.h"
#include "model/column.h"

struct slot {
    const struct field *field;
    struct column *column;
    struct slice name;
    size_t weight;          /* about the bytes that a row takes even when it is null */
    struct slot *children;  /* one for each of the column's */
    struct map by_name;     /* the children; filled when keys come out of order */
    struct column fallback; /* one row, the field's default; made when first needed */
};

/* Borrows the field and its column. */
void slot_init(struct slot *slot, const struct field *field, struct column *column);
void slot_free(struct slot *slot);

/* Both fail for a required field, unless a default stands in for a missing value. */
int slot_add_null(struct slot *slot, struct error *err);
int slot_add_missing(struct slot *slot, struct error *err);

/* Shared by the slots of a batch. */
struct slot_work {
    size_t weight; /* of the batch: a little input can stand for many nulls */
    struct buffer scratch;
};

/* Appends the JSON value at the cursor. A failure may leave half a row in the column. */
int slot_add_json(struct slot *slot, struct json_scan *scan, struct slot_work *work,
                  struct error *err);
/* The same for a whole JSON text. */
int slot_add_json_text(struct slot *slot, struct slice text, struct slot_work *work,
                       struct error *err);
/* EFBIG when the batch cannot take `weight` more. */
int slot_work_add(struct slot_work *work, size_t weight, struct error *err);

#endif
