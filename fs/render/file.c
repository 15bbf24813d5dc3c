#include "fs/render/file.h"

#include "fs/render/size_use.h"

/* Up to this much stored input, a program that is not known gets an exact size from stat. */
#define MEASURED_INPUT_BYTES (64 * MIB)
/* More than the kernel reads ahead, or around a read. */
#define NEARBY_BYTES (6 * MIB)
/* Reading no more than this is only a look at what kind of file it is. */
#define SNIFFED_BYTES (4 * KIB)
#define FEW_READERS 4

/* The end of a file, from `offset` on, as the subject of a run. Its parent is the file. */
struct tail_node {
    struct node node;
    int64_t offset;
};

struct reader {
    LIST_ENTRY(reader) link; /* under `readers_lock` */
    pid_t opener;
    struct render_run *shared;
    /* For bytes that the cache had no room for. Reads of it take turns, since each may replace it.
     */
    pthread_mutex_t own_lock;
    struct render_run *own;
    /* For a reader that has jumped far ahead, once. Set under `own_lock`. */
    struct tail_node *tail;
    struct render_run *_Atomic tail_run;
    _Atomic int64_t furthest; /* end of a read */
};

static pthread_mutex_t readers_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_size_t all_readers;

static int64_t known_size(const struct rendered_file *file)
{
    return file->size_plus_one - 1;
}

/* `size` is -1 from a run that has not ended. */
static int learn_size(struct rendered_file *file, int64_t size, struct error *err)
{
    int64_t before = 0;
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
    int64_t size = -1;
    int result = file->renderer->add_up ? file->renderer->add_up(&file->node, &size, err) : 0;
    if (result)
        return result < 0 ? -1 : learn_size(file, size, err);
    struct render_run *run = enter(file);
    result = render_run_finish(run, err) < 0 ? -1 : learn_size(file, render_run_size(run), err);
    render_slot_leave(&file->slot, run);
    return result;
}

static enum size_use size_use_in(const struct rendered_file *file, const struct request *request)
{
    /* What a lookup answers is never shown: stat asks again. */
    return request->is_stat ? size_use_of(file->node.table->mount->options, request) : SIZE_IGNORED;
}

/* -1 if the caller has not opened the file. */
static int64_t bytes_read_by(struct rendered_file *file, pid_t caller)
{
    HOLD(&readers_lock);
    struct reader *reader = LIST_FIRST(&file->readers);
    while (reader && reader->opener != caller)
        reader = LIST_NEXT(reader, link);
    return reader ? reader->furthest : -1;
}

/* FUSE does not tell fstat from stat, so any stat of an open file may be about to be relied on. */
static bool is_relied_on(struct rendered_file *file, const struct request *request,
                         enum size_use use)
{
    if (!file->reader_count)
        return use == SIZE_ACTED_ON && !file->node.table->mount->options->exact_sizes;
    if (file->kernel_needs_size)
        return true;
    /* One that asks again in the middle is about to go to the end, as `less` is on G. */
    if (use == SIZE_IGNORED)
        return request->is_stat && bytes_read_by(file, request->pid) > SNIFFED_BYTES;
    /* A shell reads as much of a script, or of `$(< file)`, as fstat says. */
    return use != SIZE_LISTED || request->is_seek || bytes_read_by(file, request->pid) >= 0;
}

static bool is_worth_measuring(struct size_estimate estimate, enum size_use use)
{
    if (use == SIZE_USE_UNKNOWN)
        return estimate.input_bytes <= MEASURED_INPUT_BYTES;
    return use == SIZE_ACTED_ON || (use == SIZE_LISTED && estimate.cheap);
}

/* A file that cannot be read still has attributes, so that `ls -l` works beside it. */
static int guess_or_measure(struct rendered_file *file, enum size_use use, int64_t *guess,
                            struct error *err)
{
    struct size_estimate estimate;
    int result = file->renderer->estimate(&file->node, &estimate, err);
    if (result == 0)
        *guess = use == SIZE_LISTED ? estimate.likely : estimate.at_most;
    if (result == 0 && estimate.exact)
        file->size_plus_one = estimate.at_most + 1;
    else if (result == 0 && is_worth_measuring(estimate, use))
        result = measure(file, err);
    return result < 0 && err->code == EINTR ? -1 : 0;
}

void rendered_tell_guess(struct rendered_file *file, const struct request *request, int64_t size,
                         struct attributes *out)
{
    /* The kernel does keep the answer to a lookup, and would end a sendfile there. */
    out->size = file->reader_count && !request->is_stat ? MAX(size, UNKNOWN_SIZE) : size;
    out->size_is_guess = true;
    out->cache = CACHE_NEVER;
    if (!file->guess || out->size < file->guess)
        file->guess = out->size;
}

int rendered_getattr(struct node *node, const struct request *request, struct attributes *out,
                     struct error *err)
{
    struct rendered_file *file = (struct rendered_file *)node;
    int64_t guess = UNKNOWN_SIZE;
    if (known_size(file) < 0) {
        enum size_use use = size_use_in(file, request);
        if ((is_relied_on(file, request, use) ? measure(file, err)
                                              : guess_or_measure(file, use, &guess, err)) < 0)
            return error_as_damage(err);
    }
    out->is_rendered = true;
    if (known_size(file) < 0) {
        rendered_tell_guess(file, request, guess, out);
        return 0;
    }
    out->size = known_size(file);
    out->cache = CACHE_FOREVER;
    file->guess = 0;
    return 0;
}

