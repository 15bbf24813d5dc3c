#include "journal/wal.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/directory_lock.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/metrics.h"

#define SEGMENT_SUFFIX ".log"
#define DAMAGED_SUFFIX ".damaged"
#define NUMBER_DIGITS 16
#define SEGMENT_BYTES (4 * MIB)
/* Zeros are written ahead, so that the sync of a frame has no file size or extent to update. */
#define GROWTH_BYTES (256 * KIB)
#define BLOCK_BYTES 4096 /* what O_DIRECT asks of offsets, sizes and addresses, as a rule */
/* Well short of the time after which another mount takes it for ended, and drops its mark. */
#define LONGEST_REST_MS (24 * 3600 * 1000)

struct segment {
    int64_t first_number;
    bool damaged; /* kept for good, under another name */
};

/* A record that waits for its sync; on the stack of wal_append. */
struct waiter {
    struct slice record;
    struct error *err;
    bool done, failed;
};

struct waiters {
    struct waiter **items;
    size_t count, capacity;
};

struct wal {
    char *directory;
    struct directory_lock held;
    int64_t resting_since_ms;
    struct segment_header identity;

    pthread_mutex_t lock; /* guards all down to `writing` */
    pthread_cond_t frame_done;
    struct wal_records records;
    VECTOR(struct segment) segments;
    struct waiters waiting;
    bool writing;

    /* Only for the thread that set `writing`. */
    int fd; /* of the last segment; -1 when the next frame needs a new one */
    int64_t next_number, offset, zeros_end;
    struct buffer last_block; /* up to `offset` */
    bool in_doubt;            /* the last segment may end in a frame that was not acknowledged */
};

static char *segment_path(const struct wal *wal, int64_t first_number, const char *suffix)
{
    return mem_printf("%s/%0*lld%s", wal->directory, NUMBER_DIGITS, (long long)first_number,
                      suffix);
}

static bool parse_segment_name(const char *name, int64_t *first_number)
{
    return strlen(name) > NUMBER_DIGITS && strcmp(name + NUMBER_DIGITS, SEGMENT_SUFFIX) == 0 &&
           slice_to_int64((struct slice){name, NUMBER_DIGITS}, first_number) && *first_number > 0;
}

static void add_record(struct wal *wal, int64_t number, int64_t lost_from, struct slice bytes)
{
    struct wal_record *record = mem_alloc(sizeof(*record) + bytes.size);
    *record = (struct wal_record){number, lost_from, bytes.size};
    memcpy(record->bytes, bytes.data, bytes.size);
    VECTOR_PUSH(&wal->records, record);
    wal->next_number = number + 1;
}

static void wal_free(struct wal *wal)
{
    for (size_t i = 0; i < wal->records.count; i++)
        free((void *)wal->records.items[i]);
    free(wal->records.items);
    free(wal->segments.items);
    free(wal->waiting.items);
    buffer_free(&wal->last_block);
    file_close(&wal->fd);
    directory_lock_release(&wal->held);
    free(wal->directory);
    free(wal);
}
DEFINE_AUTO(wal_free)

static struct wal *open_locked(const char *directory, struct error *err)
{
    AUTO(wal_free) struct wal *wal = NEW(struct wal);
    *wal = (struct wal){.directory = mem_strdup(directory),
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .frame_done = PTHREAD_COND_INITIALIZER,
                        .fd = -1,
                        .next_number = 1};
    return directory_lock_take(&wal->held, directory, false, err) < 0 ? NULL : TAKE(wal);
}

struct wal *wal_create(const char *parent, const char *table_uuid, struct error *err)
{
    struct segment_header identity = {.journal_uuid = uuid_random(), .created_ms = clock_now_ms()};
    snprintf(identity.table_uuid, sizeof(identity.table_uuid), "%s", table_uuid);
    AUTO(free) char *directory = path_join(parent, identity.journal_uuid.text);
    struct wal *wal = file_make_dirs(directory, 0700, err) < 0 ? NULL : open_locked(directory, err);
    if (wal)
        wal->identity = identity;
    return wal;
}

static void list_segments(const struct strings *names, struct wal *wal)
{
    int64_t first_number;
    for (size_t i = 0; i < names->count; i++)
        if (parse_segment_name(names->items[i], &first_number))
            VECTOR_PUSH(&wal->segments, (struct segment){first_number, false});
}

