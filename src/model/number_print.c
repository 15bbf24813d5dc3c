#include "model/number_print.h"

#include <float.h>
#include <math.h>

#include "model/ten_powers.h"

#define E16 10000000000000000

static char *print_sixteen(char *at, uint64_t number)
{
    return print_padded(print_padded(at, number / E8, 8), number % E8, 8);
}

char *print_long(char *at, uint64_t number)
{
    if (number < E16)
        return print_padded(print_short(at, number / E8), number % E8, 8);
    return print_sixteen(print_short(at, number / E16), number % E16);
}

static char *print_wide(char *at, uint128 number)
{
    if (number <= UINT64_MAX)
        return print_unsigned(at, (uint64_t)number);
    return print_sixteen(print_wide(at, number / E16), (uint64_t)(number % E16));
}

/* Turns the digits from `at` to `end` into a number with `places` (1 or more) after the point. */
static char *insert_point(char *at, char *end, int places)
{
    int count = (int)(end - at);
    if (count <= places) {
        int prefix = 2 + places - count;
        memmove(at + prefix, at, count);
        memset(at, '0', prefix);
        at[1] = '.';
        return end + prefix;
    }
    for (int i = 0; i < places; i++)
        end[-i] = end[-i - 1];
    end[-places] = '.';
    return end + 1;
}

char *print_decimal(char *at, int128 unscaled, int scale)
{
    *at = '-';
    at += unscaled < 0;
    char *end = print_wide(at, unscaled < 0 ? -(uint128)unscaled : (uint128)unscaled);
    return scale > 0 ? insert_point(at, end, scale) : end;
}

/* The integer part of the product, made odd if a fraction was dropped. */
static uint64_t scale_to_odd(uint128 power, uint64_t factor)
{
    uint128 product = ten_power_multiply(power, factor);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

/*
 * Giulietti's Schubfach method for significand * 2^exponent. The decimal unit is chosen so that the
 * numbers that round to this one span at least one unit and fewer than ten. So they hold at most
 * one multiple of ten units, which is then the shortest; else the nearest unit is. All is counted
 * in quarter units. At a power of two, the gap to the number below is `narrow`.
 */
static struct short_decimal search_shortest(uint64_t significand, int exponent, bool narrow)
{
    int unit = (exponent * 1262611 - (narrow ? 524031 : 0)) >> 22;
    int shift = exponent + ten_power_log2(-unit) + 1;
    uint128 power = ten_power_bits(-unit) + (-unit < 0 || -unit > TEN_POWER_HIGHEST_EXACT);
    uint64_t ends_excluded = significand & 1;
    uint64_t low = scale_to_odd(power, (4 * significand - 2 + narrow) << shift) + ends_excluded;
    uint64_t exact = scale_to_odd(power, 4 * significand << shift);
    uint64_t high = scale_to_odd(power, (4 * significand + 2) << shift) - ends_excluded;

    uint64_t units = exact / 4, tens = units / 10;
    bool below = low <= 40 * tens, above = 40 * tens + 40 <= high;
    if (tens && below != above)
        return (struct short_decimal){tens + above, unit + 1};
    below = low <= 4 * units;
    above = 4 * units + 4 <= high;
    if (below == above)
        above = exact + (units & 1) > 4 * units + 2;
    return (struct short_decimal){units + above, unit};
}

static void drop_zeros(struct short_decimal *decimal, uint64_t power, int count)
{
    if (decimal->digits % power == 0) {
        decimal->digits /= power;
        decimal->exponent += count;
    }
}

/* `bits` is an IEEE number without its sign, whose smallest step is 2^`least_exponent`. */
static struct short_decimal shortest_of_bits(uint64_t bits, int fraction_bits, int least_exponent)
{
    uint64_t hidden = (uint64_t)1 << fraction_bits, fraction = bits & (hidden - 1);
    int biased = (int)(bits >> fraction_bits);
    struct short_decimal decimal =
        biased ? search_shortest(hidden | fraction, least_exponent + biased - 1,
                                 !fraction && biased > 1)
               : search_shortest(fraction, least_exponent, false);
    if (decimal.digits % 10 == 0) {
        drop_zeros(&decimal, E16, 16);
        drop_zeros(&decimal, E8, 8);
        drop_zeros(&decimal, 10000, 4);
        drop_zeros(&decimal, 100, 2);
        drop_zeros(&decimal, 10, 1);
    }
    return decimal;
}

struct short_decimal shortest_decimal(double number)
{
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return shortest_of_bits(bits & INT64_MAX, 52, -1074);
}

static char *print_short_decimal(char *at, bool negative, struct short_decimal decimal)
{
    *at = '-';
    at += negative;
    char *end = print_unsigned(at, decimal.digits);
    int count = (int)(end - at), magnitude = count - 1 + decimal.exponent;
    if (magnitude < -4 || magnitude >= 16) {
        if (count > 1)
            end = insert_point(at, end, count - 1);
        *end++ = 'e';
        *end++ = magnitude < 0 ? '-' : '+';
        return print_padded(end, abs(magnitude), abs(magnitude) < 100 ? 2 : 3);
    }
    if (decimal.exponent < 0)
        return insert_point(at, end, -decimal.exponent);
    memset(end, '0', 20);
    end[decimal.exponent] = '.';
    return end + decimal.exponent + 2;
}

/* Zero, NaN or an infinity. */
static char *print_special(char *at, double number)
{
    if (isnan(number))
        return stpcpy(at, "NaN");
    *at = '-';
    return stpcpy(at + (signbit(number) != 0), number == 0 ? "0.0" : "Infinity");
}

/*
 * Most numbers in tables are amounts. No two decimals of up to 15 digits give the same double, so
 * one that reads back is the shortest. NULL for any other number.
 */
static char *print_hundredths(char *at, double number)
{
    double magnitude = fabs(number);
    if (FLT_EVAL_METHOD != 0 || !(magnitude >= 0.01 && magnitude < 1e12))
        return NULL;
    int64_t hundredths = (int64_t)(magnitude * 100 + 0.5); // NOLINT(bugprone-incorrect-roundings)
    if ((double)hundredths / 100 != magnitude)
        return NULL;
    *at = '-';
    at += number < 0;
    uint64_t whole = (uint64_t)hundredths / 100, fraction = (uint64_t)hundredths % 100;
    if (whole >= E8)
        at = print_short(at, whole / E8);
    uint64_t digits = spread_digits(whole % E8);
    int skipped = whole >= E8 ? 0 : count_leading_zeros(digits);
    uint64_t tail = '.' | ('0' + fraction / 10) << 8 | ('0' + fraction % 10) << 16;
    uint128 text = ((uint128)tail << 64 | digits | ZERO_DIGITS) >> 8 * skipped;
    memcpy(at, &text, sizeof text);
    return at + sizeof digits - skipped + 2 + (fraction % 10 != 0);
}

char *print_double(char *at, double number)
{
    char *end = print_hundredths(at, number);
    if (end)
        return end;
    if (number == 0 || !isfinite(number))
        return print_special(at, number);
    return print_short_decimal(at, number < 0, shortest_decimal(number));
}

char *print_float(char *at, float number)
{
    if (number == 0 || !isfinite(number))
        return print_special(at, number);
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    return print_short_decimal(at, number < 0, shortest_of_bits(bits & INT32_MAX, 23, -149));
}
