#include "write/typed_input.h"

#include "base/cancel.h"
#include "format/avro/reader.h"
#include "format/orc/reader.h"
#include "format/text/unpacker.h"
#include "write/typed_rows.h"

static int append_to_spool(void *spool, struct slice bytes, struct error *err)
{
    return spool_write(spool, spool_size(spool), bytes, err);
}

static int feed_unpacker(void *unpacker, struct slice bytes, struct error *err)
{
    return unpacker_feed(unpacker, bytes, err);
}

/* A reference to the spool, or to a new one with what it unpacks to. */
static struct spool *unpack(struct spool *spool, struct error *err)
{
    char magic[4];
    if (spool_read(spool, 0, magic, sizeof magic, err) < 0)
        return NULL;
    enum packing packing = packing_of((struct slice){magic, sizeof magic}, true);
    if (packing == PACKING_NONE)
        return spool_ref(spool);
    AUTO(spool_unref) struct spool *out = spool_new();
    AUTO(unpacker_free)
    struct unpacker *unpacker = unpacker_new(packing, (struct sink){append_to_spool, out});
    if (spool_send(spool, (struct sink){feed_unpacker, unpacker}, err) < 0 ||
        unpacker_finish(unpacker, err) < 0)
        return NULL;
    return TAKE(out);
}

int typed_input_open(struct typed_input *input, struct spool *spool, enum input_kind kind,
                     struct error *err)
{
    AUTO(spool_unref) struct spool *bytes = unpack(spool, err);
    if (!bytes || (kind == INPUT_PARQUET && parquet_input_open(&input->parquet, bytes, err) < 0))
        return -1;
    if (kind == INPUT_PARQUET) {
        input->type = parquet_type(input->parquet.file);
        return 0;
    }
    AUTO(object_unref)
    struct object *object =
        object_of_spool(bytes, kind == INPUT_ORC ? "the ORC input" : "the Avro input");
    struct file_contents contents;
    input->reader = kind == INPUT_ORC ? &orc_file_reader : &avro_file_reader;
    if (!(input->opened = input->reader->open(object, &contents, err)))
        return typed_rows_blame_input(err);
    input->type = contents.type;
    return 0;
}

void typed_input_close(struct typed_input *input)
{
    parquet_input_close(&input->parquet);
    if (input->opened)
        input->reader->close(input->opened);
    *input = (struct typed_input){0};
}

static int send_batches(const struct file_reader *reader, void *cursor, struct typed_rows *rows,
                        struct error *err)
{
    struct column *batch;
    int more;
    while ((more = reader->next(cursor, &batch, err)) > 0)
        if (cancel_check(err) < 0 || typed_rows_add(rows, batch, err) < 0)
            return -1;
    return more < 0 ? typed_rows_blame_input(err) : 0;
}

int typed_input_read(const struct typed_input *input, struct read_request request,
                     struct error *err)
{
    const struct file_reader *reader = input->reader;
    if (!reader)
        return parquet_input_read(&input->parquet, request, err);
    if (reader->treat_as_input &&
        reader->treat_as_input(input->opened, request.options->truncate_times, err) < 0)
        return -1;
    typed_rows_keep_nanoseconds(reader, input->opened, input->type, &request.schema->root);
    AUTO(typed_rows_free) struct typed_rows *rows = typed_rows_new(input->type, request, err);
    void *cursor = rows ? reader->begin(input->opened, NULL, err) : NULL;
    if (!cursor)
        return -1;
    int result = send_batches(reader, cursor, rows, err);
    reader->end(cursor);
    return result;
}
