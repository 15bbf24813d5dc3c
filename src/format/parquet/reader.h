/* Reads Parquet files in column batches. Damage is EIO; what cannot be read is ENOTSUP. */
#ifndef BERGFS_FORMAT_PARQUET_READER_H
#define BERGFS_FORMAT_PARQUET_READER_H

#include "model/data_file.h"
#include "model/zone.h"
#include "store/store.h"

/* Reads the footer, and takes its own reference to the object. Immutable, so it may be shared. */
struct parquet_file *parquet_open(struct object *object, struct error *err);
void parquet_close(struct parquet_file *file);
DEFINE_AUTO(parquet_close)

/*
 * The file's columns as the nearest Iceberg types, with its field ids or NO_FIELD_ID. Values come
 * out in those types: milliseconds as microseconds, INT96 as timestamp, uint32 as long.
 */
const struct type *parquet_type(const struct parquet_file *file);
/* Makes a field of that type timestamp_ns if it is INT96. Only before the file is shared. */
bool parquet_keep_nanoseconds(struct parquet_file *file, const struct field *field);
bool parquet_has_ids(const struct parquet_file *file);
int64_t parquet_row_count(const struct parquet_file *file); /* summed over the row groups */
size_t parquet_group_count(const struct parquet_file *file);
int64_t parquet_group_rows(const struct parquet_file *file, size_t group);

/*
 * Whether a reader that knows nothing of Iceberg gets exactly these columns from the file: the same
 * names, order and nesting, and physical and logical types as Iceberg prescribes. Where the file
 * has field ids they must be the same too. `required` is not compared.
 */
bool parquet_matches(const struct parquet_file *file, const struct type *type);
/* Whether every Iceberg reader copes with its codecs, encodings, list layouts and row counts. */
bool parquet_is_portable(const struct parquet_file *file);
/*
 * Counts and bounds from the footer, for the fields of `schema`. `file_type` is parquet_type with
 * ids filled in. `properties` (may be NULL) gives the write.metadata.metrics.* modes.
 */
struct file_metrics *parquet_metrics(const struct parquet_file *file, const struct type *file_type,
                                     const struct schema *schema, const struct json *properties,
                                     struct arena *arena);

/*
 * Reads `group_count` row groups from `first_group` on, holding a bounded part of them in memory.
 * `wanted` has a flag for each top-level field, or is NULL for all. For one thread at a time.
 */
struct parquet_reader *parquet_read(const struct parquet_file *file, const bool *wanted,
                                    size_t first_group, size_t group_count, struct error *err);
/* Makes digits below a microsecond, in INT96 and nanosecond times, EINVAL instead of dropped. */
void parquet_reader_refuse_loss(struct parquet_reader *reader);
/* Accepts DuckDB's null arrays, which have a level for each absent element. Others refuse those. */
void parquet_reader_allow_padding(struct parquet_reader *reader);
/*
 * Moves forward to the first row of `wanted`, which lies in the file. Batches stop once at its end,
 * and little beyond it is read.
 */
int parquet_reader_seek(struct parquet_reader *reader, struct row_range wanted, struct error *err);
/* A hint at rows that will be sought later. */
void parquet_reader_expect(const struct parquet_reader *reader, struct row_range wanted);
/*
 * 1 with the next batch, 0 at the end. The batch has parquet_type; columns that are not wanted stay
 * empty. It is the reader's, but the caller may take its buffers.
 */
int parquet_reader_next(struct parquet_reader *reader, struct column **batch, struct error *err);
void parquet_reader_free(struct parquet_reader *reader);
DEFINE_AUTO(parquet_reader_free)

#endif
