#include "format/parquet/layout.h"

#include "base/limits.h"
#include "model/variant_column.h"

struct builder {
    struct layout *layout;
    struct footer *footer;
    size_t next; /* element */
    size_t field_count;
    int depth;
};

static int fail_schema(struct error *err)
{
    return error_set(err, EIO, "its Parquet schema is damaged");
}

/* An element yet to be taken, or NULL. */
static const struct element *peek(const struct builder *builder, size_t ahead)
{
    size_t index = builder->next + ahead;
    return index < builder->footer->elements.count ? &builder->footer->elements.items[index] : NULL;
}

static const struct element *take(struct builder *builder, const struct element *parent,
                                  struct error *err)
{
    const struct element *next = peek(builder, 0);
    if (!next || next->child_count < 0 || !peek(builder, (size_t)next->child_count) ||
        (parent && next->repetition > REPETITION_REPEATED)) {
        fail_schema(err);
        return NULL;
    }
    builder->footer->elements.items[builder->next++].parent = parent;
    builder->layout->has_ids |= parent && next->field_id != NO_FIELD_ID;
    return next;
}

static bool is_primitive(const struct element *element)
{
    return !element->child_count && element->physical != PHYSICAL_NONE;
}

/* Whether the footer shows a value that a long cannot hold. */
static bool exceeds_long(const struct footer *footer, size_t leaf)
{
    for (size_t i = 0; i < footer->groups.count; i++) {
        const struct row_group *group = &footer->groups.items[i];
        if (leaf >= group->chunk_count)
            continue;
        struct slice min = group->chunks[leaf].min, max = group->chunks[leaf].max;
        if ((max.size == 8 && max.data[7] & 0x80) || (min.size == 8 && min.data[7] & 0x80))
            return true;
    }
    return false;
}

static struct leaf *add_leaf(struct builder *builder, const struct element *element,
                             const struct node *node, struct error *err)
{
    struct layout *layout = builder->layout;
    struct leaf *leaf = &layout->leaves[layout->leaf_count];
    *leaf = (struct leaf){.element = element, .node = node};
    if (primitive_of_element(&leaf->primitive, element, &builder->footer->arena, err))
        return NULL;
    if (leaf->primitive.conversion == CONVERT_UINT64_TO_LONG &&
        exceeds_long(builder->footer, layout->leaf_count))
        primitive_widen_uint64(&leaf->primitive);
    layout->leaf_count++;
    return leaf;
}

static int add_children(struct builder *builder, struct node *node, struct type *type,
                        enum type_kind kind, size_t count, struct error *err)
{
    builder->field_count += count;
    if (builder->field_count > LIMIT_COLUMNS)
        return error_set(err, EFBIG, "it has more than %d columns", LIMIT_COLUMNS);
    struct arena *arena = &builder->footer->arena;
    *type = (struct type){
        .kind = kind, .fields = ARENA_NEW(arena, struct field, count), .field_count = count};
    node->children = ARENA_NEW(arena, struct node, count);
    bool repeats = kind != TYPE_STRUCT;
    for (size_t i = 0; i < count; i++) {
        node->children[i] = (struct node){
            .field = &type->fields[i],
            .parent = node,
            .index = i,
            .repeat = node->repeat + repeats,
            .slot = repeats ? node->defined + 1 : node->slot,
            .defined = node->defined + repeats,
        };
    }
    return 0;
}

static int build_field(struct builder *builder, struct node *node, struct field *field,
                       const struct element *element, enum repetition repetition,
                       struct error *err);

/* Makes the children of a node from those of a group. */
static int build_children(struct builder *builder, struct node *node, struct type *type,
                          enum type_kind kind, const struct element *group, struct error *err)
{
    if (add_children(builder, node, type, kind, (size_t)group->child_count, err))
        return -1;
    for (size_t i = 0; i < type->field_count; i++) {
        const struct element *child = take(builder, group, err);
        if (!child || build_field(builder, &node->children[i], &type->fields[i], child,
                                  child->repetition, err))
            return -1;
    }
    return 0;
}

static void set_standard_name(struct builder *builder, struct field *field, const char *name)
{
    builder->layout->has_legacy_nesting |= strcmp(field->name, name) != 0;
    field->name = name;
}

/* A list whose repeated element is itself the item. */
static int build_bare_list(struct builder *builder, struct node *node, struct type *type,
                           const struct element *repeated, struct error *err)
{
    builder->layout->has_legacy_nesting = true;
    if (add_children(builder, node, type, TYPE_LIST, 1, err) ||
        build_field(builder, node->children, type->fields, repeated, REPETITION_REQUIRED, err))
        return -1;
    type->fields[0].name = "element";
    return 0;
}

