/* An open remote object: the blocks that it holds in memory, and reading ahead. */
#include "base/limits.h"
#include "base/lock.h"
#include "store/remote/blocks.h"
#include "store/remote/transfer.h"

/* Past MEMORY_BUDGET over all objects, none grows beyond the smaller numbers. */
#define MEMORY_BUDGET (128 * MIB)
#define MOST_AHEAD 16
#define MOST_HELD 24
#define FEW_AHEAD 1
#define FEW_HELD 3

#define STREAMS 4
#define STREAM_SLACK (2 * MIB) /* the kernel's reads come a little out of order */

static _Atomic int64_t bytes_held;

struct block {
    struct remote_object *object;
    size_t index;
    int64_t size;
    struct buffer data;    /* complete once `load` has succeeded */
    struct transfer *load; /* NULL for the block that came with the open */
    /* These are under the object's lock. */
    struct block *next;
    unsigned readers;
    int64_t bytes_read;
    uint64_t last_use;
};

/* A run of reads, each near the end of the one before. */
struct stream {
    int64_t start, end, bytes_read;
};

struct remote_object {
    struct object object;
    struct remote_store *remote;
    struct object_version version;
    pthread_mutex_t lock; /* for all below */
    struct block *blocks;
    size_t block_count;
    uint64_t uses;
    struct stream streams[STREAMS];
    size_t streams_begun;
    struct buffer spare; /* of a block that was read through: fresh memory costs page faults */
};

static int block_load(void *context, struct error *err)
{
    struct block *block = context;
    struct remote_object *object = block->object;
    return block_read(object->remote, object->object.path, &object->version, block->index,
                      &block->data, err);
}

static struct block *block_add(struct remote_object *object, size_t index)
{
    struct block *block = NEW(struct block);
    block->object = object;
    block->index = index;
    block->size = MIN(block_start(index + 1), object->object.size) - block_start(index);
    block->data = object->spare;
    object->spare = (struct buffer){0};
    block->last_use = ++object->uses;
    block->next = object->blocks;
    object->blocks = block;
    object->block_count++;
    bytes_held += block->size;
    return block;
}

/* Waits for their transfers to stop, so call it without the lock. */
static void blocks_free(struct block *block)
{
    for (struct block *next; block; block = next) {
        next = block->next;
        if (block->load)
            transfer_end(block->load);
        bytes_held -= block->size;
        buffer_free(&block->data);
        free(block);
    }
}

/* Moves a block from the object to the list `dropped`. */
static void block_drop(struct remote_object *object, struct block *block, struct block **dropped)
{
    struct block **link = &object->blocks;
    while (*link != block)
        link = &(*link)->next;
    *link = block->next;
    object->block_count--;
    block->next = *dropped;
    *dropped = block;
}

static struct block *block_want(struct remote_object *object, size_t index, bool ahead)
{
    for (struct block *block = object->blocks; block; block = block->next)
        if (block->index == index) {
            block->last_use = ++object->uses;
            return block;
        }
    struct block *block = block_add(object, index);
    block->load = transfer_start(block_load, block, ahead);
    return block;
}

static void drop_least_used(struct remote_object *object, size_t keep, struct block **dropped)
{
    while (object->block_count > keep) {
        struct block *oldest = NULL;
        for (struct block *block = object->blocks; block; block = block->next)
            if (!block->readers && (!oldest || block->last_use < oldest->last_use))
                oldest = block;
        if (!oldest)
            return;
        block_drop(object, oldest, dropped);
    }
}

/*
 * How far past its end a read should look. One that began at the start is likely to want the whole
 * file; any other may be after just a few columns, so it has to earn more.
 */
static int64_t follow_stream(struct remote_object *object, int64_t offset, int64_t size)
{
    HOLD(&object->lock);
    for (size_t i = 0; i < MIN(object->streams_begun, STREAMS); i++) {
        struct stream *stream = &object->streams[i];
        if (llabs(offset - stream->end) > STREAM_SLACK)
            continue;
        int64_t earned = stream->bytes_read;
        stream->end = MAX(stream->end, offset + size);
        stream->bytes_read = MIN(earned + size, GIB);
        return stream->start < STREAM_SLACK && earned >= 256 * KIB ? 32 * earned : 2 * earned;
    }
    object->streams[object->streams_begun++ % STREAMS] =
        (struct stream){offset, offset + size, size};
    return 0;
}

