/* Types to and from Iceberg's JSON. */
#include "model/type.h"

#include <strings.h>

#include "base/limits.h"
#include "model/default_value.h"

/* The keys under which a list or a map describes one of its fields. */
struct slot {
    const char *name, *id_key, *required_key;
};

static const struct slot slots[] = {
    {"element", "element-id", "element-required"},
    {"key", "key-id", NULL},
    {"value", "value-id", "value-required"},
};

static const struct slot *slots_of(enum type_kind kind)
{
    return kind == TYPE_LIST ? &slots[0] : &slots[1];
}

struct parser {
    enum type_source source;
    struct arena *arena;
    struct error *err;
};

/* Reads "<name><open>a, b<close>" with `count` numbers. */
static bool parse_parameters(const char *text, const char *name, const char brackets[2],
                             int64_t *numbers, size_t count)
{
    size_t name_length = strlen(name);
    if (strncasecmp(text, name, name_length) != 0)
        return false;
    text += name_length + strspn(text + name_length, " ");
    if (*text != brackets[0])
        return false;
    for (size_t i = 0; i < count; i++) {
        const char *end = strchr(++text, i + 1 < count ? ',' : brackets[1]);
        if (!end || !slice_to_int64(slice_trim((struct slice){text, end - text}), &numbers[i]))
            return false;
        text = end;
    }
    return text[1] == '\0';
}

static int parse_primitive(const struct parser *parser, struct type *out, const char *text)
{
    int64_t numbers[2];
    if (parse_parameters(text, "decimal", "()", numbers, 2)) {
        if (numbers[0] < 1 || numbers[0] > DECIMAL_MAX_PRECISION || numbers[1] < 0 ||
            numbers[1] > (parser->source == TYPE_FROM_USER ? numbers[0] : DECIMAL_MAX_PRECISION))
            return error_set(
                parser->err, EINVAL,
                "%s is no type: the precision is 1 to 38, the scale 0 to the precision", text);
        *out = (struct type){TYPE_DECIMAL, .precision = (int)numbers[0], .scale = (int)numbers[1]};
        return 0;
    }
    if (parse_parameters(text, "fixed", "[]", numbers, 1)) {
        if (numbers[0] < 1 || numbers[0] > LIMIT_FIXED_BYTES)
            return error_set(parser->err, numbers[0] < 1 ? EINVAL : EFBIG,
                             "%s: the length must be 1 to %d", text, LIMIT_FIXED_BYTES);
        *out = (struct type){TYPE_FIXED, .length = (int)numbers[0]};
        return 0;
    }
    for (enum type_kind kind = TYPE_BOOLEAN; kind <= TYPE_VARIANT; kind++) {
        if (kind != TYPE_DECIMAL && kind != TYPE_FIXED && !strcasecmp(text, type_kind_name(kind))) {
            *out = (struct type){.kind = kind};
            return 0;
        }
    }
    if (type_parse_geospatial(out, text, parser->arena))
        return 0;
    if (parser->source == TYPE_FROM_USER)
        return error_set(
            parser->err, EINVAL,
            "\"%.100s\" is no type; there are boolean, int, long, float, double, "
            "decimal(P,S), date, time, timestamp, timestamptz, string, uuid, fixed[L], "
            "binary, and objects for struct, list and map; format v3 adds timestamp_ns, "
            "timestamptz_ns, unknown, variant, geometry(C) and geography(C,A)",
            text);
    *out = (struct type){TYPE_OPAQUE, .spelling = arena_strdup(parser->arena, text)};
    return 0;
}

/* `known` is a list of keys, each with a space on both sides. */
static int check_keys(const struct parser *parser, const struct json *json, const char *known)
{
    if (parser->source != TYPE_FROM_USER)
        return 0;
    JSON_EACH (member, json) {
        AUTO(free) char *word = mem_printf(" %s ", json_key(member));
        if (strchr(json_key(member), ' ') || !strstr(known, word))
            return error_set(parser->err, EINVAL, "unknown key \"%.100s\"; the keys here are:%.*s",
                             json_key(member), (int)strlen(known) - 1, known);
    }
    return 0;
}

static int parse_type(const struct parser *parser, struct type *out, const struct json *json,
                      int depth);

/* What a struct's field and a slot have in common. */
static int parse_field_core(const struct parser *parser, struct field *out, const struct json *json,
                            const struct slot *keys, int depth)
{
    out->id = NO_FIELD_ID;
    if ((parser->source == TYPE_FROM_METADATA || json_get(json, keys->id_key)) &&
        json_need_int32(json, keys->id_key, &out->id, parser->err) < 0)
        return -1;
    const struct json *required = keys->required_key ? json_get(json, keys->required_key) : NULL;
    if (required && !json_need(json, keys->required_key, JSON_BOOL, parser->err))
        return -1;
    out->required = !keys->required_key || json_is_true(required);
    if (!json_get(json, keys->name))
        return error_set(parser->err, EINVAL, "\"%s\" is missing", keys->name);
    return parse_type(parser, &out->type, json_get(json, keys->name), depth);
}

static const char *default_text(const struct parser *parser, const struct json *value)
{
    if (json_kind(value) == JSON_NULL)
        return NULL;
    AUTO(free) char *text = json_to_text(value);
    return arena_strdup(parser->arena, text);
}

/* Iceberg's own two keys are taken as well, so that the fields of a schema.json can be given. */
static int parse_user_defaults(const struct parser *parser, struct field *out,
                               const struct json *json)
{
    if (parser->source != TYPE_FROM_USER)
        return 0;
    const struct json *given = json_get(json, "default");
    if (default_from_user(&out->write_default, &out->type,
                          given ? given : json_get(json, "write-default"), parser->arena,
                          parser->err) < 0)
        return -1;
    return default_from_user(&out->initial_default, &out->type, json_get(json, "initial-default"),
                             parser->arena, parser->err);
}

