/* A row that replaces another with the same key takes over its row id. */
#ifndef BERGFS_WRITE_INHERITED_IDS_H
#define BERGFS_WRITE_INHERITED_IDS_H

#include "write/rewrite.h"
#include "write/row_marks.h"

/* All of it is borrowed. */
struct replacement {
    const struct plan *plan;
    const int32_t *key_ids;
    size_t key_count;
    size_t parts; /* so many that the keys of one fit in memory */
    const struct marked_file *old_rows;
    size_t old_count;
    struct file_list new_files; /* no two of their rows have the same key */
};

/* Copies the new files' rows, with the ids that they inherit, to the output. */
int inherited_ids_write(const struct replacement *replacement, struct output *output,
                        struct progress progress, struct error *err);

#endif
