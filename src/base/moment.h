/* Reads dates and times, in rows and as people type them. */
#ifndef BERGFS_BASE_MOMENT_H
#define BERGFS_BASE_MOMENT_H

#include "base/clock.h"

/* Of day and month, in a date that ends with its year. */
enum date_order { ORDER_UNKNOWN, ORDER_DMY, ORDER_MDY };

/* A date, a time of day or both, as written. Parts that were left out are 0. */
struct moment {
    bool has_date, has_time, has_zone;
    int64_t days;
    int32_t seconds, nanos;
    int32_t zone_seconds;        /* east of UTC */
    enum date_order shown_order; /* the only one that gives a date, as in 31/01/2026 */
    bool is_doubtful;            /* each order gives another date */
};

/* Returns NULL, or a clause that says what is wrong. */
const char *moment_scan(struct moment *out, struct slice text);

struct moment_style {
    enum date_order order; /* for a doubtful date */
    bool truncates;        /* drops digits past nanoseconds */
};

const char *moment_scan_as(struct moment *out, struct slice text, struct moment_style style);
/* What it says of 03/04/2026, of 31/01/26, and of more digits than nanoseconds have. */
extern const char MOMENT_AMBIGUOUS[];
extern const char MOMENT_SHORT_YEAR[];
extern const char MOMENT_TOO_PRECISE[];

/*
 * RFC 3339 cut off at any field, epoch seconds or milliseconds, or an age such as `90m-ago`.
 * Fails with EINVAL.
 */
int time_parse(struct slice text, int64_t now_ms, int64_t *time_ms, struct error *err);

#endif
