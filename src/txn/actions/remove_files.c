/* remove-files: a conflict if a file has gone, or has new deletes, since the writer began. */
#include "base/digest.h"
#include "txn/actions/file_description.h"
#include "txn/actions/file_index.h"
#include "txn/actions/row_counts.h"

struct removal {
    bool seen;
    struct sha256_text rows; /* over the files and their deletes, in the order given */
};

/* `wanted[i]` gets a path that the table's own resolving takes to the user's file. */
static int index_wanted(struct file_index *index, struct data_file *wanted,
                        const struct json *paths, const struct map *recorded, struct error *err)
{
    JSON_EACH (path, paths) {
        const struct data_file *listed = map_get(recorded, slice_of(json_string(path)));
        AUTO(free) char *real = user_path_resolve(index->io, json_string(path));
        *wanted = (struct data_file){.path = arena_strdup(&index->arena, real), .file_size = -1};
        if (listed)
            *wanted = *listed;
        if (file_index_add(index, wanted++, err) < 0) {
            err->code = err->code == EEXIST ? EINVAL : err->code;
            return -1;
        }
    }
    return 0;
}

/* Sets `found[i]` to the live file of the i-th path. */
static int find_files(struct draft *draft, const struct file_list *live, const struct json *paths,
                      const struct data_file **found, struct error *err)
{
    SCOPED(map_free) struct map recorded = {0};
    for (size_t i = 0; i < live->count; i++)
        map_put(&recorded, slice_of(live->items[i]->path), live->items[i]);
    struct data_file *wanted = ARENA_NEW(&draft->arena, struct data_file, json_count(paths));
    SCOPED(file_index_free) struct file_index index = {.io = draft->attempt->head->io};
    if (index_wanted(&index, wanted, paths, &recorded, err) < 0)
        return -1;
    for (size_t i = 0; i < live->count; i++) {
        const struct data_file *match;
        if (file_index_find(&index, live->items[i], &match, err) < 0)
            return -1;
        if (match)
            found[match - wanted] = live->items[i];
    }
    return 0;
}

int action_remove_files(struct draft *draft, struct step *step, struct error *err)
{
    struct removal *removal = step_state(step, sizeof *removal, NULL);
    const struct json *paths = argument(step, "paths");
    const struct data_file **found =
        ARENA_NEW(&draft->arena, const struct data_file *, json_count(paths));
    SCOPED(file_list_free) struct file_list live = {0};
    const struct plan *plan = draft_live_files(draft, WITHOUT_METRICS, &live, err);
    if (!plan || find_files(draft, &live, paths, found, err) < 0)
        return -1;
    SCOPED(buffer_free) struct buffer keys = {0};
    const struct file_list files = {.items = found, .count = json_count(paths)};
    JSON_EACH (path, paths) {
        const struct data_file *file = *found++;
        if (!file)
            return error_set(err, ENOENT, "%s is not a live data file", json_string(path));
        draft_add_rows_key(&keys, plan, file);
        buffer_add_char(&keys, '\n');
    }
    struct sha256_text rows = sha256_of(buffer_slice(&keys));
    if (removal->seen && !text_equal(removal->rows.text, rows.text))
        return error_set(err, EBUSY, "another commit has deleted rows of these files meanwhile");
    *removal = (struct removal){true, rows};
    return draft_remove_counted(draft, &files, err);
}
