#include "table_writer/ballast.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/lock.h"

#define STEP_BYTES (256 * KIB)
#define MOST_IDLE_BYTES (4 * MIB)

struct ballast {
    const char *state_dir;
    pthread_mutex_t lock; /* for the rest */
    int fd;
    bool unavailable;
    int64_t size, taken;
};

struct ballast *ballast_new(const char *state_dir)
{
    struct ballast *ballast = NEW(struct ballast);
    *ballast =
        (struct ballast){state_dir, PTHREAD_MUTEX_INITIALIZER, .fd = -1, .unavailable = !state_dir};
    return ballast;
}

void ballast_free(struct ballast *ballast)
{
    file_close(&ballast->fd);
    pthread_mutex_destroy(&ballast->lock);
    free(ballast);
}

static int open_file(struct ballast *ballast, struct error *err)
{
    if (file_make_dirs(ballast->state_dir, 0700, err) < 0)
        return -1;
    AUTO(free) char *path = path_join(ballast->state_dir, ".ballast-XXXXXX");
    ballast->fd = mkostemp(path, O_CLOEXEC);
    if (ballast->fd < 0)
        return error_errno(err, "%s", ballast->state_dir);
    unlink(path);
    return 0;
}

static int grow(struct ballast *ballast, int64_t size, struct error *err)
{
    if (ballast->fd < 0 && open_file(ballast, err) < 0)
        return -1;
    errno = posix_fallocate(ballast->fd, ballast->size, size - ballast->size);
    if (errno)
        return error_errno(err, "%s", ballast->state_dir);
    ballast->size = size;
    return 0;
}

static void shrink(struct ballast *ballast, int64_t size)
{
    if (ballast->fd >= 0 && ftruncate(ballast->fd, size) == 0)
        ballast->size = size;
}

static int64_t whole_steps(int64_t bytes)
{
    return (bytes / STEP_BYTES + 1) * STEP_BYTES;
}

int ballast_take(struct ballast *ballast, int64_t bytes, struct error *err)
{
    HOLD(&ballast->lock);
    int64_t needed = whole_steps(ballast->taken + bytes);
    if (!ballast->unavailable && needed > ballast->size && grow(ballast, needed, err) < 0) {
        shrink(ballast, ballast->size); /* a part of it may have been allocated */
        if (err->code == ENOSPC || err->code == EDQUOT)
            return error_wrap(err, "no room to keep the input if its commit fails");
        ballast->unavailable = err->code != EMFILE && err->code != ENFILE && err->code != EIO;
    }
    ballast->taken += bytes;
    return 0;
}

void ballast_give_back(struct ballast *ballast, int64_t bytes)
{
    HOLD(&ballast->lock);
    ballast->taken -= bytes;
    if (ballast->size > whole_steps(ballast->taken) + MOST_IDLE_BYTES)
        shrink(ballast, whole_steps(ballast->taken));
}

void ballast_begin_spending(struct ballast *ballast, int64_t bytes)
{
    pthread_mutex_lock(&ballast->lock);
    shrink(ballast, MAX(ballast->size - bytes, 0));
}

void ballast_end_spending(struct ballast *ballast)
{
    pthread_mutex_unlock(&ballast->lock);
}
