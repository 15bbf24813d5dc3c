/* Requests about open files. */
#include <fcntl.h>

#include "base/descriptors.h"
#include "base/metrics.h"
#include "fs/kernel/call.h"
#include "fs/kernel/mount_point.h"
#include "fs/kernel/passthrough.h"
#include "fs/render/cache.h"

#define HANDLES_GAUGE "bergfs_open_files"

struct open_file {
    struct handle handle;
    LIST_ENTRY(open_file) link;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, open_file) open_files = LIST_HEAD_INITIALIZER(open_files);

struct handle *handle_of(const struct fuse_file_info *info)
{
    return (struct handle *)(uintptr_t)info->fh;
}

static void register_file(fuse_req_t req, struct open_file *file, struct fuse_file_info *info)
{
    info->fh = (uintptr_t)file;
    info->nonseekable = file->handle.is_stream;
    bool passes_through = file->handle.stored_fd >= 0 && passthrough_open(req, &file->handle, info);
    file->handle.direct_io &= !passes_through;
    info->direct_io = file->handle.direct_io;
    info->keep_cache = file->handle.keep_cache && !passes_through;
#if LIBFUSE_AT_LEAST(12)
    info->noflush = !file->handle.node->kind->flush;
#endif
    metrics_add(HANDLES_GAUGE, 1);
    HOLD(&lock);
    LIST_INSERT_HEAD(&open_files, file, link);
}

static void release_file(struct open_file *file)
{
    struct node *node = file->handle.node;
    if (file->handle.stored_fd >= 0)
        passthrough_release(&file->handle);
    if (node->kind->release)
        node->kind->release(&file->handle);
    node_unref(node);
    metrics_add(HANDLES_GAUGE, -1);
    HOLD(&lock);
    LIST_REMOVE(file, link);
    free(file);
}

void files_release_all(void)
{
    wait_queues_close();
    while (!LIST_EMPTY(&open_files))
        release_file(LIST_FIRST(&open_files));
}

/*
 * sendfile and splice stop at the size that the kernel last heard, without asking again. Storing a
 * byte far beyond any end lifts that size until a short read or a getattr tells the true one. It
 * cannot deadlock as other notifications can: no request holds the page that it locks.
 */
static void lift_size(fuse_req_t req, fuse_ino_t id)
{
    const struct kernel_link *link = fuse_req_userdata(req);
    char byte = 0;
    struct fuse_bufvec data = FUSE_BUFVEC_INIT(1);
    data.buf[0].mem = &byte;
    fuse_lowlevel_notify_store(link->fuse, id, INT64_MAX / 2, &data, 0);
}

/* Readers must not take the descriptors that commits need. */
static int admit_reader(struct node *node, struct error *err)
{
    if (node_check_current(node, err) < 0)
        return -1;
    if (node->kind->needs_no_descriptor)
        return 0;
    render_cache_free_descriptors();
    return descriptors_check(DESCRIPTORS_FOR_FILE, err);
}

static void op_open(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *info)
{
    if ((info->flags & O_ACCMODE) == O_RDONLY && call_refuse_provisional(req, id))
        return;
    struct call call;
    call_begin(&call, req, id, NULL);
    mount_point_widen_read_ahead();
    const struct node_kind *kind = call.node->kind;
    struct open_file *file = NEW(struct open_file);
    file->handle = (struct handle){.node = call.node, .flags = info->flags, .stored_fd = -1};
    bool changes = (info->flags & O_ACCMODE) != O_RDONLY || info->flags & O_TRUNC;
    int result =
        changes ? call_check_change(&call, kind->write) : admit_reader(call.node, &call.err);
    if (result == 0 && kind->open)
        result = kind->open(&file->handle, &call.request, &call.err);
    if (!call_end(&call, result)) {
        free(file);
        return;
    }
    node_ref(call.node);
    if (file->handle.may_be_longer)
        lift_size(req, id);
    register_file(req, file, info);
    if (fuse_reply_open(req, info) != 0)
        release_file(file);
}

