/* Single primitive values: partition values, bounds and literals. The type is kept beside them. */
#ifndef BERGFS_MODEL_VALUE_H
#define BERGFS_MODEL_VALUE_H

#include "model/type.h"

__extension__ typedef __int128 int128;
__extension__ typedef unsigned __int128 uint128;

struct value {
    bool is_null;
    union {
        int64_t integer;    /* boolean, int, long, and dates and times in their own unit */
        double real;        /* float, double */
        int128 decimal;     /* unscaled */
        struct slice bytes; /* uuid, fixed and byte arrays; borrowed */
    };
};

#define NULL_VALUE ((struct value){.is_null = true})

/* Which member of the union a type uses. */
enum value_class { VALUE_INTEGER, VALUE_REAL, VALUE_DECIMAL, VALUE_BYTES };
enum value_class value_class_of(const struct type *type);

/* A total order, as Java's: null first, -0 before 0, NaN last and equal to itself. */
int value_compare(const struct type *type, const struct value *a, const struct value *b);
bool value_is_nan(const struct type *type, const struct value *value);
struct value value_copy(const struct type *type, const struct value *value, struct arena *arena);

/* Iceberg's binary single-value form, as in bounds. The value is not null. */
void value_encode(struct buffer *out, const struct type *type, const struct value *value);
/* Also reads what was written before a promotion. Borrows from `bytes`; false if it cannot. */
bool value_decode(struct value *out, const struct type *type, struct slice bytes);
/* Appends a self-delimiting key: equal values give equal bytes, also across promotions. */
void value_add_key(struct buffer *key, const struct type *type, const struct value *value);

int128 decimal_power_of_ten(int exponent); /* 0 to 38 */
bool decimal_fits(int128 unscaled, int precision);
/* Big-endian two's complement; false when it needs more than 128 bits. */
bool decimal_from_bytes(int128 *out, struct slice bytes);
void decimal_to_bytes(int128 unscaled, char *out, size_t size);
/* The fewest bytes that decimal_to_bytes needs for this value. */
size_t decimal_shortest_size(int128 unscaled);

#endif
