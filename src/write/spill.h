/*
 * Batches put aside in a scratch file. Each links back to the one before it in its chain, so a
 * chain of any length costs one link of memory.
 */
#ifndef BERGFS_WRITE_SPILL_H
#define BERGFS_WRITE_SPILL_H

#include "base/spool.h"
#include "model/column.h"

/* Zero is the empty chain. */
struct spill_link {
    int64_t offset;
    size_t size;
};

/* Zero is empty. */
struct spill {
    struct spool *spool;
    struct buffer unwritten;
    int64_t size; /* those bytes included */
};

void spill_free(struct spill *spill);
/* Appends a batch to a chain. */
int spill_add(struct spill *spill, struct spill_link *chain, const struct column *batch,
              struct error *err);
int spill_flush(struct spill *spill, struct error *err);
/* After a flush, reads the last batch of a chain into a column of its type. Thread-safe. */
int spill_load(const struct spill *spill, struct spill_link link, struct column *out,
               struct error *err);
/* After a flush, sends a chain's batches, oldest first, by way of `scratch`. Thread-safe. */
int spill_send(const struct spill *spill, struct spill_link chain, struct column *scratch,
               struct batch_sink sink, struct error *err);

#endif
