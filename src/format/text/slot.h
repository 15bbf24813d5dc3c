/* Fills a column from JSON, with what is worked out once for each field of a schema. */
#ifndef BERGFS_FORMAT_TEXT_SLOT_H
#define BERGFS_FORMAT_TEXT_SLOT_H

#include "base/map.h"
#include "format/text/csv_cell.h"
#include "format/text/read_report.h"
#include "format/text/usual_forms.h"
#include "model/column.h"

/* The doc of a string column that takes objects and arrays too, as their text. */
#define JSON_TEXT_DOC "JSON text"

struct slot {
    const struct field *field;
    struct column *column;
    struct slice name;
    size_t width;          /* type_width */
    size_t weight;         /* about the bytes that a row takes even when it is null */
    struct slot *children; /* one for each of the column's */
    struct map by_name;    /* the children; filled when keys come out of order */
    struct column_habits habits;
    struct last_date last_date;
    bool has_warned;        /* of JSON text */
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
 * leaves it to cell_read, which also knows the cause if it does not fit, and notes what it shows.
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
    case TYPE_INT:
        if (!parse_digits(text, &value.integer) ||
            (slot->width == sizeof(int32_t) && value.integer != (int32_t)value.integer))
            return false;
        memcpy(buffer_reserve(&column->values, sizeof(int64_t)), &value.integer, sizeof(int64_t));
        column->values.size += slot->width;
        break;
    case TYPE_DOUBLE:
        if (!slot->habits.takes_points ||
            (!parse_short_double(text, &value.real) && parse_real(text, false, &value.real)))
            return false;
        buffer_add(&column->values, &value.real, sizeof(double));
        break;
    case TYPE_DECIMAL:
        if (!slot->habits.takes_points ||
            parse_decimal(text, column->type->precision, column->type->scale, &value.decimal))
            return false;
        buffer_add(&column->values, &value.decimal, sizeof(int128));
        break;
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        if (parse_iso_micros(text, &slot->last_date, &value.integer)) {
            buffer_add(&column->values, &value.integer, sizeof(int64_t));
            break;
        }
        /* fall through */
    case TYPE_DATE:
        if (text.size < ISO_DATE_BYTES || text.data[4] != '-' || text.data[7] != '-')
            return false;
        /* fall through */
    case TYPE_BOOLEAN:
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
    struct cell_reader cells;
    struct read_report *report;
    int64_t line;
    const struct slot *root; /* of the batch */
    struct strings unknown;  /* the keys of the row at hand that are no columns, with their paths */
};

void slot_work_free(struct slot_work *work);

/* Appends what a CSV field holds. */
int slot_add_field(struct slot *slot, const struct csv_field *field, struct slot_work *work,
                   struct error *err);
/* As cell_habits_held, for it and all below it. */
bool slot_habits_held(const struct slot *slot, const struct cell_reader *cells);
/* Readies them for the second reading. */
void slot_settle(struct slot *slot);
/* Fails if there were unknown keys, and forgets them. */
int slot_check_keys(struct slot_work *work, struct error *err);
/* Appends the JSON value at the cursor, but for unknown keys. A failure may leave half a row. */
int slot_add_json(struct slot *slot, struct json_scan *scan, struct slot_work *work,
                  struct error *err);
/* The same for a whole JSON text. */
int slot_add_json_text(struct slot *slot, struct slice text, struct slot_work *work,
                       struct error *err);
/* EFBIG when the batch cannot take `weight` more. */
int slot_work_add(struct slot_work *work, size_t weight, struct error *err);

#endif
