#include "model/variant_column.h"

#include "base/limits.h"
#include "model/value_text.h"
#include "model/variant_builder.h"

static bool is_part(const struct field *field, const char *name)
{
    return field->type.kind == TYPE_BINARY && strcmp(field->name, name) == 0;
}

static bool is_shredded_value(const struct type *type, bool has_metadata);

static bool is_typed_value(const struct type *type)
{
    for (size_t i = 0; i < type->field_count; i++)
        if (!is_shredded_value(&type->fields[i].type, false))
            return false;
    return type->kind <= TYPE_UNKNOWN || type->kind == TYPE_STRUCT || type->kind == TYPE_LIST;
}

static bool is_shredded_value(const struct type *type, bool has_metadata)
{
    size_t metadata_count = 0;
    for (size_t i = 0; i < type->field_count; i++) {
        const struct field *field = &type->fields[i];
        if (is_part(field, "metadata"))
            metadata_count++;
        else if (!is_part(field, "value") &&
                 (strcmp(field->name, "typed_value") != 0 || !is_typed_value(&field->type)))
            return false;
    }
    return type->kind == TYPE_STRUCT && metadata_count == has_metadata &&
           type->field_count > metadata_count;
}

bool variant_is_stored_as(const struct type *type)
{
    return is_shredded_value(type, true);
}

/* The child with this name, if it has a value in the row. */
static const struct column *part_of(const struct column *group, const char *name, size_t row)
{
    int index = type_index_of_name(group->type, name);
    return index < 0 || column_is_null(&group->children[index], row) ? NULL
                                                                     : &group->children[index];
}

static int fail_damaged(struct error *err)
{
    return error_set(err, EINVAL, "the parts of a variant are damaged or contradict each other");
}

struct assembly {
    struct variant_builder builder;
    bool is_shredded; /* else the columns are plain values */
    size_t key_count; /* in the row's own metadata */
    struct buffer text;
};

static void assembly_free(struct assembly *assembly)
{
    variant_builder_free(&assembly->builder);
    buffer_free(&assembly->text);
}

static int add_typed(struct assembly *assembly, const struct column *column, size_t row,
                     struct slice rest, struct error *err);

/* A member of an object or an item of an array. */
static int add_member(struct assembly *assembly, const struct column *column, size_t row,
                      struct error *err)
{
    if (!assembly->is_shredded)
        return add_typed(assembly, column, row, (struct slice){0}, err);
    const struct column *value = part_of(column, "value", row);
    const struct column *typed = part_of(column, "typed_value", row);
    struct slice encoded = value ? column_slice(value, row) : (struct slice){0};
    if (value && (!encoded.size || (typed && typed->type->kind != TYPE_STRUCT)))
        return fail_damaged(err);
    if (typed)
        return add_typed(assembly, typed, row, encoded, err);
    buffer_add_slice(&assembly->builder.value, value ? encoded : SLICE("\0"));
    return 0;
}

/* The members of a partly shredded object that have no column. They keep their bytes. */
static int add_rest(struct assembly *assembly, struct slice rest, struct error *err)
{
    struct variant_builder *builder = &assembly->builder;
    struct variant_container object;
    if (!variant_container_read(&object, rest) || !object.id_width)
        return fail_damaged(err);
    for (size_t i = 0; i < object.count; i++) {
        size_t id;
        struct slice value;
        if (!variant_member(&object, i, &id, &value) || id >= assembly->key_count)
            return fail_damaged(err);
        size_t offset = builder->value.size + (size_t)(value.data - object.values.data);
        VECTOR_PUSH(&builder->entries, (struct variant_entry){builder->keys.items[id], id, offset});
    }
    buffer_add_slice(&builder->value, object.values);
    return 0;
}

static int add_fields(struct assembly *assembly, const struct column *column, size_t row,
                      struct error *err)
{
    for (size_t i = 0; i < column->child_count; i++) {
        const struct column *child = &column->children[i];
        if (assembly->is_shredded && !part_of(child, "value", row) &&
            !part_of(child, "typed_value", row))
            continue;
        variant_builder_key(&assembly->builder, slice_of(column->type->fields[i].name));
        if (add_member(assembly, child, row, err) < 0)
            return -1;
    }
    return 0;
}

