#include "model/ten_powers.h"

#include <pthread.h>

/* Room for 5^324, and for 128 bits of 2^1023 / 5^342. */
#define LIMBS 16

static uint128 table[TEN_POWER_HIGHEST - TEN_POWER_LOWEST + 1];
static atomic_bool table_ready;

static void multiply_by_five(uint64_t limbs[LIMBS])
{
    uint128 carry = 0;
    for (int i = 0; i < LIMBS; i++) {
        carry += (uint128)limbs[i] * 5;
        limbs[i] = (uint64_t)carry;
        carry >>= 64;
    }
}

static void divide_by_five(uint64_t limbs[LIMBS])
{
    uint128 rest = 0;
    for (int i = LIMBS - 1; i >= 0; i--) {
        rest = rest << 64 | limbs[i];
        limbs[i] = (uint64_t)(rest / 5);
        rest %= 5;
    }
}

/* Of a number that is at least 2^128. */
static uint128 leading_bits(const uint64_t limbs[LIMBS])
{
    int top = LIMBS - 1;
    while (top > 2 && !limbs[top])
        top--;
    int shift = __builtin_clzll(limbs[top]);
    uint128 bits = ((uint128)limbs[top] << 64 | limbs[top - 1]) << shift;
    return bits | (uint128)limbs[top - 2] << shift >> 64;
}

/* 10^n and 5^n differ only in their binary exponent. */
static void fill_table(void)
{
    uint64_t rising[LIMBS] = {[2] = 1};
    for (int exponent = 0; exponent <= TEN_POWER_HIGHEST; exponent++) {
        table[exponent - TEN_POWER_LOWEST] = leading_bits(rising);
        multiply_by_five(rising);
    }
    uint64_t falling[LIMBS] = {[LIMBS - 1] = (uint64_t)1 << 63};
    for (int exponent = -1; exponent >= TEN_POWER_LOWEST; exponent--) {
        divide_by_five(falling);
        table[exponent - TEN_POWER_LOWEST] = leading_bits(falling);
    }
    atomic_store_explicit(&table_ready, true, memory_order_release);
}

uint128 ten_power_bits(int exponent)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!atomic_load_explicit(&table_ready, memory_order_acquire))
        pthread_once(&once, fill_table);
    return table[exponent - TEN_POWER_LOWEST];
}
