#include "format/parquet/metrics.h"

#include "format/parquet/bounds.h"
#include "format/parquet/statistics.h"
#include "model/metadata.h"

#define PROPERTY_PREFIX "write.metadata.metrics."
#define DEFAULT_COLUMN_LIMIT 100

/* A mode is one of these, or else the length that bounds are cut to. */
enum { MODE_NONE = -1, MODE_COUNTS = 0, MODE_DEFAULT = 16, MODE_FULL = INT32_MAX };

struct collector {
    const struct footer *footer;
    const struct layout *layout;
    const struct json *properties;
    struct buffer property; /* the key for the mode of the field being visited */
    struct arena scratch;
    struct arena *arena;
    struct file_metrics *out;
};

static int parse_mode(const char *text, int fallback)
{
    if (!text)
        return fallback;
    if (!strcasecmp(text, "none"))
        return MODE_NONE;
    if (!strcasecmp(text, "counts"))
        return MODE_COUNTS;
    if (!strcasecmp(text, "full"))
        return MODE_FULL;
    size_t start = strlen("truncate(");
    int64_t length;
    if (!strncasecmp(text, "truncate(", start) && text_ends_with(text, ")") &&
        slice_to_int64((struct slice){text + start, strlen(text) - start - 1}, &length) &&
        length > 0)
        return (int)MIN(length, MODE_FULL);
    return fallback;
}

/* False unless every chunk that has a value, NaN aside, has bounds that can be trusted. */
static bool merge_bounds(const struct collector *collector, size_t index, struct value *lower,
                         struct value *upper)
{
    const struct type *type = &collector->layout->leaves[index].primitive.type;
    *lower = *upper = NULL_VALUE;
    for (size_t i = 0; i < collector->footer->groups.count; i++) {
        const struct row_group *group = &collector->footer->groups.items[i];
        const struct chunk *chunk = &group->chunks[index];
        if (!group->rows ||
            (chunk->null_count >= 0 && group->rows - chunk->null_count == MAX(chunk->nan_count, 0)))
            continue;
        struct value min, max;
        if (!bounds_decode(collector->footer, collector->layout, index,
                           (struct stored_bounds){chunk->min, chunk->max, chunk->bounds_are_legacy},
                           &min, &max))
            return false;
        if (lower->is_null || value_compare(type, &min, lower) < 0)
            *lower = min;
        if (upper->is_null || value_compare(type, &max, upper) > 0)
            *upper = max;
    }
    return !lower->is_null;
}

/* Whether a value of the one type is, unchanged, a value of the other. */
static bool shares_values(const struct type *stored, const struct type *type)
{
    switch (type->kind) {
    case TYPE_STRING:
    case TYPE_BINARY:
        return stored->kind == TYPE_STRING || stored->kind == TYPE_BINARY;
    case TYPE_UUID:
        return value_class_of(stored) == VALUE_BYTES && type_width(stored) == type_width(type);
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return stored->kind == TYPE_TIMESTAMP || stored->kind == TYPE_TIMESTAMPTZ;
    case TYPE_UNKNOWN:
    case TYPE_OPAQUE:
        return false;
    default:
        return type_promotes_to(stored, type);
    }
}

static struct slice keep_bound(struct collector *collector, const struct type *type,
                               const struct value *value)
{
    if (value_class_of(type) == VALUE_BYTES && !value->bytes.data)
        return (struct slice){0};
    SCOPED(buffer_free) struct buffer encoded = {0};
    value_encode(&encoded, type, value);
    return (struct slice){arena_copy(collector->arena, buffer_slice(&encoded)), encoded.size};
}

static void set_bounds(struct collector *collector, struct column_metrics *metrics, size_t index,
                       const struct type *type, size_t length)
{
    struct value lower, upper;
    if (!shares_values(&collector->layout->leaves[index].primitive.type, type) ||
        !merge_bounds(collector, index, &lower, &upper))
        return;
    if (type->kind == TYPE_UUID) {
        /* Java compares UUIDs as signed numbers, and would skip a file whose range spans zero. */
        size_t differing_half = memcmp(lower.bytes.data, upper.bytes.data, 8) ? 0 : 8;
        if ((lower.bytes.data[differing_half] ^ upper.bytes.data[differing_half]) & 0x80)
            return;
    } else if (value_class_of(type) == VALUE_BYTES) {
        bool is_text = type->kind == TYPE_STRING;
        lower.bytes = bound_shorten_lower(lower.bytes, length, is_text);
        upper.bytes = bound_shorten_upper(upper.bytes, length, is_text, &collector->scratch);
    }
    metrics->lower = keep_bound(collector, type, &lower);
    metrics->upper = keep_bound(collector, type, &upper);
}

