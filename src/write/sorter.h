/* Sorts any number of rows in bounded memory. Equal rows stay in the order in which they came. */
#ifndef BERGFS_WRITE_SORTER_H
#define BERGFS_WRITE_SORTER_H

#include "model/column.h"
#include "model/sort_order.h"

/* Borrows the order, which applies to the schema, and the schema. For one thread at a time. */
struct sorter *sorter_new(const struct sort_order *order, const struct schema *schema,
                          size_t memory_bytes);
void sorter_free(struct sorter *sorter);
DEFINE_AUTO(sorter_free)

int sorter_add(struct sorter *sorter, const struct column *batch, struct error *err);
/* Sends all rows, once. */
int sorter_send(struct sorter *sorter, struct batch_sink sink, struct error *err);

#endif
