/*
 * Blocks of remote objects, from the disk cache or by ranged requests.
 *
 * 1. Every block after the first is requested, checked and cached under the ETag and size that came
 *    with the first, so one open object never mixes two contents.
 * 2. A name with a UUID in it is never used twice, so its cached first block is believed. For any
 *    other name the store is asked whether the ETag still holds.
 */
#include <ctype.h>

#include "base/file.h"
#include "base/limits.h"
#include "store/remote/blocks.h"

#define FIRST_BLOCK_BYTES MIB
#define BLOCK_BYTES (4 * MIB)

size_t block_at(int64_t offset)
{
    return offset < FIRST_BLOCK_BYTES ? 0
                                      : (size_t)((offset - FIRST_BLOCK_BYTES) / BLOCK_BYTES) + 1;
}

int64_t block_start(size_t index)
{
    return index ? FIRST_BLOCK_BYTES + (int64_t)(index - 1) * BLOCK_BYTES : 0;
}

static bool has_uuid(const char *name)
{
    static const char shape[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    for (; *name; name++) {
        size_t i = 0;
        while (shape[i] && (shape[i] == '-' ? name[i] == '-' : isxdigit((unsigned char)name[i])))
            i++;
        if (!shape[i])
            return true;
    }
    return false;
}

static bool same_version(const struct object_version *a, const struct object_version *b)
{
    return a->size == b->size && text_equal(a->etag, b->etag);
}

static int64_t block_size(const struct object_version *version, size_t index)
{
    return MIN(block_start(index + 1), version->size) - block_start(index);
}

/* 1 if the store still has this version, 0 if not. */
static int still_current(struct remote_store *remote, const char *path,
                         const struct object_version *cached, struct error *err)
{
    if (has_uuid(path_base_name(path)))
        return 1;
    struct object_version present;
    if (remote->ops->head(&remote->store, path, &present, err) < 0)
        return -1;
    return same_version(&present, cached);
}

static char *key_of_block(struct remote_store *remote, const char *path, size_t index)
{
    AUTO(free) char *identity = remote->ops->identity(&remote->store, slice_of(path));
    return index ? mem_printf("%zu %s", index, identity) : TAKE(identity);
}

static char *key_of_part(struct remote_store *remote, const char *path, int64_t start, int64_t end)
{
    AUTO(free) char *identity = key_of_block(remote, path, 0);
    return mem_printf("%lld-%lld %s", (long long)start, (long long)end, identity);
}

/* 1 if the cache has the range under that key, from the version that the store has; else 0. */
static int find_current(struct remote_store *remote, const char *path, const char *key,
                        int64_t start, int64_t end, struct object_version *version,
                        struct buffer *out, struct error *err)
{
    if (!disk_cache_get(key, version, out) || (int64_t)out->size != MIN(end, version->size) - start)
        return 0;
    return still_current(remote, path, version, err);
}

static int fetch_first(struct remote_store *remote, const char *path, const char *key,
                       int64_t start, int64_t end, struct object_version *version,
                       struct buffer *out, struct error *err)
{
    *version = (struct object_version){0};
    if (remote->ops->get_range(&remote->store, path, start, end, version, out, err) < 0)
        return -1;
    if (*version->etag)
        disk_cache_put(key, version, buffer_slice(out));
    return 0;
}

int block_read_first(struct remote_store *remote, const char *path, struct object_version *version,
                     struct buffer *out, struct error *err)
{
    AUTO(free) char *key = key_of_block(remote, path, 0);
    int found = find_current(remote, path, key, 0, FIRST_BLOCK_BYTES, version, out, err);
    return found ? MIN(found, 0)
                 : fetch_first(remote, path, key, 0, FIRST_BLOCK_BYTES, version, out, err);
}

int block_read_first_part(struct remote_store *remote, const char *path, int64_t start, int64_t end,
                          struct object_version *version, struct buffer *out, struct error *err)
{
    AUTO(free) char *key = key_of_part(remote, path, start, end);
    AUTO(free) char *block_key = key_of_block(remote, path, 0);
    int found = find_current(remote, path, key, start, end, version, out, err);
    if (!found) {
        found = find_current(remote, path, block_key, 0, FIRST_BLOCK_BYTES, version, out, err);
        out->size = 0;
    }
    return found ? MIN(found, 0) : fetch_first(remote, path, key, start, end, version, out, err);
}

static bool find_cached(const char *key, const struct object_version *version, int64_t size,
                        struct buffer *out)
{
    struct object_version found;
    return disk_cache_get(key, &found, out) && same_version(&found, version) &&
           (int64_t)out->size == size;
}

static int fetch_more(struct remote_store *remote, const char *path, const char *key,
                      const struct object_version *version, int64_t start, int64_t end,
                      struct buffer *out, struct error *err)
{
    struct object_version found = *version;
    int result = remote->ops->get_range(&remote->store, path, start, end, &found, out, err);
    if (result < 0 && err->code != ESTALE)
        return -1;
    if (result < 0 || !same_version(&found, version)) {
        remote_forget(&remote->store, path);
        return error_set(err, EIO, "%s was replaced while it was being read", path);
    }
    if (*version->etag)
        disk_cache_put(key, version, buffer_slice(out));
    return 0;
}

int block_read(struct remote_store *remote, const char *path, const struct object_version *version,
               size_t index, struct buffer *out, struct error *err)
{
    AUTO(free) char *key = key_of_block(remote, path, index);
    int64_t start = block_start(index), size = block_size(version, index);
    return find_cached(key, version, size, out)
               ? 0
               : fetch_more(remote, path, key, version, start, start + size, out, err);
}

int block_read_part(struct remote_store *remote, const char *path,
                    const struct object_version *version, int64_t start, int64_t end,
                    struct buffer *out, struct error *err)
{
    AUTO(free) char *key = key_of_part(remote, path, start, end);
    if (find_cached(key, version, end - start, out))
        return 0;
    size_t index = block_at(start);
    AUTO(free) char *block_key = key_of_block(remote, path, index);
    SCOPED(buffer_free) struct buffer block = {0};
    if (!find_cached(block_key, version, block_size(version, index), &block))
        return fetch_more(remote, path, key, version, start, end, out, err);
    out->size = 0;
    buffer_add(out, block.data + (start - block_start(index)), (size_t)(end - start));
    return 0;
}

void block_note_written(struct remote_store *remote, const char *path,
                        const struct object_version *version, struct slice bytes)
{
    AUTO(free) char *key = remote->ops->identity(&remote->store, slice_of(path));
    if (*version->etag && version->size <= FIRST_BLOCK_BYTES)
        disk_cache_put(key, version, bytes);
    else
        disk_cache_drop(key);
}

void remote_forget(struct store *store, const char *path)
{
    block_note_written((struct remote_store *)store, path, &(struct object_version){0}, SLICE(""));
}
