#include "scan/file_reader.h"

#include "format/avro/reader.h"
#include "format/orc/reader.h"
#include "format/parquet/prune.h"

static void *open_parquet(struct object *object, struct file_contents *contents, struct error *err)
{
    struct parquet_file *file = parquet_open(object, err);
    if (file)
        *contents = (struct file_contents){.type = parquet_type(file),
                                           .has_ids = parquet_has_ids(file),
                                           .row_count = parquet_row_count(file)};
    return file;
}

static void close_parquet(void *file)
{
    parquet_close(file);
}

static void *begin_parquet(const void *file, const bool *wanted, struct error *err)
{
    return parquet_read(file, wanted, 0, parquet_group_count(file), err);
}

static int next_parquet(void *cursor, struct column **batch, struct error *err)
{
    return parquet_reader_next(cursor, batch, err);
}

static void end_parquet(void *cursor)
{
    parquet_reader_free(cursor);
}

static bool parquet_passes(const void *file, const struct type *type)
{
    return parquet_matches(file, type);
}

static bool keep_parquet_nanoseconds(void *file, const struct field *field)
{
    return parquet_keep_nanoseconds(file, field);
}

static const struct file_metrics *metrics_of_parquet(const void *file, const struct type *type,
                                                     struct arena *arena)
{
    return parquet_metrics(file, type, &(struct schema){.root = *type}, NULL, arena);
}

static int64_t seek_parquet(void *cursor, struct row_range wanted, struct error *err)
{
    return parquet_reader_seek(cursor, wanted, err) < 0 ? -1 : wanted.first;
}

static void expect_parquet(void *cursor, struct row_range wanted)
{
    parquet_reader_expect(cursor, wanted);
}

static size_t count_groups(const void *file)
{
    return parquet_group_count(file);
}

static int64_t count_group_rows(const void *file, size_t group)
{
    return parquet_group_rows(file, group);
}

static bool group_may_match(const void *file, size_t group, const struct zone_filter *filter)
{
    return parquet_group_may_match(file, group, filter);
}

static int narrow_group(const void *file, size_t group, const struct zone_filter *filter,
                        struct row_ranges *out, struct error *err)
{
    return parquet_group_narrow(file, group, filter, out, err);
}

static const struct file_reader parquet_file_reader = {
    .format = FORMAT_PARQUET,
    .open = open_parquet,
    .close = close_parquet,
    .begin = begin_parquet,
    .next = next_parquet,
    .end = end_parquet,
    .passes_as_parquet = parquet_passes,
    .seek = seek_parquet,
    .expect = expect_parquet,
    .part_count = count_groups,
    .part_rows = count_group_rows,
    .part_may_match = group_may_match,
    .narrow_part = narrow_group,
    .keep_nanoseconds = keep_parquet_nanoseconds,
    .metrics = metrics_of_parquet,
};

static const struct file_reader *const readers[] = {&parquet_file_reader, &orc_file_reader,
                                                    &avro_file_reader};

const struct file_reader *file_reader_for(const struct data_file *file, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (readers[i]->format == file->format)
            return readers[i];
    error_fill(err, ENOTSUP, "%s has the format \"%s\"; only Parquet, ORC and Avro can be read",
               file->path, file_format_name(file->format));
    return NULL;
}
