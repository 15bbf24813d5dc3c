/* Input of any kind (text or Parquet) into rows and data files. Bad input is EINVAL. */
#ifndef BERGFS_WRITE_INGEST_H
#define BERGFS_WRITE_INGEST_H

#include "write/data_writer.h"

/*
 * Follows a spool while it is written. `name`, which may be NULL, is only a hint at the format.
 * Takes references to what it needs. For one thread at a time.
 */
struct ingest *ingest_new(const struct write_target *target, struct spool *input, const char *name);
/* Checks and stores the text rows in `bytes`, which were just appended to the spool. */
int ingest_feed(struct ingest *ingest, struct slice bytes, struct error *err);
/* Reads whatever of the spool was not fed, and adds the files to `out`. */
int ingest_finish(struct ingest *ingest, struct new_files *out, struct error *err);
/* Removes the files that ingest_finish has not handed over. */
void ingest_free(struct ingest *ingest);
DEFINE_AUTO(ingest_free)

/* Sends a whole input as batches of the schema, and stores nothing. */
int ingest_read(struct spool *input, const char *name, const struct schema *schema,
                struct batch_sink sink, struct error *err);
/* A format v2 schema for a new table that holds all the inputs. `names` may be NULL. */
struct schema *ingest_infer_schema(struct spool *const *inputs, const char *const *names,
                                   size_t count, struct error *err);
/* For a new table, whose rows are read at the end: fails if no input that begins so can be good. */
int ingest_check_start(struct slice head, const char *name, struct error *err);

#endif
