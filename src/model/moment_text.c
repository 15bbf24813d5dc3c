/* Prints dates and times. */
#include "model/moment_text.h"
#include "base/clock.h"

#define LONGEST_DATE 24

static inline char *print_two(char *at, unsigned number)
{
    at[0] = (char)('0' + number / 10);
    at[1] = (char)('0' + number % 10);
    return at + 2;
}

static inline char *print_field(char *at, char before, unsigned number)
{
    *at = before;
    return print_two(at + 1, number);
}

static char *print_new_date(char *at, int64_t days)
{
    struct civil_date date = civil_from_days(days);
    uint64_t year = date.year < 0 ? -date.year : date.year;
    if (date.year < 0 || date.year > 9999)
        *at++ = date.year < 0 ? '-' : '+';
    at = year > 9999 ? print_unsigned(at, year) : print_padded(at, year, 4);
    return print_field(print_field(at, '-', date.month), '-', date.day);
}

/* Neighbouring rows mostly share their day. */
static inline char *print_date(char *at, int64_t days)
{
    static _Thread_local struct {
        int64_t days;
        size_t size;
        char text[PRINT_ROOM];
    } last;
    if (!last.size || last.days != days) {
        last.days = days;
        last.size = (size_t)(print_new_date(last.text, days) - last.text);
    }
    memcpy(at, last.text, LONGEST_DATE);
    return at + last.size;
}

/* 10:00:00, all six digits at once, for less than 100 hours. */
static inline char *print_clock(char *at, uint32_t seconds)
{
    uint32_t minutes = seconds / 60, hours = seconds / 3600;
    uint64_t pairs =
        hours | (uint64_t)(minutes - hours * 60) << 24 | (uint64_t)(seconds - minutes * 60) << 48;
    uint64_t tens = (pairs * 103 >> 10) & 0x000f00000f00000f;
    uint64_t text = tens | (pairs - tens * 10) << 8 | 0x30303a30303a3030;
    memcpy(at, &text, sizeof text);
    return at + sizeof text;
}

/* A damaged file may hold more than a day's worth; that is shown as it is. */
static inline char *print_time(char *at, uint64_t ticks, uint32_t per_second)
{
    uint64_t seconds = ticks / per_second;
    uint32_t fraction = ticks % per_second;
    if (seconds >= (uint64_t)100 * 3600) {
        at = print_unsigned(at, seconds / 3600 / 100);
        seconds %= (uint64_t)100 * 3600;
    }
    at = print_clock(at, seconds);
    *at++ = '.';
    if (per_second == MICROS_PER_SECOND)
        return print_padded(at, fraction, 6);
    return print_padded(print_padded(at, fraction / 1000, 6), fraction % 1000, 3);
}

static inline char *print_timestamp(char *at, int64_t ticks, uint32_t per_second, bool zoned)
{
    int64_t per_day = (int64_t)SECONDS_PER_DAY * per_second, in_day = ticks % per_day;
    at = print_date(at, ticks / per_day - (in_day < 0));
    *at++ = 'T';
    at = print_time(at, in_day < 0 ? in_day + per_day : in_day, per_second);
    return zoned ? stpcpy(at, "+00:00") : at;
}

char *print_moment(char *at, enum type_kind kind, int64_t value)
{
    switch (kind) {
    case TYPE_DATE:
        return print_date(at, value);
    case TYPE_TIME:
        *at = '-';
        return print_time(at + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value,
                          MICROS_PER_SECOND);
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return print_timestamp(at, value, MICROS_PER_SECOND, kind == TYPE_TIMESTAMPTZ);
    default:
        return print_timestamp(at, value, NANOS_PER_SECOND, kind == TYPE_TIMESTAMPTZ_NS);
    }
}

const char *moment_to_value(const struct moment *moment, enum type_kind kind, int64_t *out)
{
    if (moment->has_date == (kind == TYPE_TIME))
        return moment->has_date ? "it has a date" : "it has no date";
    if (moment->zone_seconds && kind != TYPE_TIMESTAMPTZ && kind != TYPE_TIMESTAMPTZ_NS)
        return "it has a time zone, which this type cannot keep";
    if (kind == TYPE_DATE) {
        *out = moment->days;
        if (moment->seconds || moment->nanos)
            return "it has a time of day";
        return *out == (int32_t)*out ? NULL : "it is out of range";
    }
    int128 ticks = moment->days * SECONDS_PER_DAY + moment->seconds - moment->zone_seconds;
    if (kind == TYPE_TIMESTAMP_NS || kind == TYPE_TIMESTAMPTZ_NS)
        ticks = ticks * NANOS_PER_SECOND + moment->nanos;
    else if (moment->nanos % 1000)
        return MOMENT_TOO_PRECISE;
    else
        ticks = ticks * MICROS_PER_SECOND + moment->nanos / 1000;
    *out = (int64_t)ticks;
    return *out == ticks ? NULL : "it is out of range";
}
