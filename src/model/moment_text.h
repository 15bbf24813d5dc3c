/* Dates, times of day and timestamps as text. */
#ifndef BERGFS_MODEL_MOMENT_TEXT_H
#define BERGFS_MODEL_MOMENT_TEXT_H

#include "model/number_print.h"

/*
 * A value of a date, time or timestamp type in ISO 8601, as number_print.h prints. Years before 0
 * and after 9999 have a sign.
 */
char *print_moment(char *at, enum type_kind kind, int64_t value);

/* A date, a time of day or both, as written. Parts that were left out are 0. */
struct moment {
    bool has_date, has_time, has_zone;
    int64_t days;
    int32_t seconds, nanos;
    int32_t zone_seconds; /* east of UTC */
};

/* Both return NULL, or a clause that says what is wrong. */
const char *moment_scan(struct moment *out, struct slice text);
const char *moment_to_value(const struct moment *moment, enum type_kind kind, int64_t *out);

/* What moment_scan says of 03/04/2026. */
extern const char MOMENT_AMBIGUOUS[];

#endif
