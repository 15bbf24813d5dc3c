/* Reads and writes manifest lists. */
#include "base/limits.h"
#include "format/avro/container.h"
#include "format/manifest/fields.h"
#include "format/manifest/manifest.h"

/* One block, if it is not huge: a list that is cut between blocks would still parse. */
#define LIST_BLOCK_BYTES (64 * MIB)

static struct partition_summary read_summary(struct avro_cursor *in, const struct avro_type *type,
                                             struct arena *arena)
{
    struct partition_summary summary = {.contains_null = true, .contains_nan = true};
    const struct avro_type *record = avro_expect(in, type, AVRO_RECORD);
    for (size_t i = 0; record && i < record->member_count; i++) {
        const struct avro_member *field = &record->members[i];
        if (field->id == ID_CONTAINS_NULL)
            summary.contains_null = avro_bool_or(in, field->type, true);
        else if (field->id == ID_CONTAINS_NAN)
            summary.contains_nan = avro_bool_or(in, field->type, true);
        else if (field->id == ID_SUMMARY_LOWER)
            summary.lower = avro_copy_bytes(in, field->type, arena);
        else if (field->id == ID_SUMMARY_UPPER)
            summary.upper = avro_copy_bytes(in, field->type, arena);
        else
            avro_skip(in, field->type);
    }
    return summary;
}

static void read_summaries(struct avro_cursor *in, const struct avro_type *type,
                           struct manifest_file *file, struct arena *arena)
{
    struct avro_items items = avro_begin_items(in, type);
    if (!items.type)
        return;
    VECTOR(struct partition_summary) summaries = {0};
    while (avro_next_item(in, &items)) {
        VECTOR_PUSH(&summaries, read_summary(in, items.type, arena));
        if (summaries.count > LIMIT_COLUMNS)
            avro_fail(in);
    }
    file->partition_count = summaries.count;
    file->partitions = ARENA_NEW(arena, struct partition_summary, summaries.count);
    for (size_t i = 0; i < summaries.count; i++)
        file->partitions[i] = summaries.items[i];
    free(summaries.items);
}

/* Where a field that is a plain number goes, or NULL. */
static int64_t *number_field(struct manifest_file *file, int32_t id)
{
    switch (id) {
    case ID_MANIFEST_LENGTH:
        return &file->length;
    case ID_MANIFEST_SEQUENCE_NUMBER:
        return &file->sequence_number;
    case ID_MIN_SEQUENCE_NUMBER:
        return &file->min_sequence_number;
    case ID_ADDED_FILES:
        return &file->files[ENTRY_ADDED];
    case ID_EXISTING_FILES:
        return &file->files[ENTRY_EXISTING];
    case ID_DELETED_FILES:
        return &file->files[ENTRY_DELETED];
    case ID_ADDED_ROWS:
        return &file->rows[ENTRY_ADDED];
    case ID_EXISTING_ROWS:
        return &file->rows[ENTRY_EXISTING];
    case ID_DELETED_ROWS:
        return &file->rows[ENTRY_DELETED];
    default:
        return NULL;
    }
}

static void read_field(struct avro_cursor *in, const struct avro_member *field,
                       struct manifest_file *file, struct arena *arena)
{
    int64_t *number = number_field(file, field->id);
    if (number)
        *number = avro_long_or(in, field->type, *number);
    else if (field->id == ID_MANIFEST_PATH)
        file->path = avro_copy_bytes(in, field->type, arena).data;
    else if (field->id == ID_MANIFEST_SPEC)
        file->spec_id = avro_int_or(in, field->type, 0);
    else if (field->id == ID_MANIFEST_CONTENT)
        file->holds_deletes = avro_long_or(in, field->type, 0) != 0;
    else if (field->id == ID_ADDED_SNAPSHOT)
        file->added_snapshot = avro_long_or(in, field->type, NO_SNAPSHOT);
    else if (field->id == ID_PARTITION_SUMMARIES)
        read_summaries(in, field->type, file, arena);
    else if (field->id == ID_MANIFEST_FIRST_ROW_ID)
        file->first_row_id = avro_long_or(in, field->type, NO_ROW_ID);
    else if (field->id == ID_MANIFEST_KEY_METADATA)
        file->key_metadata = avro_copy_bytes(in, field->type, arena);
    else
        avro_skip(in, field->type);
}

static bool has_field(const struct avro_type *record, int32_t id)
{
    for (size_t i = 0; i < record->member_count; i++)
        if (record->members[i].id == id)
            return true;
    return false;
}

static bool is_sound(const struct manifest_file *file)
{
    for (size_t status = 0; status < COUNT_OF(file->files); status++)
        if (file->files[status] < -1 || file->files[status] > INT32_MAX)
            return false;
    return file->path && *file->path;
}

static int read_list(struct manifest_list *list, struct slice bytes, struct error *err)
{
    SCOPED(avro_reader_free) struct avro_reader reader = {0};
    if (avro_reader_open(&reader, bytes, manifest_list_known_fields, err) < 0)
        return -1;
    const struct avro_type *record = reader.schema->root;
    if (!has_field(record, ID_MANIFEST_PATH))
        return error_set(err, EIO, "it is not a manifest list");
    int more;
    while ((more = avro_reader_next(&reader, err)) > 0) {
        struct manifest_file *file = manifest_list_add(list);
        for (size_t i = 0; i < record->member_count; i++)
            read_field(&reader.in, &record->members[i], file, &list->arena);
        file->has_row_ids = file->first_row_id >= 0 && !file->holds_deletes;
        if (!is_sound(file))
            avro_fail(&reader.in);
        if (manifest_list_bytes(list) > LIMIT_METADATA_BYTES)
            return error_set(err, EFBIG, "it lists too many manifests");
    }
    list->may_be_cut = avro_reader_may_be_cut(&reader);
    return more;
}

