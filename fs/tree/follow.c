/*
 * follow/. A follower reads one step after another, each from a head of `main` to the next. A step
 * is a rendered file with no name, so all followers share its one rendering.
 */
#include "base/metrics.h"
#include "fs/core/table_watch.h"
#include "fs/render/file.h"
#include "fs/tree/tree.h"
#include "scan/manifest_cache.h"
#include "view/feed.h"

#define FOLLOWERS_GAUGE "bergfs_followers"

struct step_node {
    struct rendered_file rendered;
    const struct table_version *version;
    struct feed_position before, after;
};

static int estimate_step(struct node *node, struct size_estimate *out, struct error *err)
{
    (void)node, (void)err;
    *out = (struct size_estimate){.at_most = UNKNOWN_SIZE, .likely = UNKNOWN_SIZE};
    return 0;
}

static int render_step(struct node *node, struct sink sink, struct error *err)
{
    const struct step_node *step = (const struct step_node *)node;
    return feed_render(step->version, step->before, step->after, sink, err);
}

static void step_destroy(struct node *node)
{
    struct step_node *step = (struct step_node *)node;
    rendered_destroy(node);
    feed_position_free(&step->before);
    feed_position_free(&step->after);
    table_version_unref(step->version);
}

static const struct renderer step_renderer = {.estimate = estimate_step, .render = render_step};
static const struct node_kind step_kind = {.size = sizeof(struct step_node),
                                           .destroy = step_destroy};

static char *position_key(const struct metadata *metadata, struct feed_position position)
{
    if (!position.snapshot)
        return mem_strdup(metadata->table_uuid);
    AUTO(free) char *identity = snapshot_identity(metadata, position.snapshot);
    return mem_printf("%s %d", identity, position.schema->id);
}

static struct node *step_node(struct node *directory, const struct table_state *state,
                              struct feed_position before, const struct snapshot *after)
{
    const struct metadata *metadata = state->metadata;
    struct step_node *step = (struct step_node *)node_new(&step_kind, directory, "");
    step->rendered.renderer = &step_renderer;
    step->version = table_version_ref(state->version);
    step->before = feed_position_of(before.snapshot, before.schema);
    step->after = feed_position_of(after, metadata_schema_of(metadata, after));
    AUTO(free)
    char *from = position_key(metadata, before), *to = position_key(metadata, step->after);
    AUTO(free) char *variant = mem_printf("%s\n%s", from, to);
    return node_share(&step->rendered.node, variant);
}

struct feed_node {
    struct node node;
    struct feed_position start;
    char *table_uuid;
};

struct follower {
    pthread_mutex_t lock;
    struct table_watch *watch;
    struct feed_position position; /* where the step that is being read ends */
    /* Of that snapshot. It stays in the cache, so an expiry right after a commit does no harm. */
    const struct manifest_list *manifests;
    struct feed_route route;
    size_t next_head;
    struct handle step; /* its node stays after its release, for the followers that come later */
    bool is_in_step;
    int64_t step_offset;
};

/* If the list cannot be read, the next step tells why. */
static void move_to(struct follower *follower, const struct table_version *version,
                    struct feed_position position)
{
    struct error ignored;
    feed_position_free(&follower->position);
    follower->position = feed_position_of(position.snapshot, position.schema);
    manifest_list_unref(follower->manifests);
    follower->manifests =
        position.snapshot ? manifest_list_load(version, position.snapshot, &ignored) : NULL;
}

static const struct table_state *followed_state(const struct node *node, struct error *err)
{
    AUTO(table_state_unref) const struct table_state *state = table_state_any(node->table, err);
    if (state && text_equal(state->metadata->table_uuid, ((struct feed_node *)node)->table_uuid))
        return TAKE(state);
    if (state || err->code == ENOENT)
        error_fill(err, EIO, "the table was dropped or replaced");
    return NULL;
}

/* NULL if the follower is up to date. A head that has expired meanwhile is passed over. */
static const struct snapshot *next_head(struct follower *follower, const struct metadata *metadata)
{
    struct feed_route *route = &follower->route;
    const struct snapshot *last = follower->position.snapshot, *head = NULL;
    while (!head || (last && head->id == last->id)) {
        if (follower->next_head == route->heads.count) {
            route->heads.count = follower->next_head = 0;
            feed_route_find(route, metadata, last ? last->id : NO_SNAPSHOT);
        }
        if (!route->heads.count)
            return NULL;
        head = metadata_snapshot(metadata, route->heads.items[follower->next_head++]);
    }
    return head;
}

