/* Dispatches store.h to the kind of store, with the checks and counts that all kinds share. */
#include <inttypes.h>
#include <stdio.h>

#include "base/cancel.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/metrics.h"
#include "base/pool.h"
#include "store/backend.h"

#define PART_BYTES (2 * MIB) /* a huge page, which two threads should not both fill */

static void count(const char *name, const char *store, const char *label, const char *value,
                  int64_t amount)
{
    char series[128];
    snprintf(series, sizeof series, "bergfs_store_%s_total{store=\"%s\",%s=\"%s\"}", name, store,
             label, value);
    metrics_add(series, amount);
}

void store_count_request(const char *store, const char *kind, bool failed)
{
    count("requests", store, "kind", kind, 1);
    if (failed)
        count("errors", store, "kind", kind, 1);
}

void store_count_bytes(const char *store, const char *direction, size_t bytes)
{
    count("bytes", store, "direction", direction, (int64_t)bytes);
}

/* On local disk a call is one request. A remote store counts what it really sends. */
static int counted(const struct store *store, const char *kind, int result, const struct error *err)
{
    if (store->ops->local)
        store_count_request("local", kind, result < 0 && err->code != ENOENT);
    return result;
}

struct store *store_ref(struct store *store)
{
    refcount_add(&store->refs);
    return store;
}

void store_unref(struct store *store)
{
    if (store && refcount_drop(&store->refs))
        store->ops->free(store);
}

bool store_is_local(const struct store *store)
{
    return store->ops->local;
}

int store_stat(struct store *store, const char *path, struct store_entry *out, struct error *err)
{
    return counted(store, "stat", store->ops->stat(store, path, out, err), err);
}

int store_list(struct store *store, const char *directory, enum store_depth depth,
               store_visitor *visit, void *context, struct error *err)
{
    int result = store->ops->list(store, directory, depth, visit, context, err);
    return counted(store, "list", MIN(result, 0), err);
}

int store_get(struct store *store, const char *path, int64_t limit, struct buffer *out,
              struct error *err)
{
    return counted(store, "get", store->ops->get(store, path, limit, out, err), err);
}

static const char *open_series(const char *path)
{
    if (text_ends_with(path, ".parquet"))
        return "bergfs_store_opens_total{kind=\"parquet\"}";
    if (!text_ends_with(path, ".avro"))
        return "bergfs_store_opens_total{kind=\"other\"}";
    if (text_starts_with(path_base_name(path), "snap-"))
        return "bergfs_store_opens_total{kind=\"manifest-list\"}";
    return "bergfs_store_opens_total{kind=\"manifest\"}";
}

static struct object *count_open(struct store *store, const char *path, struct object *object,
                                 struct error *err)
{
    if (counted(store, "get", object ? 0 : -1, err) == 0)
        metrics_add(open_series(path), 1);
    return object;
}

struct object *store_open(struct store *store, const char *path, struct error *err)
{
    return count_open(store, path, store->ops->open(store, path, err), err);
}

struct object *store_open_sparse(struct store *store, const char *path, int64_t likely_size,
                                 struct error *err)
{
    if (!store->ops->open_sparse)
        return store_open(store, path, err);
    return count_open(store, path, store->ops->open_sparse(store, path, likely_size, err), err);
}

struct spool_object {
    struct object object;
    struct spool *spool;
};

static int spool_object_read(struct object *object, int64_t offset, void *out, size_t size,
                             struct error *err)
{
    return spool_read(((struct spool_object *)object)->spool, offset, out, size, err);
}

static void spool_object_release(struct object *object)
{
    spool_unref(((struct spool_object *)object)->spool);
}

struct object *object_of_spool(struct spool *spool, const char *name)
{
    struct spool_object *made = NEW(struct spool_object);
    made->object = (struct object){.path = mem_strdup(name),
                                   .size = spool_size(spool),
                                   .fd = -1,
                                   .read = spool_object_read,
                                   .release = spool_object_release};
    made->spool = spool_ref(spool);
    return &made->object;
}

struct object *object_ref(struct object *object)
{
    refcount_add(&object->refs);
    return object;
}

void object_unref(struct object *object)
{
    if (!object || !refcount_drop(&object->refs))
        return;
    if (object->release)
        object->release(object);
    file_close(&object->fd);
    free(object->path);
    free(object);
}

const char *object_path(const struct object *object)
{
    return object->path;
}

