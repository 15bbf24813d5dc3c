/* Finds a table's metadata by listing, where no hint helps. */
#include "catalog/path/path.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/map.h"

/* How far a writer's clock may be ahead of the store's. */
#define CLOCK_SKEW_MS ((int64_t)3600 * 1000)
/* Other engines write a local metadata file in place, so one this young may be unfinished. */
#define UNFINISHED_MS 2000

static int note_file(void *context, const struct store_entry *entry, struct error *err)
{
    (void)err;
    struct metadata_listing *listing = context;
    struct listed_file file = {.size = entry->size, .modified_ms = entry->modified_ms};
    if (entry->is_directory || !metadata_name_parse(entry->name, &file.parsed))
        return 0;
    file.name = mem_strdup(entry->name);
    VECTOR_PUSH(&listing->files, file);
    return 0;
}

static int compare_files(const void *a, const void *b)
{
    const struct listed_file *left = a, *right = b;
    if (left->parsed.number != right->parsed.number)
        return left->parsed.number > right->parsed.number ? -1 : 1;
    if (left->parsed.spelling != right->parsed.spelling)
        return left->parsed.spelling < right->parsed.spelling ? -1 : 1;
    return strcmp(left->name, right->name);
}

int metadata_listing_read(const struct table_folder *folder, struct metadata_listing *listing,
                          struct error *err)
{
    AUTO(free) char *directory = table_folder_file(folder, "");
    if (store_list(folder->store, directory, STORE_CHILDREN, note_file, listing, err) < 0 &&
        err->code != ENOENT)
        return -1;
    if (!listing->files.count)
        return 0;
    qsort(listing->files.items, listing->files.count, sizeof *listing->files.items, compare_files);
    listing->all_by_path = listing->files.items[0].parsed.by_path;
    for (size_t i = 0; i < listing->files.count; i++) {
        const struct listed_file *file = &listing->files.items[i];
        listing->all_by_path &= file->parsed.by_path || file->parsed.temporary;
        listing->hash += hash_bytes(slice_of(file->name)) * (2 * (uint64_t)file->size + 1);
    }
    listing->hash |= 1;
    return 0;
}

void metadata_listing_free(struct metadata_listing *listing)
{
    for (size_t i = 0; i < listing->files.count; i++)
        free(listing->files.items[i].name);
    free(listing->files.items);
}

/* The newest version so far, and what it proves about other files without reading them. */
struct choice {
    struct table_version *version;
    struct map ancestors;   /* the names in its metadata log */
    int64_t too_old_before; /* a file is written after its `last-updated-ms` */
};

static void choice_free(struct choice *choice)
{
    map_free(&choice->ancestors);
    table_version_unref(choice->version);
}

static void choose(struct choice *choice, struct table_version *version,
                   const struct listed_file *file)
{
    choice_free(choice);
    *choice = (struct choice){.version = version, .too_old_before = INT64_MIN};
    const struct metadata *metadata = version->metadata;
    for (size_t i = 0; i < metadata->metadata_log.count; i++)
        map_put(&choice->ancestors, slice_of(path_base_name(metadata->metadata_log.items[i].file)),
                choice);
    /* Archives and images may reset file times, so they count only where this file's fits. */
    int64_t earliest_ms = MAX(metadata->last_updated_ms, 0) - CLOCK_SKEW_MS;
    if (file->modified_ms >= earliest_ms)
        choice->too_old_before = earliest_ms;
}

const struct table_version *metadata_listing_newest(const struct table_folder *folder,
                                                    const struct metadata_listing *listing,
                                                    const struct table_version *known,
                                                    struct error *err)
{
    if (known && known->folder_hash == listing->hash)
        return table_version_ref(known);
    SCOPED(choice_free) struct choice best = {.too_old_before = INT64_MIN};
    for (size_t i = 0; i < listing->files.count; i++) {
        const struct listed_file *file = &listing->files.items[i];
        if (file->modified_ms < best.too_old_before ||
            map_get(&best.ancestors, slice_of(file->name)))
            continue;
        AUTO(free) char *path = table_folder_file(folder, file->name);
        AUTO(table_version_unref)
        struct table_version *version =
            path_read_version(folder, path, NULL, best.version ? best.version : known, err);
        if (version) {
            if (!best.version ||
                version->metadata->last_updated_ms > best.version->metadata->last_updated_ms)
                choose(&best, TAKE(version), file);
        } else if (known && err->code == EIO &&
                   clock_now_ms() - UNFINISHED_MS < file->modified_ms) {
            return table_version_ref(known);
        } else if (!best.version ||
                   (err->code != ENOENT && !strstr(err->message, METADATA_DAMAGE))) {
            return NULL;
        } else {
            log_warning("passed over %s", err->message);
        }
    }
    if (best.version)
        best.version->folder_hash = listing->hash;
    return TAKE(best.version);
}
