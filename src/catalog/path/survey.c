/* Looks at single files of a table's metadata/, without listing it. */
#include "catalog/path/path.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/map.h"
#include "base/pool.h"

/* Fewer commits than this could pass within one tick of the store's file times. */
#define SAFE_LOCAL_VERSIONS 20
#define SAFE_REMOTE_VERSIONS 100

struct table_folder table_folder_of(const struct catalog *catalog, const struct strings *name)
{
    const struct path_catalog *path = (const struct path_catalog *)catalog;
    AUTO(free) char *below = strings_join(name, "/");
    char *root = name->count ? path_join(path->root, below) : mem_strdup(path->root);
    return (struct table_folder){path, path->store, root};
}

void table_folder_free(struct table_folder *folder)
{
    free(folder->root);
}

char *table_folder_file(const struct table_folder *folder, const char *name)
{
    AUTO(free) char *below = mem_printf("metadata%s%s", *name ? "/" : "", name);
    return path_join(folder->root, below);
}

char *table_folder_version(const struct table_folder *folder, int64_t number,
                           enum metadata_spelling spelling)
{
    AUTO(free) char *name = mem_printf("v%" PRId64 "%s", number, metadata_suffixes[spelling]);
    return table_folder_file(folder, name);
}

static void hint_parse(struct hint *hint, struct slice text)
{
    if (!text.size || memchr(text.data, '/', text.size) || memchr(text.data, '\0', text.size))
        return;
    memcpy(hint->stem, text.data, text.size);
    struct metadata_name name;
    AUTO(free) char *as_file = mem_printf("%s.metadata.json", hint->stem);
    if (slice_to_int64(text, &hint->number)) {
        hint->has_number = hint->number >= 0 && hint->number < INT64_MAX / 10;
    } else if (metadata_name_parse(hint->stem, &name) || metadata_name_parse(as_file, &name)) {
        hint->has_number = name.by_path;
        hint->number = name.number;
    }
}

int hint_read(const struct table_folder *folder, struct hint *hint, struct error *err)
{
    *hint = (struct hint){0};
    AUTO(free) char *path = table_folder_file(folder, HINT_NAME);
    SCOPED(buffer_free) struct buffer text = {0};
    if (store_get(folder->store, path, sizeof hint->stem - 1, &text, err) == 0) {
        hint->present = true;
        hint_parse(hint, slice_trim(buffer_slice(&text)));
        return 0;
    }
    hint->present = err->code == EFBIG;
    /* Locally, whatever is wrong with the hint, a listing can stand in for it. */
    bool spare = err->code == ENOENT || err->code == EFBIG ||
                 (store_is_local(folder->store) && err->code != EINTR);
    return spare ? 0 : -1;
}

const struct sighting *survey_add(struct survey *survey, char *path, bool needed)
{
    struct sighting *sighting = &survey->files[survey->count++];
    *sighting = (struct sighting){.path = path, .needed = needed};
    return sighting;
}

void survey_add_version(struct survey *survey, int64_t number, const char *like)
{
    for (enum metadata_spelling spelling = 0; spelling < SPELLING_COUNT; spelling++)
        if (spelling < SPELLING_OLD_GZIP || !like || store_is_local(survey->folder->store) ||
            text_ends_with(like, metadata_suffixes[spelling]))
            survey_add(survey, table_folder_version(survey->folder, number, spelling), false);
}

static int take_look(void *context, size_t index, struct error *err)
{
    struct survey *survey = context;
    struct store *store = survey->folder->store;
    if (index == survey->count)
        return hint_read(survey->folder, &survey->hint, err);
    struct sighting *sighting = &survey->files[index];
    struct store_entry entry;
    if (store_stat(store, sighting->path, &entry, err) < 0) {
        bool hidden = err->code == EACCES && !sighting->needed && !store_is_local(store);
        return err->code == ENOENT || hidden ? 0 : -1;
    }
    sighting->found = true;
    sighting->stamp = (struct file_stamp){.size = entry.size, .modified_ms = entry.modified_ms};
    return 0;
}

int survey_run(struct survey *survey, struct error *err)
{
    size_t looks = survey->count + survey->wants_hint;
    if (!store_is_local(survey->folder->store))
        return pool_for_each(POOL_IO, looks, take_look, survey, err);
    for (size_t i = 0; i < looks; i++)
        if (take_look(survey, i, err) < 0)
            return -1;
    return 0;
}

const struct sighting *survey_first_found(const struct survey *survey)
{
    for (size_t i = 0; i < survey->count; i++)
        if (survey->files[i].found && !survey->files[i].needed)
            return &survey->files[i];
    return NULL;
}

void survey_free(struct survey *survey)
{
    for (size_t i = 0; i < survey->count; i++)
        free(survey->files[i].path);
    survey->count = 0;
}

uint64_t stamp_hash(const struct table_folder *folder, const struct metadata *metadata,
                    struct slice stored)
{
    int64_t safe = store_is_local(folder->store) ? SAFE_LOCAL_VERSIONS : SAFE_REMOTE_VERSIONS;
    bool soon_reused =
        metadata_deletes_old_files(metadata) &&
        properties_int(metadata->properties, PROPERTY_PREVIOUS_VERSIONS, safe) < safe;
    return soon_reused ? hash_bytes(stored) | 1 : 0;
}

int stamp_holds(const struct table_folder *folder, const struct file_stamp *stamp,
                const struct sighting *sighting, struct error *err)
{
    if (!sighting->found || sighting->stamp.size != stamp->size ||
        sighting->stamp.modified_ms != stamp->modified_ms)
        return 0;
    if (!stamp->hash)
        return 1;
    SCOPED(buffer_free) struct buffer text = {0};
    if (store_get(folder->store, sighting->path, stamp->size, &text, err) < 0)
        return err->code == ENOENT || err->code == EFBIG ? 0 : -1;
    return (hash_bytes(buffer_slice(&text)) | 1) == stamp->hash;
}
