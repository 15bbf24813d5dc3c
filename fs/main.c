/* The bergfs command: starts the daemon, and tells its caller how that went. */
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/pool.h"
#include "fs/commit/commit.h"
#include "fs/core/pin.h"
#include "fs/kernel/mount_point.h"
#include "fs/kernel/session.h"
#include "fs/proc/proc.h"
#include "fs/render/cache.h"
#include "fs/tree/tree.h"
#include "scan/request.h"

#define EXIT_USAGE 2

struct daemon {
    const struct options *options;
    int parent_fd; /* a byte written here lets the parent return; -1 in the foreground */
    atomic_bool ready;
};

/* Until now, the caller's terminal got the messages, and its Ctrl-C reached the daemon. */
static void leave_caller(struct daemon *daemon)
{
    setsid();
    SCOPED(file_close) int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; null >= 0 && fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    if (chdir("/") < 0 || write(daemon->parent_fd, "", 1) < 0)
        log_warning("cannot leave the caller: %s", strerror(errno));
    file_close(&daemon->parent_fd);
}

static void on_ready(void *context)
{
    struct daemon *daemon = context;
    daemon->ready = true;
    if (daemon->options->syslog || daemon->parent_fd >= 0)
        log_set_target(LOG_TO_SYSLOG);
    if (daemon->parent_fd >= 0)
        leave_caller(daemon);
}

static int serve(struct daemon *daemon, struct error *err)
{
    render_cache_set_size(daemon->options->cache_bytes / 2);
    row_filter_set_pruning(!daemon->options->no_pruning);
    AUTO(mount_close) struct mount *mount = mount_open(daemon->options, mountinfo_is_bergfs, err);
    if (!mount || (daemon->options->pinned && pin_mount(mount, err) < 0))
        return -1;
    AUTO(node_unref) struct node *root = tree_root(mount, err);
    if (!root || commit_start(mount, err) < 0)
        return -1;
    struct session *session = session_mount(root, on_ready, daemon, err);
    int result = session ? session_serve(session, err) : -1;
    if (result == 0 && !daemon->ready)
        result = error_set(err, EIO, "the mount ended before it could answer");
    commit_stop(mount);
    if (session)
        session_close(session);
    return result;
}

static void prepare_process(void)
{
    /* A closed standard descriptor would be reused, and then replaced on leaving the caller. */
    int fd;
    while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
        continue;
    file_close(&fd);

    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
#ifdef M_ARENA_MAX
    /* Requests land on any thread; with a heap for each, memory would far outgrow its budget. */
    mallopt(M_ARENA_MAX, (int)pool_cpu_count());
    /* Pages and batches come and go, and fresh memory costs a fault for every 4 KiB. */
    mallopt(M_MMAP_THRESHOLD, (int)(4 * MIB));
    mallopt(M_TRIM_THRESHOLD, (int)(4 * MIB));
    mallopt(M_TOP_PAD, (int)MIB);
#endif
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
}

static int wait_for_daemon(pid_t child, int child_fd)
{
    char byte;
    ssize_t size;
    while ((size = read(child_fd, &byte, 1)) < 0 && errno == EINTR)
        continue;
    if (size == 1)
        _exit(EXIT_SUCCESS); /* the caller waits, and the libraries have nothing to put away */
    int status = 0;
    waitpid(child, &status, 0);
    if (WIFSIGNALED(status))
        log_info("the daemon died while starting: %s", strsignal(WTERMSIG(status)));
    return EXIT_FAILURE;
}

/* Forks before any thread exists, so that the daemon does all of the work itself. */
static int start(struct options *options, struct error *err)
{
    struct daemon daemon = {.options = options, .parent_fd = -1};
    prepare_process();
    if (mount_point_prepare(options, err) < 0)
        return -1;
    if (!options->foreground) {
        int ends[2];
        pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
        if (child < 0)
            return error_errno(err, "cannot start the daemon");
        close(ends[child ? 1 : 0]);
        if (child)
            return wait_for_daemon(child, ends[0]);
        daemon.parent_fd = ends[1];
    }
    return serve(&daemon, err);
}

int main(int argc, char **argv)
{
    struct error err;
    SCOPED(options_free) struct options options = {0};
    if (options_parse(&options, argc, argv, &err) < 0) {
        fprintf(stderr, "bergfs: %s\nTry `bergfs --help`.\n", err.message);
        return EXIT_USAGE;
    }
    if (options.show_help) {
        options_print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (options.show_version) {
        printf("bergfs %s (libfuse %s)\n", PACKAGE_VERSION, session_library_version());
        return EXIT_SUCCESS;
    }
    int status = start(&options, &err);
    if (status < 0)
        log_info("%s", err.message);
    return status < 0 ? EXIT_FAILURE : status;
}
