/* AWS credentials, found in the usual order of sources. */
#ifndef BERGFS_STORE_S3_CREDENTIALS_H
#define BERGFS_STORE_S3_CREDENTIALS_H

#include "store/http.h"
#include "store/remote/keyring.h"
#include "store/s3/config.h"

void credentials_set(struct credentials *out, const char *access_key, const char *secret_key,
                     const char *token, const char *source);
/* Has the request signed for `sigv4` unless anonymous. `headers` are the request's. */
void credentials_apply(const struct credentials *credentials, const char *sigv4,
                       struct http_request *request, struct strings *headers);

/* As keyring_open, for AWS credentials. */
struct keyring *keyring_new(const struct s3_config *config, const struct store_options *options);

#endif
