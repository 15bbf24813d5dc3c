/* AWS Signature Version 4. libcurl's own differs from release to release, so it is not used. */
#ifndef BERGFS_STORE_SIGV4_H
#define BERGFS_STORE_SIGV4_H

#include "store/http.h"

/*
 * Signs all of `headers` and adds Host, x-amz-date, x-amz-content-sha256 and Authorization. The
 * request's URL must be encoded as by http_escape.
 */
void sigv4_sign(const struct http_request *request, const struct http_url *url, int64_t now_ms,
                struct strings *headers);

#endif
