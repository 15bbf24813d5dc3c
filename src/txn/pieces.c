#include "txn/pieces.h"

#include "format/text/splitter.h"
#include "txn/draft/reading.h"
#include "write/input_kind.h"

struct pieces {
    struct text_splitter *splitter;
    bool has_bytes, has_ended;
};

struct pieces *pieces_new(const struct table_version *base, const struct input *input,
                          const struct transaction_options *options)
{
    struct ingest_input rows = reading_input(input, options);
    bool has_columns = base->metadata && !transaction_options_any(options, OPTION_OWN_COLUMNS);
    struct pieces *pieces = NEW(struct pieces);
    pieces->splitter =
        text_splitter_new(has_columns ? base->metadata->schema : NULL, rows.name, &rows.options);
    return pieces;
}

void pieces_free(struct pieces *pieces)
{
    text_splitter_free(pieces->splitter);
    free(pieces);
}

int pieces_feed(struct pieces *pieces, struct slice bytes, struct error *err)
{
    if (!pieces->has_bytes && input_kind_of(bytes, true) != INPUT_TEXT)
        return error_set(err, EINVAL,
                         "every= takes rows as text, since others are not whole before their end");
    pieces->has_bytes = true;
    if (text_splitter_feed(pieces->splitter, bytes, err) == 0)
        return 0;
    pieces->has_ended = true;
    return -1;
}

int pieces_end(struct pieces *pieces, bool is_complete, struct error *err)
{
    if (pieces->has_ended)
        return 0;
    pieces->has_ended = true;
    return is_complete ? text_splitter_finish(pieces->splitter, err)
                       : text_splitter_cut(pieces->splitter, err);
}

int64_t pieces_waiting(const struct pieces *pieces)
{
    return (int64_t)text_splitter_waiting(pieces->splitter);
}

int pieces_take(struct pieces *pieces, struct spool **out, struct json *options, struct error *err)
{
    int result = pieces->has_ended ? 0 : text_splitter_catch_up(pieces->splitter, err);
    pieces->has_ended |= result < 0;
    if (!text_splitter_waiting(pieces->splitter))
        return result;
    SCOPED(buffer_free) struct buffer text = {0};
    if (text_splitter_take(pieces->splitter, &text, err) < 0)
        return -1;
    *out = spool_of(buffer_slice(&text));
    reading_restate(options, text_splitter_form(pieces->splitter));
    return result;
}
