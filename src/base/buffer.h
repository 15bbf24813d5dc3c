/* Growable bytes, and lists of strings. */
#ifndef BERGFS_BASE_BUFFER_H
#define BERGFS_BASE_BUFFER_H

#include "base/memory.h"
#include "base/slice.h"

/* Zero is empty. */
struct buffer {
    char *data;
    size_t size, capacity;
};

void buffer_free(struct buffer *buffer);
void buffer_grow(struct buffer *buffer, size_t extra);

/* Makes room for `extra` more bytes and returns where they go; the caller then adds to `size`. */
static inline char *buffer_reserve(struct buffer *buffer, size_t extra)
{
    if (buffer->capacity - buffer->size <= extra)
        buffer_grow(buffer, extra);
    return buffer->data + buffer->size;
}

/* Adds `size` uninitialised bytes and returns them. */
static inline void *buffer_extend(struct buffer *buffer, size_t size)
{
    char *start = buffer_reserve(buffer, size);
    buffer->size += size;
    return start;
}

static inline void buffer_add(struct buffer *buffer, const void *data, size_t size)
{
    if (size)
        memcpy(buffer_extend(buffer, size), data, size);
}

static inline void buffer_add_char(struct buffer *buffer, char byte)
{
    *(char *)buffer_extend(buffer, 1) = byte;
}

static inline void buffer_add_slice(struct buffer *buffer, struct slice slice)
{
    buffer_add(buffer, slice.data, slice.size);
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

static inline struct slice buffer_slice(const struct buffer *buffer)
{
    return (struct slice){buffer->data, buffer->size};
}

void buffer_add_int(struct buffer *buffer, int64_t number);
void buffer_add_hex(struct buffer *buffer, struct slice bytes); /* lower case */
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
/* The content with a NUL after it, valid until the next change. */
const char *buffer_text(struct buffer *buffer);
/* Hands over the content as a malloc'd string and leaves the buffer empty. */
char *buffer_take(struct buffer *buffer);

/* Owns its items. Zero is empty. */
struct strings {
    char **items;
    size_t count, capacity;
};

void strings_free(struct strings *strings);
void strings_add(struct strings *strings, const char *text);
void strings_add_owned(struct strings *strings, char *text);
void strings_add_all(struct strings *strings, const struct strings *more);
bool strings_contain(const struct strings *strings, const char *text);
void strings_sort(struct strings *strings);
/* Adds the non-empty pieces of `text`. */
void strings_split(struct strings *strings, const char *text, char separator);
char *strings_join(const struct strings *strings, const char *separator);

/* Where a producer sends its output. A failed write ends the producer with that error. */
struct sink {
    int (*write)(void *context, struct slice bytes, struct error *err);
    void *context;
};

struct sink sink_to_buffer(struct buffer *buffer);

static inline int sink_write(struct sink sink, struct slice bytes, struct error *err)
{
    return sink.write(sink.context, bytes, err);
}

#endif