/* Gives the open file, whose node has become one of the kernel's lookups, or NULL. */
static struct open_file *create_file(struct call *call, struct fuse_file_info *info,
                                     struct fuse_entry_param *entry)
{
    const struct node_kind *kind = call->node->kind;
    if (call_check_change(call, kind->create) < 0)
        return NULL;
    AUTO(free) struct open_file *file = NEW(struct open_file);
    file->handle = (struct handle){.flags = info->flags, .stored_fd = -1};
    struct node *node =
        kind->create(call->node, &call->request, call->name, &file->handle, &call->err);
    if (!node)
        return NULL;
    file->handle.node = node_ref(node);
    register_file(call->req, file, info);
    if (describe_entry(node, &call->request, entry, &call->err) == 0)
        return TAKE(file);
    release_file(TAKE(file));
    node_unref(node);
    return NULL;
}

static void op_create(fuse_req_t req, fuse_ino_t id, const char *name, mode_t mode,
                      struct fuse_file_info *info)
{
    (void)mode;
    struct call call;
    call_begin(&call, req, id, name);
    struct fuse_entry_param entry;
    struct open_file *file = create_file(&call, info, &entry);
    call_end(&call, file ? 0 : -1);
    if (file && fuse_reply_create(req, &entry, info) != 0) {
        node_forget(file->handle.node, 1);
        release_file(file);
    }
}

static void op_write(fuse_req_t req, fuse_ino_t id, const char *data, size_t size, off_t offset,
                     struct fuse_file_info *info)
{
    struct call call;
    call_begin(&call, req, id, NULL);
    call.request.lock_owner = info->lock_owner;
    call.interruptible.changes = true;
    int result = call.node->kind->write(handle_of(info), &call.request, offset,
                                        (struct slice){data, size}, &call.err);
    if (call_end(&call, result))
        fuse_reply_write(req, size);
}

static void run_on_handle(fuse_req_t req, fuse_ino_t id, const struct fuse_file_info *info,
                          int (*handler)(struct handle *, const struct request *, struct error *))
{
    struct call call;
    call_begin(&call, req, id, NULL);
    call.request.lock_owner = info->lock_owner;
    call.interruptible.changes = true;
    call_end_with_status(&call, handler ? handler(handle_of(info), &call.request, &call.err) : 0);
}

static void op_flush(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *info)
{
    run_on_handle(req, id, info, call_node(req, id)->kind->flush);
}

static void op_fsync(fuse_req_t req, fuse_ino_t id, int data_only, struct fuse_file_info *info)
{
    (void)data_only;
    run_on_handle(req, id, info, call_node(req, id)->kind->fsync);
}

static void op_ioctl(fuse_req_t req, fuse_ino_t id, unsigned command, void *address,
                     struct fuse_file_info *info, unsigned flags, const void *message, size_t size,
                     size_t reply_size)
{
    (void)address, (void)flags, (void)reply_size;
    const struct node_kind *kind = call_node(req, id)->kind;
    if (!kind->control) {
        fuse_reply_err(req, ENOTTY);
        return;
    }
    struct call call;
    call_begin(&call, req, id, NULL);
    call.interruptible.changes = true;
    if (call_end(&call,
                 kind->control(handle_of(info), command, (struct slice){message, size}, &call.err)))
        fuse_reply_ioctl(req, 0, NULL, 0);
}

static void op_release(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *info)
{
    (void)id;
    release_file((struct open_file *)handle_of(info));
    fuse_reply_err(req, 0);
}

void file_operations(struct fuse_lowlevel_ops *ops)
{
    ops->open = op_open;
    ops->create = op_create;
    read_operations(ops);
    ops->write = op_write;
    ops->flush = op_flush;
    ops->fsync = op_fsync;
    ops->ioctl = op_ioctl;
    ops->release = op_release;
}
