#include "base/json_scan.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/limits.h"

struct json_scan json_scan_begin(struct slice text)
{
    const char *start = text.data ? text.data : "";
    return (struct json_scan){.start = start, .at = start, .end = start + text.size};
}

void json_scan_free(struct json_scan *scan)
{
    buffer_free(&scan->text);
    buffer_free(&scan->key);
}

static int expected(struct json_scan *scan, const char *what, struct error *err)
{
    scan->hit_end = scan->at == scan->end;
    if (scan->hit_end)
        return error_set(err, EINVAL, "the JSON ends where %s should be", what);
    uint8_t found = *scan->at;
    if (found < ' ' || found > '~')
        return error_set(err, EINVAL, "expected %s but found the byte 0x%02x", what, found);
    return error_set(err, EINVAL, "expected %s but found '%c'", what, found);
}

/* The byte at the cursor, or 0 at the end. */
static inline char current(const struct json_scan *scan)
{
    return scan->at < scan->end ? *scan->at : '\0';
}

static inline char next_token(struct json_scan *scan)
{
    for (;; scan->at++) {
        char byte = current(scan);
        if (byte > ' ' || (byte != ' ' && byte != '\n' && byte != '\t' && byte != '\r'))
            return byte;
    }
}

#ifdef __SSE2__
/* A bit for each of 16 bytes that is not plain. */
static inline uint64_t find_specials(const char *at)
{
    __m128i bytes = _mm_loadu_si128((const __m128i *)(const void *)at);
    __m128i special = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')),
                                   _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
    return (unsigned)_mm_movemask_epi8(
        _mm_or_si128(special, _mm_cmplt_epi8(bytes, _mm_set1_epi8(' '))));
}
#endif

/* The first byte that is a quote, a backslash, a control character or not ASCII. */
static inline const char *skip_plain(const char *at, const char *end)
{
#ifdef __SSE2__
    for (; end - at >= 16; at += 16) {
        uint64_t specials = find_specials(at);
        if (specials)
            return at + __builtin_ctzll(specials);
    }
#endif
    while (at < end && (int8_t)*at >= ' ' && *at != '"' && *at != '\\')
        at++;
    return at;
}

int json_scan_peek(struct json_scan *scan, enum json_kind *kind, struct error *err)
{
    char byte = next_token(scan);
    if (byte == '"')
        *kind = JSON_STRING;
    else if (is_digit(byte) || byte == '-')
        *kind = JSON_NUMBER;
    else if (byte == '{' || byte == '[')
        *kind = byte == '{' ? JSON_OBJECT : JSON_ARRAY;
    else if (byte == 't' || byte == 'f' || byte == 'n')
        *kind = byte == 'n' ? JSON_NULL : JSON_BOOL;
    else {
        expected(scan, "a value", err);
        return -1;
    }
    return 0;
}

int json_scan_enter(struct json_scan *scan, enum json_kind kind, struct error *err)
{
    if (next_token(scan) != (kind == JSON_OBJECT ? '{' : '['))
        return expected(scan, json_kind_name(kind), err);
    scan->at++;
    scan->first = true;
    return 0;
}

static inline int next_in_container(struct json_scan *scan, char closer, struct error *err)
{
    char byte = next_token(scan);
    bool first = scan->first;
    scan->first = false;
    if (byte == closer || (!first && byte == ',')) {
        scan->at++;
        return byte == ',';
    }
    return first ? 1 : expected(scan, closer == '}' ? "',' or '}'" : "',' or ']'", err);
}

int json_scan_item(struct json_scan *scan, struct error *err)
{
    return next_in_container(scan, ']', err);
}

static int read_hex_unit(struct json_scan *scan, uint32_t *unit, struct error *err)
{
    *unit = 0;
    for (int i = 0; i < 4; i++, scan->at++) {
        int digit = hex_digit(current(scan));
        if (digit < 0)
            return expected(scan, "a hexadecimal digit", err);
        *unit = *unit << 4 | (uint32_t)digit;
    }
    return 0;
}

static int read_word(struct json_scan *scan, const char *word, const char *what, struct error *err)
{
    for (; *word; word++, scan->at++)
        if (current(scan) != *word)
            return expected(scan, what, err);
    return 0;
}

static int read_unicode_escape(struct json_scan *scan, struct buffer *out, struct error *err)
{
    uint32_t code_point, low;
    if (read_hex_unit(scan, &code_point, err) < 0)
        return -1;
    if (code_point >= 0xd800 && code_point < 0xdc00) {
        if (read_word(scan, "\\u", "the second half of a surrogate pair", err) < 0 ||
            read_hex_unit(scan, &low, err) < 0)
            return -1;
        if (low >= 0xdc00 && low < 0xe000)
            code_point = 0x10000 + ((code_point - 0xd800) << 10) + (low - 0xdc00);
    }
    if (code_point >= 0xd800 && code_point < 0xe000)
        return error_set(err, EINVAL, "\\u%04x is half of a surrogate pair", code_point);
    out->size += utf8_encode(code_point, buffer_reserve(out, 4));
    return 0;
}