struct manifest_list *manifest_list_parse(struct slice bytes, struct error *err)
{
    AUTO(manifest_list_unref) struct manifest_list *list = NEW(struct manifest_list);
    return read_list(list, bytes, err) < 0 ? NULL : TAKE(list);
}

struct manifest_file *manifest_list_add(struct manifest_list *list)
{
    list->manifests =
        mem_grow(list->manifests, &list->capacity, list->count + 1, sizeof(*list->manifests));
    list->manifests[list->count] = (struct manifest_file){.added_snapshot = NO_SNAPSHOT,
                                                          .files = {-1, -1, -1},
                                                          .rows = {-1, -1, -1},
                                                          .first_row_id = NO_ROW_ID};
    return &list->manifests[list->count++];
}

size_t manifest_list_bytes(const struct manifest_list *list)
{
    return sizeof(*list) + list->arena.bytes + list->capacity * sizeof(*list->manifests);
}

void manifest_list_unref(const struct manifest_list *list)
{
    if (!list || !refcount_drop(&list->refs))
        return;
    arena_free((struct arena *)&list->arena);
    free(list->manifests);
    free((void *)list);
}

struct manifest_file manifest_file_copy(const struct manifest_file *file, struct arena *arena)
{
    struct manifest_file copy = *file;
    copy.path = arena_strdup(arena, file->path);
    copy.key_metadata = arena_slice(arena, file->key_metadata);
    if (!file->partitions)
        return copy;
    copy.partitions = ARENA_NEW(arena, struct partition_summary, file->partition_count);
    for (size_t i = 0; i < file->partition_count; i++) {
        copy.partitions[i] = file->partitions[i];
        copy.partitions[i].lower = arena_slice(arena, file->partitions[i].lower);
        copy.partitions[i].upper = arena_slice(arena, file->partitions[i].upper);
    }
    return copy;
}

bool manifest_file_is_counted(const struct manifest_file *file)
{
    for (size_t status = 0; status < COUNT_OF(file->files); status++)
        if (file->files[status] < 0 || file->rows[status] < 0)
            return false;
    return true;
}

static void write_summaries(struct buffer *out, const struct manifest_file *file)
{
    if (file->partition_count)
        avro_write_long(out, (int64_t)file->partition_count);
    for (size_t i = 0; i < file->partition_count; i++) {
        const struct partition_summary *summary = &file->partitions[i];
        buffer_add_char(out, summary->contains_null);
        avro_write_present(out, true);
        buffer_add_char(out, summary->contains_nan);
        avro_write_optional_bytes(out, summary->lower);
        avro_write_optional_bytes(out, summary->upper);
    }
    avro_write_long(out, 0);
}

static void write_manifest_file(struct buffer *out, const struct manifest_file *file)
{
    const int64_t numbers[] = {
        file->length,
        file->spec_id,
        file->holds_deletes,
        file->sequence_number,
        file->min_sequence_number,
        (int64_t)file->added_snapshot,
        file->files[ENTRY_ADDED],
        file->files[ENTRY_EXISTING],
        file->files[ENTRY_DELETED],
        file->rows[ENTRY_ADDED],
        file->rows[ENTRY_EXISTING],
        file->rows[ENTRY_DELETED],
    };
    avro_write_bytes(out, slice_of(file->path));
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        avro_write_long(out, numbers[i]);
    if (avro_write_present(out, file->partitions != NULL))
        write_summaries(out, file);
    avro_write_optional_bytes(out, file->key_metadata);
}

int manifest_list_write(struct buffer *out, const struct manifest_file *manifests, size_t count,
                        snapshot_id id, snapshot_id parent_id, int64_t sequence_number,
                        int64_t first_row_id, struct error *err)
{
    bool is_v3 = first_row_id != NO_ROW_ID;
    SCOPED(avro_records_free) struct avro_records records = {0};
    for (size_t i = 0; i < count; i++) {
        struct manifest_file file = manifests[i];
        if (!manifest_file_is_counted(&file))
            return error_set(err, EINVAL, "the manifest %s has no counts", file.path);
        if (file.added_snapshot == NO_SNAPSHOT)
            file.added_snapshot = id;
        if (file.sequence_number == NO_SEQUENCE_NUMBER)
            file.sequence_number = sequence_number;
        if (file.min_sequence_number == NO_SEQUENCE_NUMBER)
            file.min_sequence_number = file.sequence_number;
        write_manifest_file(&records.bytes, &file);
        if (is_v3)
            avro_write_optional_long(&records.bytes, file.has_row_ids, file.first_row_id);
        avro_records_end(&records, LIST_BLOCK_BYTES);
    }
    struct snapshot_id_text own = snapshot_id_text(id), parent = snapshot_id_text(parent_id);
    AUTO(free) char *sequence = mem_printf("%lld", (long long)sequence_number);
    AUTO(free) char *first_row = mem_printf("%lld", (long long)first_row_id);
    const struct avro_key keys[] = {
        {"snapshot-id", own.text},
        {"parent-snapshot-id", parent_id == NO_SNAPSHOT ? "null" : parent.text},
        {"sequence-number", sequence},
        {"format-version", is_v3 ? "3" : "2"},
        {"first-row-id", first_row},
    };
    return avro_write_file(out, manifest_list_avro_schema(is_v3 ? 3 : 2), keys,
                           COUNT_OF(keys) - !is_v3, &records, err);
}
