/* Requests to a REST catalog: its configuration, authentication and retries. Thread-safe. */
#ifndef BERGFS_CATALOG_REST_CLIENT_H
#define BERGFS_CATALOG_REST_CLIENT_H

#include "catalog/rest/auth.h"

/* Fixed once open. */
struct rest_client {
    struct settings settings; /* with the server's defaults and overrides */
    char *uri;                /* with no trailing slash */
    char *base;               /* <uri>/v1, or <uri>/v1/<prefix> */
    char *separator;          /* between the levels of a namespace, encoded */
    struct strings endpoints; /* as "GET /v1/{prefix}/namespaces"; empty if the server names none */
    struct strings headers;
    struct rest_auth *auth;
};

/* Fetches the server's configuration. Free the client also after a failure. */
int rest_client_open(struct rest_client *client, const struct catalog_source *source,
                     struct error *err);
void rest_client_free(struct rest_client *client);

struct rest_request {
    const char *method;
    const char *kind; /* for metrics and messages, as "load-table" */
    const char *url;
    const struct json *body; /* or NULL */
    const char *etag;        /* for If-None-Match, or NULL */
    bool changes;            /* never sent again once the server may have acted on it */
};

/* Any status is a success. What may pass is retried, and an expired token is replaced. */
int rest_send(struct rest_client *client, const struct rest_request *request,
              struct http_response *response, struct error *err);
/* Fails with an errno for the status, and the server's words unless they hold a secret. */
int rest_refusal(struct rest_client *client, const struct rest_request *request,
                 const struct http_response *response, struct error *err);
/* Both steps, for a small JSON reply. `status` is 0 if none came. */
struct json *rest_call(struct rest_client *client, const struct rest_request *request, long *status,
                       struct error *err);

static inline bool rest_succeeded(const struct http_response *response)
{
    return response->status >= 200 && response->status < 300;
}

/* Whether the status says that the server does not do this kind of thing. */
bool rest_status_unsupported(long status);

/* A namespace as one step of a URL, or as a query's value. */
void rest_add_namespace(struct buffer *url, const struct rest_client *client,
                        const struct strings *levels);
char *rest_namespace_url(const struct rest_client *client, const struct strings *levels,
                         const char *suffix);
/* A table's name as a request's body has it. */
struct json *rest_identifier(const struct strings *name);
char *rest_table_url(const struct rest_client *client, const struct strings *name,
                     const char *suffix);

#endif
