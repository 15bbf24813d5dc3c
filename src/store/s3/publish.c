/* Creates an S3 object only if it is absent, and finds out for certain whether that happened. */
#include "base/digest.h"
#include "base/file.h"
#include "base/lock.h"
#include "store/location.h"
#include "store/s3/s3.h"

/* The buckets that have been seen to honour If-None-Match, by s3_identity. */
static pthread_mutex_t proven_lock = PTHREAD_MUTEX_INITIALIZER;
static struct strings proven;

static bool is_proven(const char *bucket)
{
    HOLD(&proven_lock);
    return strings_contain(&proven, bucket);
}

static struct s3_call conditional_put(const char *kind, const char *path, struct slice bytes)
{
    return (struct s3_call){.kind = kind,
                            .method = "PUT",
                            .path = path,
                            .headers = {"If-None-Match: *"},
                            .body = bytes};
}

/* Of two conditional writes to one name, the store must refuse at least one. */
static int try_twice(struct s3_store *s3, const char *path, struct error *err)
{
    for (int i = 0; i < 2; i++) {
        SCOPED(s3_call_free) struct s3_call call = conditional_put("put", path, SLICE("probe"));
        if (s3_call_run(s3, &call, err) == 0)
            continue;
        if (call.response.status != 501)
            return call.response.status == 412 ? 0 : -1;
    }
    return error_set(
        err, EROFS,
        "the store of s3://%.*s does not honour If-None-Match, so racing commits could "
        "overwrite each other; commit through a catalog",
        SLICE_ARGS(location_bucket(path)));
}

static int prove_condition(struct s3_store *s3, const char *path, struct error *err)
{
    AUTO(free) char *bucket = s3_identity(&s3->remote.store, location_bucket(path));
    if (is_proven(bucket))
        return 0;
    int directory = (int)(path_base_name(path) - path);
    AUTO(free) char *probe = mem_printf("%.*s.%s.probe", directory, path, uuid_random().text);
    int result = try_twice(s3, probe, err);
    s3_clean_up(&s3->remote.store, probe, NULL);
    if (result < 0)
        return -1;
    HOLD(&proven_lock);
    strings_add(&proven, bucket);
    return 0;
}

/* Whose content is there: ours (DONE), another's (LOST), or no answer (UNKNOWN). */
static enum publish_outcome read_back(struct store *store, const char *path, struct slice bytes)
{
    SCOPED(buffer_free) struct buffer there = {0};
    struct error err;
    if (store_get(store, path, (int64_t)bytes.size, &there, &err) < 0)
        return err.code == EFBIG ? PUBLISH_LOST : PUBLISH_UNKNOWN;
    return slice_equal(buffer_slice(&there), bytes) ? PUBLISH_DONE : PUBLISH_LOST;
}

enum publish_outcome s3_publish(struct store *store, const char *path, struct slice bytes,
                                const struct strings *unsynced, struct error *err)
{
    (void)unsynced;
    struct s3_store *s3 = (struct s3_store *)store;
    if (prove_condition(s3, path, err) < 0)
        return PUBLISH_FAILED;
    SCOPED(s3_call_free) struct s3_call call = conditional_put("publish", path, bytes);
    if (s3_call_run(s3, &call, err) == 0)
        return PUBLISH_DONE;

    /*
     * A refusal may answer a second copy of a request that had landed, sent by us or by a gateway
     * on the way. And a request that is not there yet may still be travelling.
     */
    bool contested = call.response.status == 412 || call.response.status == 409;
    if (!contested && !call.maybe_applied)
        return PUBLISH_FAILED;
    enum publish_outcome outcome = read_back(store, path, bytes);
    if (outcome == PUBLISH_UNKNOWN && !call.maybe_applied && call.response.status == 409)
        outcome = PUBLISH_LOST;
    if (outcome == PUBLISH_LOST)
        error_fill(err, EEXIST, "another writer created %s first", path);
    else if (outcome == PUBLISH_UNKNOWN && contested)
        error_fill(err, EIO, "%s is taken, but cannot be read to see by whom", path);
    return outcome;
}
