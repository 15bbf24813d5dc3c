/* Finds the Iceberg type of each field of an Avro schema. */
#include "base/limits.h"
#include "format/avro/rows.h"
#include "model/variant_column.h"

#define ROW_OVERHEAD_BYTES 5 /* an offset and a null flag */
#define UUID_BYTES 16

struct builder {
    struct avro_layout *layout;
    struct arena *arena;
    size_t column_count;
    struct error *err;
};

/* An annotation that is not listed is ignored, as Avro prescribes. */
static const struct {
    const char *stored, *logical;
    enum type_kind kind, kind_in_utc;
    int64_t multiplier;
} integers[] = {
    {"int", "date", TYPE_DATE, TYPE_DATE, 1},
    {"int", "time-millis", TYPE_TIME, TYPE_TIME, 1000},
    {"long", "time-micros", TYPE_TIME, TYPE_TIME, 1},
    {"long", "timestamp-millis", TYPE_TIMESTAMP, TYPE_TIMESTAMPTZ, 1000},
    {"long", "timestamp-micros", TYPE_TIMESTAMP, TYPE_TIMESTAMPTZ, 1},
    {"long", "timestamp-nanos", TYPE_TIMESTAMP_NS, TYPE_TIMESTAMPTZ_NS, 1},
    {"long", "local-timestamp-millis", TYPE_TIMESTAMP, TYPE_TIMESTAMP, 1000},
    {"long", "local-timestamp-micros", TYPE_TIMESTAMP, TYPE_TIMESTAMP, 1},
    {"long", "local-timestamp-nanos", TYPE_TIMESTAMP_NS, TYPE_TIMESTAMP_NS, 1},
};

static struct type opaque(const char *spelling)
{
    return (struct type){.kind = TYPE_OPAQUE, .spelling = spelling};
}

static struct type integer_type(struct avro_node *node, const struct json *json,
                                const char *logical)
{
    const struct json *name = json;
    while (json_kind(name) == JSON_OBJECT)
        name = json_get(name, "type");
    /* Avro's own timestamps are instants. Iceberg's writers say which they mean. */
    const struct json *adjust = json_get(json, "adjust-to-utc");
    bool is_utc = !adjust || json_is_true(adjust) || text_equal(json_string(adjust), "true");
    for (size_t i = 0; i < COUNT_OF(integers); i++) {
        if (text_equal(json_string(name), integers[i].stored) &&
            text_equal(logical, integers[i].logical)) {
            node->multiplier = integers[i].multiplier;
            return (struct type){.kind = is_utc ? integers[i].kind_in_utc : integers[i].kind};
        }
    }
    return (struct type){.kind = text_equal(json_string(name), "int") ? TYPE_INT : TYPE_LONG};
}

static struct type decimal_type(const struct json *json)
{
    int32_t precision, scale = 0;
    if (!json_int32(json_get(json, "precision"), &precision) ||
        (json_get(json, "scale") && !json_int32(json_get(json, "scale"), &scale)) ||
        precision < 1 || precision > DECIMAL_MAX_PRECISION || scale < 0 || scale > precision)
        return opaque("such decimal");
    return (struct type){.kind = TYPE_DECIMAL, .precision = precision, .scale = scale};
}

static struct type primitive_type(struct avro_node *node, const struct avro_type *stored)
{
    struct error ignored; /* the compiler wrote it */
    AUTO(json_free) struct json *json = json_parse(slice_of(stored->spelling), &ignored);
    const char *logical = json_string(json_get(json, "logicalType"));
    if (stored->is_text || stored->symbols)
        return (struct type){.kind = TYPE_STRING};
    if (stored->kind == AVRO_LONG)
        return integer_type(node, json, logical);
    if (stored->kind == AVRO_BOOLEAN)
        return (struct type){.kind = TYPE_BOOLEAN};
    if (stored->kind == AVRO_FLOAT || stored->kind == AVRO_DOUBLE)
        return (struct type){.kind = stored->kind == AVRO_FLOAT ? TYPE_FLOAT : TYPE_DOUBLE};
    if (text_equal(logical, "decimal"))
        return decimal_type(json);
    if (stored->kind == AVRO_BYTES)
        return (struct type){.kind = TYPE_BINARY};
    if (text_equal(logical, "uuid") && stored->size == UUID_BYTES)
        return (struct type){.kind = TYPE_UUID};
    if (!stored->size || stored->size > LIMIT_FIXED_BYTES)
        return opaque("such fixed");
    return (struct type){.kind = TYPE_FIXED, .length = (int)stored->size};
}

static int build(struct builder *builder, struct avro_node *node, struct field *field,
                 struct avro_member member);

static int build_nested(struct builder *builder, struct avro_node *node, struct type *type,
                        const struct avro_type *stored)
{
    static const char *const entry_names[] = {"key", "value"};
    type->kind = stored->kind == AVRO_RECORD ? TYPE_STRUCT : stored->is_map ? TYPE_MAP : TYPE_LIST;
    const struct avro_type *holder = stored->is_map ? stored->members[0].type : stored;
    type->field_count = holder->member_count;
    type->fields = ARENA_NEW(builder->arena, struct field, type->field_count);
    node->children = ARENA_NEW(builder->arena, struct avro_node, type->field_count);
    for (size_t i = 0; i < type->field_count; i++) {
        struct avro_member member = holder->members[i];
        if (type->kind != TYPE_STRUCT)
            member.name = type->kind == TYPE_LIST ? "element" : entry_names[i];
        if (build(builder, &node->children[i], &type->fields[i], member) < 0)
            return -1;
        node->row_bytes += type->kind == TYPE_STRUCT ? node->children[i].row_bytes : 0;
    }
    type->is_variant = stored->is_variant && variant_is_stored_as(type);
    return 0;
}

static int build(struct builder *builder, struct avro_node *node, struct field *field,
                 struct avro_member member)
{
    /* A named type counts at each use. */
    if (builder->column_count++ > LIMIT_COLUMNS)
        return error_set(builder->err, EFBIG, "it has more than %d columns", LIMIT_COLUMNS);
    if (!member.name)
        return error_set(builder->err, EIO, "a field of its Avro schema has no name");
    *node = (struct avro_node){.stored = member.type, .multiplier = 1};
    *field = (struct field){.id = MAX(member.id, NO_FIELD_ID), .name = member.name};
    builder->layout->has_ids |= field->id != NO_FIELD_ID;

    const struct avro_type *stored = NULL;
    bool is_union = member.type->kind == AVRO_UNION;
    size_t branch_count = is_union ? member.type->member_count : 1, value_count = 0;
    for (size_t i = 0; i < branch_count; i++) {
        const struct avro_type *branch = is_union ? member.type->members[i].type : member.type;
        value_count += branch->kind != AVRO_NULL;
        stored = branch->kind != AVRO_NULL ? branch : stored;
    }
    field->required = stored && value_count == branch_count;
    if (value_count != 1)
        field->type = stored ? opaque("union") : (struct type){.kind = TYPE_UNKNOWN};
    else if (stored->spelling)
        field->type = primitive_type(node, stored);
    else if (build_nested(builder, node, &field->type, stored) < 0)
        return -1;
    node->row_bytes += ROW_OVERHEAD_BYTES + type_width(&field->type);
    return 0;
}

int avro_layout_build(struct avro_layout *layout, const struct avro_schema *schema,
                      struct arena *arena, struct error *err)
{
    struct builder builder = {.layout = layout, .arena = arena, .err = err};
    return build(&builder, &layout->node, &layout->root,
                 (struct avro_member){NO_FIELD_ID, schema->root, ""});
}
