/* Tells which partition each row belongs to. They are numbered in order of appearance. */
#ifndef BERGFS_WRITE_PARTITIONER_H
#define BERGFS_WRITE_PARTITIONER_H

#include "base/map.h"
#include "model/column.h"
#include "model/spec.h"

struct partitioner {
    const struct spec *spec;                 /* borrowed */
    VECTOR(const struct value *) partitions; /* the values of each, by number */
    struct map numbers;                      /* from its key to a uint32_t */
    struct arena arena;
};

/* Fails if rows of the schema cannot be written under the spec. It can be freed either way. */
int partitioner_init(struct partitioner *partitioner, const struct spec *spec,
                     const struct schema *schema, struct error *err);
void partitioner_free(struct partitioner *partitioner);
/* Sets a number for each row. */
int partitioner_assign(struct partitioner *partitioner, const struct column *batch,
                       uint32_t *numbers, struct error *err);

#endif
