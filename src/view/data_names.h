/*
 * The names under data/. A name follows from the file's recorded path alone, so it is the same in
 * every snapshot: a plain Parquet name that lies directly in a `data` folder stays as it is, and
 * any other gets a checksum of its path. Names that still collide are numbered with `~`.
 */
#ifndef BERGFS_VIEW_DATA_NAMES_H
#define BERGFS_VIEW_DATA_NAMES_H

#include "model/data_file.h"

/* Borrows the files. Immutable. */
struct data_names *data_names_new(const struct file_list *files);
void data_names_free(struct data_names *names);
size_t data_names_bytes(const struct data_names *names); /* in memory */

/* Appends the name of a file. */
void data_names_get(const struct data_names *names, size_t index, struct buffer *out);
bool data_names_find(const struct data_names *names, const char *name, size_t *index);

#endif
