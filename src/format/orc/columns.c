/* Finds the Iceberg type of each column of an ORC file. */
#include "base/limits.h"
#include "format/orc/file.h"
#include "format/orc/protobuf.h"
#include "model/variant_column.h"

#define SCALE_IF_UNSTATED 10 /* Hive 0.11 had decimals of any size */

enum { TYPE_KIND = 1, TYPE_CHILDREN, TYPE_NAME, TYPE_PRECISION = 5, TYPE_SCALE, TYPE_ATTRIBUTE };
enum { ATTRIBUTE_KEY = 1, ATTRIBUTE_VALUE };

static const enum type_kind plain_kinds[ORC_KIND_COUNT] = {
    [ORC_BOOLEAN] = TYPE_BOOLEAN,     [ORC_BYTE] = TYPE_INT,
    [ORC_SHORT] = TYPE_INT,           [ORC_INT] = TYPE_INT,
    [ORC_LONG] = TYPE_LONG,           [ORC_FLOAT] = TYPE_FLOAT,
    [ORC_DOUBLE] = TYPE_DOUBLE,       [ORC_STRING] = TYPE_STRING,
    [ORC_BINARY] = TYPE_BINARY,       [ORC_TIMESTAMP] = TYPE_TIMESTAMP,
    [ORC_LIST] = TYPE_LIST,           [ORC_MAP] = TYPE_MAP,
    [ORC_STRUCT] = TYPE_STRUCT,       [ORC_UNION] = TYPE_OPAQUE,
    [ORC_DECIMAL] = TYPE_DECIMAL,     [ORC_DATE] = TYPE_DATE,
    [ORC_VARCHAR] = TYPE_STRING,      [ORC_CHAR] = TYPE_STRING,
    [ORC_INSTANT] = TYPE_TIMESTAMPTZ, [ORC_GEOMETRY] = TYPE_BINARY,
    [ORC_GEOGRAPHY] = TYPE_BINARY,
};

/* The attributes by which Iceberg's writers say what ORC has no type for. */
static const struct {
    enum type_kind plain;
    const char *key, *value;
    enum type_kind kind;
} refinements[] = {
    {TYPE_LONG, "iceberg.long-type", "TIME", TYPE_TIME},
    {TYPE_BINARY, "iceberg.binary-type", "UUID", TYPE_UUID},
    {TYPE_BINARY, "iceberg.binary-type", "FIXED", TYPE_FIXED},
    {TYPE_TIMESTAMP, "iceberg.timestamp-unit", "NANOS", TYPE_TIMESTAMP_NS},
    {TYPE_TIMESTAMPTZ, "iceberg.timestamp-unit", "NANOS", TYPE_TIMESTAMPTZ_NS},
};

struct builder {
    struct orc_file *file;
    const struct slice *types;
    size_t next;
    bool is_damaged;
    struct error *err;
};

static struct slice attribute_of(struct proto type, const char *key)
{
    while (proto_find(&type, TYPE_ATTRIBUTE)) {
        struct proto name = proto_inside(&type), value = name;
        if (proto_find(&name, ATTRIBUTE_KEY) && slice_is(name.bytes, key) &&
            proto_find(&value, ATTRIBUTE_VALUE))
            return value.bytes;
    }
    return SLICE("");
}

/* -1 unless it is from 0 to `most`. */
static int32_t number_attribute(struct proto type, const char *key, int32_t most)
{
    int64_t number;
    return slice_to_int64(attribute_of(type, key), &number) && number >= 0 && number <= most
               ? (int32_t)number
               : -1;
}

static uint64_t number_of(struct proto type, uint64_t id)
{
    return proto_find(&type, id) ? type.number : 0;
}

static struct type decimal_type(struct proto message)
{
    uint64_t precision = number_of(message, TYPE_PRECISION), scale = number_of(message, TYPE_SCALE);
    if (!precision) {
        precision = DECIMAL_MAX_PRECISION;
        scale = SCALE_IF_UNSTATED;
    }
    if (precision > DECIMAL_MAX_PRECISION || scale > precision)
        return (struct type){.kind = TYPE_OPAQUE, .spelling = "such decimal"};
    return (struct type){.kind = TYPE_DECIMAL, .precision = (int)precision, .scale = (int)scale};
}

