#include "format/manifest/fields.h"

#include <ctype.h>

const struct avro_known_field manifest_known_fields[] = {
    {"status", ID_STATUS},
    {"snapshot_id", ID_SNAPSHOT},
    {"data_file", ID_DATA_FILE},
    {"sequence_number", ID_SEQUENCE_NUMBER},
    {"file_sequence_number", ID_FILE_SEQUENCE_NUMBER},
    {"file_path", ID_FILE_PATH},
    {"file_format", ID_FILE_FORMAT},
    {"partition", ID_PARTITION},
    {"record_count", ID_RECORD_COUNT},
    {"file_size_in_bytes", ID_FILE_SIZE},
    {"column_sizes", ID_COLUMN_SIZES},
    {"value_counts", ID_VALUE_COUNTS},
    {"null_value_counts", ID_NULL_COUNTS},
    {"lower_bounds", ID_LOWER_BOUNDS},
    {"upper_bounds", ID_UPPER_BOUNDS},
    {"key_metadata", ID_KEY_METADATA},
    {"split_offsets", ID_SPLIT_OFFSETS},
    {"content", ID_CONTENT},
    {"equality_ids", ID_EQUALITY_IDS},
    {"nan_value_counts", ID_NAN_COUNTS},
    {"sort_order_id", ID_SORT_ORDER},
    {"first_row_id", ID_FIRST_ROW_ID},
    {"referenced_data_file", ID_REFERENCED_DATA_FILE},
    {"content_offset", ID_CONTENT_OFFSET},
    {"content_size_in_bytes", ID_CONTENT_SIZE},
    {0},
};

const struct avro_known_field manifest_list_known_fields[] = {
    {"manifest_path", ID_MANIFEST_PATH},
    {"manifest_length", ID_MANIFEST_LENGTH},
    {"partition_spec_id", ID_MANIFEST_SPEC},
    {"added_snapshot_id", ID_ADDED_SNAPSHOT},
    {"added_files_count", ID_ADDED_FILES},
    {"added_data_files_count", ID_ADDED_FILES},
    {"existing_files_count", ID_EXISTING_FILES},
    {"existing_data_files_count", ID_EXISTING_FILES},
    {"deleted_files_count", ID_DELETED_FILES},
    {"deleted_data_files_count", ID_DELETED_FILES},
    {"partitions", ID_PARTITION_SUMMARIES},
    {"contains_null", ID_CONTAINS_NULL},
    {"lower_bound", ID_SUMMARY_LOWER},
    {"upper_bound", ID_SUMMARY_UPPER},
    {"added_rows_count", ID_ADDED_ROWS},
    {"existing_rows_count", ID_EXISTING_ROWS},
    {"deleted_rows_count", ID_DELETED_ROWS},
    {"sequence_number", ID_MANIFEST_SEQUENCE_NUMBER},
    {"min_sequence_number", ID_MIN_SEQUENCE_NUMBER},
    {"content", ID_MANIFEST_CONTENT},
    {"contains_nan", ID_CONTAINS_NAN},
    {"key_metadata", ID_MANIFEST_KEY_METADATA},
    {"first_row_id", ID_MANIFEST_FIRST_ROW_ID},
    {0},
};

/* clang-format off */
#define REQUIRED(id, name, type) "{\"name\":\"" name "\",\"field-id\":" #id ",\"type\":" type "}"
#define OPTIONAL(id, name, type) REQUIRED(id, name, "[\"null\"," type "],\"default\":null")
#define RECORD(name, fields) "{\"type\":\"record\",\"name\":\"" name "\",\"fields\":[" fields "]}"
#define LIST(id, type) "{\"type\":\"array\",\"element-id\":" #id ",\"items\":" type "}"
#define MAP(key_id, value_id, type)                                                                \
    "{\"type\":\"array\",\"logicalType\":\"map\",\"items\":"                                       \
    RECORD("k" #key_id "_v" #value_id,                                                             \
           REQUIRED(key_id, "key", INT) "," REQUIRED(value_id, "value", type)) "}"
#define LOGICAL(type, name) "{\"type\":" type ",\"logicalType\":\"" name "\""
#define BOOLEAN "\"boolean\""
#define INT "\"int\""
#define LONG "\"long\""
#define STRING "\"string\""
#define BYTES "\"bytes\""