static int parse_field(const struct parser *parser, struct field *out, const struct json *json,
                       int depth)
{
    static const struct slot keys = {"type", "id", "required"};
    if (json_kind(json) != JSON_OBJECT)
        return error_set(parser->err, EINVAL, "a column must be an object with a name and a type");
    const char *name = json_need_string(json, "name", parser->err);
    if (!name)
        return -1;
    if (parser->source == TYPE_FROM_USER && !*name)
        return error_set(parser->err, EINVAL, "a column's name cannot be empty");
    *out = (struct field){
        .name = arena_strdup(parser->arena, name),
        .doc = arena_strdup(parser->arena, json_string(json_get(json, "doc"))),
        .initial_default = default_text(parser, json_get(json, "initial-default")),
        .write_default = default_text(parser, json_get(json, "write-default")),
    };
    bool bad_doc = !out->doc && json_kind(json_get(json, "doc")) != JSON_NULL;
    if (check_keys(parser, json,
                   " id name type required doc default initial-default write-default ") < 0 ||
        (bad_doc && !json_need_string(json, "doc", parser->err)) ||
        parse_field_core(parser, out, json, &keys, depth) < 0 ||
        parse_user_defaults(parser, out, json) < 0)
        return parser->err->code == EFBIG ? -1 : error_wrap(parser->err, "column \"%.100s\"", name);
    return 0;
}

static int parse_struct(const struct parser *parser, struct type *out, const struct json *json,
                        int depth)
{
    const struct json *fields = json_need(json, "fields", JSON_ARRAY, parser->err);
    if (!fields || check_keys(parser, json, " type fields ") < 0)
        return -1;
    size_t count = json_count(fields);
    if (count > LIMIT_COLUMNS)
        return error_set(parser->err, EFBIG, "more than the limit of %d columns", LIMIT_COLUMNS);
    *out = (struct type){TYPE_STRUCT, .fields = ARENA_NEW(parser->arena, struct field, count)};
    JSON_EACH (field, fields)
        if (parse_field(parser, &out->fields[out->field_count++], field, depth) < 0)
            return -1;
    return 0;
}

static int parse_collection(const struct parser *parser, struct type *out, enum type_kind kind,
                            const struct json *json, int depth)
{
    if (check_keys(parser, json,
                   kind == TYPE_LIST ? " type element element-id element-required "
                                     : " type key key-id value value-id value-required ") < 0)
        return -1;
    size_t count = kind == TYPE_LIST ? 1 : 2;
    *out = (struct type){kind, .fields = ARENA_NEW(parser->arena, struct field, count),
                         .field_count = count};
    for (size_t i = 0; i < count; i++) {
        out->fields[i].name = slots_of(kind)[i].name;
        if (parse_field_core(parser, &out->fields[i], json, &slots_of(kind)[i], depth) < 0)
            return -1;
    }
    return 0;
}

static int parse_type(const struct parser *parser, struct type *out, const struct json *json,
                      int depth)
{
    const char *primitive = json_string(json);
    if (primitive)
        return parse_primitive(parser, out, primitive);
    if (depth >= LIMIT_TYPE_DEPTH)
        return error_set(parser->err, EFBIG, "types nest deeper than the limit of %d levels",
                         LIMIT_TYPE_DEPTH);
    const char *kind = json_string(json_get(json, "type"));
    if (text_equal(kind, "struct"))
        return parse_struct(parser, out, json, depth + 1);
    if (text_equal(kind, "list") || text_equal(kind, "map"))
        return parse_collection(parser, out, *kind == 'l' ? TYPE_LIST : TYPE_MAP, json, depth + 1);
    return error_set(parser->err, EINVAL,
                     "a type is a name, or an object whose \"type\" is struct, list or map");
}

int type_from_json(struct type *out, const struct json *json, enum type_source source,
                   struct arena *arena, struct error *err)
{
    return parse_type(&(struct parser){source, arena, err}, out, json, 0);
}

static void set_default(struct json *json, const char *key, const char *text)
{
    struct error ignored; /* the text came from json_to_text */
    struct json *value = text ? json_parse(slice_of(text), &ignored) : NULL;
    if (value)
        json_set(json, key, value);
}

static struct json *field_to_json(const struct field *field)
{
    struct json *json = json_new_object();
    json_set_int(json, "id", field->id);
    json_set_string(json, "name", field->name);
    json_set(json, "required", json_new_bool(field->required));
    json_set(json, "type", type_to_json(&field->type));
    if (field->doc)
        json_set_string(json, "doc", field->doc);
    set_default(json, "initial-default", field->initial_default);
    set_default(json, "write-default", field->write_default);
    return json;
}

struct json *type_to_json(const struct type *type)
{
    if (!type_is_nested(type)) {
        SCOPED(buffer_free) struct buffer text = {0};
        type_write_text(&text, type);
        return json_new_string(buffer_text(&text));
    }
    struct json *json = json_new_object();
    json_set_string(json, "type", type_kind_name(type->kind));
    if (type->kind == TYPE_STRUCT) {
        struct json *fields = json_set(json, "fields", json_new_array());
        for (size_t i = 0; i < type->field_count; i++)
            json_push(fields, field_to_json(&type->fields[i]));
        return json;
    }
    for (size_t i = 0; i < type->field_count; i++) {
        const struct slot *slot = &slots_of(type->kind)[i];
        json_set_int(json, slot->id_key, type->fields[i].id);
        json_set(json, slot->name, type_to_json(&type->fields[i].type));
        if (slot->required_key)
            json_set(json, slot->required_key, json_new_bool(type->fields[i].required));
    }
    return json;
}
