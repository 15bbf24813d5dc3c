#include "table_writer/kept.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/directory_lock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/limits.h"

#define INPUTS "inputs"
#define REASONS "reasons"
#define INCOMING ".incoming"
#define NAME_BYTES 200
/* The least that an entry counts for, which bounds their number. */
#define ENTRY_BYTES (256 * KIB)

static char *entry_path(const struct state_folder *state, const char *folder, const char *entry)
{
    return mem_printf("%s/%s/%s", state->failed, folder, entry);
}

/* 0 if the name is not that of an entry. */
static int64_t entry_number(const char *entry)
{
    int64_t number;
    size_t digits = strspn(entry, "0123456789");
    bool valid = entry[digits] == '-' && digits < 18 &&
                 slice_to_int64((struct slice){entry, digits}, &number);
    return valid ? number : 0;
}

int kept_list(const struct state_folder *state, struct strings *entries, struct error *err)
{
    if (!state->failed)
        return 0;
    AUTO(free) char *folder = path_join(state->failed, INPUTS);
    SCOPED(strings_free) struct strings names = {0};
    if (file_list_dir(folder, &names, err) < 0)
        return err->code == ENOENT || err->code == ENOTDIR ? 0 : -1;
    for (size_t i = 0; i < names.count; i++)
        if (entry_number(names.items[i]))
            strings_add(entries, names.items[i]);
    return 0;
}

static int make_and_lock_folders(const struct state_folder *state, struct directory_lock *lock,
                                 struct error *err)
{
    if (state_folder_create(state, err) < 0)
        return -1;
    AUTO(free) char *inputs = path_join(state->failed, INPUTS);
    AUTO(free) char *reasons = path_join(state->failed, REASONS);
    if (file_make_dirs(inputs, 0700, err) < 0 || file_make_dirs(reasons, 0700, err) < 0)
        return -1;
    return directory_lock_take(lock, state->failed, true, err);
}

/* The number for a new entry of `size` bytes, if the budget has room for it. */
static int64_t next_number(const struct state_folder *state, int64_t size, int64_t budget,
                           struct error *err)
{
    SCOPED(strings_free) struct strings entries = {0};
    if (kept_list(state, &entries, err) < 0)
        return -1;
    int64_t last = 0, used = MAX(size, ENTRY_BYTES);
    for (size_t i = 0; i < entries.count && used <= budget; i++) {
        AUTO(free) char *path = entry_path(state, INPUTS, entries.items[i]);
        struct stat status;
        if (stat(path, &status) == 0)
            used += MIN(MAX(status.st_size, ENTRY_BYTES), budget);
        last = MAX(last, entry_number(entries.items[i]));
    }
    if (used > budget)
        return error_set(err, EFBIG, "failed/ would pass its limit of %lld bytes",
                         (long long)budget);
    return last + 1;
}

struct output {
    int fd;
    const char *path;
    int64_t size;
};

static int write_piece(void *context, struct slice bytes, struct error *err)
{
    struct output *out = context;
    out->size += (int64_t)bytes.size;
    return file_write_at(out->fd, out->path, out->size - (int64_t)bytes.size, bytes, err);
}