/* The cursor is after the backslash. */
static int read_escape(struct json_scan *scan, struct buffer *out, struct error *err)
{
    static const char letters[] = "\"\\/bfnrtu", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = memchr(letters, current(scan), sizeof(letters) - 1);
    if (!letter)
        return expected(scan, "an escape such as \\n, \\\\ or \\u00e9", err);
    scan->at++;
    if (*letter == 'u')
        return read_unicode_escape(scan, out, err);
    buffer_add_char(out, meanings[letter - letters]);
    return 0;
}

static int skip_wide_character(struct json_scan *scan, struct error *err)
{
    struct slice rest = {scan->at, scan->end - scan->at};
    size_t length = utf8_character_length(rest);
    scan->at += length;
    if (length)
        return 0;
    /* The text may have stopped inside the character. */
    scan->hit_end = rest.size < 4 && (uint8_t)rest.data[0] >= 0xc2;
    for (size_t i = 1; scan->hit_end && i < rest.size; i++)
        scan->hit_end = ((uint8_t)rest.data[i] & 0xc0) == 0x80;
    return error_set(err, EINVAL, "the byte 0x%02x is not UTF-8", (uint8_t)rest.data[0]);
}

/* Goes on with a string that is not all plain ASCII; `run` is where it began. */
static int read_unusual_string(struct json_scan *scan, const char *run, struct buffer *backing,
                               struct slice *out, struct error *err)
{
    bool escaped = false;
    backing->size = 0;
    for (char byte; (byte = current(scan)) != '"'; scan->at = skip_plain(scan->at, scan->end)) {
        if (byte == '\\') {
            buffer_add(backing, run, scan->at++ - run);
            if (read_escape(scan, backing, err) < 0)
                return -1;
            run = scan->at;
            escaped = true;
        } else if ((uint8_t)byte < ' ') {
            return expected(scan, "a closing quote", err);
        } else if (skip_wide_character(scan, err) < 0) {
            return -1;
        }
    }
    *out = (struct slice){run, scan->at++ - run};
    if (escaped) {
        buffer_add_slice(backing, *out);
        *out = buffer_slice(backing);
    }
    return 0;
}

static inline int read_string(struct json_scan *scan, const char *what, struct buffer *backing,
                              struct slice *out, struct error *err)
{
    if (next_token(scan) != '"')
        return expected(scan, what, err);
    const char *run = scan->at + 1;
    scan->at = skip_plain(run, scan->end);
    if (current(scan) != '"')
        return read_unusual_string(scan, run, backing, out, err);
    *out = (struct slice){run, scan->at++ - run};
    return 0;
}

static inline int read_member(struct json_scan *scan, struct buffer *backing, struct slice *key,
                              struct error *err)
{
    int more = next_in_container(scan, '}', err);
    if (more <= 0)
        return more;
    if (read_string(scan, "a key in double quotes", backing, key, err) < 0)
        return -1;
    if (next_token(scan) != ':')
        return expected(scan, "':'", err);
    scan->at++;
    return 1;
}

/* After a member: passes `,"key":"value"` if that comes next, with no space and no escape. */
INLINE const char *pass_plain_member(const char *at, const char *end, struct slice *key,
                                     struct slice *value)
{
    if (end - at < 2 || memcmp(at, ",\"", 2) != 0)
        return NULL;
    uint64_t specials = 0; /* one look finds both ends of most members */
#ifdef __SSE2__
    if (end - at >= 2 + 48)
        specials =
            find_specials(at + 2) | find_specials(at + 18) << 16 | find_specials(at + 34) << 32;
#endif
    const char *key_end = specials ? at + 2 + __builtin_ctzll(specials) : skip_plain(at + 2, end);
    if (end - key_end < 3 || memcmp(key_end, "\":\"", 3) != 0)
        return NULL;
    specials &= specials - 1; /* the quotes around the colon */
    specials &= specials - 1;
    const char *value_end =
        specials ? at + 2 + __builtin_ctzll(specials) : skip_plain(key_end + 3, end);
    if (value_end == end || *value_end != '"')
        return NULL;
    *key = (struct slice){at + 2, key_end - at - 2};
    *value = (struct slice){key_end + 3, value_end - key_end - 3};
    return value_end + 1;
}

bool json_scan_plain_member(struct json_scan *scan, struct slice *key, struct slice *value)
{
    const char *next = scan->first ? NULL : pass_plain_member(scan->at, scan->end, key, value);
    if (next)
        scan->at = next;
    return next;
}

static void skip_plain_members(struct json_scan *scan)
{
    struct slice key, value;
    for (const char *at = scan->at, *end = scan->end; at;
         at = pass_plain_member(at, end, &key, &value))
        scan->at = at;
}

int json_scan_member(struct json_scan *scan, struct slice *key, struct error *err)
{
    return read_member(scan, &scan->key, key, err);
}

