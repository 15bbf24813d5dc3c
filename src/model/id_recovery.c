#include "model/id_recovery.h"

/* The fields of one struct of the file. */
struct level {
    const struct metadata *metadata;
    const struct json *mapping; /* of this level, or NULL */
    int32_t parent_id;          /* NO_FIELD_ID at the top */
    struct type *type;
};

/* The search for one field's id. */
struct search {
    const struct level *level;
    const char *name;
    bool exactly;
    int32_t id;
    bool is_ambiguous;
};

static int32_t entry_id(const struct json *entry)
{
    int32_t id;
    return json_int32(json_get(entry, "field-id"), &id) ? id : NO_FIELD_ID;
}

static bool is_named(const struct search *search, const char *name)
{
    return name &&
           (search->exactly ? text_equal(name, search->name)
                            : utf8_equal_ignoring_case(slice_of(name), slice_of(search->name)));
}

static void consider(struct search *search, int32_t id)
{
    if (type_index_of_id(search->level->type, id) >= 0)
        return;
    search->is_ambiguous |= search->id != NO_FIELD_ID && search->id != id;
    search->id = id;
}

/* Whether the mapping has the name. An entry without an id leaves a column out on purpose. */
static bool search_mapping(struct search *search)
{
    bool found = false;
    JSON_EACH (entry, search->level->mapping) {
        JSON_EACH (name, json_get(entry, "names")) {
            found |= is_named(search, json_string(name));
            if (is_named(search, json_string(name)) && entry_id(entry) != NO_FIELD_ID)
                consider(search, entry_id(entry));
        }
    }
    return found;
}

static const struct type *level_in(const struct level *level, const struct schema *schema)
{
    if (level->parent_id == NO_FIELD_ID)
        return &schema->root;
    const struct field *parent = schema_find_id(schema, level->parent_id);
    return parent ? &parent->type : NULL;
}

static void search_schemas(struct search *search)
{
    const struct metadata *metadata = search->level->metadata;
    for (size_t i = 0; i < metadata->schemas.count; i++) {
        const struct type *type = level_in(search->level, metadata->schemas.items[i]);
        for (size_t j = 0; type && j < type->field_count; j++)
            if (is_named(search, type->fields[j].name))
                consider(search, type->fields[j].id);
    }
}

/* Schemas are numbered from 0, so a gap shows that one was removed. */
static bool has_all_schemas(const struct metadata *metadata)
{
    for (size_t i = 0; i < metadata->schemas.count; i++)
        if ((size_t)metadata->schemas.items[i]->id >= metadata->schemas.count)
            return false;
    return true;
}

static int recover_names(const struct level *level, bool exactly, const char **recovered,
                         struct error *err)
{
    for (size_t i = 0; i < level->type->field_count; i++) {
        struct field *field = &level->type->fields[i];
        if (field->id != NO_FIELD_ID)
            continue;
        struct search search = {level, field->name, exactly, NO_FIELD_ID, false};
        if (!search_mapping(&search)) {
            search_schemas(&search);
            search.is_ambiguous |= search.id != NO_FIELD_ID && !has_all_schemas(level->metadata);
        }
        if (search.is_ambiguous)
            return error_set(err, EIO,
                             "it has no field ids for \"%s\", a name that several columns may have "
                             "had, and " PROPERTY_NAME_MAPPING " does not say which is meant",
                             field->name);
        field->id = search.id;
        if (search.id != NO_FIELD_ID)
            *recovered = field->name;
    }
    return 0;
}

static bool is_partition_source(const struct metadata *metadata, int32_t id)
{
    for (size_t i = 0; i < metadata->specs.count; i++)
        for (size_t j = 0; j < metadata->specs.items[i]->field_count; j++)
            if (metadata->specs.items[i]->fields[j].source_id == id)
                return true;
    return false;
}

/*
 * A column that the table does not know is left out. But if the file also lacks one that the table
 * has had from the start, and no mapping vouches for that, they may be the same.
 */
static int check_nothing_is_lost(const struct level *level, struct error *err)
{
    const struct type *type = level->type;
    int stray = type_index_of_id(type, NO_FIELD_ID);
    const struct type *first = level_in(level, level->metadata->schemas.items[0]);
    if (stray < 0 || !first)
        return 0;
    bool is_vouched_for = false;
    for (size_t i = 0; level->mapping && i < type->field_count; i++)
        is_vouched_for |= type->fields[i].id != NO_FIELD_ID;
    for (size_t i = 0; !is_vouched_for && i < first->field_count; i++)
        if (type_index_of_id(type, first->fields[i].id) < 0 &&
            !is_partition_source(level->metadata, first->fields[i].id))
            return error_set(
                err, EIO,
                "it has no field ids for \"%s\" and no column \"%s\", and " PROPERTY_NAME_MAPPING
                " does not say whether they are the same",
                type->fields[stray].name, first->fields[i].name);
    return 0;
}

/* The items of lists and maps go by position. */
static void recover_items(const struct level *level)
{
    const struct field *known = metadata_find_field(level->metadata, level->parent_id);
    for (size_t i = 0;
         known && known->type.kind == level->type->kind && i < known->type.field_count; i++)
        if (level->type->fields[i].id == NO_FIELD_ID)
            level->type->fields[i].id = known->type.fields[i].id;
}

static const struct json *mapping_below(const struct json *mapping, int32_t id)
{
    JSON_EACH (entry, mapping)
        if (entry_id(entry) == id)
            return json_get(entry, "fields");
    return NULL;
}

static int recover_level(const struct level *level, const char **recovered, struct error *err)
{
    if (level->type->kind != TYPE_STRUCT)
        recover_items(level);
    else if (recover_names(level, true, recovered, err) < 0 ||
             recover_names(level, false, recovered, err) < 0 ||
             check_nothing_is_lost(level, err) < 0)
        return -1;
    for (size_t i = 0; i < level->type->field_count; i++) {
        struct field *field = &level->type->fields[i];
        if (field->id == NO_FIELD_ID || !type_find_id(&field->type, NO_FIELD_ID))
            continue;
        const struct level below = {level->metadata, mapping_below(level->mapping, field->id),
                                    field->id, &field->type};
        if (recover_level(&below, recovered, err) < 0)
            return -1;
    }
    return 0;
}

int id_recovery_apply(const struct metadata *metadata, const struct json *mapping,
                      struct type *type, const char **recovered, struct error *err)
{
    return recover_level(&(struct level){metadata, mapping, NO_FIELD_ID, type}, recovered, err);
}
