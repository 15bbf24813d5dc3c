#include "fs/proc/census.h"

#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/lock.h"
#include "base/map.h"
#include "fs/proc/pids.h"

/* A fork has its id before it shows in /proc, so an id that leads nowhere is tried for this long.
 */
#define BIRTH_MS 5000

struct newcomer {
    pid_t pid;
    uint64_t ticket; /* counts up as they are noted */
    int64_t noted_ms;
};

struct newcomers {
    VECTOR(struct newcomer) all;
};

struct open_file {
    uint64_t inode;
    pid_t session;
    uint64_t ticket; /* the last one before its open */
    struct pid_list heirs;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards all below */
static struct map files;
static struct pid_mark noted;
static uint64_t last_ticket;
static struct newcomers absent;     /* over already, or still being born */
static struct newcomers unexamined; /* in any order */

static struct slice key_of(const uint64_t *inode)
{
    return (struct slice){(const char *)inode, sizeof(*inode)};
}

static struct open_file *find_file(uint64_t inode)
{
    return map_get(&files, key_of(&inode));
}

/* False if nothing has the id now. A thread needs no look of its own. */
static bool admit(struct newcomer newcomer)
{
    if (kill(newcomer.pid, 0) < 0 && errno == ESRCH)
        return false;
    if (process_leads(newcomer.pid))
        VECTOR_PUSH(&unexamined.all, newcomer);
    return true;
}

/* Tries the absent ones after `ticket` again, and those that are due to be forgotten. */
static void retry_absent(uint64_t ticket, int64_t now_ms)
{
    size_t kept = 0;
    for (size_t i = 0; i < absent.all.count; i++) {
        struct newcomer newcomer = absent.all.items[i];
        bool is_old = now_ms - newcomer.noted_ms >= BIRTH_MS;
        bool admitted = (is_old || newcomer.ticket > ticket) && admit(newcomer);
        if (!admitted && !is_old)
            absent.all.items[kept++] = newcomer;
    }
    absent.all.count = kept;
}

static bool note_newcomers(uint64_t retry_after)
{
    SCOPED(pid_list_free) struct pid_list started = {0};
    bool listed = pid_mark_move(&noted, &started);
    int64_t now_ms = clock_monotonic_ms();
    retry_absent(retry_after, now_ms);
    for (size_t i = 0; i < started.pids.count; i++) {
        struct newcomer newcomer = {started.pids.items[i], ++last_ticket, now_ms};
        if (!admit(newcomer))
            VECTOR_PUSH(&absent.all, newcomer);
    }
    return listed;
}

/* While one file stays open and quiet, other files' opens keep noting newcomers for it. */
static void forget_the_dead(void)
{
    static size_t limit = 1024;
    if (unexamined.all.count < limit)
        return;
    struct newcomers earlier = unexamined;
    unexamined = (struct newcomers){0};
    for (size_t i = 0; i < earlier.all.count; i++)
        admit(earlier.all.items[i]);
    free(earlier.all.items);
    limit = 2 * unexamined.all.count + 1024;
}

pid_t census_add_file(uint64_t inode, pid_t opener)
{
    struct open_file *file = NEW(struct open_file);
    *file = (struct open_file){.inode = inode, .session = getsid(opener)};
    HOLD(&lock);
    if (files.count) {
        note_newcomers(last_ticket);
        forget_the_dead();
    } else {
        pid_mark_move(&noted, NULL);
        absent.all.count = unexamined.all.count = 0;
    }
    file->ticket = last_ticket;
    map_put(&files, key_of(&file->inode), file);
    return noted.last;
}

void census_remove_file(uint64_t inode)
{
    HOLD(&lock);
    struct open_file *file = map_remove(&files, key_of(&inode));
    if (file)
        pid_list_free(&file->heirs);
    free(file);
}

/* Of those that the file needs looked at, up to the ticket `last`; else one with no id. */
static struct newcomer find_unexamined(uint64_t inode, pid_t except, uint64_t last)
{
    const struct open_file *file = find_file(inode);
    for (size_t i = unexamined.all.count; file && i--;) {
        struct newcomer *newcomer = &unexamined.all.items[i];
        if (newcomer->ticket <= file->ticket || newcomer->ticket > last || newcomer->pid == except)
            continue;
        /* To the other end, so that the next thread starts on another one. */
        struct newcomer found = *newcomer;
        memmove(unexamined.all.items + 1, unexamined.all.items, i * sizeof(found));
        unexamined.all.items[0] = found;
        return found;
    }
    return (struct newcomer){0};
}

enum census_state census_update(uint64_t inode, pid_t except)
{
    HOLD(&lock);
    const struct open_file *file = find_file(inode);
    if (!file || !note_newcomers(file->ticket))
        return CENSUS_BLIND;
    return find_unexamined(inode, except, last_ticket).pid ? CENSUS_BEHIND : CENSUS_COMPLETE;
}

static void record(struct newcomer newcomer, const struct inode_list *held, pid_t doubted_session)
{
    for (size_t i = 0; i < held->inodes.count; i++) {
        struct open_file *file = find_file(held->inodes.items[i]);
        if (file)
            pid_list_set(&file->heirs, newcomer.pid, true);
    }
    const struct map_entry *entry;
    for (size_t cursor = 0; doubted_session >= 0 && (entry = map_next(&files, &cursor));) {
        struct open_file *file = entry->value;
        if (file->session == doubted_session && file->ticket < newcomer.ticket)
            pid_list_set(&file->heirs, newcomer.pid, true);
    }
    for (size_t i = 0; i < unexamined.all.count; i++) {
        if (unexamined.all.items[i].ticket == newcomer.ticket) {
            memmove(unexamined.all.items + i, unexamined.all.items + i + 1,
                    (--unexamined.all.count - i) * sizeof(newcomer));
            break;
        }
    }
}

static bool examine(struct newcomer newcomer)
{
    struct inode_list held = {0};
    /* It may move a descriptor past one search. It then waits in a flush, at rest for a second. */
    bool seen = true;
    for (int search = 0; search < 2 && seen; search++)
        seen = process_list_files(newcomer.pid, &held);
    /* A dying process shows no files, though its flush may be on the way. */
    bool doubted = !seen || process_is_failing(newcomer.pid, &(struct ending){0});
    pid_t session = doubted ? getsid(newcomer.pid) : -1;
    bool failed = process_look_failed();
    if (!failed) {
        HOLD(&lock);
        record(newcomer, &held, session);
    }
    free(held.inodes.items);
    return !failed;
}

bool census_catch_up(uint64_t inode, pid_t except)
{
    for (uint64_t last = 0;;) {
        pthread_mutex_lock(&lock);
        last = last ? last : last_ticket;
        struct newcomer next = find_unexamined(inode, except, last);
        pthread_mutex_unlock(&lock);
        if (!next.pid)
            return true;
        if (!examine(next))
            return false;
    }
}

void census_list_heirs(uint64_t inode, struct pid_list *out)
{
    HOLD(&lock);
    const struct open_file *file = find_file(inode);
    for (size_t i = 0; file && i < file->heirs.pids.count; i++)
        pid_list_set(out, file->heirs.pids.items[i], true);
}

void census_set_heir(uint64_t inode, pid_t process, bool is_heir)
{
    HOLD(&lock);
    struct open_file *file = find_file(inode);
    if (file)
        pid_list_set(&file->heirs, process, is_heir);
}
