/*
 * A piece is one file in <cache>/objects, named by the SHA-256 of its key: a header, then the
 * bytes.
 *
 * 1. Nothing is synced. A file that a crash has damaged fails its checksum and is dropped.
 * 2. The file `usage` holds the bytes in use, or more. It changes only under flock, and a new piece
 *    is counted and given its full size under that same lock.
 * 3. When the count passes the budget, the directory is counted again and the pieces that were used
 *    longest ago are removed.
 */
#include "store/remote/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/metrics.h"

#define PIECE_MAGIC 0x31434742 /* "BGC1" */
#define LARGEST_PIECE (64 * MIB)
#define DISK_BLOCK (4 * KIB)
#define USAGE_FILE "usage"
#define LOCK_PATIENCE_MS 500 /* a stopped daemon must not stop the others */

struct piece_header {
    uint32_t magic, checksum;
    struct object_version version;
};

static struct {
    char *path; /* NULL without a cache */
    int64_t budget;
    pthread_mutex_t usage_lock;
    atomic_bool warned;
} cache = {.usage_lock = PTHREAD_MUTEX_INITIALIZER};

void disk_cache_configure(const char *directory, int64_t size)
{
    free(cache.path);
    cache.path = directory && size > 0 ? path_join(directory, "objects") : NULL;
    cache.budget = size;
}

static void warn_once(const char *reason)
{
    if (!atomic_exchange(&cache.warned, true))
        log_warning("remote files are not being cached in %s: %s", cache.path, reason);
}

/* Opened for each use, as it may be removed at any time. */
static int open_directory(bool create)
{
    if (!cache.path)
        return -1;
    const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    struct error err;
    int fd = open(cache.path, flags);
    if (fd < 0 && create) {
        if (file_make_dirs(cache.path, 0700, &err) < 0) {
            warn_once(err.message);
            return -1;
        }
        fd = open(cache.path, flags);
    }
    struct stat status;
    if (fd >= 0 && (fstat(fd, &status) < 0 || status.st_uid != geteuid() ||
                    ((status.st_mode & 077) && fchmod(fd, 0700) < 0))) {
        warn_once("the directory is not private to this user");
        file_close(&fd);
        return -1;
    }
    return fd;
}

static uint32_t checksum_of(const char *key, const struct object_version *version,
                            struct slice piece)
{
    uint32_t crc = crc32_add(0, slice_of(key));
    crc = crc32_add(crc, (struct slice){(const char *)version, sizeof *version});
    return piece.size ? crc32_add(crc, piece) : crc;
}

static bool read_piece(int fd, const char *key, struct object_version *version,
                       struct buffer *piece)
{
    struct stat status;
    struct piece_header header;
    struct error ignored;
    if (fstat(fd, &status) < 0 || status.st_size < (off_t)sizeof header ||
        status.st_size > LARGEST_PIECE ||
        file_read_at(fd, key, 0, &header, sizeof header, &ignored) < 0)
        return false;
    size_t size = (size_t)status.st_size - sizeof header;
    piece->size = 0;
    char *bytes = buffer_reserve(piece, size);
    if (header.magic != PIECE_MAGIC ||
        file_read_at(fd, key, sizeof header, bytes, size, &ignored) < 0 ||
        header.checksum != checksum_of(key, &header.version, (struct slice){bytes, size}))
        return false;
    piece->size = size;
    *version = header.version;
    return true;
}

