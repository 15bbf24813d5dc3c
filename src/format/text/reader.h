/* Rows from text as it arrives: CSV, TSV, JSON Lines or a JSON array, told by content. */
#ifndef BERGFS_FORMAT_TEXT_READER_H
#define BERGFS_FORMAT_TEXT_READER_H

#include "base/spool.h"
#include "model/column.h"
#include "model/schema.h"

/*
 * Borrows the schema. `name`, which may be NULL, is the input's file name: only a hint. Bad input
 * is EINVAL with its line and column; after a failure the reader may only be freed.
 */
struct text_reader *text_reader_new(const struct schema *schema, const char *name,
                                    struct batch_sink sink);
/* As text_source_see_first_write. */
void text_reader_see_first_write(struct text_reader *reader, struct slice bytes);
/* Checks every row that these bytes complete. Batches reach the sink as they fill. */
int text_reader_feed(struct text_reader *reader, struct slice bytes, struct error *err);
int text_reader_finish(struct text_reader *reader, struct error *err);
void text_reader_free(struct text_reader *reader);
DEFINE_AUTO(text_reader_free)

/* The schema that holds all rows of all the inputs, with ids from 1. `names` may be NULL. */
struct schema *text_infer_schema(struct spool *const *inputs, const char *const *names,
                                 size_t count, struct error *err);
/* Fails if no input that begins with `head` could be inferred from. */
int text_check_start(struct slice head, const char *name, struct error *err);

#endif
