/* What the daemon keeps in memory for later: the least recently used goes first. Thread-safe. */
#ifndef BERGFS_FS_BUDGET_H
#define BERGFS_FS_BUDGET_H

#include "base/buffer.h"

/* A kind of reference-counted value. No lock is held during `unref` and `evicted`. */
struct kept_kind {
    const char *gauge; /* the metric that counts them */
    /* This many stay even over the budget, or one large table would be read again at every call. */
    size_t spared;
    void (*ref)(void *value);
    void (*unref)(void *value);
    void (*evicted)(void *value); /* before `unref`, if it went for lack of room; may be NULL */
    size_t count;                 /* private */
};

void budget_set(int64_t bytes);
/* A new reference, or NULL. */
void *budget_find(const char *key);
/* Adds, replaces or measures anew. Takes a reference of its own. */
void budget_keep(const char *key, struct kept_kind *kind, void *value, size_t bytes);
void budget_drop(const char *key);
void budget_drop_all(void);

#endif
