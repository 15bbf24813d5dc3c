/* Zones: rows that statistics describe together, such as a manifest's, a row group's or a page's.
 */
#ifndef BERGFS_MODEL_ZONE_H
#define BERGFS_MODEL_ZONE_H

#include "model/column.h"
#include "model/spec.h"

/* What is known of one column in a zone. It may allow values that are not there, never the reverse.
 */
struct column_facts {
    int32_t field_id;
    const struct type *type; /* of the values below, as they are stored */
    bool may_have_nulls, may_have_values, may_have_nans;
    struct value lower, upper; /* of the values that are not NaN; null where not known */

    /* These cost a read, so ask them last. Either may be NULL. */
    void *context;
    bool (*may_hold)(void *context, const struct value *value); /* a bloom filter */
    /* All values but null, and perhaps more, from a dictionary; NULL if there is none. */
    const struct column *(*list_values)(void *context);
};

/* Facts that allow anything. Borrows the type. */
struct column_facts column_facts_unknown(int32_t field_id, const struct type *type);

struct zone {
    const struct column_facts *columns; /* some columns, in any order */
    size_t column_count;
    const struct spec *spec;              /* or NULL */
    const struct column_facts *partition; /* one for each field of the spec */
};

/* NULL if the zone says nothing of the field that holds for values of this type. */
const struct column_facts *zone_find(const struct zone *zone, int32_t field_id,
                                     const struct type *type);

/* A condition, as the reader of a file sees it. */
struct zone_filter {
    const struct type *file_type; /* the type that the reader gave, with the table's field ids */
    const int32_t *field_ids;     /* whose facts are of use; none lies in a list or a map */
    size_t field_count;
    void *context;
    /* False if no row of such a zone can match. Columns that are left out may hold anything. */
    bool (*may_match)(void *context, const struct column_facts *columns, size_t count);
};

/* Positions in a file, from `first` up to but without `end`. */
struct row_range {
    int64_t first, end;
};

/* In rising order. Zero is empty; the owner frees `items`. */
struct row_ranges {
    struct row_range *items;
    size_t count, capacity;
};

/* Joins it to the last one if they touch. */
void row_ranges_add(struct row_ranges *ranges, struct row_range range);

#endif
