/* Reads a value of any primitive type. */
#include <stdio.h>
#include <strings.h>

#include "model/geometry.h"
#include "model/moment_text.h"
#include "model/number_parse.h"
#include "model/value_text.h"
#include "model/variant_builder.h"

#define EXCERPT_CHARACTERS 60
#define UUID_BYTES 16

struct excerpt excerpt_of(struct slice text)
{
    struct excerpt excerpt = {"\""};
    char *out = excerpt.text + 1;
    for (int shown = 0; text.size && shown < EXCERPT_CHARACTERS; shown++) {
        unsigned char byte = text.data[0];
        size_t size = byte < 0x80 ? 1 : byte < 0xe0 ? 2 : byte < 0xf0 ? 3 : 4;
        if (byte >= ' ' && size <= text.size &&
            utf8_valid_prefix((struct slice){text.data, size}) == size) {
            out = mempcpy(out, text.data, size);
        } else {
            out += sprintf(out, "\\x%02x", byte);
            size = 1;
        }
        text = slice_after(text, size);
    }
    stpcpy(out, text.size ? "...\"" : "\"");
    return excerpt;
}

static bool is_word(struct slice text, const char *word)
{
    return text.size == strlen(word) && strncasecmp(text.data, word, text.size) == 0;
}

static const char *parse_boolean(struct slice text, int64_t *out)
{
    static const char words[][8] = {"false", "true", "0", "1", "f", "t", "no", "yes"};
    uint64_t lower = 0;
    for (size_t i = 0; i < text.size && text.size < sizeof lower; i++)
        lower |= (uint64_t)(uint8_t)(text.data[i] > ' ' ? text.data[i] | 0x20 : '?') << 8 * i;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (memcmp(&lower, words[i], sizeof lower) == 0) {
            *out = (int64_t)(i % 2);
            return NULL;
        }
    }
    return "it is neither true nor false";
}

static const char *parse_bytes(const struct type *type, struct slice text, struct buffer *scratch,
                               struct slice *out)
{
    bool dashed = type->kind == TYPE_UUID && text.size == 2 * UUID_BYTES + 4;
    bool prefixed = slice_starts_with(text, SLICE("0x")) || slice_starts_with(text, SLICE("\\x"));
    bool each_prefixed = text.size > 4 && text.data[0] == '\\' && text.data[4] == '\\'; /* DuckDB */
    scratch->size = 0;
    char *bytes = buffer_reserve(scratch, text.size / 2);
    size_t count = 0;
    for (size_t i = prefixed && !each_prefixed ? 2 : 0; i < text.size; i += 2) {
        if (each_prefixed) {
            if (text.size - i < 4 || memcmp(text.data + i, "\\x", 2) != 0)
                return "only some of its bytes are written as \\xNN";
            i += 2;
        } else if (dashed && (i == 8 || i == 13 || i == 18 || i == 23) && text.data[i] == '-') {
            i++;
        }
        int high = hex_digit(text.data[i]);
        int low = i + 1 < text.size ? hex_digit(text.data[i + 1]) : -1;
        if (high < 0 || low < 0)
            return "it is not pairs of hexadecimal digits";
        bytes[count++] = (char)(high << 4 | low);
    }
    scratch->size = count;
    *out = buffer_slice(scratch);
    return type->kind == TYPE_BINARY || count == type_width(type) ? NULL : "its length is wrong";
}

static const char *parse_variant(struct slice text, struct buffer *scratch, struct slice *out)
{
    struct error ignored;
    scratch->size = 0;
    if (variant_from_text(scratch, text, &ignored) < 0)
        return "it must be JSON, with strings in double quotes and no key twice in an object";
    *out = buffer_slice(scratch);
    return NULL;
}

/* Well-known text, or well-known binary in hexadecimal, which begins with its byte order. */
static const char *parse_geometry(struct slice text, struct buffer *scratch, struct slice *out)
{
    if (text.size && (text.data[0] == '0' || text.data[0] == '\\')) {
        const char *problem = parse_bytes(&(struct type){.kind = TYPE_BINARY}, text, scratch, out);
        return problem || geometry_is_valid(*out) ? problem : GEOMETRY_NOT_WKB;
    }
    scratch->size = 0;
    const char *problem = geometry_parse(scratch, text);
    *out = buffer_slice(scratch);
    return problem;
}

static const char *parse_moment(enum type_kind kind, struct slice text, int64_t *out)
{
    struct moment moment;
    const char *problem = moment_scan(&moment, text);
    return problem ? problem : moment_to_value(&moment, kind, out);
}

static const char *parse_int32(struct slice text, int64_t *out)
{
    const char *problem = parse_integer(text, out);
    return problem || *out == (int32_t)*out ? problem : "it is out of range";
}

