/* A FUSE filesystem that takes files as commit/ does, and does nothing with them. */
#define FUSE_USE_VERSION 31
#include <errno.h>
#include <fuse_lowlevel.h>
#include <stdatomic.h>
#include <stddef.h>

static struct stat describe(fuse_ino_t id)
{
    return (struct stat){.st_ino = id,
                         .st_mode = id == FUSE_ROOT_ID ? S_IFDIR | 0777 : S_IFREG | 0666};
}

static void get_attributes(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    (void)file;
    struct stat status = describe(id);
    fuse_reply_attr(req, &status, 1e9);
}

static void look_up(fuse_req_t req, fuse_ino_t directory, const char *name)
{
    (void)directory, (void)name;
    fuse_reply_err(req, ENOENT);
}

static void create(fuse_req_t req, fuse_ino_t directory, const char *name, mode_t mode,
                   struct fuse_file_info *file)
{
    (void)directory, (void)name, (void)mode;
    static _Atomic fuse_ino_t last = FUSE_ROOT_ID;
    fuse_ino_t id = ++last;
    file->direct_io = 1;
    fuse_reply_create(req, &(struct fuse_entry_param){.ino = id, .attr = describe(id)}, file);
}

static void take(fuse_req_t req, fuse_ino_t id, const char *bytes, size_t size, off_t offset,
                 struct fuse_file_info *file)
{
    (void)id, (void)bytes, (void)offset, (void)file;
    fuse_reply_write(req, size);
}

static void flush(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    (void)id, (void)file;
    fuse_reply_err(req, 0);
}

int main(int argc, char **argv)
{
    const struct fuse_lowlevel_ops ops = {.getattr = get_attributes,
                                          .lookup = look_up,
                                          .create = create,
                                          .write = take,
                                          .flush = flush};
    struct fuse_args arguments = FUSE_ARGS_INIT(1, argv);
    struct fuse_session *session = fuse_session_new(&arguments, &ops, sizeof(ops), NULL);
    if (argc != 2 || !session || fuse_session_mount(session, argv[1]) != 0)
        return 1;
    return fuse_session_loop_mt(session, 0) != 0;
}
