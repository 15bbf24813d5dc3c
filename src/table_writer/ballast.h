/*
 * Room in state_dir, held in a file with no name, so that an input whose writer will not hear of a
 * failure can be kept even if the disk fills meanwhile. One for a mount. Thread-safe.
 */
#ifndef BERGFS_TABLE_WRITER_BALLAST_H
#define BERGFS_TABLE_WRITER_BALLAST_H

#include <stdint.h>

#include "base/error.h"

/* Does no I/O. `state_dir` is borrowed, and may be NULL. */
struct ballast *ballast_new(const char *state_dir);
void ballast_free(struct ballast *ballast);

/* Fails only if the disk is full. Where nothing can be kept anyway, it holds no room. */
int ballast_take(struct ballast *ballast, int64_t bytes, struct error *err);
void ballast_give_back(struct ballast *ballast, int64_t bytes);
/* Gives room that was taken to the disk. Between these two, no other writer takes it from there. */
void ballast_begin_spending(struct ballast *ballast, int64_t bytes);
void ballast_end_spending(struct ballast *ballast);

#endif
