/* The narrowest primitive type that keeps every value of a column as it was written. */
#ifndef BERGFS_FORMAT_TEXT_TYPE_GUESS_H
#define BERGFS_FORMAT_TEXT_TYPE_GUESS_H

#include "format/text/csv_cell.h"
#include "format/text/read_report.h"

/* Values of two families make a column text. */
enum value_family {
    FAMILY_TEXT,
    FAMILY_NUMBER,
    FAMILY_BOOLEAN,
    FAMILY_DATE,
    FAMILY_ZONED,
    FAMILY_TIME,
    FAMILY_COUNT,
};

/* A value to point at in a warning. */
struct example {
    int64_t line; /* 0 for none */
    const char *excerpt;
};

/* Zero has seen no value. */
struct type_guess {
    unsigned forms;              /* a bit for each way that a value was written */
    int64_t whole_digits, scale; /* the most before and after the point */
    bool overflows_double;       /* some number has digits that a double would lose */
    struct mark_evidence marks;  /* of the input at hand */
    struct order_evidence orders;

    int64_t counts[FAMILY_COUNT];
    struct example firsts[FAMILY_COUNT];
    struct example doubt; /* the first value that needs its column to be understood */
};

/* Where the values stand. */
struct guess_setting {
    const struct read_options *options;
    struct arena *arena; /* for the examples */
    char separator;
    int64_t line;
    struct buffer scratch;
};

/* The value in a CSV field. */
void type_guess_add_cell(struct type_guess *guess, struct slice text,
                         struct guess_setting *setting);
/* A JSON scalar other than null. A string may be a date or time, but is never a number. */
void type_guess_add_json(struct type_guess *guess, enum json_kind kind, struct slice text,
                         struct guess_setting *setting);
/* At the end of a CSV, with the guesses of all its columns: settles numbers such as 1,234. */
void type_guess_end_csv(struct type_guess *const *guesses, size_t count, char separator);

struct type type_guess_result(const struct type_guess *guess, const struct read_options *options);
/* The order that its dates were read in, if the result is a date or timestamp and they need one. */
enum date_order type_guess_date_order(const struct type_guess *guess,
                                      const struct read_options *options);
/* Says why, if the result is string although most values are something else. */
void type_guess_warn(const struct type_guess *guess, const struct read_options *options,
                     struct slice name, struct read_report *report);

/* Whether a float shows the same digits. */
bool double_survives_float(double number);
/* False for a number that has more digits than a float or a double, as `kind` says, keeps. */
bool text_survives_real(struct slice text, enum type_kind kind);

#endif
