/* A variant or a geometry, as text, as bytes and shredded. What is shown must read back the same.
 */
#include "base/limits.h"
#include "model/geometry.h"
#include "model/value_text.h"
#include "model/variant.h"
#include "model/variant_column.h"
#include "tests/fuzz/fuzz.h"

static const struct type variant = {.kind = TYPE_VARIANT}, geometry = {.kind = TYPE_GEOMETRY};

static void check_text(const struct type *type, struct slice text, bool must_parse)
{
    SCOPED(buffer_free) struct buffer bytes = {0};
    SCOPED(buffer_free) struct buffer first = {0};
    SCOPED(buffer_free) struct buffer second = {0};
    struct value value;
    if (value_try_parse(&value, type, text, &bytes)) {
        if (must_parse)
            abort();
        return;
    }
    struct error err;
    if (type == &variant ? variant_check(value.bytes, &(size_t){SIZE_MAX}, &err) < 0
                         : !geometry_is_valid(value.bytes))
        abort();
    value_write_text(&first, type, &value);
    if (value_try_parse(&value, type, buffer_slice(&first), &bytes))
        abort();
    value_write_text(&second, type, &value);
    if (!slice_equal(buffer_slice(&first), buffer_slice(&second)))
        abort();
}

/* The input is both parts of a variant, beside a shredded field. */
static void check_shredded(struct slice bytes)
{
    static struct field leaf[] = {{.name = "value", .type.kind = TYPE_BINARY}};
    static struct field object[] = {
        {.name = "a", .type = {TYPE_STRUCT, .fields = leaf, .field_count = 1}}};
    static struct field parts[] = {
        {.name = "metadata", .type.kind = TYPE_BINARY},
        {.name = "value", .type.kind = TYPE_BINARY},
        {.name = "typed_value", .type = {TYPE_STRUCT, .fields = object, .field_count = 1}}};
    static const struct type stored = {TYPE_STRUCT, .fields = parts, .field_count = 3};
    struct variant_keys keys;
    if (!variant_keys_read(&keys, bytes))
        return;
    SCOPED(column_free) struct column in;
    SCOPED(column_free) struct column out;
    column_init(&in, &stored);
    column_init(&out, &variant);
    struct value value = {.bytes = slice_after(bytes, keys.size)};
    struct column *typed = &in.children[2];
    column_append_value(&in.children[0], &(struct value){.bytes = bytes});
    column_append_value(&in.children[1], &value);
    column_append_value(&typed->children[0].children[0], &value);
    column_end_nested(&typed->children[0]);
    column_end_nested(typed);
    column_end_nested(&in);
    struct error err;
    variant_column_assemble(&in, &out, &(size_t){0}, &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice input = {(const char *)data, size};
    SCOPED(buffer_free) struct buffer text = {0};
    struct error err;
    if (utf8_valid_prefix(input) == size) {
        check_text(&variant, input, false);
        check_text(&geometry, input, false);
    }
    if (geometry_is_valid(input)) {
        geometry_write_text(&text, input);
        check_text(&geometry, buffer_slice(&text), true);
    }
    text.size = 0;
    if (variant_check(input, &(size_t){MIB}, &err) == 0) {
        variant_write_json(&text, input);
        SCOPED(json_scan_free) struct json_scan scan = json_scan_begin(buffer_slice(&text));
        if (json_scan_skip(&scan, NULL, &err) < 0 || json_scan_end(&scan, &err) < 0)
            abort();
    }
    check_shredded(input);
    return 0;
}
