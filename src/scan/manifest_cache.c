#include "scan/manifest_cache.h"

#include "base/cancel.h"
#include "base/limits.h"
#include "base/object_cache.h"
#include "base/pool.h"
#include "scan/flaw.h"

static void unref_list(const void *list)
{
    manifest_list_unref(list);
}

static void unref_manifest(const void *manifest)
{
    manifest_unref(manifest);
}

/* Every commit makes a list that the next one supersedes, so lists get little room. */
static struct object_cache lists = OBJECT_CACHE(unref_list, 2 * MIB);
static struct object_cache manifests = OBJECT_CACHE(unref_manifest, 64 * MIB);

void manifest_cache_set_budget(int64_t bytes)
{
    object_cache_set_budget(&manifests, (size_t)bytes);
}

static int read_file(const struct table_version *version, const char *path, int64_t size,
                     struct buffer *out, struct error *err)
{
    AUTO(object_unref) struct object *object = table_io_open(version->io, path, size, err);
    return object ? object_read_all(object, LIMIT_METADATA_BYTES, out, err) : -1;
}

/* All that the decoded entries depend on. */
static void make_key(struct buffer *key, const struct table_version *version,
                     const struct manifest_file *listed, enum manifest_detail detail)
{
    const int64_t inherited[] = {listed->length,
                                 listed->spec_id,
                                 listed->sequence_number,
                                 listed->min_sequence_number,
                                 (int64_t)listed->added_snapshot,
                                 listed->holds_deletes,
                                 listed->has_row_ids ? listed->first_row_id : NO_ROW_ID};
    file_cache_key(key, version, listed->path);
    buffer_add(key, inherited, sizeof(inherited));
    const struct spec *spec = metadata_spec(version->metadata, listed->spec_id);
    for (size_t i = 0; spec && i < spec->field_count; i++)
        buffer_add_char(key, (char)spec->fields[i].result_type.kind);
    buffer_add_char(key, (char)(listed->holds_deletes ? WITH_METRICS : detail));
}

static const struct manifest *find_cached(const struct table_version *version,
                                          const struct manifest_file *listed,
                                          enum manifest_detail detail)
{
    SCOPED(buffer_free) struct buffer key = {0};
    make_key(&key, version, listed, detail);
    const struct manifest *manifest = object_cache_get(&manifests, buffer_slice(&key));
    struct error ignored; /* reading the file again reports it */
    if (!manifest || manifest_check_counts(manifest, listed, &ignored) == 0)
        return manifest;
    manifest_unref(manifest);
    return NULL;
}

static const struct manifest *read_manifest(const struct table_version *version,
                                            const struct manifest_file *listed,
                                            enum manifest_detail detail, struct error *err)
{
    SCOPED(buffer_free) struct buffer bytes = {0}, key = {0};
    if (listed->key_metadata.size) {
        error_fill(err, ENOTSUP, "the manifest %s is encrypted, which is not supported",
                   listed->path);
        return NULL;
    }
    if (cancel_check(err) < 0 || read_file(version, listed->path, listed->length, &bytes, err) < 0)
        return NULL;
    const struct manifest *manifest =
        manifest_parse(buffer_slice(&bytes), listed, version->metadata, detail, err);
    if (!manifest) {
        error_prepend(err, "manifest %s", listed->path);
        return NULL;
    }
    if (manifest->flaw)
        flaw_report(version, listed->path, "%s", manifest->flaw);
    make_key(&key, version, listed, detail);
    object_cache_put(&manifests, buffer_slice(&key), manifest, manifest_bytes(manifest));
    return manifest;
}

const struct manifest *manifest_load(const struct table_version *version,
                                     const struct manifest_file *listed,
                                     enum manifest_detail detail, struct error *err)
{
    const struct manifest *manifest = find_cached(version, listed, detail);
    return manifest ? manifest : read_manifest(version, listed, detail, err);
}

struct load_job {
    const struct table_version *version;
    const struct manifest_file *listed;
    enum manifest_detail detail;
    const struct manifest **out;
    VECTOR(size_t) missing;
};

static int load_missing(void *context, size_t number, struct error *err)
{
    struct load_job *job = context;
    size_t index = job->missing.items[number];
    job->out[index] = read_manifest(job->version, &job->listed[index], job->detail, err);
    return job->out[index] ? 0 : -1;
}

int manifest_load_all(const struct table_version *version, const struct manifest_file *listed,
                      size_t count, enum manifest_detail detail, const struct manifest **out,
                      struct error *err)
{
    struct load_job job = {.version = version, .listed = listed, .detail = detail, .out = out};
    for (size_t i = 0; i < count; i++) {
        out[i] = find_cached(version, &listed[i], detail);
        if (!out[i])
            VECTOR_PUSH(&job.missing, i);
    }
    enum pool_kind pool = store_is_local(table_io_store(version->io)) ? POOL_CPU : POOL_IO;
    int result = pool_for_each(pool, job.missing.count, load_missing, &job, err);
    free(job.missing.items);
    for (size_t i = 0; result < 0 && i < count; i++)
        manifest_unref(TAKE(out[i]));
    return result;
}

