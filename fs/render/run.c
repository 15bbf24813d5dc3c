#include "fs/render/run.h"

#include "base/cancel.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/metrics.h"
#include "fs/render/cache.h"

#define TINY_BYTES (32 * KIB) /* stays in memory */
#define PIECE_BYTES (1 * MIB)
#define LEAD_BYTES (2 * MIB)
/* Well above the lead plus the kernel's read-ahead, whose reads arrive in any order. */
#define WIDE_WINDOW_BYTES (12 * MIB)
/* That many get a wide window for the asking. A narrow one serves only reads that come in order. */
#define WIDE_WINDOWS 3
#define NARROW_STEP_BYTES (128 * KIB) /* both its piece and its lead */

static atomic_int wide_windows;

/* The file holds bytes [0, stored), the window the last bytes before `produced`. */
struct render_run {
    struct refcount refs;
    render_function *render;
    struct node *node;
    struct cancel_token cancel;
    bool use_cache; /* only the producer touches it */

    pthread_mutex_t lock; /* guards all below; the producer reads its own fields without it */
    pthread_cond_t progressed, wanted_more;
    pthread_t thread;
    bool started, ended;
    struct error *failure;
    int fd;
    int64_t stored, produced, wanted;
    int64_t awaited; /* the nearest position that a reader sleeps for */
    struct buffer window;
    enum { WINDOW_UNUSED, WINDOW_NARROW, WINDOW_WIDE } width;
    bool needs_wide_window;
    size_t largest_read;
};

struct render_run *render_run_new(render_function *render, struct node *node, bool use_cache)
{
    struct render_run *run = NEW(struct render_run);
    run->render = render;
    run->node = node;
    run->use_cache = use_cache;
    run->fd = -1;
    pthread_mutex_init(&run->lock, NULL);
    pthread_cond_init(&run->progressed, NULL);
    pthread_cond_init(&run->wanted_more, NULL);
    return run;
}

struct render_run *render_run_ref(struct render_run *run)
{
    refcount_add(&run->refs);
    return run;
}

static void stop_thread(struct render_run *run)
{
    {
        HOLD(&run->lock);
        cancel_request(&run->cancel);
        pthread_cond_signal(&run->wanted_more);
    }
    pthread_join(run->thread, NULL);
}

void render_run_unref(struct render_run *run)
{
    if (!run || !refcount_drop(&run->refs))
        return;
    if (run->started)
        stop_thread(run);
    file_close(&run->fd);
    render_cache_give_room(run->stored);
    buffer_free(&run->window);
    wide_windows -= run->width == WINDOW_WIDE;
    free(run->failure);
    pthread_cond_destroy(&run->wanted_more);
    pthread_cond_destroy(&run->progressed);
    pthread_mutex_destroy(&run->lock);
    free(run);
}

void render_run_pause(struct render_run *run)
{
    HOLD(&run->lock);
    run->wanted = 0;
}

void render_run_expect_jumps(struct render_run *run)
{
    HOLD(&run->lock);
    run->needs_wide_window = true;
}

/* With the lock held, for a run that has no room in the cache. */
static void choose_width(struct render_run *run)
{
    if (run->width == WINDOW_WIDE)
        return;
    bool is_wide = wide_windows++ < WIDE_WINDOWS || run->needs_wide_window;
    wide_windows -= !is_wide;
    run->width = is_wide ? WINDOW_WIDE : WINDOW_NARROW;
}

/* How many bytes the readers can take now, or -1. */
static int64_t wait_for_demand(struct render_run *run, struct error *err)
{
    HOLD(&run->lock);
    if (!run->use_cache && run->produced > TINY_BYTES)
        choose_width(run);
    bool is_narrow = !run->use_cache && run->width != WINDOW_WIDE;
    int64_t lead = is_narrow ? NARROW_STEP_BYTES : LEAD_BYTES;
    while (run->produced - lead >= run->wanted && !run->cancel.requested)
        pthread_cond_wait(&run->wanted_more, &run->lock);
    if (run->cancel.requested)
        return error_set(err, EINTR, "every reader has left");
    return is_narrow ? NARROW_STEP_BYTES : PIECE_BYTES;
}

static void announce(struct render_run *run, size_t added)
{
    run->produced += (int64_t)added;
    if (run->produced >= run->awaited) {
        run->awaited = INT64_MAX;
        pthread_cond_broadcast(&run->progressed);
    }
}

/* Writes what the window holds and then the piece. False if there is no room for them. */
static bool store_piece(struct render_run *run, struct slice piece)
{
    struct error ignored;
    SCOPED(file_close) int new_fd = run->fd < 0 ? file_open_scratch(&ignored) : -1;
    int fd = MAX(run->fd, new_fd);
    int64_t size = (int64_t)(run->window.size + piece.size);
    if (fd < 0 || !render_cache_take_room(fd, size))
        return false;
    if (file_write_at(fd, "the cache", run->stored, buffer_slice(&run->window), &ignored) < 0 ||
        file_write_at(fd, "the cache", run->produced, piece, &ignored) < 0) {
        render_cache_give_room(size);
        return false;
    }
    HOLD(&run->lock);
    run->fd = fd;
    new_fd = -1;
    run->stored += size;
    buffer_free(&run->window);
    announce(run, piece.size);
    return true;
}

