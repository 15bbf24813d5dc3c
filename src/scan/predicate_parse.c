/*
 * Parses a predicate and binds it to a schema:
 *
 *     or    = and {"or" and}            and = unary {"and" unary}
 *     unary = "not" unary | "(" or ")" | "true" | "false" | literal OPERATOR column | column [test]
 *     test  = OPERATOR literal | "is" ["not"] ("null" | "nan")
 *           | ["not"] ("in" "(" literal {"," literal} ")" | "between" literal "and" literal
 *                      | "like" literal ["escape" literal])
 */
#include <math.h>

#include "base/limits.h"
#include "scan/predicate_parser.h"

static const struct {
    const char *spelling;
    unsigned accepted;
} operators[] = {
    {"=", ORDER_EQUAL},
    {"==", ORDER_EQUAL},
    {"!=", ORDER_LESS | ORDER_GREATER},
    {"<>", ORDER_LESS | ORDER_GREATER},
    {"<", ORDER_LESS},
    {"<=", ORDER_LESS | ORDER_EQUAL},
    {">", ORDER_GREATER},
    {">=", ORDER_GREATER | ORDER_EQUAL},
};

static struct term *parse_or(struct parser *parser);

static void expected(struct parser *parser, const char *wanted)
{
    if (!parser->failed)
        lexer_expected(&parser->lexer, wanted, parser->err);
    parser_stop(parser);
}

static void advance(struct parser *parser)
{
    if (!parser->failed && lexer_advance(&parser->lexer, parser->err) < 0)
        parser_stop(parser);
    if (++parser->item_count > LIMIT_PREDICATE_TOKENS)
        parser_fail_at(parser, parser->lexer.start,
                       &(struct error){EFBIG, "the condition is too long"});
}

static bool accept(struct parser *parser, const char *spelling)
{
    if (!lexer_is(&parser->lexer, spelling))
        return false;
    advance(parser);
    return true;
}

static void require(struct parser *parser, const char *spelling)
{
    if (!accept(parser, spelling))
        expected(parser, spelling);
}

static struct term *keep(struct parser *parser, struct term term)
{
    struct term *kept = ARENA_NEW(&parser->predicate->arena, struct term, 1);
    *kept = term;
    return kept;
}

static struct term *negate_if(struct parser *parser, bool negated, struct term *term)
{
    return negated ? keep(parser, (struct term){.kind = TERM_NOT, .children = term}) : term;
}

/* A term that has only its column set. */
static struct term parse_column(struct parser *parser)
{
    struct term term = {0};
    size_t offset = parser->lexer.start;
    SCOPED(buffer_free) struct buffer name = {0};
    do {
        if (parser->lexer.kind != TOKEN_WORD && parser->lexer.kind != TOKEN_QUOTED_NAME)
            expected(parser, "a column");
        if (name.size)
            buffer_add_char(&name, '.');
        buffer_add_slice(&name, buffer_slice(&parser->lexer.content));
        advance(parser);
    } while (accept(parser, "."));
    if (!parser->failed)
        parser_bind_name(parser, buffer_text(&name), offset, &term);
    return term;
}

static struct literal parse_literal(struct parser *parser)
{
    static const char *const type_names[] = {"date", "time", "timestamp", "timestamptz", "uuid"};
    struct lexer *lexer = &parser->lexer;
    struct literal literal = {.offset = lexer->start};
    for (size_t i = 0; i < COUNT_OF(type_names); i++)
        if (lexer_is(lexer, type_names[i]) && lexer_is_before_string(lexer))
            advance(parser);
    literal.is_quoted = lexer->kind == TOKEN_STRING;
    if (!literal.is_quoted && !lexer_take_bare_value(lexer))
        expected(parser, "a value (text goes in single quotes)");
    literal.text = (struct slice){
        arena_copy(&parser->predicate->arena, buffer_slice(&lexer->content)), lexer->content.size};
    advance(parser);
    return literal;
}

static struct value parse_value(struct parser *parser, const struct term *column)
{
    struct literal literal = parse_literal(parser);
    return parser_bind_literal(parser, &literal, column);
}

static struct term *comparison(struct parser *parser, struct term column, unsigned accepted,
                               struct value literal)
{
    if (literal.is_null)
        return keep(parser, (struct term){.kind = TERM_CONSTANT, .constant = TRUTH_UNKNOWN});
    column.kind = TERM_COMPARE;
    column.accepted = accepted;
    column.literals = ARENA_NEW(&parser->predicate->arena, struct value, 1);
    column.literals[column.literal_count++] = literal;
    return keep(parser, column);
}

