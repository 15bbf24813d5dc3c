/* The parts of the store for Google Cloud Storage, which speaks its JSON API. */
#ifndef BERGFS_STORE_GCS_GCS_H
#define BERGFS_STORE_GCS_GCS_H

#include "store/remote/remote.h"

/* As store_open_for. */
struct store *store_open_gcs(const struct store_options *options, struct error *err);

/* reply.c; no I/O. An object's generation serves as its ETag. */

int gcs_object_parse(struct slice text, struct object_status *out, struct error *err);
/* These are as in struct remote_ops. */
int gcs_list_page_parse(struct slice text, struct list_page *page, struct error *err);
enum remedy gcs_explain(struct remote_store *remote, struct remote_call *call,
                        const struct remote_attempt *attempt, struct error *err);

/* parts.c, as in struct remote_ops */

char *gcs_begin_parts(struct remote_store *remote, const char *path, struct error *err);
char *gcs_put_part(struct remote_store *remote, const char *path, const char *id,
                   const struct remote_part *part, struct error *err);
int gcs_join_parts(struct remote_store *remote, const char *path, const char *id,
                   const struct strings *receipts, int64_t size, struct error *err);

#endif
