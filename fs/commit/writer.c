#include "fs/commit/writer.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"
#include "fs/commit/listed_ids.h"
#include "fs/commit/open_writers.h"
#include "fs/commit/script.h"
#include "fs/commit/spare_file.h"
#include "fs/proc/proc.h"

struct writer {
    struct node node;
    struct commit_area *area;
    char *name; /* relative to commit/ */
    _Atomic int64_t size;
    struct open_writer entry;
    atomic_int waiting_flushes;
    bool is_listed_id; /* so it may be read, as an empty file */

    pthread_mutex_t lock;          /* for the rest; held while the transaction runs */
    size_t handles;                /* more than one after an open of /dev/stdout */
    struct submission *submission; /* while there are handles */
    struct script script;          /* its line can be read without the lock */
    struct holders holders;
    enum close_outlook outlook;
    bool redirected; /* it was flushed before its first byte, as shells do */
};

static struct writer *writer_of(struct node *node)
{
    return (struct writer *)node;
}

static bool only_reads(const struct handle *handle)
{
    return (handle->flags & O_ACCMODE) == O_RDONLY;
}

/* bergfs-commit prints the cause itself, so the dispatcher must not. */
static int answer(struct writer *writer, int result, struct error *err)
{
    if (result < 0 && writer->script.line && err->message[0]) {
        AUTO(free) char *path = node_path(writer->node.parent, writer->script.name);
        log_failure(path, err);
        err->message[0] = '\0';
    }
    return result;
}

static int64_t input_size(const struct writer *writer)
{
    return submission_size(writer->submission);
}

/* After each step of the submission. */
static void publish_state(struct writer *writer)
{
    writer->size = input_size(writer);
    if (submission_has_ended(writer->submission))
        writer->entry.nameless = true;
}

static void expect_close(struct writer *writer, enum close_outlook outlook)
{
    if (outlook != CLOSE_NOT_DUE || writer->outlook != CLOSE_NOT_DUE)
        open_writers_set_outlook(writer->area->open_writers, &writer->entry, outlook);
    writer->outlook = outlook;
}

static int begin_transaction(struct writer *writer, const struct request *request,
                             struct error *err)
{
    struct commit_area *area = writer->area;
    if (area_enter(area, WORK_BEGINNING, err) < 0)
        return -1;
    open_writers_await_closes(area->open_writers); /* so that commands commit in their order */
    struct author author = area_author(area, request);
    struct place place;
    place_of(writer->node.parent, &place);
    struct address address = area_address(area, writer->name, place.options);
    writer->submission = submission_open(area, &address, &author, err);
    area_leave(area);
    if (!writer->submission)
        return -1;
    holders_begin(&writer->holders, writer->node.number, writer->node.name, (pid_t)author.pid);
    writer->holders.opener_had_one_thread = writer->node.is_provisional; /* given only to shells */
    writer->entry = (struct open_writer){.node = &writer->node,
                                         .name = writer->name,
                                         .opener = writer->holders.opener,
                                         .uid = request->uid};
    writer->redirected = false;
    writer->node.is_provisional = false;
    open_writers_add(area->open_writers, &writer->entry);
    return 0;
}

static int open_handle(struct writer *writer, struct handle *handle, const struct request *request,
                       struct error *err)
{
    HOLD(&writer->lock);
    if (!writer->submission && begin_transaction(writer, request, err) < 0)
        return -1;
    int result = handle->flags & O_TRUNC ? submission_resize(writer->submission, 0, err) : 0;
    publish_state(writer);
    writer->handles += result == 0;
    handle->direct_io = true;
    return result;
}

static int writer_open(struct handle *handle, const struct request *request, struct error *err)
{
    if (only_reads(handle))
        return writer_of(handle->node)->is_listed_id
                   ? 0
                   : error_set(err, EACCES, "a transaction's input is private to its writer");
    return open_handle(writer_of(handle->node), handle, request, err);
}

static int writer_getattr(struct node *node, const struct request *request, struct attributes *out,
                          struct error *err)
{
    (void)request, (void)err;
    out->size = writer_of(node)->size;
    return 0;
}

static int writer_setattr(struct node *node, const struct request *request, struct handle *handle,
                          int64_t size, struct error *err)
{
    (void)request, (void)handle;
    struct writer *writer = writer_of(node);
    if (size < 0)
        return 0;
    HOLD(&writer->lock);
    if (!writer->submission)
        return error_set(err, EPERM, "only its writer can truncate a transaction's input");
    int result = submission_resize(writer->submission, size, err);
    publish_state(writer);
    return result;
}

