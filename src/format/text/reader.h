/* Rows from text as it arrives: CSV, TSV, JSON Lines or a JSON array, told by content. */
#ifndef BERGFS_FORMAT_TEXT_READER_H
#define BERGFS_FORMAT_TEXT_READER_H

#include "format/text/read_options.h"
#include "format/text/read_report.h"
#include "model/column.h"
#include "model/schema.h"

/* All of it is borrowed. */
struct read_request {
    const struct schema *schema;
    const char *name; /* of the input: only a hint, and may be NULL */
    const struct read_options *options;
    struct read_report *report;
    struct batch_sink sink;
};

/* Bad input is EINVAL with its line and column; after a failure the reader may only be freed. */
struct text_reader *text_reader_new(struct read_request request);
/* As text_source_see_first_write. */
void text_reader_see_first_write(struct text_reader *reader, struct slice bytes);
/* Checks every row that these bytes complete. Batches reach the sink as they fill. */
int text_reader_feed(struct text_reader *reader, struct slice bytes, struct error *err);
/*
 * Returns 1 if the whole input shows that some value was misread, or could not be read yet. What
 * the sink has had is then void, and the input must be fed again from its start. That happens once.
 */
int text_reader_finish(struct text_reader *reader, struct error *err);
void text_reader_free(struct text_reader *reader);
DEFINE_AUTO(text_reader_free)

/* Reads a whole input, for a sink that cannot take a batch back. */
int text_read(const struct spool *input, struct read_request request, struct error *err);

#endif
