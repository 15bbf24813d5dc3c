/* Reads manifests, by field id. */
#include "base/limits.h"
#include "format/avro/container.h"
#include "format/manifest/fields.h"
#include "format/manifest/manifest.h"
#include "format/manifest/partition_value.h"

/* A manifest can hold metrics for dropped columns too. */
#define MOST_METRICS (4 * LIMIT_COLUMNS)
#define MOST_LIST_ITEMS (1 << 24)

struct decoder {
    struct avro_cursor *in;
    struct arena *arena;
    const struct spec *spec;
    bool wants_metrics;

    /* For each member of `partition_record`, its index in the spec, or -1. */
    const struct avro_type *partition_record;
    int *partition_slots;

    const struct partition_field *missing, *misfit; /* that the record lacks, or stores wrongly */

    /* Of the entry being read. */
    struct stored_partition_field *stored_partition;
    struct file_details details;
    struct file_metrics metrics;
    VECTOR(struct column_metrics) columns; /* sorted by id */
    VECTOR(int64_t) numbers;
};

static void decoder_free(struct decoder *decoder)
{
    free(decoder->partition_slots);
    free(decoder->columns.items);
    free(decoder->numbers.items);
}

static int find_partition_field(const struct spec *spec, int32_t id)
{
    for (size_t i = 0; i < spec->field_count; i++)
        if (spec->fields[i].field_id == id)
            return (int)i;
    return -1;
}

/* By id; by position where they disagree, since format v1 did not keep partition field ids. */
static void match_partition(struct decoder *decoder, const struct avro_type *record)
{
    const struct spec *spec = decoder->spec;
    AUTO(free) bool *found = mem_zalloc(spec->field_count, sizeof(bool));
    int *slots = mem_resize(decoder->partition_slots, record->member_count + 1, sizeof(int));
    decoder->partition_slots = slots;
    decoder->partition_record = record;
    for (size_t i = 0; i < record->member_count; i++) {
        slots[i] = find_partition_field(spec, record->members[i].id);
        if (slots[i] >= 0)
            found[slots[i]] = true;
    }
    const struct partition_field *missing = NULL;
    for (size_t i = 0; i < spec->field_count; i++)
        if (!found[i] && spec->fields[i].transform.kind != TRANSFORM_VOID)
            missing = &spec->fields[i];
    if (missing && record->member_count != spec->field_count)
        decoder->missing = missing;
    else
        for (size_t i = 0; missing && i < record->member_count; i++)
            slots[i] = (int)i;
}

static struct stored_partition_field *stored_field(struct decoder *decoder, size_t index)
{
    if (!decoder->stored_partition)
        decoder->stored_partition =
            ARENA_NEW(decoder->arena, struct stored_partition_field, decoder->spec->field_count);
    return &decoder->stored_partition[index];
}

static struct value read_partition_value(struct decoder *decoder, const struct avro_type *stored,
                                         size_t index)
{
    const struct partition_field *field = &decoder->spec->fields[index];
    struct value value;
    stored = avro_resolve(decoder->in, stored);
    if (!stored)
        return NULL_VALUE;
    enum partition_fit fit =
        partition_value_read(decoder->in, stored, field, decoder->arena, &value);
    if (fit != PARTITION_FITS)
        decoder->misfit = field;
    if (fit == PARTITION_LOST)
        stored_field(decoder, index)->is_lost = true;
    else if (field->result_type.kind == TYPE_UNKNOWN)
        stored_field(decoder, index)->avro_type = arena_strdup(decoder->arena, stored->spelling);
    return value;
}

static struct value *null_partition(struct decoder *decoder)
{
    size_t count = decoder->spec->field_count;
    struct value *values = count ? ARENA_NEW(decoder->arena, struct value, count) : NULL;
    for (size_t i = 0; i < count; i++)
        values[i] = NULL_VALUE;
    return values;
}

