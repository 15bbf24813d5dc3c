/* Creates a remote object only if it is absent, and finds out for certain whether that happened. */
#include "base/digest.h"
#include "base/file.h"
#include "base/lock.h"
#include "store/location.h"
#include "store/remote/remote.h"

/* The buckets that have been seen to honour the condition, by their identity. */
static pthread_mutex_t proven_lock = PTHREAD_MUTEX_INITIALIZER;
static struct strings proven;

static bool is_proven(const char *bucket)
{
    HOLD(&proven_lock);
    return strings_contain(&proven, bucket);
}

static struct remote_call conditional_put(const char *kind, const char *path, struct slice bytes)
{
    return (struct remote_call){.kind = kind,
                                .method = "PUT",
                                .path = path,
                                .creates = true,
                                .if_absent = true,
                                .body = bytes};
}

/* Of two conditional writes to one name, the store must refuse at least one. */
static int try_twice(struct remote_store *remote, const char *path, struct error *err)
{
    for (int i = 0; i < 2; i++) {
        SCOPED(remote_call_free)
        struct remote_call call = conditional_put("put", path, SLICE("probe"));
        if (remote_call_run(remote, &call, err) == 0)
            continue;
        if (call.response.status != 501)
            return call.unmet ? 0 : -1;
    }
    return error_set(err, EROFS,
                     "the store of %s%.*s does not honour %s, so racing commits could "
                     "overwrite each other; commit through a catalog",
                     remote->ops->scheme, SLICE_ARGS(location_bucket(path)),
                     remote->ops->condition);
}

static int prove_condition(struct remote_store *remote, const char *path, struct error *err)
{
    AUTO(free) char *bucket = remote->ops->identity(&remote->store, location_bucket(path));
    if (is_proven(bucket))
        return 0;
    int directory = (int)(path_base_name(path) - path);
    AUTO(free) char *probe = mem_printf("%.*s.%s.probe", directory, path, uuid_random().text);
    int result = try_twice(remote, probe, err);
    remote_clean_up(remote, probe, NULL);
    if (result < 0)
        return -1;
    HOLD(&proven_lock);
    strings_add(&proven, bucket);
    return 0;
}

/* Whose content is there: ours (DONE), another's (LOST), or no answer (UNKNOWN). */
static enum publish_outcome read_back(struct remote_store *remote, const char *path,
                                      struct slice bytes)
{
    SCOPED(buffer_free) struct buffer there = {0};
    struct error err;
    SCOPED(remote_call_free)
    struct remote_call call = {.path = path, .body_limit = (int64_t)bytes.size, .follows_up = true};
    if (remote_get(remote, &call, &there, &err) < 0)
        return err.code == EFBIG ? PUBLISH_LOST : PUBLISH_UNKNOWN;
    return slice_equal(buffer_slice(&there), bytes) ? PUBLISH_DONE : PUBLISH_LOST;
}

enum publish_outcome remote_publish(struct store *store, const char *path, struct slice bytes,
                                    const struct strings *unsynced, struct error *err)
{
    (void)unsynced;
    struct remote_store *remote = (struct remote_store *)store;
    if (prove_condition(remote, path, err) < 0)
        return PUBLISH_FAILED;
    SCOPED(remote_call_free) struct remote_call call = conditional_put("publish", path, bytes);
    if (remote_call_run(remote, &call, err) == 0)
        return PUBLISH_DONE;

    /*
     * A refusal may answer a second copy of a request that had landed, sent by us or by a gateway
     * on the way. And a request that is not there yet may still be travelling.
     */
    bool contested = call.unmet || call.response.status == 409;
    if (!contested && !call.maybe_applied)
        return PUBLISH_FAILED;
    enum publish_outcome outcome = read_back(remote, path, bytes);
    if (outcome == PUBLISH_UNKNOWN && !call.maybe_applied && !call.unmet)
        outcome = PUBLISH_LOST;
    if (outcome == PUBLISH_LOST)
        error_fill(err, EEXIST, "another writer created %s first", path);
    else if (outcome == PUBLISH_UNKNOWN && contested)
        error_fill(err, EIO, "%s is taken, but cannot be read to see by whom", path);
    return outcome;
}
