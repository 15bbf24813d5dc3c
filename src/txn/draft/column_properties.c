#include "txn/draft/column_properties.h"

#include "txn/draft/retyped.h"

static const char *const prefixes[] = {
    "write.metadata.metrics.column.",         "write.parquet.bloom-filter-enabled.column.",
    "write.parquet.bloom-filter-fpp.column.", "write.parquet.bloom-filter-ndv.column.",
    "write.parquet.stats-enabled.column.",
};

static void follow_prefix(struct draft *draft, const struct schema *schema, const char *prefix)
{
    const struct metadata *view = draft_view(draft);
    SCOPED(strings_free) struct strings gone = {0};
    AUTO(json_free) struct json *moved = json_new_object();
    JSON_EACH (property, view->properties) {
        if (!text_starts_with(json_key(property), prefix))
            continue;
        const struct field *field = schema_find_name(
            view->schema, json_key(property) + strlen(prefix), NULL, &(struct error){0});
        if (!field)
            continue;
        AUTO(free) char *old_name = schema_name_of(view->schema, field->id);
        AUTO(free) char *name = schema_name_of(schema, field->id);
        if (text_equal(old_name, name) || (!name && retyped_is_recorded(view, field->id)))
            continue;
        strings_add(&gone, json_key(property));
        AUTO(free) char *key = name ? mem_printf("%s%s", prefix, name) : NULL;
        if (key)
            json_set(moved, key, json_copy(property));
    }
    for (size_t i = 0; i < gone.count; i++)
        if (!json_get(moved, gone.items[i]))
            edit_remove_property(draft_edit(draft), gone.items[i]);
    JSON_EACH (property, moved)
        edit_set_property(draft_edit(draft), json_key(property), json_string(property));
}

void column_properties_follow(struct draft *draft, const struct schema *schema)
{
    for (size_t i = 0; draft_view(draft)->schema && i < COUNT_OF(prefixes); i++)
        follow_prefix(draft, schema, prefixes[i]);
}
