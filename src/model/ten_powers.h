/* Powers of ten in binary floating point, for printing and reading floats. Thread-safe. */
#ifndef BERGFS_MODEL_TEN_POWERS_H
#define BERGFS_MODEL_TEN_POWERS_H

#include "model/value.h"

#define TEN_POWER_LOWEST (-342)
#define TEN_POWER_HIGHEST 324
#define TEN_POWER_HIGHEST_EXACT 55 /* 5^55 is the last power of five below 2^128 */

/* The first 128 bits of 10^exponent, rounded down. */
uint128 ten_power_bits(int exponent);

/* floor(log2(10^exponent)), for the same range. */
static inline int ten_power_log2(int exponent)
{
    return (exponent * 1741647) >> 19;
}

/* `factor` times `bits`, without the lowest 64 bits. */
static inline uint128 ten_power_multiply(uint128 bits, uint64_t factor)
{
    return (bits >> 64) * factor + (((uint128)(uint64_t)bits * factor) >> 64);
}

#endif
