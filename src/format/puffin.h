/* Deletion vectors: the `deletion-vector-v1` blobs of Puffin files. Damage is EIO. */
#ifndef BERGFS_FORMAT_PUFFIN_H
#define BERGFS_FORMAT_PUFFIN_H

#include "base/error.h"
#include "base/slice.h"

/*
 * Sets the blob's positions in `bits`, a bit for each of `row_count` rows with row 0 in the lowest
 * bit of the first byte, and ignores later positions. Returns how many positions the blob holds.
 */
int64_t deletion_vector_mark(struct slice blob, uint8_t *bits, int64_t row_count,
                             struct error *err);

#endif
