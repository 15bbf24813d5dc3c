#include "format/text/csv_scan.h"

#include <inttypes.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/limits.h"

void csv_record_free(struct csv_record *record)
{
    free(record->fields.items);
    buffer_free(&record->unescaped);
}

#ifdef __SSE2__
/* A bit for each of 16 bytes that is `wanted`. */
static inline unsigned find_byte(const char *at, char wanted)
{
    __m128i bytes = _mm_loadu_si128((const __m128i *)(const void *)at);
    return (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(wanted)));
}

/* A bit for each of 16 bytes that is CR, LF, `one` or `other`. */
static inline unsigned find_breaks(const char *at, char one, char other)
{
    __m128i bytes = _mm_loadu_si128((const __m128i *)(const void *)at);
    __m128i ends = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('\n')),
                                _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\r')));
    __m128i marks = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(one)),
                                 _mm_cmpeq_epi8(bytes, _mm_set1_epi8(other)));
    return (unsigned)_mm_movemask_epi8(_mm_or_si128(ends, marks));
}
#endif

/* The first CR, LF, `one` or `other`; else `end`. */
static inline const char *find_break(const char *at, const char *end, char one, char other)
{
#ifdef __SSE2__
    for (; end - at >= 16; at += 16) {
        unsigned found = find_breaks(at, one, other);
        if (found)
            return at + __builtin_ctz(found);
    }
#endif
    while (at < end && *at != one && *at != other && *at != '\n' && *at != '\r')
        at++;
    return at;
}

static const char *skip_spaces(const char *at, const char *end)
{
    while (at < end && *at == ' ')
        at++;
    return at;
}

/* `at` is after an opening quote. Returns the closing one, or `end`. */
static const char *find_closing_quote(struct csv_record *record, const char *at, const char *end,
                                      bool *escaped)
{
    for (; (at = find_break(at, end, '"', '"')) < end; at++) {
        if (*at != '"') {
            record->line_count += *at == '\r' || at[-1] != '\r';
        } else if (at + 1 < end && at[1] == '"') {
            *escaped = true;
            at++;
        } else {
            break;
        }
    }
    return at;
}

static void unescape_fields(struct csv_record *record)
{
    char *out = buffer_reserve(&record->unescaped, record->size);
    for (size_t i = 0; i < record->fields.count; i++) {
        struct csv_field *field = &record->fields.items[i];
        if (!field->quoted)
            continue;
        char *start = out;
        for (size_t from = 0; from < field->text.size; from += 1 + (out[-1] == '"'))
            *out++ = field->text.data[from];
        field->text = (struct slice){start, out - start};
    }
}

/* `at` is on the line end, or at the end of the text. */
static int end_record(struct csv_record *record, struct slice text, const char *at, bool last)
{
    size_t left = text.data + text.size - at;
    if (!last && (left == 0 || (left == 1 && *at == '\r')))
        return 0;
    record->line = (struct slice){text.data, at - text.data};
    record->size = record->line.size + (left > 0) + (left > 1 && at[0] == '\r' && at[1] == '\n');
    return 1;
}

static int make_room(struct csv_record *record, struct error *err)
{
    size_t count = record->fields.count;
    if (count >= LIMIT_COLUMNS)
        return error_set(err, EFBIG, "a line has more fields than the limit of %d", LIMIT_COLUMNS);
    record->fields.items = mem_grow(record->fields.items, &record->fields.capacity, count + 1,
                                    sizeof(struct csv_field));
    record->fields.capacity = MIN(record->fields.capacity, LIMIT_COLUMNS);
    return 0;
}

int csv_record_pad(struct csv_record *record, struct error *err)
{
    if (record->fields.count == record->fields.capacity && make_room(record, err) < 0)
        return -1;
    record->fields.items[record->fields.count++] = (struct csv_field){.text = SLICE("")};
    return 0;
}

/* `at` is where a field in quotes should have ended. */
static int refuse_quote(struct csv_record *record, struct slice text, const char *at,
                        struct error *err)
{
    record->size = at - text.data;
    if (record->size == text.size)
        return error_set(err, EINVAL,
                         "a quote is never closed; if quotes are ordinary characters "
                         "here, give quote=none");
    return error_set(err, EINVAL,
                     "text follows a closing quote; inside quotes, write \" as \"\", or give "
                     "escape=backslash or quote=none");
}

/* The escapes of PostgreSQL and MySQL. Any other character stands for itself. */
static char escaped_byte(char letter)
{
    static const char letters[] = "0bfnrtvZ", bytes[] = "\0\b\f\n\r\t\v\x1a";
    const char *found = letter ? strchr(letters, letter) : NULL;
    return found ? bytes[found - letters] : letter;
}

/* Copies a field's text to `unescaped`. Returns its closing quote or what else ends it. */
static const char *copy_field(struct csv_record *record, struct csv_dialect dialect, bool quoted,
                              const char *at, const char *end)
{
    for (; at < end; at++) {
        bool is_escape = dialect.has_escapes && *at == '\\' && at + 1 < end;
        if (is_escape || (quoted && *at == '"' && at + 1 < end && at[1] == '"'))
            at++;
        else if (quoted ? *at == '"' : *at == dialect.separator || *at == '\n' || *at == '\r')
            break;
        record->line_count += *at == '\r' || (*at == '\n' && at[-1] != '\r');
        buffer_add_char(&record->unescaped, is_escape ? escaped_byte(*at) : *at);
    }
    return at;
}

