#include "base/arena.h"

#include <stdalign.h>

#define SMALLEST_BLOCK 512
#define LARGEST_BLOCK (32 * 1024)

struct arena_block {
    struct arena_block *next;
    alignas(max_align_t) char bytes[];
};

void arena_free(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
    *arena = (struct arena){0};
}

static char *add_block(struct arena *arena, size_t size)
{
    size_t total;
    if (__builtin_add_overflow(size, sizeof(struct arena_block), &total))
        total = SIZE_MAX;
    struct arena_block *block = mem_alloc(total);
    block->next = arena->blocks;
    arena->blocks = block;
    arena->bytes += total;
    return block->bytes;
}

static char *take(struct arena *arena, size_t size, size_t alignment)
{
    size_t padding = -(uintptr_t)arena->next & (alignment - 1);
    size_t room = arena->next ? (size_t)(arena->end - arena->next) : 0;
    if (!arena->next || size > room || padding > room - size) {
        size_t block_size = MIN(MAX(arena->bytes, SMALLEST_BLOCK), LARGEST_BLOCK);
        if (size > block_size / 2)
            return add_block(arena, size);
        arena->next = add_block(arena, block_size);
        arena->end = arena->next + block_size;
        padding = 0;
    }
    char *memory = arena->next + padding;
    arena->next = memory + size;
    return memory;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        abort();
    return memset(take(arena, total, alignof(max_align_t)), 0, total);
}

char *arena_copy(struct arena *arena, struct slice bytes)
{
    char *copy = take(arena, bytes.size + 1, 1);
    if (bytes.size)
        memcpy(copy, bytes.data, bytes.size);
    copy[bytes.size] = '\0';
    return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return text ? arena_copy(arena, slice_of(text)) : NULL;
}

struct slice arena_slice(struct arena *arena, struct slice bytes)
{
    return (struct slice){bytes.data ? arena_copy(arena, bytes) : NULL, bytes.size};
}
