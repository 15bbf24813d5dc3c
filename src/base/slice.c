#include "base/slice.h"

#include <locale.h>
#include <pthread.h>
#include <wctype.h>

static bool is_space(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

struct slice slice_trim(struct slice slice)
{
    while (slice.size && is_space(slice.data[slice.size - 1]))
        slice.size--;
    while (slice.size && is_space(slice.data[0])) {
        slice.data++;
        slice.size--;
    }
    return slice;
}

bool slice_to_int64(struct slice slice, int64_t *out)
{
    bool negative = slice.size && slice.data[0] == '-';
    if (slice.size == (size_t)negative)
        return false;
    int64_t number = 0; /* built up below zero, where the range is larger */
    for (size_t i = negative; i < slice.size; i++) {
        int digit = slice.data[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(number, 10, &number) ||
            __builtin_sub_overflow(number, digit, &number))
            return false;
    }
    if (!negative && number == INT64_MIN)
        return false;
    *out = negative ? number : -number;
    return true;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool is_continuation(char byte)
{
    return ((uint8_t)byte & 0xc0) == 0x80;
}

static size_t length_by_lead(uint8_t lead)
{
    return lead < 0x80 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
}

size_t utf8_character_length(struct slice text)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t lead = text.data[0];
    size_t length = length_by_lead(lead);
    if (is_continuation(text.data[0]) || lead > 0xf4 || length > text.size)
        return 0;
    for (size_t i = 1; i < length; i++)
        if (!is_continuation(text.data[i]))
            return 0;
    uint32_t code_point;
    utf8_decode(text.data, &code_point);
    bool surrogate = code_point >= 0xd800 && code_point <= 0xdfff;
    return code_point < smallest[length] || code_point > 0x10ffff || surrogate ? 0 : length;
}

size_t utf8_valid_prefix(struct slice text)
{
    size_t at = 0;
    while (at < text.size) {
        uint64_t words[2];
        if (text.size - at >= sizeof(words)) {
            memcpy(words, text.data + at, sizeof(words));
            if (!((words[0] | words[1]) & 0x8080808080808080)) {
                at += sizeof(words);
                continue;
            }
        }
        while (at < text.size && (uint8_t)text.data[at] < 0x80)
            at++;
        if (at == text.size)
            break;
        size_t length = utf8_character_length((struct slice){text.data + at, text.size - at});
        if (!length)
            break;
        at += length;
    }
    return at;
}

struct slice utf8_truncate(struct slice text, size_t code_points)
{
    if (text.size <= code_points)
        return text;
    for (size_t at = 0; at < text.size; at++)
        if (!is_continuation(text.data[at]) && code_points-- == 0)
            return (struct slice){text.data, at};
    return text;
}

size_t utf8_encode(uint32_t code_point, char out[4])
{
    static const uint8_t leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t length = code_point < 0x80 ? 1 : code_point < 0x800 ? 2 : code_point < 0x10000 ? 3 : 4;
    for (size_t i = length - 1; i > 0; i--) {
        out[i] = (char)(0x80 | (code_point & 0x3f));
        code_point >>= 6;
    }
    out[0] = (char)(leads[length] | code_point);
    return length;
}

size_t utf8_decode(const char *text, uint32_t *code_point)
{
    static const uint8_t lead_masks[] = {0, 0x7f, 0x1f, 0x0f, 0x07};
    size_t length = length_by_lead(text[0]);
    *code_point = (uint8_t)text[0] & lead_masks[length];
    for (size_t i = 1; i < length; i++)
        *code_point = *code_point << 6 | ((uint8_t)text[i] & 0x3f);
    return length;
}

static locale_t unicode_locale; /* 0 where the system has none */

static void load_unicode_locale(void)
{
    unicode_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Consumes a character, or else a stray byte, and returns its lower case. */
static uint32_t take_folded(struct slice *text)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    uint32_t code_point = (uint8_t)text->data[0];
    size_t length = code_point < 0x80 ? 1 : utf8_character_length(*text);
    if (length > 1) {
        utf8_decode(text->data, &code_point);
        pthread_once(&once, load_unicode_locale);
        code_point = unicode_locale ? towlower_l(code_point, unicode_locale) : code_point;
    } else if (length == 0) {
        code_point |= 0x80000000;
        length = 1;
    } else if (code_point >= 'A' && code_point <= 'Z') {
        code_point += 'a' - 'A';
    }
    *text = (struct slice){text->data + length, text->size - length};
    return code_point;
}

uint64_t utf8_hash_ignoring_case(struct slice text)
{
    uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */
    while (text.size)
        hash = (hash ^ take_folded(&text)) * 0x100000001b3;
    return hash;
}

bool utf8_equal_ignoring_case(struct slice a, struct slice b)
{
    while (a.size && b.size)
        if (take_folded(&a) != take_folded(&b))
            return false;
    return a.size == b.size;
}
