/* An open Parquet file, as the parts of the reader see it. */
#ifndef BERGFS_FORMAT_PARQUET_FILE_H
#define BERGFS_FORMAT_PARQUET_FILE_H

#include "format/parquet/layout.h"
#include "format/parquet/reader.h"

/* Every row group has a chunk for each leaf, of the leaf's type and starting inside the file. */
struct parquet_file {
    struct object *object;
    struct footer footer;
    struct layout layout;
    int64_t data_end; /* where the footer starts */
    int64_t rows;
};

#endif
