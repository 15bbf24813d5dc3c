/* files.jsonl and changes.jsonl. Statistics are large, so few manifests are held at a time. */
#ifndef BERGFS_VIEW_FILE_LINES_H
#define BERGFS_VIEW_FILE_LINES_H

#include "catalog/catalog.h"

int file_lines_render(const struct table_version *version, const struct snapshot *snapshot,
                      const struct schema *schema, struct sink sink, struct error *err);
int change_lines_render(const struct table_version *version, const struct snapshot *snapshot,
                        const struct schema *schema, struct sink sink, struct error *err);

#endif
