#include "fs/proc/process.h"

#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/limits.h"
#include "fs/proc/proc_file.h"

enum { STATM_CODE = 4 }; /* a field of /proc/<pid>/statm, as proc(5) numbers them */
/* Bits of STAT_FLAGS. */
enum { TASK_EXITING = 0x4, TASK_SIGNALED = 0x400 };

static struct reused_file reused_statm = REUSED_FILE("statm");

static bool read_reused(struct reused_file *reused, pid_t thread, struct proc_text *out)
{
    int fd = reused_take(reused, thread);
    bool has_text = proc_read_open(fd, out);
    if (!has_text) {
        file_close(&fd);
        fd = proc_open(thread, reused->name);
        has_text = proc_read_open(fd, out);
    }
    reused_put_back(reused, thread, fd);
    return has_text;
}

void pid_list_free(struct pid_list *list)
{
    free(list->pids.items);
    *list = (struct pid_list){0};
}

static size_t place_in(const struct pid_list *list, pid_t pid)
{
    size_t place = 0;
    while (place < list->pids.count && list->pids.items[place] != pid)
        place++;
    return place;
}

bool pid_list_has(const struct pid_list *list, pid_t pid)
{
    return place_in(list, pid) < list->pids.count;
}

void pid_list_set(struct pid_list *list, pid_t pid, bool is_member)
{
    size_t place = place_in(list, pid);
    if (is_member && place == list->pids.count)
        VECTOR_PUSH(&list->pids, pid);
    else if (!is_member && place < list->pids.count)
        list->pids.items[place] = list->pids.items[--list->pids.count];
}

bool process_view_is_own(void)
{
    char target[16] = "";
    return readlink("/proc/self", target, sizeof(target) - 1) > 0 &&
           strtol(target, NULL, 10) == getpid();
}

/* Signal 0 is not sent. */
bool process_leads(pid_t pid)
{
    return syscall(SYS_tgkill, pid, pid, 0) == 0 || errno == EPERM;
}

pid_t process_of_thread(pid_t thread)
{
    struct proc_text status;
    if (thread <= 0 || process_leads(thread) || !proc_read(thread, "status", &status))
        return thread;
    return (pid_t)proc_number_after(&status, "\nTgid:");
}

pid_t process_parent(pid_t process)
{
    struct proc_text status;
    return proc_read(process, "status", &status) ? (pid_t)proc_number_after(&status, "\nPPid:")
                                                 : -1;
}

void process_name(pid_t thread, char out[static 16])
{
    struct proc_text comm;
    proc_read(thread, "comm", &comm);
    snprintf(out, 16, "%.*s", (int)MIN(strcspn(comm.text, "\n"), 15), comm.text);
}

void process_first_argument(pid_t thread, char out[static 16])
{
    struct proc_text arguments = {0};
    proc_read(thread, "cmdline", &arguments);
    size_t start = MIN(strlen(arguments.text) + 1, sizeof(arguments.text) - 1);
    snprintf(out, 16, "%.15s", arguments.text + start);
}

static uint64_t signal_set(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    return line ? strtoull(line + strlen(label), NULL, 16) : 0;
}

bool process_pending_signals(pid_t thread, struct pending_signals *out)
{
    AUTO(free) char *path = mem_printf("/proc/%d/status", thread);
    SCOPED(buffer_free) struct buffer text = {0};
    if (!thread || file_read_all(path, MIB, &text, &(struct error){0}) < 0)
        return false;
    const char *status = buffer_text(&text);
    out->handled = signal_set(status, "\nSigCgt:") | signal_set(status, "\nSigIgn:");
    out->pending = (signal_set(status, "\nSigPnd:") | signal_set(status, "\nShdPnd:")) &
                   ~signal_set(status, "\nSigBlk:");
    return true;
}

/* A process gives up its memory just before its files, and exec closes files before it has code. */
enum process_phase process_phase(pid_t thread)
{
    struct proc_text statm;
    if (!read_reused(&reused_statm, thread, &statm))
        return PROCESS_UNCLEAR;
    if (text_starts_with(statm.text, "0 "))
        return PROCESS_EXITING;
    char *rest = statm.text;
    int64_t pages = 0;
    for (int field = 1; field <= STATM_CODE; field++)
        pages = strtoll(rest, &rest, 10);
    return pages ? PROCESS_RUNNING : PROCESS_UNCLEAR;
}

bool process_is_failing(pid_t thread, struct ending *how)
{
    /* `stat` waits for a process that is in exec, which one without memory is not. */
    struct proc_text stat;
    if (process_phase(thread) != PROCESS_EXITING || !proc_read(thread, "stat", &stat))
        return false;
    int64_t flags = proc_stat_number(&stat, STAT_FLAGS);
    bool is_over =
        *proc_stat_field(&stat, STAT_STATE) == 'Z' && proc_stat_number(&stat, STAT_THREADS) <= 1;
    if (!(flags & TASK_EXITING) || is_over)
        return false;
    int code = (int)proc_stat_number(&stat, STAT_EXIT_CODE);
    *how = (struct ending){WIFSIGNALED(code) ? WTERMSIG(code) : 0, WEXITSTATUS(code)};
    /* Another user's code reads as 0. The flag is also set on threads that a plain exit ends. */
    if (!code && (flags & TASK_SIGNALED) && kill(thread, 0) < 0 && errno == EPERM &&
        process_leads(thread))
        how->signal = -1;
    return how->signal || how->status;
}
