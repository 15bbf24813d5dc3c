#include "base/spool.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/pool.h"

#define MEMORY_BYTES (256 * KIB)
#define PIECE_BYTES MIB
#define LEAST_EVICTION_BYTES (4 * MIB)
#define MOST_EVICTION_BYTES (16 * MIB)
#define THREAD_WORTHY_BYTES ((size_t)(128 * KIB))
#define NAME "the spooled input"

struct spool {
    struct refcount refs;
    int64_t size;
    struct buffer memory; /* the content while `fd` is -1 */
    int fd;
    struct slice arriving; /* the end of the content, while it is on its way to the file */
    struct {
        struct task *task;
        atomic_bool runs; /* meanwhile the range is the task's */
        int64_t start, end;
    } eviction;
};

struct spool *spool_of_file(int fd, int64_t size)
{
    struct spool *spool = NEW(struct spool);
    spool->fd = fd;
    spool->size = size;
    return spool;
}

struct spool *spool_new(void)
{
    return spool_of_file(-1, 0);
}

struct spool *spool_of(struct slice bytes)
{
    struct spool *spool = spool_of_file(-1, (int64_t)bytes.size);
    buffer_add_slice(&spool->memory, bytes);
    return spool;
}

struct spool *spool_ref(struct spool *spool)
{
    refcount_add(&spool->refs);
    return spool;
}

static void finish_eviction(struct spool *spool)
{
    if (spool->eviction.task)
        task_finish(TAKE(spool->eviction.task), &(struct error){0});
}

void spool_unref(struct spool *spool)
{
    if (!spool || !refcount_drop(&spool->refs))
        return;
    finish_eviction(spool);
    buffer_free(&spool->memory);
    file_close(&spool->fd);
    free(spool);
}

int64_t spool_size(const struct spool *spool)
{
    return spool->size;
}

static int move_to_file(struct spool *spool, struct error *err)
{
    int fd = file_open_scratch(err);
    if (fd < 0 || file_write_at(fd, NAME, 0, buffer_slice(&spool->memory), err) < 0) {
        file_close(&fd);
        return -1;
    }
    spool->fd = fd;
    buffer_free(&spool->memory);
    return 0;
}

/* Makes room for content up to `end`, in memory or by changing to a file. */
static int make_room(struct spool *spool, int64_t end, struct error *err)
{
    if (spool->fd >= 0 || end <= spool->size)
        return 0;
    if (end > MEMORY_BYTES)
        return move_to_file(spool, err);
    memset(buffer_extend(&spool->memory, end - spool->size), 0, end - spool->size);
    return 0;
}

int spool_write(struct spool *spool, int64_t offset, struct slice bytes, struct error *err)
{
    if (!bytes.size)
        return 0;
    int64_t end = offset + (int64_t)bytes.size;
    if (make_room(spool, end, err) < 0)
        return -1;
    if (spool->fd < 0)
        memcpy(spool->memory.data + offset, bytes.data, bytes.size);
    else if (file_write_at(spool->fd, NAME, offset, bytes, err) < 0)
        return -1;
    spool->size = MAX(spool->size, end);
    return 0;
}

static int64_t written_size(const struct spool *spool)
{
    return spool->size - (int64_t)spool->arriving.size;
}

static int write_arriving(void *context, struct error *err)
{
    const struct spool *spool = context;
    return file_write_at(spool->fd, NAME, written_size(spool), spool->arriving, err);
}

int spool_append_beside(struct spool *spool, struct slice bytes, struct sink reader,
                        struct error *err)
{
    if (spool->fd < 0 || bytes.size < THREAD_WORTHY_BYTES)
        return spool_write(spool, spool->size, bytes, err) < 0 ? -1
                                                               : sink_write(reader, bytes, err);
    spool->arriving = bytes;
    spool->size += (int64_t)bytes.size;
    struct task *writing = task_start(POOL_IO, write_arriving, spool);
    int result = sink_write(reader, bytes, err);
    if (task_finish(writing, err) < 0) {
        spool->size = written_size(spool);
        result = -1;
    }
    spool->arriving = (struct slice){0};
    return result;
}

static int evict(void *context, struct error *err)
{
    (void)err;
    struct spool *spool = context;
    int64_t start = spool->eviction.start, size = spool->eviction.end - start;
    const unsigned wholly =
        SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
    if (sync_file_range(spool->fd, start, size, wholly) == 0)
        posix_fadvise(spool->fd, start, size, POSIX_FADV_DONTNEED);
    spool->eviction.runs = false;
    return 0;
}

void spool_evict(struct spool *spool, int64_t spared)
{
    int64_t end = written_size(spool) / PIECE_BYTES * PIECE_BYTES;
    int64_t start = MAX(spool->eviction.end, spared);
    if (spool->fd < 0 || spool->eviction.runs || end - start < LEAST_EVICTION_BYTES)
        return;
    finish_eviction(spool);
    spool->eviction.start = MAX(start, end - MOST_EVICTION_BYTES);
    spool->eviction.end = end;
    spool->eviction.runs = true;
    struct cancel_token *token = cancel_enter(NULL); /* it outlasts the request */
    spool->eviction.task = task_start(POOL_IO, evict, spool);
    cancel_enter(token);
}

int spool_resize(struct spool *spool, int64_t size, struct error *err)
{
    if (make_room(spool, size, err) < 0)
        return -1;
    if (spool->fd < 0)
        spool->memory.size = size;
    else if (ftruncate(spool->fd, size) < 0)
        return error_errno(err, "cannot resize " NAME);
    spool->size = size;
    return 0;
}

int spool_read(const struct spool *spool, int64_t offset, void *out, size_t size, struct error *err)
{
    if (offset < 0 || offset > spool->size || size > (size_t)(spool->size - offset))
        return error_set(err, EIO, "cannot read " NAME ": it ends early");
    int64_t split = spool->fd < 0 ? 0 : written_size(spool);
    const char *in_memory = spool->fd < 0 ? spool->memory.data : spool->arriving.data;
    size_t in_file = MIN(size, (size_t)MAX(split - offset, 0));
    if (size > in_file)
        memcpy((char *)out + in_file, in_memory + MAX(offset - split, 0), size - in_file);
    return file_read_at(spool->fd, NAME, offset, out, in_file, err);
}

int spool_send(const struct spool *spool, struct sink sink, struct error *err)
{
    if (spool->fd < 0)
        return spool->size ? sink_write(sink, buffer_slice(&spool->memory), err) : 0;
    AUTO(free) char *piece = mem_alloc(MIN(spool->size, PIECE_BYTES));
    for (int64_t offset = 0; offset < spool->size; offset += PIECE_BYTES) {
        size_t size = MIN(spool->size - offset, PIECE_BYTES);
        if (cancel_check(err) < 0 || spool_read(spool, offset, piece, size, err) < 0 ||
            sink_write(sink, (struct slice){piece, size}, err) < 0)
            return -1;
    }
    return 0;
}
