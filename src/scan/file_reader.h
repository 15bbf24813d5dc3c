/* The formats of data and delete files. Adding one takes a row in file_reader.c. */
#ifndef BERGFS_SCAN_FILE_READER_H
#define BERGFS_SCAN_FILE_READER_H

#include "model/column.h"
#include "model/data_file.h"
#include "store/store.h"

/* What a file says of itself. */
struct file_contents {
    const struct type *type; /* the nearest Iceberg types, with its field ids or NO_FIELD_ID */
    bool has_ids;
    int64_t row_count;
};

/* Damage is EIO; what cannot be read is ENOTSUP. */
struct file_reader {
    enum file_format format;
    /* Takes its own reference to the object. The result is immutable, so it may be shared. */
    void *(*open)(struct object *object, struct file_contents *contents, struct error *err);
    void (*close)(void *file);
    /* A cursor for one thread at a time. `wanted` has a flag for each top-level field. */
    void *(*begin)(const void *file, const bool *wanted, struct error *err);
    /* 1 with a batch of the file's type, whose buffers the caller may take; 0 at the end. */
    int (*next)(void *cursor, struct column **batch, struct error *err);
    void (*end)(void *cursor);
    /* Whether a plain Parquet reader gets exactly these columns from it. May be NULL for never. */
    bool (*passes_as_parquet)(const void *file, const struct type *type);
};

/* ENOTSUP if the file's format has none. */
const struct file_reader *file_reader_for(const struct data_file *file, struct error *err);

#endif
