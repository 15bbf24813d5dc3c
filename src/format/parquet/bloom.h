/* The split-block bloom filter of a column chunk. */
#ifndef BERGFS_FORMAT_PARQUET_BLOOM_H
#define BERGFS_FORMAT_PARQUET_BLOOM_H

#include "format/parquet/dense.h"
#include "store/store.h"

/* Reads only as much as it is asked about. The owner sets the first three members. */
struct bloom_reader {
    struct object *object;
    const struct leaf *leaf;
    struct extent place; /* the size may be 0, for not known */
    enum { BLOOM_UNREAD, BLOOM_IN_FILE, BLOOM_IN_MEMORY, BLOOM_UNUSABLE } state;
    struct buffer bytes; /* from the start of its header */
    size_t header_size, block_count, probes;
};

void bloom_reader_free(struct bloom_reader *reader);
/* For a value of the leaf's type. True in any doubt, also when the filter cannot be read. */
bool bloom_may_hold(struct bloom_reader *reader, const struct value *value);

struct bloom_options {
    double false_positives; /* their share; 0 for no filter */
    size_t most_bytes;
};

/* Appends a filter of the values, with its header, sized as if they all differed. */
void bloom_write(struct buffer *out, const struct dense *values, struct bloom_options options);

#endif
