#include "fs/kernel/call.h"

#include "base/clock.h"
#include "base/limits.h"
#include "base/log.h"
#include "fs/proc/proc.h"

#define FOREVER_SECONDS 1e9
/* The transfers that programs are told to make. */
#define USUAL_BLOCK_SIZE (128 * KIB)
#define LARGE_BLOCK_SIZE (1 * MIB)

struct node *call_node(fuse_req_t req, fuse_ino_t id)
{
    const struct kernel_link *link = fuse_req_userdata(req);
    return id == FUSE_ROOT_ID ? link->root : (struct node *)(uintptr_t)id;
}

static void on_interrupt(fuse_req_t req, void *interruptible)
{
    (void)req;
    interruptible_signalled(interruptible);
}

void call_begin(struct call *call, fuse_req_t req, fuse_ino_t id, const char *name)
{
    const struct fuse_ctx *caller = fuse_req_ctx(req);
    call->req = req;
    call->node = call_node(req, id);
    call->name = name;
    call->request = (struct request){.pid = caller->pid, .uid = caller->uid, .gid = caller->gid};
    call->err.code = EIO;
    call->err.message[0] = '\0';
    interruptible_begin(&call->interruptible, caller->pid);
    fuse_req_interrupt_func(req, on_interrupt, &call->interruptible);
}

bool call_end(struct call *call, int result)
{
    /* This waits for a callback that is running. */
    fuse_req_interrupt_func(call->req, NULL, NULL);
    interruptible_end(&call->interruptible);
    if (result >= 0)
        return true;
    int code = call->err.code;
    if (code != EINTR && call->err.message[0]) {
        AUTO(free) char *path = node_path(call->node, call->name);
        log_failure(path, &call->err);
        if (!call->node->table->mount->options->quiet)
            terminal_tell_once(call->request.pid, call->request.uid, call->err.message);
    }
    /* After ENOSYS the kernel would take every later call of the kind for a success. */
    fuse_reply_err(call->req, code <= 0 || code == ENOSYS ? EIO : code);
    return false;
}

void call_end_with_status(struct call *call, int result)
{
    if (call_end(call, result))
        fuse_reply_err(call->req, 0);
}

int node_check_current(const struct node *node, struct error *err)
{
    if (node->generation == node->table->generation)
        return 0;
    err->code = ESTALE;
    err->message[0] = '\0';
    return -1;
}

bool call_refuse_provisional(fuse_req_t req, fuse_ino_t id)
{
    if (!call_node(req, id)->is_provisional)
        return false;
    fuse_reply_err(req, ESTALE);
    return true;
}

int call_check_change(struct call *call, bool has_handler)
{
    if (node_check_current(call->node, &call->err) < 0)
        return -1;
    const struct options *options = call->node->table->mount->options;
    if (options->read_only)
        return error_set(&call->err, EROFS, "the mount is read-only");
    call->interruptible.changes = true;
    /* The kernel checks this first, unless the parent of /dev/fd/N left out default_permissions. */
    bool owner_only = options->shared && (options->umask & 022) == 022;
    if (owner_only && call->request.uid != 0 && call->request.uid != options->uid)
        return error_set(&call->err, EACCES, "only the mount's owner may make changes");
    if (!has_handler)
        return error_set(&call->err, EPERM, "a table changes only through its commit/ directory");
    return 0;
}

static double cache_time_seconds(const struct node *node, enum cache_time time)
{
    const struct options *options = node->table->mount->options;
    if (time == CACHE_BRIEFLY || (time == CACHE_IF_PINNED && options->pinned))
        return (double)options->refresh_ms / 1000;
    return time == CACHE_FOREVER ? FOREVER_SECONDS : 0;
}

int describe_node(struct node *node, const struct request *request, struct description *out,
                  struct error *err)
{
    const struct node_kind *kind = node->kind;
    const struct options *options = node->table->mount->options;
    struct attributes attributes = {
        .mode = kind->mode,
        .modified_ms = node->modified_ms,
        .cache = kind->attribute_cache,
    };
    if (kind->getattr && kind->getattr(node, request, &attributes, err) < 0)
        return -1;
    mode_t withheld = (mode_t)options->umask | (options->read_only ? 0222 : 0);
    int64_t seconds = floor_div(attributes.modified_ms, 1000);
    struct timespec time = {seconds, (attributes.modified_ms % 1000 + 1000) % 1000 * 1000000};
    out->status = (struct stat){
        .st_ino = node->number,
        .st_mode = S_ISLNK(attributes.mode) ? attributes.mode : attributes.mode & ~withheld,
        /* For a directory, 1 is "not counted", so that find looks inside. */
        .st_nlink = attributes.has_many_names ? 2 : 1,
        .st_uid = (uid_t)options->uid,
        .st_gid = (gid_t)options->gid,
        .st_size = attributes.size,
        .st_blksize =
            kind->write || attributes.wants_large_reads ? LARGE_BLOCK_SIZE : USUAL_BLOCK_SIZE,
        /* Never 0, which `tar --sparse` takes for a file of zeros. */
        .st_blocks =
            attributes.is_rendered ? 1 : attributes.size / 512 + (attributes.size % 512 != 0),
        .st_atim = time,
        .st_mtim = time,
        .st_ctim = time,
    };
    out->cache_seconds = cache_time_seconds(node, attributes.cache);
    out->size_is_guess = attributes.size_is_guess;
    return 0;
}

int describe_entry(struct node *node, const struct request *request, struct fuse_entry_param *entry,
                   struct error *err)
{
    struct description description;
    if (describe_node(node, request, &description, err) < 0)
        return -1;
    *entry = (struct fuse_entry_param){
        .ino = (uintptr_t)node,
        /* An address is used again, and an old file handle must not open its next owner. */
        .generation = (uint32_t)(node->number >> 2),
        .attr = description.status,
        .attr_timeout = description.cache_seconds,
        .entry_timeout = cache_time_seconds(node, node->kind->name_cache),
    };
    node_lend(node);
    return 0;
}
