/* Manifests and manifest lists: read in formats v1 to v3, written in v2 and v3. Damage is EIO. */
#ifndef BERGFS_FORMAT_MANIFEST_MANIFEST_H
#define BERGFS_FORMAT_MANIFEST_MANIFEST_H

#include "model/data_file.h"
#include "model/metadata.h"

struct partition_summary {
    bool contains_null, contains_nan; /* true where not known */
    struct slice lower, upper;        /* `data` is NULL where not known */
};

/* An entry of a manifest list. Its pointers lead into the arena of whoever holds it. */
struct manifest_file {
    const char *path; /* as recorded */
    int64_t length;
    int32_t spec_id;
    bool holds_deletes;
    int64_t sequence_number, min_sequence_number;
    snapshot_id added_snapshot;
    int64_t files[3], rows[3];            /* by enum entry_status; -1 where not known */
    struct partition_summary *partitions; /* NULL where not known */
    size_t partition_count;
    struct slice key_metadata;
    bool has_row_ids;     /* format v3 gives them to every manifest of data, */
    int64_t first_row_id; /* for the entries that have none of their own */
};

/* Both are immutable and reference-counted. */
struct manifest_list {
    struct refcount refs;
    struct arena arena;
    struct manifest_file *manifests;
    size_t count, capacity;
    bool may_be_cut; /* its file ends where a cut between Avro blocks would leave it */
};

struct manifest {
    struct refcount refs;
    struct arena arena;
    struct data_file *entries; /* deleted ones too, with inherited numbers filled in */
    size_t count;
    int32_t spec_id;
    int64_t length;            /* of the file, as found */
    int64_t files[3], rows[3]; /* as found, by enum entry_status */
    const char *flaw;          /* a sentence on what its writer got wrong, or NULL */
};

enum manifest_detail { WITHOUT_METRICS, WITH_METRICS };

/* A list may be changed until it is shared. */
struct manifest_list *manifest_list_parse(struct slice bytes, struct error *err);
/* Adds an entry of which nothing is known yet. */
struct manifest_file *manifest_list_add(struct manifest_list *list);
size_t manifest_list_bytes(const struct manifest_list *list); /* in memory */
void manifest_list_unref(const struct manifest_list *list);
DEFINE_AUTO(manifest_list_unref)

#define SPEC_FROM_HEADER (-1) /* as the spec id of a manifest that no list describes */

/* Passes manifest_check_counts. Entries of delete files always have their metrics. */
const struct manifest *manifest_parse(struct slice bytes, const struct manifest_file *listed,
                                      const struct metadata *metadata, enum manifest_detail detail,
                                      struct error *err);
/*
 * A file cut between Avro blocks still parses, but has fewer entries than the list says, and
 * another length. Either alone proves nothing: some writers get the counts wrong, and others the
 * length.
 */
int manifest_check_counts(const struct manifest *manifest, const struct manifest_file *listed,
                          struct error *err);
size_t manifest_bytes(const struct manifest *manifest); /* in memory */
void manifest_unref(const struct manifest *manifest);
DEFINE_AUTO(manifest_unref)

struct manifest_file manifest_file_copy(const struct manifest_file *file, struct arena *arena);
bool manifest_file_is_counted(const struct manifest_file *file);

/*
 * Appends a manifest of the entries as they stand: all of one spec, and all data or all deletes.
 * NO_SNAPSHOT and NO_SEQUENCE_NUMBER are written as null, to be inherited. Fills in `described`
 * from `arena`, but for `path`, `added_snapshot` and `sequence_number`; `min_sequence_number` is
 * NO_SEQUENCE_NUMBER if every live entry inherits.
 */
int manifest_write_as(int format_version, struct buffer *out, const struct schema *schema,
                      const struct spec *spec, const struct file_list *entries,
                      struct manifest_file *described, struct arena *arena, struct error *err);
/* In format v2, which will do for any data file that is not committed yet. */
int manifest_write(struct buffer *out, const struct schema *schema, const struct spec *spec,
                   const struct file_list *entries, struct manifest_file *described,
                   struct arena *arena, struct error *err);
/* NO_SNAPSHOT and NO_SEQUENCE_NUMBER in `manifests` stand for this snapshot's.
 * `first_row_id` is the snapshot's in format v3; NO_ROW_ID makes a list of format v2. */
int manifest_list_write(struct buffer *out, const struct manifest_file *manifests, size_t count,
                        snapshot_id id, snapshot_id parent_id, int64_t sequence_number,
                        int64_t first_row_id, struct error *err);

#endif
