/* Creates, publishes and removes local files. */
#include <stdio.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/limits.h"
#include "store/local/local.h"

/* Writing to disk starts after this much, so that the final sync has little left to wait for. */
#define WRITE_BACK_BYTES (8 * MIB)

/* Adds missing parents too. EEXIST if it is there already. */
static int make_directories(struct store *store, const char *path, struct error *err);

static int make_parent(struct store *store, const char *path, struct error *err)
{
    AUTO(free) char *parent = path_parent(path);
    return make_directories(store, parent, err) < 0 && err->code != EEXIST ? -1 : 0;
}

static int make_one_directory(struct store *store, const char *path, struct error *err)
{
    SCOPED(place_free) struct place place = PLACE_NONE;
    if (place_find(store, path, PLACE_NAME, &place, err) < 0)
        return -1;
    local_forget_directory(path);
    if (mkdirat(place.directory, place.name, 0777) < 0)
        return local_failure(err, "cannot create", path);
    return 0;
}

static int make_directories(struct store *store, const char *path, struct error *err)
{
    if (make_one_directory(store, path, err) == 0)
        return 0;
    if (err->code != ENOENT || make_parent(store, path, err) < 0)
        return -1;
    return make_one_directory(store, path, err);
}

/* A file that is being written. Unless `kept`, it is removed when freed. */
struct new_file {
    struct upload upload;
    char *path;
    struct place place;
    int fd;
    int64_t size, written_back;
    bool kept;
};

static void new_file_free(struct new_file *file)
{
    file_close(&file->fd);
    if (!file->kept && file->place.name)
        unlinkat(file->place.directory, file->place.name, 0);
    place_free(&file->place);
    free(file->path);
    free(file);
}
DEFINE_AUTO(new_file_free)

