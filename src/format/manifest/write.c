/* Writes manifests, in the field order of manifest_fields.c. */
#include <stdio.h>

#include "base/limits.h"
#include "format/avro/container.h"
#include "format/manifest/fields.h"
#include "format/manifest/manifest.h"

#define MANIFEST_BLOCK_BYTES (256 * KIB)

static void write_value(struct buffer *out, const struct type *type, const struct value *value)
{
    if (type->kind == TYPE_DECIMAL) {
        size_t size = (size_t)decimal_bytes_for_precision(type->precision);
        decimal_to_bytes(value->decimal, buffer_extend(out, size), size);
    } else if (type->kind == TYPE_STRING || type->kind == TYPE_BINARY) {
        avro_write_bytes(out, value->bytes);
    } else if (value_class_of(type) == VALUE_INTEGER && type->kind != TYPE_BOOLEAN) {
        avro_write_long(out, value->integer);
    } else {
        value_encode(out, type, value); /* Avro and Iceberg agree on the rest */
    }
}

static bool has_value(const struct partition_field *field, const struct value *value)
{
    return !value->is_null && field->transform.kind != TRANSFORM_VOID;
}

static int64_t count_in(const struct column_metrics *column, enum manifest_field map)
{
    return map == ID_COLUMN_SIZES   ? column->size
           : map == ID_VALUE_COUNTS ? column->value_count
           : map == ID_NULL_COUNTS  ? column->null_count
                                    : column->nan_count;
}

static bool holds_bounds(enum manifest_field map)
{
    return map == ID_LOWER_BOUNDS || map == ID_UPPER_BOUNDS;
}

static struct slice bound_in(const struct column_metrics *column, enum manifest_field map)
{
    return map == ID_LOWER_BOUNDS ? column->lower : column->upper;
}

static bool is_known(const struct column_metrics *column, enum manifest_field map)
{
    return holds_bounds(map) ? bound_in(column, map).data != NULL : count_in(column, map) >= 0;
}

static void write_metrics_map(struct buffer *out, const struct file_metrics *metrics,
                              enum manifest_field map)
{
    int64_t known = 0;
    for (size_t i = 0; i < metrics->column_count; i++)
        known += is_known(&metrics->columns[i], map);
    avro_write_present(out, true);
    if (known)
        avro_write_long(out, known);
    for (size_t i = 0; i < metrics->column_count; i++) {
        const struct column_metrics *column = &metrics->columns[i];
        if (!is_known(column, map))
            continue;
        avro_write_long(out, column->field_id);
        if (holds_bounds(map))
            avro_write_bytes(out, bound_in(column, map));
        else
            avro_write_long(out, count_in(column, map));
    }
    avro_write_long(out, 0);
}

static void write_optional_fields(struct buffer *out, const struct data_file *file)
{
    static const enum manifest_field maps[] = {ID_COLUMN_SIZES, ID_VALUE_COUNTS, ID_NULL_COUNTS,
                                               ID_NAN_COUNTS,   ID_LOWER_BOUNDS, ID_UPPER_BOUNDS};
    static const struct file_metrics no_metrics = {.sort_order_id = -1};
    static const struct file_details no_details;
    const struct file_metrics *metrics = file->metrics ? file->metrics : &no_metrics;
    const struct file_details *details = file->details ? file->details : &no_details;

    for (size_t i = 0; i < COUNT_OF(maps); i++)
        write_metrics_map(out, metrics, maps[i]);
    avro_write_optional_bytes(out, details->key_metadata);
    if (avro_write_present(out, metrics->split_count)) {
        avro_write_long(out, (int64_t)metrics->split_count);
        for (size_t i = 0; i < metrics->split_count; i++)
            avro_write_long(out, metrics->split_offsets[i]);
        avro_write_long(out, 0);
    }
    if (avro_write_present(out, details->equality_count)) {
        avro_write_long(out, (int64_t)details->equality_count);
        for (size_t i = 0; i < details->equality_count; i++)
            avro_write_long(out, details->equality_ids[i]);
        avro_write_long(out, 0);
    }
    avro_write_optional_long(out, metrics->sort_order_id >= 0, metrics->sort_order_id);
    if (avro_write_present(out, details->referenced_data_file != NULL))
        avro_write_bytes(out, slice_of(details->referenced_data_file));
}

static void write_v3_fields(struct buffer *out, const struct data_file *file)
{
    avro_write_optional_long(out, file->first_row_id != NO_ROW_ID, file->first_row_id);
    bool is_vector = file->format == FORMAT_PUFFIN && file->details;
    avro_write_optional_long(out, is_vector, is_vector ? file->details->content_offset : 0);
    avro_write_optional_long(out, is_vector, is_vector ? file->details->content_size : 0);
}

