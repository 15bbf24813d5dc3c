/* Dates, times of day and timestamps as text. */
#ifndef BERGFS_MODEL_MOMENT_TEXT_H
#define BERGFS_MODEL_MOMENT_TEXT_H

#include "base/moment.h"
#include "model/number_print.h"

/*
 * A value of a date, time or timestamp type in ISO 8601, as number_print.h prints. Years before 0
 * and after 9999 have a sign.
 */
char *print_moment(char *at, enum type_kind kind, int64_t value);

/* Returns NULL, or a clause that says what is wrong. */
const char *moment_to_value(const struct moment *moment, enum type_kind kind, int64_t *out);

#endif
