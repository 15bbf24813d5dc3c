/* remove-orphans: files in data/ and metadata/ that no metadata names. */
#include "base/file.h"
#include "txn/actions/actions.h"
#include "txn/actions/sweep.h"
#include "write/open_files.h"

#define DEFAULT_AGE_MS (72 * ORPHAN_AGE_FLOOR_MS)

struct search {
    const char *directory;
    int64_t older_than_ms;
    struct strings *paths;
};

static int read_cutoff(const struct intent *intent, const struct step *step, int64_t *older_than_ms,
                       struct error *err)
{
    *older_than_ms = intent->began_ms - DEFAULT_AGE_MS;
    if (argument_time(intent, step, "older-than", older_than_ms, err) < 0)
        return -1;
    if (*older_than_ms > intent->began_ms - ORPHAN_AGE_FLOOR_MS)
        return error_set(err, EINVAL,
                         "\"older-than\" must be at least an hour ago, since the files of another "
                         "writer's open transaction look like orphans");
    return 0;
}

int action_remove_orphans(struct draft *draft, struct step *step, struct error *err)
{
    if (argument_is_true(step, "dry-run"))
        draft_mark_dry_run(draft);
    if (sweep_check_allowed(draft_view(draft), err) < 0)
        return -1;
    return read_cutoff(draft->intent, step, &(int64_t){0}, err);
}

static int note_if_old(void *context, const struct store_entry *entry, struct error *err)
{
    (void)err;
    const struct search *search = context;
    /* Hadoop keeps a checksum beside each file, which no metadata names. */
    bool is_bookkeeping =
        text_equal(entry->name, "version-hint.text") || text_ends_with(entry->name, ".crc");
    if (!entry->is_directory && !is_bookkeeping && entry->modified_ms < search->older_than_ms)
        strings_add_owned(search->paths, path_join(search->directory, entry->name));
    return 0;
}

/* So v9 comes before v10. */
static int shortest_first(const void *a, const void *b)
{
    const char *left = *(char *const *)a, *right = *(char *const *)b;
    size_t left_length = strlen(left), right_length = strlen(right);
    return left_length == right_length ? strcmp(left, right) : left_length < right_length ? -1 : 1;
}

int finish_remove_orphans(struct aftermath *aftermath, struct step *step, struct error *err)
{
    static const char *const folders[] = {"data", "metadata"};
    struct table_io *io = aftermath->version->io;
    SCOPED(strings_free) struct strings paths = {0};
    struct search search = {.paths = &paths};
    if (read_cutoff(aftermath->intent, step, &search.older_than_ms, err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        AUTO(free) char *directory = path_join(table_io_root(io), folders[i]);
        search.directory = directory;
        progress_report(aftermath->intent->progress, "listing %s/", folders[i]);
        if (store_list(table_io_store(io), directory, STORE_ALL_FILES, note_if_old, &search, err) <
                0 &&
            err->code != ENOENT)
            return -1;
    }
    if (paths.count)
        qsort(paths.items, paths.count, sizeof *paths.items, shortest_first);
    SCOPED(sweep_free)
    struct sweep sweep = {.aftermath = aftermath,
                          .dry_run = step_is_dry_run(aftermath->intent, step),
                          .with_files = true};
    return sweep_remove(&sweep, &paths, err);
}
