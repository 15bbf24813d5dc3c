/*
 * Parses a predicate and binds it to a schema:
 *
 *     or    = and {"or" and}            and = unary {"and" unary}
 *     unary = "not" unary | "(" or ")" | "true" | "false" | literal OPERATOR column | column [test]
 *     test  = OPERATOR literal | "is" ["not"] ("null" | "nan")
 *           | ["not"] ("in" "(" literal {"," literal} ")" | "between" literal "and" literal)
 */
#include <math.h>

#include "base/limits.h"
#include "model/value_text.h"
#include "scan/predicate_lexer.h"
#include "scan/predicate_tree.h"

struct parser {
    struct lexer lexer;
    const struct schema *schema;
    struct predicate *predicate;
    struct buffer scratch;
    int depth;
    size_t item_count;
    bool failed; /* from then on every token is the end, so that the parse unwinds by itself */
    struct error *err;
};

/* A literal that has not met its column yet. */
struct literal {
    enum token_kind kind; /* a word is true, false or null */
    struct slice text;
    size_t offset;
};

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

static void stop(struct parser *parser)
{
    parser->failed = true;
    parser->lexer.kind = TOKEN_END;
}

/* Keeps the first failure only. */
static void fail_at(struct parser *parser, size_t offset, const struct error *cause)
{
    if (!parser->failed) {
        *parser->err = *cause;
        lexer_locate(&parser->lexer, offset, parser->err);
    }
    stop(parser);
}

static void expected(struct parser *parser, const char *wanted)
{
    if (!parser->failed)
        lexer_expected(&parser->lexer, wanted, parser->err);
    stop(parser);
}

static void advance(struct parser *parser)
{
    if (!parser->failed && lexer_advance(&parser->lexer, parser->err) < 0)
        stop(parser);
    if (++parser->item_count > LIMIT_PREDICATE_TOKENS)
        fail_at(parser, parser->lexer.start, &(struct error){EFBIG, "the condition is too long"});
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

/* Whether the field lies in structs only, so that a row has one value of it. */
static bool has_one_value(const struct type *type, int32_t id)
{
    for (size_t i = 0; type->kind == TYPE_STRUCT && i < type->field_count; i++)
        if (type->fields[i].id == id || has_one_value(&type->fields[i].type, id))
            return true;
    return false;
}

static void bind_column(struct parser *parser, const char *name, size_t offset, struct term *term)
{
    struct error cause;
    const struct type *root = &parser->schema->root;
    const struct field *field = schema_find_name(parser->schema, name, NULL, &cause);
    if (field && !has_one_value(root, field->id)) {
        error_fill(&cause, EINVAL, "\"%s\" is inside a list or a map", name);
        field = NULL;
    }
    if (!field) {
        fail_at(parser, offset, &cause);
        return;
    }
    term->field_id = field->id;
    term->is_top_level = type_index_of_id(root, field->id) >= 0;
    term->type = type_is_nested(&field->type) ? (struct type){.kind = field->type.kind}
                                              : type_copy(&field->type, &parser->predicate->arena);
    for (size_t i = 0; i < parser->predicate->field_ids.count; i++)
        if (parser->predicate->field_ids.items[i] == field->id)
            return;
    VECTOR_PUSH(&parser->predicate->field_ids, field->id);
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
        bind_column(parser, buffer_text(&name), offset, &term);
    return term;
}

static struct literal parse_literal(struct parser *parser)
{
    static const char *const type_names[] = {"date", "time", "timestamp", "timestamptz", "uuid"};
    static const char *const words[] = {"true", "false", "null"};
    struct lexer *lexer = &parser->lexer;
    struct literal literal = {.offset = lexer->start};
    for (size_t i = 0; i < COUNT_OF(type_names); i++)
        if (accept(parser, type_names[i]) && lexer->kind != TOKEN_STRING)
            expected(parser, "text in single quotes");
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (lexer_is(lexer, words[i]))
            literal.text = slice_of(words[i]);
    if (lexer->kind == TOKEN_STRING || lexer->kind == TOKEN_NUMBER)
        literal.text =
            (struct slice){arena_copy(&parser->predicate->arena, buffer_slice(&lexer->content)),
                           lexer->content.size};
    if (!literal.text.data)
        expected(parser, "a value (text goes in single quotes)");
    literal.kind = lexer->kind;
    advance(parser);
    return literal;
}

static bool literal_suits(const struct literal *literal, const struct type *type)
{
    if (literal->kind == TOKEN_NUMBER)
        return type->kind == TYPE_INT || type->kind == TYPE_LONG || type->kind == TYPE_DECIMAL ||
               value_class_of(type) == VALUE_REAL;
    return literal->kind == TOKEN_WORD ? type->kind == TYPE_BOOLEAN : type->kind < TYPE_UNKNOWN;
}

static struct value bind_literal(struct parser *parser, const struct literal *literal,
                                 const struct type *type)
{
    struct error cause;
    struct value value;
    if (parser->failed || (literal->kind == TOKEN_WORD && slice_is(literal->text, "null")))
        return NULL_VALUE;
    if (!literal_suits(literal, type))
        error_fill(&cause, EINVAL, "a column of type %s cannot be compared with %.*s",
                   type_is_nested(type) ? type_kind_name(type->kind) : type_text(type).text,
                   SLICE_ARGS(literal->text));
    else if (value_parse(&value, type, literal->text, &parser->scratch, &cause) == 0)
        return value_copy(type, &value, &parser->predicate->arena);
    fail_at(parser, literal->offset, &cause);
    return NULL_VALUE;
}

static struct value parse_value(struct parser *parser, const struct term *column)
{
    struct literal literal = parse_literal(parser);
    return bind_literal(parser, &literal, &column->type);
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

static int compare_literals(const void *a, const void *b, void *type)
{
    return value_compare(type, a, b);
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
    qsort_r(column.literals, column.literal_count, sizeof(struct value), compare_literals,
            &column.type);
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
    if (negated || column.type.kind != TYPE_BOOLEAN)
        expected(parser, negated ? "in or between" : "a comparison, in, between or is");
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
    return comparison(parser, column, mirrored, bind_literal(parser, &literal, &column.type));
}

static struct term *parse_unary(struct parser *parser)
{
    struct term *term;
    if (++parser->depth > LIMIT_PREDICATE_DEPTH)
        fail_at(parser, parser->lexer.start,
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
    AUTO(predicate_free) struct predicate *predicate = NEW(struct predicate);
    predicate->schema = schema_ref(schema);
    struct parser parser = {
        .lexer.text = text, .schema = schema, .predicate = predicate, .err = err};
    size_t valid = utf8_valid_prefix(text);
    if (valid < text.size)
        fail_at(&parser, valid, &(struct error){EINVAL, "the text is not UTF-8"});
    advance(&parser);
    predicate->root = parse_or(&parser);
    if (parser.lexer.kind != TOKEN_END)
        expected(&parser, "and, or, or the end");
    buffer_free(&parser.lexer.content);
    buffer_free(&parser.scratch);
    return parser.failed ? NULL : TAKE(predicate);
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
