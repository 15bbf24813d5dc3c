/*
 * A file under data/: a stored file that passes through, or a rendered one. The same bytes are one
 * inode in all snapshots, so the kernel caches them once.
 */
#include "base/limits.h"
#include "fs/render/file.h"
#include "fs/render/size_use.h"
#include "fs/tree/snapshot.h"

#define STREAMED_BYTES (16 * MIB)
/* A reply is spliced only if it fits a pipe with its header, and a pipe may have 1 MiB. */
#define MOST_SPLICED_BYTES (1000 * KIB)

/* A snapshot that has the file. Any of them may expire while the kernel still uses another. */
struct data_source {
    struct node *snapshot; /* referenced */
    size_t index;
};

enum data_form { FORM_UNKNOWN, FORM_STORED, FORM_RENDERED };

struct data_node {
    struct rendered_file rendered;
    _Atomic enum data_form form;        /* set once */
    _Atomic int64_t stored_size;        /* before `form` becomes FORM_STORED */
    VECTOR(struct data_source) sources; /* only grows; under `sources_lock` */
};

static pthread_mutex_t sources_lock = PTHREAD_MUTEX_INITIALIZER;

static void add_source(struct data_node *file, const struct snapshot_node *snapshot, size_t index)
{
    struct node *directory = (struct node *)&snapshot->node;
    HOLD(&sources_lock);
    for (size_t i = file->sources.count; i--;)
        if (file->sources.items[i].snapshot == directory)
            return;
    VECTOR_PUSH(&file->sources, (struct data_source){node_ref(directory), index});
}

/* The newest source is number 0. Its snapshot is NULL past the last. */
static struct data_source source_at(struct data_node *file, size_t number)
{
    HOLD(&sources_lock);
    size_t count = file->sources.count;
    return number < count ? file->sources.items[count - 1 - number] : (struct data_source){0};
}

/* A view that has the file, with its list of files loaded. */
static struct view_use use_source(struct node *node, size_t *index, struct error *err)
{
    struct data_source source;
    for (size_t i = 0; (source = source_at((struct data_node *)node, i)).snapshot; i++) {
        size_t count;
        struct view_use use = view_use_begin(source.snapshot, err);
        *index = source.index;
        if (use.view && snapshot_view_data_count(use.view, &count, err) == 0)
            return use;
        view_use_end(&use);
        if (err->code == EINTR)
            break;
    }
    return (struct view_use){0};
}

static int estimate_data(struct node *node, struct size_estimate *out, struct error *err)
{
    size_t index = 0;
    SCOPED(view_use_end) struct view_use use = use_source(node, &index, err);
    return use.view ? snapshot_view_data_estimate(use.view, index, out, NULL, err) : -1;
}

static int render_data(struct node *node, struct sink sink, struct error *err)
{
    size_t index = 0;
    SCOPED(view_use_end) struct view_use use = use_source(node, &index, err);
    return use.view ? snapshot_view_data_render(use.view, index, sink, err) : -1;
}

static const struct renderer data_renderer = {
    .estimate = estimate_data,
    .render = render_data,
    .whole_at_open = true,
};

/* Settles the file's form, which then must hold: the kernel may have cached the size and pages. */
static int set_form(struct data_node *file, enum data_form form, int64_t stored_size,
                    struct error *err)
{
    HOLD(&sources_lock);
    if (file->form == FORM_UNKNOWN) {
        file->stored_size = stored_size;
        file->form = form;
    }
    if (file->form != form || file->stored_size != stored_size)
        return error_set(err, EIO, "the stored file has changed since it was first seen");
    return 0;
}

/* Sets `stored` to NULL for a file that must be rendered. */
static int open_stored(struct data_node *file, struct object **stored, struct error *err)
{
    *stored = NULL;
    if (file->form == FORM_RENDERED)
        return 0;
    size_t index = 0;
    SCOPED(view_use_end) struct view_use use = use_source(&file->rendered.node, &index, err);
    AUTO(object_unref) struct object *object = NULL;
    if (!use.view || snapshot_view_data_open(use.view, index, &object, err) < 0 ||
        set_form(file, object ? FORM_STORED : FORM_RENDERED, object ? object_size(object) : 0, err))
        return error_as_damage(err);
    *stored = TAKE(object);
    return 0;
}

/* A remote footer costs a request, which a listing, or a lookup, is not worth. */
static bool is_worth_a_request(const struct node *node, const struct request *request)
{
    enum size_use use =
        request->is_stat ? size_use_of(node->table->mount->options, request) : SIZE_LISTED;
    return use == SIZE_ACTED_ON || use == SIZE_USE_UNKNOWN;
}

