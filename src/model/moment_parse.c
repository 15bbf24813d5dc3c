/* Reads dates and times in every form that has only one meaning. */
#include <strings.h>

#include "base/clock.h"
#include "model/moment_text.h"

const char MOMENT_AMBIGUOUS[] =
    "it is ambiguous, as the day or the month may come first; write dates as YYYY-MM-DD";
static const char NOT_A_MOMENT[] =
    "it is not a date or time such as 2026-01-31, 10:00:00 or 2026-01-31 10:00:00+01:00";
static const char TOO_PRECISE[] = "its seconds have too many digits after the point";

struct cursor {
    const char *at, *end;
};

static inline char peek(const struct cursor *cursor)
{
    return cursor->at < cursor->end ? *cursor->at : '\0';
}

static inline bool take(struct cursor *cursor, char byte)
{
    bool found = cursor->at < cursor->end && *cursor->at == byte;
    cursor->at += found;
    return found;
}

static bool take_word(struct cursor *cursor, const char *word, size_t size)
{
    bool found =
        (size_t)(cursor->end - cursor->at) >= size && strncasecmp(cursor->at, word, size) == 0;
    cursor->at += found ? size : 0;
    return found;
}

/* Up to `most` (at most 9) digits; returns their count. */
static inline int take_digits(struct cursor *cursor, int most, int *number)
{
    int count = 0, sum = 0;
    for (; count < most && is_digit(peek(cursor)); count++)
        sum = sum * 10 + (*cursor->at++ - '0');
    *number = sum;
    return count;
}

/* The two digits at `at`, or a negative number. */
static inline int two_digits(const char *at)
{
    return is_digit(at[0]) && is_digit(at[1]) ? (at[0] - '0') * 10 + (at[1] - '0') : -1;
}

/* The usual forms, 2026-01-31 and 10:00:00, end in three pairs of digits with a mark between. */
static inline bool take_three_pairs(struct cursor *cursor, int skip, char mark, int pairs[3])
{
    if (cursor->end - cursor->at < skip + 8)
        return false;
    const char *at = cursor->at + skip;
    if (at[2] != mark || at[5] != mark)
        return false;
    pairs[0] = two_digits(at);
    pairs[1] = two_digits(at + 3);
    pairs[2] = two_digits(at + 6);
    if ((pairs[0] | pairs[1] | pairs[2]) < 0)
        return false;
    cursor->at = at + 8;
    return true;
}

static bool take_month_name(struct cursor *cursor, int *month)
{
    static const char *const names[] = {"January",   "February", "March",    "April",
                                        "May",       "June",     "July",     "August",
                                        "September", "October",  "November", "December"};
    for (int i = 0; i < 12; i++) {
        if (take_word(cursor, names[i], strlen(names[i])) || take_word(cursor, names[i], 3)) {
            *month = i + 1;
            return true;
        }
    }
    return false;
}

static bool take_year(struct cursor *cursor, struct civil_date *date)
{
    int year;
    bool found = take_digits(cursor, 4, &year) == 4;
    date->year = year;
    return found;
}

/* Mar 4, 2026 */
static bool take_month_first(struct cursor *cursor, struct civil_date *date)
{
    if (!take_month_name(cursor, &date->month) || !take(cursor, ' ') ||
        !take_digits(cursor, 2, &date->day))
        return false;
    take(cursor, ',');
    return take(cursor, ' ') && take_year(cursor, date);
}

/* The rest of 4 Mar 2026 or of 31/01/2026, after its first number and `mark`. */
static const char *take_year_last(struct cursor *cursor, int first, char mark,
                                  struct civil_date *date)
{
    int second;
    bool named = !take_digits(cursor, 2, &second);
    if ((named ? !take_month_name(cursor, &second) : mark == ' ') || !take(cursor, mark) ||
        !take_year(cursor, date))
        return NOT_A_MOMENT;
    if (!named && first != second && first <= 12 && second <= 12)
        return MOMENT_AMBIGUOUS;
    date->day = second > 12 ? second : first;
    date->month = second > 12 ? first : second;
    return NULL;
}

static const char *take_unusual_date(struct cursor *cursor, struct civil_date *date)
{
    bool negative = take(cursor, '-'), has_sign = negative || take(cursor, '+');
    int first, digits = take_digits(cursor, 9, &first);
    if (!digits)
        return !has_sign && take_month_first(cursor, date) ? NULL : NOT_A_MOMENT;
    char mark = peek(cursor);
    if (!mark || !strchr("-/. ", mark))
        return NOT_A_MOMENT;
    cursor->at++;
    if (digits <= 2 && !has_sign)
        return take_year_last(cursor, first, mark, date);
    date->year = negative ? -first : first;
    bool found = digits >= 4 && mark != ' ' && take_digits(cursor, 2, &date->month) &&
                 take(cursor, mark) && take_digits(cursor, 2, &date->day);
    return found ? NULL : NOT_A_MOMENT;
}

