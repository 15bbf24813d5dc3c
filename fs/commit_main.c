/* The bergfs-commit command: one transaction, with a verdict that a script can trust. */
#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/limits.h"
#include "base/lock.h"
#include "fs/commit/script_protocol.h"
#include "fs/proc/terminal.h"

#define PROGRESS_EVERY_MS 500
#define CLEAR_LINE "\r\033[K"

enum { EXIT_REFUSED = 1, EXIT_USAGE = 2, EXIT_CONFLICT = 3, EXIT_UNKNOWN = 4 };

static const char help[] =
    "Usage: bergfs-commit [-o OPTION,...] TABLE NAME [FILE... | -- COMMAND [ARG...]]\n"
    "\n"
    "Commits the files, the command's output or standard input to TABLE, a directory in\n"
    "a bergfs mount, once and only if all of it could be read. NAME is append, overwrite,\n"
    "upsert, delete, rollback, once/ID, or any other name under the table's commit/.\n"
    "\n"
    "  -o OPTION,...  options of the transaction; TABLE/commit/help lists them\n"
    "  -h, --help     show this text\n"
    "  -V, --version  show the version\n"
    "\n"
    "Prints the transaction's line of commit/results. Exit status:\n"
    "  0  committed, journaled or a duplicate   3  a conflict\n"
    "  1  refused, no input, or its source      4  the outcome is unknown\n"
    "     failed; nothing changed               2  wrong usage\n";

struct arguments {
    struct script_message begin;
    const char *table;
    char **files, **command; /* each ends with NULL; one at most is set */
};

struct client {
    int fd;
    _Atomic int64_t sent;
    atomic_bool committing;
    const char *file; /* that is being sent, where there are several */

    pthread_mutex_t lock; /* for the progress */
    pthread_cond_t ended;
    bool has_ended;
};

static void say(const char *subject, const char *sentence)
{
    AUTO(free)
    char *text = mem_printf("%s%s%s", subject ? subject : "", subject ? ": " : "", sentence);
    AUTO(free) char *shown = terminal_escape(text);
    fprintf(stderr, "bergfs-commit: %s\n", shown);
}

static int add_options(struct script_message *begin, const char *more, struct error *err)
{
    size_t used = strlen(begin->text), room = sizeof(begin->text) - used;
    if ((size_t)snprintf(begin->text + used, room, "%s%s", used ? "," : "", more) >= room)
        return error_set(err, EINVAL, "the options are too long");
    return 0;
}

/* 1 if there is nothing more to do. */
static int read_flags(struct arguments *out, int argc, char **argv, struct error *err)
{
    static const struct option long_flags[] = {
        {"help", no_argument, NULL, 'h'}, {"version", no_argument, NULL, 'V'}, {0}};
    const char *condition = NULL; /* it takes the rest of the text, so it goes last */
    opterr = 0;
    for (int flag; (flag = getopt_long(argc, argv, "+o:hV", long_flags, NULL)) != -1;) {
        if (flag == 'h' || flag == 'V') {
            fputs(flag == 'h' ? help : "bergfs-commit " PACKAGE_VERSION "\n", stdout);
            return 1;
        }
        if (flag != 'o')
            return error_set(err, EINVAL, "%s is unknown, or lacks its value", argv[optind - 1]);
        bool has_condition = text_starts_with(optarg, "where=") || strstr(optarg, ",where=");
        if (has_condition && condition)
            return error_set(err, EINVAL, "the option where is given twice");
        if (has_condition)
            condition = optarg;
        else if (add_options(&out->begin, optarg, err) < 0)
            return -1;
    }
    return condition ? add_options(&out->begin, condition, err) : 0;
}

static int read_arguments(struct arguments *out, int argc, char **argv, struct error *err)
{
    int result = read_flags(out, argc, argv, err);
    if (result)
        return result;
    char **words = argv + optind;
    if (argc - optind < 2 || text_equal(words[1], "--"))
        return error_set(err, EINVAL, "give a table and a name, such as append");
    out->table = words[0];
    if ((size_t)snprintf(out->begin.name, sizeof(out->begin.name), "%s", words[1]) >=
        sizeof(out->begin.name))
        return error_set(err, EINVAL, "the name is too long");
    if (text_equal(words[2], "--")) {
        out->command = words + 3;
        return *out->command ? 0 : error_set(err, EINVAL, "give a command after --");
    }
    for (char **file = words + 2; *file; file++)
        if (**file == '-' && (*file)[1])
            return error_set(
                err, EINVAL,
                "options come before the table, and files or a command after it, not both");
    out->files = words[2] ? words + 2 : NULL;
    return 0;
}