/* The rules of LogicalTypes.md for lists from before the three-level layout. */
static bool repeated_is_item(const struct element *list, const struct element *repeated,
                             const struct element *first_child)
{
    size_t name_length = strlen(list->name);
    return repeated->child_count != 1 || first_child->repetition == REPETITION_REPEATED ||
           !strcmp(repeated->name, "array") ||
           (!strncmp(repeated->name, list->name, name_length) &&
            !strcmp(repeated->name + name_length, "_tuple"));
}

/* A map that has only keys is a list of them. */
static int build_collection(struct builder *builder, struct node *node, struct type *type,
                            const struct element *group, struct error *err)
{
    const struct element *repeated = take(builder, group, err);
    if (!repeated)
        return -1;
    bool is_map = group->annotation.kind == LOGICAL_MAP && repeated->child_count == 2;
    if (!is_map && repeated_is_item(group, repeated, peek(builder, 0)))
        return build_bare_list(builder, node, type, repeated, err);
    if (build_children(builder, node, type, is_map ? TYPE_MAP : TYPE_LIST, repeated, err))
        return -1;
    builder->layout->has_legacy_nesting |=
        strcmp(repeated->name, is_map ? "key_value" : "list") != 0 ||
        (is_map && !type->fields[0].required);
    set_standard_name(builder, &type->fields[0], is_map ? "key" : "element");
    if (is_map) {
        set_standard_name(builder, &type->fields[1], "value");
        type->fields[0].required = true;
    }
    return 0;
}

static int build_type(struct builder *builder, struct node *node, struct type *type,
                      const struct element *element, struct error *err)
{
    if (is_primitive(element)) {
        const struct leaf *leaf = add_leaf(builder, element, node, err);
        if (!leaf)
            return -1;
        *type = leaf->primitive.type;
        return 0;
    }
    enum logical logical = element->annotation.kind;
    if ((logical == LOGICAL_LIST || logical == LOGICAL_MAP) && element->child_count == 1 &&
        peek(builder, 0)->repetition == REPETITION_REPEATED)
        return build_collection(builder, node, type, element, err);
    if (build_children(builder, node, type, TYPE_STRUCT, element, err))
        return -1;
    type->is_variant = logical == LOGICAL_VARIANT;
    if (type->is_variant && !variant_is_stored_as(type))
        *type = (struct type){.kind = TYPE_OPAQUE, .spelling = "malformed variant"};
    return 0;
}

static int build_field(struct builder *builder, struct node *node, struct field *field,
                       const struct element *element, enum repetition repetition, struct error *err)
{
    if (++builder->depth > LIMIT_TYPE_DEPTH)
        return error_set(err, EFBIG, "its columns nest more than %d deep", LIMIT_TYPE_DEPTH);
    field->name = element->name;
    field->id = element->field_id;
    field->required = repetition != REPETITION_OPTIONAL;
    node->defined += !field->required;
    node->first_leaf = builder->layout->leaf_count;
    if (repetition == REPETITION_REPEATED) {
        if (build_bare_list(builder, node, &field->type, element, err))
            return -1;
        field->type.fields[0].id = NO_FIELD_ID;
    } else if (build_type(builder, node, &field->type, element, err)) {
        return -1;
    }
    node->leaf_count = builder->layout->leaf_count - node->first_leaf;
    if (!node->leaf_count)
        field->type = (struct type){.kind = TYPE_UNKNOWN}; /* nothing is stored for it */
    field->required &= field->type.kind != TYPE_UNKNOWN;
    builder->depth--;
    return 0;
}

int layout_build(struct layout *layout, struct footer *footer, struct error *err)
{
    *layout = (struct layout){
        .root_field = {.id = NO_FIELD_ID, .required = true, .name = ""},
        .root = {.field = &layout->root_field},
        .leaves = ARENA_NEW(&footer->arena, struct leaf, footer->elements.count),
    };
    struct builder builder = {.layout = layout, .footer = footer};
    const struct element *root = take(&builder, NULL, err);
    if (!root ||
        build_children(&builder, &layout->root, &layout->root_field.type, TYPE_STRUCT, root, err))
        return -1;
    layout->root.leaf_count = layout->leaf_count;
    return peek(&builder, 0) ? fail_schema(err) : 0;
}

static void write_name(struct buffer *out, const struct node *node)
{
    if (node->parent && node->parent->parent) {
        write_name(out, node->parent);
        buffer_add_char(out, '.');
    }
    buffer_add_text(out, node->field->name);
}

int node_locate(const struct node *node, struct error *err)
{
    SCOPED(buffer_free) struct buffer name = {0};
    write_name(&name, node);
    return error_wrap(err, "column %s", buffer_text(&name));
}
