#include "format/text/splitter.h"

#include "format/text/csv_search.h"
#include "format/text/json_rows.h"
#include "format/text/source.h"

struct text_splitter {
    const struct schema *schema;
    struct read_options options;
    struct read_report report; /* has the rows that do not even split into fields */
    struct text_source *source;
    struct buffer header, rows;
    bool counts_bare_lines; /* as rows: a piece of nothing else would give nulls */
    bool has_rows;
};

static void add_line(struct buffer *out, struct slice line)
{
    buffer_add_slice(out, line);
    buffer_add_char(out, '\n');
}

static int keep_header(void *context, const struct csv_start *start, struct error *err)
{
    (void)err;
    if (start->header)
        add_line(&((struct text_splitter *)context)->header, start->header->line);
    return 0;
}

static int keep_csv_row(void *context, const struct csv_record *record, int64_t line,
                        struct error *err)
{
    (void)line, (void)err;
    struct text_splitter *splitter = context;
    add_line(&splitter->rows, record->line);
    splitter->has_rows = splitter->has_rows || splitter->counts_bare_lines ||
                         record->fields.count == 1 || !csv_line_is_bare(record->line);
    return 0;
}

static int keep_json_row(void *context, struct json_scan *scan, int64_t line, struct error *err)
{
    (void)line;
    struct text_splitter *splitter = context;
    const char *start = scan->at;
    if (json_value_skip(scan, err) < 0)
        return -1;
    add_line(&splitter->rows, (struct slice){start, scan->at - start});
    splitter->has_rows = true;
    return 0;
}

struct text_splitter *text_splitter_new(const struct schema *schema, const char *name,
                                        const struct read_options *options)
{
    static const struct row_handler handler = {keep_header, keep_csv_row, keep_json_row};
    struct text_splitter *splitter = NEW(struct text_splitter);
    splitter->schema = schema ? schema_ref(schema) : NULL;
    splitter->options = read_options_copy(options);
    splitter->counts_bare_lines = splitter->options.keep_empty_rows;
    splitter->options.keep_empty_rows = true;
    splitter->options.bad_rows = ANY_BAD_ROWS;
    splitter->source = text_source_new((struct row_target){.handler = &handler,
                                                           .context = splitter,
                                                           .columns = schema ? &schema->root : NULL,
                                                           .options = &splitter->options,
                                                           .report = &splitter->report},
                                       name);
    return splitter;
}

void text_splitter_free(struct text_splitter *splitter)
{
    if (!splitter)
        return;
    text_source_free(splitter->source);
    buffer_free(&splitter->header);
    buffer_free(&splitter->rows);
    read_report_free(&splitter->report);
    read_options_free(&splitter->options);
    schema_unref(splitter->schema);
    free(splitter);
}

int text_splitter_feed(struct text_splitter *splitter, struct slice bytes, struct error *err)
{
    return text_source_feed(splitter->source, bytes, err);
}

int text_splitter_finish(struct text_splitter *splitter, struct error *err)
{
    return text_source_finish(splitter->source, err);
}

int text_splitter_catch_up(struct text_splitter *splitter, struct error *err)
{
    return text_source_catch_up(splitter->source, err);
}

int text_splitter_cut(struct text_splitter *splitter, struct error *err)
{
    return text_source_cut(splitter->source, err);
}

size_t text_splitter_waiting(const struct text_splitter *splitter)
{
    const struct spool *bad = splitter->report.set_aside;
    return (splitter->has_rows ? splitter->rows.size : 0) + (bad ? (size_t)spool_size(bad) : 0);
}

int text_splitter_take(struct text_splitter *splitter, struct buffer *piece, struct error *err)
{
    buffer_add_slice(piece, buffer_slice(&splitter->header));
    if (splitter->has_rows) {
        buffer_add_slice(piece, buffer_slice(&splitter->rows));
        splitter->rows.size = 0;
        splitter->has_rows = false;
    }
    /* They come last, where a quote that is left open takes no good row with it. */
    AUTO(spool_unref) struct spool *bad = TAKE(splitter->report.set_aside);
    size_t size = bad ? (size_t)spool_size(bad) - splitter->header.size : 0;
    return bad ? spool_read(bad, (int64_t)splitter->header.size, buffer_extend(piece, size), size,
                            err)
               : 0;
}

struct text_form text_splitter_form(const struct text_splitter *splitter)
{
    return splitter->report.form;
}
