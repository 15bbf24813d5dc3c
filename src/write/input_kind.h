/* Tells Parquet, ORC and Avro input from text, packed or not. */
#ifndef BERGFS_WRITE_INPUT_KIND_H
#define BERGFS_WRITE_INPUT_KIND_H

#include "base/spool.h"

enum input_kind { INPUT_UNDECIDED, INPUT_TEXT, INPUT_PARQUET, INPUT_ORC, INPUT_AVRO };

/* By its first bytes. Only an input that is not `complete` can be undecided. */
enum input_kind input_kind_of(struct slice head, bool complete);
int input_kind_of_spool(const struct spool *input, bool complete, enum input_kind *kind,
                        struct error *err);

#endif
