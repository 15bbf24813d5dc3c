#include "fs/proc/pids.h"

#include <dirent.h>
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/limits.h"
#include "fs/proc/proc_file.h"

/* More than any kernel manages: it takes pid_max / this for the ids to come round. */
#define MOST_FORKS_PER_MS 1000
#define FORK_COUNT_LIFE_MS 1000
/* For more ids than this, listing /proc is cheaper than trying each. */
#define MOST_PROBES 65536
#define INIT_PID 1

static int last_pid_fd = -1;
static pid_t pid_max;

static void open_pid_sources(void)
{
    /* Each ends with the last id given out, but a container may fake the second. */
    last_pid_fd = proc_open_at(AT_FDCWD, "/proc/sys/kernel/ns_last_pid");
    if (last_pid_fd < 0)
        last_pid_fd = proc_open_at(AT_FDCWD, "/proc/loadavg");
    struct proc_text limit;
    proc_read_at(AT_FDCWD, "/proc/sys/kernel/pid_max", &limit);
    pid_max = (pid_t)strtol(limit.text, NULL, 10);
}

pid_t pid_last(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_pid_sources);
    struct proc_text last;
    proc_read_open(last_pid_fd, &last);
    const char *space = strrchr(last.text, ' ');
    return (pid_t)strtol(space ? space : last.text, NULL, 10);
}

/* Since the boot, threads included; 0 if that cannot be told. */
static int64_t count_forks(void)
{
    SCOPED(buffer_free) struct buffer text = {0};
    file_read_all("/proc/stat", 16 * MIB, &text, &(struct error){0});
    const char *line = strstr(buffer_text(&text), "\nprocesses ");
    return line ? strtoll(strchr(line, ' '), NULL, 10) : 0;
}

/* Going all the way round takes as many forks as there are free ids. */
static bool may_have_come_round(const struct pid_mark *from, const struct pid_mark *to)
{
    if (to->boot_ms - from->boot_ms < pid_max / MOST_FORKS_PER_MS)
        return false;
    struct proc_text load;
    proc_read_at(AT_FDCWD, "/proc/loadavg", &load);
    int64_t free_ids = pid_max - (int64_t)proc_number_after(&load, "/");
    int64_t forks = to->forks_ms == to->boot_ms ? to->forks : count_forks();
    return !from->forks || !forks || forks - from->forks >= free_ids / 2;
}

/* `stat` waits for a process that is in exec, so such a one is taken for new. */
static bool may_have_started_since(pid_t pid, int64_t boot_ms)
{
    struct proc_text stat;
    return process_phase(pid) == PROCESS_UNCLEAR || !proc_read(pid, "stat", &stat) ||
           proc_stat_number(&stat, STAT_START) >= boot_ms * sysconf(_SC_CLK_TCK) / 1000;
}

/* An orphan is adopted by one of its forebears, so its first older one is in `forebear`'s line. */
bool pid_may_descend_from(pid_t pid, pid_t forebear, struct lineage lineage)
{
    if (!may_have_started_since(pid, lineage.since_ms))
        return false;
    pid_t elder = process_parent(pid);
    while (elder > INIT_PID && elder != forebear && may_have_started_since(elder, lineage.since_ms))
        elder = process_parent(elder);
    if (elder == forebear || elder < 0)
        return true;
    if (!lineage.may_have_orphans)
        return false;
    if (elder <= INIT_PID)
        return true;
    while (forebear > 0 && forebear != elder)
        forebear = process_parent(forebear);
    return forebear != 0;
}

static bool list_by_start_time(int64_t boot_ms, struct pid_list *out)
{
    int fd = proc_open_at(AT_FDCWD, "/proc");
    DIR *proc = fd < 0 ? NULL : fdopendir(fd);
    if (!proc) {
        file_close(&fd);
        return false;
    }
    for (const struct dirent *entry; (entry = readdir(proc));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && may_have_started_since(pid, boot_ms))
            VECTOR_PUSH(&out->pids, pid);
    }
    closedir(proc);
    return true;
}

static bool list_between(const struct pid_mark *from, const struct pid_mark *to,
                         struct pid_list *out)
{
    int64_t count = to->last - from->last + (to->last < from->last ? pid_max : 0);
    if (!from->last || !to->last || count < 0 || count > MOST_PROBES ||
        may_have_come_round(from, to))
        return list_by_start_time(from->boot_ms, out);
    for (int64_t step = 1; step <= count; step++) {
        pid_t pid = (pid_t)((from->last + step) % MAX(pid_max, to->last + 1));
        if (pid)
            VECTOR_PUSH(&out->pids, pid);
    }
    return true;
}

int64_t pid_clock_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

bool pid_mark_move(struct pid_mark *mark, struct pid_list *out)
{
    struct pid_mark to = *mark;
    to.boot_ms = pid_clock_ms();
    if (to.boot_ms - to.forks_ms >= FORK_COUNT_LIFE_MS) {
        to.forks = count_forks();
        to.forks_ms = to.boot_ms;
    }
    to.last = pid_last();
    if (out && !list_between(mark, &to, out))
        return false;
    *mark = to;
    return true;
}
