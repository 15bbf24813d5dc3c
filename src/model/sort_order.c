#include "model/sort_order.h"

int32_t metadata_sort_order_id(const struct metadata *metadata)
{
    int32_t id;
    return json_int32(json_get(metadata->other, KEY_DEFAULT_SORT_ORDER), &id) ? id : 0;
}

const struct json *metadata_sort_order_json(const struct metadata *metadata, int32_t id)
{
    JSON_EACH (order, json_get(metadata->other, KEY_SORT_ORDERS)) {
        int32_t its_id;
        if (json_int32(json_get(order, "order-id"), &its_id) && its_id == id)
            return order;
    }
    return NULL;
}

static bool read_field(struct sort_field *out, const struct json *json)
{
    const char *transform = json_string(json_get(json, "transform"));
    const char *direction = json_string(json_get(json, "direction"));
    const char *nulls = json_string(json_get(json, "null-order"));
    if (!transform || !json_int32(json_get(json, "source-id"), &out->source_id))
        return false;
    out->transform = transform_parse(transform);
    out->descending = text_equal(direction, "desc");
    out->nulls_first = text_equal(nulls, "nulls-first");
    return out->transform.kind != TRANSFORM_UNKNOWN &&
           (out->descending || text_equal(direction, "asc")) &&
           (out->nulls_first || text_equal(nulls, "nulls-last"));
}

struct sort_order metadata_sort_order(const struct metadata *metadata, int32_t id)
{
    struct sort_order order = {.id = id};
    JSON_EACH (field, json_get(metadata_sort_order_json(metadata, id), "fields"))
        if (order.field_count == LIMIT_SORT_FIELDS ||
            !read_field(&order.fields[order.field_count++], field))
            return (struct sort_order){0};
    return order;
}

struct sort_order metadata_default_sort_order(const struct metadata *metadata)
{
    return metadata_sort_order(metadata, metadata_sort_order_id(metadata));
}

struct json *sort_order_to_json(const struct sort_order *order)
{
    struct json *json = json_new_object();
    json_set_int(json, "order-id", order->id);
    struct json *fields = json_set(json, "fields", json_new_array());
    for (size_t i = 0; i < order->field_count; i++) {
        const struct sort_field *field = &order->fields[i];
        struct json *item = json_push(fields, json_new_object());
        AUTO(free) char *transform = transform_to_text(field->transform);
        json_set_string(item, "transform", transform);
        json_set_int(item, "source-id", field->source_id);
        json_set_string(item, "direction", field->descending ? "desc" : "asc");
        json_set_string(item, "null-order", field->nulls_first ? "nulls-first" : "nulls-last");
    }
    return json;
}

bool sort_order_same(const struct sort_order *a, const struct sort_order *b)
{
    if (a->field_count != b->field_count)
        return false;
    for (size_t i = 0; i < a->field_count; i++) {
        const struct sort_field *left = &a->fields[i], *right = &b->fields[i];
        if (left->source_id != right->source_id ||
            !transform_equal(left->transform, right->transform) ||
            left->descending != right->descending || left->nulls_first != right->nulls_first)
            return false;
    }
    return true;
}

bool sort_order_applies(const struct sort_order *order, const struct schema *schema)
{
    for (size_t i = 0; i < order->field_count; i++) {
        const struct sort_field *field = &order->fields[i];
        const struct field *source = schema_find_id(schema, field->source_id);
        if (!source || !schema_has_one_value(schema, source->id) ||
            source->type.kind >= TYPE_UNKNOWN ||
            !transform_accepts(field->transform, &source->type))
            return false;
    }
    return order->field_count;
}
