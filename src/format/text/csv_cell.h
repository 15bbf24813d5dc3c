/* The value in a CSV field, where numbers may have a decimal comma or thousands separators. */
#ifndef BERGFS_FORMAT_TEXT_CSV_CELL_H
#define BERGFS_FORMAT_TEXT_CSV_CELL_H

#include "format/text/csv_scan.h"
#include "model/value_text.h"

enum decimal_mark { MARK_POINT, MARK_COMMA, MARK_NONE };

struct local_number {
    struct slice text; /* with a point, and no thousands separators */
    enum decimal_mark mark;
    bool doubtful; /* as in 1.234: the mark might separate thousands */
};

/* Text that is no such number comes back as it is, with MARK_NONE. May overwrite `scratch`. */
struct local_number local_number_read(struct slice text, struct buffer *scratch);

struct cell_place {
    int64_t line;
    size_t column; /* from 1 */
};

/*
 * Zero but for `separator` at the start of a file. A doubtful mark is read as a decimal one, and
 * the file is refused unless its other numbers, or failing those its separator, bear that out.
 */
struct cell_reader {
    char separator;
    bool mark_seen[MARK_NONE]; /* beyond doubt */
    struct doubt {
        struct cell_place place; /* line 0 for none */
        struct excerpt value;
    } first_doubt[MARK_NONE];
    struct buffer scratch;
};

void cell_reader_free(struct cell_reader *reader);

static inline bool cell_is_null(const struct type *type, const struct csv_field *field)
{
    if (type->kind == TYPE_STRING || (type->kind == TYPE_BINARY && field->quoted))
        return !field->text.size && !field->quoted;
    return !field->text.size || (field->text.data[0] <= ' ' && !slice_trim(field->text).size);
}

/* As value_parse, for a field that is not null. */
int cell_read(struct cell_reader *reader, struct value *out, const struct type *type,
              struct slice text, struct cell_place place, struct error *err);
/* Fails if the file so far contradicts a doubtful number or, when `last`, leaves it in doubt. */
int cell_reader_check(const struct cell_reader *reader, bool last, struct error *err);

/* Whether the text is a number, a date, a time, true or false, and so hardly a column name. */
bool cell_looks_like_value(struct slice text);
/* Whether the text is true or false, in any letter case. */
bool cell_is_boolean(struct slice text);

#endif
