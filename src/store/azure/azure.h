/* The parts of the store for Azure, which speaks the Blob API. */
#ifndef BERGFS_STORE_AZURE_AZURE_H
#define BERGFS_STORE_AZURE_AZURE_H

#include "store/remote/remote.h"

/* As store_open_for. */
struct store *store_open_azure(const struct store_options *options, struct error *err);
/* A normalised path, with the environment's account if it names none. */
char *azure_complete_location(const char *path, struct error *err);

/* shared_key.c */

/* Signs the attempt's method, URL, body and headers, and adds Authorization. `key` is base64. */
void azure_sign(const char *account, const char *key, struct remote_attempt *attempt);

/* reply.c, as in struct remote_ops; no I/O */

int azure_list_page_parse(struct slice text, struct list_page *page, struct error *err);
enum remedy azure_explain(struct remote_store *remote, struct remote_call *call,
                          const struct remote_attempt *attempt, struct error *err);

#endif
