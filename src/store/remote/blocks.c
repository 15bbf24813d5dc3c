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

int block_read_first(struct remote_store *remote, const char *path, struct object_version *version,
                     struct buffer *out, struct error *err)
{
    AUTO(free) char *key = remote->ops->identity(&remote->store, slice_of(path));
    if (disk_cache_get(key, version, out) && (int64_t)out->size == block_size(version, 0)) {
        int current = still_current(remote, path, version, err);
        if (current)
            return MIN(current, 0);
    }
    *version = (struct object_version){0};
    if (remote->ops->get_range(&remote->store, path, 0, FIRST_BLOCK_BYTES, version, out, err) < 0)
        return -1;
    if (*version->etag)
        disk_cache_put(key, version, buffer_slice(out));
    return 0;
}

int block_read(struct remote_store *remote, const char *path, const struct object_version *version,
               size_t index, struct buffer *out, struct error *err)
{
    AUTO(free) char *identity = remote->ops->identity(&remote->store, slice_of(path));
    AUTO(free) char *key = index ? mem_printf("%zu %s", index, identity) : mem_strdup(identity);
    struct object_version found;
    if (disk_cache_get(key, &found, out) && same_version(&found, version) &&
        (int64_t)out->size == block_size(version, index))
        return 0;

    found = *version;
    int64_t start = block_start(index), end = start + block_size(version, index);
    int result = remote->ops->get_range(&remote->store, path, start, end, &found, out, err);
    if (result < 0 && err->code != ESTALE)
        return -1;
    if (result < 0 || !same_version(&found, version)) {
        disk_cache_drop(identity);
        return error_set(err, EIO, "%s was replaced while it was being read", path);
    }
    if (*version->etag)
        disk_cache_put(key, version, buffer_slice(out));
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
