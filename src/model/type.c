#include "model/type.h"

#include <stdio.h>
#include <strings.h>

#define DEFAULT_CRS "OGC:CRS84"

static const struct {
    const char *name;
    size_t width;
} kinds[] = {
    [TYPE_BOOLEAN] = {"boolean", 1},
    [TYPE_INT] = {"int", 4},
    [TYPE_LONG] = {"long", 8},
    [TYPE_FLOAT] = {"float", 4},
    [TYPE_DOUBLE] = {"double", 8},
    [TYPE_DECIMAL] = {"decimal", 16},
    [TYPE_DATE] = {"date", 4},
    [TYPE_TIME] = {"time", 8},
    [TYPE_TIMESTAMP] = {"timestamp", 8},
    [TYPE_TIMESTAMPTZ] = {"timestamptz", 8},
    [TYPE_TIMESTAMP_NS] = {"timestamp_ns", 8},
    [TYPE_TIMESTAMPTZ_NS] = {"timestamptz_ns", 8},
    [TYPE_STRING] = {"string", 0},
    [TYPE_UUID] = {"uuid", 16},
    [TYPE_FIXED] = {"fixed", 0},
    [TYPE_BINARY] = {"binary", 0},
    [TYPE_UNKNOWN] = {"unknown", 0},
    [TYPE_VARIANT] = {"variant", 0},
    [TYPE_GEOMETRY] = {"geometry", 0},
    [TYPE_GEOGRAPHY] = {"geography", 0},
    [TYPE_OPAQUE] = {"opaque", 0},
    [TYPE_STRUCT] = {"struct", 0},
    [TYPE_LIST] = {"list", 0},
    [TYPE_MAP] = {"map", 0},
};

const char *type_kind_name(enum type_kind kind)
{
    return kinds[kind].name;
}

size_t type_width(const struct type *type)
{
    return type->kind == TYPE_FIXED ? (size_t)type->length : kinds[type->kind].width;
}

int decimal_bytes_for_precision(int precision)
{
    /* A digit takes log2(10) bits, and the sign one more. */
    return (precision * 3322 / 1000 + 2 + 7) / 8;
}

static const char *const edges_names[EDGES_COUNT] = {"spherical", "vincenty", "thomas", "andoyer",
                                                     "karney"};

static const char *crs_of(const struct type *type)
{
    return type->crs ? type->crs : DEFAULT_CRS;
}

static bool is_name(struct slice text, const char *name)
{
    return text.size == strlen(name) && strncasecmp(text.data, name, text.size) == 0;
}

bool type_parse_geospatial(struct type *out, const char *text, struct arena *arena)
{
    size_t name_size = strcspn(text, "(");
    struct slice name = slice_trim((struct slice){text, name_size});
    *out = (struct type){.kind = is_name(name, "geometry") ? TYPE_GEOMETRY : TYPE_GEOGRAPHY};
    if (!is_name(name, kinds[out->kind].name) || (text[name_size] && !text_ends_with(text, ")")))
        return false;
    if (!text[name_size])
        return true;
    struct slice crs = {text + name_size + 1, strlen(text) - name_size - 2};
    const char *comma = out->kind == TYPE_GEOGRAPHY ? memrchr(crs.data, ',', crs.size) : NULL;
    if (comma) {
        struct slice edges = slice_trim(slice_after(crs, (size_t)(comma - crs.data) + 1));
        while (!is_name(edges, edges_names[out->edges]))
            if (++out->edges == EDGES_COUNT)
                return false;
        crs.size = (size_t)(comma - crs.data);
    }
    crs = slice_trim(crs);
    out->crs = is_name(crs, DEFAULT_CRS) ? NULL : arena_copy(arena, crs);
    return crs.size;
}

void type_write_text(struct buffer *out, const struct type *type)
{
    buffer_add_text(out, type->kind == TYPE_OPAQUE && type->spelling ? type->spelling
                                                                     : kinds[type->kind].name);
    if (type->kind == TYPE_DECIMAL)
        buffer_printf(out, "(%d, %d)", type->precision, type->scale);
    if (type->kind == TYPE_FIXED)
        buffer_printf(out, "[%d]", type->length);
    if (type->kind == TYPE_GEOMETRY && type->crs)
        buffer_printf(out, "(%s)", type->crs);
    if (type->kind == TYPE_GEOGRAPHY && (type->crs || type->edges))
        buffer_printf(out, "(%s, %s)", crs_of(type), edges_names[type->edges]);
    if (!type_is_nested(type))
        return;
    buffer_add_char(out, '<');
    for (size_t i = 0; i < type->field_count; i++) {
        buffer_add_text(out, i ? ", " : "");
        if (type->kind == TYPE_STRUCT)
            buffer_printf(out, "%s: ", type->fields[i].name);
        type_write_text(out, &type->fields[i].type);
    }
    buffer_add_char(out, '>');
}

