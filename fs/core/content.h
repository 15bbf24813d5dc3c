/* Small read-only files whose content changes. Each open sees one content, with its true size. */
#ifndef BERGFS_FS_CORE_CONTENT_H
#define BERGFS_FS_CORE_CONTENT_H

#include "fs/core/node.h"
#include "fs/core/table_state.h"

/* For lookup, as of a status. Takes over `content`. */
struct node *node_of_content(struct node *parent, const char *name, struct buffer *content);

/* A file that `write` makes, whole, from the state and `id`. */
typedef void document_writer(struct buffer *out, const struct metadata *metadata, int32_t id);
struct node *document_node(struct node *parent, const char *name, const struct table_state *state,
                           document_writer *write, int32_t id);

#endif