#define LIST_FIELDS                                                                                \
    REQUIRED(500, "manifest_path", STRING) ","                                                     \
    REQUIRED(501, "manifest_length", LONG) ","                                                     \
    REQUIRED(502, "partition_spec_id", INT) ","                                                    \
    REQUIRED(517, "content", INT) ","                                                              \
    REQUIRED(515, "sequence_number", LONG) ","                                                     \
    REQUIRED(516, "min_sequence_number", LONG) ","                                                 \
    REQUIRED(503, "added_snapshot_id", LONG) ","                                                   \
    REQUIRED(504, "added_files_count", INT) ","                                                    \
    REQUIRED(505, "existing_files_count", INT) ","                                                 \
    REQUIRED(506, "deleted_files_count", INT) ","                                                  \
    REQUIRED(512, "added_rows_count", LONG) ","                                                    \
    REQUIRED(513, "existing_rows_count", LONG) ","                                                 \
    REQUIRED(514, "deleted_rows_count", LONG) ","                                                  \
    OPTIONAL(507, "partitions", LIST(508, RECORD("r508",                                           \
        REQUIRED(509, "contains_null", BOOLEAN) ","                                                \
        OPTIONAL(518, "contains_nan", BOOLEAN) ","                                                 \
        OPTIONAL(510, "lower_bound", BYTES) ","                                                    \
        OPTIONAL(511, "upper_bound", BYTES)))) ","                                                 \
    OPTIONAL(519, "key_metadata", BYTES)

/* The partition fields go in place of the first %s, and those of format v3 of the second. */
#define MANIFEST_SCHEMA RECORD("manifest_entry",                                                   \
    REQUIRED(0, "status", INT) ","                                                                 \
    OPTIONAL(1, "snapshot_id", LONG) ","                                                           \
    OPTIONAL(3, "sequence_number", LONG) ","                                                       \
    OPTIONAL(4, "file_sequence_number", LONG) ","                                                  \
    REQUIRED(2, "data_file", RECORD("r2",                                                          \
        REQUIRED(134, "content", INT) ","                                                          \
        REQUIRED(100, "file_path", STRING) ","                                                     \
        REQUIRED(101, "file_format", STRING) ","                                                   \
        REQUIRED(102, "partition", RECORD("r102", "%s")) ","                                       \
        REQUIRED(103, "record_count", LONG) ","                                                    \
        REQUIRED(104, "file_size_in_bytes", LONG) ","                                              \
        OPTIONAL(108, "column_sizes", MAP(117, 118, LONG)) ","                                     \
        OPTIONAL(109, "value_counts", MAP(119, 120, LONG)) ","                                     \
        OPTIONAL(110, "null_value_counts", MAP(121, 122, LONG)) ","                                \
        OPTIONAL(137, "nan_value_counts", MAP(138, 139, LONG)) ","                                 \
        OPTIONAL(125, "lower_bounds", MAP(126, 127, BYTES)) ","                                    \
        OPTIONAL(128, "upper_bounds", MAP(129, 130, BYTES)) ","                                    \
        OPTIONAL(131, "key_metadata", BYTES) ","                                                   \
        OPTIONAL(132, "split_offsets", LIST(133, LONG)) ","                                        \
        OPTIONAL(135, "equality_ids", LIST(136, INT)) ","                                          \
        OPTIONAL(140, "sort_order_id", INT) ","                                                    \
        OPTIONAL(143, "referenced_data_file", STRING) "%s")))
#define V3_FILE_FIELDS ","                                                                         \
    OPTIONAL(142, "first_row_id", LONG) ","                                                        \
    OPTIONAL(144, "content_offset", LONG) ","                                                      \
    OPTIONAL(145, "content_size_in_bytes", LONG)
/* clang-format on */

const char *manifest_list_avro_schema(int format_version)
{
    return format_version < 3
               ? RECORD("manifest_file", LIST_FIELDS)
               : RECORD("manifest_file", LIST_FIELDS "," OPTIONAL(520, "first_row_id", LONG));
}

static const char *const plain_types[TYPE_MAP + 1] = {
    [TYPE_BOOLEAN] = BOOLEAN,
    [TYPE_INT] = INT,
    [TYPE_LONG] = LONG,
    [TYPE_FLOAT] = "\"float\"",
    [TYPE_DOUBLE] = "\"double\"",
    [TYPE_DATE] = LOGICAL(INT, "date") "}",
    [TYPE_TIME] = LOGICAL(LONG, "time-micros") "}",
    [TYPE_TIMESTAMP] = LOGICAL(LONG, "timestamp-micros") ",\"adjust-to-utc\":false}",
    [TYPE_TIMESTAMPTZ] = LOGICAL(LONG, "timestamp-micros") ",\"adjust-to-utc\":true}",
    [TYPE_TIMESTAMP_NS] = LOGICAL(LONG, "timestamp-nanos") ",\"adjust-to-utc\":false}",
    [TYPE_TIMESTAMPTZ_NS] = LOGICAL(LONG, "timestamp-nanos") ",\"adjust-to-utc\":true}",
    [TYPE_STRING] = STRING,
    [TYPE_BINARY] = BYTES,
};