const char *value_try_parse(struct value *out, const struct type *type, struct slice text,
                            struct buffer *scratch)
{
    out->is_null = false;
    if (type->kind == TYPE_STRING) {
        out->bytes = text;
        return utf8_valid_prefix(text) == text.size ? NULL : "it is not UTF-8";
    }
    if (text.size && (text.data[0] <= ' ' || text.data[text.size - 1] <= ' '))
        text = slice_trim(text);
    switch (type->kind) {
    case TYPE_BOOLEAN:
        return parse_boolean(text, &out->integer);
    case TYPE_INT:
        return parse_int32(text, &out->integer);
    case TYPE_LONG:
        return parse_integer(text, &out->integer);
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return parse_real(text, type->kind == TYPE_FLOAT, &out->real);
    case TYPE_DECIMAL:
        return parse_decimal(text, type->precision, type->scale, &out->decimal);
    case TYPE_UUID:
    case TYPE_FIXED:
    case TYPE_BINARY:
        return parse_bytes(type, text, scratch, &out->bytes);
    case TYPE_VARIANT:
        return parse_variant(text, scratch, &out->bytes);
    case TYPE_GEOMETRY:
    case TYPE_GEOGRAPHY:
        return parse_geometry(text, scratch, &out->bytes);
    default:
        return type_is_moment(type) ? parse_moment(type->kind, text, &out->integer)
                                    : "that type has no single value as text";
    }
}

static const char *advice_for(const struct type *type, struct slice text)
{
    static const char *const null_words[] = {"null", "na", "n/a", "#n/a", "none", "\\N", "-"};
    for (size_t i = 0; i < COUNT_OF(null_words); i++)
        if (is_word(slice_trim(text), null_words[i]))
            return "; a null is an empty field in CSV and null in JSON";
    if (type_is_number(type) && text.size && memchr(text.data, ',', text.size))
        return "; write numbers with a decimal point and no thousands separators";
    return "";
}

int value_refuse(const struct type *type, struct slice text, const char *problem, struct error *err)
{
    return error_set(err, EINVAL, "%s is not a valid %s: %s%s", excerpt_of(text).text,
                     type_text(type).text, problem, advice_for(type, text));
}

int value_parse(struct value *out, const struct type *type, struct slice text,
                struct buffer *scratch, struct error *err)
{
    const char *problem = value_try_parse(out, type, text, scratch);
    return problem ? value_refuse(type, text, problem, err) : 0;
}

int value_check_json_kind(const struct type *type, enum json_kind kind, struct error *err)
{
    bool takes_any_scalar = type->kind == TYPE_STRING || type->kind == TYPE_BOOLEAN;
    bool fits;
    if (type_is_nested(type))
        fits = kind == (type->kind == TYPE_LIST ? JSON_ARRAY : JSON_OBJECT);
    else if (kind == JSON_NUMBER)
        fits = takes_any_scalar || type_is_number(type);
    else
        fits = kind == JSON_STRING || (kind == JSON_BOOL && takes_any_scalar);
    return fits ? 0
                : error_set(err, EINVAL, "%s is not a valid %s", json_kind_name(kind),
                            type_text(type).text);
}

/* The text of a scalar, with U+0000 as a NUL again. */
static void write_scalar_text(struct buffer *out, const struct json *json)
{
    const char *text = json_kind(json) == JSON_STRING   ? json_string(json)
                       : json_kind(json) == JSON_NUMBER ? json_number_text(json)
                       : json_is_true(json)             ? "true"
                                                        : "false";
    for (const char *nul; (nul = strstr(text, "\xc0\x80")); text = nul + 2) {
        buffer_add(out, text, nul - text);
        buffer_add_char(out, '\0');
    }
    buffer_add_text(out, text);
}

int value_from_json(struct value *out, const struct type *type, const struct json *json,
                    struct arena *arena, struct error *err)
{
    *out = NULL_VALUE;
    if (json_kind(json) == JSON_NULL)
        return 0;
    if (type_is_nested(type))
        return error_set(err, EINVAL, "%s has no single values", type_text(type).text);
    bool is_variant = type->kind == TYPE_VARIANT;
    if (!is_variant && value_check_json_kind(type, json_kind(json), err) < 0)
        return -1;
    SCOPED(buffer_free) struct buffer text = {0};
    SCOPED(buffer_free) struct buffer scratch = {0};
    if (is_variant)
        json_write(&text, json, JSON_COMPACT);
    else
        write_scalar_text(&text, json);
    struct value value;
    if (value_parse(&value, type, buffer_slice(&text), &scratch, err) < 0)
        return -1;
    *out = value_copy(type, &value, arena);
    return 0;
}