/* A sum is -1 from the first part on that is not known. */
static void add_count(int64_t *sum, int64_t part, int64_t most)
{
    if (*sum < 0 || part < 0 || part > most || __builtin_add_overflow(*sum, part, sum))
        *sum = -1;
}

static void collect_leaf(struct collector *collector, const struct node *node,
                         const struct field *field, int mode)
{
    struct file_metrics *out = collector->out;
    struct column_metrics *metrics = &out->columns[out->column_count++];
    *metrics = (struct column_metrics){.field_id = field->id};
    /* Readers disagree on what counts and bounds mean inside a list or a map. */
    if (node->repeat)
        metrics->value_count = metrics->null_count = metrics->nan_count = -1;
    if (value_class_of(&field->type) != VALUE_REAL)
        metrics->nan_count = -1;
    for (size_t i = 0; i < collector->footer->groups.count; i++) {
        const struct row_group *group = &collector->footer->groups.items[i];
        const struct chunk *chunk = &group->chunks[node->first_leaf];
        if (!group->rows)
            continue;
        add_count(&metrics->size, chunk->stored_size, INT64_MAX);
        add_count(&metrics->value_count, group->rows, INT64_MAX);
        add_count(&metrics->null_count, node->defined ? chunk->null_count : 0, group->rows);
        add_count(&metrics->nan_count, chunk->nan_count, group->rows);
    }
    if (!node->repeat && mode != MODE_COUNTS)
        set_bounds(collector, metrics, node->first_leaf, &field->type, (size_t)mode);
}

/* The field of the schema for a child of a stored type, or -1. */
static int find_field(const struct type *type, const struct type *stored, size_t index)
{
    if (type->kind != TYPE_STRUCT ||
        (index < type->field_count && type->fields[index].id == stored->fields[index].id))
        return (int)index;
    return type_index_of_id(type, stored->fields[index].id);
}

/* Of the schema's top-level columns, those from `column_limit` on default to no metrics. */
static void collect(struct collector *collector, const struct node *parent,
                    const struct type *stored, const struct type *type, int default_mode,
                    int64_t column_limit)
{
    size_t prefix_size = collector->property.size;
    for (size_t i = 0; i < stored->field_count && stored->kind == type->kind; i++) {
        const struct node *node = &parent->children[i];
        int index = find_field(type, stored, i);
        if (index < 0 || !node->leaf_count || node->field->type.kind == TYPE_OPAQUE)
            continue;
        const struct field *field = &type->fields[index];
        int mode = index < column_limit ? default_mode : MODE_NONE;
        collector->property.size = prefix_size;
        buffer_add_char(&collector->property, '.');
        buffer_add_text(&collector->property, field->name);
        if (type_is_nested(&field->type) || type_is_nested(&node->field->type)) {
            collect(collector, node, &stored->fields[i].type, &field->type, mode, INT64_MAX);
            continue;
        }
        const char *key = buffer_text(&collector->property);
        mode = parse_mode(json_string(json_get(collector->properties, key)), mode);
        if (mode != MODE_NONE)
            collect_leaf(collector, node, field, mode);
    }
}

/* They must rise, or there must be none. */
static void set_split_offsets(struct file_metrics *out, const struct footer *footer,
                              struct arena *arena)
{
    out->split_offsets = ARENA_NEW(arena, int64_t, footer->groups.count);
    for (size_t i = 0; i < footer->groups.count; i++) {
        const struct row_group *group = &footer->groups.items[i];
        if (!group->rows || !group->chunk_count)
            continue;
        int64_t offset = chunk_start(&group->chunks[0]);
        if (out->split_count && offset <= out->split_offsets[out->split_count - 1]) {
            out->split_count = 0;
            return;
        }
        out->split_offsets[out->split_count++] = offset;
    }
}

struct file_metrics *metrics_of_footer(const struct footer *footer, const struct layout *layout,
                                       const struct type *file_type, const struct schema *schema,
                                       const struct json *properties, struct arena *arena)
{
    struct file_metrics *out = ARENA_NEW(arena, struct file_metrics, 1);
    out->sort_order_id = -1;
    out->columns = ARENA_NEW(arena, struct column_metrics, layout->leaf_count);
    set_split_offsets(out, footer, arena);

    const char *default_mode = json_string(json_get(properties, PROPERTY_PREFIX "default"));
    int64_t column_limit =
        default_mode ? INT64_MAX
                     : properties_int(properties, PROPERTY_PREFIX "max-inferred-column-defaults",
                                      DEFAULT_COLUMN_LIMIT);
    struct collector collector = {
        .footer = footer, .layout = layout, .properties = properties, .arena = arena, .out = out};
    buffer_add_text(&collector.property, PROPERTY_PREFIX "column");
    collect(&collector, &layout->root, file_type, &schema->root,
            parse_mode(default_mode, MODE_DEFAULT), column_limit);
    buffer_free(&collector.property);
    arena_free(&collector.scratch);
    return out;
}
