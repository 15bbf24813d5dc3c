/* One version of a table's metadata, format v1 to v3. Immutable and reference-counted. */
#ifndef BERGFS_MODEL_METADATA_H
#define BERGFS_MODEL_METADATA_H

#include "model/snapshot.h"
#include "model/spec.h"

#define NEWEST_FORMAT_VERSION 3
#define MAIN_BRANCH "main"
#define PROPERTY_NAME_MAPPING "schema.name-mapping.default"
/* A time: metadata files from before it leave the log, as those past the next property do. */
#define PROPERTY_METADATA_LOG_FROM "bergfs.metadata-log.from-ms"
#define PROPERTY_PREVIOUS_VERSIONS "write.metadata.previous-versions-max"
/* Starts the message for damaged metadata, which tells it from a store's EIO. */
#define METADATA_DAMAGE "not valid table metadata"

enum ref_type { REF_BRANCH, REF_TAG };

struct ref {
    const char *name;
    enum ref_type type;
    snapshot_id snapshot;
    int64_t min_snapshots_to_keep, max_snapshot_age_ms, max_ref_age_ms; /* 0 where not set */
    const char *other; /* keys not modelled here, as a JSON object, or NULL; edits keep them */
};

struct snapshot_log_entry {
    snapshot_id snapshot;
    int64_t timestamp_ms;
};

struct metadata_log_entry {
    const char *file;
    int64_t timestamp_ms;
};

/* The JSON of a list's first `count` items, with commas between: faithful, and quick to write. */
struct written_items {
    struct slice text;
    size_t count;
};

/* Pointers into it last as long as a reference to it. */
struct metadata {
    struct refcount refs;
    int format_version;
    const char *table_uuid; /* "" where format v1 has none */
    const char *location;   /* as recorded */
    int64_t last_sequence_number, last_updated_ms;
    int32_t last_column_id, last_partition_id;
    const struct schema *schema;    /* the current one */
    const struct spec *spec;        /* the default one; every spec is bound */
    const struct snapshot *current; /* or NULL */
    const struct json *properties;  /* an object of strings */
    const struct json *other;       /* every key not modelled here: sort orders, statistics... */
    VECTOR(const struct schema *) schemas;
    VECTOR(const struct spec *) specs;
    VECTOR(const struct snapshot *) snapshots; /* in commit order */
    VECTOR(struct ref) named_refs;             /* has `main` whenever there is a current snapshot */
    VECTOR(struct snapshot_log_entry) snapshot_log;
    VECTOR(struct metadata_log_entry) metadata_log;

    /* For src/model alone. */
    VECTOR(const struct snapshot *) snapshots_by_id;
    struct written_items written_schemas, written_specs, written_snapshot_log;
    uint32_t absent_keys; /* bits by `enum metadata_key`: what the file that was read left out */
    struct arena arena;   /* owns the strings */
};

/* Plain or gzipped text; takes over the buffer. Damage is EIO, a later format ENOTSUP. */
const struct metadata *metadata_parse(struct buffer *text, struct error *err);
/* The same of borrowed text. Snapshots that `earlier` (may be NULL) has too are shared, not read.
 */
const struct metadata *metadata_parse_after(struct slice text, const struct metadata *earlier,
                                            struct error *err);
/* The same of text that a long history may keep, to spare a copy. */
const struct metadata *metadata_parse_shared(struct shared_text *text,
                                             const struct metadata *earlier, struct error *err);
const struct metadata *metadata_ref(const struct metadata *metadata);
void metadata_unref(const struct metadata *metadata);
DEFINE_AUTO(metadata_unref)

/* Appends its JSON, unknown keys included. Parsing and writing that again gives the same bytes. */
void metadata_write(struct buffer *out, const struct metadata *metadata);
size_t metadata_bytes(const struct metadata *metadata); /* roughly, in memory */

/* Each gives NULL when there is none. */
const struct snapshot *metadata_snapshot(const struct metadata *metadata, snapshot_id id);
const struct schema *metadata_schema(const struct metadata *metadata, int32_t id);
const struct spec *metadata_spec(const struct metadata *metadata, int32_t id);
const struct ref *metadata_find_ref(const struct metadata *metadata, const char *name);
const char *metadata_property(const struct metadata *metadata, const char *key);
/* The last snapshot that was current at or before the time, by the snapshot log. */
const struct snapshot *metadata_snapshot_at(const struct metadata *metadata, int64_t time_ms);
/* Fails if the table is dated well after this host's clock, so that its times cannot be trusted. */
int metadata_check_clock(const struct metadata *metadata, struct error *err);

/* The schema that the snapshot names, else the current one. */
const struct schema *metadata_schema_of(const struct metadata *metadata,
                                        const struct snapshot *snapshot);
/* A field in the newest schema that has it, so that a dropped one is found too; or NULL. */
const struct field *metadata_find_field(const struct metadata *metadata, int32_t id);

/* From any object of strings, which may be NULL. `fallback` stands for absent or malformed. */
int64_t properties_int(const struct json *properties, const char *key, int64_t fallback);
bool properties_bool(const struct json *properties, const char *key, bool fallback);

#endif
