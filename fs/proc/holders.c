#include "fs/proc/holders.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "fs/proc/census.h"
#include "fs/proc/timed_call.h"

/* A look blocks only on a process in exec, which waits for the answer to a flush of its own. */
#define PATIENCE_MS 30000
/* For a flusher in exec, which hears no answer and may itself be what a look waits for. */
#define EXEC_PATIENCE_MS 500
/* How often a search follows the processes that started while it ran. */
#define MOST_ROUNDS 8
#define DEATH_POLL_US 2000
/* For a flusher that hears no answer, and may itself be what the dying process waits for. */
#define DEATH_PATIENCE_MS 2000
#define SHELL_STATUS_OF(signal) (128 + (signal))

/* Set once /proc has shown a writer holding its file: the ids in requests are those of /proc. */
static atomic_bool view_is_proven;

/* A question for a helper thread, with its own copy of all that it needs. */
struct survey {
    struct held_file file;
    struct lineage lineage;
    struct flusher flusher;
    enum holding own, answer; /* of the flusher, and of all */
    bool look_failed;
    size_t party_count;
    pid_t *parties; /* the opener, then the writers; they follow in the same block */
};

void holders_begin(struct holders *holders, uint64_t inode, const char *name, pid_t opener)
{
    *holders = (struct holders){.file.inode = inode,
                                .opener = opener,
                                .lineage.since_ms = pid_clock_ms(),
                                .hidden = opener == 0};
    strncat(holders->file.name, name, sizeof(holders->file.name) - 1);
    if (!holders->hidden)
        holders->last_pid_at_open = census_add_file(inode, holders->opener);
}

void holders_free(struct holders *holders)
{
    census_remove_file(holders->file.inode);
    pid_list_free(&holders->writers);
}

static int refuse_blindly(struct error *err)
{
    return error_set(err, ENFILE,
                     "the daemon is out of descriptors or memory, so it cannot tell whether the "
                     "writer had finished");
}

static pid_t process_of(const struct holders *holders, pid_t thread)
{
    return thread == holders->opener ? thread : process_of_thread(thread);
}

int holders_note_write(struct holders *holders, pid_t thread, struct error *err)
{
    holders->hidden |= thread == 0;
    if (holders->hidden || thread == holders->last_writing_thread)
        return 0;
    process_look_failed();
    holders->last_writing_thread = thread;
    pid_t process = process_of(holders, thread);
    if (process != holders->opener)
        pid_list_set(&holders->writers, process, true);
    if (!view_is_proven && process_view_is_own() &&
        process_holds(thread, &holders->file) == HOLDING_YES)
        view_is_proven = true;
    holders->hidden = !view_is_proven;
    return process_look_failed() ? refuse_blindly(err) : 0;
}

/* A job in the background that is told to end, or a pipe whose reader has enough, is no accident.
 */
static bool is_accident(struct ending how)
{
    static const int signals[] = {-1,     SIGINT, SIGQUIT, SIGKILL, SIGSEGV, SIGBUS, SIGABRT,
                                  SIGFPE, SIGILL, SIGSYS,  SIGTRAP, SIGXCPU, SIGXFSZ};
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (how.signal == signals[i])
            return true;
    return how.status == SHELL_STATUS_OF(SIGINT) || how.status == SHELL_STATUS_OF(SIGKILL);
}

