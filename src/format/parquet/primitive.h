/* Parquet's primitive types as Iceberg's, and their values as a column holds them. */
#ifndef BERGFS_FORMAT_PARQUET_PRIMITIVE_H
#define BERGFS_FORMAT_PARQUET_PRIMITIVE_H

#include "format/parquet/footer.h"
#include "model/value.h"

enum conversion {
    CONVERT_NOTHING,
    CONVERT_UINT32_TO_LONG,
    CONVERT_UINT64_TO_LONG,
    CONVERT_UINT64_TO_DECIMAL,
    CONVERT_INT_TO_DECIMAL,
    CONVERT_BYTES_TO_DECIMAL,
    CONVERT_MILLIS,
    CONVERT_NANOS,
    CONVERT_INT96,
    CONVERT_INT96_TO_NANOS,
    CONVERT_FLOAT16,
};

struct primitive {
    struct type type;
    enum conversion conversion;
    size_t stored_width; /* of a PLAIN value, a boolean taken as a byte; 0 for byte arrays */
};

/* An annotation that does not suit the physical type is ignored. Fails only on damage. */
int primitive_of_element(struct primitive *out, const struct element *element, struct arena *arena,
                         struct error *err);
/* Makes a uint64 column a decimal one, which holds all its values. */
void primitive_widen_uint64(struct primitive *primitive);
/* Sets the physical type, length and annotation that Iceberg prescribes. */
void primitive_to_element(struct element *element, const struct type *type);

/*
 * Converts `count` stored values of `stored_width` bytes each. With `exact`, digits below a
 * microsecond are an error; without, they are dropped, as other readers do.
 */
int primitive_convert(const struct primitive *primitive, const char *stored, size_t stored_width,
                      size_t count, bool exact, void *out, struct error *err);

#endif
