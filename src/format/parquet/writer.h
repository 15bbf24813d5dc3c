/* Writes Parquet as Iceberg prescribes it. The same batches always give the same bytes. */
#ifndef BERGFS_FORMAT_PARQUET_WRITER_H
#define BERGFS_FORMAT_PARQUET_WRITER_H

#include "model/column.h"
#include "model/data_file.h"

/*
 * Borrows the schema and `properties` (may be NULL), a table's: write.parquet.* and
 * write.metadata.metrics.* are read here. For one thread at a time; it uses the pool itself.
 */
struct parquet_writer *parquet_writer_new(const struct schema *schema,
                                          const struct json *properties, struct sink sink,
                                          struct error *err);
/* Records that all rows will come in order of this column, where those declared before are equal.
 */
void parquet_writer_declare_sorted(struct parquet_writer *writer, int32_t field_id, bool descending,
                                   bool nulls_first);
int parquet_writer_add(struct parquet_writer *writer, const struct column *batch,
                       struct error *err);
/* Roughly the file's size if it ended now. */
int64_t parquet_writer_size(const struct parquet_writer *writer);
/* Ends the row group here, after which parquet_writer_size lacks only the index and the footer. */
int parquet_writer_flush(struct parquet_writer *writer, struct error *err);
/* Ends the file. Unless `file` is NULL, sets its record count, size and metrics, from `arena`. */
int parquet_writer_finish(struct parquet_writer *writer, struct data_file *file,
                          struct arena *arena, struct error *err);
void parquet_writer_free(struct parquet_writer *writer);
DEFINE_AUTO(parquet_writer_free)

#endif
