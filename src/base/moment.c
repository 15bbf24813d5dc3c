#include "base/moment.h"

#include <strings.h>

const char MOMENT_AMBIGUOUS[] =
    "it is ambiguous, as the day or the month may come first; write dates as YYYY-MM-DD";
static const char NOT_A_MOMENT[] =
    "it is not a date or time such as 2026-01-31, 10:00:00 or 2026-01-31 10:00:00+01:00";
const char MOMENT_SHORT_YEAR[] =
    "it is ambiguous, as its year has two digits; write dates as YYYY-MM-DD";
const char MOMENT_TOO_PRECISE[] = "its seconds have too many digits after the point";

struct cursor {
    const char *at, *end;
    struct moment_style style;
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
                                  struct civil_date *date, struct moment *out)
{
    int second;
    bool named = !take_digits(cursor, 2, &second);
    if ((named ? !take_month_name(cursor, &second) : mark == ' ') || !take(cursor, mark))
        return NOT_A_MOMENT;
    const char *year = cursor->at;
    if (!take_year(cursor, date))
        return cursor->at - year == 2 ? MOMENT_SHORT_YEAR : NOT_A_MOMENT;
    enum date_order order = second > 12 ? ORDER_MDY : ORDER_DMY;
    if (!named && (first > 12 || second > 12)) {
        out->shown_order = order;
    } else if (!named && first != second) {
        out->is_doubtful = true;
        if (!(order = cursor->style.order))
            return MOMENT_AMBIGUOUS;
    }
    date->day = order == ORDER_MDY ? second : first;
    date->month = order == ORDER_MDY ? first : second;
    return NULL;
}

static const char *take_unusual_date(struct cursor *cursor, struct civil_date *date,
                                     struct moment *out)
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
        return take_year_last(cursor, first, mark, date, out);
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
        const char *problem = take_unusual_date(cursor, &date, out);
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
    while (peek(cursor) == '0' || (cursor->style.truncates && is_digit(peek(cursor))))
        cursor->at++;
    return !digits ? NOT_A_MOMENT : is_digit(peek(cursor)) ? MOMENT_TOO_PRECISE : NULL;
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
    return moment_scan_as(out, text, (struct moment_style){0});
}

const char *moment_scan_as(struct moment *out, struct slice text, struct moment_style style)
{
    *out = (struct moment){0};
    if (text.size < 4)
        return NOT_A_MOMENT;
    struct cursor cursor = {text.data, text.data + text.size, style};
    if (text.data[1] != ':' && text.data[2] != ':') {
        const char *problem = take_date(&cursor, out);
        if (problem || cursor.at == cursor.end)
            return problem;
        if (!take(&cursor, 'T') && !take(&cursor, ' ') && !take(&cursor, 't'))
            return NOT_A_MOMENT;
    }
    return take_time(&cursor, out);
}

/* Fills in the fields that were cut off, and leaves the rest to moment_scan. */
static bool parse_calendar_time(struct slice text, int64_t *time_ms)
{
    char whole[48] = "0000-01-01T00:00:00";
    const size_t year_end = 4, date_end = 10, seconds_end = strlen(whole);
    struct cursor cursor = {.at = text.data, .end = text.data + text.size};
    int field;
    if (take_digits(&cursor, 4, &field) != 4)
        return false;
    size_t given = year_end;
    for (; given < seconds_end; given += 3) {
        bool has_mark = take(&cursor, whole[given]) ||
                        (given == date_end && (take(&cursor, 't') || take(&cursor, ' ')));
        if (!has_mark)
            break;
        if (take_digits(&cursor, 2, &field) != 2)
            return false;
    }
    bool is_leap_second = given == seconds_end && field == 60;
    memcpy(whole, text.data, given - 2 * is_leap_second);
    size_t size = seconds_end, fraction = 0;
    for (struct slice rest = slice_after(text, given); rest.size; rest = slice_after(rest, 1)) {
        char byte = *rest.data;
        fraction = byte == '.' || byte == ',' ? 1 : fraction && is_digit(byte) ? fraction + 1 : 0;
        if (size == sizeof(whole) || (fraction && given < seconds_end))
            return false;
        if (fraction <= strlen(".000") && (byte != ' ' || rest.size > 1))
            whole[size++] = byte;
    }
    struct moment moment;
    if (moment_scan(&moment, (struct slice){whole, size}))
        return false;
    int64_t seconds = moment.seconds + 60 * is_leap_second - moment.zone_seconds;
    *time_ms = moment.days * DAY_MS + seconds * SECOND_MS + moment.nanos / 1000000;
    return true;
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
