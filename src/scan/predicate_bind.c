/* Binds the names and literals of a predicate to a table. */
#include <strings.h>

#include "model/column_claims.h"
#include "model/value_text.h"
#include "scan/predicate_parser.h"

#define MOST_NAMES_COMPARED 10000000

void parser_stop(struct parser *parser)
{
    parser->failed = true;
    parser->lexer.kind = TOKEN_END;
}

void parser_fail_at(struct parser *parser, size_t offset, const struct error *cause)
{
    if (!parser->failed) {
        *parser->err = *cause;
        lexer_locate(&parser->lexer, offset, parser->err);
    }
    parser_stop(parser);
}

static const struct partition_field *find_in_spec(const struct spec *spec,
                                                  const struct schema *schema, const char *name)
{
    for (size_t i = 0; i < spec->field_count; i++) {
        const struct partition_field *field = &spec->fields[i];
        if (!utf8_equal_ignoring_case(slice_of(field->name), slice_of(name)))
            continue;
        const struct field *source = schema_find_id(schema, field->source_id);
        if (source && partition_field_tells_about(field, source->id, &source->type))
            return field;
    }
    return NULL;
}

/* In the present spec, or else in the newest that has it. */
static const struct partition_field *find_partition_field(const struct parser *parser,
                                                          const char *name)
{
    const struct metadata *metadata = parser->metadata;
    if (!metadata)
        return NULL;
    const struct schema *schema = parser->predicate->schema;
    const struct partition_field *field = find_in_spec(metadata->spec, schema, name);
    for (size_t i = metadata->specs.count; !field && i--;)
        field = find_in_spec(metadata->specs.items[i], schema, name);
    return field;
}

static void set_subject(struct predicate *predicate, struct term *term, const struct field *field,
                        const struct partition_field *partition)
{
    term->field_id = field->id;
    term->is_top_level = type_index_of_id(&predicate->schema->root, field->id) >= 0;
    term->column_type =
        type_is_nested(&field->type) ? (struct type){.kind = field->type.kind} : field->type;
    term->transform =
        partition ? partition->transform : (struct transform){.kind = TRANSFORM_IDENTITY};
    term->type = transform_result_type(term->transform, &term->column_type);
    for (size_t i = 0; i < predicate->field_ids.count; i++)
        if (predicate->field_ids.items[i] == field->id)
            return;
    VECTOR_PUSH(&predicate->field_ids, field->id);
}

void parser_bind_name(struct parser *parser, const char *name, size_t offset, struct term *term)
{
    struct error cause;
    const struct schema *schema = parser->predicate->schema;
    const struct field *field = schema_find_name(schema, name, NULL, &cause);
    const struct partition_field *partition = field ? NULL : find_partition_field(parser, name);
    if (partition)
        field = schema_find_id(schema, partition->source_id);
    if (field && !schema_has_one_value(schema, field->id)) {
        error_fill(&cause, EINVAL, "\"%s\" is inside a list or a map", name);
        field = NULL;
    }
    if (field)
        set_subject(parser->predicate, term, field, partition);
    else
        parser_fail_at(parser, offset, &cause);
}

static bool is_word(struct slice text, const char *word)
{
    return text.size == strlen(word) && !strncasecmp(text.data, word, text.size);
}

/* `a = b` looks like a comparison of two columns, so it must not quietly mean the text 'b'. */
static int check_unambiguous(struct parser *parser, struct slice text, const struct type *type,
                             struct error *err)
{
    const struct schema *schema = parser->predicate->schema;
    if (is_digit(text.data[0]) || strchr("+-.", text.data[0]) ||
        (type->kind == TYPE_BOOLEAN && (is_word(text, "true") || is_word(text, "false"))))
        return 0;
    parser->names_compared += schema->root.field_count;
    if (parser->names_compared > MOST_NAMES_COMPARED)
        return error_set(err, EFBIG, "too many values lack their single quotes");
    bool is_column = schema_find_name(schema, text.data, NULL, err);
    if (!is_column && !find_partition_field(parser, text.data))
        return 0;
    return error_set(err, EINVAL,
                     "%s is ambiguous: it names a %s, and two cannot be compared; for the text, "
                     "put it in single quotes",
                     excerpt_of(text).text, is_column ? "column" : "partition field");
}

static int read_literal(struct parser *parser, const struct literal *literal,
                        const struct term *term, struct value *out, struct error *err)
{
    const struct type *type = &term->type;
    if (type->kind >= TYPE_UNKNOWN)
        return error_set(err, EINVAL, "a column of type %s cannot be compared with %s",
                         type_is_nested(type) ? type_kind_name(type->kind) : type_text(type).text,
                         excerpt_of(literal->text).text);
    if (!literal->is_quoted && check_unambiguous(parser, literal->text, type, err) < 0)
        return -1;
    AUTO(free)
    char *spelling = term_is_of_column(term) ? NULL : transform_to_text(term->transform);
    const struct partition_field field = {
        .transform = term->transform, .transform_text = spelling, .result_type = *type};
    return partition_parse_text(out, &field, literal->text, &parser->scratch, err);
}

struct value parser_bind_literal(struct parser *parser, const struct literal *literal,
                                 const struct term *term)
{
    struct error cause;
    struct value value;
    if (parser->failed || (!literal->is_quoted && is_word(literal->text, "null")))
        return NULL_VALUE;
    if (read_literal(parser, literal, term, &value, &cause) == 0)
        return value_copy(&term->type, &value, &parser->predicate->arena);
    parser_fail_at(parser, literal->offset, &cause);
    return NULL_VALUE;
}
