/* A Parquet file: its footer and its rows. Rows that pass as input must be writable. */
#include "format/parquet/reader.h"
#include "format/parquet/writer.h"
#include "model/projection.h"
#include "tests/fuzz/fuzz.h"

#define MAX_BATCHES 4 /* a few bytes can stand for any number of rows */
#define MAX_COPIED_BYTES (1 << 20)

static void copy_rows(const struct parquet_file *file, const struct schema *schema)
{
    struct error err;
    SCOPED(buffer_free) struct buffer bytes = {0};
    SCOPED(column_free) struct column rows;
    column_init(&rows, &schema->root);
    AUTO(parquet_reader_free)
    struct parquet_reader *reader = parquet_read(file, NULL, 0, SIZE_MAX, &err);
    AUTO(projection_free)
    struct projection *projection =
        projection_new(parquet_type(file), &schema->root, MATCH_BY_NAME, NULL, 0, &err);
    AUTO(parquet_writer_free)
    struct parquet_writer *writer = parquet_writer_new(schema, NULL, sink_to_buffer(&bytes), &err);
    if (!reader || !projection || !writer)
        return;
    struct column *batch;
    for (int i = 0; i < MAX_BATCHES && parquet_reader_next(reader, &batch, &err) > 0; i++) {
        if (column_bytes(batch) > MAX_COPIED_BYTES ||
            projection_apply(projection, batch, 0, &rows, &err))
            return;
        if (parquet_writer_add(writer, &rows, &err))
            abort();
    }
    if (parquet_writer_finish(writer, NULL, NULL, &err))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    AUTO(spool_unref) struct spool *spool = spool_of((struct slice){(const char *)data, size});
    AUTO(object_unref) struct object *object = object_of_spool(spool, "input");
    AUTO(parquet_close) struct parquet_file *file = parquet_open(object, &err);
    if (!file)
        return 0;
    AUTO(schema_unref) struct schema *schema = schema_new(parquet_type(file));
    type_assign_ids(&schema->root, &(int32_t){0});
    SCOPED(arena_free) struct arena arena = {0};
    parquet_metrics(file, &schema->root, schema, NULL, &arena);
    parquet_matches(file, &schema->root);
    parquet_is_portable(file);
    copy_rows(file, schema);
    return 0;
}
