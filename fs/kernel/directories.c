/* Requests about open directories. */
#include "base/metrics.h"
#include "fs/kernel/call.h"

#define LISTINGS_GAUGE "bergfs_open_directories"

/* The kernel reads an open directory from one thread at a time. */
struct open_directory {
    LIST_ENTRY(open_directory) link;
    struct listing names;
    bool filled;
    /* Where the last read ended. Offsets count entries, as the kernel's cache of them needs. */
    size_t next_index, next_byte;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, open_directory) listings = LIST_HEAD_INITIALIZER(listings);

static int fill_listing(struct open_directory *dir, struct call *call)
{
    struct node *directory = call->node;
    struct error *err = &call->err;
    dir->names.asker = call->request.pid;
    dir->names.entries.size = dir->names.count = dir->next_index = dir->next_byte = 0;
    listing_add(&dir->names, ".", S_IFDIR);
    listing_add(&dir->names, "..", S_IFDIR);
    dir->filled = !directory->kind->list || directory->kind->list(directory, &dir->names, err) == 0;
    return dir->filled ? 0 : error_as_damage(err);
}

static const char *next_name(const struct open_directory *dir)
{
    return dir->names.entries.data + dir->next_byte + 1;
}

static void advance(struct open_directory *dir)
{
    dir->next_byte += strlen(next_name(dir)) + 2;
    dir->next_index++;
}

static void seek_listing(struct open_directory *dir, size_t index)
{
    if (index < dir->next_index)
        dir->next_index = dir->next_byte = 0;
    while (dir->next_index < MIN(index, dir->names.count))
        advance(dir);
}

/* An entry that gets no inode here is looked up when it is needed, and any error told then. */
static void look_up_entry(struct call *call, const char *name, struct fuse_entry_param *entry)
{
    struct error ignored;
    struct fuse_entry_param found;
    struct node *child = call->node->kind->lookup(call->node, &call->request, name, &ignored);
    if (child && describe_entry(child, &call->request, &found, &ignored) == 0)
        *entry = found;
    else
        node_unref(child);
}

/* False if the reply is full. */
static bool add_next_entry(struct call *call, const struct open_directory *dir, bool plus,
                           struct buffer *reply, size_t limit)
{
    const char *name = next_name(dir);
    size_t size = plus ? fuse_add_direntry_plus(call->req, NULL, 0, name, NULL, 0)
                       : fuse_add_direntry(call->req, NULL, 0, name, NULL, 0);
    if (size > limit - reply->size)
        return false;
    struct fuse_entry_param entry = {
        .attr.st_mode = (mode_t)name[-1] << 12,
        .attr.st_ino = node_entry_number(call->node, name),
    };
    if (dir->next_index < 2)
        entry.attr.st_ino =
            (dir->next_index && call->node->parent ? call->node->parent : call->node)->number;
    else if (plus && call->node->kind->fixed_entries)
        look_up_entry(call, name, &entry);
    off_t next = (off_t)dir->next_index + 1;
    if (plus)
        fuse_add_direntry_plus(call->req, buffer_extend(reply, size), size, name, &entry, next);
    else
        fuse_add_direntry(call->req, buffer_extend(reply, size), size, name, &entry.attr, next);
    return true;
}

/*
 * The kernel asks for inodes (`plus`) at the start, and later only while the program is using
 * them. So `ls -f` of a million files makes a few hundred.
 */
static void read_directory(fuse_req_t req, fuse_ino_t id, size_t limit, off_t offset,
                           const struct fuse_file_info *info, bool plus)
{
    struct call call;
    call_begin(&call, req, id, NULL);
    struct open_directory *dir = (struct open_directory *)(uintptr_t)info->fh;
    SCOPED(buffer_free) struct buffer reply = {0};
    int result = offset == 0 || !dir->filled ? fill_listing(dir, &call) : 0;
    if (result == 0) {
        buffer_reserve(&reply, limit);
        seek_listing(dir, (size_t)offset);
        while (dir->next_index < dir->names.count &&
               add_next_entry(&call, dir, plus, &reply, limit))
            advance(dir);
    }
    /* A reply fails only when the mount is gone, and then all lookups are forgotten. */
    if (call_end(&call, result))
        fuse_reply_buf(req, reply.data, reply.size);
}

static void op_readdir(fuse_req_t req, fuse_ino_t id, size_t limit, off_t offset,
                       struct fuse_file_info *info)
{
    read_directory(req, id, limit, offset, info, false);
}

static void op_readdirplus(fuse_req_t req, fuse_ino_t id, size_t limit, off_t offset,
                           struct fuse_file_info *info)
{
    read_directory(req, id, limit, offset, info, true);
}

static void release_listing(struct open_directory *dir)
{
    buffer_free(&dir->names.entries);
    metrics_add(LISTINGS_GAUGE, -1);
    HOLD(&lock);
    LIST_REMOVE(dir, link);
    free(dir);
}

void directories_release_all(void)
{
    while (!LIST_EMPTY(&listings))
        release_listing(LIST_FIRST(&listings));
}

static void op_opendir(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *info)
{
    struct error err;
    if (node_check_current(call_node(req, id), &err) < 0) {
        fuse_reply_err(req, err.code);
        return;
    }
    struct open_directory *dir = NEW(struct open_directory);
    {
        HOLD(&lock);
        LIST_INSERT_HEAD(&listings, dir, link);
    }
    metrics_add(LISTINGS_GAUGE, 1);
    info->fh = (uintptr_t)dir;
    info->cache_readdir = info->keep_cache = call_node(req, id)->kind->fixed_entries;
    if (fuse_reply_open(req, info) != 0)
        release_listing(dir);
}

static void op_releasedir(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *info)
{
    (void)id;
    release_listing((struct open_directory *)(uintptr_t)info->fh);
    fuse_reply_err(req, 0);
}

void directory_operations(struct fuse_lowlevel_ops *ops)
{
    ops->opendir = op_opendir;
    ops->readdir = op_readdir;
    ops->readdirplus = op_readdirplus;
    ops->releasedir = op_releasedir;
}
