#include "format/parquet/elements.h"

#include "format/parquet/primitive.h"

static void add_group(struct footer *footer, const char *name, enum repetition repetition,
                      size_t child_count)
{
    VECTOR_PUSH(&footer->elements, (struct element){.name = name,
                                                    .physical = PHYSICAL_NONE,
                                                    .repetition = repetition,
                                                    .child_count = (int32_t)child_count,
                                                    .field_id = NO_FIELD_ID});
}

/* In the order of enum variant_part. */
static void add_variant_parts(struct footer *footer, struct element *group)
{
    static const char *const names[] = {"metadata", "value"};
    group->annotation.kind = LOGICAL_VARIANT;
    group->child_count = COUNT_OF(names);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        add_group(footer, names[i], REPETITION_REQUIRED, 0);
        footer->elements.items[footer->elements.count - 1].physical = PHYSICAL_BYTES;
    }
}

static int add_fields(struct footer *footer, const struct type *parent, struct error *err)
{
    for (size_t i = 0; i < parent->field_count; i++) {
        const struct field *field = &parent->fields[i];
        const struct type *type = &field->type;
        if (type->kind == TYPE_OPAQUE)
            return error_set(err, ENOTSUP, "column %s: %s values cannot be written", field->name,
                             type_text(type).text);
        if (type->kind == TYPE_STRUCT && !type->field_count)
            return error_set(err, ENOTSUP, "column %s: Parquet cannot hold a struct with no fields",
                             field->name);
        bool is_required = field->required && type->kind != TYPE_UNKNOWN;
        add_group(footer, field->name, is_required ? REPETITION_REQUIRED : REPETITION_OPTIONAL,
                  type->field_count);
        struct element *element = &footer->elements.items[footer->elements.count - 1];
        element->field_id = field->id;
        if (type->kind == TYPE_LIST || type->kind == TYPE_MAP) {
            element->annotation.kind = type->kind == TYPE_LIST ? LOGICAL_LIST : LOGICAL_MAP;
            element->child_count = 1;
            add_group(footer, type->kind == TYPE_LIST ? "list" : "key_value", REPETITION_REPEATED,
                      type->field_count);
        } else if (type->kind == TYPE_VARIANT) {
            add_variant_parts(footer, element);
        } else if (type->kind != TYPE_STRUCT) {
            primitive_to_element(element, type);
        }
        if (add_fields(footer, type, err))
            return -1;
    }
    return 0;
}

int elements_add(struct footer *footer, const struct type *type, struct error *err)
{
    if (!type->field_count)
        return error_set(err, ENOTSUP, "Parquet cannot hold rows with no columns");
    add_group(footer, "table", REPETITION_REQUIRED, type->field_count);
    return add_fields(footer, type, err);
}
