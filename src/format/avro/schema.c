/* Compiles the JSON of an Avro schema. */
#include "format/avro/schema.h"

#include "base/clock.h"
#include "base/limits.h"
#include "base/lock.h"
#include "base/map.h"

#define RECENT_SCHEMAS 8
#define RECENT_TEXT_BYTES (64 * KIB)

struct compiler {
    struct arena *arena;
    const struct avro_known_field *known;
    struct map named; /* complete types only, so that no type can hold itself */
    struct map short_named;
    struct arena names;
    struct slice space; /* the namespace of the record that is being compiled */
    size_t member_count;
    struct error *err;
};

static const struct {
    const char *name;
    struct avro_type type;
} primitives[] = {
    {"bytes", {.kind = AVRO_BYTES, .spelling = "\"bytes\""}},
    {"string", {.kind = AVRO_BYTES, .spelling = "\"string\"", .is_text = true}},
    {"null", {.kind = AVRO_NULL, .is_empty = true}},
    {"boolean", {.kind = AVRO_BOOLEAN, .size = 1, .spelling = "\"boolean\""}},
    {"int", {.kind = AVRO_LONG, .varints = 1, .spelling = "\"int\""}},
    {"long", {.kind = AVRO_LONG, .varints = 1, .spelling = "\"long\""}},
    {"float", {.kind = AVRO_FLOAT, .size = 4, .spelling = "\"float\""}},
    {"double", {.kind = AVRO_DOUBLE, .size = 8, .spelling = "\"double\""}},
};

static const struct avro_type *compile(struct compiler *compiler, const struct json *json);

static const struct avro_type *refuse(struct compiler *compiler, int code, const char *cause)
{
    error_fill(compiler->err, code, "%s", cause);
    return NULL;
}

static struct slice short_name(const char *name)
{
    const char *dot = strrchr(name, '.');
    return slice_of(dot ? dot + 1 : name);
}

static struct slice full_name(struct compiler *compiler, struct slice space, const char *name)
{
    bool is_full = !space.size || strchr(name, '.');
    AUTO(free) char *full = is_full ? NULL : mem_printf("%.*s.%s", SLICE_ARGS(space), name);
    return slice_of(arena_strdup(&compiler->names, full ? full : name));
}

/* Where a named type lies. */
static struct slice space_of(const struct compiler *compiler, const struct json *json)
{
    const char *name = json_string(json_get(json, "name"));
    const char *space = json_string(json_get(json, "namespace"));
    const char *dot = name ? strrchr(name, '.') : NULL;
    struct slice found = dot     ? (struct slice){name, (size_t)(dot - name)}
                         : space ? slice_of(space)
                                 : compiler->space;
    found.size = MIN(found.size, LIMIT_NAME_BYTES);
    return found;
}

static const struct avro_type *find_type(struct compiler *compiler, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(primitives); i++)
        if (strcmp(name, primitives[i].name) == 0)
            return &primitives[i].type;
    const struct avro_type *type =
        map_get(&compiler->named, full_name(compiler, compiler->space, name));
    if (!type) /* some writers get namespaces wrong */
        type = map_get(&compiler->short_named, short_name(name));
    if (!type)
        error_fill(compiler->err, EIO, "the type \"%s\" is not defined", name);
    return type;
}

static struct avro_type *new_type(struct compiler *compiler, enum avro_kind kind, size_t members)
{
    compiler->member_count += members;
    if (compiler->member_count > LIMIT_COLUMNS) {
        error_fill(compiler->err, EFBIG, "it has more than %d fields", LIMIT_COLUMNS);
        return NULL;
    }
    struct avro_type *type = ARENA_NEW(compiler->arena, struct avro_type, 1);
    type->kind = kind;
    type->members = ARENA_NEW(compiler->arena, struct avro_member, members);
    return type;
}

/* False if `member` is NULL, which stands for an earlier failure. */
static bool add_member(struct compiler *compiler, struct avro_type *type, int32_t id,
                       const struct avro_type *member)
{
    if (!member)
        return false;
    if (member->depth >= LIMIT_TYPE_DEPTH)
        return refuse(compiler, EFBIG, "its types nest too deeply");
    type->members[type->member_count++] = (struct avro_member){id, member, NULL};
    type->depth = MAX(type->depth, member->depth + 1);
    return true;
}

/* Works out how a record's values can be skipped without looking at each field. */
static void find_record_shape(struct avro_type *record)
{
    bool only_varints = true;
    size_t varints = 0;
    record->is_empty = true;
    for (size_t i = 0; i < record->member_count; i++) {
        const struct avro_type *member = record->members[i].type;
        record->is_empty &= member->is_empty;
        only_varints &= member->varints > 0;
        varints += member->varints;
    }
    record->varints = only_varints && varints <= LIMIT_COLUMNS ? varints : 0;
}

