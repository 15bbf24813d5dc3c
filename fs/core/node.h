/* Inodes, and the handlers that make up a kind of inode. No handler sees libfuse. */
#ifndef BERGFS_FS_CORE_NODE_H
#define BERGFS_FS_CORE_NODE_H

#include <sys/queue.h>
#include <sys/stat.h>

#include "fs/core/listing.h"
#include "fs/core/mount.h"
#include "fs/core/wait_queue.h"

/*
 * Who asks. A handler runs under a cancel token that fires when the caller is interrupted for
 * good (Ctrl-C, a kill), but not for a signal such as SIGCHLD.
 */
struct request {
    pid_t pid; /* a thread id; 0 from another PID namespace, and for release */
    uid_t uid;
    gid_t gid;
    uint64_t lock_owner; /* for flush, and for write where the kernel sends it; else 0 */
    bool is_stat;        /* for getattr: asked for itself, not as part of a lookup */
    bool is_seek;        /* for getattr: the kernel will act on the size itself, as for SEEK_END */
};

/* How long the kernel may go without asking again. */
enum cache_time {
    CACHE_NEVER,
    CACHE_IF_PINNED, /* briefly on a pinned mount, else never */
    CACHE_BRIEFLY,   /* for `refresh` */
    CACHE_FOREVER,
};

#define READ_ONLY_DIRECTORY (S_IFDIR | 0555)
#define READ_ONLY_FILE (S_IFREG | 0444)

/* Before getattr: the kind's mode and cache time, size 0 and the node's time. */
struct attributes {
    mode_t mode;
    int64_t size, modified_ms;
    enum cache_time cache;
    bool size_is_guess; /* so only the caller hears it, and the kernel keeps the one that it has */
    /* For du. What is not stored counts as one block, and what has many names is counted once. */
    bool is_rendered, has_many_names;
    bool wants_large_reads;
};

/* A kind with state of its own puts this first in a larger struct. */
struct node {
    const struct node_kind *kind;
    struct mounted_table *table; /* the parent's, unless set otherwise */
    struct node *parent;         /* referenced; NULL for the root */
    char *name;                  /* when it was made: a rename does not change it */
    uint64_t number;             /* st_ino, which /proc/<pid>/fdinfo shows too */
    int64_t modified_ms;         /* the parent's, unless set otherwise */
    unsigned generation;         /* of `table`, when the way to it was looked up */
    /*
     * It was given out for a name that does not exist, and stands only for an open for writing.
     * Any other request about it gets ESTALE, upon which the kernel looks the name up again.
     */
    atomic_bool is_provisional;
    /* Private, under the lock of the inode table. */
    uint64_t references; /* the daemon's own, and one for all of the kernel's lookups */
    uint64_t lookups;
    LIST_ENTRY(node) known; /* while the kernel has lookups */
    struct slice key;       /* empty unless shared */
};

/* An open file. It keeps its node alive. */
struct handle {
    struct node *node;
    int flags;   /* of open(2); O_TRUNC arrives here, with no setattr */
    void *state; /* the kind's */
    /* For open and create to set. */
    bool direct_io, keep_cache;
    bool is_stream;     /* it cannot seek */
    bool may_be_longer; /* than getattr said last */
    /* -1, or a local file with the same bytes that the kernel may read itself. All handles or none.
     */
    int stored_fd;
};

/* The answer to a read: `size` bytes from `fd`, or else `bytes`. Fewer than asked mean the end. */
struct read_reply {
    struct buffer bytes; /* freed after the reply, by when the handle may be gone */
    size_t size;
    int fd; /* -1, or one that lives as long as the handle */
    int64_t fd_offset;
    bool past_end;           /* the read starts beyond the end, not just at it */
    struct wait_ticket wait; /* if it has a queue: no answer yet, so ask again when that is woken */
    bool fills_page_cache;   /* set by the dispatcher: the kernel reads, as for sendfile or mmap */
};

/*
 * Handlers run on many threads at once and return 0, or -1 (NULL) with the error filled in. The
 * dispatcher replies, and logs each failure for .bergfs/errors, but for EINTR and those made by
 * error_absent; it tells the caller's terminal of the same. It never passes on ENOSYS. Any handler
 * may be NULL: then a change is EROFS or EPERM, and open, flush, fsync and release succeed. A node
 * that a handler returns is a new reference, which the dispatcher takes over.
 */
