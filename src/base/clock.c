#include "base/clock.h"

#include <time.h>

#define NANOS_PER_MS (NANOS_PER_SECOND / SECOND_MS)

static int64_t read_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * NANOS_PER_SECOND + now.tv_nsec;
}

int64_t clock_now_ms(void)
{
    return read_clock_ns(CLOCK_REALTIME) / NANOS_PER_MS;
}

int64_t clock_monotonic_ms(void)
{
    return clock_monotonic_ns() / NANOS_PER_MS;
}

int64_t clock_monotonic_ns(void)
{
    return read_clock_ns(CLOCK_MONOTONIC);
}

/* The calendar repeats every 400 years. Years here begin in March, so the leap day comes last. */
#define DAYS_PER_CYCLE 146097
#define DAYS_TO_EPOCH 719468 /* from 0000-03-01 */

int64_t days_from_civil(struct civil_date date)
{
    int64_t year = date.year - (date.month <= 2);
    int64_t cycle = floor_div(year, 400);
    uint32_t years = year - cycle * 400, months = (date.month + 9) % 12;
    uint32_t days = years * 365 + years / 4 - years / 100 + (153 * months + 2) / 5;
    return cycle * DAYS_PER_CYCLE + days + date.day - 1 - DAYS_TO_EPOCH;
}

struct civil_date civil_from_days(int64_t days)
{
    int64_t cycle = floor_div(days + DAYS_TO_EPOCH, DAYS_PER_CYCLE);
    uint32_t quarters = 4 * (uint32_t)(days + DAYS_TO_EPOCH - cycle * DAYS_PER_CYCLE) + 3;
    uint32_t centuries = quarters / DAYS_PER_CYCLE;
    quarters = (quarters % DAYS_PER_CYCLE) | 3;
    uint32_t years = quarters / 1461, day_of_year = quarters % 1461 / 4;
    uint32_t months = (5 * day_of_year + 2) / 153;
    return (struct civil_date){
        .year = cycle * 400 + centuries * 100 + years + (months >= 10),
        .month = (int)(months < 10 ? months + 3 : months - 9),
        .day = (int)(day_of_year - (153 * months + 2) / 5 + 1),
    };
}

bool civil_date_exists(struct civil_date date)
{
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    if (date.month < 1 || date.month > 12 || date.day < 1)
        return false;
    bool leap = date.year % 4 == 0 && (date.year % 100 != 0 || date.year % 400 == 0);
    return date.day <= lengths[date.month - 1] + (date.month == 2 && leap);
}

void time_format(struct buffer *out, int64_t time_ms)
{
    struct civil_date date = civil_from_days(floor_div(time_ms, DAY_MS));
    int64_t rest = (time_ms % DAY_MS + DAY_MS) % DAY_MS;
    const struct {
        char separator;
        int digits;
        int64_t number;
    } parts[] = {{'-', 2, date.month},
                 {'-', 2, date.day},
                 {'T', 2, rest / HOUR_MS},
                 {':', 2, rest / MINUTE_MS % 60},
                 {':', 2, rest / SECOND_MS % 60},
                 {'.', 3, rest % SECOND_MS}};

    for (int64_t width = 1000; date.year >= 0 && width > MAX(date.year, 1); width /= 10)
        buffer_add_char(out, '0');
    buffer_add_int(out, date.year);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        char *text = buffer_extend(out, parts[i].digits + 1);
        text[0] = parts[i].separator;
        for (int64_t place = parts[i].digits, number = parts[i].number; place;
             place--, number /= 10)
            text[place] = (char)('0' + number % 10);
    }
    buffer_add_char(out, 'Z');
}
