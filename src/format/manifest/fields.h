/* The field ids of manifests and manifest lists, and their Avro schemas in formats v2 and v3. */
#ifndef BERGFS_FORMAT_MANIFEST_FIELDS_H
#define BERGFS_FORMAT_MANIFEST_FIELDS_H

#include "format/avro/schema.h"
#include "model/data_file.h"

enum manifest_field {
    ID_STATUS = 0,
    ID_SNAPSHOT = 1,
    ID_DATA_FILE = 2,
    ID_SEQUENCE_NUMBER = 3,
    ID_FILE_SEQUENCE_NUMBER = 4,

    ID_FILE_PATH = 100,
    ID_FILE_FORMAT = 101,
    ID_PARTITION = 102,
    ID_RECORD_COUNT = 103,
    ID_FILE_SIZE = 104,
    ID_COLUMN_SIZES = 108,
    ID_VALUE_COUNTS = 109,
    ID_NULL_COUNTS = 110,
    ID_LOWER_BOUNDS = 125,
    ID_UPPER_BOUNDS = 128,
    ID_KEY_METADATA = 131,
    ID_SPLIT_OFFSETS = 132,
    ID_CONTENT = 134,
    ID_EQUALITY_IDS = 135,
    ID_NAN_COUNTS = 137,
    ID_SORT_ORDER = 140,
    ID_FIRST_ROW_ID = 142,
    ID_REFERENCED_DATA_FILE = 143,
    ID_CONTENT_OFFSET = 144,
    ID_CONTENT_SIZE = 145,

    ID_MANIFEST_PATH = 500,
    ID_MANIFEST_LENGTH = 501,
    ID_MANIFEST_SPEC = 502,
    ID_ADDED_SNAPSHOT = 503,
    ID_ADDED_FILES = 504,
    ID_EXISTING_FILES = 505,
    ID_DELETED_FILES = 506,
    ID_PARTITION_SUMMARIES = 507,
    ID_CONTAINS_NULL = 509,
    ID_SUMMARY_LOWER = 510,
    ID_SUMMARY_UPPER = 511,
    ID_ADDED_ROWS = 512,
    ID_EXISTING_ROWS = 513,
    ID_DELETED_ROWS = 514,
    ID_MANIFEST_SEQUENCE_NUMBER = 515,
    ID_MIN_SEQUENCE_NUMBER = 516,
    ID_MANIFEST_CONTENT = 517,
    ID_CONTAINS_NAN = 518,
    ID_MANIFEST_KEY_METADATA = 519,
    ID_MANIFEST_FIRST_ROW_ID = 520,
};

/* For files whose Avro schema has no ids. Partition fields then go by position. */
extern const struct avro_known_field manifest_known_fields[], manifest_list_known_fields[];

const char *manifest_list_avro_schema(int format_version);
/*
 * A partition field whose type is not known gets the one that the entries were stored with; ENOTSUP
 * if they differ in that.
 */
int manifest_avro_schema(struct buffer *out, int format_version, const struct spec *spec,
                         const struct file_list *entries, struct error *err);

#endif
