/* Reads a data file of any format. Rows that pass as input must be printable and writable. */
#ifndef BERGFS_TESTS_FUZZ_FILE_ROWS_H
#define BERGFS_TESTS_FUZZ_FILE_ROWS_H

#include "format/file_reader.h"
#include "format/parquet/writer.h"
#include "format/text/render.h"
#include "model/projection.h"

#define MOST_BATCHES 3 /* a few bytes can stand for any number of rows */
#define MOST_COPIED_BYTES (1 << 18)

static void copy_batches(const struct file_reader *reader, void *cursor, const struct type *type,
                         const struct schema *schema)
{
    struct error err;
    SCOPED(buffer_free) struct buffer bytes = {0};
    SCOPED(buffer_free) struct buffer text = {0};
    SCOPED(column_free) struct column rows;
    column_init(&rows, &schema->root);
    AUTO(projection_free)
    struct projection *projection =
        projection_new(type, &schema->root, MATCH_BY_NAME, NULL, 0, &err);
    AUTO(parquet_writer_free)
    struct parquet_writer *writer = parquet_writer_new(schema, NULL, sink_to_buffer(&bytes), &err);
    struct column *batch;
    for (int i = 0; i < MOST_BATCHES && reader->next(cursor, &batch, &err) > 0; i++) {
        if (!projection || !writer || column_bytes(batch) > MOST_COPIED_BYTES ||
            projection_apply(projection, batch, 0, &rows, &err) < 0)
            return;
        render_rows(&text, ROWS_JSONL, &rows);
        if (parquet_writer_add(writer, &rows, &err) < 0)
            abort();
    }
}

static bool matches_by_turns(void *turn, const struct column_facts *columns, size_t count)
{
    (void)columns;
    return (++*(size_t *)turn + count) % 2;
}

static void prune_parts(const struct file_reader *reader, const void *file, const struct type *type)
{
    struct error err;
    const int32_t ids[] = {1, 2, 3, 4, 5, 6, 7, 8};
    const struct zone_filter filter = {type, ids, COUNT_OF(ids), &(size_t){0}, matches_by_turns};
    for (size_t i = 0; reader->narrow_part && i < MIN(reader->part_count(file), 3); i++) {
        struct row_ranges ranges = {0};
        reader->part_may_match(file, i, &filter);
        reader->narrow_part(file, i, &filter, &ranges, &err);
        free(ranges.items);
    }
}

static void read_file(const struct file_reader *reader, struct slice bytes)
{
    struct error err;
    struct file_contents contents;
    AUTO(spool_unref) struct spool *spool = spool_of(bytes);
    AUTO(object_unref) struct object *object = object_of_spool(spool, "input");
    void *file = reader->open(object, &contents, &err);
    if (!file)
        return;
    if (reader->treat_as_input && bytes.size % 2)
        reader->treat_as_input(file, false, &err);
    AUTO(schema_unref) struct schema *schema = schema_new(contents.type);
    type_assign_ids(&schema->root, &(int32_t){0});
    prune_parts(reader, file, &schema->root);
    /* From the start, and from near the end. */
    for (int seeks = 0; seeks <= (contents.row_count > 0); seeks++) {
        void *cursor = reader->begin(file, NULL, &err);
        struct row_range last = {contents.row_count - 1, contents.row_count};
        if (cursor && (!seeks || reader->seek(cursor, last, &err) >= 0))
            copy_batches(reader, cursor, contents.type, schema);
        if (cursor)
            reader->end(cursor);
    }
    reader->close(file);
}

#endif
