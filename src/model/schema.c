#include "model/schema.h"

#include "base/limits.h"
#include "base/map.h"

struct schema *schema_new(const struct type *root)
{
    struct schema *schema = NEW(struct schema);
    schema->root = root ? type_copy(root, &schema->arena) : (struct type){.kind = TYPE_STRUCT};
    return schema;
}

struct schema *schema_copy(const struct schema *schema)
{
    struct schema *copy = schema_new(&schema->root);
    copy->id = schema->id;
    copy->identifier_ids = ARENA_NEW(&copy->arena, int32_t, schema->identifier_count);
    for (size_t i = 0; i < schema->identifier_count; i++)
        copy->identifier_ids[copy->identifier_count++] = schema->identifier_ids[i];
    return copy;
}

static int fill_from_json(struct schema *schema, const struct json *json, struct error *err)
{
    if (json_kind(json_get(json, "schema-id")) != JSON_NULL &&
        json_need_int32(json, "schema-id", &schema->id, err) < 0)
        return -1;
    if (type_from_json(&schema->root, json, TYPE_FROM_METADATA, &schema->arena, err) < 0)
        return -1;
    if (schema->root.kind != TYPE_STRUCT)
        return error_set(err, EINVAL, "a schema must be a struct");
    const struct json *identifiers = json_get(json, "identifier-field-ids");
    schema->identifier_ids = ARENA_NEW(&schema->arena, int32_t, json_count(identifiers));
    JSON_EACH (id, identifiers)
        if (!json_int32(id, &schema->identifier_ids[schema->identifier_count++]))
            return error_set(err, EINVAL, "\"identifier-field-ids\" must hold field ids");
    return schema_check(schema, err);
}

struct schema *schema_from_json(const struct json *json, struct error *err)
{
    AUTO(schema_unref) struct schema *schema = schema_new(NULL);
    return fill_from_json(schema, json, err) < 0 ? NULL : TAKE(schema);
}

struct schema *schema_select(const struct schema *schema, const int32_t *ids, size_t count)
{
    struct schema *part = schema_new(NULL);
    part->id = schema->id;
    part->root.fields = ARENA_NEW(&part->arena, struct field, MIN(count, schema->root.field_count));
    for (size_t i = 0; i < schema->root.field_count && part->root.field_count < count; i++) {
        const struct field *field = &schema->root.fields[i];
        bool wanted = false;
        for (size_t k = 0; k < count && !wanted; k++)
            wanted = field->id == ids[k] || type_find_id(&field->type, ids[k]);
        if (wanted)
            part->root.fields[part->root.field_count++] = field_copy(field, &part->arena);
    }
    return part;
}

const struct schema *schema_ref(const struct schema *schema)
{
    refcount_add(&schema->refs);
    return schema;
}

void schema_unref(const struct schema *schema)
{
    if (!schema || !refcount_drop(&schema->refs))
        return;
    struct schema *owned = (struct schema *)schema;
    arena_free(&owned->arena);
    free(owned);
}

struct json *schema_to_json(const struct schema *schema)
{
    struct json *json = type_to_json(&schema->root);
    json_set_int(json, "schema-id", schema->id);
    if (schema->identifier_count) {
        struct json *ids = json_set(json, "identifier-field-ids", json_new_array());
        for (size_t i = 0; i < schema->identifier_count; i++)
            json_push(ids, json_new_int(schema->identifier_ids[i]));
    }
    return json;
}

static int check_fields(const struct type *type, int depth, struct map *ids, struct error *err)
{
    if (type_is_nested(type) && depth >= LIMIT_TYPE_DEPTH)
        return error_set(err, EFBIG, "types nest deeper than the limit of %d levels",
                         LIMIT_TYPE_DEPTH);
    SCOPED(map_free) struct map names = {0};
    for (size_t i = 0; i < type->field_count; i++) {
        const struct field *field = &type->fields[i];
        if (map_put(&names, slice_of(field->name), field))
            return error_set(err, EINVAL, "two columns are named \"%.100s\"", field->name);
        if (map_put(ids, (struct slice){(const char *)&field->id, sizeof(field->id)}, field))
            return error_set(err, EINVAL, "two columns have the id %d", field->id);
        if (ids->count > LIMIT_COLUMNS)
            return error_set(err, EFBIG, "more than the limit of %d columns", LIMIT_COLUMNS);
        if (check_fields(&field->type, depth + 1, ids, err) < 0)
            return -1;
    }
    return 0;
}

int schema_check(const struct schema *schema, struct error *err)
{
    SCOPED(map_free) struct map ids = {0};
    return check_fields(&schema->root, 0, &ids, err);
}

