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
    enum type_kind kind;   /* the column's, at hand */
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

/* As slot_parse_usual, by the full parsers. */
bool slot_parse_plain(const struct slot *slot, struct slice text, void *out);

/* Puts a value of fixed width in `out`, which has room for any. The low bytes come first. */
static inline bool slot_parse_usual(struct slot *slot, struct slice text, void *out)
{
    enum type_kind kind = slot->kind;
    if (kind == TYPE_LONG || kind == TYPE_INT) {
        int64_t integer;
        if (!parse_digits(text, &integer) || (kind == TYPE_INT && integer != (int32_t)integer))
            return false;
        memcpy(out, &integer, sizeof integer);
        return true;
    }
    if (kind == TYPE_DOUBLE && slot->habits.takes_points && parse_short_double(text, out))
        return true;
    if ((kind == TYPE_TIMESTAMP || kind == TYPE_TIMESTAMPTZ) &&
        parse_iso_micros(text, &slot->last_date, out))
        return true;
    return slot_parse_plain(slot, text, out);
}

/*
 * The short way for the usual types: appends the value in valid UTF-8 text and returns true, or
 * leaves it to cell_read, which also knows the cause if it does not fit, and notes what it shows.
 */
static inline bool slot_add_quickly(struct slot *slot, struct slice text)
{
    struct column *column = slot->column;
    if (slot->kind == TYPE_STRING) {
        uint32_t end = column->values.size + text.size;
        buffer_add(&column->offsets, &end, sizeof end);
        buffer_add_slice(&column->values, text);
    } else {
        char *out = buffer_reserve(&column->values, sizeof(int128));
        if (!slot_parse_usual(slot, text, out))
            return false;
        column->values.size += slot->width;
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
