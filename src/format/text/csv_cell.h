/*
 * The value in a CSV field or a JSON scalar. `03/04/2026` and `1,234` mean what their whole column
 * shows, which is known only at the end. So the first reading takes each as the evidence so far has
 * it. If that turns out wrong, the input is read again, with the evidence complete.
 */
#ifndef BERGFS_FORMAT_TEXT_CSV_CELL_H
#define BERGFS_FORMAT_TEXT_CSV_CELL_H

#include "format/text/csv_scan.h"
#include "format/text/number_marks.h"
#include "format/text/read_options.h"
#include "model/value_text.h"

/* Which orders of day and month the dates of a column have shown, by enum date_order. */
struct order_evidence {
    bool shows[3];
};

/* How 03/04/2026 is read in such a column; ORDER_UNKNOWN if it stays ambiguous. */
enum date_order order_settle(const struct order_evidence *column,
                             const struct read_options *options);

/* Of one column of one input. Zero at the start. */
struct column_habits {
    struct mark_evidence marks;
    struct order_evidence orders;
    /* A bit for each mark_meaning and date_order that a doubtful value has been read with. */
    uint8_t meanings_taken[MARK_NONE], orders_taken;
    bool takes_points; /* a number with a point is what it seems, and adds no evidence */
};

/* Zero but for `options` and `separator` at the start of an input. */
struct cell_reader {
    const struct read_options *options;
    char separator;
    bool file_shows[MARK_NONE];
    bool is_settled;        /* the evidence is complete */
    bool cannot_wait;       /* the writer hears only of a failure now */
    bool has_stand_ins;     /* for values that wait for evidence: this reading is of no use */
    bool was_open_to_doubt; /* a value was read that alone would hardly pass for one */
    struct buffer scratch;
};

void cell_reader_free(struct cell_reader *reader);

static inline bool cell_is_null(const struct type *type, const struct csv_field *field)
{
    if (type->kind == TYPE_STRING || (type->kind == TYPE_BINARY && field->quoted))
        return !field->text.size && !field->quoted;
    return !field->text.size || (field->text.data[0] <= ' ' && !slice_trim(field->text).size);
}

/* Whether `null=` names it. Text in quotes stays text. */
static inline bool cell_is_stated_null(const struct read_options *options, const struct type *type,
                                       const struct csv_field *field)
{
    return options->nulls.count && !(field->quoted && type->kind == TYPE_STRING) &&
           read_options_is_null(options,
                                type->kind == TYPE_STRING ? field->text : slice_trim(field->text));
}

/* As value_parse, for a field that is not empty. `NA` and the like give a null, but not as text. */
int cell_read(struct cell_reader *reader, struct column_habits *habits, struct value *out,
              const struct type *type, struct slice text, struct error *err);
/* At the end of the input: whether the column's values were read as its evidence has them. */
bool cell_habits_held(const struct cell_reader *reader, const struct column_habits *habits,
                      const struct type *type);

/* The last type that this one can be promoted to. */
struct type type_widest(const struct type *type);

/* Whether the text is a number, a date, a time, true or false, and so hardly a column name. */
bool cell_looks_like_value(struct slice text);
/* Whether the text is true or false, in any letter case. */
bool cell_is_boolean(struct slice text);
/* Whether the text is what some program writes for a missing value, such as NA or NULL. */
bool cell_is_null_word(struct slice text);

#endif
