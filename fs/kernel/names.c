/* Requests about names and attributes. */
#include <unistd.h>

#include "base/limits.h"
#include "fs/kernel/call.h"

#define STATFS_BLOCK_SIZE 4096

/* Ends a call that found or made `child`, which is NULL if it failed. */
static void end_with_entry(struct call *call, struct node *child)
{
    struct fuse_entry_param entry;
    int result = child ? describe_entry(child, &call->request, &entry, &call->err) : -1;
    if (result < 0)
        node_unref(child);
    if (call_end(call, result) && fuse_reply_entry(call->req, &entry) != 0)
        node_forget(child, 1);
}

/*
 * sendfile stops at the size that the kernel holds, so a guess must not become that. The kernel
 * passes on, but does not keep, an answer that is older than an invalidation. One of attributes
 * alone takes no lock that a request could hold.
 */
static void keep_from_kernel(const struct call *call)
{
    const struct kernel_link *link = fuse_req_userdata(call->req);
    fuse_lowlevel_notify_inval_inode(link->fuse, (uintptr_t)call->node, -1, 0);
}

static void end_with_attributes(struct call *call, int result)
{
    struct description description = {0};
    if (result == 0)
        result = describe_node(call->node, &call->request, &description, &call->err);
    if (description.size_is_guess)
        keep_from_kernel(call);
    if (call_end(call, result))
        fuse_reply_attr(call->req, &description.status, description.cache_seconds);
}

static void op_lookup(fuse_req_t req, fuse_ino_t id, const char *name)
{
    struct call call;
    call_begin(&call, req, id, name);
    const struct node_kind *kind = call.node->kind;
    if (node_check_current(call.node, &call.err) < 0)
        end_with_entry(&call, NULL);
    else
        end_with_entry(&call, kind->lookup ? kind->lookup(call.node, &call.request, name, &call.err)
                                           : error_absent(&call.err));
}

static void op_forget(fuse_req_t req, fuse_ino_t id, uint64_t lookups)
{
    node_forget(call_node(req, id), lookups);
    fuse_reply_none(req);
}

static void op_forget_multi(fuse_req_t req, size_t count, struct fuse_forget_data *forgets)
{
    for (size_t i = 0; i < count; i++)
        node_forget(call_node(req, forgets[i].ino), forgets[i].nlookup);
    fuse_reply_none(req);
}

static void op_getattr(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    if (call_refuse_provisional(req, id))
        return;
    struct call call;
    call_begin(&call, req, id, NULL);
    call.request.is_stat = true;
    call.request.is_seek = file;
    end_with_attributes(&call, 0);
}

static void op_setattr(fuse_req_t req, fuse_ino_t id, struct stat *wanted, int changes,
                       struct fuse_file_info *file)
{
    if (call_refuse_provisional(req, id))
        return;
    struct call call;
    call_begin(&call, req, id, NULL);
    const struct node_kind *kind = call.node->kind;
    struct handle *handle = file && S_ISREG(kind->mode) ? (struct handle *)file->fh : NULL;
    int64_t size = changes & FUSE_SET_ATTR_SIZE ? wanted->st_size : -1;
    int result = call_check_change(&call, kind->setattr);
    if (result == 0)
        result = kind->setattr(call.node, &call.request, handle, size, &call.err);
    end_with_attributes(&call, result);
}

/* Asked only where the kernel does not check modes itself, so the caller is the mounting user. */
static void op_access(fuse_req_t req, fuse_ino_t id, int wanted)
{
    if (call_refuse_provisional(req, id))
        return;
    const struct node *node = call_node(req, id);
    if (wanted & W_OK && node->table->mount->options->read_only)
        fuse_reply_err(req, EROFS);
    else
        fuse_reply_err(req, wanted & ~(int)(node->kind->mode >> 6) & (W_OK | X_OK) ? EACCES : 0);
}

static void op_readlink(fuse_req_t req, fuse_ino_t id)
{
    struct call call;
    call_begin(&call, req, id, NULL);
    SCOPED(buffer_free) struct buffer target = {0};
    int result = node_check_current(call.node, &call.err);
    if (call_end(&call, result < 0 ? -1 : call.node->kind->readlink(call.node, &target, &call.err)))
        fuse_reply_readlink(req, buffer_text(&target));
}

