/* The parts of the S3 store. */
#ifndef BERGFS_STORE_S3_S3_H
#define BERGFS_STORE_S3_S3_H

#include <pthread.h>

#include "store/s3/credentials.h"

struct s3_store {
    struct remote_store remote;
    struct s3_config config;
    struct keyring *keyring;
    pthread_mutex_t lock;
    struct json *regions; /* under the lock: by bucket, as learnt where none was given */
};

/* As store_open_for. */
struct store *store_open_s3(const struct store_options *options, struct error *err);

/* call.c */

struct s3_call {
    const char *kind; /* for metrics */
    const char *method;
    const char *path;
    const char *query;      /* encoded; may be NULL */
    const char *headers[2]; /* each may be NULL */
    struct slice body;
    int64_t body_limit; /* of a successful reply; 0 for a short one */
    bool on_bucket;     /* send it to the bucket: the path is only for messages */
    bool late_errors;   /* the reply may be an error although its status is 200 */
    bool clean_up;      /* one brief attempt, cancelled or not */

    struct http_response response; /* of the last attempt; the status is 0 unless it came whole */
    char code[48];                 /* S3's name for the error, or "" */
    bool maybe_applied;            /* an attempt that failed may have taken effect */
};

/* Succeeds on a status of 2xx. Whatever may pass is tried again, so the call must be idempotent. */
int s3_call_run(struct s3_store *s3, struct s3_call *call, struct error *err);
void s3_call_free(struct s3_call *call);
/* As in struct remote_ops. */
char *s3_identity(const struct store *store, struct slice path);
void s3_clean_up(struct store *store, const char *path, const char *query);

/* refusal.c */

enum s3_remedy {
    S3_GIVE_UP,
    S3_TRY_AGAIN,
    S3_RENEW,      /* with other credentials */
    S3_USE_REGION, /* in the region that the refusal names */
};

struct s3_refusal {
    enum s3_remedy remedy;
    char region[64];
};

/* Turns a reply that is no success into a sentence, and sets the call's `code`. */
struct s3_refusal s3_explain(const struct s3_config *config, struct s3_call *call,
                             const struct credentials *credentials, const char *region,
                             struct error *err);

/* requests.c */

extern const struct remote_ops s3_requests;
/* Leaves the reply's headers in `call`. */
int s3_head(struct s3_store *s3, const char *path, struct s3_call *call, int64_t *size,
            struct error *err);

/* publish.c */

enum publish_outcome s3_publish(struct store *store, const char *path, struct slice bytes,
                                const struct strings *unsynced, struct error *err);

#endif