static int writer_read(struct handle *handle, int64_t offset, size_t size, struct read_reply *reply,
                       struct error *err)
{
    struct writer *writer = writer_of(handle->node);
    if (only_reads(handle))
        return 0;
    if (writer->script.line) {
        script_read(&writer->script, offset, size, &reply->bytes);
        return 0;
    }
    HOLD(&writer->lock);
    return reply_from_spool(submission_input(writer->submission), offset, size, reply, err);
}

static int writer_write(struct handle *handle, const struct request *request, int64_t offset,
                        struct slice bytes, struct error *err)
{
    struct writer *writer = writer_of(handle->node);
    struct commit_area *area = writer->area;
    HOLD(&writer->lock);
    expect_close(writer, CLOSE_NOT_DUE);
    int result = writer->script.line ? 0 : holders_note_write(&writer->holders, request->pid, err);
    if (result == 0 && (result = area_enter(area, WORK_BEGINNING, err)) == 0) {
        struct sender sender = {request->pid, request->uid,
                                writer->redirected || writer->holders.hidden};
        result =
            submission_write(writer->submission, sender,
                             handle->flags & O_APPEND ? input_size(writer) : offset, bytes, err);
        area_leave(area);
    } else {
        submission_abandon(writer->submission, err, true);
    }
    publish_state(writer);
    return answer(writer, result, err);
}

static int writer_control(struct handle *handle, unsigned command, struct slice message,
                          struct error *err)
{
    struct writer *writer = writer_of(handle->node);
    if (only_reads(handle) || !script_knows(command))
        return error_set(err, ENOTTY, "%s", "");
    HOLD(&writer->lock);
    int result =
        script_obey(&writer->script, writer->area, writer->submission, command, message, err);
    if (writer->script.line)
        writer->entry.nameless = true;
    return answer(writer, result, err);
}

/* Nobody will write any more. */
static int close_input(struct writer *writer, struct error *err)
{
    writer->entry.nameless = true;
    if (writer->outlook == CLOSE_MAY_FOLLOW)
        expect_close(writer, CLOSE_ARRIVED);
    int result = area_enter(writer->area, WORK_FINISHING, err);
    if (result == 0) {
        result = submission_close(writer->submission, err);
        area_leave(writer->area);
    } else {
        submission_abandon(writer->submission, err, true);
    }
    expect_close(writer, CLOSE_NOT_DUE);
    return result;
}

static int decide_at_flush(struct writer *writer, pid_t thread, struct error *err)
{
    struct submission *submission = writer->submission;
    if (submission_has_ended(submission))
        return submission_check(submission, err);
    struct flusher flusher;
    enum holding holding = HOLDING_UNKNOWN;
    bool had_begun = submission_is_pending(submission);
    if (holders_check_flusher(&writer->holders, thread, &flusher, err) < 0 ||
        (had_begun && holders_after_flush(&writer->holders, flusher, &writer->waiting_flushes,
                                          &holding, err) < 0)) {
        submission_abandon(submission, err, true);
        return had_begun ? -1 : 0;
    }
    if (!had_begun) {
        writer->redirected = true;
        return 0;
    }
    if (holding == HOLDING_NO)
        return close_input(writer, err);
    expect_close(writer, holding == HOLDING_YES ? CLOSE_NOT_DUE : CLOSE_MAY_FOLLOW);
    return 0;
}

static int writer_flush(struct handle *handle, const struct request *request, struct error *err)
{
    struct writer *writer = writer_of(handle->node);
    if (only_reads(handle) || writer->script.line)
        return 0;
    writer->waiting_flushes++;
    HOLD(&writer->lock);
    writer->waiting_flushes--;
    int result = decide_at_flush(writer, request->pid, err);
    publish_state(writer);
    if (result == 0 && !writer->redirected)
        open_writers_linger(writer->area->open_writers, writer->name, request->pid, writer->size);
    return result;
}

static int writer_fsync(struct handle *handle, const struct request *request, struct error *err)
{
    (void)request;
    struct writer *writer = writer_of(handle->node);
    if (only_reads(handle))
        return 0;
    HOLD(&writer->lock);
    return submission_sync(writer->submission, err);
}

static void end_transaction(struct writer *writer)
{
    struct error err;
    if (writer->script.line) {
        error_fill(&err, ECANCELED, "bergfs-commit ended before its input did");
        submission_abandon(writer->submission, &err, false);
    } else if (submission_is_pending(writer->submission)) {
        expect_close(writer, CLOSE_ARRIVED);
        if (close_input(writer, &err) < 0) {
            AUTO(free) char *path = node_path(&writer->node, NULL);
            log_failure(path, &err);
        }
    }
    expect_close(writer, CLOSE_NOT_DUE);
    open_writers_remove(writer->area->open_writers, &writer->entry);
    submission_free(TAKE(writer->submission));
    script_free(&writer->script);
    holders_free(&writer->holders);
    /* Where the kernel checks modes, it asks for them before an open. */
    if (writer->redirected && !writer->holders.was_surveyed && !writer->is_listed_id &&
        !writer->area->table->mount->options->shared)
        spare_file_offer(&writer->node, writer->holders.opener);
}

