/* Deletes rows without rewriting: by deletion vectors in format v3, else by position delete files.
 */
#ifndef BERGFS_WRITE_DELETE_WRITER_H
#define BERGFS_WRITE_DELETE_WRITER_H

#include "write/data_writer.h"
#include "write/row_marks.h"

/*
 * Adds one entry to the output for each of the files, in their order. It deletes the marked rows
 * and all that the plan deletes from that file by position, so it takes the place of those deletes.
 */
int position_deletes_write(const struct plan *plan, const struct marked_file *files, size_t count,
                           struct output *output, struct error *err);

#endif