/* Format v1 may name the manifests in the snapshot itself. */
static struct manifest_list *list_from_snapshot(const struct snapshot *snapshot, struct error *err)
{
    AUTO(json_free) struct json *json = snapshot_to_json(snapshot);
    AUTO(manifest_list_unref) struct manifest_list *list = NEW(struct manifest_list);
    JSON_EACH (path, json_get(json, "manifests")) {
        if (!json_string(path)) {
            error_fill(err, EIO, "snapshot %s lists a manifest that is not a path",
                       snapshot_id_text(snapshot->id).text);
            return NULL;
        }
        struct manifest_file *file = manifest_list_add(list);
        file->path = arena_strdup(&list->arena, json_string(path));
        file->spec_id = SPEC_FROM_HEADER;
    }
    return TAKE(list);
}

static struct manifest_list *list_from_file(const struct table_version *version, const char *path,
                                            struct error *err)
{
    SCOPED(buffer_free) struct buffer bytes = {0};
    if (read_file(version, path, -1, &bytes, err) < 0)
        return NULL;
    struct manifest_list *list = manifest_list_parse(buffer_slice(&bytes), err);
    if (!list) {
        if (json_count(json_get(version->metadata->other, "encryption-keys")))
            error_fill(err, ENOTSUP, "the table is encrypted, which is not supported");
        error_prepend(err, "manifest list %s", path);
    }
    return list;
}

/* Format v1 need not record counts. */
static int count_entries(const struct table_version *version, struct manifest_file *file,
                         struct error *err)
{
    AUTO(manifest_unref)
    const struct manifest *manifest = manifest_load(version, file, WITHOUT_METRICS, err);
    if (!manifest)
        return -1;
    file->spec_id = manifest->spec_id;
    memcpy(file->files, manifest->files, sizeof(file->files));
    memcpy(file->rows, manifest->rows, sizeof(file->rows));
    return 0;
}

static const struct manifest_list *read_list(const struct table_version *version,
                                             const struct snapshot *snapshot, struct error *err)
{
    AUTO(manifest_list_unref)
    struct manifest_list *list = snapshot->manifest_list
                                     ? list_from_file(version, snapshot->manifest_list, err)
                                     : list_from_snapshot(snapshot, err);
    for (size_t i = 0; list && i < list->count; i++)
        if (!manifest_file_is_counted(&list->manifests[i]) &&
            count_entries(version, &list->manifests[i], err) < 0)
            return NULL;
    return TAKE(list);
}

/* Holds a list against the summary's count of live data files, or of live delete files. */
static int check_total(const struct manifest_list *list, const struct snapshot *snapshot,
                       bool of_deletes, struct error *err)
{
    int64_t total, listed = 0;
    if (!snapshot_summary_int(snapshot, of_deletes ? "total-delete-files" : "total-data-files",
                              &total) &&
        (of_deletes || !snapshot_summary_int(snapshot, "added-data-files", &total)))
        return 0;
    for (size_t i = 0; i < list->count; i++) {
        const struct manifest_file *file = &list->manifests[i];
        if (file->holds_deletes == of_deletes)
            listed += file->files[ENTRY_ADDED] + file->files[ENTRY_EXISTING];
    }
    if (listed >= total)
        return 0;
    return error_set(err, EIO,
                     "manifest list %s: it is %s: it has %lld of the %lld %s files of snapshot %s",
                     snapshot->manifest_list ? snapshot->manifest_list : "in the metadata",
                     list->count ? "cut short" : "empty", (long long)listed, (long long)total,
                     of_deletes ? "delete" : "data", snapshot_id_text(snapshot->id).text);
}

/*
 * A list that is cut between Avro blocks still parses. Many summaries have wrong totals, so those
 * decide only where the file looks cut too. Deletes without data remove nothing.
 */
static int check_whole(const struct manifest_list *list, const struct snapshot *snapshot,
                       struct error *err)
{
    if (!list->count)
        return check_total(list, snapshot, false, err);
    if (!list->may_be_cut)
        return 0;
    return check_total(list, snapshot, false, err) < 0 ? -1
                                                       : check_total(list, snapshot, true, err);
}

const struct manifest_list *manifest_list_load(const struct table_version *version,
                                               const struct snapshot *snapshot, struct error *err)
{
    SCOPED(buffer_free) struct buffer key = {0};
    file_cache_key(&key, version, snapshot->manifest_list ? snapshot->manifest_list : "");
    buffer_add(&key, &snapshot->id, sizeof(snapshot->id));
    buffer_add(&key, &snapshot->timestamp_ms, sizeof(snapshot->timestamp_ms));
    AUTO(manifest_list_unref)
    const struct manifest_list *list = object_cache_get(&lists, buffer_slice(&key));
    if (list)
        return TAKE(list);
    list = read_list(version, snapshot, err);
    if (!list || check_whole(list, snapshot, err) < 0)
        return NULL;
    object_cache_put(&lists, buffer_slice(&key), list, manifest_list_bytes(list));
    return TAKE(list);
}

void file_cache_key(struct buffer *key, const struct table_version *version, const char *path)
{
    const char *parts[] = {table_io_root(version->io), version->metadata->table_uuid, path};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buffer_add(key, parts[i], strlen(parts[i]) + 1);
}
