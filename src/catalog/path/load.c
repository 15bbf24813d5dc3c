/*
 * Finds the newest version of a table in a folder.
 *
 * Old v<N> files are deleted oldest first, and a stalled writer may create one of them again. So a
 * walk up the numbers counts only if the file that it started from is still there afterwards: then
 * nothing that it passed was ever deleted.
 */
#include "catalog/path/path.h"

#include "base/cancel.h"

/* Past this many steps beyond the hint, a listing is quicker on a remote store. */
#define REMOTE_WALK_STEPS 32
#define LISTING_ATTEMPTS 12

#define FORK_REASON                                                                                \
    "the table's metadata files are not all named v<N>, so it belongs to a catalog and a commit "  \
    "would fork it: mount the catalog instead"

/* How a search ended. */
enum search {
    SEARCH_FAILED = -1,
    SEARCH_MISSED, /* it proved nothing; another way may work */
    SEARCH_FOUND,
};

struct table_version *path_read_version(const struct table_folder *folder, const char *path,
                                        const struct file_stamp *stamp,
                                        const struct table_version *known, struct error *err)
{
    AUTO(shared_text_unref) struct shared_text *text = NEW(struct shared_text);
    if (metadata_file_fetch(folder->store, path, &text->bytes, err) < 0)
        return NULL;
    AUTO(metadata_unref)
    const struct metadata *metadata =
        metadata_file_parse(path, text, known ? known->metadata : NULL, err);
    if (!metadata)
        return NULL;
    struct table_version *version =
        table_version_new(&folder->catalog->catalog,
                          &(struct version_parts){.metadata = metadata,
                                                  .metadata_file = path,
                                                  .store = folder->store,
                                                  .found_at = folder->root,
                                                  .read_only_reason = stamp ? NULL : FORK_REASON,
                                                  .earlier = known});
    if (stamp) {
        version->stamp = *stamp;
        version->stamp.hash = stamp_hash(folder, metadata, buffer_slice(&text->bytes));
    }
    return version;
}

/* Moves `at`, which holds one file that was found, up to the last v<N> in an unbroken run. */
static enum search walk_up(struct survey *at, int64_t number, struct error *err)
{
    for (int64_t steps = 0;; steps++) {
        SCOPED(survey_free) struct survey next = {.folder = at->folder};
        survey_add_version(&next, number + steps + 1, NULL);
        if (survey_run(&next, err) < 0)
            return SEARCH_FAILED;
        if (!survey_first_found(&next))
            return SEARCH_FOUND;
        if (steps == REMOTE_WALK_STEPS && !store_is_local(at->folder->store))
            return SEARCH_MISSED;
        survey_free(at);
        *at = next;
        next.count = 0;
    }
}

/* Whether the file is as it was: 1, 0 or -1. */
static int is_unchanged(const struct table_folder *folder, const char *path,
                        const struct file_stamp *stamp, struct error *err)
{
    SCOPED(survey_free) struct survey survey = {.folder = folder};
    const struct sighting *file = survey_add(&survey, mem_strdup(path), true);
    return survey_run(&survey, err) < 0 ? -1 : stamp_holds(folder, stamp, file, err);
}

static enum search search_from(const struct table_folder *folder, int64_t number,
                               const struct table_version *known,
                               const struct table_version **found, struct error *err)
{
    SCOPED(survey_free) struct survey at = {.folder = folder};
    survey_add_version(&at, number, NULL);
    if (survey_run(&at, err) < 0)
        return SEARCH_FAILED;
    const struct sighting *file = survey_first_found(&at);
    if (!file)
        return SEARCH_MISSED;
    AUTO(free) char *start = mem_strdup(file->path);
    struct file_stamp start_stamp = file->stamp;

    enum search result = walk_up(&at, number, err);
    if (result != SEARCH_FOUND)
        return result;
    file = survey_first_found(&at);
    AUTO(table_version_unref)
    const struct table_version *version =
        path_read_version(folder, file->path, &file->stamp, known, err);
    if (!version)
        return err->code == ENOENT ? SEARCH_MISSED : SEARCH_FAILED;
    int unchanged = text_equal(start, file->path) && !metadata_deletes_old_files(version->metadata)
                        ? 1
                        : is_unchanged(folder, start, &start_stamp, err);
    if (unchanged <= 0)
        return unchanged < 0 ? SEARCH_FAILED : SEARCH_MISSED;
    *found = TAKE(version);
    return SEARCH_FOUND;
}

/* A late hint may name a file that a stalled writer left. The true newest has its predecessor. */
static enum search check_predecessor(const struct table_folder *folder,
                                     const struct table_version *version, struct error *err)
{
    if (!metadata_deletes_old_files(version->metadata) || !version->metadata->metadata_log.count)
        return SEARCH_FOUND;
    SCOPED(survey_free) struct survey survey = {.folder = folder};
    survey_add_version(&survey, version->number - 1, version->metadata_file);
    if (survey_run(&survey, err) < 0)
        return SEARCH_FAILED;
    return survey_first_found(&survey) ? SEARCH_FOUND : SEARCH_MISSED;
}

