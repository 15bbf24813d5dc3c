/* The forms in which programs print values, read inline. False leaves a text to the full parser. */
#ifndef BERGFS_FORMAT_TEXT_USUAL_FORMS_H
#define BERGFS_FORMAT_TEXT_USUAL_FORMS_H

#include <float.h>

#include "base/moment.h"
#include "model/number_parse.h"

#define ISO_DATE_BYTES (sizeof "2026-01-31" - 1)
#define ISO_SECONDS_BYTES (sizeof "2026-01-31 10:00:00" - 1)

/* Up to 18 digits, after a minus sign or none. */
static inline bool parse_digits(struct slice text, int64_t *out)
{
    bool negative = text.size > 1 && text.data[0] == '-';
    if (!text.size || text.size >= NUMERAL_SHORT_DIGITS)
        return false;
    int64_t sum = 0;
    for (size_t i = negative; i < text.size; i++) {
        if (!is_digit(text.data[i]))
            return false;
        sum = sum * 10 + (text.data[i] - '0');
    }
    *out = negative ? -sum : sum;
    return true;
}

/* -12.5, with so few digits that both they and the power of ten are exact: one rounding is left. */
static inline bool parse_short_double(struct slice text, double *out)
{
    static const double powers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
    bool negative = text.size > 1 && text.data[0] == '-';
    if (FLT_EVAL_METHOD != 0 || text.size > DBL_DIG || !text.size || !is_digit(text.data[negative]))
        return false;
    int64_t sum = 0;
    size_t i = negative;
    for (; i < text.size && is_digit(text.data[i]); i++)
        sum = sum * 10 + (text.data[i] - '0');
    if (i < text.size && text.data[i++] != '.')
        return false;
    size_t decimals = text.size - i;
    for (; i < text.size && is_digit(text.data[i]); i++)
        sum = sum * 10 + (text.data[i] - '0');
    double magnitude = (double)sum / powers[decimals];
    *out = negative ? -magnitude : magnitude;
    return i == text.size;
}

/* The last date of a column, which the next row mostly repeats. Zero is none. */
struct last_date {
    char text[ISO_DATE_BYTES];
    int64_t days;
};

/* Of a text that starts as 2026-01-31 does. */
static inline bool parse_iso_day(const char *text, struct last_date *last)
{
    if (text[4] != '-' || text[7] != '-')
        return false;
    if (memcmp(text, last->text, ISO_DATE_BYTES) == 0)
        return true;
    struct moment moment;
    if (!is_digit(text[0]) || !is_digit(text[9]) ||
        moment_scan(&moment, (struct slice){text, ISO_DATE_BYTES}))
        return false;
    memcpy(last->text, text, ISO_DATE_BYTES);
    last->days = moment.days;
    return true;
}

/* Of 10:00:00, all eight bytes at once; negative if they are no such time. */
static inline int64_t parse_clock(const char *text)
{
    uint64_t word;
    memcpy(&word, text, sizeof word);
    word ^= 0x30303a30303a3030; /* "00:00:00": a digit is left as its value, and a colon as 0 */
    if ((word | (word + 0x767a7f767a7f767d)) & 0x8080808080808080) /* past "29:59:59" */
        return -1;
    uint64_t pairs = word * 10 + (word >> 8), hours = pairs & 0xff;
    return hours > 23 ? -1
                      : (int64_t)(hours * 3600 + (pairs >> 24 & 0xff) * 60 + (pairs >> 48 & 0xff));
}

/* 2026-01-31T10:00:00.25Z, with a space for the T, up to six decimals, and UTC or no zone. */
static inline bool parse_iso_micros(struct slice text, struct last_date *last, int64_t *out)
{
    static const int64_t scales[] = {0, 100000, 10000, 1000, 100, 10, 1};
    if (text.size < ISO_SECONDS_BYTES || !parse_iso_day(text.data, last) ||
        (text.data[ISO_DATE_BYTES] != 'T' && text.data[ISO_DATE_BYTES] != ' '))
        return false;
    int64_t seconds = parse_clock(text.data + ISO_DATE_BYTES + 1), fraction = 0;
    struct slice rest = slice_after(text, ISO_SECONDS_BYTES);
    size_t digits = 0;
    if (rest.size && rest.data[0] == '.') {
        for (; digits < 6 && digits + 1 < rest.size && is_digit(rest.data[digits + 1]); digits++)
            fraction = fraction * 10 + (rest.data[digits + 1] - '0');
        rest = slice_after(rest, digits + (digits > 0));
    }
    *out = (last->days * SECONDS_PER_DAY + seconds) * MICROS_PER_SECOND + fraction * scales[digits];
    return seconds >= 0 &&
           (!rest.size || slice_equal(rest, SLICE("Z")) || slice_equal(rest, SLICE("+00:00")));
}

#endif
