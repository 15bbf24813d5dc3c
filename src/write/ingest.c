#include "write/ingest.h"

#include "base/cancel.h"
#include "base/limits.h"
#include "format/text/reader.h"
#include "write/schema_growth.h"
#include "write/typed_input.h"

/* This much of the spool need never reach the disk, where the commit's sync would wait for it. */
#define CACHED_INPUT_BYTES (256 * MIB)

struct ingest {
    struct write_target target; /* a copy */
    struct ingest_input input;  /* owns what it points to */
    struct read_report report;
    enum input_kind kind;
    struct text_reader *reader;
    int64_t fed;                /* bytes of the input that the reader has had */
    struct data_writer *writer; /* from the first batch on */
};

static int write_batch(void *context, const struct column *batch, struct error *err)
{
    struct ingest *ingest = context;
    if (!ingest->writer && !(ingest->writer = data_writer_new(&ingest->target, err)))
        return -1;
    return data_writer_add(ingest->writer, batch, err);
}

static struct read_request request_of(struct ingest *ingest)
{
    return (struct read_request){ingest->target.schema, ingest->input.name, &ingest->input.options,
                                 &ingest->report, (struct batch_sink){write_batch, ingest}};
}

struct ingest *ingest_new(const struct write_target *target, const struct ingest_input *input)
{
    struct ingest *ingest = NEW(struct ingest);
    ingest->target = write_target_copy(target);
    ingest->input =
        (struct ingest_input){spool_ref(input->spool), input->name ? mem_strdup(input->name) : NULL,
                              read_options_copy(&input->options)};
    ingest->reader = text_reader_new(request_of(ingest));
    return ingest;
}

void ingest_free(struct ingest *ingest)
{
    if (!ingest)
        return;
    data_writer_free(ingest->writer);
    text_reader_free(ingest->reader);
    read_report_free(&ingest->report);
    spool_unref(ingest->input.spool);
    free((char *)ingest->input.name);
    read_options_free(&ingest->input.options);
    write_target_free(&ingest->target);
    free(ingest);
}

/* Feeds the reader what it has not had of the spool. */
static int feed_spooled(struct ingest *ingest, struct error *err)
{
    int64_t end = spool_size(ingest->input.spool);
    AUTO(free) char *piece = ingest->fed < end ? mem_alloc(MIN(end - ingest->fed, MIB)) : NULL;
    while (ingest->fed < end) {
        size_t size = MIN(end - ingest->fed, MIB);
        if (cancel_check(err) < 0 ||
            spool_read(ingest->input.spool, ingest->fed, piece, size, err) < 0 ||
            text_reader_feed(ingest->reader, (struct slice){piece, size}, err) < 0)
            return -1;
        ingest->fed += (int64_t)size;
    }
    return 0;
}

static int decide_kind(struct ingest *ingest, bool complete, struct error *err)
{
    if (ingest->kind != INPUT_UNDECIDED)
        return 0;
    return input_kind_of_spool(ingest->input.spool, complete, &ingest->kind, err);
}

/* So that `echo` still hears of a line that no change of the schema would let in. */
static int check_lone_line(struct ingest *ingest, struct slice bytes, struct error *err)
{
    if (spool_size(ingest->input.spool) != (int64_t)bytes.size ||
        memchr(bytes.data, '\n', bytes.size) != bytes.data + bytes.size - 1)
        return 0;
    SCOPED(read_report_free) struct read_report report = {0};
    struct read_request request = request_of(ingest);
    request.report = &report;
    AUTO(text_reader_free) struct text_reader *reader = text_reader_new(request);
    text_reader_see_first_write(reader, bytes);
    return text_reader_feed(reader, bytes, err) == 0 ||
                   schema_is_likely_to_grow(request.schema, &ingest->input)
               ? 0
               : -1;
}

int ingest_feed(struct ingest *ingest, struct slice bytes, struct error *err)
{
    if (decide_kind(ingest, false, err) < 0)
        return -1;
    if (ingest->kind != INPUT_TEXT || !bytes.size)
        return 0;
    if (ingest->input.options.evolve)
        return check_lone_line(ingest, bytes, err);
    int64_t end = spool_size(ingest->input.spool);
    if (ingest->fed + (int64_t)bytes.size != end)
        return feed_spooled(ingest, err);
    if (!ingest->fed)
        text_reader_see_first_write(ingest->reader, bytes);
    ingest->fed = end;
    spool_evict(ingest->input.spool, CACHED_INPUT_BYTES);
    return text_reader_feed(ingest->reader, bytes, err);
}

static int finish_text(struct ingest *ingest, struct error *err)
{
    int again;
    while ((again = feed_spooled(ingest, err) < 0 ? -1 : text_reader_finish(ingest->reader, err)) >
           0) {
        data_writer_free(TAKE(ingest->writer));
        ingest->fed = 0;
    }
    return again;
}

static int finish_typed(struct ingest *ingest, struct new_files *out, struct error *err)
{
    SCOPED(typed_input_close) struct typed_input input = {0};
    if (typed_input_open(&input, ingest->input.spool, ingest->kind, err) < 0)
        return -1;
    int stored = ingest->kind == INPUT_PARQUET
                     ? parquet_input_store(&input.parquet, &ingest->target, out, err)
                     : 0;
    return stored ? MIN(stored, 0) : typed_input_read(&input, request_of(ingest), err);
}

int ingest_finish(struct ingest *ingest, struct new_files *out, struct read_report *report,
                  struct error *err)
{
    if (decide_kind(ingest, true, err) < 0 ||
        (ingest->kind == INPUT_TEXT ? finish_text(ingest, err) : finish_typed(ingest, out, err)) <
            0)
        return -1;
    *report = ingest->report;
    ingest->report = (struct read_report){0};
    return ingest->writer ? data_writer_finish(ingest->writer, out, err) : 0;
}

int ingest_read(const struct ingest_input *input, const struct schema *schema,
                struct batch_sink sink, struct read_report *report, struct error *err)
{
    struct read_request request = {schema, input->name, &input->options, report, sink};
    enum input_kind kind;
    if (input_kind_of_spool(input->spool, true, &kind, err) < 0)
        return -1;
    if (kind == INPUT_TEXT)
        return text_read(input->spool, request, err);
    SCOPED(typed_input_close) struct typed_input typed = {0};
    if (typed_input_open(&typed, input->spool, kind, err) < 0)
        return -1;
    return typed_input_read(&typed, request, err);
}
