/* files.jsonl and changes.jsonl. */
#ifndef BERGFS_VIEW_FILE_LINES_H
#define BERGFS_VIEW_FILE_LINES_H

#include "view/changes.h"
#include "view/selection.h"

/* Both have only the files that bear on the selection, with the bounds of its columns. */
int file_lines_render(const struct table_version *version, const struct snapshot *snapshot,
                      const struct selection *selection, struct sink sink, struct error *err);
int change_lines_render(const struct comparison *comparison, const struct selection *selection,
                        struct sink sink, struct error *err);

#endif
