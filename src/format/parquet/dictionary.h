/* Dictionary encoding of a whole chunk, where it pays. */
#ifndef BERGFS_FORMAT_PARQUET_DICTIONARY_H
#define BERGFS_FORMAT_PARQUET_DICTIONARY_H

#include "format/parquet/dense.h"

/* Zero is empty. */
struct dictionary {
    struct dense entries; /* in order of appearance */
    uint32_t *indexes;    /* one a value */
};

void dictionary_free(struct dictionary *dictionary);
/* False if the values repeat too little, or the entries would take more than `limit` bytes. */
bool dictionary_build(struct dictionary *dictionary, const struct dense *values, size_t limit);

#endif