static const struct value *read_partition(struct decoder *decoder, const struct avro_type *type)
{
    const struct avro_type *record = avro_expect(decoder->in, type, AVRO_RECORD);
    if (!record)
        return NULL;
    if (record != decoder->partition_record)
        match_partition(decoder, record);
    struct value *values = null_partition(decoder);
    for (size_t i = 0; i < record->member_count; i++) {
        const struct avro_type *stored = record->members[i].type;
        int slot = decoder->partition_slots[i];
        if (slot < 0 || !values)
            avro_skip(decoder->in, stored);
        else
            values[slot] = read_partition_value(decoder, stored, (size_t)slot);
    }
    return values;
}

/* Finds or inserts a column. Maps mostly come in id order, so `*next` is tried first. */
static struct column_metrics *find_column(struct decoder *decoder, int32_t id, size_t *next)
{
    size_t count = decoder->columns.count, low = 0, high = count;
    if (*next < count && decoder->columns.items[*next].field_id == id)
        low = high = *next;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (decoder->columns.items[middle].field_id < id)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == count || decoder->columns.items[low].field_id != id) {
        const struct column_metrics unknown = {id, -1, -1, -1, -1, {0}, {0}};
        VECTOR_PUSH(&decoder->columns, unknown);
        struct column_metrics *place = &decoder->columns.items[low];
        memmove(place + 1, place, (count - low) * sizeof(*place));
        *place = unknown;
    }
    *next = low + 1;
    return &decoder->columns.items[low];
}

static void read_metric(struct decoder *decoder, enum manifest_field map,
                        const struct avro_type *type, struct column_metrics *column)
{
    if (map == ID_LOWER_BOUNDS)
        column->lower = avro_copy_bytes(decoder->in, type, decoder->arena);
    else if (map == ID_UPPER_BOUNDS)
        column->upper = avro_copy_bytes(decoder->in, type, decoder->arena);
    else if (map == ID_COLUMN_SIZES)
        column->size = avro_long_or(decoder->in, type, -1);
    else if (map == ID_VALUE_COUNTS)
        column->value_count = avro_long_or(decoder->in, type, -1);
    else if (map == ID_NULL_COUNTS)
        column->null_count = avro_long_or(decoder->in, type, -1);
    else
        column->nan_count = avro_long_or(decoder->in, type, -1);
}

/* Keys and values go by position: some writers give them no ids. */
static void read_metrics_map(struct decoder *decoder, const struct avro_member *map)
{
    struct avro_cursor *in = decoder->in;
    size_t next = 0;
    for (struct avro_items items = avro_begin_items(in, map->type); avro_next_item(in, &items);) {
        const struct avro_type *pair = avro_expect(in, items.type, AVRO_RECORD);
        if (!pair || pair->member_count != 2 || decoder->columns.count > MOST_METRICS) {
            avro_fail(in);
            return;
        }
        struct column_metrics *column =
            find_column(decoder, avro_int_or(in, pair->members[0].type, NO_FIELD_ID), &next);
        read_metric(decoder, map->id, pair->members[1].type, column);
    }
}

/* Fills `numbers` and returns their count. */
static size_t read_numbers(struct decoder *decoder, const struct avro_type *list)
{
    struct avro_cursor *in = decoder->in;
    decoder->numbers.count = 0;
    for (struct avro_items items = avro_begin_items(in, list); avro_next_item(in, &items);) {
        VECTOR_PUSH(&decoder->numbers, avro_long_or(in, items.type, -1));
        if (decoder->numbers.count > MOST_LIST_ITEMS)
            avro_fail(in);
    }
    return decoder->numbers.count;
}

static void read_split_offsets(struct decoder *decoder, const struct avro_type *list)
{
    size_t count = decoder->metrics.split_count = read_numbers(decoder, list);
    if (!count)
        return;
    decoder->metrics.split_offsets = ARENA_NEW(decoder->arena, int64_t, count);
    memcpy(decoder->metrics.split_offsets, decoder->numbers.items, count * sizeof(int64_t));
}

static void read_equality_ids(struct decoder *decoder, const struct avro_type *list)
{
    size_t count = decoder->details.equality_count = read_numbers(decoder, list);
    if (count)
        decoder->details.equality_ids = ARENA_NEW(decoder->arena, int32_t, count);
    for (size_t i = 0; i < count; i++) {
        int64_t id = decoder->numbers.items[i];
        if (id < 0 || id > INT32_MAX)
            avro_fail(decoder->in);
        decoder->details.equality_ids[i] = (int32_t)id;
    }
}

