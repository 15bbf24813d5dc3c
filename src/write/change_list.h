/* Rows that each write or remove a key, put aside so that they can be read many times. */
#ifndef BERGFS_WRITE_CHANGE_LIST_H
#define BERGFS_WRITE_CHANGE_LIST_H

#include "model/schema.h"
#include "write/spill.h"

/*
 * Zero is empty. Its batches have the columns of `schema`: those that it was begun with, none of
 * them required, and a last one for the functions below.
 */
struct change_list {
    struct schema *schema;
    struct spill spill;
    VECTOR(struct spill_link) batches;
    int64_t rows;
};

void change_list_begin(struct change_list *list, const struct schema *columns);
void change_list_free(struct change_list *list);
/*
 * The batch starts with the list's columns. `removes` has a flag for each row, and `absent` one for
 * each row and each column of the batch that the row leaves out. Either may be NULL.
 */
int change_list_add(struct change_list *list, const struct column *batch, const bool *removes,
                    const char *absent, struct error *err);
/* Whole batches, in either order. */
int change_list_send(struct change_list *list, bool newest_first, struct batch_sink sink,
                     struct error *err);

bool change_removes(const struct column *batch, size_t row);
bool change_leaves_out(const struct column *batch, size_t row, size_t column);

#endif
