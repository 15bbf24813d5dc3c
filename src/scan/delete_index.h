/* Finds the delete files that apply to a data file without looking at all of them. */
#ifndef BERGFS_SCAN_DELETE_INDEX_H
#define BERGFS_SCAN_DELETE_INDEX_H

#include "model/data_file.h"
#include "model/metadata.h"
#include "store/location.h"

/* The columns of a position delete file. */
#define DELETED_PATH_ID 2147483546
#define DELETED_POSITION_ID 2147483545

/* Borrows both. `deletes` is in order of sequence number. */
struct delete_index *delete_index_new(const struct metadata *metadata,
                                      const struct file_list *deletes);
void delete_index_free(struct delete_index *index);
void delete_index_find(const struct delete_index *index, const struct data_file *file,
                       struct file_list *out);

bool is_deletion_vector(const struct data_file *file);

#endif
