#include "fs/proc/holders.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "fs/proc/timed_call.h"

#define PROC_PATIENCE_MS 500
/* How often a search follows the processes that started while it ran. */
#define MOST_ROUNDS 16

/* Set once /proc has shown a writer holding its file: the ids in requests are those of /proc. */
static atomic_bool view_is_proven;

/* A question for a helper thread, with its own copy of all that it needs. */
struct survey {
    struct held_file file;
    struct pid_mark opened;
    pid_t thread, process; /* that flushes */
    bool flusher_holds;
    enum holding answer;
    size_t party_count;
    pid_t *parties; /* the opener, then the writers; they follow in the same block */
};

void holders_begin(struct holders *holders, uint64_t inode, const char *name, pid_t thread)
{
    *holders = (struct holders){.file.inode = inode,
                                .opener = process_of_thread(thread),
                                .opened = pid_mark_now(),
                                .hidden = thread == 0};
    snprintf(holders->file.name, sizeof(holders->file.name), "%s", name);
}

void holders_free(struct holders *holders)
{
    free(TAKE(holders->writers.pids.items));
}

static pid_t *find_writer(const struct holders *holders, pid_t process)
{
    for (size_t i = 0; i < holders->writers.pids.count; i++)
        if (holders->writers.pids.items[i] == process)
            return &holders->writers.pids.items[i];
    return NULL;
}

/* Runs a survey. Its answer is unknown if /proc was slow. */
static struct survey ask(const struct holders *holders, pid_t thread, void (*run)(void *survey))
{
    size_t count = 1 + holders->writers.pids.count;
    struct survey *survey = mem_alloc(sizeof(*survey) + count * sizeof(pid_t));
    *survey = (struct survey){.file = holders->file,
                              .opened = holders->opened,
                              .thread = thread,
                              .process = process_of_thread(thread),
                              .flusher_holds = true,
                              .answer = HOLDING_UNKNOWN,
                              .party_count = count,
                              .parties = (pid_t *)(survey + 1)};
    survey->parties[0] = holders->opener;
    for (size_t i = 1; i < count; i++)
        survey->parties[i] = holders->writers.pids.items[i - 1];
    struct survey answered = *survey;
    if (timed_call(run, survey, PROC_PATIENCE_MS)) {
        answered = *survey;
        free(survey);
    }
    return answered;
}

static void look_at_writer(void *context)
{
    struct survey *survey = context;
    if (process_view_is_own())
        survey->answer = process_holds(survey->thread, &survey->file);
}

void holders_note_write(struct holders *holders, pid_t thread)
{
    holders->hidden |= thread == 0;
    if (holders->hidden || thread == holders->last_writing_thread)
        return;
    holders->last_writing_thread = thread;
    pid_t process = process_of_thread(thread);
    if (process != holders->opener && !find_writer(holders, process))
        VECTOR_PUSH(&holders->writers.pids, process);
    if (view_is_proven)
        return;
    if (ask(holders, thread, look_at_writer).answer == HOLDING_YES)
        view_is_proven = true;
    else
        holders->hidden = true;
}

struct flusher flusher_of(pid_t thread)
{
    return (struct flusher){thread, process_of_thread(thread),
                            thread ? process_phase(thread) : PROCESS_UNCLEAR};
}

int holders_check_ending(const struct holders *holders, struct flusher flusher, struct error *err)
{
    pid_t process = flusher.process;
    struct ending how;
    if (flusher.phase != PROCESS_EXITING ||
        (process != holders->opener && !find_writer(holders, process)) ||
        !process_is_failing(flusher.thread, &how))
        return 0;
    if (how.signal < 0)
        return error_set(err, ECANCELED, "process %d was killed with the file still open", process);
    return error_set(err, ECANCELED, "process %d %s %d with the file still open", process,
                     how.signal ? "was killed by signal" : "exited with status",
                     how.signal ? how.signal : how.status);
}

static enum holding either(enum holding a, enum holding b)
{
    return a == HOLDING_YES || b == HOLDING_NO ? a : b;
}