/* False, having read nothing, if the field is not one of the metrics. */
static bool read_metrics_field(struct decoder *decoder, const struct avro_member *field)
{
    switch (field->id) {
    case ID_COLUMN_SIZES:
    case ID_VALUE_COUNTS:
    case ID_NULL_COUNTS:
    case ID_NAN_COUNTS:
    case ID_LOWER_BOUNDS:
    case ID_UPPER_BOUNDS:
        read_metrics_map(decoder, field);
        return true;
    case ID_SPLIT_OFFSETS:
        read_split_offsets(decoder, field->type);
        return true;
    case ID_SORT_ORDER:
        decoder->metrics.sort_order_id = avro_int_or(decoder->in, field->type, -1);
        return true;
    default:
        return false;
    }
}

/* One of the numbers 0 to 2, as statuses and contents are. */
static int read_choice(struct avro_cursor *in, const struct avro_type *type, int if_null)
{
    int64_t number = avro_long_or(in, type, if_null);
    if (number >= 0 && number <= 2)
        return (int)number;
    avro_fail(in);
    return 0;
}

static const char *read_path(struct decoder *decoder, const struct avro_type *type)
{
    struct slice path = avro_copy_bytes(decoder->in, type, decoder->arena);
    if (path.data && strlen(path.data) != path.size)
        avro_fail(decoder->in);
    return path.size ? path.data : NULL;
}

static void read_file_field(struct decoder *decoder, const struct avro_member *field,
                            struct data_file *file)
{
    struct avro_cursor *in = decoder->in;
    const struct avro_type *type = field->type;
    switch (field->id) {
    case ID_CONTENT:
        file->content = read_choice(in, type, CONTENT_DATA);
        break;
    case ID_FILE_PATH:
        file->path = read_path(decoder, type);
        break;
    case ID_FILE_FORMAT:
        if (avro_expect(in, type, AVRO_BYTES))
            file->format = file_format_parse(avro_read_bytes(in));
        break;
    case ID_PARTITION:
        file->partition = read_partition(decoder, type);
        file->stored_partition = TAKE(decoder->stored_partition);
        break;
    case ID_RECORD_COUNT:
        file->record_count = avro_long_or(in, type, -1);
        break;
    case ID_FILE_SIZE:
        file->file_size = avro_long_or(in, type, 0);
        break;
    case ID_KEY_METADATA:
        decoder->details.key_metadata = avro_copy_bytes(in, type, decoder->arena);
        break;
    case ID_EQUALITY_IDS:
        read_equality_ids(decoder, type);
        break;
    case ID_REFERENCED_DATA_FILE:
        decoder->details.referenced_data_file = read_path(decoder, type);
        break;
    case ID_FIRST_ROW_ID:
        file->first_row_id = avro_long_or(in, type, NO_ROW_ID);
        break;
    case ID_CONTENT_OFFSET:
        decoder->details.content_offset = avro_long_or(in, type, -1);
        break;
    case ID_CONTENT_SIZE:
        decoder->details.content_size = avro_long_or(in, type, -1);
        break;
    default:
        if (!decoder->wants_metrics || !read_metrics_field(decoder, field))
            avro_skip(in, type);
    }
}

static const struct file_metrics *keep_metrics(struct decoder *decoder)
{
    struct file_metrics *metrics = ARENA_NEW(decoder->arena, struct file_metrics, 1);
    size_t count = decoder->columns.count;
    *metrics = decoder->metrics;
    metrics->column_count = count;
    metrics->columns = ARENA_NEW(decoder->arena, struct column_metrics, count);
    if (count)
        memcpy(metrics->columns, decoder->columns.items, count * sizeof(*metrics->columns));
    return metrics;
}