static void writer_release(struct handle *handle)
{
    struct writer *writer = writer_of(handle->node);
    if (only_reads(handle))
        return;
    pthread_mutex_lock(&writer->lock);
    if (!--writer->handles)
        end_transaction(writer);
    pthread_mutex_unlock(&writer->lock);
    mounted_table_touch(writer->area->table);
}

static void writer_destroy(struct node *node)
{
    spare_file_withdraw(node);
    pthread_mutex_destroy(&writer_of(node)->lock);
    free(writer_of(node)->name);
}

static const struct node_kind writer_kind = {
    .size = sizeof(struct writer),
    .mode = S_IFREG | 0666,
    .name_cache = CACHE_NEVER,
    .attribute_cache = CACHE_NEVER,
    .getattr = writer_getattr,
    .setattr = writer_setattr,
    .destroy = writer_destroy,
    .open = writer_open,
    .read = writer_read,
    .write = writer_write,
    .flush = writer_flush,
    .fsync = writer_fsync,
    .control = writer_control,
    .release = writer_release,
};

static struct node *writer_new(struct node *directory, const char *name, const char *full_name,
                               int64_t size)
{
    struct writer *writer = writer_of(node_new(&writer_kind, directory, name));
    writer->node.modified_ms = clock_now_ms();
    writer->area = area_of(directory->table);
    writer->name = mem_strdup(full_name);
    writer->size = size;
    pthread_mutex_init(&writer->lock, NULL);
    return &writer->node;
}

static char *full_name_of(struct node *directory, const char *name, struct error *err)
{
    struct place place;
    place_of(directory, &place);
    return place_transaction_name(&place, name, err);
}

struct node *writer_create(struct node *directory, const struct request *request, const char *name,
                           struct handle *handle, struct error *err)
{
    AUTO(free) char *full_name = full_name_of(directory, name, err);
    if (!full_name)
        return NULL;
    AUTO(node_unref) struct node *node = writer_new(directory, name, full_name, 0);
    return open_handle(writer_of(node), handle, request, err) < 0 ? NULL : TAKE(node);
}

static struct node *spare_or_absent(struct node *directory, const char *name, pid_t thread,
                                    struct error *err)
{
    struct node *node = spare_file_take(directory, name, thread);
    if (!node)
        return error_absent(err);
    writer_of(node)->size = 0;
    node->modified_ms = clock_now_ms();
    return node;
}

/* Nobody has the node open, so that an open of it is a transaction of its own. */
struct node *writer_lookup(struct node *directory, const struct request *request, const char *name,
                           struct error *err)
{
    struct open_writers *open_writers = area_of(directory->table)->open_writers;
    AUTO(free) char *full_name = full_name_of(directory, name, err);
    if (!full_name)
        return NULL;
    SCOPED(node_list_free) struct node_list open = {0};
    open_writers_find(open_writers, full_name, request, &open);
    int64_t size = open.nodes.count
                       ? writer_of(open.nodes.items[0])->size
                       : open_writers_lingering(open_writers, full_name, request->pid, false);
    bool is_listed_id =
        text_starts_with(full_name, ONCE_PREFIX) &&
        listed_ids_exists_for(area_of(directory->table)->listed_ids, name, request->pid);
    if (size < 0 && !is_listed_id)
        return spare_or_absent(directory, name, request->pid, err);
    struct node *node = writer_new(directory, name, full_name, MAX(size, 0));
    writer_of(node)->is_listed_id = is_listed_id;
    return node;
}

/* False if its transaction had run already. */
static bool cancel_transaction(struct writer *writer, const struct error *reason)
{
    HOLD(&writer->lock);
    if (!writer->submission || submission_has_ended(writer->submission))
        return false;
    submission_abandon(writer->submission, reason, false);
    publish_state(writer);
    return true;
}

int writer_unlink(struct node *directory, const struct request *request, const char *name,
                  struct error *err)
{
    struct open_writers *open_writers = area_of(directory->table)->open_writers;
    AUTO(free) char *full_name = full_name_of(directory, name, err);
    if (!full_name)
        return -1;
    SCOPED(node_list_free) struct node_list open = {0};
    open_writers_find(open_writers, full_name, request, &open);
    bool removed = open_writers_lingering(open_writers, full_name, request->pid, true) >= 0;
    error_fill(err, ECANCELED, "%s was unlinked while it was open", full_name);
    for (size_t i = 0; i < open.nodes.count; i++)
        removed |= cancel_transaction(writer_of(open.nodes.items[i]), err);
    return removed ? 0 : error_set(err, ENOENT, "no transaction is open as %s", full_name);
}
