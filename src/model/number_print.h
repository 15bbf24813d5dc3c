/* Numbers as text, without printf. */
#ifndef BERGFS_MODEL_NUMBER_PRINT_H
#define BERGFS_MODEL_NUMBER_PRINT_H

#include "model/value.h"

/* Each printer needs this much room at `at`, may scribble on all of it, and returns its end. */
#define PRINT_ROOM 64
#define E8 100000000
#define ZERO_DIGITS 0x3030303030303030 /* "00000000" */

/* The eight digits of a number below 10^8, one a byte, the first lowest, all made at once. */
static inline uint64_t spread_digits(uint32_t number)
{
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;
    return tens | (twos - tens * 10) << 8;
}

/* Of such digits, but for the last. */
static inline int count_leading_zeros(uint64_t digits)
{
    return __builtin_ctzll(digits | (uint64_t)1 << 56) / 8;
}

/* The last `width` (1 to 8) of such digits. */
static inline char *print_spread(char *at, uint64_t digits, int width)
{
    uint64_t text = (digits | ZERO_DIGITS) >> (64 - 8 * width);
    memcpy(at, &text, sizeof text);
    return at + width;
}

/* Exactly `width` (1 to 8) digits of a number below 10^8. */
static inline char *print_padded(char *at, uint32_t number, int width)
{
    return print_spread(at, spread_digits(number), width);
}

/* Below 10^8. */
static inline char *print_short(char *at, uint32_t number)
{
    uint64_t digits = spread_digits(number);
    return print_spread(at, digits, 8 - count_leading_zeros(digits));
}

/* From 10^8 on. */
char *print_long(char *at, uint64_t number);

static inline char *print_unsigned(char *at, uint64_t number)
{
    return number < E8 ? print_short(at, number) : print_long(at, number);
}

static inline char *print_integer(char *at, int64_t number)
{
    *at = '-';
    return print_unsigned(at + (number < 0), number < 0 ? -(uint64_t)number : (uint64_t)number);
}

char *print_decimal(char *at, int128 unscaled, int scale);
/* The fewest digits that read back the same: 1.0, 0.001, 1e+16, NaN, -Infinity. */
char *print_double(char *at, double number);
char *print_float(char *at, float number);

/* digits * 10^exponent, where `digits` does not end in 0. */
struct short_decimal {
    uint64_t digits;
    int exponent;
};

/* What print_double shows of a finite number other than zero; the sign is ignored. */
struct short_decimal shortest_decimal(double number);

#endif