static void read_data_file(struct decoder *decoder, const struct avro_type *type,
                           struct data_file *file)
{
    decoder->details = (struct file_details){.content_offset = -1, .content_size = -1};
    decoder->metrics = (struct file_metrics){.sort_order_id = -1};
    decoder->columns.count = 0;
    const struct avro_type *record = avro_expect(decoder->in, type, AVRO_RECORD);
    for (size_t i = 0; record && i < record->member_count; i++)
        read_file_field(decoder, &record->members[i], file);

    if (!file->partition && spec_is_unpartitioned(decoder->spec))
        file->partition = null_partition(decoder);
    if (decoder->wants_metrics)
        file->metrics = keep_metrics(decoder);
    if (file->content != CONTENT_DATA || decoder->details.key_metadata.size) {
        struct file_details *details = ARENA_NEW(decoder->arena, struct file_details, 1);
        *details = decoder->details;
        file->details = details;
    }
}

static void inherit(struct data_file *file, const struct manifest_file *listed)
{
    bool is_new = file->status == ENTRY_ADDED;
    if (file->snapshot == NO_SNAPSHOT)
        file->snapshot = listed->added_snapshot;
    /* An older entry has no number only if it stems from format v1, where the least is 0. */
    if (file->sequence_number == NO_SEQUENCE_NUMBER)
        file->sequence_number = is_new ? listed->sequence_number : listed->min_sequence_number;
    if (file->file_sequence_number == NO_SEQUENCE_NUMBER)
        file->file_sequence_number = is_new ? listed->sequence_number : file->sequence_number;
}

/* `*next` is the first id that no entry so far has inherited. False if the ids overflow. */
static bool inherit_row_id(struct data_file *file, const struct manifest_file *listed,
                           int64_t *next)
{
    if (listed->has_row_ids && file->first_row_id >= 0)
        return true;
    file->first_row_id = NO_ROW_ID;
    if (!listed->has_row_ids || file->status == ENTRY_DELETED)
        return true;
    file->first_row_id = *next;
    return !__builtin_add_overflow(*next, MAX(file->record_count, 0), next);
}

static struct data_file read_entry(struct decoder *decoder, const struct avro_type *record)
{
    struct avro_cursor *in = decoder->in;
    struct data_file file = {.snapshot = NO_SNAPSHOT,
                             .record_count = -1,
                             .sequence_number = NO_SEQUENCE_NUMBER,
                             .file_sequence_number = NO_SEQUENCE_NUMBER,
                             .first_row_id = NO_ROW_ID,
                             .spec_id = decoder->spec->id,
                             .format = FORMAT_OTHER};
    bool has_status = false;
    for (size_t i = 0; i < record->member_count; i++) {
        const struct avro_member *field = &record->members[i];
        has_status |= field->id == ID_STATUS;
        if (field->id == ID_STATUS)
            file.status = read_choice(in, field->type, -1);
        else if (field->id == ID_SNAPSHOT)
            file.snapshot = avro_long_or(in, field->type, NO_SNAPSHOT);
        else if (field->id == ID_SEQUENCE_NUMBER)
            file.sequence_number = avro_long_or(in, field->type, NO_SEQUENCE_NUMBER);
        else if (field->id == ID_FILE_SEQUENCE_NUMBER)
            file.file_sequence_number = avro_long_or(in, field->type, NO_SEQUENCE_NUMBER);
        else if (field->id == ID_DATA_FILE)
            read_data_file(decoder, field->type, &file);
        else
            avro_skip(in, field->type);
    }
    if (!has_status || !file.path || (!file.partition && decoder->spec->field_count))
        avro_fail(in);
    return file;
}

static const struct spec *find_spec(const struct avro_reader *reader,
                                    const struct manifest_file *listed,
                                    const struct metadata *metadata, struct error *err)
{
    int64_t id = listed->spec_id;
    if (id == SPEC_FROM_HEADER &&
        !slice_to_int64(avro_reader_key(reader, "partition-spec-id"), &id))
        id = 0;
    const struct spec *spec = id == (int32_t)id ? metadata_spec(metadata, (int32_t)id) : NULL;
    if (!spec)
        error_fill(err, EIO, "the table has no partition spec %lld", (long long)id);
    return spec;
}

