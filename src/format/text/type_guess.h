/* The narrowest primitive type that keeps every value of a column as it was written. */
#ifndef BERGFS_FORMAT_TEXT_TYPE_GUESS_H
#define BERGFS_FORMAT_TEXT_TYPE_GUESS_H

#include "model/type.h"

/* Zero has seen no value. */
struct type_guess {
    unsigned forms;              /* a bit for each way that a value was written */
    int64_t whole_digits, scale; /* the most before and after the point */
    bool overflows_double;       /* some number has digits that a double would lose */
};

/* The value in a CSV field. Decimal commas count in a file with semicolons. */
void type_guess_add_cell(struct type_guess *guess, struct slice text, char separator,
                         struct buffer *scratch);
/* A JSON scalar other than null. A string may be a date or time, but is never a number. */
void type_guess_add_json(struct type_guess *guess, enum json_kind kind, struct slice text);

/* Whether it has seen nothing but dates, some of them like 03/04/2026. It then gives string. */
bool type_guess_has_ambiguous_dates(const struct type_guess *guess);
struct type type_guess_result(const struct type_guess *guess);

#endif