bool rendered_was_understated(const struct rendered_file *file, int64_t size)
{
    int64_t guess = file->guess;
    return guess && guess < size;
}

static int prepare_for_reading(struct rendered_file *file, const struct request *request,
                               struct error *err)
{
    if (known_size(file) >= 0)
        return 0;
    if (file->renderer->whole_at_open &&
        size_use_of(file->node.table->mount->options, request) != SIZE_IGNORED)
        return measure(file, err);
    struct size_estimate estimate;
    if (file->renderer->estimate(&file->node, &estimate, err) < 0)
        return -1;
    return estimate.cheap ? measure(file, err) : 0;
}

int rendered_open(struct handle *handle, const struct request *request, struct error *err)
{
    struct rendered_file *file = (struct rendered_file *)handle->node;
    struct render_run *shared = enter(file);
    bool is_first_reading = known_size(file) < 0;
    if (prepare_for_reading(file, request, err) < 0) {
        render_slot_leave(&file->slot, shared);
        return error_as_damage(err);
    }
    struct reader *reader = NEW(struct reader);
    reader->shared = shared;
    pthread_mutex_init(&reader->own_lock, NULL);
    reader->opener = request->pid;
    {
        HOLD(&readers_lock);
        LIST_INSERT_HEAD(&file->readers, reader, link);
        file->reader_count++;
    }
    handle->state = reader;
    int64_t size = known_size(file);
    handle->may_be_longer = size < 0 || rendered_was_understated(file, size);
    handle->keep_cache = size >= 0;
    /*
     * The kernel's read-ahead needs a wide window (run.h), which a crowd has no room for. And most
     * files are read once, so a first reading is not worth a copy in the page cache.
     */
    bool is_in_crowd = all_readers++ >= FEW_READERS;
    handle->direct_io =
        size < 0 || (size > MIB && (is_in_crowd || is_first_reading) &&
                     size_use_of(file->node.table->mount->options, request) == SIZE_IGNORED);
    return 0;
}

/* As render_run_read. */
static int read_run(struct rendered_file *file, struct render_run *run, int64_t offset, size_t size,
                    struct read_reply *reply, struct error *err)
{
    int result = render_run_read(run, offset, size, reply, err);
    return result < 0 || learn_size(file, render_run_size(run), err) < 0 ? error_as_damage(err)
                                                                         : result;
}

static int render_tail(struct node *node, struct sink sink, struct error *err)
{
    const struct renderer *renderer = ((struct rendered_file *)node->parent)->renderer;
    return renderer->render_from(node->parent, ((struct tail_node *)node)->offset, sink, err);
}

/* `tail` need not wait for the data files that lie before what it reads. */
static void consider_jump(struct rendered_file *file, struct reader *reader, int64_t offset)
{
    static const struct node_kind tail_kind = {.size = sizeof(struct tail_node)};
    int64_t furthest = reader->furthest, start = offset - NEARBY_BYTES;
    if (start <= furthest || !file->renderer->skippable || known_size(file) < 0 ||
        reader->tail_run || render_run_holds(reader->shared, offset, 1) ||
        file->renderer->skippable(&file->node, start) <= furthest + MIB)
        return;
    HOLD(&reader->own_lock);
    if (reader->tail)
        return;
    reader->tail = (struct tail_node *)node_new(&tail_kind, &file->node, "");
    reader->tail->offset = start;
    reader->tail_run = render_run_new(render_tail, &reader->tail->node, true);
}

/* As render_run_read. */
static int read_tail(struct rendered_file *file, struct reader *reader, int64_t offset, size_t size,
                     struct read_reply *reply, struct error *err)
{
    struct render_run *run = reader->tail_run;
    if (!run || offset < reader->tail->offset)
        return 0;
    int result = render_run_read(run, offset - reader->tail->offset, size, reply, err);
    int64_t rest = render_run_size(run);
    if (result < 0 || (rest >= 0 && learn_size(file, reader->tail->offset + rest, err) < 0))
        return error_as_damage(err);
    return result;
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
    consider_jump(file, reader, offset);
    reader->furthest = MAX(reader->furthest, offset + (int64_t)size);
    int result = read_tail(file, reader, offset, size, reply, err);
    if (!result && prefers_shared(reader, offset, size))
        result = read_run(file, reader->shared, offset, size, reply, err);
    if (result)
        return MIN(result, 0);

    HOLD(&reader->own_lock);
    while (!reader->own || !(result = read_run(file, reader->own, offset, size, reply, err))) {
        bool has_jumped = reader->own;
        render_run_unref(reader->own);
        reader->own = render_run_new(file->renderer->render, &file->node, false);
        if (has_jumped)
            render_run_expect_jumps(reader->own);
    }
    return MIN(result, 0);
}

int rendered_read(struct handle *handle, int64_t offset, size_t size, struct read_reply *reply,
                  struct error *err)
{
    struct rendered_file *file = (struct rendered_file *)handle->node;
    if (reply->fills_page_cache)
        file->kernel_needs_size = true;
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
    {
        HOLD(&readers_lock);
        LIST_REMOVE(reader, link);
        if (!--file->reader_count)
            file->kernel_needs_size = false;
    }
    all_readers--;
    render_run_unref(reader->tail_run);
    node_unref(reader->tail ? &reader->tail->node : NULL);
    render_run_unref(reader->own);
    render_slot_leave(&file->slot, reader->shared);
    pthread_mutex_destroy(&reader->own_lock);
    free(reader);
}

void rendered_destroy(struct node *node)
{
    render_slot_clear(&((struct rendered_file *)node)->slot);
}