static int read_manifest(struct manifest *manifest, struct decoder *decoder,
                         struct avro_reader *reader, const struct manifest_file *listed,
                         struct error *err)
{
    size_t capacity = 0;
    int64_t next_row_id = listed->first_row_id;
    int more;
    while ((more = avro_reader_next(reader, err)) > 0) {
        manifest->entries =
            mem_grow(manifest->entries, &capacity, manifest->count + 1, sizeof(struct data_file));
        struct data_file *file = &manifest->entries[manifest->count++];
        *file = read_entry(decoder, reader->schema->root);
        /* A delete file must be matched to its partition for certain. */
        if (file->content != CONTENT_DATA && lost_partition_field(file, decoder->spec))
            return error_set(err, EIO,
                             "a value of the partition field \"%s\" is not of the type %s; the "
                             "table may have been replaced with other column types",
                             decoder->misfit->name, type_text(&decoder->misfit->result_type).text);
        inherit(file, listed);
        manifest->files[file->status]++;
        int64_t *rows = &manifest->rows[file->status];
        if (!inherit_row_id(file, listed, &next_row_id) ||
            __builtin_add_overflow(*rows, MAX(file->record_count, 0), rows))
            avro_fail(decoder->in);
        if (manifest_bytes(manifest) > LIMIT_METADATA_BYTES)
            return error_set(err, EFBIG, "its entries take over %d MiB",
                             (int)(LIMIT_METADATA_BYTES / MIB));
    }
    if (manifest->count)
        manifest->entries =
            mem_resize(manifest->entries, manifest->count, sizeof(struct data_file));
    return more;
}

static const char *describe_flaw(const struct decoder *decoder)
{
    AUTO(free) char *text = NULL;
    if (decoder->misfit)
        text = mem_printf("a value of the partition field \"%s\" is not of the type %s",
                          decoder->misfit->name, type_text(&decoder->misfit->result_type).text);
    else if (decoder->missing)
        text = mem_printf("its partition records lack the field \"%s\"", decoder->missing->name);
    return arena_strdup(decoder->arena, text);
}

const struct manifest *manifest_parse(struct slice bytes, const struct manifest_file *listed,
                                      const struct metadata *metadata, enum manifest_detail detail,
                                      struct error *err)
{
    SCOPED(avro_reader_free) struct avro_reader reader = {0};
    if (avro_reader_open(&reader, bytes, manifest_known_fields, err) < 0)
        return NULL;
    AUTO(manifest_unref) struct manifest *manifest = NEW(struct manifest);
    manifest->length = (int64_t)bytes.size;
    SCOPED(decoder_free)
    struct decoder decoder = {.in = &reader.in,
                              .arena = &manifest->arena,
                              .spec = find_spec(&reader, listed, metadata, err),
                              .wants_metrics = detail == WITH_METRICS || listed->holds_deletes};
    if (!decoder.spec || read_manifest(manifest, &decoder, &reader, listed, err) < 0 ||
        manifest_check_counts(manifest, listed, err) < 0)
        return NULL;
    manifest->spec_id = decoder.spec->id;
    manifest->flaw = describe_flaw(&decoder);
    return TAKE(manifest);
}

int manifest_check_counts(const struct manifest *manifest, const struct manifest_file *listed,
                          struct error *err)
{
    int64_t expected = 0;
    for (size_t status = 0; status < COUNT_OF(listed->files); status++)
        expected += MAX(listed->files[status], 0);
    if ((int64_t)manifest->count < expected && manifest->length != listed->length)
        return error_set(err, EIO, "it is cut short: it has %zu of the %lld entries listed",
                         manifest->count, (long long)expected);
    return 0;
}

size_t manifest_bytes(const struct manifest *manifest)
{
    return sizeof(*manifest) + manifest->arena.bytes + manifest->count * sizeof(struct data_file);
}

void manifest_unref(const struct manifest *manifest)
{
    if (!manifest || !refcount_drop(&manifest->refs))
        return;
    arena_free((struct arena *)&manifest->arena);
    free(manifest->entries);
    free((void *)manifest);
}