int holders_check_flusher(struct holders *holders, pid_t thread, struct flusher *out,
                          struct error *err)
{
    process_look_failed();
    pid_t process = process_of(holders, thread);
    *out = (struct flusher){thread, process, thread ? process_phase(thread) : PROCESS_UNCLEAR};
    /* No holder ends without a flush, so until then each one is still the opener's descendant. */
    holders->lineage.may_have_orphans |=
        process != holders->opener || out->phase != PROCESS_RUNNING;
    struct ending how;
    bool is_failing = out->phase == PROCESS_EXITING && process_is_failing(thread, &how);
    if (process_look_failed())
        return refuse_blindly(err);
    if (!is_failing || (process != holders->opener && !pid_list_has(&holders->writers, process) &&
                        !is_accident(how)))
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

static bool may_have_file(const struct survey *survey, pid_t process)
{
    for (size_t i = 0; i < survey->party_count; i++)
        if (process == survey->parties[i] ||
            pid_may_descend_from(process, survey->parties[i], survey->lineage))
            return true;
    return false;
}

/* A dying process shows no files. It is soon gone, unless it has a flush to send. */
static enum holding look_at(const struct survey *survey, pid_t process)
{
    enum holding holding = process_holds(process, &survey->file);
    if (holding == HOLDING_YES ||
        (holding == HOLDING_NO && !process_is_failing(process, &(struct ending){0})))
        return holding;
    if (!may_have_file(survey, process))
        return HOLDING_NO;
    int64_t deadline_ms =
        clock_monotonic_ms() +
        (survey->flusher.phase == PROCESS_RUNNING ? PATIENCE_MS : DEATH_PATIENCE_MS);
    while (holding == HOLDING_NO && process_is_failing(process, &(struct ending){0})) {
        if (clock_monotonic_ms() >= deadline_ms)
            return HOLDING_UNKNOWN;
        usleep(DEATH_POLL_US);
    }
    return holding;
}

/* The opener, the writers and the heirs found so far, but for the flusher. */
static void list_known(const struct survey *survey, struct pid_list *out)
{
    for (size_t i = 0; i < survey->party_count; i++)
        pid_list_set(out, survey->parties[i], true);
    census_list_heirs(survey->file.inode, out);
    pid_list_set(out, survey->flusher.process, false);
}

static enum holding search_known(const struct survey *survey)
{
    SCOPED(pid_list_free) struct pid_list known = {0};
    list_known(survey, &known);
    enum holding holding = HOLDING_NO;
    for (size_t i = 0; i < known.pids.count && holding != HOLDING_YES; i++)
        holding = either(holding, look_at(survey, known.pids.items[i]));
    return holding;
}

/*
 * A holder may fork and close, or move its descriptor, while it is looked at. It then waits in a
 * flush, so the next round finds it at rest, and its child. Unrelated processes that keep starting
 * end the search after MOST_ROUNDS: that many generations would each have to win the race.
 */
static enum holding search_others(struct survey *survey)
{
    uint64_t inode = survey->file.inode;
    enum holding holding = search_known(survey);
    for (int round = 0; round < MOST_ROUNDS && holding != HOLDING_YES; round++) {
        enum census_state state = census_update(inode, survey->flusher.process);
        if (state == CENSUS_BLIND)
            return HOLDING_UNKNOWN;
        survey->look_failed |= process_look_failed();
        survey->look_failed |= !census_catch_up(inode, survey->flusher.process);
        holding = search_known(survey);
        if (state == CENSUS_COMPLETE || survey->look_failed)
            break;
    }
    return holding;
}

static void look_for_holders(void *context)
{
    struct survey *survey = context;
    struct flusher flusher = survey->flusher;
    process_look_failed();
    /* Most flushes in exec are a child's close-on-exec: settle those without a look at the child.
     */
    if (flusher.phase == PROCESS_UNCLEAR && flusher.process != survey->parties[0] &&
        process_holds(survey->parties[0], &survey->file) == HOLDING_YES) {
        survey->answer = HOLDING_YES;
        return;
    }
    if (flusher.phase != PROCESS_RUNNING)
        survey->own = process_holds(flusher.thread, &survey->file);
    survey->answer =
        survey->own == HOLDING_YES ? HOLDING_YES : either(survey->own, search_others(survey));
    survey->look_failed |= process_look_failed();
    /* The opener is done, and what holds on may be only a child on its way to exec. */
    if (survey->own == HOLDING_NO && survey->answer == HOLDING_YES &&
        flusher.process == survey->parties[0])
        survey->answer = HOLDING_UNKNOWN;
}

/* The answer is unknown if the search blocked until another flush came, which will decide. */
static struct survey ask(const struct holders *holders, struct flusher flusher, enum holding own,
                         const atomic_int *waiting)
{
    size_t count = 1 + holders->writers.pids.count;
    struct survey *survey = mem_alloc(sizeof(*survey) + count * sizeof(pid_t));
    *survey = (struct survey){.file = holders->file,
                              .lineage = holders->lineage,
                              .flusher = flusher,
                              .own = own,
                              .answer = HOLDING_UNKNOWN,
                              .party_count = count,
                              .parties = (pid_t *)(survey + 1)};
    survey->parties[0] = holders->opener;
    for (size_t i = 1; i < count; i++)
        survey->parties[i] = holders->writers.pids.items[i - 1];
    struct survey answered = *survey;
    int finished =
        timed_call(look_for_holders, survey,
                   flusher.phase == PROCESS_UNCLEAR ? EXEC_PATIENCE_MS : PATIENCE_MS, waiting);
    answered.look_failed = finished < 0;
    if (finished > 0) {
        answered = *survey;
        free(survey);
    }
    return answered;
}

/* Whether it has started no process or thread since it opened the file. */
static bool is_childless_opener(const struct holders *holders, struct flusher flusher)
{
    return flusher.process == holders->opener && !holders->writers.pids.count &&
           holders->last_pid_at_open && holders->last_pid_at_open == pid_last();
}

/* Whether no process but the flusher can have the file. Does not block. */
static bool is_alone(const struct holders *holders, struct flusher flusher)
{
    if (flusher.process != holders->opener || holders->writers.pids.count)
        return false;
    if (is_childless_opener(holders, flusher))
        return true;
    if (census_update(holders->file.inode, flusher.process) != CENSUS_COMPLETE)
        return false;
    SCOPED(pid_list_free) struct pid_list heirs = {0};
    census_list_heirs(holders->file.inode, &heirs);
    return heirs.pids.count == pid_list_has(&heirs, flusher.process);
}

int holders_after_flush(struct holders *holders, struct flusher flusher, const atomic_int *waiting,
                        enum holding *out, struct error *err)
{
    *out = HOLDING_UNKNOWN;
    if (holders->hidden || !flusher.thread)
        return 0;
    bool runs = flusher.phase == PROCESS_RUNNING;
    bool rests = runs && holders->opener_had_one_thread && is_childless_opener(holders, flusher);
    struct survey survey = {.own = rests  ? process_at_rest_holds(flusher.process, &holders->file)
                                   : runs ? process_holds(flusher.thread, &holders->file)
                                          : HOLDING_UNKNOWN};
    survey.answer = survey.own;
    /* A shell's own `echo` needs no helper. */
    if (survey.own != HOLDING_YES && !rests && !(runs && is_alone(holders, flusher))) {
        holders->was_surveyed = true;
        survey = ask(holders, flusher, survey.own, waiting);
    }
    if (process_look_failed() || survey.look_failed)
        return refuse_blindly(err);
    if (flusher.process != holders->opener)
        census_set_heir(holders->file.inode, flusher.process, survey.own != HOLDING_NO);
    if (survey.own == HOLDING_NO) {
        pid_list_set(&holders->writers, flusher.process, false);
        holders->last_writing_thread = 0;
    }
    *out = survey.answer;
    return 0;
}