/* Holds a block for reading, and starts on those after it, up to `last`. */
static struct block *block_acquire(struct remote_object *object, size_t index, size_t last,
                                   struct block **dropped)
{
    HOLD(&object->lock);
    size_t held = object->block_count;
    struct block *block = block_want(object, index, false);
    block->readers++;
    for (size_t ahead = 1; index + ahead <= last && ahead <= MOST_AHEAD; ahead++)
        if (ahead <= FEW_AHEAD || bytes_held < MEMORY_BUDGET)
            block_want(object, index + ahead, true);
    drop_least_used(object, bytes_held > MEMORY_BUDGET ? MAX(held, FEW_HELD) : MOST_HELD, dropped);
    return block;
}

/* A block that has been read through is seldom wanted again, unless it is the whole object. */
static void block_release(struct remote_object *object, struct block *block, int64_t bytes_read,
                          struct block **dropped)
{
    HOLD(&object->lock);
    block->bytes_read += bytes_read;
    if (--block->readers || block->bytes_read < block->size || block->size == object->object.size)
        return;
    block_drop(object, block, dropped);
    if (!object->spare.data && object->blocks && block->index) {
        object->spare = block->data;
        block->data = (struct buffer){0};
    }
}

static int remote_object_read(struct object *base, int64_t offset, void *out, size_t size,
                              struct error *err)
{
    struct remote_object *object = (struct remote_object *)base;
    int64_t end = offset + (int64_t)size;
    int64_t horizon = end + follow_stream(object, offset, (int64_t)size);
    size_t last = block_at(MIN(horizon, base->size) - 1);
    for (int64_t at = offset; at < end;) {
        struct block *dropped = NULL;
        struct block *block = block_acquire(object, block_at(at), last, &dropped);
        int64_t skip = at - block_start(block->index);
        int64_t part = MIN(end - at, block->size - skip);
        int result = block->load ? transfer_wait(block->load, err) : 0;
        if (result == 0)
            memcpy((char *)out + (at - offset), block->data.data + skip, (size_t)part);
        block_release(object, block, result == 0 ? part : 0, &dropped);
        blocks_free(dropped);
        if (result < 0)
            return -1;
        at += part;
    }
    return 0;
}

static void remote_object_expect(struct object *base, int64_t offset, int64_t size)
{
    struct remote_object *object = (struct remote_object *)base;
    HOLD(&object->lock);
    for (size_t index = block_at(offset); index <= block_at(offset + size - 1); index++)
        if (object->block_count < MOST_HELD && bytes_held < MEMORY_BUDGET)
            block_want(object, index, true);
}

static void remote_object_release(struct object *base)
{
    struct remote_object *object = (struct remote_object *)base;
    for (struct block *block = object->blocks; block; block = block->next)
        if (block->load)
            transfer_cancel(block->load);
    blocks_free(object->blocks);
    buffer_free(&object->spare);
    pthread_mutex_destroy(&object->lock);
    store_unref(&object->remote->store);
}

struct object *remote_open(struct store *store, const char *path, struct error *err)
{
    struct object_version version;
    struct buffer first = {0};
    if (block_read_first((struct remote_store *)store, path, &version, &first, err) < 0) {
        buffer_free(&first);
        return NULL;
    }
    struct remote_object *object = NEW(struct remote_object);
    object->object = (struct object){.path = mem_strdup(path),
                                     .size = version.size,
                                     .fd = -1,
                                     .read = remote_object_read,
                                     .expect = remote_object_expect,
                                     .release = remote_object_release};
    object->remote = (struct remote_store *)store_ref(store);
    object->version = version;
    pthread_mutex_init(&object->lock, NULL);
    block_add(object, 0)->data = first;
    return &object->object;
}
