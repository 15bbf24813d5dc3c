/* A store's credentials, kept between requests and replaced before they expire. */
#ifndef BERGFS_STORE_REMOTE_KEYRING_H
#define BERGFS_STORE_REMOTE_KEYRING_H

#include "base/json.h"

struct store_options {
    /* Under PyIceberg's names, such as `s3.region`; or NULL. They override the environment. */
    const struct json *settings;
    /* Unless NULL, gives fresh settings when the credentials in them expire. */
    struct json *(*renew)(void *context, struct error *err);
    void (*release)(void *context); /* called when the store goes; may be NULL */
    void *context;
    /*
     * Unless NULL, signs S3 requests in place of credentials: replaces the URL, and adds to the
     * headers ("Name: value") or replaces them.
     */
    int (*sign)(void *context, const char *region, const char *method, char **url,
                struct strings *headers, struct error *err);
};

/* Zero is anonymous. */
struct credentials {
    char *access_key, *secret_key; /* Azure's shared key is a secret key alone */
    char *token;                   /* AWS's session token, or else a bearer token */
    char *signature;               /* Azure's shared access signature, as a query */
    const char *source;            /* for messages, as "the environment"; NULL if anonymous */
    int64_t expires_ms;            /* 0 for never */
};

void credentials_free(struct credentials *credentials);
/* Takes milliseconds since the epoch, as catalogs vend them. Accepts NULL. */
void credentials_expire_at(struct credentials *credentials, const char *text);
/* Adds the header for the token, if there is one. */
void credentials_add_bearer(const struct credentials *credentials, struct strings *headers);
/* Whether a server's words give any of them away. */
bool credentials_appear_in(const struct credentials *credentials, const char *text);

/* Leaves `out` anonymous if no source is set up. `settings` are the newest, or NULL. */
typedef int credential_finder(const void *config, const struct json *settings,
                              struct credentials *out, struct error *err);

/*
 * Thread-safe. `config` must outlive it, and `options->release` is left to the caller. `service`
 * is for messages, as "S3".
 */
struct keyring *keyring_open(const char *service, credential_finder *find, const void *config,
                             const struct store_options *options);
void keyring_free(struct keyring *keyring);
/* A copy. Fails with EACCES, EIO or EINTR. */
int keyring_get(struct keyring *keyring, struct credentials *out, struct error *err);
/* The store has refused these: the next keyring_get asks their source again. */
void keyring_reject(struct keyring *keyring, const struct credentials *refused);

#endif
