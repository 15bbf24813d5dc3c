/* Clocks and the calendar. */
#ifndef BERGFS_BASE_CLOCK_H
#define BERGFS_BASE_CLOCK_H

#include "base/buffer.h"

#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)
#define SECONDS_PER_DAY 86400
#define MICROS_PER_SECOND 1000000
#define NANOS_PER_SECOND 1000000000
#define MICROS_PER_DAY ((int64_t)SECONDS_PER_DAY * MICROS_PER_SECOND)

int64_t clock_now_ms(void);       /* since the epoch */
int64_t clock_monotonic_ms(void); /* for deadlines */
int64_t clock_monotonic_ns(void);

/* Rounds towards minus infinity; `divisor` is positive. */
static inline int64_t floor_div(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

/* The proleptic Gregorian calendar; day 0 is 1970-01-01. */
struct civil_date {
    int64_t year;
    int month, day;
};

int64_t days_from_civil(struct civil_date date);
struct civil_date civil_from_days(int64_t days);
bool civil_date_exists(struct civil_date date);

/* As 2026-12-01T08:30:00.250Z. */
void time_format(struct buffer *out, int64_t time_ms);

#endif
