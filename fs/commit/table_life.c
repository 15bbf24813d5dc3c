/* Cloning, dropping and renaming a table, as far as they concern the mount's own state. */
#include "fs/commit/table_life.h"

#include "base/log.h"
#include "fs/core/budget.h"
#include "fs/core/table_state.h"
#include "model/value_text.h"

/* From the top of the mount, or with `../` from the new table. A bare name is its sibling. */
static struct mounted_table *follow_path(struct mounted_table *own, const char *path,
                                         struct error *err)
{
    SCOPED(strings_free) struct strings levels = {0};
    strings_split(&levels, path, '/');
    struct mounted_table *at = !strchr(path, '/') ? mounted_parent(own)
                               : text_starts_with(path, "../")
                                   ? own
                                   : mount_table(own->mount, &own->mount->root_name);
    err->code = ENOENT;
    for (size_t i = 0; at && i < levels.count; i++) {
        if (text_equal(levels.items[i], ".."))
            at = mounted_parent(at);
        else if (*levels.items[i])
            at = mounted_find(at, levels.items[i], err);
    }
    return at;
}

static const struct table_version *load_other(void *area, const char *path, struct error *err)
{
    struct mounted_table *table = follow_path(((struct commit_area *)area)->table, path, err);
    if (table && table->commits && table_writer_checkpoint(table->commits->writer, err) < 0)
        return NULL;
    const struct table_version *version = table ? table_reload(table->table, err) : NULL;
    if (version)
        mounted_table_touch(table);
    else if (err->code == ENOENT)
        error_fill(err, ENOENT, "this mount has no table %s", excerpt_of(slice_of(path)).text);
    return version;
}

static int check_journal_is_empty(struct table_writer *writer, struct error *err)
{
    if (table_writer_has_records(writer) ||
        (!writer->journal && state_folder_has_journal(&writer->state) &&
         journal_directory_has_records(writer->state.journal)))
        return error_set(err, EBUSY, "rows wait in the table's journal, maybe another mount's");
    return 0;
}

static int check_nothing_waits(void *area, struct error *err)
{
    struct table_writer *writer = ((struct commit_area *)area)->writer;
    SCOPED(strings_free) struct strings kept = {0};
    if (check_journal_is_empty(writer, err) < 0 || kept_list(&writer->state, &kept, err) < 0)
        return -1;
    if (kept.count)
        return error_set(err, EBUSY, "commit/failed/%s waits; retry it or remove it first",
                         kept.items[0]);
    return 0;
}

/* The name has stopped meaning what it did. */
static void forget_table(void *area)
{
    struct mounted_table *table = ((struct commit_area *)area)->table;
    struct mounted_table *folder = mounted_parent(table);
    table_unload(table->table);
    budget_drop(table->path);
    offline_cache_update(table, false);
    mounted_changed(table);
    if (folder)
        mounted_changed(folder);
}

struct table_host area_host(struct commit_area *area)
{
    return (struct table_host){area, load_other, check_nothing_waits, forget_table};
}

/* Nothing may begin meanwhile. */
static int rename_paused(struct commit_area *from, struct commit_area *to, struct error *err)
{
    struct mounted_table *table = from->table;
    if (table_writer_checkpoint(from->writer, err) < 0 ||
        check_journal_is_empty(from->writer, err) < 0)
        return -1;
    if (!commit_is_idle(table))
        return error_set(err, EBUSY, "a transaction is open or staged in it");
    int result = catalog_rename_table(table->mount->catalog, table_name(table->table),
                                      table_name(to->table->table), err);
    if (result == 0)
        table->generation++;
    /* Also after a failure, which may have been a lost answer. */
    forget_table(from);
    forget_table(to);
    if (result == 0 && kept_move_all(&from->writer->state, &to->writer->state, err) < 0)
        log_warning("%s: some failed inputs stay in %s: %s", to->table->path,
                    from->writer->state.failed, err->message);
    return result;
}

int commit_rename_table(struct mounted_table *table, struct mounted_table *new_name,
                        struct error *err)
{
    struct commit_area *area = area_of(table);
    commit_settle(table);
    if (area_pause(area, err) < 0)
        return -1;
    int result = rename_paused(area, area_of(new_name), err);
    area_resume(area);
    return result;
}