bool disk_cache_get(const char *key, struct object_version *version, struct buffer *piece)
{
    struct sha256_text name = sha256_of(slice_of(key));
    SCOPED(file_close) int directory = open_directory(false);
    SCOPED(file_close)
    int fd = directory < 0 ? -1 : openat(directory, name.text, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    bool hit = fd >= 0 && read_piece(fd, key, version, piece);
    if (hit)
        futimens(fd, NULL);
    else if (fd >= 0)
        unlinkat(directory, name.text, 0);
    metrics_add(hit ? "bergfs_cache_hits_total" : "bergfs_cache_misses_total", 1);
    return hit;
}

void disk_cache_drop(const char *key)
{
    SCOPED(file_close) int directory = open_directory(false);
    if (directory >= 0)
        unlinkat(directory, sha256_of(slice_of(key)).text, 0);
}

static int64_t cost_of(int64_t size)
{
    return (size + DISK_BLOCK - 1) / DISK_BLOCK * DISK_BLOCK;
}

struct stored_piece {
    struct sha256_text name;
    int64_t cost, used_ns;
};

static int compare_use(const void *left, const void *right)
{
    const struct stored_piece *a = left, *b = right;
    return (a->used_ns > b->used_ns) - (a->used_ns < b->used_ns);
}

/* Removes the oldest pieces until `target` bytes are left. Gives the bytes in use, or -1. */
static int64_t shrink(int directory, int64_t target)
{
    DIR *listing = opendir(cache.path);
    if (!listing)
        return -1;
    VECTOR(struct stored_piece) pieces = {0};
    int64_t used = 0;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct stored_piece piece;
        struct stat status;
        if (strlen(entry->d_name) != sizeof piece.name.text - 1 ||
            fstatat(directory, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        memcpy(piece.name.text, entry->d_name, sizeof piece.name.text);
        piece.cost = cost_of(status.st_size);
        piece.used_ns = status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec;
        used += piece.cost;
        VECTOR_PUSH(&pieces, piece);
    }
    closedir(listing);
    if (pieces.count)
        qsort(pieces.items, pieces.count, sizeof *pieces.items, compare_use);
    for (size_t i = 0; i < pieces.count && used > target; i++)
        if (unlinkat(directory, pieces.items[i].name.text, 0) == 0) {
            used -= pieces.items[i].cost;
            metrics_add("bergfs_cache_evictions_total", 1);
        }
    free(pieces.items);
    return used;
}

static bool lock_usage(int usage)
{
    struct error ignored;
    for (int waited = 0; flock(usage, LOCK_EX | LOCK_NB) < 0; waited++)
        if (errno != EWOULDBLOCK || waited == LOCK_PATIENCE_MS || cancel_sleep_ms(1, &ignored) < 0)
            return false;
    return true;
}

static bool make_room(int directory, int usage, int64_t cost)
{
    int64_t used;
    int64_t most = cache.budget - cost;
    if (pread(usage, &used, sizeof used, 0) != sizeof used || used < 0 || used > most)
        used = shrink(directory, most - most / 8);
    if (used < 0 || used > most)
        return false;
    used += cost;
    return pwrite(usage, &used, sizeof used, 0) == sizeof used;
}

/* Counts a new file and creates it, or gives -1. */
static int create_counted(int directory, const char *name, int64_t size)
{
    HOLD(&cache.usage_lock);
    SCOPED(file_close)
    int usage = openat(directory, USAGE_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (usage < 0 || !lock_usage(usage))
        return -1;
    int fd = -1;
    if (make_room(directory, usage, cost_of(size)))
        fd = openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0 && ftruncate(fd, size) < 0) {
        close(fd);
        fd = -1;
    }
    flock(usage, LOCK_UN); /* a child that is being spawned may share the descriptor */
    return fd;
}

void disk_cache_put(const char *key, const struct object_version *version, struct slice piece)
{
    int64_t size = (int64_t)(sizeof(struct piece_header) + piece.size);
    SCOPED(file_close) int directory = cost_of(size) > cache.budget ? -1 : open_directory(true);
    if (directory < 0)
        return;
    struct piece_header header = {PIECE_MAGIC, checksum_of(key, version, piece), *version};
    /* Named like a piece, so that one left by a crash is counted and evicted like any other. */
    struct sha256_text draft = sha256_of(slice_of(uuid_random().text));
    SCOPED(file_close) int fd = create_counted(directory, draft.text, size);
    struct error err;
    if (fd < 0 ||
        file_write_at(fd, "a piece", 0, (struct slice){(char *)&header, sizeof header}, &err) < 0 ||
        file_write_at(fd, "a piece", sizeof header, piece, &err) < 0 ||
        renameat(directory, draft.text, directory, sha256_of(slice_of(key)).text) < 0) {
        if (errno == ENOSPC || errno == EDQUOT || errno == EROFS || errno == EACCES)
            warn_once(strerror(errno));
        unlinkat(directory, draft.text, 0);
    }
}
