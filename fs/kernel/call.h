/* One request from the kernel, from its arrival to its one reply. */
#ifndef BERGFS_FS_KERNEL_CALL_H
#define BERGFS_FS_KERNEL_CALL_H

#include "fs/core/node.h"
#include "fs/kernel/interrupt.h"
#include "fs/kernel/libfuse.h"

struct call {
    fuse_req_t req;
    struct node *node; /* the kernel holds it until the reply */
    const char *name;  /* in that directory, or NULL */
    struct request request;
    struct interruptible interruptible;
    struct error err;
};

/* The session's user data. */
struct kernel_link {
    struct fuse_session *fuse;
    struct node *root;
    void (*on_ready)(void *context);
    void *context;
};

struct node *call_node(fuse_req_t req, fuse_ino_t id);
void call_begin(struct call *call, fuse_req_t req, fuse_ino_t id, const char *name);
/* True if the handler succeeded, and the caller is to reply. Else logs and replies the error. */
bool call_end(struct call *call, int result);
/* Ends a call whose reply is only a status. */
void call_end_with_status(struct call *call, int result);
/*
 * After `mv` the kernel keeps a table's inodes under the new name, though they stand for the old.
 * They give ESTALE, upon which it looks the whole path up again.
 */
int node_check_current(const struct node *node, struct error *err);
/* Answers the request if the node is provisional. */
bool call_refuse_provisional(fuse_req_t req, fuse_ino_t id);
/* That, and EROFS on a read-only mount, EACCES for a stranger, EPERM where the kind has no such
 * handler. */
int call_check_change(struct call *call, bool has_handler);

struct description {
    struct stat status;
    double cache_seconds;
    bool size_is_guess;
};

/* Asks the kind, and applies the mount's owner and umask. */
int describe_node(struct node *node, const struct request *request, struct description *out,
                  struct error *err);
/* The same as a directory entry. On success the reference has become one of the kernel's lookups.
 */
int describe_entry(struct node *node, const struct request *request, struct fuse_entry_param *entry,
                   struct error *err);

/* Each fills in its part of the table. */
void name_operations(struct fuse_lowlevel_ops *ops);
void file_operations(struct fuse_lowlevel_ops *ops);
void read_operations(struct fuse_lowlevel_ops *ops);
void directory_operations(struct fuse_lowlevel_ops *ops);
/* Of an open file. */
struct handle *handle_of(const struct fuse_file_info *info);
/* After the last request: closes what the kernel never did. */
void files_release_all(void);
void directories_release_all(void);

#endif
