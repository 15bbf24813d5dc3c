#include "scan/predicate_lexer.h"

#include <ctype.h>
#include <strings.h>

#define SHOWN_CHARACTERS 40

int lexer_locate(const struct lexer *lexer, size_t offset, struct error *err)
{
    size_t position = 1;
    for (size_t i = 0; i < offset; i++)
        position += (lexer->text.data[i] & 0xc0) != 0x80;
    err->code = err->code == EFBIG ? EFBIG : EINVAL;
    return error_wrap(err, "position %zu", position);
}

int lexer_expected(const struct lexer *lexer, const char *wanted, struct error *err)
{
    struct slice found = SLICE("the end");
    if (lexer->kind != TOKEN_END)
        found = (struct slice){lexer->text.data + lexer->start, lexer->end - lexer->start};
    found = utf8_truncate(found, SHOWN_CHARACTERS);
    error_fill(err, EINVAL, "expected %s, but found %.*s", wanted, SLICE_ARGS(found));
    return lexer_locate(lexer, lexer->start, err);
}

bool lexer_is(const struct lexer *lexer, const char *spelling)
{
    return (lexer->kind == TOKEN_WORD || lexer->kind == TOKEN_SYMBOL) &&
           lexer->content.size == strlen(spelling) &&
           strncasecmp(lexer->content.data, spelling, lexer->content.size) == 0;
}

/* The byte so far past the token's end, or 0. */
static int peek(const struct lexer *lexer, size_t ahead)
{
    size_t at = lexer->end + ahead;
    return at < lexer->text.size ? (unsigned char)lexer->text.data[at] : 0;
}

static void take(struct lexer *lexer)
{
    buffer_add_char(&lexer->content, lexer->text.data[lexer->end++]);
}

static bool is_word_byte(int byte)
{
    return byte >= 0x80 || byte == '_' || isalnum(byte);
}

/* A doubled quote stands for one. */
static int read_quoted(struct lexer *lexer, struct error *err)
{
    int quote = peek(lexer, 0);
    lexer->kind = quote == '\'' ? TOKEN_STRING : TOKEN_QUOTED_NAME;
    for (lexer->end++; lexer->end < lexer->text.size; take(lexer)) {
        if (peek(lexer, 0) != quote)
            continue;
        lexer->end++;
        if (peek(lexer, 0) != quote)
            return 0;
    }
    error_fill(err, EINVAL, "this %c is never closed", quote);
    return lexer_locate(lexer, lexer->start, err);
}

static bool at_number(const struct lexer *lexer, bool after_name)
{
    size_t ahead = peek(lexer, 0) == '-' || peek(lexer, 0) == '+';
    ahead += peek(lexer, ahead) == '.' && !after_name;
    return isdigit(peek(lexer, ahead));
}

/* Takes all that could belong to it; whether it is a number of the column's type shows later. */
static void read_number(struct lexer *lexer)
{
    lexer->kind = TOKEN_NUMBER;
    bool takes_sign;
    do {
        takes_sign = tolower(peek(lexer, 0)) == 'e';
        take(lexer);
    } while (is_word_byte(peek(lexer, 0)) || peek(lexer, 0) == '.' ||
             (takes_sign && (peek(lexer, 0) == '-' || peek(lexer, 0) == '+')));
}

static void read_symbol(struct lexer *lexer)
{
    int first = peek(lexer, 0), second = peek(lexer, 1);
    lexer->kind = TOKEN_SYMBOL;
    take(lexer);
    if ((second == '=' && first && strchr("<>=!", first)) || (first == '<' && second == '>'))
        take(lexer);
}

int lexer_advance(struct lexer *lexer, struct error *err)
{
    bool after_name = lexer->kind == TOKEN_WORD || lexer->kind == TOKEN_QUOTED_NAME;
    for (; isspace(peek(lexer, 0)); lexer->end++)
        after_name = false;
    lexer->start = lexer->end;
    lexer->content.size = 0;
    int first = peek(lexer, 0);
    if (lexer->end == lexer->text.size) {
        lexer->kind = TOKEN_END;
    } else if (first == '\'' || first == '"' || first == '`') {
        return read_quoted(lexer, err);
    } else if (at_number(lexer, after_name)) {
        read_number(lexer);
    } else if (is_word_byte(first)) {
        lexer->kind = TOKEN_WORD;
        while (is_word_byte(peek(lexer, 0)))
            take(lexer);
    } else {
        read_symbol(lexer);
    }
    return 0;
}

bool lexer_take_bare_value(struct lexer *lexer)
{
    size_t end = lexer->start;
    while (end < lexer->text.size && !isspace((unsigned char)lexer->text.data[end]) &&
           !strchr("(),<>=!'\"`", lexer->text.data[end]))
        end++;
    if (lexer->kind == TOKEN_END || end == lexer->start)
        return false;
    lexer->content.size = 0;
    for (lexer->end = lexer->start; lexer->end < end;)
        take(lexer);
    return true;
}

bool lexer_is_before_string(const struct lexer *lexer)
{
    size_t ahead = 0;
    while (isspace(peek(lexer, ahead)))
        ahead++;
    return peek(lexer, ahead) == '\'';
}
