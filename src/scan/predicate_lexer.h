/* Splits a predicate into tokens. */
#ifndef BERGFS_SCAN_PREDICATE_LEXER_H
#define BERGFS_SCAN_PREDICATE_LEXER_H

#include "base/buffer.h"

enum token_kind {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_QUOTED_NAME, /* "a b" or `a b` */
    TOKEN_STRING,      /* 'it''s' */
    TOKEN_NUMBER,
    TOKEN_SYMBOL,
};

/* Zero but for `text`, it stands before the first token. */
struct lexer {
    struct slice text;
    size_t start, end; /* of the token */
    enum token_kind kind;
    struct buffer content; /* the token, less its quoting; the owner frees it */
};

int lexer_advance(struct lexer *lexer, struct error *err);
/*
 * Widens the token to a value without quotes, which ends at a space or at the grammar's own signs.
 * False, with nothing changed, if it starts with one of those.
 */
bool lexer_take_bare_value(struct lexer *lexer);
/* Whether the next token is text in single quotes. */
bool lexer_is_before_string(const struct lexer *lexer);
/* Whether the token is this symbol, or this word in any case. */
bool lexer_is(const struct lexer *lexer, const char *spelling);
/* Makes the error EINVAL, unless it is EFBIG, and puts the character's position before it. */
int lexer_locate(const struct lexer *lexer, size_t offset, struct error *err);
/* Fails with "expected <wanted>, but found <the token>". */
int lexer_expected(const struct lexer *lexer, const char *wanted, struct error *err);

#endif
