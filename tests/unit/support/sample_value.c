#include "tests/unit/support/sample_value.h"

#include <math.h>

#include "tests/unit/support/check.h"

#define PICK(array, seed) (array)[next_random(seed) % COUNT_OF(array)]

static int64_t sample_integer(const struct type *type, uint64_t *seed)
{
    const int64_t hour = INT64_C(3600000000);
    const int64_t times[] = {0, hour, 24 * hour, -24 * hour, 31 * 24 * hour, -365 * 24 * hour};
    const int64_t days[] = {0, 31, -31, 365, -365};
    const int64_t near = (int64_t)(next_random(seed) % 3) - 1;
    bool is_long = type->kind == TYPE_LONG;
    const int64_t numbers[] = {0,
                               10,
                               -10,
                               5,
                               is_long ? INT64_MIN + 1 : INT32_MIN + 1,
                               is_long ? INT64_MAX - 1 : INT32_MAX - 1};
    switch (type->kind) {
    case TYPE_BOOLEAN:
        return near > 0;
    case TYPE_DATE:
        return PICK(days, seed) + near;
    case TYPE_TIMESTAMP:
        return PICK(times, seed) + near;
    default:
        return PICK(numbers, seed) + near;
    }
}

struct value sample_value(const struct type *type, uint64_t *seed)
{
    static const double reals[] = {-INFINITY, -1.5, -0.0, 0.0, 2, INFINITY, NAN};
    static const char *const texts[] = {"", "a", "ab", "abc", "abd", "b", "é", "éé€"};
    static const char *const uuids[] = {"0123456789abcdef", "\xf0"
                                                            "123456789abcdef"};
    if (next_random(seed) % 8 == 0)
        return NULL_VALUE;
    switch (value_class_of(type)) {
    case VALUE_INTEGER:
        return (struct value){.integer = sample_integer(type, seed)};
    case VALUE_REAL:
        return (struct value){.real = PICK(reals, seed)};
    case VALUE_DECIMAL:
        return (struct value){.decimal = (int128)(next_random(seed) % 41) * 10 - 200};
    default:
        return (struct value){
            .bytes = slice_of(type->kind == TYPE_UUID ? PICK(uuids, seed) : PICK(texts, seed))};
    }
}
