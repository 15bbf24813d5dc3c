/* Input of any kind (text or Parquet) into rows and data files. Bad input is EINVAL. */
#ifndef BERGFS_WRITE_INGEST_H
#define BERGFS_WRITE_INGEST_H

#include "format/text/read_options.h"
#include "format/text/read_report.h"
#include "write/data_writer.h"

/* All of it is borrowed. */
struct ingest_input {
    struct spool *spool;
    const char *name; /* only a hint at the format; may be NULL */
    struct read_options options;
};

/* Follows a spool while it is written. Keeps its own of what it needs. For one thread at a time. */
struct ingest *ingest_new(const struct write_target *target, const struct ingest_input *input);
/*
 * Checks and stores the text rows in `bytes`, which were just appended to the spool. With `evolve`
 * the schema may still change, so it only checks a first write of one line.
 */
int ingest_feed(struct ingest *ingest, struct slice bytes, struct error *err);
/* Reads whatever of the spool was not fed, adds the files to `out`, and fills the empty report. */
int ingest_finish(struct ingest *ingest, struct new_files *out, struct read_report *report,
                  struct error *err);
/* Removes the files that ingest_finish has not handed over. */
void ingest_free(struct ingest *ingest);
DEFINE_AUTO(ingest_free)

/* Sends a whole input as batches of the schema, and stores nothing. The report starts empty. */
int ingest_read(const struct ingest_input *input, const struct schema *schema,
                struct batch_sink sink, struct read_report *report, struct error *err);

/* infer_schema.c */

/* A format v2 schema for a new table that holds all the inputs, read with the first's options. */
struct schema *ingest_infer_schema(const struct ingest_input *inputs, size_t count,
                                   struct read_report *report, struct error *err);
/* For a new table, whose rows are read at the end: fails if no input that begins so can be good. */
int ingest_check_start(const struct ingest_input *input, struct slice head, struct error *err);

/* The columns that an input has, for schema_grow. Zero is empty. */
struct input_survey {
    struct arena arena;
    struct type columns; /* TYPE_UNKNOWN where there was no value */
    bool is_text;        /* so a column has the table's type wherever that holds its values */
    struct read_report report;
};

int ingest_survey(struct input_survey *survey, const struct ingest_input *input,
                  const struct schema *schema, struct error *err);
void input_survey_free(struct input_survey *survey);
/* Gives a type that input has the form that a new column has. */
int type_fit_new_column(struct type *type, struct arena *arena, struct error *err);

#endif
