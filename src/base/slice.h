/* A borrowed run of bytes. */
#ifndef BERGFS_BASE_SLICE_H
#define BERGFS_BASE_SLICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct slice {
    const char *data;
    size_t size;
};

#define SLICE(literal) ((struct slice){(literal), sizeof(literal) - 1})
/* Arguments for "%.*s". */
#define SLICE_ARGS(slice) (int)(slice).size, (slice).data ? (slice).data : ""

static inline struct slice slice_of(const char *text)
{
    return (struct slice){text, strlen(text)};
}

static inline bool slice_equal(struct slice a, struct slice b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool slice_is(struct slice slice, const char *text)
{
    return slice_equal(slice, slice_of(text));
}

/* Unsigned lexicographic order. */
static inline int slice_compare(struct slice a, struct slice b)
{
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool slice_starts_with(struct slice slice, struct slice prefix)
{
    return slice.size >= prefix.size &&
           slice_equal((struct slice){slice.data, prefix.size}, prefix);
}

/* All but the first `count` bytes, which it must have. */
static inline struct slice slice_after(struct slice text, size_t count)
{
    return (struct slice){text.data + count, text.size - count};
}

static inline bool is_digit(char byte)
{
    return (unsigned char)(byte - '0') < 10;
}

/* The value of a hexadecimal digit in either case, or -1. */
static inline int hex_digit(char byte)
{
    int letter = (byte | 0x20) - 'a';
    return is_digit(byte) ? byte - '0' : letter >= 0 && letter < 6 ? letter + 10 : -1;
}

/* Drops spaces, tabs and line ends from both ends. */
struct slice slice_trim(struct slice slice);
/* The whole slice as a decimal integer with an optional minus sign. */
bool slice_to_int64(struct slice slice, int64_t *out);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* Equality where either side may be NULL. */
bool text_equal(const char *a, const char *b);

/* The length of the first character of non-empty text, or 0 if it is not valid UTF-8. */
size_t utf8_character_length(struct slice text);
/* The length of the longest prefix that is whole, valid UTF-8. */
size_t utf8_valid_prefix(struct slice text);
/* The first `code_points` characters of valid UTF-8. */
struct slice utf8_truncate(struct slice text, size_t code_points);
/* By Unicode's simple case mapping, whatever the locale. Other bytes must be equal. */
bool utf8_equal_ignoring_case(struct slice a, struct slice b);
/* Equal for texts that are equal in that way. */
uint64_t utf8_hash_ignoring_case(struct slice text);
/* Writes one to four bytes and returns their count. */
size_t utf8_encode(uint32_t code_point, char out[4]);
/* Reads one character of valid UTF-8 and returns its length. */
size_t utf8_decode(const char *text, uint32_t *code_point);

#endif
