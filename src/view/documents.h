/* The small files of a table, which need only its metadata. Each function appends one whole. */
#ifndef BERGFS_VIEW_DOCUMENTS_H
#define BERGFS_VIEW_DOCUMENTS_H

#include "model/metadata.h"

void view_log(struct buffer *out, const struct metadata *metadata);
void view_graph(struct buffer *out, const struct metadata *metadata);
void view_metadata_json(struct buffer *out, const struct metadata *metadata);
void view_properties_json(struct buffer *out, const struct metadata *metadata);
void view_snapshot_json(struct buffer *out, const struct snapshot *snapshot);
void view_schema_json(struct buffer *out, const struct schema *schema);
void view_schema_columns(struct buffer *out, const struct schema *schema);
void view_spec_json(struct buffer *out, const struct spec *spec);
void view_spec_fields(struct buffer *out, const struct metadata *metadata, const struct spec *spec);
void view_indexes_json(struct buffer *out, const struct metadata *metadata, int32_t version);

/* As a cell of a tab-separated view: control characters and `\` get backslashes. */
void view_add_cell(struct buffer *out, struct slice text);
/* As a file name: `/`, `%` and control characters become %XX, and so do the dots of . and .. */
void view_escape_name(struct buffer *out, struct slice name);
/* The reverse, allocated; NULL unless view_escape_name gives exactly this. */
char *view_unescape_name(const char *name);

#endif