/* 0 if no operator follows. */
static unsigned accept_operator(struct parser *parser)
{
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (accept(parser, operators[i].spelling))
            return operators[i].accepted;
    return 0;
}

static struct term *parse_in(struct parser *parser, struct term column)
{
    VECTOR(struct value) values = {0};
    column.kind = TERM_IN;
    require(parser, "(");
    do {
        struct value value = parse_value(parser, &column);
        if (value.is_null)
            column.unlisted = TRUTH_UNKNOWN;
        else
            VECTOR_PUSH(&values, value);
    } while (accept(parser, ","));
    require(parser, ")");
    column.literals = ARENA_NEW(&parser->predicate->arena, struct value, values.count);
    for (; column.literal_count < values.count; column.literal_count++)
        column.literals[column.literal_count] = values.items[column.literal_count];
    free(values.items);
    term_sort_literals(&column);
    return keep(parser, column);
}

static struct term *parse_between(struct parser *parser, struct term column)
{
    struct term *low =
        comparison(parser, column, ORDER_GREATER | ORDER_EQUAL, parse_value(parser, &column));
    require(parser, "and");
    low->next = comparison(parser, column, ORDER_LESS | ORDER_EQUAL, parse_value(parser, &column));
    return keep(parser, (struct term){.kind = TERM_AND, .children = low});
}

static struct slice parse_escape(struct parser *parser)
{
    if (!accept(parser, "escape"))
        return SLICE("");
    struct literal escape = parse_literal(parser);
    if (!escape.text.size || utf8_character_length(escape.text) != escape.text.size)
        parser_fail_at(parser, escape.offset,
                       &(struct error){EINVAL, "the escape must be one character"});
    return escape.text;
}

static struct term *parse_like(struct parser *parser, struct term column)
{
    struct arena *arena = &parser->predicate->arena;
    struct like_pattern *pattern = ARENA_NEW(arena, struct like_pattern, 1);
    struct error cause;
    size_t offset = parser->lexer.start;
    if (column.type.kind != TYPE_STRING)
        parser_fail_at(parser, offset,
                       &(struct error){EINVAL, "like needs a column of type string"});
    struct value text = parse_value(parser, &column);
    struct slice escape = parse_escape(parser);
    if (!text.is_null && like_compile(pattern, text.bytes, escape, arena, &cause) < 0)
        parser_fail_at(parser, offset, &cause);
    struct slice prefix = pattern->prefix;
    if (parser->failed || text.is_null || pattern->is_exact)
        return comparison(parser, column, ORDER_EQUAL,
                          pattern->is_exact ? (struct value){.bytes = prefix} : NULL_VALUE);
    char *past = memcpy(arena_alloc(arena, prefix.size + 1, 1), prefix.data, prefix.size);
    past[prefix.size] = '\xff';
    column.kind = TERM_LIKE;
    column.pattern = pattern;
    column.literals = ARENA_NEW(arena, struct value, 2);
    column.literals[column.literal_count++].bytes = prefix;
    column.literals[column.literal_count++].bytes = (struct slice){past, prefix.size + 1};
    return keep(parser, column);
}

static struct term *parse_is(struct parser *parser, struct term column)
{
    bool negated = accept(parser, "not");
    if (value_class_of(&column.type) == VALUE_REAL && accept(parser, "nan"))
        return negate_if(parser, negated,
                         comparison(parser, column, ORDER_EQUAL, (struct value){.real = NAN}));
    require(parser, "null");
    column.kind = TERM_IS_NULL;
    return negate_if(parser, negated, keep(parser, column));
}

static struct term *parse_test(struct parser *parser)
{
    struct term column = parse_column(parser);
    unsigned accepted = accept_operator(parser);
    if (accepted)
        return comparison(parser, column, accepted, parse_value(parser, &column));
    if (accept(parser, "is"))
        return parse_is(parser, column);
    bool negated = accept(parser, "not");
    if (accept(parser, "in"))
        return negate_if(parser, negated, parse_in(parser, column));
    if (accept(parser, "between"))
        return negate_if(parser, negated, parse_between(parser, column));
    if (accept(parser, "like"))
        return negate_if(parser, negated, parse_like(parser, column));
    if (negated || column.type.kind != TYPE_BOOLEAN)
        expected(parser, negated ? "in, between or like" : "a comparison, in, between, like or is");
    return comparison(parser, column, ORDER_EQUAL, (struct value){.integer = true});
}

