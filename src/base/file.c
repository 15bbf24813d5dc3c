#include "base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/digest.h"

static char *scratch_dir;

int file_read_at(int fd, const char *name, int64_t offset, void *out, size_t size,
                 struct error *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(fd, (char *)out + done, size - done, offset + (int64_t)done);
        if (got < 0 && errno != EINTR)
            return error_errno(err, "cannot read %s", name);
        if (got == 0)
            return error_set(err, EIO, "cannot read %s: it ends early", name);
        done += MAX(got, 0);
    }
    return 0;
}

int file_write_at(int fd, const char *name, int64_t offset, struct slice bytes, struct error *err)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t put = pwrite(fd, bytes.data + done, bytes.size - done, offset + (int64_t)done);
        if (put < 0 && errno != EINTR)
            return error_errno(err, "cannot write %s", name);
        done += MAX(put, 0);
    }
    return 0;
}

int file_read_all(const char *path, int64_t limit, struct buffer *out, struct error *err)
{
    SCOPED(file_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_errno(err, "cannot open %s", path);
    /* The size is only a hint: files in /proc report none. */
    for (int64_t done = 0; MAX(done, status.st_size) <= limit;) {
        size_t room = MAX(status.st_size - done, 0) + 4096;
        ssize_t got = read(fd, buffer_reserve(out, room), room);
        if (got == 0)
            return 0;
        if (got < 0 && errno != EINTR)
            return error_errno(err, "cannot read %s", path);
        out->size += MAX(got, 0);
        done += MAX(got, 0);
    }
    return error_set(err, EFBIG, "%s is larger than the limit of %lld bytes", path,
                     (long long)limit);
}

static int write_and_rename(const char *temporary, const char *path, struct slice bytes,
                            struct error *err)
{
    SCOPED(file_close) int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_errno(err, "cannot create %s", path);
    if (file_write_at(fd, path, 0, bytes, err) < 0)
        return -1;
    if (fsync(fd) < 0 || rename(temporary, path) < 0)
        return error_errno(err, "cannot write %s", path);
    return 0;
}

int file_replace(const char *path, struct slice bytes, struct error *err)
{
    AUTO(free) char *directory = path_parent(path);
    AUTO(free) char *temporary = mem_printf("%s/.%s.tmp", directory, uuid_random().text);
    if (write_and_rename(temporary, path, bytes, err) < 0) {
        unlink(temporary);
        return -1;
    }
    return file_sync_path(directory, err);
}

int file_sync_path(const char *path, struct error *err)
{
    SCOPED(file_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    /* EINVAL: this filesystem has nothing to sync for a directory. */
    if (fd < 0 || (fsync(fd) < 0 && errno != EINVAL))
        return error_errno(err, "cannot sync %s", path);
    return 0;
}

int file_make_dirs(const char *path, mode_t mode, struct error *err)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return 0;
    AUTO(free) char *parent = path_parent(path);
    if (strcmp(parent, path) != 0 && file_make_dirs(parent, mode, err) < 0)
        return -1;
    if (mkdir(path, mode) < 0 &&
        (errno != EEXIST || stat(path, &status) < 0 || !S_ISDIR(status.st_mode)))
        return error_errno(err, "cannot make the directory %s", path);
    if (file_sync_path(parent, err) < 0) {
        rmdir(path); /* or a later call would take it for durable */
        return -1;
    }
    return 0;
}

int file_list_dir(const char *path, struct strings *names, struct error *err)
{
    DIR *directory = opendir(path);
    if (!directory)
        return error_errno(err, "cannot list %s", path);
    const struct dirent *entry;
    for (errno = 0; (entry = readdir(directory)); errno = 0)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            strings_add(names, entry->d_name);
    int result = errno ? error_errno(err, "cannot list %s", path) : 0;
    closedir(directory);
    strings_sort(names);
    return result;
}

void file_set_scratch_dir(const char *path)
{
    free(scratch_dir);
    scratch_dir = mem_strdup(path);
}

static int open_nameless(const char *directory)
{
    int fd = open(directory, O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);
    if (fd >= 0 || (errno != EOPNOTSUPP && errno != EISDIR))
        return fd;
    AUTO(free) char *path = path_join(directory, ".bergfs-XXXXXX");
    fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

int file_open_scratch(struct error *err)
{
    const char *choices[] = {scratch_dir, getenv("TMPDIR"), "/tmp"};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        if (!choices[i])
            continue;
        int fd = open_nameless(choices[i]);
        if (fd < 0 && i == 0 && errno == ENOENT && file_make_dirs(choices[i], 0700, err) == 0)
            fd = open_nameless(choices[i]);
        if (fd >= 0)
            return fd;
    }
    return error_errno(err, "cannot make a scratch file in %s", scratch_dir ? scratch_dir : "/tmp");
}

char *file_make_scratch_folder(struct error *err)
{
    const char *parent = scratch_dir ? scratch_dir : "/tmp";
    AUTO(free) char *path = path_join(parent, "bergfs-XXXXXX");
    if (file_make_dirs(parent, 0700, err) < 0)
        return NULL;
    char *absolute = mkdtemp(path) ? realpath(path, NULL) : NULL;
    if (!absolute)
        error_errno(err, "cannot make a scratch folder in %s", parent);
    return absolute;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void file_remove_tree(const char *path)
{
    nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

void file_close(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

char *path_join(const char *directory, const char *name)
{
    size_t length = strlen(directory);
    while (length && directory[length - 1] == '/')
        length--;
    return mem_printf("%.*s/%s", (int)length, directory, name + strspn(name, "/"));
}

const char *path_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_parent(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? mem_strndup(path, MAX(slash - path, 1)) : mem_strdup(".");
}
