/* A data or delete file, as a manifest entry describes it. */
#ifndef BERGFS_MODEL_DATA_FILE_H
#define BERGFS_MODEL_DATA_FILE_H

#include "model/snapshot.h"
#include "model/spec.h"

/* The numbers of these two are Iceberg's. */
enum file_content { CONTENT_DATA, CONTENT_POSITION_DELETES, CONTENT_EQUALITY_DELETES };
enum entry_status { ENTRY_EXISTING, ENTRY_ADDED, ENTRY_DELETED };
enum file_format { FORMAT_PARQUET, FORMAT_AVRO, FORMAT_ORC, FORMAT_PUFFIN, FORMAT_OTHER };

#define NO_SEQUENCE_NUMBER (-1) /* not committed yet: inherited from the manifest list */
#define NO_ROW_ID (-1)

struct column_metrics {
    int32_t field_id;
    int64_t size, value_count, null_count, nan_count; /* -1 where not known */
    struct slice lower, upper; /* as value_encode gives; `data` is NULL where not known */
};

struct file_metrics {
    struct column_metrics *columns;
    size_t column_count;
    int64_t *split_offsets;
    size_t split_count;
    int32_t sort_order_id; /* -1 for none */
};

/* What only delete files and encrypted files have. */
struct file_details {
    int32_t *equality_ids;
    size_t equality_count;
    const char *referenced_data_file;     /* or NULL */
    int64_t content_offset, content_size; /* of a deletion vector; else -1 */
    struct slice key_metadata;
};

/* How a manifest stores the value of a partition field, where the spec's type does not say. */
struct stored_partition_field {
    const char *avro_type; /* as JSON, if the field's type is not known; the value is its bytes */
    bool is_lost;          /* no value of the field's type equals it, so it stands as null */
};

/* Its pointers lead into the arena of whoever holds it. */
struct data_file {
    snapshot_id snapshot;                                  /* that added it, or deleted it */
    const char *path;                                      /* as recorded */
    const struct value *partition;                         /* one for each field of the spec */
    const struct file_metrics *metrics;                    /* NULL when they were not asked for */
    const struct file_details *details;                    /* or NULL */
    const struct stored_partition_field *stored_partition; /* one for each field; mostly NULL */
    int64_t record_count;                                  /* as recorded, which may be wrong */
    int64_t file_size;                                     /* likewise */
    int64_t sequence_number, file_sequence_number;
    int64_t first_row_id; /* or NO_ROW_ID: before format v3, before its commit, and for deletes */
    int32_t spec_id;
    enum entry_status status;
    enum file_content content;
    enum file_format format;
};

/* Borrowed files. Zero is empty. */
struct file_list {
    const struct data_file **items;
    size_t count, capacity;
};

void file_list_free(struct file_list *list);

/* A data file that no snapshot has yet: ENTRY_ADDED, NO_SNAPSHOT, NO_SEQUENCE_NUMBER, Parquet. */
struct data_file *data_file_new(struct arena *arena);
/* `spec` is the file's own. */
struct data_file *data_file_copy(const struct data_file *file, const struct spec *spec,
                                 struct arena *arena);
/*
 * Tells it from every other file of a snapshot, as a key for maps: the recorded path and, since
 * deletion vectors share a Puffin file, the offset in it. Lent by the file or the arena.
 */
struct slice data_file_identity(const struct data_file *file, struct arena *arena);
const struct column_metrics *data_file_metrics(const struct data_file *file, int32_t field_id);
/* A field whose value is lost, or NULL. */
const struct partition_field *lost_partition_field(const struct data_file *file,
                                                   const struct spec *spec);

const char *file_content_name(enum file_content content); /* "data", "position-deletes"... */
const char *file_format_name(enum file_format format);    /* "parquet"... */
enum file_format file_format_parse(struct slice name);    /* in any case */

#endif
