/* AWS credentials: found in the usual order of sources, and replaced before they expire. */
#ifndef BERGFS_STORE_S3_CREDENTIALS_H
#define BERGFS_STORE_S3_CREDENTIALS_H

#include "store/http.h"
#include "store/remote/remote.h"
#include "store/s3/config.h"

/* Zero is anonymous. */
struct credentials {
    char *access_key, *secret_key;
    char *token;        /* may be NULL */
    const char *source; /* for messages, as "the environment"; NULL if anonymous */
    int64_t expires_ms; /* 0 for never */
};

void credentials_set(struct credentials *out, const char *access_key, const char *secret_key,
                     const char *token, const char *source);
void credentials_free(struct credentials *credentials);
/* Whether a server's words give any of them away. */
bool credentials_appear_in(const struct credentials *credentials, const char *text);
/* Has the request signed for `sigv4` unless anonymous. `headers` are the request's. */
void credentials_apply(const struct credentials *credentials, const char *sigv4,
                       struct http_request *request, struct strings *headers);

/* Asks the first source that is set up; with none, the result is anonymous. Failures are EACCES. */
int credentials_find(const struct s3_config *config, const struct json *settings,
                     struct credentials *out, struct error *err);

/* Holds the current credentials. Thread-safe. `config` must outlive it. */
struct keyring *keyring_new(const struct s3_config *config, const struct store_options *options);
void keyring_free(struct keyring *keyring);
/* A copy. */
int keyring_get(struct keyring *keyring, struct credentials *out, struct error *err);
/* The store has refused these: the next keyring_get asks their source again. */
void keyring_reject(struct keyring *keyring, const struct credentials *refused);

#endif
