#include "base/memory.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define SMALL_PAGE_BYTES 4096
#define SMALL_BLOCK_BYTES 1024
#define LARGE_BLOCK_BYTES (4 << 20)

static void *checked(void *memory)
{
    if (!memory) {
        fputs("bergfs: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *mem_alloc(size_t size)
{
    return checked(malloc(MAX(size, 1)));
}

void *mem_zalloc(size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SMALL_BLOCK_BYTES)
        return checked(calloc(count, size));
    /* glibc's calloc passes over the thread's cache, and a compiler makes one of a memset here. */
    void *memory = mem_alloc(bytes);
    explicit_bzero(memory, bytes);
    return memory;
}

/* Filling a large block takes far fewer faults with huge pages. */
static void *prefer_huge_pages(void *memory, size_t size)
{
    uintptr_t start = (uintptr_t)memory & ~(uintptr_t)(SMALL_PAGE_BYTES - 1);
    if (size >= LARGE_BLOCK_BYTES)
        madvise((void *)start, (uintptr_t)memory + size - start, MADV_HUGEPAGE);
    return memory;
}

void *mem_resize(void *memory, size_t count, size_t size)
{
    return prefer_huge_pages(checked(reallocarray(memory, MAX(count, 1), MAX(size, 1))),
                             count * size);
}

/* A fresh page that is read first faults again when written, and that interrupts every core. */
void *mem_zalloc_table(size_t count, size_t size)
{
    return memset(mem_resize(NULL, count, size), 0, count * size);
}

void mem_expect(size_t size)
{
    void *volatile block = mem_alloc(size); /* so that the compiler keeps it */
    free(block);
}

char *mem_strdup(const char *text)
{
    return checked(strdup(text));
}

void mem_replace_text(char **slot, const char *text)
{
    free(*slot);
    *slot = text ? mem_strdup(text) : NULL;
}

char *mem_strndup(const char *text, size_t length)
{
    return checked(strndup(length ? text : "", length));
}

char *mem_printf(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}

void *mem_grow(void *items, size_t *capacity, size_t needed, size_t size)
{
    if (items && needed <= *capacity)
        return items;
    size_t doubled = *capacity > SIZE_MAX / 2 ? SIZE_MAX : *capacity * 2;
    *capacity = MAX(MAX(needed, doubled), 4);
    return mem_resize(items, *capacity, size);
}