/* The transaction's line of results, or none. */
static void read_line(const struct client *client, struct buffer *out)
{
    ssize_t size;
    while ((size = pread(client->fd, buffer_reserve(out, MIB), MIB, (off_t)out->size)) > 0 &&
           out->data[(out->size += size) - 1] != '\n')
        continue;
}

static void draw_progress(const struct client *client, int64_t seconds)
{
    SCOPED(buffer_free) struct buffer line = {0};
    if (client->committing)
        read_line(client, &line);
    AUTO(json_free) struct json *state = json_parse(buffer_slice(&line), &(struct error){0});
    const char *progress = json_string(json_get(state, "progress"));
    AUTO(free) char *shown = terminal_escape(progress ? progress : "committing");
    fprintf(stderr, CLEAR_LINE "%.1f MB sent, %lld s%s%.50s", (double)client->sent / 1e6,
            (long long)seconds, client->committing ? ", " : "", client->committing ? shown : "");
}

static void *show_progress(void *context)
{
    struct client *client = context;
    int64_t began_ms = clock_monotonic_ms();
    bool has_drawn = false;
    HOLD(&client->lock);
    while (!client->has_ended) {
        if (lock_wait_ms(&client->ended, &client->lock, PROGRESS_EVERY_MS) || !client->sent)
            continue;
        draw_progress(client, (clock_monotonic_ms() - began_ms) / 1000);
        has_drawn = true;
    }
    if (has_drawn)
        fputs(CLEAR_LINE, stderr);
    return NULL;
}

static int send_message(const struct client *client, unsigned command,
                        const struct script_message *message, struct error *err)
{
    return ioctl(client->fd, command, message) < 0 ? error_errno(err, "the mount") : 0;
}

static int send_bytes(struct client *client, struct slice bytes, struct error *err)
{
    while (bytes.size) {
        ssize_t size = write(client->fd, bytes.data, bytes.size);
        if (size < 0)
            return error_errno(err, "the mount");
        client->sent += size;
        bytes = slice_after(bytes, size);
    }
    return 0;
}

static int send_all(struct client *client, int source, const char *name, struct error *err)
{
    static char piece[MIB];
    struct script_message next = {0};
    snprintf(next.name, sizeof(next.name), "%s", path_base_name(name));
    bool follows_another = client->sent;
    for (ssize_t size; (size = read(source, piece, sizeof(piece))) != 0; follows_another = false) {
        if (size < 0)
            return error_errno(err, "cannot read %s", name);
        if ((follows_another && send_message(client, SCRIPT_NEXT_FILE, &next, err) < 0) ||
            send_bytes(client, (struct slice){piece, size}, err) < 0)
            return -1;
    }
    return 0;
}

static int send_files(struct client *client, char **files, struct error *err)
{
    for (char **file = files; *file; file++) {
        SCOPED(file_close)
        int fd = text_equal(*file, "-") ? dup(STDIN_FILENO) : open(*file, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            return error_errno(err, "cannot open %s", *file);
        client->file = files[1] && !client->sent ? *file : NULL;
        if (send_all(client, fd, *file, err) < 0)
            return -1;
    }
    client->file = NULL;
    return 0;
}

static int start_command(char **command, int output, pid_t *child, struct error *err)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    int code = posix_spawnp(child, *command, &actions, NULL, command, environ);
    posix_spawn_file_actions_destroy(&actions);
    return code ? error_set(err, code, "cannot run %s: %s", *command, strerror(code)) : 0;
}

static int send_output(struct client *client, char **command, struct error *err)
{
    int ends[2], status;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(err, "cannot run %s", *command);
    SCOPED(file_close) int source = ends[0];
    fcntl(source, F_SETPIPE_SZ, (int)MIB);
    pid_t child;
    int started = start_command(command, ends[1], &child, err);
    close(ends[1]);
    if (started < 0)
        return -1;
    if (send_all(client, source, *command, err) < 0) {
        kill(child, SIGTERM);
        return -1;
    }
    if (waitpid(child, &status, 0) < 0)
        return error_errno(err, "cannot wait for %s", *command);
    if (WIFSIGNALED(status))
        return error_set(err, ECANCELED, "%s was killed by signal %d", *command, WTERMSIG(status));
    return status ? error_set(err, ECANCELED, "%s exited with status %d", *command,
                              WEXITSTATUS(status))
                  : 0;
}

