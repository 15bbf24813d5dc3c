#include "model/name_mapping.h"

#include "base/map.h"

static int32_t entry_id(const struct json *entry)
{
    int32_t id;
    return json_int32(json_get(entry, "field-id"), &id) ? id : NO_FIELD_ID;
}

/* From each name on one level of a mapping to the first entry that has it. */
static struct map index_names(const struct json *mapping)
{
    struct map names = {0};
    JSON_EACH (entry, mapping) {
        JSON_EACH (name, json_get(entry, "names")) {
            if (json_string(name) && !map_get(&names, slice_of(json_string(name))))
                map_put(&names, slice_of(json_string(name)), entry);
        }
    }
    return names;
}

static const struct json *entry_for(const struct json *mapping, const struct map *names,
                                    const struct type *parent, const struct field *field)
{
    const struct json *entry = map_get(names, slice_of(field->name));
    /* Old writers had other names for a list's element. */
    return !entry && parent->kind == TYPE_LIST ? json_first(mapping) : entry;
}

void name_mapping_apply(const struct json *mapping, struct type *type)
{
    SCOPED(map_free) struct map names = index_names(mapping);
    for (size_t i = 0; i < type->field_count; i++) {
        struct field *field = &type->fields[i];
        const struct json *entry = entry_for(mapping, &names, type, field);
        field->id = entry_id(entry);
        name_mapping_apply(json_get(entry, "fields"), &field->type);
    }
}

static const struct json *entry_with_id(const struct json *mapping, int32_t id)
{
    JSON_EACH (entry, mapping)
        if (entry_id(entry) == id)
            return entry;
    return NULL;
}

void name_mapping_complete(const struct json *mapping, struct type *type)
{
    SCOPED(map_free) struct map names = index_names(mapping);
    for (size_t i = 0; i < type->field_count; i++) {
        struct field *field = &type->fields[i];
        if (field->id == NO_FIELD_ID) {
            int32_t id = entry_id(entry_for(mapping, &names, type, field));
            field->id = type_index_of_id(type, id) < 0 ? id : NO_FIELD_ID;
        }
        if (field->id != NO_FIELD_ID && field->type.field_count)
            name_mapping_complete(json_get(entry_with_id(mapping, field->id), "fields"),
                                  &field->type);
    }
}

static struct json *update_level(const struct json *mapping, const struct type *type);

static void update_entry(struct json *entry, const struct field *field, const struct map *names)
{
    if (json_kind(json_get(entry, "names")) != JSON_ARRAY)
        json_set(entry, "names", json_new_array());
    if (!map_get(names, slice_of(field->name)))
        json_push(json_edit(entry, "names"), json_new_string(field->name));
    if (field->type.field_count)
        json_set(entry, "fields", update_level(json_get(entry, "fields"), &field->type));
}

static struct json *update_level(const struct json *mapping, const struct type *type)
{
    SCOPED(map_free) struct map names = index_names(mapping);
    AUTO(free) bool *is_mapped = mem_zalloc(type->field_count, sizeof *is_mapped);
    struct json *updated = json_new_array();
    JSON_EACH (old, mapping) {
        struct json *entry = json_push(updated, json_copy(old));
        int index = type_index_of_id(type, entry_id(old));
        if (index >= 0 && !is_mapped[index]) {
            is_mapped[index] = true;
            update_entry(entry, &type->fields[index], &names);
        }
    }
    for (size_t i = 0; i < type->field_count; i++) {
        if (is_mapped[i])
            continue;
        struct json *entry = json_push(updated, json_new_object());
        json_set_int(entry, "field-id", type->fields[i].id);
        update_entry(entry, &type->fields[i], &names);
    }
    return updated;
}

struct json *name_mapping_update(const struct json *mapping, const struct schema *schema)
{
    return update_level(mapping, &schema->root);
}
