/* Allocation, scope-bound clean-up and reference counts. */
#ifndef BERGFS_BASE_MEMORY_H
#define BERGFS_BASE_MEMORY_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#include "base/error.h"

/* For a loop that is written once and compiled anew for each constant width or type. */
#define INLINE static inline __attribute__((always_inline))

/*
 * These never return NULL. A size that comes from input is checked against base/limits.h first, so
 * a failure here means that the machine is out of memory. The process then aborts, which is as safe
 * for tables and journals as kill -9.
 */
#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))
void *mem_alloc(size_t size) NEVER_NULL;
void *mem_zalloc(size_t count, size_t size) NEVER_NULL;
/* For the slots of a hash table, which are read before they are written. */
void *mem_zalloc_table(size_t count, size_t size) NEVER_NULL;
/* Before many small allocations: glibc would grow a thread's heap by a system call for each page.
 */
void mem_expect(size_t size);
void *mem_resize(void *memory, size_t count, size_t size) NEVER_NULL;
char *mem_strdup(const char *text) NEVER_NULL;
char *mem_strndup(const char *text, size_t length) NEVER_NULL;
/* Frees `*slot` and sets it to a copy of `text`, which may be NULL. */
void mem_replace_text(char **slot, const char *text);
char *mem_printf(const char *format, ...) PRINTF_LIKE(1, 2) NEVER_NULL;

/* Returns `items`, moved if need be, with room for `needed` of them. */
void *mem_grow(void *items, size_t *capacity, size_t needed, size_t size) NEVER_NULL;

#define NEW(type) ((type *)mem_zalloc(1, sizeof(type)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

/* A growable array. Zero is empty; the owner frees `items`. */
#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

#define VECTOR_PUSH(vector, ...)                                                                   \
    do {                                                                                           \
        (vector)->items = mem_grow((vector)->items, &(vector)->capacity, (vector)->count + 1,      \
                                   sizeof(__typeof__(*(vector)->items)));                          \
        (vector)->items[(vector)->count] = __VA_ARGS__;                                            \
        (vector)->count++;                                                                         \
    } while (0)

/* `SCOPED(buffer_free) struct buffer b = {0};` frees a value when it leaves scope. */
#define SCOPED(function) __attribute__((cleanup(function)))

/* `AUTO(json_free) struct json *j = ...;` does so for a pointer whose header has DEFINE_AUTO. */
#define AUTO(function) __attribute__((cleanup(function##_at_scope_end)))
#define DEFINE_AUTO(function)                                                                      \
    static inline void function##_at_scope_end(const void *slot)                                   \
    {                                                                                              \
        void *pointer = *(void *const *)slot;                                                      \
        if (pointer)                                                                               \
            function(pointer);                                                                     \
    }
DEFINE_AUTO(free)

/* Moves a pointer out of a variable, leaving NULL. */
#define TAKE(pointer)                                                                              \
    __extension__({                                                                                \
        __typeof__(pointer) taken_ = (pointer);                                                    \
        (pointer) = NULL;                                                                          \
        taken_;                                                                                    \
    })

/* Counts references to an otherwise immutable object. Zero-initialised, it stands for one. */
struct refcount {
    atomic_size_t extra;
};

static inline void refcount_add(const struct refcount *refs)
{
    atomic_fetch_add_explicit(&((struct refcount *)refs)->extra, 1, memory_order_relaxed);
}

/* True when the last reference went. */
static inline bool refcount_drop(const struct refcount *refs)
{
    return !atomic_fetch_sub_explicit(&((struct refcount *)refs)->extra, 1, memory_order_acq_rel);
}

#endif