/* Several Avro libraries drop `field-id` from the schema that they store. */
static int32_t id_of_field(const struct compiler *compiler, const struct json *field)
{
    int32_t id;
    if (json_int32(json_get(field, "field-id"), &id))
        return id;
    const char *name = json_string(json_get(field, "name"));
    for (const struct avro_known_field *known = compiler->known; known && known->name; known++)
        if (text_equal(name, known->name))
            return known->id;
    return NO_FIELD_ID;
}

static int32_t id_under(const struct json *json, const char *key)
{
    int32_t id;
    return json_int32(json_get(json, key), &id) ? id : NO_FIELD_ID;
}

static bool has_logical_type(const struct json *json, const char *name)
{
    return text_equal(json_string(json_get(json, "logicalType")), name);
}

/* Iceberg changes a name that Avro does not allow, and keeps the real one beside it. */
static const char *name_of_field(struct compiler *compiler, const struct json *field)
{
    const char *name = json_string(json_get(field, "iceberg-field-name"));
    return arena_strdup(compiler->arena, name ? name : json_string(json_get(field, "name")));
}

static const struct avro_type *compile_record(struct compiler *compiler, const struct json *json)
{
    const struct json *fields = json_get(json, "fields");
    if (json_kind(fields) != JSON_ARRAY)
        return refuse(compiler, EIO, "a record has no list of fields");
    struct avro_type *record = new_type(compiler, AVRO_RECORD, json_count(fields));
    if (!record)
        return NULL;
    JSON_EACH (field, fields) {
        int32_t id = id_of_field(compiler, field);
        if (!add_member(compiler, record, id, compile(compiler, json_get(field, "type"))))
            return NULL;
        record->members[record->member_count - 1].name = name_of_field(compiler, field);
    }
    record->is_variant = has_logical_type(json, "variant");
    find_record_shape(record);
    return record;
}

static const struct avro_type *array_of(struct compiler *compiler, const struct avro_type *item,
                                        int32_t id, bool is_map)
{
    struct avro_type *array = item ? new_type(compiler, AVRO_ARRAY, 1) : NULL;
    if (array)
        array->is_map = is_map && item->kind == AVRO_RECORD && item->member_count == 2;
    return array && add_member(compiler, array, id, item) ? array : NULL;
}

static const struct avro_type *compile_array(struct compiler *compiler, const struct json *json)
{
    const struct avro_type *item = compile(compiler, json_get(json, "items"));
    if (item && item->is_empty)
        return refuse(compiler, EIO, "an array's items hold nothing");
    return array_of(compiler, item, id_under(json, "element-id"), has_logical_type(json, "map"));
}

static const struct avro_type *compile_map(struct compiler *compiler, const struct json *json)
{
    struct avro_type *pair = new_type(compiler, AVRO_RECORD, 2);
    if (!pair ||
        !add_member(compiler, pair, id_under(json, "key-id"), find_type(compiler, "string")) ||
        !add_member(compiler, pair, id_under(json, "value-id"),
                    compile(compiler, json_get(json, "values"))))
        return NULL;
    return array_of(compiler, pair, NO_FIELD_ID, true);
}

static const char *spelling_of(struct compiler *compiler, const struct json *json)
{
    AUTO(free) char *text = json_to_text(json);
    return arena_strdup(compiler->arena, text);
}

/* A primitive type with the `logicalType` that `json` gives it. */
static const struct avro_type *annotate(struct compiler *compiler, const struct avro_type *plain,
                                        const struct json *json)
{
    const char *logical = json_string(json_get(json, "logicalType"));
    if (!plain || !logical || !plain->spelling || plain->kind == AVRO_FIXED)
        return plain;
    struct avro_type *type = ARENA_NEW(compiler->arena, struct avro_type, 1);
    *type = *plain;
    type->spelling = spelling_of(compiler, json);
    type->nanos_per_tick = text_equal(logical, "date")          ? MICROS_PER_DAY * 1000
                           : text_ends_with(logical, "-millis") ? 1000000
                           : text_ends_with(logical, "-micros") ? 1000
                                                                : text_ends_with(logical, "-nanos");
    return type;
}

static const struct avro_type *compile_fixed(struct compiler *compiler, const struct json *json)
{
    int32_t size;
    if (!json_int32(json_get(json, "size"), &size) || size < 0)
        return refuse(compiler, EIO, "a fixed type has no size");
    struct avro_type *fixed = new_type(compiler, AVRO_FIXED, 0);
    if (fixed) {
        fixed->size = (size_t)size;
        fixed->is_empty = size == 0;
        fixed->spelling = spelling_of(compiler, json);
    }
    return fixed;
}

static const struct avro_type *compile_enum(struct compiler *compiler, const struct json *json)
{
    const struct json *symbols = json_get(json, "symbols");
    struct avro_type *type = ARENA_NEW(compiler->arena, struct avro_type, 1);
    *type = *find_type(compiler, "int");
    type->symbols = ARENA_NEW(compiler->arena, struct slice, json_count(symbols) + 1);
    JSON_EACH (symbol, symbols) {
        if (!json_string(symbol))
            return refuse(compiler, EIO, "an enum's symbol is not a string");
        type->symbols[type->symbol_count++] =
            arena_slice(compiler->arena, slice_of(json_string(symbol)));
    }
    return type;
}

