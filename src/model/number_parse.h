/* Numbers from text, exactly and whatever the locale. */
#ifndef BERGFS_MODEL_NUMBER_PARSE_H
#define BERGFS_MODEL_NUMBER_PARSE_H

#include "model/value.h"

/* Any number of this many digits fits 64 bits. */
#define NUMERAL_SHORT_DIGITS 19

/* The parts of [sign] digits [. digits] [e [sign] digits]. */
struct numeral {
    bool negative;
    struct slice whole, fraction; /* one of them may be empty */
    int64_t exponent;             /* of the last digit */
    uint64_t digits;              /* meaningless when there are more than NUMERAL_SHORT_DIGITS */
};

bool numeral_scan(struct numeral *out, struct slice text);
/* Drops the zeros at both ends, keeping the value. Zero is left with no digits. */
void numeral_trim(struct numeral *numeral);

static inline size_t numeral_length(const struct numeral *numeral)
{
    return numeral->whole.size + numeral->fraction.size;
}

/* Each parser returns NULL, or a clause that says what is wrong with the text. */

/* Also 12.0 and 1e3. */
const char *parse_integer(struct slice text, int64_t *out);
const char *parse_decimal(struct slice text, int precision, int scale, int128 *out);
/* The nearest float (if `single`) or double; also NaN, inf and Infinity. */
const char *parse_real(struct slice text, bool single, double *out);

#endif
