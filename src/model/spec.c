#include "model/spec.h"

#include "base/clock.h"
#include "base/limits.h"
#include "model/value_text.h"

struct spec *spec_new(void)
{
    return NEW(struct spec);
}

static void add_field(struct spec *spec, const struct partition_field *field)
{
    spec->fields = mem_resize(spec->fields, spec->field_count + 1, sizeof(*spec->fields));
    struct partition_field *added = &spec->fields[spec->field_count++];
    *added = *field;
    added->name = arena_strdup(&spec->arena, field->name);
    added->transform_text = arena_strdup(&spec->arena, field->transform_text);
    added->source_ids = arena_strdup(&spec->arena, field->source_ids);
    added->source_type = type_copy(&field->source_type, &spec->arena);
    added->result_type = transform_result_type(added->transform, &added->source_type);
}

void spec_add_field(struct spec *spec, int32_t source_id, int32_t field_id, const char *name,
                    struct transform transform)
{
    AUTO(free) char *text = transform_to_text(transform);
    add_field(spec, &(struct partition_field){source_id, field_id, name, transform, text,
                                              .source_type.kind = TYPE_UNKNOWN});
}

struct spec *spec_copy(const struct spec *spec)
{
    struct spec *copy = spec_new();
    copy->id = spec->id;
    for (size_t i = 0; i < spec->field_count; i++)
        add_field(copy, &spec->fields[i]);
    return copy;
}

static int add_field_from_json(struct spec *spec, const struct json *json, struct error *err)
{
    struct partition_field field = {
        .field_id = FIRST_PARTITION_FIELD_ID + (int32_t)spec->field_count,
        .source_type.kind = TYPE_UNKNOWN,
    };
    if (!(field.name = json_need_string(json, "name", err)) ||
        !(field.transform_text = json_need_string(json, "transform", err)) ||
        (json_get(json, "field-id") && json_need_int32(json, "field-id", &field.field_id, err) < 0))
        return -1;
    const struct json *sources = json_get(json, "source-ids");
    if (!json_int32(json_first(sources), &field.source_id) &&
        json_need_int32(json, "source-id", &field.source_id, err) < 0)
        return -1;
    AUTO(free) char *source_ids = json_count(sources) > 1 ? json_to_text(sources) : NULL;
    field.source_ids = source_ids;
    field.transform = source_ids ? (struct transform){TRANSFORM_UNKNOWN, 0}
                                 : transform_parse(field.transform_text);
    add_field(spec, &field);
    return 0;
}

struct spec *spec_from_json(const struct json *json, struct error *err)
{
    AUTO(spec_unref) struct spec *spec = spec_new();
    const struct json *fields = json;
    if (json_kind(json) != JSON_ARRAY) {
        fields = json_need(json, "fields", JSON_ARRAY, err);
        if (!fields ||
            (json_get(json, "spec-id") && json_need_int32(json, "spec-id", &spec->id, err) < 0))
            return NULL;
    }
    if (json_count(fields) > LIMIT_COLUMNS) {
        error_fill(err, EFBIG, "more than the limit of %d partition fields", LIMIT_COLUMNS);
        return NULL;
    }
    JSON_EACH (field, fields) {
        if (add_field_from_json(spec, field, err) < 0) {
            error_prepend(err, "partition field %zu", spec->field_count + 1);
            return NULL;
        }
    }
    return TAKE(spec);
}

void spec_bind(struct spec *spec, const struct schema *schema)
{
    for (size_t i = 0; i < spec->field_count; i++) {
        struct partition_field *field = &spec->fields[i];
        const struct field *source = schema_find_id(schema, field->source_id);
        if (!source || type_is_nested(&source->type))
            continue;
        field->source_type = type_copy(&source->type, &spec->arena);
        field->result_type = transform_result_type(field->transform, &field->source_type);
    }
}

const struct spec *spec_ref(const struct spec *spec)
{
    refcount_add(&spec->refs);
    return spec;
}

void spec_unref(const struct spec *spec)
{
    if (!spec || !refcount_drop(&spec->refs))
        return;
    struct spec *owned = (struct spec *)spec;
    arena_free(&owned->arena);
    free(owned->fields);
    free(owned);
}

struct json *spec_to_json(const struct spec *spec)
{
    struct json *json = json_new_object();
    json_set_int(json, "spec-id", spec->id);
    struct json *fields = json_set(json, "fields", json_new_array());
    for (size_t i = 0; i < spec->field_count; i++) {
        const struct partition_field *field = &spec->fields[i];
        struct json *item = json_push(fields, json_new_object());
        json_set_string(item, "name", field->name);
        json_set_string(item, "transform", field->transform_text);
        struct error ignored; /* the text came from json_to_text */
        if (field->source_ids)
            json_set(item, "source-ids", json_parse(slice_of(field->source_ids), &ignored));
        else
            json_set_int(item, "source-id", field->source_id);
        json_set_int(item, "field-id", field->field_id);
    }
    return json;
}

