#include "view/column_list.h"

#include "base/buffer.h"

/* Reads up to the next comma. Within double quotes a comma is text, and `""` is a quote. */
static int read_name(const char **at, struct buffer *name, struct error *err)
{
    const char *text = *at + strspn(*at, " ");
    size_t kept = 0; /* without the spaces at its end */
    bool quoted = false;
    for (name->size = 0; *text && (quoted || *text != ','); text++) {
        if (*text == '"' && !(quoted && text[1] == '"')) {
            quoted = !quoted;
            continue;
        }
        text += *text == '"';
        buffer_add_char(name, *text);
        if (quoted || *text != ' ')
            kept = name->size;
    }
    name->size = kept;
    *at = text;
    if (quoted)
        return error_set(err, EINVAL, "a \" is never closed");
    return kept ? 0 : error_set(err, EINVAL, "expected the name of a column");
}

/* Whether the field lies in structs only. One in an optional struct is optional itself. */
static bool has_one_value_a_row(const struct type *type, int32_t id, bool *required)
{
    for (size_t i = 0; type->kind == TYPE_STRUCT && i < type->field_count; i++) {
        const struct field *field = &type->fields[i];
        if (field->id == id || has_one_value_a_row(&field->type, id, required)) {
            *required &= field->required;
            return true;
        }
    }
    return false;
}

static int add_column(struct schema *list, const struct schema *schema, const char *name,
                      struct error *err)
{
    const struct field *field = schema_find_name(schema, name, NULL, err);
    if (!field)
        return -1;
    bool required = true;
    if (!has_one_value_a_row(&schema->root, field->id, &required))
        return error_set(err, EINVAL, "\"%s\" lies in a list or a map; select all of that", name);
    for (size_t i = 0; i < list->root.field_count; i++) {
        const struct field *other = &list->root.fields[i];
        if (other->id == field->id || type_find_id(&other->type, field->id) ||
            type_find_id(&field->type, other->id))
            return error_set(err, EINVAL, "\"%s\" repeats \"%s\"", name, other->name);
    }
    AUTO(free) char *dotted = schema_name_of(schema, field->id);
    struct field *copy = &list->root.fields[list->root.field_count++];
    *copy = field_copy(field, &list->arena);
    copy->name = arena_strdup(&list->arena, dotted);
    copy->required = required;
    return 0;
}

static size_t characters_before(const char *text, const char *end)
{
    size_t count = 0;
    for (; text < end; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

struct schema *column_list_parse(const char *text, const struct schema *schema, struct error *err)
{
    AUTO(schema_unref) struct schema *list = schema_new(NULL);
    list->id = schema->id;
    list->root.fields = ARENA_NEW(&list->arena, struct field, strlen(text) / 2 + 1);
    SCOPED(buffer_free) struct buffer name = {0};
    for (const char *at = text;; at++) {
        const char *start = at;
        if (read_name(&at, &name, err) < 0 ||
            add_column(list, schema, buffer_text(&name), err) < 0) {
            err->code = EINVAL;
            error_prepend(err, "position %zu", characters_before(text, start) + 1);
            return NULL;
        }
        if (!*at)
            return TAKE(list);
    }
}