int json_scan_string(struct json_scan *scan, struct slice *out, struct error *err)
{
    return read_string(scan, "a string", &scan->text, out, err);
}

static inline int read_digits(struct json_scan *scan, struct error *err)
{
    const char *at = scan->at;
    while (at < scan->end && is_digit(*at))
        at++;
    if (at == scan->at)
        return expected(scan, "a digit", err);
    scan->at = at;
    return 0;
}

int json_scan_number(struct json_scan *scan, struct slice *out, struct error *err)
{
    char byte = next_token(scan);
    if (byte != '-' && !is_digit(byte))
        return expected(scan, "a number", err);
    const char *start = scan->at;
    scan->at += byte == '-';
    const char *digits = scan->at;
    if (read_digits(scan, err) < 0)
        return -1;
    if (*digits == '0' && scan->at - digits > 1) {
        scan->at = start;
        return error_set(err, EINVAL, "a JSON number has no leading zero; put it in quotes");
    }
    if (current(scan) == '.') {
        scan->at++;
        if (read_digits(scan, err) < 0)
            return -1;
    }
    if ((current(scan) | 0x20) == 'e') {
        scan->at++;
        scan->at += current(scan) == '+' || current(scan) == '-';
        if (read_digits(scan, err) < 0)
            return -1;
    }
    *out = (struct slice){start, scan->at - start};
    return 0;
}

static int json_scan_bool(struct json_scan *scan, bool *out, struct error *err)
{
    *out = next_token(scan) == 't';
    return read_word(scan, *out ? "true" : "false", "true or false", err);
}

int json_scan_check_depth(int depth, struct error *err)
{
    if (depth < LIMIT_JSON_DEPTH)
        return 0;
    return error_set(err, EFBIG, "the JSON nests deeper than the limit of %d levels",
                     LIMIT_JSON_DEPTH);
}

/* Escapes go to `scratch`, so that the caller's last key and string stay valid. */
static int skip_value(struct json_scan *scan, int depth, struct buffer *scratch, struct error *err)
{
    struct slice text;
    bool flag;
    char byte = next_token(scan);
    if (byte == '"')
        return read_string(scan, "a string", scratch, &text, err);
    if (is_digit(byte) || byte == '-')
        return json_scan_number(scan, &text, err);
    if (byte == 't' || byte == 'f')
        return json_scan_bool(scan, &flag, err);
    if (byte == 'n')
        return read_word(scan, "null", "null", err);
    if (byte != '{' && byte != '[')
        return expected(scan, "a value", err);
    if (json_scan_check_depth(depth, err) < 0)
        return -1;
    scan->at++;
    scan->first = true;
    for (;;) {
        int more = byte == '{' ? read_member(scan, scratch, &text, err) : json_scan_item(scan, err);
        if (more <= 0)
            return more;
        if (skip_value(scan, depth + 1, scratch, err) < 0)
            return -1;
        if (byte == '{')
            skip_plain_members(scan);
    }
}

int json_scan_skip(struct json_scan *scan, struct slice *span, struct error *err)
{
    next_token(scan);
    const char *start = scan->at;
    struct buffer scratch = {0};
    int result = skip_value(scan, 0, &scratch, err);
    if (scratch.data)
        buffer_free(&scratch);
    if (span)
        *span = (struct slice){start, scan->at - start};
    return result;
}

int json_scan_end(struct json_scan *scan, struct error *err)
{
    next_token(scan);
    return scan->at == scan->end ? 0 : expected(scan, "the end of the JSON", err);
}

int json_scan_locate(const struct json_scan *scan, struct error *err)
{
    size_t line = 1, column = 1;
    for (const char *at = scan->start; at < scan->at; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + (((uint8_t)*at & 0xc0) != 0x80);
    }
    return error_wrap(err, "line %zu, column %zu", line, column);
}

const char *json_kind_name(enum json_kind kind)
{
    static const char *const names[] = {"null",     "true or false", "a number",
                                        "a string", "an array",      "an object"};
    return names[kind];
}

void json_write_escaped(struct buffer *out, struct slice text)
{
    static const char specials[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    if (!text.size)
        return;
    for (const char *at = text.data, *end = at + text.size;;) {
        const char *plain_end = skip_plain(at, end);
        buffer_add(out, at, plain_end - at);
        at = plain_end;
        if (at == end)
            return;
        size_t length = utf8_character_length((struct slice){at, end - at});
        const char *special = memchr(specials, *at, sizeof(specials) - 1);
        if (special)
            buffer_add(out, ((char[]){'\\', letters[special - specials]}), 2);
        else if (length == 1)
            buffer_printf(out, "\\u%04x", *at);
        else
            buffer_add_slice(out, length ? (struct slice){at, length} : SLICE("\xef\xbf\xbd"));
        at += MAX(length, 1);
    }
}

void json_write_string(struct buffer *out, struct slice text)
{
    buffer_add_char(out, '"');
    json_write_escaped(out, text);
    buffer_add_char(out, '"');
}
