#include "format/text/source.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/cancel.h"
#include "base/limits.h"
#include "format/text/csv_rows.h"
#include "format/text/csv_search.h"
#include "format/text/decoder.h"
#include "format/text/json_rows.h"

/* An unfinished row is tried again once it has grown by this part, which keeps the work linear. */
#define RETRY_DIVISOR 16
#define ALWAYS_RETRY_BYTES ((size_t)(4 * KIB))

enum syntax { SYNTAX_UNDECIDED, SYNTAX_CSV, SYNTAX_JSON };

struct text_source {
    struct row_target target;
    struct text_decoder *decoder;
    bool has_bytes;
    struct buffer pending; /* text that makes no whole row yet */
    size_t tried;          /* its size when that was found */
    enum syntax syntax;
    struct csv_rows csv;
    struct json_rows json;
};

static enum syntax find_syntax(struct slice text, bool last)
{
    text = slice_trim(text);
    if (text.size && text.data[0] != '[')
        return text.data[0] == '{' || text.data[0] == JSON_RECORD_MARK ? SYNTAX_JSON : SYNTAX_CSV;
    if (text.size < 2)
        return !last ? SYNTAX_UNDECIDED : text.size ? SYNTAX_JSON : SYNTAX_CSV;
    /* [id],[name] is a header. */
    return isalpha((unsigned char)text.data[1]) ? SYNTAX_CSV : SYNTAX_JSON;
}

/* Drops the lines of `skip=`. False while some are still to come. */
static bool skip_lines(struct text_source *source, struct slice *text, bool last)
{
    struct csv_position at = {.rest = *text, .number = source->csv.line};
    int64_t skip = source->target.options->skip;
    while (at.number <= skip && csv_find_line(&(struct csv_search){.last = last}, &at) == YES)
        csv_pass_line(&at);
    *text = at.rest;
    source->csv.line = source->json.line = at.number;
    return at.number > skip || last;
}

/* Takes the whole rows from the front of `text`. */
static int take_rows(struct text_source *source, struct slice *text, bool last, struct error *err)
{
    if (source->syntax == SYNTAX_UNDECIDED && skip_lines(source, text, last))
        source->syntax = find_syntax(*text, last);
    if (source->syntax == SYNTAX_CSV && csv_rows_take(&source->csv, text, last, err) < 0)
        return -1;
    if (source->syntax == SYNTAX_JSON && json_rows_take(&source->json, text, last, err) < 0)
        return -1;
    /* The one byte more may be the CR of a line end. */
    if (row_check_size(text->size ? text->size - 1 : 0, err) < 0)
        return error_wrap(err, "line %" PRId64, MAX(source->csv.line, source->json.line));
    return 0;
}

static int take_piece(struct text_source *source, struct slice text, struct error *err)
{
    struct buffer *pending = &source->pending;
    bool continues = pending->size;
    if (continues) {
        buffer_add_slice(pending, text);
        if (source->tried > ALWAYS_RETRY_BYTES &&
            pending->size < source->tried + source->tried / RETRY_DIVISOR)
            return 0;
        text = buffer_slice(pending);
    }
    if (take_rows(source, &text, false, err) < 0)
        return -1;
    if (continues)
        memmove(pending->data, text.data, text.size);
    else
        buffer_add_slice(pending, text);
    source->tried = pending->size = text.size;
    return 0;
}

/* The first line of a long text mostly ends the row that waits; the rest then needs no copy. */
static int take_text(void *context, struct slice text, struct error *err)
{
    struct text_source *source = context;
    bool is_worth_it = source->pending.size && source->csv.width && text.size > ALWAYS_RETRY_BYTES;
    const char *line_end = is_worth_it ? memchr(text.data, '\n', ALWAYS_RETRY_BYTES) : NULL;
    size_t line_size =
        line_end && source->tried <= ALWAYS_RETRY_BYTES ? line_end + 1 - text.data : 0;
    if (line_size && take_piece(source, (struct slice){text.data, line_size}, err) < 0)
        return -1;
    return take_piece(source, slice_after(text, line_size), err);
}

struct text_source *text_source_new(struct row_target target, const char *name)
{
    struct text_source *source = NEW(struct text_source);
    source->target = target;
    source->target.prefers_tabs = name && strcasestr(name, ".tsv");
    source->decoder = text_decoder_new(target.options->encoding, (struct sink){take_text, source});
    source->csv = (struct csv_rows){.target = &source->target, .line = 1};
    source->json = (struct json_rows){.target = &source->target, .line = 1};
    return source;
}

void text_source_free(struct text_source *source)
{
    if (!source)
        return;
    text_decoder_free(source->decoder);
    buffer_free(&source->pending);
    csv_rows_free(&source->csv);
    free(source);
}

void text_source_see_first_write(struct text_source *source, struct slice bytes)
{
    source->target.first_line_is_alone =
        bytes.size && memchr(bytes.data, '\n', bytes.size) == bytes.data + bytes.size - 1;
}

const struct row_target *text_source_target(const struct text_source *source)
{
    return &source->target;
}

int text_source_feed(struct text_source *source, struct slice bytes, struct error *err)
{
    source->has_bytes |= bytes.size > 0;
    return text_decoder_feed(source->decoder, bytes, err);
}

int text_source_finish(struct text_source *source, struct error *err)
{
    if (!source->has_bytes)
        return 0;
    if (text_decoder_finish(source->decoder, err) < 0)
        return -1;
    struct slice text = {buffer_text(&source->pending), source->pending.size};
    return take_rows(source, &text, true, err);
}

int text_source_catch_up(struct text_source *source, struct error *err)
{
    if (source->pending.size == source->tried)
        return 0;
    source->tried = 0;
    return take_piece(source, SLICE(""), err);
}

int text_source_cut(struct text_source *source, struct error *err)
{
    if (text_source_catch_up(source, err) < 0)
        return -1;
    const char *start = buffer_text(&source->pending);
    const char *end = memrchr(start, '\n', source->pending.size);
    return end ? take_rows(source, &(struct slice){start, end + 1 - start}, true, err) : 0;
}

static int feed_source(void *source, struct slice bytes, struct error *err)
{
    return cancel_check(err) < 0 ? -1 : text_source_feed(source, bytes, err);
}

int text_source_read(struct text_source *source, const struct spool *input, struct error *err)
{
    if (spool_send(input, (struct sink){feed_source, source}, err) < 0)
        return -1;
    return text_source_finish(source, err);
}
