#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

void buffer_grow(struct buffer *buffer, size_t extra)
{
    size_t needed; /* one more than asked for, so that a NUL always fits */
    if (__builtin_add_overflow(buffer->size + 1, extra, &needed))
        needed = SIZE_MAX;
    buffer->data = mem_grow(buffer->data, &buffer->capacity, MAX(needed, 64), 1);
}

void buffer_add_int(struct buffer *buffer, int64_t number)
{
    char digits[20], *end = digits + sizeof(digits), *at = end;
    uint64_t magnitude = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do {
        *--at = (char)('0' + magnitude % 10);
        magnitude /= 10;
    } while (magnitude);
    if (number < 0)
        *--at = '-';
    buffer_add(buffer, at, end - at);
}

void buffer_add_hex(struct buffer *buffer, struct slice bytes)
{
    static const char digits[] = "0123456789abcdef";
    char *out = buffer_extend(buffer, 2 * bytes.size);
    for (size_t i = 0; i < bytes.size; i++) {
        *out++ = digits[(uint8_t)bytes.data[i] >> 4];
        *out++ = digits[bytes.data[i] & 15];
    }
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    /* Text that does not fit is formatted twice, and far more slowly the first time. */
    for (size_t needed = strlen(format) + 32;;) {
        char *out = buffer_reserve(buffer, needed);
        size_t room = buffer->capacity - buffer->size;
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(out, room, format, arguments);
        va_end(arguments);
        needed = MAX(length, 0);
        if (needed < room) {
            buffer->size += needed;
            return;
        }
    }
}

const char *buffer_text(struct buffer *buffer)
{
    *buffer_reserve(buffer, 0) = '\0';
    return buffer->data;
}

char *buffer_take(struct buffer *buffer)
{
    buffer_text(buffer);
    char *text = buffer->data;
    *buffer = (struct buffer){0};
    return text;
}

void strings_free(struct strings *strings)
{
    for (size_t i = 0; i < strings->count; i++)
        free(strings->items[i]);
    free(strings->items);
    *strings = (struct strings){0};
}

void strings_add(struct strings *strings, const char *text)
{
    strings_add_owned(strings, mem_strdup(text));
}

void strings_add_owned(struct strings *strings, char *text)
{
    VECTOR_PUSH(strings, text);
}

void strings_add_all(struct strings *strings, const struct strings *more)
{
    for (size_t i = 0; i < more->count; i++)
        strings_add(strings, more->items[i]);
}

bool strings_contain(const struct strings *strings, const char *text)
{
    for (size_t i = 0; i < strings->count; i++)
        if (strcmp(strings->items[i], text) == 0)
            return true;
    return false;
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort(struct strings *strings)
{
    if (strings->count > 1)
        qsort(strings->items, strings->count, sizeof(char *), compare_strings);
}

void strings_split(struct strings *strings, const char *text, char separator)
{
    while (*text) {
        const char *end = strchrnul(text, separator);
        if (end > text)
            strings_add_owned(strings, mem_strndup(text, end - text));
        text = *end ? end + 1 : end;
    }
}

char *strings_join(const struct strings *strings, const char *separator)
{
    struct buffer joined = {0};
    for (size_t i = 0; i < strings->count; i++) {
        buffer_add_text(&joined, i ? separator : "");
        buffer_add_text(&joined, strings->items[i]);
    }
    return buffer_take(&joined);
}

static int write_to_buffer(void *buffer, struct slice bytes, struct error *err)
{
    (void)err;
    buffer_add_slice(buffer, bytes);
    return 0;
}

struct sink sink_to_buffer(struct buffer *buffer)
{
    return (struct sink){write_to_buffer, buffer};
}