/* A fixed type needs a name that is unique in the schema. */
static void begin_fixed(struct buffer *out, int32_t field_id, int size)
{
    buffer_printf(out, "{\"type\":\"fixed\",\"name\":\"fixed_%u\",\"size\":%d", (unsigned)field_id,
                  size);
}

/* NULL if the entries do not agree on one. */
static const char *stored_type(const struct file_list *entries, size_t index)
{
    const char *type = NULL;
    for (size_t i = 0; i < entries->count; i++) {
        const struct data_file *file = entries->items[i];
        if (file->partition[index].is_null)
            continue;
        const char *own = file->stored_partition ? file->stored_partition[index].avro_type : NULL;
        if (!own || (type && !text_equal(type, own)))
            return NULL;
        type = own;
    }
    return type ? type : INT;
}

static int write_type(struct buffer *out, const struct spec *spec, size_t index,
                      const struct file_list *entries, struct error *err)
{
    const struct partition_field *field = &spec->fields[index];
    const struct type *type = &field->result_type;
    if (plain_types[type->kind]) {
        buffer_add_text(out, plain_types[type->kind]);
    } else if (type->kind == TYPE_DECIMAL) {
        begin_fixed(out, field->field_id, decimal_bytes_for_precision(type->precision));
        buffer_printf(out, ",\"logicalType\":\"decimal\",\"precision\":%d,\"scale\":%d}",
                      type->precision, type->scale);
    } else if (type->kind == TYPE_UUID || type->kind == TYPE_FIXED) {
        begin_fixed(out, field->field_id, (int)type_width(type));
        buffer_add_text(out, type->kind == TYPE_UUID ? ",\"logicalType\":\"uuid\"}" : "}");
    } else if (field->transform.kind == TRANSFORM_VOID) {
        buffer_add_text(out, INT); /* its source is gone, and it is always null */
    } else if (type->kind == TYPE_UNKNOWN && stored_type(entries, index)) {
        buffer_add_text(out, stored_type(entries, index));
    } else {
        return error_set(err, ENOTSUP, "the partition field \"%s\" (%s) cannot be written",
                         field->name, field->transform_text);
    }
    return 0;
}

/* Avro names are ASCII letters, `_` and, after the first, digits. */
static void write_avro_name(struct buffer *out, const char *name)
{
    if (!*name || isdigit((unsigned char)*name))
        buffer_add_char(out, '_');
    while (*name) {
        uint32_t character;
        name += utf8_decode(name, &character);
        if (character < 0x80 && (isalnum((int)character) || character == '_'))
            buffer_add_char(out, (char)character);
        else
            buffer_printf(out, "_x%X", character);
    }
}

int manifest_avro_schema(struct buffer *out, int format_version, const struct spec *spec,
                         const struct file_list *entries, struct error *err)
{
    SCOPED(buffer_free) struct buffer fields = {0}, name = {0};
    SCOPED(strings_free) struct strings taken = {0};
    for (size_t i = 0; i < spec->field_count; i++) {
        const struct partition_field *field = &spec->fields[i];
        name.size = 0;
        write_avro_name(&name, field->name);
        while (strings_contain(&taken, buffer_text(&name)))
            buffer_add_char(&name, '_');
        strings_add(&taken, buffer_text(&name));

        buffer_printf(&fields, "%s{\"name\":\"%s\",", i ? "," : "", buffer_text(&name));
        if (!slice_is(buffer_slice(&name), field->name)) {
            buffer_add_text(&fields, "\"iceberg-field-name\":");
            json_write_string(&fields, slice_of(field->name));
            buffer_add_char(&fields, ',');
        }
        buffer_printf(&fields, "\"field-id\":%d,\"default\":null,\"type\":[\"null\",",
                      field->field_id);
        if (write_type(&fields, spec, i, entries, err) < 0)
            return -1;
        buffer_add_text(&fields, "]}");
    }
    buffer_printf(out, MANIFEST_SCHEMA, buffer_text(&fields),
                  format_version < 3 ? "" : V3_FILE_FIELDS);
    return 0;
}
