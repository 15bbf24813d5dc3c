/* What the reader of a format of data and delete files offers. scan/file_reader.c lists them. */
#ifndef BERGFS_FORMAT_FILE_READER_H
#define BERGFS_FORMAT_FILE_READER_H

#include "model/data_file.h"
#include "model/zone.h"
#include "store/store.h"

/* What a file says of itself. */
struct file_contents {
    const struct type *type; /* the nearest Iceberg types, with its field ids or NO_FIELD_ID */
    bool has_ids;
    int64_t row_count;
    bool may_be_cut; /* the format has no end mark, so a whole file looks like a part of one */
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
    /*
     * Has a timestamp field of the file's type, whose unit the format leaves open, come in
     * nanoseconds; false for any other. Only straight after `open`. May be NULL.
     */
    bool (*keep_nanoseconds)(void *file, const struct field *field);
    /*
     * Readies a file that was sent as input: what a table's reader would pass over is EINVAL, as
     * are digits below a microsecond unless it `may_truncate`. Only straight after `open`. May be
     * NULL.
     */
    int (*treat_as_input)(void *file, bool may_truncate, struct error *err);
    /* From the footer; `type` is the file's, with ids filled in. May be NULL. */
    const struct file_metrics *(*metrics)(const void *file, const struct type *type,
                                          struct arena *arena);

    /*
     * The rest spares a filtered scan work, and each may be NULL. Without `seek`, all are.
     *
     * Moves a cursor forward, to the first row of `wanted` or as near before it as the format
     * allows, and returns the position of the next batch, or -1. Batches may end past `wanted`.
     */
    int64_t (*seek)(void *cursor, struct row_range wanted, struct error *err);
    /* A hint that the cursor will soon be asked for these rows. */
    void (*expect)(void *cursor, struct row_range wanted);
    /* Row groups or stripes, which add up to the file. Each is searched with cursors of its own. */
    size_t (*part_count)(const void *file);
    int64_t (*part_rows)(const void *file, size_t part);
    /* Asks the filter about the part's statistics, without reading. */
    bool (*part_may_match)(const void *file, size_t part, const struct zone_filter *filter);
    /* Adds the rows of the part that its indexes do not rule out, as positions in the file. */
    int (*narrow_part)(const void *file, size_t part, const struct zone_filter *filter,
                       struct row_ranges *out, struct error *err);
};

#endif