int64_t object_size(const struct object *object)
{
    return object->size;
}

int object_fd(const struct object *object)
{
    return object->fd;
}

int object_read(struct object *object, int64_t offset, void *out, size_t size, struct error *err)
{
    if (offset < 0 || offset > object->size || size > (uint64_t)(object->size - offset))
        return error_set(err, EIO, "%s: %zu bytes at %" PRId64 " lie past its end at %" PRId64,
                         object->path, size, offset, object->size);
    if (cancel_check(err) < 0)
        return -1;
    return size ? object->read(object, offset, out, size, err) : 0;
}

void object_expect(struct object *object, int64_t offset, int64_t size)
{
    if (object->expect && offset >= 0 && offset < object->size && size > 0)
        object->expect(object, offset, MIN(size, object->size - offset));
}

struct whole_read {
    struct object *object;
    char *out;
};

/* How far into a huge page its memory starts. */
static int64_t lead_of(const struct whole_read *whole)
{
    return (int64_t)((uintptr_t)whole->out % PART_BYTES);
}

static int read_part(void *context, size_t index, struct error *err)
{
    const struct whole_read *whole = context;
    int64_t end = (int64_t)(index + 1) * PART_BYTES - lead_of(whole);
    int64_t start = MAX(end - PART_BYTES, 0);
    return object_read(whole->object, start, whole->out + start,
                       (size_t)(MIN(end, whole->object->size) - start), err);
}

int object_read_all(struct object *object, int64_t limit, struct buffer *out, struct error *err)
{
    if (object->size > limit)
        return error_set(err, EFBIG, "%s is larger than the limit of %" PRId64 " bytes",
                         object->path, limit);
    size_t size = (size_t)object->size;
    struct whole_read whole = {object, buffer_reserve(out, size)};
    /* From the page cache, the time goes to filling fresh memory, which all cores can do. */
    if (object->fd >= 0 && object->size > PART_BYTES
            ? pool_for_each(POOL_CPU, (lead_of(&whole) + size - 1) / PART_BYTES + 1, read_part,
                            &whole, err) < 0
            : object_read(object, 0, whole.out, size, err) < 0)
        return -1;
    out->size += size;
    return 0;
}

struct upload *store_create(struct store *store, const char *path, struct error *err)
{
    struct upload *upload = store->ops->create(store, path, err);
    counted(store, "put", upload ? 0 : -1, err);
    return upload;
}

int upload_write(struct upload *upload, struct slice bytes, struct error *err)
{
    if (cancel_check(err) < 0)
        return -1;
    return bytes.size ? upload->write(upload, bytes, err) : 0;
}

int upload_finish(struct upload *upload, struct error *err)
{
    if (upload->finish(upload, err) == 0)
        return 0;
    upload_abort(upload);
    return -1;
}

void upload_abort(struct upload *upload)
{
    if (upload)
        upload->abort(upload);
}

int store_put(struct store *store, const char *path, struct slice bytes, struct error *err)
{
    struct upload *upload = store_create(store, path, err);
    if (!upload)
        return -1;
    if (upload_write(upload, bytes, err) == 0)
        return upload_finish(upload, err);
    upload_abort(upload);
    return -1;
}

int store_sync(struct store *store, const struct strings *paths, struct error *err)
{
    if (!store->ops->sync || !paths || !paths->count)
        return 0;
    return counted(store, "sync", store->ops->sync(store, paths, err), err);
}

enum publish_outcome store_publish(struct store *store, const char *path, struct slice bytes,
                                   const struct strings *unsynced, struct error *err)
{
    enum publish_outcome outcome = store->ops->publish(store, path, bytes, unsynced, err);
    counted(store, "publish", outcome == PUBLISH_DONE || outcome == PUBLISH_LOST ? 0 : -1, err);
    return outcome;
}

int store_replace(struct store *store, const char *path, struct slice bytes, struct error *err)
{
    return counted(store, "put", store->ops->replace(store, path, bytes, err), err);
}

int store_remove(struct store *store, const char *path, struct error *err)
{
    return counted(store, "delete", store->ops->remove(store, path, err), err);
}

int store_make_directory(struct store *store, const char *path, struct error *err)
{
    return counted(store, "put", store->ops->make_directory(store, path, err), err);
}

int store_remove_directory(struct store *store, const char *path, struct error *err)
{
    return counted(store, "delete", store->ops->remove_directory(store, path, err), err);
}
