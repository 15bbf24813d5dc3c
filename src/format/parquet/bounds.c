#include "format/parquet/bounds.h"

#define LAST_CODE_POINT 0x10ffff
#define FIRST_SURROGATE 0xd800
#define AFTER_SURROGATES 0xe000
#define MAX_CHARACTER_BYTES 4

struct slice bound_shorten_lower(struct slice bound, size_t length, bool is_text)
{
    if (!is_text || !bound.size)
        return (struct slice){bound.data, MIN(bound.size, length)};
    struct slice head = {bound.data, MIN(bound.size, length * MAX_CHARACTER_BYTES)};
    head.size = utf8_valid_prefix(head);
    return utf8_truncate(head, length);
}

/* Each raises the last unit of `prefix` that can be raised, and returns the size up to it. */

static size_t increment_bytes(char *prefix, size_t size)
{
    while (size && (uint8_t)prefix[size - 1] == UINT8_MAX)
        size--;
    if (size)
        prefix[size - 1] = (char)((uint8_t)prefix[size - 1] + 1);
    return size;
}

static size_t increment_text(char *prefix, size_t size)
{
    while (size) {
        do
            size--;
        while ((prefix[size] & 0xc0) == 0x80);
        uint32_t code_point;
        utf8_decode(prefix + size, &code_point);
        if (code_point++ < LAST_CODE_POINT)
            return size + utf8_encode(code_point == FIRST_SURROGATE ? AFTER_SURROGATES : code_point,
                                      prefix + size);
    }
    return 0;
}

struct slice bound_shorten_upper(struct slice bound, size_t length, bool is_text,
                                 struct arena *arena)
{
    struct slice prefix = bound_shorten_lower(bound, length, is_text);
    if (prefix.size == bound.size)
        return bound;
    char *raised = arena_alloc(arena, prefix.size + MAX_CHARACTER_BYTES, 1);
    memcpy(raised, prefix.data, prefix.size);
    size_t size =
        is_text ? increment_text(raised, prefix.size) : increment_bytes(raised, prefix.size);
    return (struct slice){size ? raised : NULL, size};
}