/* 1 if there is another step, which is then open; 0 if there is none yet. */
static int begin_step(struct follower *follower, struct node *node, struct error *err)
{
    AUTO(table_state_unref) const struct table_state *state = followed_state(node, err);
    if (!state)
        return -1;
    const struct snapshot *head = next_head(follower, state->metadata);
    if (!head)
        return 0;
    struct node *step = step_node(node->parent, state, follower->position, head);
    node_unref(follower->step.node);
    follower->step = (struct handle){.node = step};
    if (rendered_open(&follower->step, &(struct request){0}, err) < 0) {
        follower->next_head--;
        return -1;
    }
    follower->is_in_step = true;
    return 1;
}

static void end_step(struct follower *follower, int64_t offset)
{
    const struct step_node *step = (const struct step_node *)follower->step.node;
    rendered_release(&follower->step);
    move_to(follower, step->version, step->after);
    follower->is_in_step = false;
    follower->step_offset = offset;
}

static int feed_read(struct handle *handle, int64_t offset, size_t size, struct read_reply *reply,
                     struct error *err)
{
    struct follower *follower = handle->state;
    /* The page cache takes a short read for the end. On EINVAL, users of sendfile turn to read. */
    if (reply->fills_page_cache)
        return error_set(err, EINVAL, "%s", "");
    HOLD(&follower->lock);
    if (offset < follower->step_offset)
        return error_set(err, ESPIPE, "a feed can only be read in order");
    for (;; end_step(follower, offset)) {
        struct wait_ticket ticket = table_watch_ticket(follower->watch);
        int has_step = follower->is_in_step ? 1 : begin_step(follower, handle->node, err);
        if (has_step == 0)
            reply->wait = ticket;
        if (has_step <= 0)
            return has_step;
        if (rendered_read(&follower->step, offset - follower->step_offset, size, reply, err) < 0)
            return -1;
        if (reply->size)
            return 0;
        *reply = (struct read_reply){.fd = -1};
    }
}

static int feed_open(struct handle *handle, const struct request *request, struct error *err)
{
    (void)request;
    AUTO(table_state_unref) const struct table_state *state = followed_state(handle->node, err);
    if (!state)
        return -1;
    struct follower *follower = NEW(struct follower);
    pthread_mutex_init(&follower->lock, NULL);
    follower->watch = table_watch_join(handle->node->table);
    move_to(follower, state->version, ((struct feed_node *)handle->node)->start);
    handle->state = follower;
    handle->direct_io = handle->is_stream = true;
    metrics_add(FOLLOWERS_GAUGE, 1);
    return 0;
}

static void feed_release(struct handle *handle)
{
    struct follower *follower = handle->state;
    if (follower->is_in_step)
        rendered_release(&follower->step);
    node_unref(follower->step.node);
    table_watch_leave(follower->watch);
    feed_position_free(&follower->position);
    manifest_list_unref(follower->manifests);
    free(follower->route.heads.items);
    pthread_mutex_destroy(&follower->lock);
    free(follower);
    metrics_add(FOLLOWERS_GAUGE, -1);
}

/* Programs take a size of 0 at its word, and would end at once. */
static int feed_getattr(struct node *node, const struct request *request, struct attributes *out,
                        struct error *err)
{
    (void)node, (void)request, (void)err;
    out->size = UNKNOWN_SIZE;
    out->is_rendered = true;
    return 0;
}

static void feed_destroy(struct node *node)
{
    struct feed_node *feed = (struct feed_node *)node;
    feed_position_free(&feed->start);
    free(feed->table_uuid);
}

static const struct node_kind feed_kind = {
    .size = sizeof(struct feed_node),
    .mode = READ_ONLY_FILE,
    .name_cache = CACHE_NEVER,
    .attribute_cache = CACHE_FOREVER,
    .getattr = feed_getattr,
    .open = feed_open,
    .read = feed_read,
    .release = feed_release,
    .destroy = feed_destroy,
};

static struct node *follow_lookup(struct node *directory, const struct request *request,
                                  const char *name, struct error *err)
{
    (void)request;
    const struct snapshot *point;
    AUTO(table_state_unref)
    const struct table_state *state = point_find(directory->table, name, &point, err);
    if (!state)
        return NULL;
    const struct metadata *metadata = state->metadata;
    struct feed_node *feed = (struct feed_node *)node_new(&feed_kind, directory, name);
    /* The columns are those that the same name shows elsewhere in the table's directory. */
    feed->start =
        feed_position_of(point, text_equal(name, "current") ? metadata->schema
                                                            : metadata_schema_of(metadata, point));
    feed->table_uuid = mem_strdup(metadata->table_uuid);
    AUTO(free) char *variant = position_key(metadata, feed->start);
    return node_share(&feed->node, variant);
}

const struct node_kind follow_kind = {
    .mode = READ_ONLY_DIRECTORY,
    .name_cache = CACHE_BRIEFLY,
    .attribute_cache = CACHE_FOREVER,
    .lookup = follow_lookup,
};