struct type_text type_text(const struct type *type)
{
    SCOPED(buffer_free) struct buffer whole = {0};
    type_write_text(&whole, type);
    struct type_text result;
    struct slice shown = {whole.data, MIN(whole.size, sizeof(result.text) - sizeof("..."))};
    shown.size = utf8_valid_prefix(shown);
    snprintf(result.text, sizeof(result.text), "%.*s%s", SLICE_ARGS(shown),
             shown.size < whole.size ? "..." : "");
    return result;
}

struct field field_copy(const struct field *field, struct arena *arena)
{
    struct field copy = *field;
    copy.name = arena_strdup(arena, field->name);
    copy.type = type_copy(&field->type, arena);
    copy.doc = arena_strdup(arena, field->doc);
    copy.initial_default = arena_strdup(arena, field->initial_default);
    copy.write_default = arena_strdup(arena, field->write_default);
    return copy;
}

struct type type_copy(const struct type *type, struct arena *arena)
{
    struct type copy = *type;
    copy.spelling = arena_strdup(arena, type->spelling);
    copy.crs = arena_strdup(arena, type->crs);
    copy.fields = type->field_count ? ARENA_NEW(arena, struct field, type->field_count) : NULL;
    for (size_t i = 0; i < type->field_count; i++)
        copy.fields[i] = field_copy(&type->fields[i], arena);
    return copy;
}

static bool field_equal(const struct field *a, const struct field *b)
{
    return a->id == b->id && a->required == b->required && text_equal(a->name, b->name) &&
           text_equal(a->doc, b->doc) && text_equal(a->initial_default, b->initial_default) &&
           text_equal(a->write_default, b->write_default) && type_equal(&a->type, &b->type);
}

bool type_equal(const struct type *a, const struct type *b)
{
    if (a->kind != b->kind || a->field_count != b->field_count)
        return false;
    if (a->kind == TYPE_DECIMAL)
        return a->precision == b->precision && a->scale == b->scale;
    if (a->kind == TYPE_FIXED)
        return a->length == b->length;
    if (type_is_geospatial(a))
        return strcasecmp(crs_of(a), crs_of(b)) == 0 && a->edges == b->edges;
    if (a->kind == TYPE_OPAQUE)
        return text_equal(a->spelling, b->spelling);
    for (size_t i = 0; i < a->field_count; i++)
        if (!field_equal(&a->fields[i], &b->fields[i]))
            return false;
    return true;
}

bool type_promotes_to(const struct type *from, const struct type *to)
{
    if (from->kind == TYPE_DECIMAL && to->kind == TYPE_DECIMAL)
        return from->scale == to->scale && from->precision <= to->precision;
    return (from->kind == TYPE_INT && to->kind == TYPE_LONG) ||
           (from->kind == TYPE_FLOAT && to->kind == TYPE_DOUBLE) ||
           (!type_is_nested(from) && type_equal(from, to));
}

void type_assign_ids(struct type *type, int32_t *last_id)
{
    for (size_t i = 0; i < type->field_count; i++)
        type->fields[i].id = ++*last_id;
    for (size_t i = 0; i < type->field_count; i++)
        type_assign_ids(&type->fields[i].type, last_id);
}

int32_t type_highest_id(const struct type *type)
{
    int32_t highest = 0;
    for (size_t i = 0; i < type->field_count; i++) {
        int32_t below = type_highest_id(&type->fields[i].type);
        highest = MAX(highest, MAX(type->fields[i].id, below));
    }
    return highest;
}

const struct field *type_find_id(const struct type *type, int32_t id)
{
    for (size_t i = 0; i < type->field_count; i++) {
        const struct field *field = &type->fields[i];
        if (field->id == id || (field = type_find_id(&field->type, id)))
            return field;
    }
    return NULL;
}

int type_index_of_id(const struct type *type, int32_t id)
{
    for (size_t i = 0; i < type->field_count; i++)
        if (type->fields[i].id == id)
            return (int)i;
    return -1;
}

static int index_of_exact_name(const struct type *type, struct slice name)
{
    for (size_t i = 0; i < type->field_count; i++)
        if (slice_is(name, type->fields[i].name))
            return (int)i;
    return -1;
}

int type_index_of_name(const struct type *type, const char *name)
{
    return index_of_exact_name(type, slice_of(name));
}

int type_match_name(const struct type *type, struct slice name, struct error *err)
{
    int found = index_of_exact_name(type, name);
    if (found < 0)
        found = index_of_exact_name(type, slice_trim(name));
    if (found >= 0)
        return found;
    struct slice shown = utf8_truncate(name, 100), trimmed = slice_trim(name);
    for (size_t i = 0; i < type->field_count; i++) {
        if (!utf8_equal_ignoring_case(trimmed, slice_trim(slice_of(type->fields[i].name))))
            continue;
        if (found >= 0 && !err)
            return -1;
        if (found >= 0)
            return error_set(err, EINVAL,
                             "the name \"%.*s\" could mean the column \"%s\" or \"%s\"",
                             SLICE_ARGS(shown), type->fields[found].name, type->fields[i].name);
        found = (int)i;
    }
    return found >= 0 || !err
               ? found
               : error_set(err, EINVAL, "there is no column \"%.*s\"", SLICE_ARGS(shown));
}
