#include "fs/kernel/session.h"

#include <semaphore.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "base/log.h"
#include "fs/commit/commit.h"
#include "fs/kernel/amend.h"
#include "fs/kernel/call.h"
#include "fs/kernel/mount_point.h"
#include "fs/kernel/passthrough.h"

#define MAX_BACKGROUND_REQUESTS 128

struct session {
    struct kernel_link link;
    struct mount *mount;
    pthread_t serving_thread;
    atomic_bool ended;
};

/* Posted by a signal, and when the loop ends by itself. */
static sem_t stop_wanted;

static void on_stop_signal(int number)
{
    (void)number;
    int saved = errno;
    sem_post(&stop_wanted);
    errno = saved;
}

static void on_wake_signal(int number)
{
    (void)number;
}

static void catch_signals(void)
{
    sem_init(&stop_wanted, 0, 0);
    const struct sigaction stop = {.sa_handler = on_stop_signal, .sa_flags = SA_RESTART};
    struct sigaction hangup;
    sigaction(SIGTERM, &stop, NULL);
    sigaction(SIGINT, &stop, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* else nohup */
        sigaction(SIGHUP, &stop, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_wake_signal}, NULL);
}

static bool wants_passthrough(const struct options *options)
{
    return geteuid() == 0 && !options->no_passthrough;
}

static void op_init(void *data, struct fuse_conn_info *connection)
{
    const struct kernel_link *link = data;
    const struct options *options = link->root->table->mount->options;
    /* Each link's target is fixed: another target is another inode. */
    connection->want |= connection->capable & (FUSE_CAP_SPLICE_WRITE | FUSE_CAP_CACHE_SYMLINKS);
    connection->max_background = MAX_BACKGROUND_REQUESTS;
    connection->max_read = (unsigned)options->max_read;
#if LIBFUSE_AT_LEAST(17)
    unsigned passthrough = wants_passthrough(options) ? FUSE_CAP_PASSTHROUGH : 0;
    connection->want |= connection->capable & (FUSE_CAP_PARALLEL_DIROPS | passthrough);
#else
    amend_handshake(wants_passthrough(options));
#endif
    link->on_ready(link->context);
}

static void log_from_libfuse(enum fuse_log_level level, const char *format, va_list arguments)
{
    (void)level;
    char text[1024];
    vsnprintf(text, sizeof(text), format, arguments);
    log_info("%.*s", SLICE_ARGS(slice_trim(slice_of(text))));
}

/* Of an option given twice, the later counts. */
static char *libfuse_options(const struct mount *mount)
{
    const struct options *options = mount->options;
    SCOPED(strings_free) struct strings all = {0};
    strings_add(&all, "subtype=bergfs");
    strings_add_owned(&all, mem_printf("fsname=%s", catalog_identity(mount->catalog)));
    strings_add_all(&all, &options->fuse);
    if (options->read_only)
        strings_add(&all, "ro");
    if (options->no_atime)
        strings_add(&all, "noatime");
    if (options->shared)
        strings_add(&all, "default_permissions");
    if (options->max_read)
        strings_add_owned(&all, mem_printf("max_read=%lld", (long long)options->max_read));
    char *text = NULL;
    for (size_t i = 0; i < all.count; i++)
        fuse_opt_add_opt_escaped(&text, all.items[i]);
    return text;
}

struct session *session_mount(struct node *root, void (*on_ready)(void *context), void *context,
                              struct error *err)
{
    struct fuse_lowlevel_ops ops = {.init = op_init};
    name_operations(&ops);
    file_operations(&ops);
    directory_operations(&ops);
    fuse_set_log_func(log_from_libfuse);

    AUTO(free) struct session *session = NEW(struct session);
    session->link = (struct kernel_link){.root = root, .on_ready = on_ready, .context = context};
    session->mount = root->table->mount;
    AUTO(free) char *options = libfuse_options(session->mount);
    char *words[] = {"bergfs", "-o", options};
    struct fuse_args arguments = FUSE_ARGS_INIT(COUNT_OF(words), words);
    session->link.fuse = fuse_session_new(&arguments, &ops, sizeof(ops), &session->link);
    fuse_opt_free_args(&arguments);
    if (!session->link.fuse) {
        error_fill(err, EINVAL, "libfuse refused the options");
        return NULL;
    }
    const char *mount_point = session->mount->options->mount_point;
    catch_signals();
    if (fuse_session_mount(session->link.fuse, mount_point) != 0) {
        fuse_session_destroy(session->link.fuse);
        error_fill(err, EIO, "cannot mount on %s", mount_point);
        return NULL;
    }
    mount_point_identify(mount_point);
    bool can_pass_through = amend_attach(session->link.fuse) || LIBFUSE_AT_LEAST(17);
    if (can_pass_through && wants_passthrough(session->mount->options))
        passthrough_enable(fuse_session_fd(session->link.fuse));
    return TAKE(session);
}

static void *stop_when_wanted(void *context)
{
    struct session *session = context;
    while (sem_wait(&stop_wanted) < 0)
        continue;
    if (session->ended)
        return NULL;
    log_info("stopping: finishing the commits under way");
    commit_drain(session->mount);
    interruptible_cancel_all();
    /* The loop sleeps until a signal wakes it, and may miss one that comes too early. */
    while (!session->ended) {
        fuse_session_exit(session->link.fuse);
        pthread_kill(session->serving_thread, SIGUSR1);
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    }
    return NULL;
}

static int run_loop(struct session *session)
{
    const struct options *options = session->mount->options;
    unsigned idle = (unsigned)MIN(options->max_idle_threads, options->max_threads);
#if LIBFUSE_AT_LEAST(12)
    struct fuse_loop_config *config = fuse_loop_cfg_create();
    if (!config)
        return -ENOMEM;
    fuse_loop_cfg_set_clone_fd(config, options->clone_fd);
    fuse_loop_cfg_set_max_threads(config, (unsigned)options->max_threads);
    fuse_loop_cfg_set_idle_threads(config, idle);
    int result = fuse_session_loop_mt(session->link.fuse, config);
    fuse_loop_cfg_destroy(config);
    return result;
#else
    struct fuse_loop_config config = {.clone_fd = options->clone_fd, .max_idle_threads = idle};
    return fuse_session_loop_mt(session->link.fuse, &config);
#endif
}

int session_serve(struct session *session, struct error *err)
{
    pthread_t stopper;
    session->serving_thread = pthread_self();
    if (!thread_start(&stopper, stop_when_wanted, session))
        return error_set(err, EAGAIN, "cannot start a thread");
    int result = run_loop(session);
    session->ended = true;
    sem_post(&stop_wanted);
    pthread_join(stopper, NULL);
    /* First, so that a file which was never closed commits nothing. */
    commit_drain(session->mount);
    files_release_all();
    directories_release_all();
    if (result < 0)
        return error_set(err, -result, "the connection to the kernel failed: %s",
                         strerror(-result));
    return 0;
}

void session_close(struct session *session)
{
    fuse_session_unmount(session->link.fuse);
    fuse_session_destroy(session->link.fuse);
    node_forget_all();
    free(session);
}

const char *session_library_version(void)
{
    return fuse_pkgversion();
}
