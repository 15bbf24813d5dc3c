/* Random values from small sets, so that equal values, neighbours and extremes often meet. */
#ifndef BERGFS_TESTS_SAMPLE_VALUE_H
#define BERGFS_TESTS_SAMPLE_VALUE_H

#include "model/value.h"

/* Sometimes null. Bytes are static. */
struct value sample_value(const struct type *type, uint64_t *seed);

#endif
