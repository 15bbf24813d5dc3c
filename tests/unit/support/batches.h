/* Schemas and batches for tests, from short text and back. In JSON, ' stands for ". */
#ifndef BERGFS_TESTS_BATCHES_H
#define BERGFS_TESTS_BATCHES_H

#include "model/column.h"
#include "model/schema.h"
#include "tests/unit/support/check.h"

struct json *json_from_quotes(const char *text);
/* "a:int! b:list<string> c:struct<x:date y:map<int!,long>>", where ! is required. Ids are new. */
struct schema *schema_from_outline(const char *outline);
/* The caller frees the batch. */
struct column batch_from_lines(const struct schema *schema, const char *json_lines);
/* Its JSON Lines, with spaces between them. */
void assert_batch_is(const struct column *batch, const char *expected);
void assert_batches_equal(const struct column *a, const struct column *b);
/* Appends all that it gets to the batch. */
struct batch_sink sink_to_batch(struct column *batch);

#endif
