/*
 * drop-table. It commits nothing: its checks are the action, and the dropping is its aftermath. The
 * table leaves the catalog before any of its data does, so nobody sees a table that lacks files.
 */
#include "base/file.h"
#include "base/pool.h"
#include "model/value_text.h"
#include "store/location.h"
#include "txn/actions/actions.h"
#include "txn/actions/sweep.h"
#include "txn/draft/warning.h"

#define DEEPEST_FOLDER 128 /* other writers make one for each partition field */

static const char *const folders[] = {"data", "metadata"};

struct purge {
    struct table_io *io;
    const char *directory; /* that is being listed */
    struct strings paths;
};

static void purge_free(struct purge *purge)
{
    strings_free(&purge->paths);
}

static int check_name_repeated(const struct draft *draft, const char *given, struct error *err)
{
    const struct strings *name = table_name(draft->intent->table);
    const char *own = name->count ? name->items[name->count - 1]
                                  : path_base_name(table_io_root(draft->attempt->head->io));
    AUTO(free) char *path = strings_join(name, "/"), *dotted = strings_join(name, ".");
    if (text_equal(given, own) ||
        (*given && (text_equal(given, path) || text_equal(given, dotted))))
        return 0;
    return error_set(err, EINVAL, "\"name\" is %s, but this table is %s",
                     excerpt_of(slice_of(given)).text, excerpt_of(slice_of(own)).text);
}

int action_drop_table(struct draft *draft, struct step *step, struct error *err)
{
    bool purges = argument_is_true(step, "purge");
    const struct intent *intent = draft->intent;
    if (intent->steps.count > 1 || intent->options.id || !text_equal(draft->branch, MAIN_BRANCH))
        return error_set(err, EINVAL,
                         "it must be a transaction's only action, with no branch or id");
    if (check_name_repeated(draft, argument_string(step, "name"), err) < 0)
        return -1;
    if (!purges && table_io_found_by_path(draft->attempt->head->io))
        return error_set(err, EINVAL,
                         "a table by path is nothing but its files, so it needs \"purge\": true");
    if (intent->host.check_nothing_waits(intent->host.context, err) < 0)
        return -1;
    return purges ? sweep_check_allowed(draft_view(draft), err) : 0;
}

static int note_file(void *context, const struct store_entry *entry, struct error *err)
{
    (void)err;
    struct purge *purge = context;
    if (!entry->is_directory)
        strings_add_owned(&purge->paths, path_join(purge->directory, entry->name));
    return 0;
}

static int list_folders(struct purge *purge, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        AUTO(free) char *directory = path_join(table_io_root(purge->io), folders[i]);
        purge->directory = directory;
        if (store_list(table_io_store(purge->io), directory, STORE_ALL_FILES, note_file, purge,
                       err) < 0 &&
            err->code != ENOENT)
            return -1;
    }
    return 0;
}

/* In a catalog, tables may share a directory, so only what the metadata names is the table's. */
static int list_files(struct purge *purge, const struct table_version *version, bool by_path,
                      struct error *err)
{
    const struct metadata *metadata = version->metadata;
    SCOPED(reachable_files_free) struct reachable_files named = {.gone = true};
    SCOPED(strings_free) struct strings all = {0};
    if (reachable_files_add_snapshots(&named, version, metadata->snapshots.items,
                                      metadata->snapshots.count, NULL, err) < 0 ||
        reachable_files_add_data(&named, version, err) < 0 ||
        metadata_files_list(version, &all, err) < 0)
        return -1;
    strings_add_all(&all, &named.files);
    strings_add_all(&all, &named.manifests);
    strings_add_all(&all, &named.lists);
    for (size_t i = 0; i < all.count; i++) {
        const char *below = location_below(all.items[i], table_io_root(purge->io));
        bool is_listed = by_path && below &&
                         (text_starts_with(below, "data/") || text_starts_with(below, "metadata/"));
        if (below && !is_listed)
            strings_add(&purge->paths, all.items[i]);
    }
    return by_path ? list_folders(purge, err) : 0;
}

