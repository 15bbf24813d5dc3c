/* Data files by the place that their paths lead to, however those are spelled. */
#ifndef BERGFS_TXN_ACTIONS_FILE_INDEX_H
#define BERGFS_TXN_ACTIONS_FILE_INDEX_H

#include "base/map.h"
#include "catalog/table_io.h"
#include "model/data_file.h"

/* Set `io` and zero the rest. The files are borrowed. */
struct file_index {
    struct table_io *io;
    struct map base_names; /* spares most look-ups the resolving */
    struct map real_paths;
    struct arena arena;
};

void file_index_free(struct file_index *index);
/* EEXIST if the index has a file in the same place. */
int file_index_add(struct file_index *index, const struct data_file *file, struct error *err);
/* Sets `found` to the index's file in the same place as `file`, or to NULL. */
int file_index_find(const struct file_index *index, const struct data_file *file,
                    const struct data_file **found, struct error *err);

#endif
