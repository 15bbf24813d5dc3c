/* The parts of the S3 store. */
#ifndef BERGFS_STORE_S3_S3_H
#define BERGFS_STORE_S3_S3_H

#include <pthread.h>

#include "store/remote/remote.h"
#include "store/s3/credentials.h"

struct s3_store {
    struct remote_store remote;
    struct s3_config config;
    struct keyring *keyring;       /* NULL where a catalog signs the requests */
    struct strings object_headers; /* for a request that begins an object */
    bool requester_pays;
    pthread_mutex_t lock;
    struct json *regions; /* under the lock: by bucket, as the store has named them */
};

/* As store_open_for. */
struct store *store_open_s3(const struct store_options *options, struct error *err);

/* object_settings.c */

/* The headers for encryption, ACL, storage class and tags. Refuses what it cannot honour. */
int s3_object_headers(const struct json *settings, struct strings *headers, struct error *err);
/* Whether the settings say that the catalog signs requests. */
bool s3_wants_remote_signing(const struct json *settings);

/* refusal.c */

/* As in struct remote_ops. For REMEDY_REDIRECT, `*right_region` is set to a new string. */
enum remedy s3_explain(struct remote_call *call, const struct remote_attempt *attempt,
                       char **right_region, struct error *err);

/* parts.c, as in struct remote_ops */

char *s3_begin_parts(struct remote_store *remote, const char *path, struct error *err);
char *s3_put_part(struct remote_store *remote, const char *path, const char *id,
                  const struct remote_part *part, struct error *err);
int s3_join_parts(struct remote_store *remote, const char *path, const char *id,
                  const struct strings *etags, int64_t size, struct error *err);

#endif