/* What a link leads to outside the table is not the table's to remove. */
static int remove_file(void *context, size_t index, struct error *err)
{
    const struct purge *purge = context;
    bool is_local = store_is_local(table_io_store(purge->io));
    return table_io_remove(purge->io, purge->paths.items[index], err) < 0 &&
                   !(is_local && err->code == EACCES)
               ? -1
               : 0;
}

static int note_directory(void *context, const struct store_entry *entry, struct error *err)
{
    (void)err;
    if (entry->is_directory)
        strings_add(context, entry->name);
    return 0;
}

static void remove_if_empty(struct store *store, const char *directory, int depth)
{
    SCOPED(strings_free) struct strings children = {0};
    struct error ignored;
    if (depth)
        store_list(store, directory, STORE_CHILDREN, note_directory, &children, &ignored);
    for (size_t i = 0; i < children.count; i++) {
        AUTO(free) char *child = path_join(directory, children.items[i]);
        remove_if_empty(store, child, depth - 1);
    }
    store_remove_directory(store, directory, &ignored);
}

/* The top of a mount stays. */
static void remove_directories(struct table_io *io, bool with_root)
{
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        AUTO(free) char *directory = path_join(table_io_root(io), folders[i]);
        remove_if_empty(table_io_store(io), directory, DEEPEST_FOLDER);
    }
    if (with_root)
        remove_if_empty(table_io_store(io), table_io_root(io), 0);
}

/* The catalog may have dropped the table although no good answer came. 0 if it is gone. */
static int settle_drop(struct table *table, struct table_io *io, struct error *err)
{
    /* ENOENT may answer a request that libcurl sent twice. */
    if (err->code != ENOENT && err->code != EIO && err->code != ETIMEDOUT && err->code != EINTR)
        return -1;
    struct error look;
    AUTO(table_version_unref) const struct table_version *now = table_reload(table, &look);
    if (!now && look.code == ENOENT)
        return 0;
    /* A request to a server may still be on its way. */
    if (!now || !table_io_found_by_path(io) || !store_is_local(table_io_store(io))) {
        err->code = ETIMEDOUT;
        error_prepend(err, "the table may or may not go, and it is safe to send this again");
    }
    return -1;
}

int finish_drop_table(struct aftermath *aftermath, struct step *step, struct error *err)
{
    struct table *table = aftermath->intent->table;
    const struct table_version *version = aftermath->version;
    SCOPED(purge_free) struct purge purge = {.io = version->io};
    bool purges = argument_is_true(step, "purge");
    if (purges && list_files(&purge, version, table_io_found_by_path(version->io), err) < 0)
        return -1;
    json_set_int(aftermath->details, "removed-files", (int64_t)purge.paths.count);
    if (aftermath->intent->options.dry_run)
        return 0;
    const struct table_host *host = &aftermath->intent->host;
    if (host->check_nothing_waits(host->context, err) < 0)
        return -1;
    int result = catalog_drop_table(table_catalog(table), table_name(table), version, err);
    host->forget(host->context);
    if (result < 0 && settle_drop(table, purge.io, err) < 0)
        return -1;
    if (result < 0 && purges && !table_io_found_by_path(purge.io)) {
        /* Another writer may have renamed it instead. */
        json_set_int(aftermath->details, "removed-files", 0);
        warning_add(&aftermath->details,
                    "the table is gone, but its files stay, as the catalog did not confirm it");
        return 0;
    }
    progress_report(aftermath->intent->progress, "removing %zu files", purge.paths.count);
    if (pool_for_each(POOL_IO, purge.paths.count, remove_file, &purge, err) < 0) {
        error_prepend(err, "the table is gone, but some of its files stay");
        warning_add(&aftermath->details, err->message);
    } else if (purges) {
        remove_directories(purge.io, table_name(table)->count);
    }
    host->forget(host->context); /* once more, now that its folder is empty or gone */
    return 0;
}
