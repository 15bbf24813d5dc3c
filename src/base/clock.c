#include "base/clock.h"

#include <time.h>

#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)

static int64_t read_clock_ms(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND_MS + now.tv_nsec / 1000000;
}

int64_t clock_now_ms(void)
{
    return read_clock_ms(CLOCK_REALTIME);
}

int64_t clock_monotonic_ms(void)
{
    return read_clock_ms(CLOCK_MONOTONIC);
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

/* Consumes the next byte if it is one of `choices`, and returns it; else 0. */
static char take_one_of(struct slice *rest, const char *choices)
{
    if (!rest->size || !rest->data[0] || !strchr(choices, rest->data[0]))
        return 0;
    rest->size--;
    return *rest->data++;
}

static bool take_digits(struct slice *rest, int count, int most, int *number)
{
    *number = 0;
    while (count--) {
        char digit = take_one_of(rest, "0123456789");
        if (!digit)
            return false;
        *number = *number * 10 + (digit - '0');
    }
    return *number <= most;
}

static bool take_time_of_day(struct slice *rest, int64_t *time_ms)
{
    int hour, minute = 0, second = 0, milliseconds = 0;
    if (!take_digits(rest, 2, 23, &hour))
        return false;
    if (take_one_of(rest, ":") && !take_digits(rest, 2, 59, &minute))
        return false;
    if (take_one_of(rest, ":")) {
        if (!take_digits(rest, 2, 60, &second))
            return false;
        if (take_one_of(rest, ".,")) {
            int digit, weight = 100;
            for (; take_digits(rest, 1, 9, &digit); weight /= 10)
                milliseconds += digit * weight;
            if (weight == 100)
                return false;
        }
    }
    *time_ms += hour * HOUR_MS + minute * MINUTE_MS + second * SECOND_MS + milliseconds;
    return true;
}

static bool take_zone(struct slice *rest, int64_t *time_ms)
{
    take_one_of(rest, " ");
    if (slice_is(*rest, "UTC"))
        rest->size = 0;
    char sign = take_one_of(rest, "+-Zz");
    if (sign != '+' && sign != '-')
        return true;
    int hours, minutes = 0;
    if (!take_digits(rest, 2, 23, &hours))
        return false;
    if ((take_one_of(rest, ":") || rest->size) && !take_digits(rest, 2, 59, &minutes))
        return false;
    *time_ms -= (sign == '+' ? 1 : -1) * (hours * HOUR_MS + minutes * MINUTE_MS);
    return true;
}

static bool parse_calendar_time(struct slice rest, int64_t *time_ms)
{
    struct civil_date date = {.month = 1, .day = 1};
    int year;
    if (!take_digits(&rest, 4, 9999, &year))
        return false;
    date.year = year;
    if (take_one_of(&rest, "-") && !take_digits(&rest, 2, 12, &date.month))
        return false;
    bool has_day = take_one_of(&rest, "-");
    if ((has_day && !take_digits(&rest, 2, 31, &date.day)) || !civil_date_exists(date))
        return false;
    *time_ms = days_from_civil(date) * DAY_MS;
    if (has_day && take_one_of(&rest, "Tt ") && !take_time_of_day(&rest, time_ms))
        return false;
    return take_zone(&rest, time_ms) && rest.size == 0;
}

static bool parse_age(struct slice text, int64_t now_ms, int64_t *time_ms)
{
    static const struct {
        const char *suffix;
        int64_t unit_ms;
    } units[] = {{"s-ago", SECOND_MS}, {"m-ago", MINUTE_MS}, {"h-ago", HOUR_MS}, {"d-ago", DAY_MS}};
    const size_t suffix_size = 5;
    int64_t count, age_ms;
    if (text.size <= suffix_size ||
        !slice_to_int64((struct slice){text.data, text.size - suffix_size}, &count) || count < 0)
        return false;
    struct slice suffix = {text.data + text.size - suffix_size, suffix_size};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (slice_is(suffix, units[i].suffix))
            return !__builtin_mul_overflow(count, units[i].unit_ms, &age_ms) &&
                   !__builtin_sub_overflow(now_ms, age_ms, time_ms);
    return false;
}

/* As seconds, this would be the year 5138; as milliseconds it is 1973. */
#define FIRST_EPOCH_MILLISECONDS INT64_C(100000000000)

static bool parse_epoch_time(struct slice text, int64_t *time_ms)
{
    /* Eight and fourteen digits are more likely a date with its punctuation left out. */
    int64_t number;
    if (text.size == 8 || !slice_to_int64(text, &number) || number < 0 ||
        number >= FIRST_EPOCH_MILLISECONDS * 100)
        return false;
    *time_ms = number < FIRST_EPOCH_MILLISECONDS ? number * SECOND_MS : number;
    return true;
}

int time_parse(struct slice text, int64_t now_ms, int64_t *time_ms, struct error *err)
{
    if (parse_calendar_time(text, time_ms) || parse_epoch_time(text, time_ms) ||
        parse_age(text, now_ms, time_ms))
        return 0;
    text.size = MIN(text.size, 80);
    return error_set(err, EINVAL,
                     "\"%.*s\" is not a time; write 2026-12-01, 2026-12-01T08:30:00+01:00, epoch "
                     "seconds or milliseconds, or 90m-ago",
                     SLICE_ARGS(text));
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