static void note_loss_before(struct wal *wal, struct segment *segment, int64_t number)
{
    if (number > wal->next_number) {
        segment->damaged = true;
        add_record(wal, number - 1, wal->next_number, SLICE(""));
    }
}

static int read_segment(struct wal *wal, size_t index, struct error *err)
{
    struct segment *segment = &wal->segments.items[index];
    bool is_last = index + 1 == wal->segments.count;
    int64_t end_number = is_last ? INT64_MAX : segment[1].first_number;
    AUTO(free) char *path = segment_path(wal, segment->first_number, SEGMENT_SUFFIX);
    SCOPED(buffer_free) struct buffer bytes = {0};
    if (file_read_all(path, GIB, &bytes, err) < 0)
        return -1;
    int header_size = segment_read_header(buffer_slice(&bytes), &wal->identity, err);
    if (header_size < 0)
        return error_wrap(err, "cannot read %s, so its journal is left as it is", path);

    SCOPED(segment_content_free) struct segment_content content = {0};
    segment_read_frames((struct slice){bytes.data + header_size, bytes.size - header_size},
                        wal->identity.journal_uuid.text, &content);
    wal->next_number = segment->first_number;
    for (size_t i = 0; i < content.records.count; i++) {
        const struct segment_record *record = &content.records.items[i];
        if (record->number >= wal->next_number && record->number < end_number) {
            note_loss_before(wal, segment, record->number);
            add_record(wal, record->number, 0, record->bytes);
        }
    }
    if (!is_last)
        note_loss_before(wal, segment, end_number);
    else if (content.torn_bytes)
        log_warning("%s: dropped a torn last record of %zu bytes, as a crash leaves one", path,
                    content.torn_bytes);
    return 0;
}

bool wal_exists(const char *directory)
{
    SCOPED(strings_free) struct strings names = {0};
    struct error ignored;
    int64_t first_number;
    file_list_dir(directory, &names, &ignored);
    for (size_t i = 0; i < names.count; i++)
        if (parse_segment_name(names.items[i], &first_number))
            return true;
    return false;
}

static struct wal *adopt(const char *directory, struct error *err)
{
    AUTO(wal_free) struct wal *wal = open_locked(directory, err);
    SCOPED(strings_free) struct strings names = {0};
    if (!wal || file_list_dir(directory, &names, err) < 0)
        return NULL;
    list_segments(&names, wal);
    if (!wal->segments.count) {
        error_fill(err, ENOENT, "the journal %s is empty", directory);
        return NULL;
    }
    for (size_t i = 0; i < wal->segments.count; i++)
        if (read_segment(wal, i, err) < 0)
            return NULL;
    return TAKE(wal);
}

static int compare_ages(const void *a, const void *b)
{
    int64_t a_ms = (*(struct wal *const *)a)->identity.created_ms;
    int64_t b_ms = (*(struct wal *const *)b)->identity.created_ms;
    return (a_ms > b_ms) - (a_ms < b_ms);
}

void wal_adopt_all(struct strings *directories, struct wals *out)
{
    SCOPED(strings_free) struct strings all = *directories;
    *directories = (struct strings){0};
    for (size_t i = 0; i < all.count; i++) {
        struct error err;
        struct wal *wal = adopt(all.items[i], &err);
        if (wal)
            VECTOR_PUSH(out, wal);
        else if (err.code == EBUSY || err.code == EMFILE || err.code == ENFILE)
            strings_add(directories, all.items[i]);
        else if (err.code != ENOENT)
            log_warning("journaled appends are NOT published: %s", err.message);
    }
    if (out->count > 1)
        qsort(out->items, out->count, sizeof(*out->items), compare_ages);
}

const struct segment_header *wal_identity(const struct wal *wal)
{
    return &wal->identity;
}

const char *wal_directory(const struct wal *wal)
{
    return wal->directory;
}

/* The segment now ends in `bytes`, which begin where a block does. */
static void keep_last_block(struct wal *wal, struct slice bytes)
{
    wal->last_block.size = 0;
    buffer_add_slice(&wal->last_block, slice_after(bytes, bytes.size / BLOCK_BYTES * BLOCK_BYTES));
}

