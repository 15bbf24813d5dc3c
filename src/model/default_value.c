#include "model/default_value.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "model/value_text.h"

static int append_json(struct column *column, const struct json *json, enum default_kind kind,
                       struct error *err);

/* An object by field id, in which a field that is left out has its own default. */
static int append_fields(struct column *column, const struct json *json, enum default_kind kind,
                         struct error *err)
{
    for (size_t i = 0; i < column->type->field_count; i++) {
        const struct field *field = &column->type->fields[i];
        char key[16];
        snprintf(key, sizeof key, "%" PRId32, field->id);
        const struct json *member = json_get(json, key);
        if (member ? append_json(&column->children[i], member, kind, err)
                   : default_append(&column->children[i], field, kind, err))
            return -1;
    }
    return 0;
}

static int append_items(struct column *column, const struct json *array, enum default_kind kind,
                        struct error *err)
{
    JSON_EACH (item, array) {
        if (append_json(column, item, kind, err))
            return -1;
    }
    return 0;
}

static int append_entries(struct column *column, const struct json *json, enum default_kind kind,
                          struct error *err)
{
    const struct json *keys = json_get(json, "keys"), *values = json_get(json, "values");
    if (json_count(keys) != json_count(values))
        return error_set(err, EINVAL, "a map needs as many values as keys");
    if (append_items(&column->children[0], keys, kind, err))
        return -1;
    return append_items(&column->children[1], values, kind, err);
}

static int append_json(struct column *column, const struct json *json, enum default_kind kind,
                       struct error *err)
{
    const struct type *type = column->type;
    if (json_kind(json) == JSON_NULL) {
        column_append_nulls(column, 1);
        return 0;
    }
    if (!type_is_nested(type)) {
        SCOPED(arena_free) struct arena arena = {0};
        struct value value;
        if (value_from_json(&value, type, json, &arena, err))
            return -1;
        column_append_value(column, &value);
        return 0;
    }
    if (json_kind(json) != (type->kind == TYPE_LIST ? JSON_ARRAY : JSON_OBJECT))
        return error_set(err, EINVAL, "%s is not a %s", json_kind_name(json_kind(json)),
                         type_text(type).text);
    if (type->kind == TYPE_STRUCT ? append_fields(column, json, kind, err)
        : type->kind == TYPE_LIST ? append_items(&column->children[0], json, kind, err)
                                  : append_entries(column, json, kind, err))
        return -1;
    column_end_nested(column);
    return 0;
}

int default_append(struct column *column, const struct field *field, enum default_kind kind,
                   struct error *err)
{
    const char *text = kind == DEFAULT_INITIAL ? field->initial_default : field->write_default;
    AUTO(json_free) struct json *json = text ? json_parse(slice_of(text), err) : NULL;
    if ((text && !json) || append_json(column, json, kind, err))
        return error_wrap(err, "the default of %s", field->name);
    return 0;
}

int default_from_user(const char **out, const struct type *type, const struct json *json,
                      struct arena *arena, struct error *err)
{
    *out = NULL;
    if (json_kind(json) == JSON_NULL)
        return 0;
    /* The specification lets nested types have one, but Java cannot load such a table. */
    if (type->kind >= TYPE_UNKNOWN)
        return error_set(err, EINVAL, "the default of a column of type %s can only be null",
                         type_text(type).text);
    struct value value;
    if (value_from_json(&value, type, json, arena, err) < 0)
        return error_wrap(err, "the default");
    bool is_real = value_class_of(type) == VALUE_REAL;
    if (is_real && !isfinite(value.real))
        return error_set(err, EINVAL, "a default must be a finite number");
    SCOPED(buffer_free) struct buffer text = {0};
    value_write_json(&text, type, &value);
    if (is_real && !strpbrk(buffer_text(&text), ".eE"))
        buffer_add_text(&text, ".0"); /* Java takes no integer here */
    *out = arena_strdup(arena, buffer_text(&text));
    return 0;
}
