/* Files of this process's open transactions, which upkeep must not remove. Thread-safe. */
#ifndef BERGFS_WRITE_OPEN_FILES_H
#define BERGFS_WRITE_OPEN_FILES_H

#include "base/buffer.h"

/* Other processes cannot see the holds, so they leave younger files alone. */
#define ORPHAN_AGE_FLOOR_MS ((int64_t)3600 * 1000)

/* By real path. Holds are counted. */
void open_files_hold(const char *path);
/* Gives up one hold on each of the paths that has one. */
void open_files_release(const struct strings *paths);
bool open_files_contain(const char *path);
/* Whether it has been held for so long that another process may take it for an orphan. */
bool open_files_at_risk(const char *path);

#endif
