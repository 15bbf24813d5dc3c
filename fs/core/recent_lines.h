/*
 * A read-only file of the latest lines of something. Each open has the lines of that moment. For a
 * reader that has come to the end and asks again, as `tail -f` does, it grows by those that are
 * new.
 */
#ifndef BERGFS_FS_CORE_RECENT_LINES_H
#define BERGFS_FS_CORE_RECENT_LINES_H

#include "fs/core/node.h"

typedef void lines_writer(struct node *directory, struct buffer *out);

/* For lookup. */
struct node *node_of_recent_lines(struct node *directory, const char *name, lines_writer *write);

#endif
