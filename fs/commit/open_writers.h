/*
 * The files that writers have open under one commit/. Thread-safe.
 *
 * Their names are private. To a stranger `append` never exists, so `cp` may create it exclusively
 * and `mv` cannot unlink another writer's. A name exists for the process that opened it, for that
 * one's parent, and for `rm`.
 */
#ifndef BERGFS_FS_COMMIT_OPEN_WRITERS_H
#define BERGFS_FS_COMMIT_OPEN_WRITERS_H

#include <sys/queue.h>

#include "fs/core/node.h"
#include "fs/proc/proc.h"

/* Part of the file's node. */
struct open_writer {
    struct node *node;
    const char *name; /* relative to commit/ */
    pid_t opener;
    uid_t uid;
    atomic_bool nameless; /* its transaction is running or over */

    /* Private. */
    LIST_ENTRY(open_writer) link;
    pid_t openers_parent; /* 0 until needed */
    uint64_t awaited;     /* its place among the expected closes, or 0 */
    int64_t due_ms;       /* when to stop expecting it */
};

struct node_list {
    VECTOR(struct node *) nodes;
};

void node_list_free(struct node_list *list);

struct open_writers *open_writers_new(void);
void open_writers_free(struct open_writers *open_writers);
void open_writers_add(struct open_writers *open_writers, struct open_writer *entry);
/* No close may be expected of it. */
void open_writers_remove(struct open_writers *open_writers, struct open_writer *entry);
bool open_writers_is_empty(struct open_writers *open_writers);
/* Adds a reference to each file of this name that exists for the caller. */
void open_writers_find(struct open_writers *open_writers, const char *name,
                       const struct request *request, struct node_list *found);

/* Of a last close whose writer does not wait for it, as with a release. */
enum close_outlook {
    CLOSE_NOT_DUE,
    CLOSE_MAY_FOLLOW, /* a flush may have been the last */
    CLOSE_ARRIVED,
};

void open_writers_set_outlook(struct open_writers *open_writers, struct open_writer *entry,
                              enum close_outlook outlook);
/* Waits for the closes that have arrived, and briefly for those that may follow. */
void open_writers_await_closes(struct open_writers *open_writers);

/*
 * A name that is gone may linger for one thread, which is about to use it again: to set the mode of
 * what it has copied, or to remove the next match of a wildcard.
 */
void open_writers_linger(struct open_writers *open_writers, const char *name, pid_t thread,
                         int64_t size);
/* Its size, or -1. With `remove`, it lingers no longer. */
int64_t open_writers_lingering(struct open_writers *open_writers, const char *name, pid_t thread,
                               bool remove);

#endif
