/*
 * What stores reached over a network share: retries, credentials, listings, conditional creation,
 * the cache, reading ahead and uploads in parts. Such a store provides a `struct remote_ops`.
 */
#ifndef BERGFS_STORE_REMOTE_REMOTE_H
#define BERGFS_STORE_REMOTE_REMOTE_H

#include "store/backend.h"
#include "store/http.h"
#include "store/remote/disk_cache.h"
#include "store/remote/keyring.h"
#include "store/remote/setting.h"

/* One request, as S3 would take it: each store's `prepare` puts it in its own terms. */
struct remote_call {
    const char *kind; /* for metrics */
    const char *method;
    const char *path;
    const char *query;  /* encoded; NULL for a plain request about the object */
    const char *header; /* one more, or NULL */
    const char *etag;   /* the version to insist on, or NULL */
    struct slice body;
    int64_t body_limit; /* of a successful reply; 0 for a short one */
    /* NULL if success is a status of 2xx. */
    bool (*succeeded)(const struct http_response *response);
    bool on_bucket; /* send it to the bucket: the path is only for messages */
    bool creates;   /* it begins an object, so encryption and the like are said here */
    bool if_absent;
    bool follows_up; /* it tidies or checks after another call, which has used up the patience */
    bool brief;      /* one short attempt */

    struct http_response response; /* of the last attempt; the status is 0 unless it came whole */
    char code[48];                 /* the store's name for the error, or "" */
    bool unmet;                    /* it was refused for its condition */
    bool maybe_applied;            /* an attempt that failed may have taken effect */
};

/* One attempt at a call. `http` borrows from the other members. */
struct remote_attempt {
    struct http_request http;
    struct keyring *keyring; /* that gave the credentials, or NULL */
    struct credentials credentials;
    struct strings headers;
    char *url;
    char *region, *sigv4; /* S3's */
};

enum remedy {
    REMEDY_NONE,
    REMEDY_TRY_AGAIN,
    REMEDY_WAIT,     /* until the store stops throttling */
    REMEDY_RENEW,    /* with other credentials */
    REMEDY_REDIRECT, /* in the place that the store has just learnt */
};

/* Entries are named by their whole key; a directory's ends in a slash. */
struct list_page {
    struct arena arena;
    VECTOR(struct store_entry) entries;
    const char *next_token; /* NULL on the last page */
};

void list_page_free(struct list_page *page);

struct remote_part {
    size_t number; /* from 1 */
    int64_t offset;
    struct slice bytes;
    bool last;
};

struct object_status {
    struct object_version version;
    int64_t modified_ms;
};

struct remote_store;

struct remote_ops {
    const char *name;        /* for metrics */
    const char *scheme;      /* of its normalised paths, as "s3://" */
    const char *condition;   /* for messages: what asks for creation only if absent */
    const char *etag_header; /* names an object's version */
    bool parts_in_order;     /* so only one travels at a time */

    /* Tells a path from the same one on another server. */
    char *(*identity)(const struct store *, struct slice path);
    /* Adds the URL, the headers and the credentials. */
    int (*prepare)(struct remote_store *, const struct remote_call *, struct remote_attempt *,
                   struct error *);
    /* Turns a reply that is no success into a sentence, and sets the call's `code`. */
    enum remedy (*explain)(struct remote_store *, struct remote_call *,
                           const struct remote_attempt *, struct error *);

    int (*stat)(struct remote_store *, const char *path, struct object_status *, struct error *);
    /* An ETag that is missing or too long stays empty; such an object is not cached. */
    int (*head)(struct store *, const char *path, struct object_version *, struct error *);
    int (*get_range)(struct store *, const char *path, int64_t start, int64_t end,
                     struct object_version *version, struct buffer *out, struct error *);
    /* The query for a page of the keys that start with `prefix`. `token` is NULL for the first. */
    void (*list_query)(struct buffer *query, const char *prefix, enum store_depth,
                       const char *token);
    int (*list_parse)(struct slice text, struct list_page *, struct error *);
    /* The version in the reply to a whole upload, where no header has it; else NULL. */
    void (*written_version)(const struct http_response *, struct object_version *);