static int start_segment(struct wal *wal, struct error *err)
{
    file_close(&wal->fd);
    struct segment_header header = wal->identity;
    header.first_number = wal->next_number;
    SCOPED(buffer_free) struct buffer bytes = {0};
    segment_write_header(&bytes, &header);
    AUTO(free) char *path = segment_path(wal, header.first_number, SEGMENT_SUFFIX);

    /* Listed first, since even a failure may leave the file. */
    pthread_mutex_lock(&wal->lock);
    size_t count = wal->segments.count;
    if (!count || wal->segments.items[count - 1].first_number != header.first_number)
        VECTOR_PUSH(&wal->segments, (struct segment){header.first_number, false});
    pthread_mutex_unlock(&wal->lock);

    if (file_replace(path, buffer_slice(&bytes), err) < 0)
        return -1;
    wal->in_doubt = false;
    wal->offset = wal->zeros_end = (int64_t)bytes.size;
    keep_last_block(wal, buffer_slice(&bytes));
    if ((wal->fd = open(path, O_WRONLY | O_CLOEXEC)) < 0)
        return error_errno(err, "cannot open %s", path);
    fcntl(wal->fd, F_SETFL, O_DIRECT); /* only for speed, so it may be refused */
    return 0;
}

static int64_t round_up(int64_t number, int64_t unit)
{
    return (number + unit - 1) / unit * unit;
}

/* Writes `bytes` and then zeros, from `start` to `end`. Both are where blocks begin. */
static int write_blocks(struct wal *wal, int64_t start, int64_t end, struct slice bytes,
                        struct error *err)
{
    AUTO(free) char *room = mem_zalloc(end - start + BLOCK_BYTES, 1);
    char *aligned = room + -(uintptr_t)room % BLOCK_BYTES;
    memcpy(aligned, bytes.data, bytes.size);
    struct slice blocks = {aligned, end - start};
    if (file_write_at(wal->fd, "the journal", start, blocks, err) == 0)
        return 0;
    /* The disk has larger blocks, or took a part of one. */
    if (err->code != EINVAL || fcntl(wal->fd, F_SETFL, 0) < 0)
        return -1;
    return file_write_at(wal->fd, "the journal", start, blocks, err);
}

static int write_zeros_past(struct wal *wal, int64_t end, struct error *err)
{
    if (end <= wal->zeros_end)
        return 0;
    int64_t zeros_end = round_up(end + 1, GROWTH_BYTES);
    if (write_blocks(wal, end, zeros_end, SLICE(""), err) < 0) {
        /* What room there was is needed for keeping the input. */
        if (ftruncate(wal->fd, wal->zeros_end) < 0)
            log_warning("cannot trim the journal %s: %s", wal->directory, strerror(errno));
        return -1;
    }
    wal->zeros_end = zeros_end;
    return 0;
}

static int write_and_sync(struct wal *wal, int64_t start, int64_t end, struct slice bytes,
                          struct error *err)
{
    if (write_blocks(wal, start, end, bytes, err) < 0)
        return -1;
    metrics_add("bergfs_journal_syncs_total", 1);
    return fdatasync(wal->fd) < 0 ? error_errno(err, "cannot sync the journal") : 0;
}

static int write_frame(struct wal *wal, const struct waiters *batch, struct error *err)
{
    AUTO(free) struct slice *records = mem_zalloc(batch->count, sizeof(*records));
    for (size_t i = 0; i < batch->count; i++)
        records[i] = batch->items[i]->record;
    if ((wal->fd < 0 || wal->offset >= SEGMENT_BYTES) && start_segment(wal, err) < 0)
        return -1;
    SCOPED(buffer_free) struct buffer bytes = {0};
    buffer_add_slice(&bytes, buffer_slice(&wal->last_block));
    segment_write_frame(&bytes, wal->identity.journal_uuid.text, wal->next_number, records,
                        batch->count);

    int64_t start = wal->offset - (int64_t)wal->last_block.size;
    int64_t end = start + round_up((int64_t)bytes.size, BLOCK_BYTES);
    if (write_zeros_past(wal, end, err) < 0)
        return -1;
    if (write_and_sync(wal, start, end, buffer_slice(&bytes), err) == 0) {
        wal->offset = start + (int64_t)bytes.size;
        keep_last_block(wal, buffer_slice(&bytes));
        return 0;
    }
    struct error ignored;
    wal->in_doubt = true;
    start_segment(wal, &ignored);
    if (wal->in_doubt)
        return error_set(err, ETIMEDOUT, "%s; a crash now may still publish the record",
                         err->message);
    return -1;
}

