/* From the entries of an add-files action to data files. */
#ifndef BERGFS_TXN_ACTIONS_FILE_DESCRIPTION_H
#define BERGFS_TXN_ACTIONS_FILE_DESCRIPTION_H

#include "txn/actions/actions.h"

/* The real path of one that a user gave: absolute, or relative to the table's root. */
char *user_path_resolve(struct table_io *io, const char *path);
/* Adds the files to `out`, described for the current schema and spec of `metadata`. */
int files_describe(struct table_io *io, const struct metadata *metadata, const struct json *entries,
                   struct new_files *out, struct error *err);
/* The schema of the first file, for a new table. */
struct schema *files_infer_schema(struct table_io *io, const struct json *entries,
                                  struct error *err);

#endif
