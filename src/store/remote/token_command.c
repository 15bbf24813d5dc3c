/* Runs a program that prints credentials. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/limits.h"
#include "store/remote/token_service.h"

#define PATIENCE_MS 60000

/* In a process group of its own, so that its children can be ended with it. Gives an errno. */
static int spawn(const char *command, int output, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 34)
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
#endif

    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETPGROUP);

    char *arguments[] = {"sh", "-c", (char *)command, NULL};
    int code = posix_spawn(pid, "/bin/sh", &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

/* Reads until the process has exited and the pipe is empty. */
static int collect(pid_t pid, const char *source, int input, struct buffer *output, int *status,
                   struct error *err)
{
    int64_t deadline = clock_monotonic_ms() + PATIENCE_MS;
    struct pollfd watch = {.fd = input, .events = POLLIN};
    for (bool exited = false;;) {
        exited = exited || waitpid(pid, status, WNOHANG) != 0;
        if (poll(&watch, 1, exited ? 0 : watch.fd < 0 ? 1 : CANCEL_POLL_MS) > 0) {
            ssize_t size = read(input, buffer_reserve(output, 4 * KIB), 4 * KIB);
            if (size > 0)
                output->size += (size_t)size;
            else
                watch.fd = -1;
        } else if (exited) {
            return 0;
        }
        int result = cancel_check(err);
        if (output->size > MIB || clock_monotonic_ms() > deadline)
            result = error_set(err, EACCES, "%s did not finish", source);
        if (result < 0) {
            if (!exited && kill(-pid, SIGKILL) == 0)
                waitpid(pid, status, 0);
            return -1;
        }
    }
}

int token_command_run(const char *command, const char *source, struct buffer *output,
                      struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(err, "cannot run %s", source);
    SCOPED(file_close) int input = ends[0];
    pid_t pid;
    int code = spawn(command, ends[1], &pid);
    close(ends[1]);
    if (code)
        return error_set(err, EACCES, "cannot run %s: %s", source, strerror(code));

    int status = 0;
    if (collect(pid, source, input, output, &status, err) < 0)
        return -1;
    if (status)
        return error_set(err, EACCES, "%s failed with status %d", source,
                         WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    return 0;
}
