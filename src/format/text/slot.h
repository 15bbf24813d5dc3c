/* Fills a column from JSON, with what is worked out once for each field of a schema. */
#ifndef BERGFS_FORMAT_TEXT_SLOT_H
#define BERGFS_FORMAT_TEXT_SLOT_H

#include "base/map.h"
#include "model/column.h"
#include "model/number_parse.h"
#include "model/value_text.h"

struct slot {
    const struct field *field;
    struct column *column;
    struct slice name;
    size_t width;           /* type_width */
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

/*
 * The short way for the usual types: appends the value in valid UTF-8 text and returns true, or
 * leaves it to value_parse, which also knows the cause if it does not fit.
 */
static inline bool slot_add_quickly(struct slot *slot, struct slice text)
{
    struct column *column = slot->column;
    struct value value;
    switch (column->type->kind) {
    case TYPE_STRING:
        buffer_add_slice(&column->values, text);
        buffer_add(&column->offsets, &(uint32_t){column->values.size}, sizeof(uint32_t));
        break;
    case TYPE_LONG:
        if (parse_integer(text, &value.integer))
            return false;
        buffer_add(&column->values, &value.integer, sizeof(int64_t));
        break;
    case TYPE_DOUBLE:
        if (parse_real(text, false, &value.real))
            return false;
        buffer_add(&column->values, &value.real, sizeof(double));
        break;
    case TYPE_BOOLEAN:
    case TYPE_INT:
    case TYPE_DATE:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        if (value_try_parse(&value, column->type, text, NULL))
            return false;
        /* The low bytes come first. */
        memcpy(buffer_reserve(&column->values, sizeof(int64_t)), &value.integer, sizeof(int64_t));
        column->values.size += slot->width;
        break;
    default:
        return false;
    }
    column_count_row(column);
    return true;
}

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
