/* Turning a list of changes into the rows that they leave in the table. */
#ifndef BERGFS_WRITE_CHANGE_MERGE_H
#define BERGFS_WRITE_CHANGE_MERGE_H

#include "write/change_list.h"
#include "write/input_keys.h"

/* Sends the last row of each key, unless that removes it, in the shape of the keys' schema. */
int changes_send_last(struct change_list *list, const struct input_keys *keys,
                      struct batch_sink sink, struct error *err);

/* Sends the table's rows that have a key of the list. It is asked once for each part of a patch. */
struct old_row_source {
    int (*send)(const void *context, struct batch_sink sink, struct error *err);
    const void *context;
};

/*
 * Sends each old row with the values that the changes give it, and a new row for each other key.
 * Batches, old and new, have the shape of `columns`: the keys' schema, maybe with row lineage.
 */
int changes_send_patched(struct change_list *list, const struct input_keys *keys,
                         const struct schema *columns, struct old_row_source old,
                         struct batch_sink sink, struct error *err);

#endif