static const struct avro_type *compile_union(struct compiler *compiler, const struct json *json)
{
    struct avro_type *type = new_type(compiler, AVRO_UNION, json_count(json));
    if (!type)
        return NULL;
    JSON_EACH (item, json) {
        const struct avro_type *branch = compile(compiler, item);
        if (branch && branch->kind == AVRO_UNION)
            return refuse(compiler, EIO, "a union holds a union");
        if (!add_member(compiler, type, NO_FIELD_ID, branch))
            return NULL;
    }
    return type;
}

static const struct {
    const char *name;
    const struct avro_type *(*compile)(struct compiler *compiler, const struct json *json);
} complex_types[] = {
    {"record", compile_record}, {"array", compile_array}, {"map", compile_map},
    {"fixed", compile_fixed},   {"enum", compile_enum},
};

/* The depth of the recursion is bounded by that of the JSON. */
static const struct avro_type *compile(struct compiler *compiler, const struct json *json)
{
    if (json_kind(json) == JSON_STRING)
        return find_type(compiler, json_string(json));
    if (json_kind(json) == JSON_ARRAY)
        return compile_union(compiler, json);
    if (json_kind(json) != JSON_OBJECT)
        return refuse(compiler, EIO, "a type is missing");

    const struct json *kind = json_get(json, "type");
    for (size_t i = 0; i < COUNT_OF(complex_types); i++) {
        if (!text_equal(json_string(kind), complex_types[i].name))
            continue;
        struct slice outer = compiler->space;
        compiler->space = space_of(compiler, json);
        const struct avro_type *type = complex_types[i].compile(compiler, json);
        const char *name = json_string(json_get(json, "name"));
        if (type && name) {
            map_put(&compiler->named, full_name(compiler, compiler->space, name), type);
            map_put(&compiler->short_named, short_name(name), type);
        }
        compiler->space = outer;
        return type;
    }
    return annotate(compiler, compile(compiler, kind), json);
}

static const struct avro_schema *
compile_text(struct slice text, const struct avro_known_field *known, struct error *err)
{
    if (text.size > LIMIT_DOCUMENT_BYTES) {
        error_fill(err, EFBIG, "it is too long");
        return NULL;
    }
    AUTO(json_free) struct json *json = json_parse(text, err);
    if (!json)
        return NULL;
    struct avro_schema *schema = NEW(struct avro_schema);
    struct compiler compiler = {.arena = &schema->arena, .known = known, .err = err};
    schema->known = known;
    schema->text = arena_slice(&schema->arena, text);
    schema->root = compile(&compiler, json);
    map_free(&compiler.named);
    map_free(&compiler.short_named);
    arena_free(&compiler.names);
    if (schema->root && (schema->root->kind != AVRO_RECORD || schema->root->is_empty))
        schema->root = refuse(&compiler, EIO, "it is not a record with fields");
    if (schema->root)
        return schema;
    avro_schema_unref(schema);
    return NULL;
}

static struct {
    pthread_mutex_t lock;
    const struct avro_schema *schemas[RECENT_SCHEMAS];
    size_t oldest;
} recent = {.lock = PTHREAD_MUTEX_INITIALIZER};

static const struct avro_schema *find_recent(struct slice text,
                                             const struct avro_known_field *known)
{
    HOLD(&recent.lock);
    for (size_t i = 0; i < RECENT_SCHEMAS && recent.schemas[i]; i++) {
        if (recent.schemas[i]->known == known && slice_equal(recent.schemas[i]->text, text)) {
            refcount_add(&recent.schemas[i]->refs);
            return recent.schemas[i];
        }
    }
    return NULL;
}

static void remember(const struct avro_schema *schema)
{
    HOLD(&recent.lock);
    avro_schema_unref(recent.schemas[recent.oldest]);
    refcount_add(&schema->refs);
    recent.schemas[recent.oldest] = schema;
    recent.oldest = (recent.oldest + 1) % RECENT_SCHEMAS;
}

const struct avro_schema *
avro_schema_compile(struct slice text, const struct avro_known_field *known, struct error *err)
{
    const struct avro_schema *schema = find_recent(text, known);
    if (schema)
        return schema;
    schema = compile_text(text, known, err);
    if (!schema) {
        err->code = err->code == EFBIG ? EFBIG : EIO;
        error_prepend(err, "its Avro schema cannot be used");
    } else if (text.size <= RECENT_TEXT_BYTES) {
        remember(schema);
    }
    return schema;
}

void avro_schema_unref(const struct avro_schema *schema)
{
    if (!schema || !refcount_drop(&schema->refs))
        return;
    arena_free((struct arena *)&schema->arena);
    free((void *)schema);
}
