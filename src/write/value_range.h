/* The values that one column takes in some rows, for ruling out files and zones by their
 * statistics. */
#ifndef BERGFS_WRITE_VALUE_RANGE_H
#define BERGFS_WRITE_VALUE_RANGE_H

#include "model/data_file.h"
#include "model/zone.h"

/* Set `field`, which is borrowed, and zero the rest. */
struct value_range {
    const struct field *field;
    VECTOR(struct value) values; /* sorted and distinct once finished */
    bool ends_only;              /* there were too many: `values` are the lowest and the highest */
    struct arena arena;
};

void value_range_free(struct value_range *range);
/* Of a column without nulls. */
void value_range_add(struct value_range *range, const struct column *column);
void value_range_finish(struct value_range *range);
bool value_range_may_be_in(const struct value_range *range, const struct data_file *file,
                           const struct spec *spec);
bool value_range_may_be_in_zone(const struct value_range *range, const struct zone *zone);

#endif
