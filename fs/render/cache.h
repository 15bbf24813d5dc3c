/*
 * Keeps finished renderings while there is room; the one unused for longest goes first. Their files
 * have no names, so a crash leaves nothing behind. Thread-safe.
 */
#ifndef BERGFS_FS_RENDER_CACHE_H
#define BERGFS_FS_RENDER_CACHE_H

#include "fs/render/run.h"

/* A file's place in the cache. Zero is empty; the members are private. */
struct render_slot {
    struct render_run *run; /* while it has users */
    bool was_interrupted;   /* one of its users, which then closes the file */
    size_t users;
};

void render_cache_set_size(int64_t bytes);

/* A reference to the run that the file's users share. One that failed is not given out again. */
struct render_run *render_slot_enter(struct render_slot *slot, render_function *render,
                                     struct node *node);
/*
 * Gives that reference back. A run that is not whole stops when its last user leaves, or if that
 * one was interrupted, pauses for some seconds first.
 */
void render_slot_leave(struct render_slot *slot, struct render_run *run);
/* When no user is left, nor will come. */
void render_slot_clear(struct render_slot *slot);

/* Drops finished renderings for as long as descriptors are scarce. */
void render_cache_free_descriptors(void);

/* For a run that is about to write to `fd`. Evicts as needed; false if that is not enough. */
bool render_cache_take_room(int fd, int64_t bytes);
void render_cache_give_room(int64_t bytes);

#endif
