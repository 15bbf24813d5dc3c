/* Many small allocations that are freed together. Not thread-safe. */
#ifndef BERGFS_BASE_ARENA_H
#define BERGFS_BASE_ARENA_H

#include "base/memory.h"
#include "base/slice.h"

/* Zero is empty. */
struct arena {
    struct arena_block *blocks;
    char *next, *end;
    size_t bytes; /* held from malloc */
};

void arena_free(struct arena *arena);
/* Zeroed, and aligned for any type. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) NEVER_NULL;
/* A copy with a NUL after it. */
char *arena_copy(struct arena *arena, struct slice bytes) NEVER_NULL;
/* In both, NULL gives NULL. */
char *arena_strdup(struct arena *arena, const char *text);
struct slice arena_slice(struct arena *arena, struct slice bytes);

#define ARENA_NEW(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

#endif
