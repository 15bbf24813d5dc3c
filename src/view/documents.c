#include "view/documents.h"

#include <ctype.h>

#include "model/extensions.h"

/* Frees the document. */
static void write_canonical(struct buffer *out, struct json *json)
{
    json_write(out, json, JSON_INDENTED | JSON_SORTED);
    json_free(json);
}

void view_metadata_json(struct buffer *out, const struct metadata *metadata)
{
    size_t start = out->size;
    metadata_write(out, metadata);
    struct error too_large; /* for a tree; then it stays in the order in which it is stored */
    struct json *json =
        json_parse((struct slice){out->data + start, out->size - start}, &too_large);
    if (json) {
        out->size = start;
        write_canonical(out, json);
    }
}

void view_properties_json(struct buffer *out, const struct metadata *metadata)
{
    write_canonical(out,
                    metadata->properties ? json_copy(metadata->properties) : json_new_object());
}

void view_snapshot_json(struct buffer *out, const struct snapshot *snapshot)
{
    write_canonical(out, snapshot_to_json(snapshot));
}

void view_schema_json(struct buffer *out, const struct schema *schema)
{
    write_canonical(out, schema_to_json(schema));
}

void view_spec_json(struct buffer *out, const struct spec *spec)
{
    write_canonical(out, spec_to_json(spec));
}

void view_indexes_json(struct buffer *out, const struct metadata *metadata, int32_t version)
{
    struct json *indexes = indexes_of_version(metadata, version);
    write_canonical(out, indexes ? indexes : json_new_array());
}

static bool is_control(unsigned char byte)
{
    return byte < ' ' || byte == 0x7f;
}

void view_add_cell(struct buffer *out, struct slice text)
{
    static const char plain[] = "\\\t\n\r", escaped[] = "\\tnr";
    size_t start = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (!is_control(byte) && byte != '\\')
            continue;
        buffer_add(out, text.data + start, i - start);
        start = i + 1;
        const char *known = byte ? strchr(plain, byte) : NULL;
        if (known)
            buffer_printf(out, "\\%c", escaped[known - plain]);
        else
            buffer_printf(out, "\\x%02x", byte);
    }
    if (start < text.size)
        buffer_add(out, text.data + start, text.size - start);
}

static void add_line(struct buffer *out, int32_t id, const char *const *cells, size_t count)
{
    buffer_add_int(out, id);
    for (size_t i = 0; i < count; i++) {
        buffer_add_char(out, '\t');
        view_add_cell(out, slice_of(cells[i] ? cells[i] : ""));
    }
    buffer_add_char(out, '\n');
}

/* `path` is the dotted name of the type's field, and is left as it was. */
static void add_columns(struct buffer *out, const struct type *type, struct buffer *path)
{
    SCOPED(buffer_free) struct buffer type_name = {0};
    size_t prefix = path->size;
    for (size_t i = 0; i < type->field_count; i++) {
        const struct field *field = &type->fields[i];
        buffer_add_text(path, field->name);
        type_name.size = 0;
        type_write_text(&type_name, &field->type);
        const char *cells[] = {buffer_text(path), buffer_text(&type_name),
                               field->required ? "true" : "false", field->doc};
        add_line(out, field->id, cells, COUNT_OF(cells));
        buffer_add_char(path, '.');
        add_columns(out, &field->type, path);
        path->size = prefix;
    }
}

void view_schema_columns(struct buffer *out, const struct schema *schema)
{
    SCOPED(buffer_free) struct buffer path = {0};
    buffer_add_text(out, "id\tname\ttype\trequired\tdoc\n");
    add_columns(out, &schema->root, &path);
}

/* In the current schema, else in the newest that has it; or NULL. */
static char *name_of_column(const struct metadata *metadata, int32_t id)
{
    char *name = schema_name_of(metadata->schema, id);
    for (size_t i = metadata->schemas.count; !name && i > 0; i--)
        name = schema_name_of(metadata->schemas.items[i - 1], id);
    return name;
}

void view_spec_fields(struct buffer *out, const struct metadata *metadata, const struct spec *spec)
{
    buffer_add_text(out, "id\tname\ttransform\tsource\n");
    for (size_t i = 0; i < spec->field_count; i++) {
        const struct partition_field *field = &spec->fields[i];
        AUTO(free) char *source = name_of_column(metadata, field->source_id);
        const char *cells[] = {field->name, field->transform_text, source};
        add_line(out, field->field_id, cells, COUNT_OF(cells));
    }
}

void view_escape_name(struct buffer *out, struct slice name)
{
    bool is_dots = slice_is(name, ".") || slice_is(name, "..");
    for (size_t i = 0; i < name.size; i++) {
        unsigned char byte = (unsigned char)name.data[i];
        if (is_dots || byte == '/' || byte == '%' || is_control(byte))
            buffer_printf(out, "%%%02X", byte);
        else
            buffer_add_char(out, (char)byte);
    }
}

char *view_unescape_name(const char *name)
{
    SCOPED(buffer_free) struct buffer plain = {0}, again = {0};
    for (const char *at = name; *at; at++) {
        if (*at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            buffer_add_char(&plain, (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16));
            at += 2;
        } else {
            buffer_add_char(&plain, *at);
        }
    }
    view_escape_name(&again, slice_of(buffer_text(&plain)));
    return slice_is(buffer_slice(&again), name) ? buffer_take(&plain) : NULL;
}
