/* What the files that read, write and edit metadata share. */
#ifndef BERGFS_MODEL_METADATA_INTERNAL_H
#define BERGFS_MODEL_METADATA_INTERNAL_H

#include "model/metadata.h"

/* The keys that `struct metadata` models, in the order in which they are written. */
enum metadata_key {
    KEY_FORMAT_VERSION,
    KEY_TABLE_UUID,
    KEY_LOCATION,
    KEY_LAST_SEQUENCE_NUMBER,
    KEY_LAST_UPDATED_MS,
    KEY_LAST_COLUMN_ID,
    KEY_CURRENT_SCHEMA_ID,
    KEY_SCHEMAS,
    KEY_DEFAULT_SPEC_ID,
    KEY_PARTITION_SPECS,
    KEY_LAST_PARTITION_ID,
    KEY_PROPERTIES,
    KEY_CURRENT_SNAPSHOT_ID,
    KEY_REFS,
    KEY_SNAPSHOTS,
    KEY_SNAPSHOT_LOG,
    KEY_METADATA_LOG,
    METADATA_KEY_COUNT,
};

extern const char *const metadata_key_names[METADATA_KEY_COUNT];

/* Copies every vector of `metadata` so that it shares none, but not what the items point to. */
void metadata_own_vectors(struct metadata *metadata);
void metadata_free_vectors(struct metadata *metadata);
/* Where a snapshot with this id is, or would go, in `snapshots_by_id`. */
size_t metadata_snapshot_rank(const struct metadata *metadata, snapshot_id id);
/* Gives the spec its types: the current schema's, else those of the newest that has the source. */
void metadata_bind_spec(const struct metadata *metadata, struct spec *spec);
/* Raises `last_partition_id` to cover the spec. */
void metadata_count_partition_ids(struct metadata *metadata, const struct spec *spec);
/* Brings each `written_*` up to date, in the metadata's own arena. */
void metadata_remember_text(struct metadata *metadata);

/* The result's `other` is allocated from the arena, as is its name. */
int ref_from_json(struct ref *out, const char *name, const struct json *json, struct arena *arena,
                  struct error *err);
struct json *ref_to_json(const struct ref *ref);

#endif
