/* The state of a parse, shared by the grammar and by what binds its names and literals. */
#ifndef BERGFS_SCAN_PREDICATE_PARSER_H
#define BERGFS_SCAN_PREDICATE_PARSER_H

#include "scan/predicate_lexer.h"
#include "scan/predicate_tree.h"

struct parser {
    struct lexer lexer;
    const struct metadata *metadata; /* or NULL */
    struct predicate *predicate;
    struct buffer scratch;
    int depth;
    size_t item_count;
    size_t names_compared; /* in telling words from columns */
    bool failed; /* from then on every token is the end, so that the parse unwinds by itself */
    struct error *err;
};

/* A literal that has not met its column yet. */
struct literal {
    struct slice text;
    size_t offset;
    bool is_quoted;
};

void parser_stop(struct parser *parser);
/* Keeps the first failure only. */
void parser_fail_at(struct parser *parser, size_t offset, const struct error *cause);

/* Sets the term's subject: a column, or else a partition field. */
void parser_bind_name(struct parser *parser, const char *name, size_t offset, struct term *term);
/* As a value of the term's subject; null after a failure. */
struct value parser_bind_literal(struct parser *parser, const struct literal *literal,
                                 const struct term *term);

#endif