static struct type type_of(enum orc_kind kind, struct proto message)
{
    struct type type = {.kind = plain_kinds[kind], .spelling = kind == ORC_UNION ? "union" : NULL};
    for (size_t i = 0; i < COUNT_OF(refinements); i++)
        if (refinements[i].plain == type.kind &&
            slice_is(attribute_of(message, refinements[i].key), refinements[i].value))
            type.kind = refinements[i].kind;
    if (type.kind == TYPE_FIXED)
        type.length = number_attribute(message, "iceberg.length", LIMIT_FIXED_BYTES);
    if (type.kind == TYPE_FIXED && type.length < 1)
        return (struct type){.kind = TYPE_BINARY};
    return kind == ORC_DECIMAL ? decimal_type(message) : type;
}

static int fail_types(struct builder *builder)
{
    return error_set(builder->err, EIO, "the types in its ORC footer are damaged");
}

static int name_fields(struct builder *builder, struct type *type, struct proto message)
{
    for (size_t i = 0; i < type->field_count; i++) {
        struct slice name = slice_of(type->kind == TYPE_LIST ? "element" : i ? "value" : "key");
        if (type->kind == TYPE_STRUCT)
            name = proto_find(&message, TYPE_NAME) ? message.bytes : (struct slice){0};
        if (!name.data)
            return fail_types(builder);
        if (utf8_valid_prefix(name) != name.size || memchr(name.data, 0, name.size))
            return error_set(builder->err, EIO, "a column name is not UTF-8 text");
        type->fields[i].name = arena_copy(&builder->file->arena, name);
    }
    return 0;
}

static int build(struct builder *builder, struct field *field, int depth);

static int build_children(struct builder *builder, struct type *type, struct proto message,
                          int depth)
{
    struct proto_numbers numbers = {0};
    for (struct proto field = message; proto_find(&field, TYPE_CHILDREN);)
        proto_add_numbers(&field, &numbers, builder->file->column_count - builder->next);
    AUTO(free) uint64_t *children = numbers.items;
    size_t count = numbers.count,
           fixed_count = type->kind == TYPE_MAP ? 2 : type->kind == TYPE_LIST;
    if (builder->is_damaged ||
        (count != fixed_count && type->kind != TYPE_STRUCT && type->kind != TYPE_OPAQUE))
        return fail_types(builder);
    struct field *fields = count ? ARENA_NEW(&builder->file->arena, struct field, count) : NULL;
    for (size_t i = 0; i < count; i++) {
        if (children[i] != builder->next || builder->next == builder->file->column_count)
            return fail_types(builder);
        if (build(builder, &fields[i], depth + 1) < 0)
            return -1;
    }
    if (type->kind == TYPE_OPAQUE)
        return 0;
    type->fields = fields;
    type->field_count = count;
    return name_fields(builder, type, message);
}

static int build(struct builder *builder, struct field *field, int depth)
{
    if (depth > LIMIT_TYPE_DEPTH)
        return error_set(builder->err, EFBIG, "its types nest more than %d deep", LIMIT_TYPE_DEPTH);
    struct orc_column *column = &builder->file->columns[builder->next];
    struct proto message = proto_of(builder->types[builder->next++], &builder->is_damaged);
    uint64_t kind = number_of(message, TYPE_KIND);
    if (kind >= ORC_KIND_COUNT)
        return error_set(builder->err, ENOTSUP, "it has an ORC type that is not known");
    *column = (struct orc_column){.kind = (enum orc_kind)kind, .field = field};
    field->id = number_attribute(message, "iceberg.id", INT32_MAX);
    field->required = slice_is(attribute_of(message, "iceberg.required"), "true");
    field->type = type_of(column->kind, message);
    builder->file->has_ids |= depth && field->id != NO_FIELD_ID;
    if (build_children(builder, &field->type, message, depth) < 0)
        return -1;
    field->type.is_variant = slice_is(attribute_of(message, "iceberg.struct-type"), "VARIANT") &&
                             variant_is_stored_as(&field->type);
    column->end = builder->next;
    return 0;
}

int orc_build_columns(struct orc_file *file, const struct slice *types, size_t count,
                      struct error *err)
{
    struct builder builder = {.file = file, .types = types, .err = err};
    file->columns = ARENA_NEW(&file->arena, struct orc_column, count);
    file->column_count = count;
    if (build(&builder, &file->root, 0) < 0)
        return -1;
    if (builder.is_damaged || builder.next != count)
        return fail_types(&builder);
    if (file->root.type.kind != TYPE_STRUCT)
        return error_set(err, ENOTSUP, "its ORC rows are not structs of columns");
    return 0;
}