static int add_items(struct assembly *assembly, const struct column *column, size_t row,
                     struct error *err)
{
    bool is_map = column->type->kind == TYPE_MAP;
    for (size_t item = column_offsets(column)[row]; item < column_offsets(column)[row + 1];
         item++) {
        if (is_map) {
            struct value key = column_get(&column->children[0], item);
            if (key.is_null)
                return error_set(err, EINVAL, "a variant cannot hold a null or nested map key");
            assembly->text.size = 0;
            value_write_text(&assembly->text, column->children[0].type, &key);
            variant_builder_key(&assembly->builder, buffer_slice(&assembly->text));
        } else {
            variant_builder_item(&assembly->builder);
        }
        if (add_member(assembly, &column->children[is_map], item, err) < 0)
            return -1;
    }
    return 0;
}

static int add_typed(struct assembly *assembly, const struct column *column, size_t row,
                     struct slice rest, struct error *err)
{
    const struct type *type = column->type;
    if (column_is_null(column, row) || type->kind < TYPE_UNKNOWN) {
        struct value value = column_get(column, row);
        if (!value.is_null && type->kind == TYPE_STRING &&
            utf8_valid_prefix(value.bytes) < value.bytes.size)
            return error_set(err, EINVAL, "%s is not UTF-8 text", excerpt_of(value.bytes).text);
        variant_builder_add(&assembly->builder, type, &value);
        return 0;
    }
    if (!type_is_nested(type) || type->is_variant)
        return error_set(err, EINVAL, "a variant cannot be made of a value that holds a %s",
                         type->is_variant ? "variant" : type_text(type).text);
    struct variant_mark mark = variant_builder_begin(&assembly->builder);
    if ((rest.size && add_rest(assembly, rest, err) < 0) ||
        (type->kind == TYPE_STRUCT ? add_fields : add_items)(assembly, column, row, err) < 0)
        return -1;
    return variant_builder_end(&assembly->builder, mark,
                               type->kind == TYPE_LIST ? VARIANT_ARRAY : VARIANT_OBJECT, err);
}

static int assemble_row(struct assembly *assembly, const struct column *in, size_t row,
                        struct buffer *out, struct error *err)
{
    if (assembly->is_shredded) {
        const struct column *metadata = part_of(in, "metadata", row);
        const struct column *value = part_of(in, "value", row);
        struct variant_keys keys;
        if (!metadata || !variant_keys_read(&keys, column_slice(metadata, row)))
            return fail_damaged(err);
        if (value && !part_of(in, "typed_value", row)) {
            buffer_add(out, column_slice(metadata, row).data, keys.size);
            buffer_add_slice(out, column_slice(value, row));
            return 0;
        }
        assembly->key_count = keys.count;
        if (!variant_builder_adopt_keys(&assembly->builder, &keys))
            return fail_damaged(err);
    }
    if (add_member(assembly, in, row, err) < 0)
        return -1;
    variant_builder_finish(&assembly->builder, out);
    return 0;
}

int variant_column_assemble(const struct column *in, struct column *out, size_t *row,
                            struct error *err)
{
    SCOPED(assembly_free)
    struct assembly assembly = {.is_shredded = variant_is_stored_as(in->type)};
    SCOPED(buffer_free) struct buffer bytes = {0};
    size_t room = LIMIT_BATCH_BYTES;
    for (*row = 0; *row < in->length; ++*row) {
        if (column_is_null(in, *row)) {
            column_append_nulls(out, 1);
            continue;
        }
        bytes.size = 0;
        if (assemble_row(&assembly, in, *row, &bytes, err) < 0 ||
            variant_check(buffer_slice(&bytes), &room, err) < 0)
            return -1;
        if (out->values.size + bytes.size > LIMIT_BATCH_BYTES)
            return error_set(err, EFBIG, "a batch of variants takes over %d MiB",
                             (int)(LIMIT_BATCH_BYTES / MIB));
        column_append_value(out, &(struct value){.bytes = buffer_slice(&bytes)});
    }
    return 0;
}

void variant_column_split(const struct column *variants, enum variant_part part, struct column *out)
{
    for (size_t row = 0; row < variants->length; row++) {
        struct value value = column_get(variants, row);
        struct variant_keys keys;
        if (!value.is_null && variant_keys_read(&keys, value.bytes))
            value.bytes = part == VARIANT_PART_VALUE ? slice_after(value.bytes, keys.size)
                                                     : (struct slice){value.bytes.data, keys.size};
        column_append_value(out, &value);
    }
}