/* Where it does not find out, `may_pass` tells whether the file is likely to pass through. */
static int try_to_learn_form(struct data_node *file, const struct request *request, bool *may_pass,
                             struct error *err)
{
    struct node *node = &file->rendered.node;
    size_t index = 0;
    struct size_estimate estimate;
    enum passing passing = PASSES_UNLIKELY;
    SCOPED(view_use_end) struct view_use use = use_source(node, &index, err);
    if (!use.view || snapshot_view_data_estimate(use.view, index, &estimate, &passing, err) < 0)
        return -1;
    if (passing == PASSES_SURELY)
        return set_form(file, FORM_STORED, estimate.at_most, err);
    if (!use.snapshot->is_local && !is_worth_a_request(node, request)) {
        *may_pass = passing == PASSES_LIKELY;
        return 0;
    }
    AUTO(object_unref) struct object *stored = NULL;
    return open_stored(file, &stored, err);
}

static int data_getattr(struct node *node, const struct request *request, struct attributes *out,
                        struct error *err)
{
    struct data_node *file = (struct data_node *)node;
    bool may_pass = false;
    out->has_many_names = true;
    if (file->form == FORM_UNKNOWN && try_to_learn_form(file, request, &may_pass, err) < 0 &&
        err->code == EINTR)
        return -1;
    enum data_form form = file->form;
    if (form == FORM_STORED) {
        out->size = file->stored_size;
        out->wants_large_reads = out->size >= STREAMED_BYTES;
        file->rendered.guess = 0;
        return 0;
    }
    if (form == FORM_RENDERED)
        return rendered_getattr(node, request, out, err);
    /* While the form is unknown, rendering could give the size of bytes that are never served. */
    struct size_estimate estimate = {.at_most = UNKNOWN_SIZE, .likely = UNKNOWN_SIZE};
    if (estimate_data(node, &estimate, err) < 0 && err->code == EINTR)
        return -1;
    bool is_listed = request->is_stat && !is_worth_a_request(node, request);
    out->is_rendered = !may_pass;
    rendered_tell_guess(&file->rendered, request, is_listed ? estimate.likely : estimate.at_most,
                        out);
    return 0;
}

static int data_open(struct handle *handle, const struct request *request, struct error *err)
{
    struct data_node *file = (struct data_node *)handle->node;
    struct object *stored;
    if (open_stored(file, &stored, err) < 0)
        return -1;
    if (!stored)
        return rendered_open(handle, request, err);
    handle->state = stored;
    handle->keep_cache = true;
    handle->may_be_longer = rendered_was_understated(&file->rendered, object_size(stored));
    handle->stored_fd = object_fd(stored);
    /* A program that reads it once, in order, would only copy it into the page cache. */
    handle->direct_io = object_size(stored) >= STREAMED_BYTES &&
                        size_use_of(handle->node->table->mount->options, request) == SIZE_IGNORED;
    return 0;
}

static bool is_rendered(const struct handle *handle)
{
    return ((struct data_node *)handle->node)->form == FORM_RENDERED;
}

static int data_read(struct handle *handle, int64_t offset, size_t size, struct read_reply *reply,
                     struct error *err)
{
    if (is_rendered(handle))
        return rendered_read(handle, offset, size, reply, err);
    struct object *stored = handle->state;
    reply->past_end = offset > object_size(stored);
    if (offset >= object_size(stored))
        return 0;
    reply->size = MIN(size, (size_t)(object_size(stored) - offset));
    reply->fd = object_fd(stored);
    reply->fd_offset = offset;
    if (reply->fd >= 0) {
        if (handle->direct_io && !reply->fills_page_cache) /* its program takes short reads */
            reply->size = MIN(reply->size, MOST_SPLICED_BYTES);
        return 0;
    }
    char *bytes = buffer_extend(&reply->bytes, reply->size);
    return object_read(stored, offset, bytes, reply->size, err) < 0 ? error_as_damage(err) : 0;
}

static void data_release(struct handle *handle)
{
    if (is_rendered(handle))
        rendered_release(handle);
    else
        object_unref(handle->state);
}

static void data_destroy(struct node *node)
{
    struct data_node *file = (struct data_node *)node;
    rendered_destroy(node);
    for (size_t i = 0; i < file->sources.count; i++)
        node_unref(file->sources.items[i].snapshot);
    free(file->sources.items);
}

static const struct node_kind data_file_kind = {
    .size = sizeof(struct data_node),
    .mode = READ_ONLY_FILE,
    .name_cache = CACHE_FOREVER,
    .attribute_cache = CACHE_FOREVER,
    .getattr = data_getattr,
    .open = data_open,
    .read = data_read,
    .release = data_release,
    .destroy = data_destroy,
};

struct node *data_file_node(struct node *parent, const char *name, const struct view_use *use,
                            size_t index)
{
    AUTO(free)
    char *key = mem_printf("%s\n%s", use->snapshot->table_key,
                           snapshot_view_data_identity(use->view, index).text);
    struct node *node = node_new(&data_file_kind, parent, name);
    ((struct data_node *)node)->rendered.renderer = &data_renderer;
    node = node_share_as(node, key);
    add_source((struct data_node *)node, use->snapshot, index);
    return node;
}