/* csv_scan, a byte at a time, for the dialects that only an option asks for. */
static int scan_unusual(struct csv_record *record, struct csv_dialect dialect, struct slice text,
                        bool last, struct error *err)
{
    const char *at = text.data, *end = at + text.size;
    bool has_padding = dialect.separator != ' ';
    record->unescaped.size = 0;
    for (;; at++) {
        const char *start = has_padding ? skip_spaces(at, end) : at;
        struct csv_field field = {.quoted = !dialect.has_no_quotes && start < end && *start == '"'};
        if (!field.quoted && !dialect.skips_spaces)
            start = at;
        field.padded = start != at;
        size_t before = record->unescaped.size;
        at = copy_field(record, dialect, field.quoted, start + field.quoted, end);
        if (field.quoted) {
            if (at == end)
                return last ? refuse_quote(record, text, at, err) : 0;
            at = has_padding ? skip_spaces(at + 1, end) : at + 1;
            if (at < end && *at != dialect.separator && *at != '\n' && *at != '\r')
                return refuse_quote(record, text, at, err);
        } else if (dialect.has_escapes && slice_is((struct slice){start, at - start}, "\\N")) {
            record->unescaped.size = before;
        }
        field.text.size = record->unescaped.size - before;
        if (csv_record_pad(record, err) < 0)
            return -1;
        record->fields.items[record->fields.count - 1] = field;
        if (at == end || *at != dialect.separator)
            break;
    }
    const char *copied = buffer_text(&record->unescaped);
    for (size_t i = 0; i < record->fields.count; copied += record->fields.items[i++].text.size)
        record->fields.items[i].text.data = copied;
    record->unescaped.size = 0;
    return end_record(record, text, at, last);
}

/*
 * Splits a line that has no quotes, looking at each block of bytes once. Returns its end, or NULL
 * for any other line, and for one near the end of the text or with more fields than those before.
 */
static inline const char *split_plain_line(struct csv_record *record, struct slice text,
                                           char separator)
{
#ifdef __SSE2__
    struct csv_field *field = record->fields.items;
    const char *start = text.data;
    size_t count = 0, capacity = record->fields.capacity;
    for (const char *block = start; text.data + text.size - block >= 64; block += 64) {
        uint64_t separators = 0, stops = 0;
#pragma GCC unroll 4
        for (int i = 0; i < 64; i += 16) {
            separators |= (uint64_t)find_byte(block + i, separator) << i;
            stops |= (uint64_t)find_breaks(block + i, '"', '"') << i;
        }
        uint64_t first_stop = stops & -stops;
        for (uint64_t ends = (separators & (first_stop - 1)) | first_stop; ends; ends &= ends - 1) {
            const char *at = block + __builtin_ctzll(ends);
            if (count == capacity)
                return NULL;
            field[count++] = (struct csv_field){.text = {start, at - start}};
            start = at + 1;
        }
        if (stops) {
            if (start[-1] == '"')
                return NULL;
            record->fields.count = count;
            return start - 1;
        }
    }
#endif
    (void)record, (void)text, (void)separator;
    return NULL;
}

int csv_scan(struct csv_record *record, struct csv_dialect dialect, struct slice text, bool last,
             struct error *err)
{
    const char *at = text.data, *end = at + text.size;
    char separator = dialect.separator;
    bool escaped = false;
    record->fields.count = 0;
    record->line_count = 1;
    if (dialect.has_no_quotes || dialect.has_escapes || separator == ' ')
        return scan_unusual(record, dialect, text, last, err);
    /* Where one line has quotes, the next is likely to. */
    const char *line_end = dialect.skips_spaces || record->had_quotes
                               ? NULL
                               : split_plain_line(record, text, separator);
    if (line_end)
        return end_record(record, text, line_end, last);
    record->had_quotes = false;
    for (;; at++) {
        if (record->fields.count == record->fields.capacity && make_room(record, err) < 0)
            return -1;
        struct csv_field *field = &record->fields.items[record->fields.count];
        const char *start = skip_spaces(at, end);
        field->quoted = start < end && *start == '"';
        if (!field->quoted && !dialect.skips_spaces)
            start = at;
        field->padded = start != at;
        if (field->quoted) {
            record->had_quotes = true;
            at = find_closing_quote(record, ++start, end, &escaped);
            if (at == end)
                return last ? refuse_quote(record, text, at, err) : 0;
            field->text = (struct slice){start, at - start};
            at = skip_spaces(at + 1, end);
            if (at < end && *at != separator && *at != '\n' && *at != '\r')
                return refuse_quote(record, text, at, err);
        } else {
            at = find_break(start, end, separator, separator);
            field->text = (struct slice){start, at - start};
        }
        record->fields.count++;
        if (at == end || *at != separator)
            break;
    }
    if (!end_record(record, text, at, last))
        return 0;
    if (escaped)
        unescape_fields(record);
    return 1;
}

int csv_locate(int64_t line, size_t index, const char *name, struct error *err)
{
    if (name)
        return error_wrap(err, "line %" PRId64 ", column %zu (%.100s)", line, index + 1, name);
    return error_wrap(err, "line %" PRId64 ", column %zu", line, index + 1);
}

bool csv_needs_quotes(struct slice text)
{
    if (!text.size || (text.data[0] == UTF8_BOM.data[0] && slice_starts_with(text, UTF8_BOM)))
        return true;
    const char *end = text.data + text.size;
    return find_break(text.data, end, ',', '"') < end;
}

uint64_t csv_line_signature(struct slice line, char separator)
{
    uint64_t sum = 0, field = 0;
    for (size_t i = 0; i <= line.size; i++) {
        if (i == line.size || line.data[i] == separator) {
            sum += field;
            field = 0;
            continue;
        }
        unsigned char byte = line.data[i];
        field =
            (field + 1 + (byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte)) * 0x9e3779b97f4a7c15;
        field ^= field >> 32;
    }
    return sum;
}