static enum search search_by_number(const struct table_folder *folder, int64_t number,
                                    const struct table_version *known,
                                    const struct table_version **found, struct error *err)
{
    AUTO(table_version_unref) const struct table_version *version = NULL;
    enum search result = search_from(folder, number, known, &version, err);
    if (result == SEARCH_FOUND)
        result = check_predecessor(folder, version, err);
    if (result == SEARCH_FOUND)
        *found = TAKE(version);
    return result;
}

static enum search search_by_stem(const struct table_folder *folder, const char *stem,
                                  const struct table_version *known,
                                  const struct table_version **found, struct error *err)
{
    struct metadata_name name;
    bool whole = metadata_name_parse(stem, &name);
    for (size_t i = 0; i < (whole ? 1 : SPELLING_COUNT); i++) {
        AUTO(free) char *file = mem_printf("%s%s", stem, whole ? "" : metadata_suffixes[i]);
        AUTO(free) char *path = table_folder_file(folder, file);
        if (known && text_equal(known->metadata_file, path))
            *found = table_version_ref(known);
        else
            *found = path_read_version(folder, path, NULL, known, err);
        if (*found)
            return SEARCH_FOUND;
        if (err->code != ENOENT && err->code != ENAMETOOLONG)
            return SEARCH_FAILED;
    }
    return SEARCH_MISSED;
}

/* ENOENT where the folder has no metadata file. */
static enum search search_by_listing(const struct table_folder *folder,
                                     const struct table_version *known,
                                     const struct table_version **found, struct error *err)
{
    SCOPED(metadata_listing_free) struct metadata_listing listing = {0};
    if (metadata_listing_read(folder, &listing, err) < 0)
        return SEARCH_FAILED;
    if (!listing.files.count)
        return error_set(err, ENOENT, "%s holds no Iceberg metadata", folder->root);
    if (listing.all_by_path)
        return search_from(folder, listing.files.items[0].parsed.number, known, found, err);
    if ((*found = metadata_listing_newest(folder, &listing, known, err)))
        return SEARCH_FOUND;
    return err->code == ENOENT ? SEARCH_MISSED : SEARCH_FAILED;
}

const struct table_version *path_load_by_listing(const struct table_folder *folder,
                                                 const struct table_version *known,
                                                 struct error *err)
{
    /* While commits come and old files go, a listing can be out of date, or even miss them all. */
    for (int attempt = 0; attempt < LISTING_ATTEMPTS; attempt++) {
        const struct table_version *found = NULL;
        enum search result = search_by_listing(folder, known, &found, err);
        if (result == SEARCH_FOUND)
            return found;
        struct hint hint;
        struct error hint_err;
        if ((result == SEARCH_FAILED && err->code != ENOENT) ||
            (hint_read(folder, &hint, &hint_err) == 0 && !hint.present && result == SEARCH_FAILED))
            return NULL;
        if (hint.has_number &&
            search_by_number(folder, hint.number, known, &found, &hint_err) == SEARCH_FOUND)
            return found;
        if (cancel_backoff(attempt, 1, 10, err) < 0)
            return NULL;
    }
    error_fill(err, EIO,
               "cannot find the newest metadata file of %s: it is missing, or is replaced "
               "faster than it can be read",
               folder->root);
    return NULL;
}

/* For a known v<N>: one round of requests shows that nothing changed. */
static enum search search_past_known(const struct table_folder *folder,
                                     const struct table_version *known,
                                     const struct table_version **found, struct error *err)
{
    SCOPED(survey_free) struct survey survey = {.folder = folder, .wants_hint = true};
    survey_add_version(&survey, known->number + 1, NULL);
    const struct sighting *own = survey_add(&survey, mem_strdup(known->metadata_file), true);
    int holds = survey_run(&survey, err) < 0 ? -1 : stamp_holds(folder, &known->stamp, own, err);
    if (holds < 0)
        return SEARCH_FAILED;
    if (survey.hint.has_number && survey.hint.number > known->number)
        return search_by_number(folder, survey.hint.number, known, found, err);
    if (!holds)
        return SEARCH_MISSED;
    if (survey_first_found(&survey))
        return search_by_number(folder, known->number + 1, known, found, err);
    *found = table_version_ref(known);
    return SEARCH_FOUND;
}

static enum search search_by_hint(const struct table_folder *folder,
                                  const struct table_version *known,
                                  const struct table_version **found, struct error *err)
{
    struct hint hint;
    if (hint_read(folder, &hint, err) < 0)
        return SEARCH_FAILED;
    if (hint.has_number)
        return search_by_number(folder, hint.number, known, found, err);
    return *hint.stem ? search_by_stem(folder, hint.stem, known, found, err) : SEARCH_MISSED;
}

const struct table_version *path_load(struct catalog *catalog, const struct strings *name,
                                      const struct table_version *known, struct error *err)
{
    SCOPED(table_folder_free) struct table_folder folder = table_folder_of(catalog, name);
    if (folder.catalog->pinned) {
        if (name->count == 0)
            return table_version_ref(folder.catalog->pinned);
        name_not_found(name, "table", err);
        return NULL;
    }
    const struct table_version *found = NULL;
    bool stamped = known && known->stamp.size;
    enum search result =
        (stamped ? search_past_known : search_by_hint)(&folder, known, &found, err);
    return result == SEARCH_MISSED ? path_load_by_listing(&folder, known, err) : found;
}