static int transact(struct client *client, const struct arguments *arguments, struct error *err)
{
    if (send_message(client, SCRIPT_BEGIN, &arguments->begin, err) < 0)
        return err->code == ENOTTY
                   ? error_set(err, ENOTTY, "%s is not in a mount of this release of bergfs",
                               arguments->table)
                   : -1;
    int result = arguments->command ? send_output(client, arguments->command, err)
                 : arguments->files ? send_files(client, arguments->files, err)
                                    : send_all(client, STDIN_FILENO, "standard input", err);
    if (result == 0 && !client->sent)
        result = error_set(err, EINVAL, "the input is empty");
    struct script_message message = {0};
    client->committing = result == 0;
    if (result == 0)
        return send_message(client, SCRIPT_COMMIT, &message, err);
    snprintf(message.text, sizeof(message.text), "%s", err->message);
    send_message(client, SCRIPT_CANCEL, &message, &(struct error){0});
    return -1;
}

/* `failure` is NULL if it committed. */
static int report(const struct client *client, const struct error *failure)
{
    SCOPED(buffer_free) struct buffer line = {0};
    read_line(client, &line);
    AUTO(json_free) struct json *result = json_parse(buffer_slice(&line), &(struct error){0});
    const char *cause = json_string(json_get(result, "error"));
    const char *warning = json_string(json_get(result, "warning"));
    signal(SIGPIPE, SIG_IGN); /* the status must stay true, whoever listens */
    if (result)
        fputs(buffer_text(&line), stdout);
    if (warning)
        say("warning", warning);
    if (!failure)
        return EXIT_SUCCESS;
    if (client->committing && !result) {
        say("the outcome is unknown", failure->message);
        return EXIT_UNKNOWN;
    }
    say(cause && !strstr(cause, failure->message) ? client->file : NULL,
        cause ? cause : failure->message);
    if (result && failure->code == ETIMEDOUT && !text_equal(cause, failure->message))
        return EXIT_UNKNOWN;
    return result && failure->code == EBUSY ? EXIT_CONFLICT : EXIT_REFUSED;
}

/* Only a mount has this, so no file is ever made in a directory that was given by mistake. */
static int open_transaction(const char *table, struct error *err)
{
    AUTO(free) char *path = path_join(table, "commit/append");
    AUTO(free) char *once = path_join(table, "commit/once");
    if (access(once, F_OK) < 0)
        return error_errno(err, "%s is no writable table in a bergfs mount", table);
    SCOPED(file_close) int lowest = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    /* It must not pass for a standard descriptor that is closed. */
    int fd = lowest < 0 ? -1 : fcntl(lowest, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return fd < 0 ? error_errno(err, "cannot open %s", path) : fd;
}

int main(int argc, char **argv)
{
    static struct arguments arguments;
    struct error err;
    int parsed = read_arguments(&arguments, argc, argv, &err);
    if (parsed < 0) {
        say(NULL, err.message);
        fputs("Try `bergfs-commit --help`.\n", stderr);
    }
    if (parsed)
        return parsed < 0 ? EXIT_USAGE : EXIT_SUCCESS;
    signal(SIGCHLD, SIG_DFL);
    struct client client = {open_transaction(arguments.table, &err),
                            .lock = PTHREAD_MUTEX_INITIALIZER, .ended = PTHREAD_COND_INITIALIZER};
    if (client.fd < 0) {
        say(NULL, err.message);
        return EXIT_REFUSED;
    }
    pthread_t drawer;
    bool draws = isatty(STDERR_FILENO) &&
                 !isatty(arguments.files || arguments.command ? -1 : STDIN_FILENO) &&
                 thread_start(&drawer, show_progress, &client);
    int result = transact(&client, &arguments, &err);
    pthread_mutex_lock(&client.lock);
    client.has_ended = true;
    pthread_cond_signal(&client.ended);
    pthread_mutex_unlock(&client.lock);
    if (draws)
        pthread_join(drawer, NULL);
    return report(&client, result < 0 ? &err : NULL);
}