static void write_entry(struct buffer *out, const struct spec *spec, const struct data_file *file)
{
    static const char *const formats[] = {[FORMAT_PARQUET] = "PARQUET",
                                          [FORMAT_AVRO] = "AVRO",
                                          [FORMAT_ORC] = "ORC",
                                          [FORMAT_PUFFIN] = "PUFFIN"};
    avro_write_long(out, file->status);
    avro_write_optional_long(out, file->snapshot != NO_SNAPSHOT, (int64_t)file->snapshot);
    avro_write_optional_long(out, file->sequence_number != NO_SEQUENCE_NUMBER,
                             file->sequence_number);
    avro_write_optional_long(out, file->file_sequence_number != NO_SEQUENCE_NUMBER,
                             file->file_sequence_number);
    avro_write_long(out, file->content);
    avro_write_bytes(out, slice_of(file->path));
    avro_write_bytes(out, slice_of(formats[file->format]));
    for (size_t i = 0; i < spec->field_count; i++)
        if (avro_write_present(out, has_value(&spec->fields[i], &file->partition[i])))
            write_value(out, &spec->fields[i].result_type, &file->partition[i]);
    avro_write_long(out, file->record_count);
    avro_write_long(out, file->file_size);
    write_optional_fields(out, file);
}

static struct slice encode_bound(const struct type *type, const struct value *value,
                                 struct arena *arena)
{
    if (!value)
        return (struct slice){0};
    SCOPED(buffer_free) struct buffer bytes = {0};
    value_encode(&bytes, type, value);
    return (struct slice){arena_copy(arena, buffer_slice(&bytes)), bytes.size};
}

static struct partition_summary summarise(const struct spec *spec, size_t index,
                                          const struct file_list *entries, struct arena *arena)
{
    const struct type *type = &spec->fields[index].result_type;
    struct partition_summary summary = {0};
    const struct value *lower = NULL, *upper = NULL;
    for (size_t i = 0; i < entries->count; i++) {
        const struct value *value = &entries->items[i]->partition[index];
        if (!has_value(&spec->fields[index], value)) {
            summary.contains_null = true;
        } else if (value_is_nan(type, value)) {
            summary.contains_nan = true;
        } else {
            lower = lower && value_compare(type, lower, value) <= 0 ? lower : value;
            upper = upper && value_compare(type, upper, value) >= 0 ? upper : value;
        }
    }
    summary.lower = encode_bound(type, lower, arena);
    summary.upper = encode_bound(type, upper, arena);
    return summary;
}

static bool same_sign_bits(struct slice a, struct slice b)
{
    bool same_first_half = memcmp(a.data, b.data, 8) == 0;
    return !((a.data[0] ^ b.data[0]) & 0x80) &&
           !(same_first_half && (a.data[8] ^ b.data[8]) & 0x80);
}

/*
 * Whether all readers take a summary's bounds for bounds. Java orders UUIDs as two signed numbers,
 * and reads absent bounds as "only nulls", so then the whole manifest goes without summaries.
 */
static bool can_be_bounded(const struct spec *spec, size_t index, const struct file_list *entries,
                           const struct partition_summary *summary)
{
    enum type_kind kind = spec->fields[index].result_type.kind;
    if (kind != TYPE_UUID || !summary->lower.data)
        return kind != TYPE_UNKNOWN || !summary->lower.data;
    for (size_t i = 0; i < entries->count; i++) {
        const struct value *value = &entries->items[i]->partition[index];
        if (!value->is_null && (!same_sign_bits(value->bytes, summary->lower) ||
                                !same_sign_bits(value->bytes, summary->upper)))
            return false;
    }
    return true;
}

static int check_partition(const struct spec *spec, const struct data_file *file, struct error *err)
{
    const struct partition_field *lost = lost_partition_field(file, spec);
    if (lost && file->status != ENTRY_DELETED)
        return error_set(err, EIO,
                         "%s: its value of the partition field \"%s\" is not of the type %s, and "
                         "would be lost",
                         file->path, lost->name, type_text(&lost->result_type).text);
    /* Truncating a negative decimal can take it past the bytes that its precision gives it. */
    for (size_t i = 0; i < spec->field_count; i++) {
        const struct partition_field *field = &spec->fields[i];
        if (field->result_type.kind == TYPE_DECIMAL && has_value(field, &file->partition[i]) &&
            decimal_shortest_size(file->partition[i].decimal) >
                (size_t)decimal_bytes_for_precision(field->result_type.precision))
            return error_set(err, EINVAL, "a value of the partition field \"%s\" does not fit %s",
                             field->name, type_text(&field->result_type).text);
    }
    return 0;
}

