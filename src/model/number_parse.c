#include "model/number_parse.h"

#include <math.h>
#include <strings.h>

#include "model/ten_powers.h"

/* Far beyond any number, and any count of digits that could make up for it. */
#define EXPONENT_CEILING 1000000000000

static const char NOT_A_NUMBER[] = "it is not a number";
static const char OUT_OF_RANGE[] = "it is out of range";

static inline const char *scan_digits(const char *at, const char *end, uint64_t *number)
{
    uint64_t sum = *number;
    for (; at < end && is_digit(*at); at++)
        sum = sum * 10 + (uint64_t)(*at - '0');
    *number = sum;
    return at;
}

static inline const char *scan_sign(const char *at, const char *end, bool *negative)
{
    *negative = at < end && *at == '-';
    return at + (at < end && (*at == '-' || *at == '+'));
}

static bool scan_exponent(const char *at, const char *end, int64_t *exponent)
{
    bool negative;
    if (*at != 'e' && *at != 'E')
        return false;
    at = scan_sign(at + 1, end, &negative);
    if (at == end)
        return false;
    int64_t sum = 0;
    for (; at < end && is_digit(*at); at++)
        sum = MIN(sum * 10 + (*at - '0'), EXPONENT_CEILING);
    *exponent += negative ? -sum : sum;
    return at == end;
}

bool numeral_scan(struct numeral *out, struct slice text)
{
    if (!text.size)
        return false;
    const char *end = text.data + text.size;
    const char *start = scan_sign(text.data, end, &out->negative);
    uint64_t digits = 0;
    const char *at = scan_digits(start, end, &digits);
    out->whole = (struct slice){start, at - start};
    start = at;
    if (at < end && *at == '.')
        at = scan_digits(++start, end, &digits);
    out->fraction = (struct slice){start, at - start};
    out->exponent = start - at;
    out->digits = digits;
    return numeral_length(out) && (at == end || scan_exponent(at, end, &out->exponent));
}

static void drop_leading_zeros(struct slice *digits)
{
    for (; digits->size && digits->data[0] == '0'; digits->size--)
        digits->data++;
}

static void drop_trailing_zeros(struct slice *digits, int64_t *exponent)
{
    for (; digits->size && digits->data[digits->size - 1] == '0'; digits->size--)
        ++*exponent;
}

static uint128 append_digits(uint128 number, struct slice digits)
{
    for (size_t i = 0; i < digits.size; i++)
        number = number * 10 + (unsigned)(digits.data[i] - '0');
    return number;
}

static uint128 numeral_digits(const struct numeral *numeral)
{
    return append_digits(append_digits(0, numeral->whole), numeral->fraction);
}

void numeral_trim(struct numeral *numeral)
{
    drop_leading_zeros(&numeral->whole);
    if (!numeral->whole.size)
        drop_leading_zeros(&numeral->fraction);
    drop_trailing_zeros(&numeral->fraction, &numeral->exponent);
    if (!numeral->fraction.size)
        drop_trailing_zeros(&numeral->whole, &numeral->exponent);
    numeral->digits = (uint64_t)numeral_digits(numeral);
    if (!numeral_length(numeral))
        numeral->exponent = 0;
}

const char *parse_decimal(struct slice text, int precision, int scale, int128 *out)
{
    struct numeral numeral;
    if (!numeral_scan(&numeral, text))
        return NOT_A_NUMBER;
    int128 magnitude = numeral.digits;
    if (numeral.exponent != -scale ||
        numeral_length(&numeral) > (size_t)MIN(precision, NUMERAL_SHORT_DIGITS)) {
        numeral_trim(&numeral);
        int64_t zeros = numeral_length(&numeral) ? numeral.exponent + scale : 0;
        if (zeros < 0)
            return scale ? "it has too many digits after the point" : "it is not a whole number";
        if ((int64_t)numeral_length(&numeral) + zeros > precision)
            return OUT_OF_RANGE;
        magnitude = (int128)numeral_digits(&numeral) * decimal_power_of_ten((int)zeros);
    }
    *out = numeral.negative ? -magnitude : magnitude;
    return NULL;
}

