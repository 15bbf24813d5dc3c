#include "fs/core/mount.h"

#include "base/clock.h"
#include "base/file.h"
#include "catalog/open/open.h"
#include "fs/core/budget.h"
#include "fs/core/pin.h"
#include "scan/manifest_cache.h"
#include "store/remote/disk_cache.h"
#include "store/retry.h"
#include "view/documents.h"
#include "view/seats.h"

static void configure_process(const struct options *options)
{
    manifest_cache_set_budget(options->memory_bytes / 2);
    budget_set(options->memory_bytes / 2);
    seats_set_budget(options->memory_bytes);
    retry_set_patience_ms(options->commit_timeout_ms);
    if (options->cache_dir) {
        file_set_scratch_dir(options->cache_dir);
        disk_cache_configure(options->cache_dir, options->cache_bytes / 2);
    }
}

static int check_root(struct mount *mount, struct error *err)
{
    const char *wanted = mount->options->table;
    enum catalog_entry entry;
    if (mounted_probe(mount_table(mount, &mount->root_name), &entry, err) < 0)
        return wanted ? error_wrap(err, "table=%s", wanted) : -1;
    if (wanted && entry == CATALOG_FOLDER)
        return error_set(err, ENOENT, "table=%s: that is a folder or a namespace", wanted);
    return 0;
}

struct mount *mount_open(const struct options *options, bool (*is_view)(int fd), struct error *err)
{
    configure_process(options);
    AUTO(mount_close) struct mount *mount = NEW(struct mount);
    pthread_mutex_init(&mount->lock, NULL);
    mount->options = options;
    mount->started_ms = clock_now_ms();
    if (options->table) /* Slashes between the levels let a name hold dots. */
        strings_split(&mount->root_name, options->table, strchr(options->table, '/') ? '/' : '.');
    const struct path_policy policy = {
        .allowed_prefixes = options->allowed_prefixes,
        .confined = options->shared,
        .read_only = options->read_only,
        .is_view = is_view,
    };
    mount->catalog = catalog_open(options->source, &policy, err);
    if (!mount->catalog || check_root(mount, err) < 0)
        return NULL;
    return TAKE(mount);
}

void mount_close(struct mount *mount)
{
    budget_drop_all();
    size_t cursor = 0;
    for (const struct map_entry *entry; (entry = map_next(&mount->tables, &cursor));) {
        struct mounted_table *table = entry->value;
        offline_cache_free(&table->offline);
        pin_free(table->pin);
        strings_free(&table->pinned_children);
        table_free(table->table);
        pthread_mutex_destroy(&table->lock);
        free(table->path);
        free(table);
    }
    map_free(&mount->tables);
    if (mount->catalog)
        catalog_close(mount->catalog);
    strings_free(&mount->root_name);
    pthread_mutex_destroy(&mount->lock);
    free(mount);
}

static bool is_below_root(const struct mount *mount, const struct strings *name)
{
    for (size_t i = 0; i < mount->root_name.count; i++)
        if (i >= name->count || !text_equal(name->items[i], mount->root_name.items[i]))
            return false;
    return true;
}

/* A name that `table=` leaves out has no path in the mount, and gets one that none can have. */
static char *path_of(const struct mount *mount, const struct strings *name)
{
    struct buffer path = {0};
    bool shown = is_below_root(mount, name);
    if (!shown)
        buffer_add_text(&path, "SOURCE");
    for (size_t i = shown ? mount->root_name.count : 0; i < name->count; i++) {
        buffer_add_char(&path, '/');
        view_escape_name(&path, slice_of(name->items[i]));
    }
    return path.size ? buffer_take(&path) : mem_strdup("/");
}

/* With `make` false, NULL unless the name has its object already. */
static struct mounted_table *table_named(struct mount *mount, const struct strings *name, bool make)
{
    AUTO(free) char *path = path_of(mount, name);
    HOLD(&mount->lock);
    struct mounted_table *table = map_get(&mount->tables, slice_of(path));
    if (table || !make)
        return table;
    table = NEW(struct mounted_table);
    table->mount = mount;
    table->path = TAKE(path);
    table->table = table_new(mount->catalog, name, mount->options->refresh_ms);
    pthread_mutex_init(&table->lock, NULL);
    map_put(&mount->tables, slice_of(table->path), table);
    return table;
}

struct mounted_table *mount_table(struct mount *mount, const struct strings *name)
{
    return table_named(mount, name, true);
}

static struct strings child_name(const struct mounted_table *folder, const char *child)
{
    struct strings name = {0};
    strings_add_all(&name, table_name(folder->table));
    strings_add(&name, child);
    return name;
}

struct mounted_table *mounted_child(struct mounted_table *folder, const char *child)
{
    SCOPED(strings_free) struct strings name = child_name(folder, child);
    return mount_table(folder->mount, &name);
}

struct mounted_table *mounted_known_child(struct mounted_table *folder, const char *child)
{
    SCOPED(strings_free) struct strings name = child_name(folder, child);
    return table_named(folder->mount, &name, false);
}

struct mounted_table *mounted_parent(struct mounted_table *table)
{
    struct strings name = *table_name(table->table); /* borrowed */
    if (name.count <= table->mount->root_name.count)
        return NULL;
    name.count--;
    return mount_table(table->mount, &name);
}

bool mounted_is_loaded(struct mounted_table *table)
{
    AUTO(table_version_unref) const struct table_version *known = table_known(table->table);
    return known;
}

struct mounted_table *mounted_find(struct mounted_table *folder, const char *child,
                                   struct error *err)
{
    struct mounted_table *table = mounted_known_child(folder, child);
    if (table && (table->offline.in_table || table->offline.tables_below))
        return table;
    struct mount *mount = folder->mount;
    SCOPED(strings_free) struct strings name = child_name(folder, child);
    /* Objects last, so a name gets one only once it is known to exist. */
    return catalog_exists(mount->catalog, &name, err) < 0 ? NULL : mount_table(mount, &name);
}

int mounted_probe(struct mounted_table *table, enum catalog_entry *entry, struct error *err)
{
    if (table->offline.tables_below) {
        *entry = CATALOG_FOLDER;
        return 0;
    }
    int64_t asked_ms = clock_monotonic_ms();
    uint64_t changes;
    {
        HOLD(&table->lock);
        changes = table->changes;
        *entry = table->entry;
        if (asked_ms < table->entry_until_ms)
            return 0;
    }
    if (catalog_probe(table->mount->catalog, table_name(table->table), entry, err) < 0)
        return -1;
    HOLD(&table->lock);
    if (table->changes == changes) {
        table->entry = *entry;
        table->entry_until_ms = asked_ms + table->mount->options->refresh_ms;
    }
    return 0;
}

void mounted_changed(struct mounted_table *table)
{
    HOLD(&table->lock);
    table->changes++;
    table->entry_until_ms = 0;
}