static int new_file_open(struct store *store, struct new_file *file, struct error *err)
{
    place_free(&file->place);
    if (place_find(store, file->path, PLACE_NAME, &file->place, err) < 0)
        return -1;
    file->fd = openat(file->place.directory, file->place.name,
                      O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return file->fd < 0 ? local_failure(err, "cannot create", file->path) : 0;
}

static struct new_file *new_file_create(struct store *store, const char *path, struct error *err)
{
    AUTO(new_file_free) struct new_file *file = NEW(struct new_file);
    *file = (struct new_file){.path = mem_strdup(path), .place = PLACE_NONE, .fd = -1};
    if (new_file_open(store, file, err) == 0 ||
        (err->code == ENOENT && make_parent(store, path, err) == 0 &&
         new_file_open(store, file, err) == 0))
        return TAKE(file);
    file->kept = err->code == EEXIST;
    return NULL;
}

static void start_write_back(struct new_file *file)
{
    sync_file_range(file->fd, file->written_back, 0, SYNC_FILE_RANGE_WRITE);
    file->written_back = file->size;
}

static int new_file_write(struct upload *upload, struct slice bytes, struct error *err)
{
    struct new_file *file = (struct new_file *)upload;
    if (file_write_at(file->fd, file->path, file->size, bytes, err) < 0) {
        err->code = err->code == ENOSPC || err->code == EDQUOT ? ENOSPC : EIO;
        return -1;
    }
    store_count_bytes("local", "written", bytes.size);
    file->size += (int64_t)bytes.size;
    if (file->size - file->written_back >= WRITE_BACK_BYTES)
        start_write_back(file);
    return 0;
}

/* Network filesystems report failed writes here. */
static int new_file_close(struct new_file *file, struct error *err)
{
    int result = close(file->fd);
    file->fd = -1;
    return result < 0 ? local_failure(err, "cannot write", file->path) : 0;
}

static int new_file_finish(struct upload *upload, struct error *err)
{
    struct new_file *file = (struct new_file *)upload;
    if (new_file_close(file, err) < 0)
        return -1;
    file->kept = true;
    new_file_free(file);
    return 0;
}

static void new_file_abort(struct upload *upload)
{
    new_file_free((struct new_file *)upload);
}

struct upload *local_create(struct store *store, const char *path, struct error *err)
{
    struct new_file *file = new_file_create(store, path, err);
    if (!file)
        return NULL;
    file->upload = (struct upload){new_file_write, new_file_finish, new_file_abort};
    return &file->upload;
}

/* A hidden file beside `path` that holds `bytes`; `target` gets the place of `path`. */
static struct new_file *write_beside(struct store *store, const char *path, struct slice bytes,
                                     struct place *target, struct error *err)
{
    int directory = (int)(path_base_name(path) - path);
    AUTO(free) char *name = mem_printf("%.*s.%s.tmp", directory, path, uuid_random().text);
    AUTO(new_file_free) struct new_file *file = new_file_create(store, name, err);
    if (!file || new_file_write(&file->upload, bytes, err) < 0 ||
        place_find(store, path, PLACE_NAME, target, err) < 0)
        return NULL;
    return TAKE(file);
}

static int rename_if_absent(struct new_file *file, const struct place *target)
{
    const struct place *from = &file->place;
    if (!renameat2(from->directory, from->name, target->directory, target->name,
                   RENAME_NOREPLACE)) {
        file->kept = true;
        return 0;
    }
    if (errno != EINVAL && errno != ENOSYS && errno != ENOTSUP)
        return -1;
    return linkat(from->directory, from->name, target->directory, target->name, 0);
}

static enum publish_outcome lost(const char *path, struct error *err)
{
    error_fill(err, EEXIST, "another writer created %s first", path);
    return PUBLISH_LOST;
}

/* A network filesystem may do the work and still report a failure: see whose file is there. */
static enum publish_outcome settle(const struct new_file *file, const struct place *target,
                                   const char *path, struct error *err)
{
    local_failure(err, "cannot create", path);
    struct stat ours, there;
    if (fstatat(target->directory, target->name, &there, AT_SYMLINK_NOFOLLOW) < 0) {
        if (errno != ENOENT)
            return PUBLISH_UNKNOWN;
        return err->code == EEXIST ? lost(path, err) : PUBLISH_FAILED;
    }
    if (fstat(file->fd, &ours) < 0)
        return PUBLISH_UNKNOWN;
    return ours.st_ino == there.st_ino ? PUBLISH_DONE : lost(path, err);
}

enum publish_outcome local_publish(struct store *store, const char *path, struct slice bytes,
                                   const struct strings *unsynced, struct error *err)
{
    SCOPED(place_free) struct place target = PLACE_NONE;
    AUTO(new_file_free) struct new_file *file = write_beside(store, path, bytes, &target, err);
    if (!file)
        return PUBLISH_FAILED;
    /* A race that is already lost is not worth a sync. */
    if (faccessat(target.directory, target.name, F_OK, 0) == 0)
        return lost(path, err);
    if (local_sync_new(store, unsynced, file->fd, file->path, err) < 0 || cancel_check(err) < 0)
        return PUBLISH_FAILED;
    if (rename_if_absent(file, &target) < 0) {
        enum publish_outcome outcome = settle(file, &target, path, err);
        if (outcome != PUBLISH_DONE)
            return outcome;
    }
    return local_sync_name(path, err) < 0 ? PUBLISH_UNKNOWN : PUBLISH_DONE;
}

int local_replace(struct store *store, const char *path, struct slice bytes, struct error *err)
{
    SCOPED(place_free) struct place target = PLACE_NONE;
    AUTO(new_file_free) struct new_file *file = write_beside(store, path, bytes, &target, err);
    if (!file || new_file_close(file, err) < 0)
        return -1;
    if (renameat(file->place.directory, file->place.name, target.directory, target.name) < 0)
        return local_failure(err, "cannot replace", path);
    file->kept = true;
    return 0;
}

static int remove_name(struct store *store, const char *path, int flags, struct error *err)
{
    SCOPED(place_free) struct place place = PLACE_NONE;
    if (place_find(store, path, PLACE_NAME, &place, err) < 0)
        return -1;
    if (unlinkat(place.directory, place.name, flags) < 0)
        return local_failure(err, "cannot remove", path);
    return 0;
}

int local_remove(struct store *store, const char *path, struct error *err)
{
    return remove_name(store, path, 0, err) < 0 && err->code != ENOENT ? -1 : 0;
}

int local_make_directory(struct store *store, const char *path, struct error *err)
{
    return make_directories(store, path, err) < 0 ? -1 : local_sync_name(path, err);
}

int local_remove_directory(struct store *store, const char *path, struct error *err)
{
    return remove_name(store, path, AT_REMOVEDIR, err);
}
