/*
 * mv first tries RENAME_NOREPLACE. If that succeeds it may look at the new name, which must then
 * exist. On EINVAL or EEXIST it tries a plain rename, which must not run the transaction again.
 */
#include "fs/commit/rename.h"

#include "base/clock.h"
#include "base/lock.h"
#include "fs/commit/open_writers.h"

#define REFUSAL_MS 1000

struct refusal {
    pid_t thread;
    int64_t until_ms;
    struct error error;
    char name[];
};

static void remember_refusal(const struct rename *rename, const struct error *err)
{
    struct commit_area *area = rename->to.area;
    size_t size = strlen(rename->name) + 1;
    struct refusal *refusal = mem_alloc(sizeof(*refusal) + size);
    *refusal = (struct refusal){rename->request->pid, clock_monotonic_ms() + REFUSAL_MS, *err};
    memcpy(refusal->name, rename->name, size);
    HOLD(&area->staging_lock);
    free(area->refusal);
    area->refusal = refusal;
}

static int repeat_refusal(const struct rename *rename, struct error *err)
{
    struct commit_area *area = rename->to.area;
    HOLD(&area->staging_lock);
    if (!area->refusal || area->refusal->thread != rename->request->pid)
        return 0;
    AUTO(free) struct refusal *last = TAKE(area->refusal);
    if (rename->no_replace || last->until_ms < clock_monotonic_ms() ||
        !text_equal(last->name, rename->name))
        return 0;
    *err = last->error;
    return -1;
}

int rename_run(const struct rename *rename,
               int (*run)(const struct rename *rename, const char *transaction_name,
                          struct error *err),
               struct error *err)
{
    struct commit_area *area = rename->to.area;
    AUTO(free) char *name = place_transaction_name(&rename->to, rename->new_name, err);
    open_writers_await_closes(area->open_writers);
    if (!name || repeat_refusal(rename, err) < 0 || area_enter(area, WORK_BEGINNING, err) < 0)
        return -1;
    int result = run(rename, name, err);
    area_leave(area);
    mounted_table_touch(area->table);
    if (rename->no_replace && result == 0)
        open_writers_linger(area->open_writers, name, rename->request->pid, 0);
    else if (rename->no_replace && (err->code == EINVAL || err->code == EEXIST))
        remember_refusal(rename, err);
    return result;
}