static const char *take_date(struct cursor *cursor, struct moment *out)
{
    struct civil_date date;
    int pairs[3], century = two_digits(cursor->at);
    if (century >= 0 && take_three_pairs(cursor, 2, '-', pairs)) {
        date = (struct civil_date){century * 100 + pairs[0], pairs[1], pairs[2]};
    } else {
        const char *problem = take_unusual_date(cursor, &date);
        if (problem)
            return problem;
    }
    if (!civil_date_exists(date))
        return "there is no such day";
    out->has_date = true;
    out->days = days_from_civil(date);
    return NULL;
}

static const char *take_fraction(struct cursor *cursor, struct moment *out)
{
    static const int scales[] = {0, 100000000, 10000000, 1000000, 100000, 10000, 1000, 100, 10, 1};
    int fraction, digits = take_digits(cursor, 9, &fraction);
    out->nanos = fraction * scales[digits];
    while (take(cursor, '0'))
        ;
    return !digits ? NOT_A_MOMENT : is_digit(peek(cursor)) ? TOO_PRECISE : NULL;
}

/* Applies AM or PM, if one follows; false if the hour is not on a twelve-hour clock. */
static bool take_half_day(struct cursor *cursor, int *hour)
{
    struct cursor ahead = *cursor;
    if (!take(&ahead, ' '))
        take_word(&ahead, "\xe2\x80\xaf", 3); /* the narrow space of macOS, browsers and Java */
    bool afternoon = take_word(&ahead, "PM", 2);
    if (!afternoon && !take_word(&ahead, "AM", 2))
        return true;
    *cursor = ahead;
    bool valid = *hour >= 1 && *hour <= 12;
    *hour = *hour % 12 + 12 * afternoon;
    return valid;
}

/* Z, UTC, GMT, +01, +0100, +01:00 or +00:53:28. */
static bool take_zone(struct cursor *cursor, struct moment *out)
{
    out->has_zone = true;
    take(cursor, ' ');
    bool west = take(cursor, '-');
    if (!west && !take(cursor, '+'))
        return take_word(cursor, "Z", 1) || take_word(cursor, "UTC", 3) ||
               take_word(cursor, "GMT", 3);
    for (int unit = 3600; unit && (unit == 3600 || cursor->at < cursor->end); unit /= 60) {
        int count;
        if (unit < 3600)
            take(cursor, ':');
        if (take_digits(cursor, 2, &count) != 2 || count >= (unit == 3600 ? 24 : 60))
            return false;
        out->zone_seconds += (west ? -count : count) * unit;
    }
    return true;
}

static const char *take_time(struct cursor *cursor, struct moment *out)
{
    int parts[3];
    bool has_seconds = take_three_pairs(cursor, 0, ':', parts);
    if (!has_seconds) {
        parts[2] = 0;
        if (!take_digits(cursor, 2, &parts[0]) || !take(cursor, ':') ||
            take_digits(cursor, 2, &parts[1]) != 2)
            return NOT_A_MOMENT;
        has_seconds = take(cursor, ':');
        if (has_seconds && take_digits(cursor, 2, &parts[2]) != 2)
            return NOT_A_MOMENT;
    }
    if (has_seconds && (take(cursor, '.') || take(cursor, ','))) {
        const char *problem = take_fraction(cursor, out);
        if (problem)
            return problem;
    }
    bool suffixed = cursor->at < cursor->end && *cursor->at != '+';
    if ((suffixed && !take_half_day(cursor, &parts[0])) || parts[0] > 23 || parts[1] > 59 ||
        parts[2] > 59)
        return "there is no such time of day";
    out->has_time = true;
    out->seconds = parts[0] * 3600 + parts[1] * 60 + parts[2];
    if (cursor->at < cursor->end && !take_zone(cursor, out))
        return NOT_A_MOMENT;
    return cursor->at == cursor->end ? NULL : NOT_A_MOMENT;
}

const char *moment_scan(struct moment *out, struct slice text)
{
    *out = (struct moment){0};
    if (text.size < 4)
        return NOT_A_MOMENT;
    struct cursor cursor = {text.data, text.data + text.size};
    if (text.data[1] != ':' && text.data[2] != ':') {
        const char *problem = take_date(&cursor, out);
        if (problem || cursor.at == cursor.end)
            return problem;
        if (!take(&cursor, 'T') && !take(&cursor, ' ') && !take(&cursor, 't'))
            return NOT_A_MOMENT;
    }
    return take_time(&cursor, out);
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
        return TOO_PRECISE;
    else
        ticks = ticks * MICROS_PER_SECOND + moment->nanos / 1000;
    *out = (int64_t)ticks;
    return *out == ticks ? NULL : "it is out of range";
}