static void add_to_window(struct render_run *run, struct slice piece)
{
    HOLD(&run->lock);
    struct buffer *window = &run->window;
    bool is_wide = run->width == WINDOW_WIDE || run->needs_wide_window;
    size_t kept = is_wide ? WIDE_WINDOW_BYTES : run->largest_read + 2 * NARROW_STEP_BYTES;
    if (window->size > kept + (is_wide ? kept / 2 : 0)) {
        memmove(window->data, window->data + window->size - kept, kept);
        window->size = kept;
    }
    buffer_add_slice(window, piece);
    announce(run, piece.size);
}

static int take_bytes(void *context, struct slice bytes, struct error *err)
{
    struct render_run *run = context;
    while (bytes.size) {
        int64_t room = wait_for_demand(run, err);
        if (room < 0)
            return -1;
        struct slice piece = {bytes.data, MIN(bytes.size, (size_t)room)};
        bool is_tiny = run->produced + (int64_t)piece.size <= TINY_BYTES;
        if (!run->use_cache || is_tiny) {
            add_to_window(run, piece);
        } else if (!store_piece(run, piece)) {
            run->use_cache = false;
            continue;
        }
        bytes = slice_after(bytes, piece.size);
    }
    return 0;
}

static void *produce(void *context)
{
    struct render_run *run = context;
    cancel_enter(&run->cancel);
    metrics_add("bergfs_renders_total", 1);
    AUTO(free) struct error *err = NEW(struct error);
    int result = run->render(run->node, (struct sink){take_bytes, run}, err);
    metrics_add("bergfs_rendered_bytes_total", run->produced);
    HOLD(&run->lock);
    if (result < 0)
        run->failure = TAKE(err);
    run->ended = true;
    pthread_cond_broadcast(&run->progressed);
    return NULL;
}

/* With the lock held: waits until `position` bytes are there, or all of the file. */
static int wait_for_bytes(struct render_run *run, int64_t position, struct error *err)
{
    if (position > run->wanted) {
        run->wanted = position;
        pthread_cond_signal(&run->wanted_more);
    }
    if (!run->started && !(run->started = thread_start(&run->thread, produce, run)))
        return error_set(err, ENOMEM, "cannot start a thread to render the file");
    while (run->produced < position && !run->ended) {
        if (cancel_check(err) < 0)
            return -1;
        run->awaited = MIN(run->awaited, position);
        lock_wait_ms(&run->progressed, &run->lock, CANCEL_POLL_MS);
    }
    if (run->produced >= position || !run->failure)
        return 0;
    *err = *run->failure;
    return -1;
}

int render_run_finish(struct render_run *run, struct error *err)
{
    HOLD(&run->lock);
    return wait_for_bytes(run, INT64_MAX, err);
}

static int64_t window_start(const struct render_run *run)
{
    return run->produced - (int64_t)run->window.size;
}

/* The kernel lets no read reach past INT64_MAX. */
int render_run_read(struct render_run *run, int64_t offset, size_t size, struct read_reply *reply,
                    struct error *err)
{
    HOLD(&run->lock);
    run->largest_read = MAX(run->largest_read, size);
    run->needs_wide_window |= reply->fills_page_cache;
    if (wait_for_bytes(run, offset + (int64_t)size, err) < 0)
        return -1;
    int64_t end = MIN(offset + (int64_t)size, run->produced);
    reply->size = end > offset ? (size_t)(end - offset) : 0;
    if (!reply->size || end <= run->stored) {
        reply->fd = run->fd;
        reply->fd_offset = offset;
        return 1;
    }
    int64_t split = MAX(offset, run->stored);
    if (split < window_start(run))
        return 0;
    size_t on_disk = (size_t)(split - offset);
    if (on_disk && file_read_at(run->fd, "the cache", offset, buffer_extend(&reply->bytes, on_disk),
                                on_disk, err) < 0)
        return -1;
    buffer_add(&reply->bytes, run->window.data + (split - window_start(run)),
               (size_t)(end - split));
    return 1;
}

bool render_run_holds(struct render_run *run, int64_t offset, size_t size)
{
    HOLD(&run->lock);
    int64_t end = offset + (int64_t)size;
    return end <= run->stored ||
           (offset >= window_start(run) && (end <= run->produced || (run->ended && !run->failure)));
}

int64_t render_run_size(struct render_run *run)
{
    HOLD(&run->lock);
    return run->ended && !run->failure ? run->produced : -1;
}

bool render_run_failed(struct render_run *run)
{
    HOLD(&run->lock);
    return run->failure;
}

bool render_run_is_whole(struct render_run *run)
{
    HOLD(&run->lock);
    return run->ended && !run->failure &&
           (run->stored == run->produced || run->produced <= TINY_BYTES);
}