/* Writes all that waits. Called with the lock held, which it drops meanwhile. */
static void lead(struct wal *wal)
{
    struct waiters batch = wal->waiting;
    wal->waiting = (struct waiters){0};
    wal->writing = true;
    pthread_mutex_unlock(&wal->lock);

    struct error err;
    bool failed = write_frame(wal, &batch, &err) < 0;

    pthread_mutex_lock(&wal->lock);
    for (size_t i = 0; i < batch.count; i++) {
        struct waiter *waiter = batch.items[i];
        if (failed)
            *waiter->err = err;
        else
            add_record(wal, wal->next_number, 0, waiter->record);
        waiter->failed = failed;
        waiter->done = true;
    }
    free(batch.items);
    wal->writing = false;
    pthread_cond_broadcast(&wal->frame_done);
}

int wal_append(struct wal *wal, struct slice record, struct error *err)
{
    struct waiter waiter = {.record = record, .err = err};
    HOLD(&wal->lock);
    VECTOR_PUSH(&wal->waiting, &waiter);
    while (!waiter.done) {
        if (wal->writing)
            pthread_cond_wait(&wal->frame_done, &wal->lock);
        else
            lead(wal);
    }
    return waiter.failed ? -1 : 0;
}

void wal_list(struct wal *wal, struct wal_records *out)
{
    HOLD(&wal->lock);
    for (size_t i = 0; i < wal->records.count; i++)
        VECTOR_PUSH(out, wal->records.items[i]);
}

/* False if the segment is still there, which does no harm: the table says that it is folded. */
static bool remove_segment(const struct wal *wal, struct segment segment)
{
    AUTO(free) char *path = segment_path(wal, segment.first_number, SEGMENT_SUFFIX);
    AUTO(free) char *kept = segment_path(wal, segment.first_number, DAMAGED_SUFFIX);
    return (segment.damaged ? rename(path, kept) : unlink(path)) == 0 || errno == ENOENT;
}

/* Oldest first, and no further after a failure, so that those left have no gap between them. */
static void remove_covered_segments(struct wal *wal, int64_t last_number)
{
    for (;;) {
        pthread_mutex_lock(&wal->lock);
        bool covered =
            wal->segments.count > 1 && wal->segments.items[1].first_number <= last_number + 1;
        struct segment oldest = covered ? wal->segments.items[0] : (struct segment){0};
        pthread_mutex_unlock(&wal->lock);
        if (!covered || !remove_segment(wal, oldest))
            return;
        HOLD(&wal->lock);
        memmove(wal->segments.items, wal->segments.items + 1,
                --wal->segments.count * sizeof(oldest));
    }
}

void wal_release(struct wal *wal, int64_t last_number)
{
    pthread_mutex_lock(&wal->lock);
    struct wal_records *records = &wal->records;
    size_t kept = 0;
    for (size_t i = 0; i < records->count; i++) {
        if (records->items[i]->number > last_number)
            records->items[kept++] = records->items[i];
        else
            free((void *)records->items[i]);
    }
    records->count = kept;
    last_number = MIN(last_number, wal->next_number - 1);
    pthread_mutex_unlock(&wal->lock);
    remove_covered_segments(wal, last_number);
}

static bool remove_all_segments(struct wal *wal)
{
    if (wal->in_doubt)
        start_segment(wal, &(struct error){0});
    if (wal->records.count)
        return false;
    file_close(&wal->fd);
    for (size_t i = 0; i < wal->segments.count; i++)
        if (!remove_segment(wal, wal->segments.items[i]))
            return false;
    wal->segments.count = 0;
    return true;
}

bool wal_is_resting(const struct wal *wal)
{
    return wal->held.file < 0;
}

bool wal_rest(struct wal *wal)
{
    if (wal_is_resting(wal))
        return true;
    if (wal->in_doubt || !remove_all_segments(wal))
        return false;
    directory_lock_release(&wal->held);
    wal->resting_since_ms = clock_now_ms();
    return true;
}

bool wal_wake(struct wal *wal)
{
    return !wal_is_resting(wal) ||
           (llabs(clock_now_ms() - wal->resting_since_ms) < LONGEST_REST_MS &&
            directory_lock_take(&wal->held, wal->directory, false, &(struct error){0}) == 0);
}

void wal_close(struct wal *wal)
{
    if (remove_all_segments(wal))
        directory_lock_remove_file(wal->directory);
    wal_free(wal);
}