static int write_input(const char *incoming, const char *path, const struct spool *input,
                       struct error *err)
{
    SCOPED(file_close) int fd = open(incoming, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_errno(err, "cannot create %s", path);
    struct output out = {fd, path, 0};
    if (spool_send(input, (struct sink){write_piece, &out}, err) < 0)
        return -1;
    if (fsync(fd) < 0 || rename(incoming, path) < 0)
        return error_errno(err, "cannot write %s", path);
    AUTO(free) char *folder = path_parent(path);
    return file_sync_path(folder, err);
}

int kept_write_reason(const struct state_folder *state, const char *entry,
                      const struct kept_reason *reason, struct error *err)
{
    AUTO(json_free) struct json *json = json_new_object();
    json_set_string(json, "name", reason->name);
    json_set(json, "complete", json_new_bool(reason->complete));
    json_set_string(json, "error", reason->error);
    if (json_first(reason->options))
        json_set(json, "options", json_copy(reason->options));
    if (reason->strict)
        json_set(json, "strict", json_new_bool(true));
    AUTO(free) char *text = json_to_text(json);
    AUTO(free) char *path = entry_path(state, REASONS, entry);
    return file_replace(path, slice_of(text), err);
}

char *kept_add(const struct state_folder *state, const struct kept_reason *reason,
               const struct spool *input, int64_t budget, struct error *err)
{
    SCOPED(directory_lock_release) struct directory_lock lock = DIRECTORY_UNLOCKED;
    if (make_and_lock_folders(state, &lock, err) < 0)
        return NULL;
    int64_t number = next_number(state, spool_size(input), budget, err);
    if (number < 0)
        return NULL;
    AUTO(free)
    char *entry = mem_printf("%06lld-%.*s%s", (long long)number, NAME_BYTES,
                             path_base_name(reason->name), reason->complete ? "" : ".incomplete");
    AUTO(free) char *incoming = entry_path(state, INPUTS, INCOMING);
    AUTO(free) char *path = entry_path(state, INPUTS, entry);
    if (kept_write_reason(state, entry, reason, err) == 0 &&
        write_input(incoming, path, input, err) == 0)
        return TAKE(entry);
    struct error ignored;
    unlink(incoming);
    kept_remove(state, entry, &ignored);
    return NULL;
}

static int no_such_entry(const char *entry, struct error *err)
{
    return error_set(err, ENOENT, "there is no failed/%s", entry);
}

static int open_input(const struct state_folder *state, const char *entry, int access,
                      struct error *err)
{
    if (!state->failed || !entry_number(entry))
        return no_such_entry(entry, err);
    AUTO(free) char *path = entry_path(state, INPUTS, entry);
    int fd = open(path, access | O_CLOEXEC);
    if (fd >= 0)
        return fd;
    return errno == ENOENT ? no_such_entry(entry, err) : error_errno(err, "cannot open %s", path);
}

int kept_open(const struct state_folder *state, const char *entry, struct error *err)
{
    return open_input(state, entry, O_RDONLY, err);
}

int kept_claim(const struct state_folder *state, const char *entry, struct error *err)
{
    int fd = open_input(state, entry, O_RDWR, err); /* NFS locks no other */
    if (fd < 0)
        return -1;
    struct stat status;
    bool locked = flock(fd, LOCK_EX | LOCK_NB) == 0;
    if (!locked && errno == EWOULDBLOCK)
        error_fill(err, EBUSY, "failed/%s is being retried", entry);
    else if (!locked)
        error_fill_errno(err, "cannot lock failed/%s", entry);
    else if (fstat(fd, &status) < 0 || status.st_nlink == 0)
        no_such_entry(entry, err); /* the claim before this one removed it */
    else
        return fd;
    close(fd);
    return -1;
}

struct json *kept_read_reason(const struct state_folder *state, const char *entry,
                              struct kept_reason *out, struct error *err)
{
    AUTO(free) char *path = entry_path(state, REASONS, entry);
    SCOPED(buffer_free) struct buffer text = {0};
    if (file_read_all(path, MIB, &text, err) < 0)
        return NULL;
    AUTO(json_free) struct json *json = json_parse(buffer_slice(&text), err);
    out->name = json_string(json_get(json, "name"));
    out->error = json_string(json_get(json, "error"));
    out->complete = json_is_true(json_get(json, "complete"));
    out->options = json_get(json, "options");
    out->strict = json_is_true(json_get(json, "strict"));
    if (out->name && out->error)
        return TAKE(json);
    error_fill(err, EIO, "%s is damaged", path);
    return NULL;
}

int kept_remove(const struct state_folder *state, const char *entry, struct error *err)
{
    AUTO(free) char *input = entry_path(state, INPUTS, entry);
    AUTO(free) char *reason = entry_path(state, REASONS, entry);
    AUTO(free) char *folder = path_parent(input);
    if (unlink(input) < 0 && errno != ENOENT)
        return error_errno(err, "cannot remove %s", input);
    if (file_sync_path(folder, err) < 0)
        return -1;
    unlink(reason);
    return 0;
}

static int move_entry(const struct state_folder *from, const struct state_folder *to,
                      const char *entry, struct error *err)
{
    SCOPED(file_close) int claim = kept_claim(from, entry, err);
    SCOPED(directory_lock_release) struct directory_lock lock = DIRECTORY_UNLOCKED;
    if (claim < 0 || make_and_lock_folders(to, &lock, err) < 0)
        return -1;
    int64_t number = next_number(to, 0, INT64_MAX / 2, err);
    if (number < 0)
        return -1;
    AUTO(free) char *moved = mem_printf("%06lld%s", (long long)number, strchr(entry, '-'));
    static const char *const folders[] = {REASONS, INPUTS};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        AUTO(free) char *old_path = entry_path(from, folders[i], entry);
        AUTO(free) char *new_path = entry_path(to, folders[i], moved);
        AUTO(free) char *folder = path_parent(new_path);
        /* An entry may have lost its reason. */
        if (rename(old_path, new_path) < 0 && errno != ENOENT)
            return error_errno(err, "cannot move %s", old_path);
        if (file_sync_path(folder, err) < 0)
            return -1;
    }
    return 0;
}

int kept_move_all(const struct state_folder *from, const struct state_folder *to, struct error *err)
{
    SCOPED(strings_free) struct strings entries = {0};
    if (kept_list(from, &entries, err) < 0)
        return -1;
    for (size_t i = 0; i < entries.count; i++)
        if (move_entry(from, to, entries.items[i], err) < 0)
            return -1;
    return 0;
}
