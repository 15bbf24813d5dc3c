/* Who a REST client is: a bearer token, OAuth2 client credentials, basic, SigV4. Thread-safe. */
#ifndef BERGFS_CATALOG_REST_AUTH_H
#define BERGFS_CATALOG_REST_AUTH_H

#include "catalog/settings.h"
#include "store/s3/credentials.h"

/* Sends no request. `uri` is the catalog's. */
struct rest_auth *rest_auth_new(const struct settings *settings, const char *uri,
                                struct error *err);
void rest_auth_free(struct rest_auth *auth);
/* Takes up what a server's configuration says about signing. Before any other thread uses it. */
int rest_auth_configure_signing(struct rest_auth *auth, const struct settings *settings,
                                struct error *err);
bool rest_auth_is_anonymous(const struct rest_auth *auth);

/* What one request was sent with. Zero before rest_auth_apply. */
struct rest_proof {
    char *authorization;
    struct credentials keys;
};

void rest_proof_free(struct rest_proof *proof);
/* `request` borrows from `proof`, and `headers` are the request's. */
int rest_auth_apply(struct rest_auth *auth, struct rest_proof *proof, struct http_request *request,
                    struct strings *headers, struct error *err);
/* The server refused this proof. True if the next one may be different. */
bool rest_auth_reject(struct rest_auth *auth, const struct rest_proof *proof);
/* A server's words, or a stand-in where they give a secret away. */
const char *rest_auth_censor(struct rest_auth *auth, const char *words);

#endif
