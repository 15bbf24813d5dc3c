/* Has a REST catalog sign S3 requests, so that the client needs no keys. */
#ifndef BERGFS_CATALOG_REST_SIGNER_H
#define BERGFS_CATALOG_REST_SIGNER_H

#include "catalog/rest/client.h"

/* Where the table's settings say that its requests are signed. */
char *rest_signer_url(const struct rest_client *client, const struct strings *table,
                      const struct json *settings, struct error *err);
/* As `sign` in struct store_options. */
int rest_sign(struct rest_client *client, const char *signer_url, const char *region,
              const char *method, char **url, struct strings *headers, struct error *err);
/* Applies the signer's answer to the request. No I/O. */
int rest_signature_apply(const struct json *reply, char **url, struct strings *headers,
                         struct error *err);

#endif
