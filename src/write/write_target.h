/* Where new rows go. */
#ifndef BERGFS_WRITE_WRITE_TARGET_H
#define BERGFS_WRITE_WRITE_TARGET_H

#include "catalog/table_io.h"
#include "model/sort_order.h"

/* All of it is borrowed, except in a copy. */
struct write_target {
    struct table_io *io;
    const struct schema *schema;
    const struct spec *spec;
    const struct json *properties; /* the table's; may be NULL */
    int64_t file_size;             /* 0 for write.target-file-size-bytes */
    struct sort_order sort_order;  /* a copy has none that does not apply to its schema */
};

/* For the present schema, spec and sort order of a table. */
struct write_target write_target_of(struct table_io *io, const struct metadata *metadata);
struct write_target write_target_copy(const struct write_target *target);
void write_target_free(struct write_target *copy);

/*
 * As table_io_create, for a data file of this base name: under write.data.path where that lies
 * inside the table, else under data/.
 */
struct upload *write_target_create(const struct write_target *target, const char *base_name,
                                   struct strings *written, char **recorded, struct error *err);

#endif