    /* NULL unless a folder's marker, "path/", is kept under a name that a file could have. */
    int (*make_marker)(struct remote_store *, const char *marker, struct error *);

    /* These two give an id of the upload, and a receipt for the part. */
    char *(*begin_parts)(struct remote_store *, const char *path, struct error *);
    char *(*put_part)(struct remote_store *, const char *path, const char *id,
                      const struct remote_part *, struct error *);
    int (*join_parts)(struct remote_store *, const char *path, const char *id,
                      const struct strings *receipts, int64_t size, struct error *);
    bool can_abandon_parts; /* by a DELETE with the id as its query */

    void (*free)(struct remote_store *); /* all but the structure itself */
};

/* The first member of an implementation's own structure. */
struct remote_store {
    struct store store;
    const struct remote_ops *ops;
    struct store_options options;
    struct request_limits limits;
    const char *ca_file, *proxy; /* each may be NULL */
    int64_t part_bytes;
    _Atomic int64_t impatient_until_ms; /* after throttling outlasted a call */
};

/* After this, store_unref frees it. It keeps a copy of the settings. */
void remote_init(struct remote_store *remote, const struct remote_ops *ops,
                 const struct store_options *options);

/* call.c */

/* Whatever may pass is tried again, so the call must be idempotent. */
int remote_call_run(struct remote_store *remote, struct remote_call *call, struct error *err);
void remote_call_free(struct remote_call *call);
/* The bucket, if its name is safe in a URL as it stands. */
char *remote_bucket(const char *path, struct error *err);
/* What follows the bucket and its slash. */
const char *remote_key(const char *path);
/* For `prepare`: takes the keyring's credentials, which the call rejects if the store does. */
int remote_attempt_authorise(struct remote_attempt *attempt, struct keyring *keyring,
                             struct error *err);
/* For `prepare`: the conditions as HTTP has them, and a checksum of what is put. */
void remote_attempt_add_conditions(struct remote_attempt *attempt, const struct remote_call *call);
/* Tries once, cancelled or not, to remove what a failed write may have left. */
void remote_clean_up(struct remote_store *remote, const char *path, const char *query);

/* requests.c */

void object_version_set_etag(struct object_version *version, const char *etag);
/* By HEAD. Leaves the reply's headers in `call`. */
int remote_head(struct remote_store *remote, const char *path, struct remote_call *call,
                struct object_status *out, struct error *err);
/*
 * Replaces `out` with the range, which may reach past the end, and sets `version`. If that has an
 * ETag before the call, the store insists on it. ESTALE where the object has changed.
 */
int remote_get_range(struct store *store, const char *path, int64_t start, int64_t end,
                     struct object_version *version, struct buffer *out, struct error *err);
int remote_get_version(struct store *store, const char *path, struct object_version *version,
                       struct error *err);
/* As store_get. */
int remote_get(struct remote_store *remote, struct remote_call *call, struct buffer *out,
               struct error *err);
/* `maybe_stored` is set if the object may exist, whatever the result. */
int remote_put(struct remote_store *remote, const char *path, struct slice bytes,
               struct object_version *written, bool *maybe_stored, struct error *err);
/* Whether the store shows an object of that size. */
bool remote_holds(struct remote_store *remote, const char *path, int64_t size);

/* As in struct store_ops. */

int remote_list(struct store *store, const char *directory, enum store_depth depth,
                store_visitor *visit, void *context, struct error *err);
enum publish_outcome remote_publish(struct store *store, const char *path, struct slice bytes,
                                    const struct strings *unsynced, struct error *err);
struct object *remote_open(struct store *store, const char *path, struct error *err);
struct object *remote_open_sparse(struct store *store, const char *path, int64_t likely_size,
                                  struct error *err);
struct upload *remote_create(struct store *store, const char *path, struct error *err);

/* Before a path gets other content, or none. */
void remote_forget(struct store *store, const char *path);
/* The size of the part with that index, from 0, in an upload whose first has `first_bytes`. */
int64_t remote_part_size(int64_t first_bytes, size_t index);

#endif
