/* An open remote object of which only the ranges that are read or expected are fetched. */
#include "base/limits.h"
#include "base/lock.h"
#include "store/remote/blocks.h"
#include "store/remote/transfer.h"

#define GRAIN_BYTES (16 * KIB) /* so that small reads of neighbours share a request */
#define TAIL_BYTES (64 * KIB)

/* Past MEMORY_BUDGET over all objects, nothing is fetched ahead and each keeps little. */
#define MEMORY_BUDGET (128 * MIB)
#define MOST_BYTES (32 * MIB)
#define FEW_BYTES MIB
#define MOST_PIECES 256

static _Atomic int64_t bytes_held;

/* Pieces of one object do not overlap, and each that is loaded lies within a block. */
struct piece {
    struct sparse_object *object;
    int64_t start, end;
    struct buffer data;    /* complete once `load` has succeeded */
    struct transfer *load; /* NULL for the piece that came with the open */
    /* These are under the object's lock. */
    struct piece *next;
    unsigned readers;
};

struct sparse_object {
    struct object object;
    struct remote_store *remote;
    struct object_version version;
    pthread_mutex_t lock; /* for all below */
    struct piece *pieces; /* the one that was wanted last comes first */
};

static int piece_load(void *context, struct error *err)
{
    struct piece *piece = context;
    struct sparse_object *object = piece->object;
    return block_read_part(object->remote, object->object.path, &object->version, piece->start,
                           piece->end, &piece->data, err);
}

static struct piece *piece_add(struct sparse_object *object, int64_t start, int64_t end)
{
    struct piece *piece = NEW(struct piece);
    *piece = (struct piece){object, start, end, .next = object->pieces};
    bytes_held += end - start;
    return object->pieces = piece;
}

/* Waits for their transfers to stop, so call it without the lock. */
static void pieces_free(struct piece *first)
{
    for (struct piece *piece = first; piece; piece = piece->next)
        if (piece->load)
            transfer_cancel(piece->load);
    while (first) {
        AUTO(free) struct piece *piece = first;
        first = piece->next;
        if (piece->load)
            transfer_end(piece->load);
        bytes_held -= piece->end - piece->start;
        buffer_free(&piece->data);
    }
}

/* The piece that has the byte `at`. A new one reaches towards `end`. */
static struct piece *piece_want(struct sparse_object *object, int64_t at, int64_t end, bool ahead)
{
    int64_t start = at - at % GRAIN_BYTES;
    end += (GRAIN_BYTES - end % GRAIN_BYTES) % GRAIN_BYTES;
    end = MIN(end, MIN(block_start(block_at(at) + 1), object->object.size));
    for (struct piece **link = &object->pieces, *piece; (piece = *link); link = &piece->next) {
        if (piece->end <= at) {
            start = MAX(start, piece->end);
        } else if (piece->start > at) {
            end = MIN(end, piece->start);
        } else {
            *link = piece->next;
            piece->next = object->pieces;
            return object->pieces = piece;
        }
    }
    struct piece *piece = piece_add(object, start, end);
    piece->load = transfer_start(piece_load, piece, ahead);
    return piece;
}

static struct piece *piece_acquire(struct sparse_object *object, int64_t at, int64_t end)
{
    HOLD(&object->lock);
    struct piece *piece = piece_want(object, at, end, false);
    piece->readers++;
    return piece;
}

/* Returns the pieces that there is no more room for. */
static struct piece *piece_release(struct sparse_object *object, struct piece *released)
{
    HOLD(&object->lock);
    released->readers--;
    int64_t room = bytes_held > MEMORY_BUDGET ? FEW_BYTES : MOST_BYTES;
    struct piece *dropped = NULL;
    size_t count = 0;
    for (struct piece **link = &object->pieces, *piece; (piece = *link);) {
        if (piece->readers || (room > 0 && ++count <= MOST_PIECES)) {
            room -= piece->end - piece->start;
            link = &piece->next;
        } else {
            *link = piece->next;
            piece->next = dropped;
            dropped = piece;
        }
    }
    return dropped;
}

static void sparse_expect(struct object *base, int64_t offset, int64_t size)
{
    struct sparse_object *object = (struct sparse_object *)base;
    int64_t end = offset + MIN(size, MOST_BYTES / 2);
    HOLD(&object->lock);
    for (int64_t at = offset; at < end && bytes_held < MEMORY_BUDGET;)
        at = piece_want(object, at, end, true)->end;
}

static int sparse_read(struct object *base, int64_t offset, void *out, size_t size,
                       struct error *err)
{
    struct sparse_object *object = (struct sparse_object *)base;
    int64_t end = offset + (int64_t)size;
    for (int64_t at = offset, part; at < end; at += part) {
        struct piece *piece = piece_acquire(object, at, end);
        part = MIN(end, piece->end) - at;
        if (at + part < end)
            sparse_expect(base, at + part, end - at - part);
        int result = piece->load ? transfer_wait(piece->load, err) : 0;
        if (result == 0)
            memcpy((char *)out + (at - offset), piece->data.data + (at - piece->start),
                   (size_t)part);
        pieces_free(piece_release(object, piece));
        if (result < 0)
            return -1;
    }
    return 0;
}

static void sparse_release(struct object *base)
{
    struct sparse_object *object = (struct sparse_object *)base;
    pieces_free(object->pieces);
    pthread_mutex_destroy(&object->lock);
    store_unref(&object->remote->store);
}

struct object *remote_open_sparse(struct store *store, const char *path, int64_t likely_size,
                                  struct error *err)
{
    if (likely_size <= block_start(1))
        return remote_open(store, path, err);
    struct remote_store *remote = (struct remote_store *)store;
    struct object_version version;
    SCOPED(buffer_free) struct buffer tail = {0};
    int64_t start = likely_size - TAIL_BYTES;
    if (block_read_first_part(remote, path, start, likely_size, &version, &tail, err) < 0)
        return err->code == ESTALE ? remote_open(store, path, err) : NULL; /* it is shorter */
    struct sparse_object *object = NEW(struct sparse_object);
    object->object = (struct object){.path = mem_strdup(path),
                                     .size = version.size,
                                     .fd = -1,
                                     .read = sparse_read,
                                     .expect = sparse_expect,
                                     .release = sparse_release};
    object->remote = (struct remote_store *)store_ref(store);
    object->version = version;
    pthread_mutex_init(&object->lock, NULL);
    if (tail.size) {
        piece_add(object, start, start + (int64_t)tail.size)->data = tail;
        tail = (struct buffer){0};
    }
    return &object->object;
}
