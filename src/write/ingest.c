#include "write/ingest.h"

#include "base/cancel.h"
#include "base/limits.h"
#include "format/text/reader.h"
#include "write/parquet_input.h"

struct ingest {
    struct write_target target; /* a copy */
    struct spool *input;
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

struct ingest *ingest_new(const struct write_target *target, struct spool *input, const char *name)
{
    struct ingest *ingest = NEW(struct ingest);
    ingest->target = write_target_copy(target);
    ingest->input = spool_ref(input);
    ingest->reader =
        text_reader_new(target->schema, name, (struct batch_sink){write_batch, ingest});
    return ingest;
}

void ingest_free(struct ingest *ingest)
{
    if (!ingest)
        return;
    data_writer_free(ingest->writer);
    text_reader_free(ingest->reader);
    spool_unref(ingest->input);
    write_target_free(&ingest->target);
    free(ingest);
}

/* Feeds the reader from the spool, up to `end`. */
static int feed_spooled(struct text_reader *reader, const struct spool *input, int64_t *fed,
                        int64_t end, struct error *err)
{
    AUTO(free) char *piece = *fed < end ? mem_alloc(MIN(end - *fed, MIB)) : NULL;
    while (*fed < end) {
        size_t size = MIN(end - *fed, MIB);
        if (cancel_check(err) < 0 || spool_read(input, *fed, piece, size, err) < 0 ||
            text_reader_feed(reader, (struct slice){piece, size}, err) < 0)
            return -1;
        *fed += (int64_t)size;
    }
    return 0;
}

static int decide_kind(struct ingest *ingest, bool complete, struct error *err)
{
    if (ingest->kind != INPUT_UNDECIDED)
        return 0;
    return input_kind_of_spool(ingest->input, complete, &ingest->kind, err);
}

int ingest_feed(struct ingest *ingest, struct slice bytes, struct error *err)
{
    if (decide_kind(ingest, false, err) < 0)
        return -1;
    if (ingest->kind != INPUT_TEXT)
        return 0;
    int64_t end = spool_size(ingest->input);
    if (ingest->fed + (int64_t)bytes.size != end)
        return feed_spooled(ingest->reader, ingest->input, &ingest->fed, end, err);
    if (!ingest->fed)
        text_reader_see_first_write(ingest->reader, bytes);
    ingest->fed = end;
    return text_reader_feed(ingest->reader, bytes, err);
}

static int finish_text(struct text_reader *reader, const struct spool *input, int64_t fed,
                       struct error *err)
{
    if (feed_spooled(reader, input, &fed, spool_size(input), err) < 0)
        return -1;
    return text_reader_finish(reader, err);
}

static int finish_parquet(struct ingest *ingest, struct new_files *out, struct error *err)
{
    SCOPED(parquet_input_close) struct parquet_input input = {0};
    if (parquet_input_open(&input, ingest->input, ingest->kind, err) < 0)
        return -1;
    int stored = parquet_input_store(&input, &ingest->target, out, err);
    if (stored)
        return MIN(stored, 0);
    return parquet_input_read(&input, ingest->target.schema,
                              (struct batch_sink){write_batch, ingest}, err);
}

int ingest_finish(struct ingest *ingest, struct new_files *out, struct error *err)
{
    if (decide_kind(ingest, true, err) < 0)
        return -1;
    if ((ingest->kind == INPUT_TEXT ? finish_text(ingest->reader, ingest->input, ingest->fed, err)
                                    : finish_parquet(ingest, out, err)) < 0)
        return -1;
    return ingest->writer ? data_writer_finish(ingest->writer, out, err) : 0;
}

int ingest_read(struct spool *input, const char *name, const struct schema *schema,
                struct batch_sink sink, struct error *err)
{
    enum input_kind kind;
    if (input_kind_of_spool(input, true, &kind, err) < 0)
        return -1;
    if (kind == INPUT_TEXT) {
        AUTO(text_reader_free) struct text_reader *reader = text_reader_new(schema, name, sink);
        return finish_text(reader, input, 0, err);
    }
    SCOPED(parquet_input_close) struct parquet_input parquet = {0};
    if (parquet_input_open(&parquet, input, kind, err) < 0)
        return -1;
    return parquet_input_read(&parquet, schema, sink, err);
}

int ingest_check_start(struct slice head, const char *name, struct error *err)
{
    return input_kind_of(head, false) == INPUT_TEXT ? text_check_start(head, name, err) : 0;
}