static enum holding search_parties(const struct survey *survey)
{
    enum holding holding = HOLDING_NO;
    for (size_t i = 0; i < survey->party_count && holding != HOLDING_YES; i++) {
        pid_t party = survey->parties[i];
        struct ending how;
        if (party == survey->process)
            continue;
        holding = either(holding, process_holds(party, &survey->file));
        /* A dying process shows no files, though its flush may be on the way. */
        if (holding == HOLDING_NO && process_is_failing(party, &how))
            holding = HOLDING_UNKNOWN;
    }
    return holding;
}

/* A process that cannot be examined matters only if it could have come from the opener. */
static enum holding look_at_newcomer(const struct survey *survey, pid_t pid)
{
    enum holding holding = process_holds(pid, &survey->file);
    if (holding == HOLDING_UNKNOWN && getsid(pid) != getsid(survey->thread))
        return HOLDING_NO;
    return holding;
}

/* Searches the processes started since the open, and counts them. */
static enum holding search_newcomers(const struct survey *survey, size_t *count)
{
    enum holding holding = HOLDING_NO;
    struct pid_mark from = survey->opened, to = pid_mark_now();
    for (int round = 0; round < MOST_ROUNDS; round++) {
        struct pid_list found = {0};
        if (!process_list_between(from, to, survey->process, &found))
            holding = HOLDING_UNKNOWN;
        for (size_t i = 0; i < found.pids.count && holding != HOLDING_YES; i++)
            holding = either(holding, look_at_newcomer(survey, found.pids.items[i]));
        free(found.pids.items);
        *count += found.pids.count;
        if (holding == HOLDING_YES || (!found.pids.count && !round && from.last == to.last))
            return holding;
        from = to;
        to = pid_mark_now();
        if (from.last == to.last)
            return holding;
    }
    return HOLDING_UNKNOWN;
}

static enum holding search_others(const struct survey *survey)
{
    size_t others = survey->party_count - (survey->parties[0] == survey->process);
    enum holding holding = search_parties(survey);
    if (holding != HOLDING_YES)
        holding = either(holding, search_newcomers(survey, &others));
    if (holding != HOLDING_NO || !others)
        return holding;
    /* One of them may have moved its descriptor past the search. It then waits in a flush, so a
     * second search finds it at rest. */
    return either(search_parties(survey), search_newcomers(survey, &others));
}

static bool flusher_is_party(const struct survey *survey)
{
    for (size_t i = 0; i < survey->party_count; i++)
        if (survey->parties[i] == survey->process)
            return true;
    return false;
}

static void look_for_holders(void *context)
{
    struct survey *survey = context;
    /* Most other flushes are a child's close-on-exec: settle those without looking at the child. */
    if (!flusher_is_party(survey) &&
        process_holds(survey->parties[0], &survey->file) == HOLDING_YES) {
        survey->answer = HOLDING_YES;
        return;
    }
    enum holding own = process_holds(survey->thread, &survey->file);
    survey->flusher_holds = own != HOLDING_NO;
    survey->answer = own == HOLDING_YES ? own : either(own, search_others(survey));
    /* The opener is done, and what holds on may be only a child on its way to exec. */
    if (own == HOLDING_NO && survey->answer == HOLDING_YES && survey->process == survey->parties[0])
        survey->answer = HOLDING_UNKNOWN;
}

/* Whether no process but the flusher can have had the file so far. */
static bool is_alone(const struct holders *holders, struct flusher flusher)
{
    return flusher.process == holders->opener && !holders->writers.pids.count &&
           holders->opened.last && holders->opened.last == pid_mark_now().last;
}

enum holding holders_after_flush(struct holders *holders, struct flusher flusher)
{
    if (holders->hidden || !flusher.thread)
        return HOLDING_UNKNOWN;
    /* A shell's own `echo`, which needs no helper. Another of its threads may fork meanwhile. */
    if (flusher.phase == PROCESS_RUNNING && is_alone(holders, flusher)) {
        enum holding own = process_holds(flusher.thread, &holders->file);
        if (own == HOLDING_YES || is_alone(holders, flusher))
            return own;
    }
    struct survey survey = ask(holders, flusher.thread, look_for_holders);
    pid_t *writer = survey.flusher_holds ? NULL : find_writer(holders, survey.process);
    if (writer) {
        *writer = holders->writers.pids.items[--holders->writers.pids.count];
        holders->last_writing_thread = 0;
    }
    return survey.answer;
}
