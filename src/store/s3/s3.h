/* The parts of the S3 store. */
#ifndef BERGFS_STORE_S3_S3_H
#define BERGFS_STORE_S3_S3_H

#include <pthread.h>

#include "store/backend.h"
#include "store/disk_cache.h"
#include "store/s3/credentials.h"

struct s3_store {
    struct store store;
    struct s3_config config;
    struct keyring *keyring;
    pthread_mutex_t lock;
    struct json *regions; /* under the lock: by bucket, as learnt where none was given */
};

/* Tells a path from the same one on another server. */
char *s3_identity(const struct s3_store *s3, struct slice path);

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

/* blocks.c */

/* An object is fetched and cached in blocks. The first is smaller, as every open reads it. */
size_t s3_block_at(int64_t offset);
int64_t s3_block_start(size_t index);
/* Block 0 and, with it, the version that the other blocks must be from. */
int s3_read_first_block(struct s3_store *s3, const char *path, struct object_version *version,
                        struct buffer *out, struct error *err);
int s3_read_block(struct s3_store *s3, const char *path, const struct object_version *version,
                  size_t index, struct buffer *out, struct error *err);
/* Keeps a small object that `put` has just written, or forgets what the path held before. */
void s3_cache_written(struct s3_store *s3, const struct s3_call *put);
void s3_cache_forget(struct s3_store *s3, const char *path);
/* Leaves the reply's headers in `call`. */
int s3_head(struct s3_store *s3, const char *path, struct s3_call *call, int64_t *size,
            struct error *err);

/* object.c, upload.c, publish.c */

struct object *s3_open(struct store *store, const char *path, struct error *err);
struct upload *s3_create(struct store *store, const char *path, struct error *err);
enum publish_outcome s3_publish(struct store *store, const char *path, struct slice bytes,
                                const struct strings *unsynced, struct error *err);
/* Tries once to remove what a failed write may have left. `query` may be NULL. */
void s3_clean_up(struct s3_store *s3, const char *path, const char *query);

#endif
