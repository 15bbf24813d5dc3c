#include "write/open_files.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/map.h"

struct open_file {
    char *path;
    size_t holds;
    int64_t since_ms;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map files; /* under `lock` */

void open_files_hold(const char *path)
{
    HOLD(&lock);
    struct open_file *file = map_get(&files, slice_of(path));
    if (!file) {
        file = NEW(struct open_file);
        file->path = mem_strdup(path);
        file->since_ms = clock_now_ms();
        map_put(&files, slice_of(file->path), file);
    }
    file->holds++;
}

void open_files_release(const struct strings *paths)
{
    HOLD(&lock);
    for (size_t i = 0; i < paths->count; i++) {
        struct open_file *file = map_get(&files, slice_of(paths->items[i]));
        if (!file || --file->holds)
            continue;
        map_remove(&files, slice_of(file->path));
        free(file->path);
        free(file);
    }
}

bool open_files_contain(const char *path)
{
    HOLD(&lock);
    return map_get(&files, slice_of(path));
}

bool open_files_at_risk(const char *path)
{
    HOLD(&lock);
    const struct open_file *file = map_get(&files, slice_of(path));
    return file && clock_now_ms() - file->since_ms > ORPHAN_AGE_FLOOR_MS / 2;
}