static int count_entry(struct manifest_file *described, int format_version,
                       const struct data_file *file, struct error *err)
{
    if (file->format > (format_version < 3 ? FORMAT_ORC : FORMAT_PUFFIN))
        return error_set(err, ENOTSUP, "%s: a format v%d manifest cannot list a file of its format",
                         file->path, format_version);
    int64_t *rows = &described->rows[file->status], *least = &described->min_sequence_number;
    if (__builtin_add_overflow(*rows, MAX(file->record_count, 0), rows))
        return error_set(err, EFBIG, "%s: the row counts add up to too many", file->path);
    described->files[file->status]++;
    described->holds_deletes |= file->content != CONTENT_DATA;
    if (file->status != ENTRY_DELETED && file->sequence_number != NO_SEQUENCE_NUMBER &&
        (*least == NO_SEQUENCE_NUMBER || file->sequence_number < *least))
        *least = file->sequence_number;
    return 0;
}

static int write_file(struct buffer *out, int format_version, const struct schema *schema,
                      const struct spec *spec, const struct file_list *entries, bool holds_deletes,
                      const struct avro_records *records, struct error *err)
{
    SCOPED(buffer_free) struct buffer avro_schema = {0};
    if (manifest_avro_schema(&avro_schema, format_version, spec, entries, err) < 0)
        return -1;
    AUTO(json_free) struct json *schema_json = schema_to_json(schema);
    AUTO(json_free) struct json *spec_json = spec_to_json(spec);
    AUTO(free) char *schema_text = json_to_text(schema_json);
    AUTO(free) char *spec_text = json_to_text(json_get(spec_json, "fields"));
    char schema_id[12], spec_id[12];
    snprintf(schema_id, sizeof(schema_id), "%d", schema->id);
    snprintf(spec_id, sizeof(spec_id), "%d", spec->id);
    const struct avro_key keys[] = {
        {"schema", schema_text},
        {"schema-id", schema_id},
        {"partition-spec", spec_text},
        {"partition-spec-id", spec_id},
        {"format-version", format_version < 3 ? "2" : "3"},
        {"content", holds_deletes ? "deletes" : "data"},
    };
    return avro_write_file(out, buffer_text(&avro_schema), keys, COUNT_OF(keys), records, err);
}

int manifest_write_as(int format_version, struct buffer *out, const struct schema *schema,
                      const struct spec *spec, const struct file_list *entries,
                      struct manifest_file *described, struct arena *arena, struct error *err)
{
    struct manifest_file file = {.path = described->path,
                                 .spec_id = spec->id,
                                 .sequence_number = described->sequence_number,
                                 .min_sequence_number = NO_SEQUENCE_NUMBER,
                                 .added_snapshot = described->added_snapshot,
                                 .partition_count = spec->field_count};
    SCOPED(avro_records_free) struct avro_records records = {0};
    for (size_t i = 0; i < entries->count; i++) {
        if (check_partition(spec, entries->items[i], err) < 0 ||
            count_entry(&file, format_version, entries->items[i], err) < 0)
            return -1;
        write_entry(&records.bytes, spec, entries->items[i]);
        if (format_version >= 3)
            write_v3_fields(&records.bytes, entries->items[i]);
        avro_records_end(&records, MANIFEST_BLOCK_BYTES);
    }
    size_t start = out->size;
    if (write_file(out, format_version, schema, spec, entries, file.holds_deletes, &records, err) <
        0)
        return -1;
    file.length = (int64_t)(out->size - start);
    file.partitions = ARENA_NEW(arena, struct partition_summary, spec->field_count);
    for (size_t i = 0; file.partitions && i < spec->field_count; i++) {
        file.partitions[i] = summarise(spec, i, entries, arena);
        if (!can_be_bounded(spec, i, entries, &file.partitions[i])) {
            file.partitions = NULL;
            file.partition_count = 0;
        }
    }
    *described = file;
    return 0;
}

int manifest_write(struct buffer *out, const struct schema *schema, const struct spec *spec,
                   const struct file_list *entries, struct manifest_file *described,
                   struct arena *arena, struct error *err)
{
    return manifest_write_as(2, out, schema, spec, entries, described, arena, err);
}
