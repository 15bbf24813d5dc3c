#include "tests/unit/support/batches.h"

#include "format/text/reader.h"
#include "format/text/render.h"

static char *replace(char *text, char old, char new)
{
    for (char *at = text; (at = strchr(at, old));)
        *at++ = new;
    return text;
}

struct json *json_from_quotes(const char *text)
{
    struct error err;
    AUTO(free) char *proper = replace(mem_strdup(text), '\'', '"');
    struct json *json = json_parse(slice_of(proper), &err);
    assert_ok(json, err);
    return json;
}

static char *take_word(const char **at, const char *stops, struct arena *arena)
{
    struct slice word = {*at, strcspn(*at, stops)};
    *at += word.size;
    return arena_copy(arena, word);
}

static struct type parse_fields(const char **at, enum type_kind kind, struct arena *arena);

static struct type parse_type(const char **at, struct arena *arena)
{
    const char *name = take_word(at, text_starts_with(*at, "decimal") ? " !>" : " !<>,", arena);
    if (**at == '<') {
        ++*at;
        struct type type = parse_fields(at,
                                        *name == 's'   ? TYPE_STRUCT
                                        : *name == 'l' ? TYPE_LIST
                                                       : TYPE_MAP,
                                        arena);
        ++*at;
        return type;
    }
    struct error err;
    struct type type;
    AUTO(json_free) struct json *json = json_new_string(name);
    assert_ok(type_from_json(&type, json, TYPE_FROM_METADATA, arena, &err) == 0, err);
    return type;
}

static struct type parse_fields(const char **at, enum type_kind kind, struct arena *arena)
{
    struct type type = {.kind = kind, .fields = ARENA_NEW(arena, struct field, strlen(*at))};
    for (; **at && **at != '>'; *at += strspn(*at, " ,")) {
        struct field *field = &type.fields[type.field_count++];
        field->name = kind == TYPE_LIST ? "element" : type.field_count == 1 ? "key" : "value";
        if (kind == TYPE_STRUCT) {
            field->name = take_word(at, ":", arena);
            ++*at;
        }
        field->type = parse_type(at, arena);
        field->required = **at == '!';
        *at += field->required;
    }
    return type;
}

struct schema *schema_from_outline(const char *outline)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct type root = parse_fields(&outline, TYPE_STRUCT, &arena);
    type_assign_ids(&root, &(int32_t){0});
    return schema_new(&root);
}

static int append_batch(void *context, const struct column *batch, struct error *err)
{
    (void)err;
    column_append_range(context, batch, 0, batch->length);
    return 0;
}

struct batch_sink sink_to_batch(struct column *batch)
{
    return (struct batch_sink){append_batch, batch};
}

struct column batch_from_lines(const struct schema *schema, const char *json_lines)
{
    struct error err;
    struct column batch;
    column_init(&batch, &schema->root);
    AUTO(free) char *text = replace(mem_strdup(json_lines), '\'', '"');
    AUTO(spool_unref) struct spool *input = spool_of(slice_of(text));
    SCOPED(read_report_free) struct read_report report = {0};
    struct read_request request = {schema, NULL, &(struct read_options){0}, &report,
                                   sink_to_batch(&batch)};
    assert_ok(text_read(input, request, &err) == 0, err);
    return batch;
}

void assert_batch_is(const struct column *batch, const char *expected)
{
    SCOPED(buffer_free) struct buffer lines = {0};
    render_rows(&lines, ROWS_JSONL, batch);
    lines.size -= lines.size > 0;
    AUTO(free) char *text = replace(replace(buffer_take(&lines), '"', '\''), '\n', ' ');
    assert_string_equal(text, expected);
}

void assert_batches_equal(const struct column *a, const struct column *b)
{
    assert_int_equal(a->length, b->length);
    assert_int_equal(a->child_count, b->child_count);
    assert_true(slice_equal(buffer_slice(&a->values), buffer_slice(&b->values)));
    assert_true(slice_equal(buffer_slice(&a->offsets), buffer_slice(&b->offsets)));
    for (size_t row = 0; row < a->length; row++)
        assert_true(column_is_null(a, row) == column_is_null(b, row));
    for (size_t i = 0; i < a->child_count; i++)
        assert_batches_equal(&a->children[i], &b->children[i]);
}
