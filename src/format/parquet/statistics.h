/* The bounds in footers and page indexes, as far as they can be trusted. */
#ifndef BERGFS_FORMAT_PARQUET_STATISTICS_H
#define BERGFS_FORMAT_PARQUET_STATISTICS_H

#include "format/parquet/layout.h"

/* PLAIN; `data` is NULL where not known. */
struct stored_bounds {
    struct slice min, max;
    bool are_legacy; /* compared as signed, whatever the type */
};

/* False unless both are there, and were compared as Iceberg does. Bytes borrow from `stored`. */
bool bounds_decode(const struct footer *footer, const struct layout *layout, size_t leaf,
                   struct stored_bounds stored, struct value *min, struct value *max);

/* The extremes of a chunk or a page as they are written: short, and so that both zeros count. */
struct stored_bounds bounds_to_store(const struct element *element, struct slice min,
                                     struct slice max, struct arena *arena);

#endif