struct node_kind {
    size_t size; /* of the struct that starts with the node; 0 for a bare node */
    /* The type and the widest permissions (0777, 0666, 0555, 0444); the mount's umask applies. */
    mode_t mode;
    enum cache_time name_cache, attribute_cache;
    /* A directory that never changes: the kernel keeps its listing, and may get inodes with it. */
    bool fixed_entries;
    bool needs_no_descriptor; /* so it can be opened when the daemon is short of them */

    int (*getattr)(struct node *node, const struct request *request, struct attributes *out,
                   struct error *err);
    /* `size` is -1 unless it changes; modes, owners and times are dropped. `handle` may be NULL. */
    int (*setattr)(struct node *node, const struct request *request, struct handle *handle,
                   int64_t size, struct error *err);
    int (*readlink)(struct node *node, struct buffer *target, struct error *err);
    /* The last reference went. Frees what the kind added; no lock is held. */
    void (*destroy)(struct node *node);

    /* Directories. */
    struct node *(*lookup)(struct node *directory, const struct request *request, const char *name,
                           struct error *err);
    int (*list)(struct node *directory, struct listing *listing, struct error *err);
    /* Makes and opens a file: open is not called, and `handle->node` is set afterwards. */
    struct node *(*create)(struct node *directory, const struct request *request, const char *name,
                           struct handle *handle, struct error *err);
    struct node *(*mkdir)(struct node *directory, const struct request *request, const char *name,
                          struct error *err);
    struct node *(*symlink)(struct node *directory, const struct request *request, const char *name,
                            const char *target, struct error *err);
    int (*unlink)(struct node *directory, const struct request *request, const char *name,
                  struct error *err);
    int (*rmdir)(struct node *directory, const struct request *request, const char *name,
                 struct error *err);
    /* Of the directory that the name leaves. `new_directory` may be of any kind and table. */
    int (*rename)(struct node *directory, const struct request *request, const char *name,
                  struct node *new_directory, const char *new_name, bool no_replace,
                  struct error *err);

    /* Files. Opening for writing is refused unless the kind has `write`. */
    int (*open)(struct handle *handle, const struct request *request, struct error *err);
    int (*read)(struct handle *handle, int64_t offset, size_t size, struct read_reply *reply,
                struct error *err);
    /* All of it or nothing. */
    int (*write)(struct handle *handle, const struct request *request, int64_t offset,
                 struct slice bytes, struct error *err);
    int (*flush)(struct handle *handle, const struct request *request, struct error *err);
    int (*fsync)(struct handle *handle, const struct request *request, struct error *err);
    /* An ioctl that sends a message. One that it does not know is ENOTTY, with no sentence. */
    int (*control)(struct handle *handle, unsigned command, struct slice message,
                   struct error *err);
    /* Once for each open or create that succeeded, at the latest when the mount ends. */
    void (*release)(struct handle *handle);
};

/*
 * A zeroed node with one reference. It is a fresh inode with a random number: returned from every
 * lookup, with CACHE_NEVER, it gives each opener an inode of its own.
 */
struct node *node_new(const struct node_kind *kind, struct node *parent, const char *name);
/*
 * Makes a new node the one inode for its parent, name, kind and `variant` (may be NULL), with a
 * stable number. If there is one already, the new node is destroyed and that one is returned.
 */
struct node *node_share(struct node *node, const char *variant);
/* The same for a file that has several names, by a key that is unique in the mount. */
struct node *node_share_as(struct node *node, const char *key);
struct node *node_ref(struct node *node);
/* NULL if its last reference has gone, and its `destroy` has yet to return. */
struct node *node_try_ref(struct node *node);
void node_unref(struct node *node);
DEFINE_AUTO(node_unref)
/* Its path in the mount, allocated; with `name` (else NULL), that of an entry in it. */
char *node_path(const struct node *node, const char *name);
/* The number that node_share gives an entry of the directory. */
uint64_t node_entry_number(const struct node *directory, const char *name);

/* For the dispatcher. node_lend turns a reference into a lookup that the kernel holds. */
void node_lend(struct node *node);
void node_forget(struct node *node, uint64_t lookups);
void node_forget_all(void);

/* A plain "no such name", which is not logged. */
static inline struct node *error_absent(struct error *err)
{
    err->code = ENOENT;
    err->message[0] = '\0';
    return NULL;
}

/*
 * For a name that exists, though a stored file behind it does not. Programs take ENOENT to mean
 * that the name went away, and carry on without its rows.
 */
static inline int error_as_damage(struct error *err)
{
    if (err->code == ENOENT && err->message[0])
        err->code = EIO;
    return -1;
}

#endif