bool spec_same(const struct spec *a, const struct spec *b)
{
    if (a->field_count != b->field_count)
        return false;
    for (size_t i = 0; i < a->field_count; i++) {
        const struct partition_field *x = &a->fields[i], *y = &b->fields[i];
        if (x->source_id != y->source_id || x->field_id != y->field_id ||
            !text_equal(x->name, y->name) || !text_equal(x->transform_text, y->transform_text))
            return false;
    }
    return true;
}

bool spec_is_unpartitioned(const struct spec *spec)
{
    for (size_t i = 0; i < spec->field_count; i++)
        if (spec->fields[i].transform.kind != TRANSFORM_VOID)
            return false;
    return true;
}

void spec_add_partition_key(struct buffer *key, const struct spec *spec,
                            const struct value *partition)
{
    buffer_add(key, &spec->id, sizeof(spec->id));
    for (size_t i = 0; i < spec->field_count; i++)
        value_add_key(key, &spec->fields[i].result_type, &partition[i]);
}

void partition_write_text(struct buffer *out, const struct partition_field *field,
                          const struct value *value)
{
    enum transform_kind kind = field->transform.kind;
    if (value->is_null) {
        buffer_add_text(out, "null");
    } else if (kind == TRANSFORM_YEAR) {
        buffer_printf(out, "%04lld", 1970LL + (int32_t)value->integer);
    } else if (kind == TRANSFORM_MONTH) {
        int64_t months = (int32_t)value->integer, years = floor_div(months, 12);
        buffer_printf(out, "%04lld-%02d", 1970LL + years, (int)(months - years * 12 + 1));
    } else if (kind == TRANSFORM_HOUR) {
        int64_t hours = (int32_t)value->integer, days = floor_div(hours, 24);
        struct civil_date date = civil_from_days(days);
        buffer_printf(out, "%04lld-%02d-%02d-%02d", (long long)date.year, date.month, date.day,
                      (int)(hours - days * 24));
    } else if (field->result_type.kind >= TYPE_UNKNOWN) {
        buffer_add_hex(out, value->bytes);
    } else {
        value_write_text(out, &field->result_type, value);
    }
}

/* Reads `count` numbers joined by dashes; the first is a year, which may be negative. */
static bool parse_dashed(struct slice text, int64_t *numbers, size_t count)
{
    size_t start = 0;
    for (size_t i = 0; i < count; i++) {
        size_t end = start + 1;
        while (end < text.size && text.data[end] != '-')
            end++;
        if (end > text.size || end - start > 9 || (i == 0 && end < 4) ||
            !slice_to_int64((struct slice){text.data + start, end - start}, &numbers[i]))
            return false;
        start = end + 1;
    }
    return start > text.size;
}

int partition_parse_text(struct value *out, const struct partition_field *field, struct slice text,
                         struct buffer *scratch, struct error *err)
{
    enum transform_kind kind = field->transform.kind;
    if (kind != TRANSFORM_YEAR && kind != TRANSFORM_MONTH && kind != TRANSFORM_HOUR)
        return value_parse(out, &field->result_type, text, scratch, err);

    int64_t parts[] = {0, 1, 1, 0};
    size_t count = kind == TRANSFORM_YEAR ? 1 : kind == TRANSFORM_MONTH ? 2 : 4;
    bool valid = parse_dashed(text, parts, count);
    struct civil_date date = {parts[0], (int)parts[1], (int)parts[2]};
    if (valid && civil_date_exists(date) && parts[3] >= 0 && parts[3] < 24) {
        int64_t years = date.year - 1970;
        *out = (struct value){.integer = kind == TRANSFORM_YEAR ? years
                                         : kind == TRANSFORM_MONTH
                                             ? years * 12 + date.month - 1
                                             : days_from_civil(date) * 24 + parts[3]};
        if (out->integer == (int32_t)out->integer)
            return 0;
    }
    return error_set(err, EINVAL, "\"%.*s\" is no %s; write it as %.*s",
                     SLICE_ARGS(utf8_truncate(text, 80)), field->transform_text,
                     (int)(1 + 3 * count), "2026-01-05-10");
}

int spec_index_of_equal(const struct spec *spec, const struct partition_field *field)
{
    for (size_t i = 0; spec && i < spec->field_count; i++)
        if (spec->fields[i].source_id == field->source_id &&
            text_equal(spec->fields[i].transform_text, field->transform_text))
            return (int)i;
    return -1;
}