/* `hash` is FNV-1a of the path so far, which stands in for a string that could be very long. */
static int check_paths(const struct type *type, uint64_t hash, struct map *paths,
                       struct arena *arena, struct error *err)
{
    const uint64_t prime = 0x100000001b3;
    for (size_t i = 0; i < type->field_count; i++) {
        const struct field *field = &type->fields[i];
        uint64_t *path = ARENA_NEW(arena, uint64_t, 1);
        *path = (hash ^ '.') * prime;
        for (const char *at = field->name; *at; at++)
            *path = (*path ^ (uint8_t)*at) * prime;
        const struct field *other =
            map_put(paths, (struct slice){(const char *)path, sizeof *path}, field);
        if (other)
            return error_set(err, EINVAL,
                             "the columns \"%.100s\" and \"%.100s\" have the same dotted name, "
                             "which Iceberg does not allow; rename one",
                             other->name, field->name);
        if (check_paths(&field->type, *path, paths, arena, err) < 0)
            return -1;
    }
    return 0;
}

int schema_check_new(const struct schema *schema, struct error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    SCOPED(map_free) struct map paths = {0};
    if (schema_check(schema, err) < 0)
        return -1;
    return check_paths(&schema->root, 0xcbf29ce484222325, &paths, &arena, err);
}

bool schema_is_identifier(const struct schema *schema, int32_t id)
{
    for (size_t i = 0; i < schema->identifier_count; i++)
        if (schema->identifier_ids[i] == id)
            return true;
    return false;
}

bool schema_same(const struct schema *a, const struct schema *b)
{
    if (a->identifier_count != b->identifier_count)
        return false;
    for (size_t i = 0; i < a->identifier_count; i++)
        if (!schema_is_identifier(b, a->identifier_ids[i]))
            return false;
    return type_equal(&a->root, &b->root);
}

const struct field *schema_find_id(const struct schema *schema, int32_t id)
{
    return type_find_id(&schema->root, id);
}

static bool lies_in_structs(const struct type *type, int32_t id)
{
    for (size_t i = 0; type->kind == TYPE_STRUCT && i < type->field_count; i++)
        if (type->fields[i].id == id || lies_in_structs(&type->fields[i].type, id))
            return true;
    return false;
}

bool schema_has_one_value(const struct schema *schema, int32_t id)
{
    return lies_in_structs(&schema->root, id);
}

struct search {
    bool (*same_name)(struct slice a, struct slice b);
    const struct field *found;
    const struct type *parent;
    size_t matches;
};

/* A name may itself hold dots, so every way of splitting the path is tried, the whole one first. */
static void search_path(struct search *search, const struct type *type, struct slice path)
{
    for (size_t i = 0; i < type->field_count; i++) {
        if (search->same_name(path, slice_of(type->fields[i].name)) && search->matches++ == 0) {
            search->found = &type->fields[i];
            search->parent = type;
        }
    }
    for (size_t dot = 0; dot < path.size; dot++) {
        for (size_t i = 0; path.data[dot] == '.' && i < type->field_count; i++)
            if (search->same_name((struct slice){path.data, dot}, slice_of(type->fields[i].name)))
                search_path(search, &type->fields[i].type,
                            (struct slice){path.data + dot + 1, path.size - dot - 1});
    }
    /* As in Java, `points.x` is short for `points.element.x`. */
    if (!search->matches && (type->kind == TYPE_LIST || type->kind == TYPE_MAP)) {
        const struct type *inner = &type->fields[type->field_count - 1].type;
        if (inner->kind == TYPE_STRUCT)
            search_path(search, inner, path);
    }
}

const struct field *schema_find_name(const struct schema *schema, const char *name,
                                     const struct type **parent, struct error *err)
{
    struct search search = {.same_name = slice_equal};
    search_path(&search, &schema->root, slice_of(name));
    if (!search.matches) {
        search.same_name = utf8_equal_ignoring_case;
        search_path(&search, &schema->root, slice_of(name));
        if (search.matches != 1) {
            error_fill(err, ENOENT, "there is no column \"%.200s\"%s", name,
                       search.matches ? ", and several differ from it only by case" : "");
            return NULL;
        }
    }
    if (parent)
        *parent = search.parent;
    return search.found;
}

static char *name_below(const struct type *type, int32_t id)
{
    for (size_t i = 0; i < type->field_count; i++) {
        const struct field *field = &type->fields[i];
        if (field->id == id)
            return mem_strdup(field->name);
        AUTO(free) char *rest = name_below(&field->type, id);
        if (rest)
            return mem_printf("%s.%s", field->name, rest);
    }
    return NULL;
}

char *schema_name_of(const struct schema *schema, int32_t id)
{
    return name_below(&schema->root, id);
}