const char *parse_integer(struct slice text, int64_t *out)
{
    if (text.size && text.size < NUMERAL_SHORT_DIGITS) {
        bool negative;
        uint64_t digits = 0;
        const char *end = text.data + text.size, *start = scan_sign(text.data, end, &negative);
        if (start < end && scan_digits(start, end, &digits) == end) {
            *out = negative ? -(int64_t)digits : (int64_t)digits;
            return NULL;
        }
    }
    int128 wide;
    const char *problem = parse_decimal(text, NUMERAL_SHORT_DIGITS, 0, &wide);
    if (problem)
        return problem;
    *out = (int64_t)wide;
    return *out == wide ? NULL : OUT_OF_RANGE;
}

/*
 * Rounds digits * 10^exponent to `bits` bits, after Eisel and Lemire. The product is too low by
 * less than two in its last place, which matters only next to a tie. False there, and near the ends
 * of the range, which is 2^-`range` to 2^`range`.
 */
static bool round_quickly(uint64_t digits, int exponent, int bits, int range, double *out)
{
    int shift = __builtin_clzll(digits);
    uint128 product = ten_power_multiply(ten_power_bits(exponent), digits << shift);
    uint64_t high = (uint64_t)(product >> 64), low = (uint64_t)product;
    int top = (int)(high >> 63), dropped = 63 + top - bits;
    uint64_t half = (uint64_t)1 << (dropped - 1), rest = high & (2 * half - 1);
    if ((rest == half && low == 0) || (rest == half - 1 && low >= UINT64_MAX - 1))
        return false;
    int magnitude = ten_power_log2(exponent) + 63 + top - shift;
    if (abs(magnitude) > range)
        return false;
    /* The leading bit, and a carry out of it, add to the exponent field. */
    uint64_t significand = (high >> dropped) + (rest >= half);
    uint64_t encoded = ((uint64_t)(magnitude + 1022) << 52) + (significand << (53 - bits));
    memcpy(out, &encoded, sizeof *out);
    return true;
}

/* The C library gets no decimal point, so its locale has no say. */
static double round_slowly(const struct numeral *numeral, bool single)
{
    SCOPED(buffer_free) struct buffer text = {0};
    buffer_add_slice(&text, numeral->whole);
    buffer_add_slice(&text, numeral->fraction);
    buffer_add_char(&text, 'e');
    buffer_add_int(&text, numeral->exponent);
    return single ? strtof(buffer_text(&text), NULL) : strtod(buffer_text(&text), NULL);
}

static const char *parse_special(struct slice text, double *out)
{
    static const struct {
        const char *word;
        double value;
    } words[] = {{"nan", NAN}, {"inf", INFINITY}, {"infinity", INFINITY}};
    if (!text.size)
        return NOT_A_NUMBER;
    bool negative;
    const char *end = text.data + text.size, *start = scan_sign(text.data, end, &negative);
    size_t size = end - start;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (size == strlen(words[i].word) && strncasecmp(start, words[i].word, size) == 0) {
            *out = negative && !isnan(words[i].value) ? -words[i].value : words[i].value;
            return NULL;
        }
    }
    return NOT_A_NUMBER;
}

const char *parse_real(struct slice text, bool single, double *out)
{
    struct numeral numeral;
    if (!numeral_scan(&numeral, text))
        return parse_special(text, out);
    if (numeral_length(&numeral) > NUMERAL_SHORT_DIGITS)
        numeral_trim(&numeral);
    bool is_short = numeral_length(&numeral) <= NUMERAL_SHORT_DIGITS;
    double magnitude = 0;
    if (!is_short || numeral.digits) {
        if (!is_short || numeral.exponent < TEN_POWER_LOWEST ||
            numeral.exponent > TEN_POWER_HIGHEST ||
            !round_quickly(numeral.digits, (int)numeral.exponent, single ? 24 : 53,
                           single ? 126 : 1022, &magnitude))
            magnitude = round_slowly(&numeral, single);
        if (magnitude == 0 || isinf(magnitude))
            return OUT_OF_RANGE;
    }
    *out = numeral.negative ? -magnitude : magnitude;
    return NULL;
}
