#include "fs/render/file.h"

#include "base/limits.h"

/* Shown where not even an estimate can be had. Opening the file then tells why. */
#define UNKNOWN_SIZE (1024 * GIB)

struct reader {
    struct render_run *shared;
    /* For bytes that the cache had no room for. Reads of it take turns, since each may replace it.
     */
    pthread_mutex_t own_lock;
    struct render_run *own;
};

static int64_t known_size(const struct rendered_file *file)
{
    return file->size_plus_one - 1;
}

/* Takes the size from a run that has ended. */
static int learn_size(struct rendered_file *file, struct render_run *run, struct error *err)
{
    int64_t size = render_run_size(run), before = 0;
    if (size < 0 || atomic_compare_exchange_strong(&file->size_plus_one, &before, size + 1) ||
        before == size + 1)
        return 0;
    return error_set(err, EIO, "the file had %lld bytes and now has %lld: a stored file changed",
                     (long long)before - 1, (long long)size);
}

static struct render_run *enter(struct rendered_file *file)
{
    return render_slot_enter(&file->slot, file->renderer->render, &file->node);
}

static int measure(struct rendered_file *file, struct error *err)
{
    struct render_run *run = enter(file);
    int result = render_run_finish(run, err) < 0 ? -1 : learn_size(file, run, err);
    render_slot_leave(&file->slot, run);
    return result;
}

static bool is_worth_measuring(const struct rendered_file *file, struct size_estimate estimate)
{
    return estimate.cheap || file->node.table->mount->options->exact_sizes;
}

/* A file that cannot be read still has attributes, so that `ls -l` works beside it. */
static int size_unopened(struct rendered_file *file, bool is_stat, int64_t *at_most,
                         struct error *err)
{
    struct size_estimate estimate;
    int result = file->renderer->estimate(&file->node, &estimate, err);
    *at_most = result < 0 ? UNKNOWN_SIZE : estimate.at_most;
    if (result == 0 && estimate.exact)
        file->size_plus_one = estimate.at_most + 1;
    else if (result == 0 && is_stat && is_worth_measuring(file, estimate))
        result = measure(file, err);
    return result < 0 && err->code == EINTR ? -1 : 0;
}

int rendered_getattr(struct node *node, const struct request *request, struct attributes *out,
                     struct error *err)
{
    struct rendered_file *file = (struct rendered_file *)node;
    if (known_size(file) < 0) {
        if ((file->readers ? measure(file, err)
                           : size_unopened(file, request->is_stat, &out->size, err)) < 0)
            return error_as_damage(err);
    }
    bool is_exact = known_size(file) >= 0;
    if (is_exact)
        out->size = known_size(file);
    out->cache = is_exact ? CACHE_FOREVER : CACHE_NEVER;
    file->guess = is_exact ? 0 : out->size;
    return 0;
}

bool rendered_was_understated(const struct rendered_file *file, int64_t size)
{
    int64_t guess = file->guess;
    return guess && guess < size;
}

static int prepare_for_reading(struct rendered_file *file, struct error *err)
{
    if (known_size(file) >= 0)
        return 0;
    if (file->renderer->whole_at_open)
        return measure(file, err);
    struct size_estimate estimate;
    if (file->renderer->estimate(&file->node, &estimate, err) < 0)
        return -1;
    return estimate.cheap ? measure(file, err) : 0;
}

int rendered_open(struct handle *handle, const struct request *request, struct error *err)
{
    (void)request;
    struct rendered_file *file = (struct rendered_file *)handle->node;
    struct render_run *shared = enter(file);
    if (prepare_for_reading(file, err) < 0) {
        render_slot_leave(&file->slot, shared);
        return error_as_damage(err);
    }
    struct reader *reader = NEW(struct reader);
    reader->shared = shared;
    pthread_mutex_init(&reader->own_lock, NULL);
    file->readers++;
    handle->state = reader;
    int64_t size = known_size(file);
    handle->may_be_longer = size < 0 || rendered_was_understated(file, size);
    handle->keep_cache = size >= 0;
    handle->direct_io = !handle->keep_cache;
    return 0;
}

/* As render_run_read. */
static int read_run(struct rendered_file *file, struct render_run *run, int64_t offset, size_t size,
                    struct read_reply *reply, struct error *err)
{
    int result = render_run_read(run, offset, size, reply, err);
    return result < 0 || learn_size(file, run, err) < 0 ? error_as_damage(err) : result;
}

static bool prefers_shared(struct reader *reader, int64_t offset, size_t size)
{
    if (render_run_holds(reader->shared, offset, size))
        return true;
    HOLD(&reader->own_lock);
    return !reader->own;
}

static int read_range(struct rendered_file *file, struct reader *reader, int64_t offset,
                      size_t size, struct read_reply *reply, struct error *err)
{
    int result = 0;
    if (prefers_shared(reader, offset, size))
        result = read_run(file, reader->shared, offset, size, reply, err);
    if (result)
        return MIN(result, 0);

    HOLD(&reader->own_lock);
    while (!reader->own || !(result = read_run(file, reader->own, offset, size, reply, err))) {
        render_run_unref(reader->own);
        reader->own = render_run_new(file->renderer->render, &file->node, false);
    }
    return MIN(result, 0);
}

int rendered_read(struct handle *handle, int64_t offset, size_t size, struct read_reply *reply,
                  struct error *err)
{
    struct rendered_file *file = (struct rendered_file *)handle->node;
    if ((known_size(file) < 0 || offset < known_size(file)) &&
        read_range(file, handle->state, offset, size, reply, err) < 0)
        return -1;
    reply->past_end = !reply->size && offset > known_size(file);
    return 0;
}

void rendered_release(struct handle *handle)
{
    struct rendered_file *file = (struct rendered_file *)handle->node;
    struct reader *reader = handle->state;
    file->readers--;
    render_run_unref(reader->own);
    render_slot_leave(&file->slot, reader->shared);
    pthread_mutex_destroy(&reader->own_lock);
    free(reader);
}

void rendered_destroy(struct node *node)
{
    render_slot_clear(&((struct rendered_file *)node)->slot);
}
