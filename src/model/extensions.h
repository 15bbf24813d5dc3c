/* What bergfs adds to a table, in properties and summaries: indexes and declared partitions. */
#ifndef BERGFS_MODEL_EXTENSIONS_H
#define BERGFS_MODEL_EXTENSIONS_H

#include "model/metadata.h"

/* `bergfs.indexes.<id>` holds a version of the index definitions, as a JSON array. */
#define PROPERTY_INDEXES_PREFIX "bergfs.indexes."
/* In a summary: partitions listed even while empty, as [{"spec-id": 0, "values": ["eu"]}]. */
#define SUMMARY_PARTITIONS "bergfs.partitions"
/* `bergfs.inherited.<snapshot>` has the two summary keys of an ancestor that has expired. */
#define PROPERTY_INHERITED_PREFIX "bergfs.inherited."

/* Versions run from 0, which is empty, to this. */
int32_t indexes_last_version(const struct metadata *metadata);
/* The definitions of a version, or NULL if there is none such. */
struct json *indexes_of_version(const struct metadata *metadata, int32_t version);

/* A snapshot that another engine made has those of its nearest ancestor by bergfs. */
int32_t indexes_version_of(const struct metadata *metadata, const struct snapshot *snapshot);
/* An array as in SUMMARY_PARTITIONS; values are as partition_write_text gives them, or null. */
struct json *declared_partitions_of(const struct metadata *metadata,
                                    const struct snapshot *snapshot);

/* The property that keeps both past its parent's expiry. Allocated; no value if none is needed. */
char *inheritance_key(snapshot_id heir);
char *inheritance_of(const struct metadata *metadata, const struct snapshot *heir);

#endif
