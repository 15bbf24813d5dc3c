#include "base/directory_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"

#define LOCK_FILE "lock"

static bool lock_file(int fd, bool waits)
{
    while (fd >= 0 && flock(fd, waits ? LOCK_EX : LOCK_EX | LOCK_NB) < 0)
        if (errno != EINTR)
            return false;
    return fd >= 0;
}

int directory_lock_take(struct directory_lock *lock, const char *directory, bool waits,
                        struct error *err)
{
    AUTO(free) char *path = path_join(directory, LOCK_FILE);
    *lock = (struct directory_lock){open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC), -1};
    if (lock_file(lock->directory, waits)) {
        lock->file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        if (lock_file(lock->file, waits))
            return 0;
    }
    errno = errno == EWOULDBLOCK ? EBUSY : errno;
    error_fill_errno(err, "cannot lock %s", directory);
    directory_lock_release(lock);
    return -1;
}

void directory_lock_release(struct directory_lock *lock)
{
    file_close(&lock->file);
    file_close(&lock->directory);
}

void directory_lock_remove_file(const char *directory)
{
    AUTO(free) char *path = path_join(directory, LOCK_FILE);
    unlink(path);
}
