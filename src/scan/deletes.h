/* Works out which rows of a data file its delete files remove. */
#ifndef BERGFS_SCAN_DELETES_H
#define BERGFS_SCAN_DELETES_H

#include "base/limits.h"
#include "base/object_cache.h"
#include "scan/stored_file.h"

/* A bit for each row of a file. */
struct row_mask {
    uint8_t *bits;
    int64_t row_count;
};

static inline size_t row_mask_bytes(const struct row_mask *mask)
{
    return (size_t)(mask->row_count / 8) + 1;
}

static inline int row_mask_allocate(struct row_mask *mask, const struct stored_file *file,
                                    struct error *err)
{
    mask->row_count = file->contents.row_count;
    if (mask->row_count / 8 >= LIMIT_BATCH_BYTES)
        return error_set(err, EFBIG, "%s has too many rows to apply deletes to", file->entry->path);
    mask->bits = mem_zalloc(row_mask_bytes(mask), 1);
    return 0;
}

static inline bool row_mask_has(const struct row_mask *mask, int64_t row)
{
    return mask->bits[row / 8] >> row % 8 & 1;
}

/* A position outside the file names no row. */
static inline void row_mask_set(struct row_mask *mask, int64_t row)
{
    if (row >= 0 && row < mask->row_count)
        mask->bits[row / 8] |= (uint8_t)(1 << row % 8);
}

extern const struct type position_delete_type; /* of the rows of a position delete file */

/* Sets the bits of the rows that the plan deletes by position. */
int position_deletes_of(const struct plan *plan, const struct data_file *file,
                        struct row_mask *mask, struct error *err);
/* Each sets the bits of the rows that its kind of delete file, among `deletes`, removes. */
int position_deletes_mark(const struct table_access *table, const struct stored_file *file,
                          const struct file_list *deletes, struct row_mask *mask,
                          struct error *err);
int equality_deletes_mark(const struct plan *plan, const struct table_access *table,
                          const struct stored_file *file, const struct file_list *deletes,
                          struct row_mask *mask, struct error *err);

#endif