static struct term *parse_reversed_comparison(struct parser *parser)
{
    struct literal literal = parse_literal(parser);
    unsigned accepted = accept_operator(parser);
    if (!accepted)
        expected(parser, "a comparison");
    struct term column = parse_column(parser);
    unsigned mirrored = (accepted & ORDER_EQUAL) | (accepted & ORDER_LESS ? ORDER_GREATER : 0) |
                        (accepted & ORDER_GREATER ? ORDER_LESS : 0);
    return comparison(parser, column, mirrored, parser_bind_literal(parser, &literal, &column));
}

static struct term *parse_unary(struct parser *parser)
{
    struct term *term;
    if (++parser->depth > LIMIT_PREDICATE_DEPTH)
        parser_fail_at(parser, parser->lexer.start,
                       &(struct error){EFBIG, "the condition nests too deeply"});
    if (accept(parser, "not")) {
        term = negate_if(parser, true, parse_unary(parser));
    } else if (accept(parser, "(")) {
        term = parse_or(parser);
        require(parser, ")");
    } else if (accept(parser, "true")) {
        term = keep(parser, (struct term){.kind = TERM_CONSTANT, .constant = TRUTH_TRUE});
    } else if (accept(parser, "false")) {
        term = keep(parser, (struct term){.kind = TERM_CONSTANT, .constant = TRUTH_FALSE});
    } else if (parser->lexer.kind == TOKEN_STRING || parser->lexer.kind == TOKEN_NUMBER) {
        term = parse_reversed_comparison(parser);
    } else {
        term = parse_test(parser);
    }
    parser->depth--;
    return term;
}

static struct term *parse_chain(struct parser *parser, enum term_kind kind, const char *word,
                                struct term *(*parse_link)(struct parser *parser))
{
    struct term *first = parse_link(parser), *last = first;
    for (; accept(parser, word); last = last->next)
        last->next = parse_link(parser);
    return last == first ? first : keep(parser, (struct term){.kind = kind, .children = first});
}

static struct term *parse_and(struct parser *parser)
{
    return parse_chain(parser, TERM_AND, "and", parse_unary);
}

static struct term *parse_or(struct parser *parser)
{
    return parse_chain(parser, TERM_OR, "or", parse_and);
}

struct predicate *predicate_parse(struct slice text, const struct schema *schema, struct error *err)
{
    return predicate_parse_for(text, schema, NULL, err);
}

static struct term *parse_text(struct predicate *predicate, struct slice text,
                               const struct metadata *metadata, struct error *err)
{
    struct parser parser = {
        .lexer.text = text, .metadata = metadata, .predicate = predicate, .err = err};
    size_t valid = utf8_valid_prefix(text);
    if (valid < text.size)
        parser_fail_at(&parser, valid, &(struct error){EINVAL, "the text is not UTF-8"});
    advance(&parser);
    struct term *term = parse_or(&parser);
    if (parser.lexer.kind != TOKEN_END)
        expected(&parser, "and, or, or the end");
    buffer_free(&parser.lexer.content);
    buffer_free(&parser.scratch);
    return parser.failed ? NULL : term;
}

struct predicate *predicate_parse_for(struct slice text, const struct schema *schema,
                                      const struct metadata *metadata, struct error *err)
{
    return predicate_parse_any(&text, 1, schema, metadata, &(size_t){0}, err);
}

struct predicate *predicate_parse_any(const struct slice *texts, size_t count,
                                      const struct schema *schema, const struct metadata *metadata,
                                      size_t *failed, struct error *err)
{
    AUTO(predicate_free) struct predicate *predicate = NEW(struct predicate);
    predicate->schema = schema_ref(schema);
    struct term *first = NULL, **link = &first;
    for (*failed = 0; *failed < count; ++*failed, link = &(*link)->next)
        if (!(*link = parse_text(predicate, texts[*failed], metadata, err)))
            return NULL;
    predicate->root = count == 1 ? first : terms_unite(first, &predicate->arena);
    return TAKE(predicate);
}

void predicate_free(struct predicate *predicate)
{
    if (!predicate)
        return;
    schema_unref(predicate->schema);
    arena_free(&predicate->arena);
    free(predicate->field_ids.items);
    free(predicate);
}

const int32_t *predicate_field_ids(const struct predicate *predicate, size_t *count)
{
    *count = predicate->field_ids.count;
    return predicate->field_ids.items;
}