static void op_mkdir(fuse_req_t req, fuse_ino_t id, const char *name, mode_t mode)
{
    (void)mode;
    struct call call;
    call_begin(&call, req, id, name);
    const struct node_kind *kind = call.node->kind;
    bool allowed = call_check_change(&call, kind->mkdir) == 0;
    end_with_entry(&call, allowed ? kind->mkdir(call.node, &call.request, name, &call.err) : NULL);
}

static void op_symlink(fuse_req_t req, const char *target, fuse_ino_t id, const char *name)
{
    struct call call;
    call_begin(&call, req, id, name);
    const struct node_kind *kind = call.node->kind;
    struct node *link = NULL;
    if (call_check_change(&call, kind->symlink) == 0)
        link = kind->symlink(call.node, &call.request, name, target, &call.err);
    end_with_entry(&call, link);
}

static void remove_entry(fuse_req_t req, fuse_ino_t id, const char *name,
                         int (*handler)(struct node *, const struct request *, const char *,
                                        struct error *))
{
    struct call call;
    call_begin(&call, req, id, name);
    int result = call_check_change(&call, handler);
    if (result == 0)
        result = handler(call.node, &call.request, name, &call.err);
    call_end_with_status(&call, result);
}

static void op_unlink(fuse_req_t req, fuse_ino_t id, const char *name)
{
    remove_entry(req, id, name, call_node(req, id)->kind->unlink);
}

static void op_rmdir(fuse_req_t req, fuse_ino_t id, const char *name)
{
    remove_entry(req, id, name, call_node(req, id)->kind->rmdir);
}

static void op_rename(fuse_req_t req, fuse_ino_t id, const char *name, fuse_ino_t new_id,
                      const char *new_name, unsigned flags)
{
    struct call call;
    call_begin(&call, req, id, name);
    const struct node_kind *kind = call.node->kind;
    int result = call_check_change(&call, kind->rename);
    if (result == 0 && flags & ~(unsigned)RENAME_NOREPLACE)
        result = error_set(&call.err, EINVAL, "names cannot be exchanged");
    if (result == 0)
        result = node_check_current(call_node(req, new_id), &call.err);
    if (result == 0)
        result = kind->rename(call.node, &call.request, name, call_node(req, new_id), new_name,
                              flags & RENAME_NOREPLACE, &call.err);
    call_end_with_status(&call, result);
}

static void refuse_new_name(fuse_req_t req, fuse_ino_t id, const char *name)
{
    struct call call;
    call_begin(&call, req, id, name);
    call_end_with_status(&call, call_check_change(&call, false));
}

static void op_mknod(fuse_req_t req, fuse_ino_t id, const char *name, mode_t mode, dev_t device)
{
    (void)mode, (void)device;
    refuse_new_name(req, id, name);
}

static void op_link(fuse_req_t req, fuse_ino_t id, fuse_ino_t new_id, const char *new_name)
{
    (void)id;
    refuse_new_name(req, new_id, new_name);
}

/* A store has no size. Programs that check for room are told how much one input may hold. */
static void op_statfs(fuse_req_t req, fuse_ino_t id)
{
    const fsblkcnt_t blocks = LIMIT_STAGED_BYTES / STATFS_BLOCK_SIZE;
    bool read_only = call_node(req, id)->table->mount->options->read_only;
    const struct statvfs status = {
        .f_bsize = STATFS_BLOCK_SIZE,
        .f_frsize = STATFS_BLOCK_SIZE,
        .f_blocks = blocks,
        .f_bfree = blocks,
        .f_bavail = read_only ? 0 : blocks,
        .f_namemax = 255,
    };
    fuse_reply_statfs(req, &status);
}

void name_operations(struct fuse_lowlevel_ops *ops)
{
    ops->lookup = op_lookup;
    ops->forget = op_forget;
    ops->forget_multi = op_forget_multi;
    ops->getattr = op_getattr;
    ops->setattr = op_setattr;
    ops->access = op_access;
    ops->readlink = op_readlink;
    ops->mkdir = op_mkdir;
    ops->symlink = op_symlink;
    ops->unlink = op_unlink;
    ops->rmdir = op_rmdir;
    ops->rename = op_rename;
    ops->mknod = op_mknod;
    ops->link = op_link;
    ops->statfs = op_statfs;
}
