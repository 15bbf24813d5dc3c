/* Google's application default credentials, as bearer tokens. */
#ifndef BERGFS_STORE_GCS_CREDENTIALS_H
#define BERGFS_STORE_GCS_CREDENTIALS_H

#include "store/http.h"
#include "store/remote/keyring.h"

/* Its texts belong to whoever loaded it. */
struct google_config {
    const char *file;    /* of credentials; NULL if there is none */
    const char *scopes;  /* with spaces between */
    const char *ca_file; /* NULL for the system's */
    bool emulated;       /* so the user's own credentials are not sent there */
};

struct arena;

/* `file` and `scopes` are NULL for the usual ones. */
void google_config_load(struct google_config *config, struct arena *arena, const char *file,
                        const char *scopes);
/* As keyring_open. */
struct keyring *google_keyring_new(const struct google_config *config,
                                   const struct store_options *options);

/* credential_file.c */

int google_credentials_from_file(const struct google_config *config, struct credentials *out,
                                 struct error *err);
/* Reads the answer to generateAccessToken. */
int google_impersonation_parse(const struct http_response *response, struct credentials *out,
                               struct error *err);

#endif
