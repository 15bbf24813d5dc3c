/* HTTP requests on kept-alive connections, with TLS verified. Thread-safe and cancellable. */
#ifndef BERGFS_STORE_HTTP_H
#define BERGFS_STORE_HTTP_H

#include "base/buffer.h"

struct http_request {
    const char *method;
    const char *url;
    const struct strings *headers; /* "Name: value"; may be NULL */
    struct slice body;
    const char *ca_file; /* NULL for the system's */
    int64_t stall_ms;    /* how long nothing may move; 0 for the default */
    int64_t connect_ms;  /* 0 for the default */
    const char *proxy;   /* NULL to go by the proxy variables */
    bool direct;         /* ignore the proxy variables */
    int64_t body_limit;  /* of the response; 0 for LIMIT_METADATA_BYTES */
    /* SigV4, when `sigv4` is set: "aws:amz:<region>:<service>". */
    const char *sigv4, *access_key, *secret_key;
};

/* Zero before the call. */
struct http_response {
    long status;
    bool maybe_sent; /* after a failure: the server may have acted on the request */
    bool hopeless;   /* after a failure: another attempt would end the same way */
    bool timed_out;  /* after a failure: the server was silent for too long */
    bool resent;     /* a kept-alive connection died, so the server may have seen the body twice */
    struct strings headers;
    struct buffer body;
};

/*
 * One attempt; redirects are not followed. Any status is a success. No whole reply is EIO, a body
 * past the limit EFBIG, a cancelled call EINTR. Messages name only the server of the URL.
 */
int http_send(const struct http_request *request, struct http_response *response,
              struct error *err);
void http_response_free(struct http_response *response);
/* The value of the last header of that name, in any case, or NULL. */
const char *http_header(const struct strings *headers, const char *name);
const char *http_response_header(const struct http_response *response, const char *name);
/* Percent-encodes all but A-Za-z0-9-._~ and, if asked, the slash. */
void http_escape(struct buffer *out, const char *text, bool keep_slashes);

/* The parts of a URL, still encoded. */
struct http_url {
    struct slice scheme, host, path, query; /* `host` has the port, and no user or password */
    bool has_user;
};

/* False unless it is an http or https URL with a host. */
bool http_url_split(const char *url, struct http_url *out);

#endif
