#include "journal/merge.h"

#include <stdio.h>

#include "txn/draft/evolution.h"
#include "txn/draft/retyped.h"

#define MOST_LABELS 3

struct merger {
    struct merge *merge;
    const struct table_version *version;
    size_t index;               /* of the record in hand */
    struct data_writer *writer; /* of the last part, while it takes rows */
    bool store_failed;          /* so the error says nothing about the record */
};

static struct merged_part *last_part(const struct merge *merge)
{
    return merge->parts.count ? merge->parts.items[merge->parts.count - 1] : NULL;
}

static int refuse(struct merger *merger, size_t first, size_t end)
{
    merger->merge->refused_first = first;
    merger->merge->refused_count = end - first;
    return -1;
}

static int refuse_record(struct merger *merger)
{
    return refuse(merger, merger->index, merger->index + 1);
}

/* `end` is the index after the part's last record. */
static int check_part(struct merger *merger, const struct merged_part *part, size_t end,
                      struct error *err)
{
    const struct metadata *metadata = merger->version->metadata;
    if (evolution_check_files(part->schema, metadata->schema, &part->files.files, err) == 0 &&
        retyped_check_files(metadata, part->schema, &part->files.files, err) == 0)
        return 0;
    err->code = EINVAL;
    return refuse(merger, part->first_record, end);
}

static int finish_rows(struct merger *merger, size_t end, struct error *err)
{
    AUTO(data_writer_free) struct data_writer *writer = TAKE(merger->writer);
    struct merged_part *part = last_part(merger->merge);
    if (!writer || !part)
        return 0;
    return data_writer_finish(writer, &part->files, err) < 0 ? -1
                                                             : check_part(merger, part, end, err);
}

static struct merged_part *add_part(struct merger *merger, const struct record *record)
{
    struct merged_part *part = NEW(struct merged_part);
    part->schema = metadata_schema(merger->version->metadata, record->schema_id);
    part->spec_id = record->spec_id;
    part->first_record = merger->index;
    VECTOR_PUSH(&merger->merge->parts, part);
    return part;
}

static int take_batch(void *context, const struct column *batch, struct error *err)
{
    struct merger *merger = context;
    int result = data_writer_add(merger->writer, batch, err);
    merger->store_failed = result < 0;
    return result;
}

static int merge_rows(struct merger *merger, const struct record *record, struct error *err)
{
    const struct metadata *metadata = merger->version->metadata;
    struct merged_part *part = last_part(merger->merge);
    if (!part || !merger->writer || part->schema->id != record->schema_id ||
        part->spec_id != record->spec_id) {
        if (finish_rows(merger, merger->index, err) < 0)
            return -1;
        part = add_part(merger, record);
        struct write_target target = write_target_of(merger->version->io, metadata);
        target.schema = part->schema;
        target.spec = metadata_spec(metadata, record->spec_id);
        if (!(merger->writer = data_writer_new(&target, err)))
            return err->code == EINVAL || err->code == ENOTSUP ? refuse_record(merger) : -1;
    }
    SCOPED(read_report_free) struct read_report report = {0};
    if (record_read_rows(record, part->schema, (struct batch_sink){take_batch, merger}, &report,
                         err) == 0)
        return 0;
    return err->code == EINVAL && !merger->store_failed ? refuse_record(merger) : -1;
}

static int merge_files(struct merger *merger, const struct record *record, struct error *err)
{
    bool has_rows = record->kind != RECORD_FILES;
    if (finish_rows(merger, merger->index + has_rows, err) < 0)
        return -1;
    struct merged_part *part = add_part(merger, record);
    part->added_in_place = record->kind == RECORD_DOCUMENT;
    if (record_read_files(record, merger->version->metadata, &part->files, err) < 0)
        return refuse_record(merger);
    /* To other engines they looked like orphans until now. */
    for (size_t i = 0; i < part->files.files.count; i++) {
        const struct data_file *file = part->files.files.items[i];
        if (file->format != FORMAT_PARQUET)
            continue;
        AUTO(object_unref)
        struct object *object =
            table_io_open(merger->version->io, file->path, file->file_size, err);
        if (!object)
            return err->code == ENOENT ? refuse_record(merger) : -1;
    }
    return check_part(merger, part, merger->index + 1, err);
}

/* 1 if the record repeats a transaction that the table or this merge has. */
static int check_id(struct merger *merger, const struct record *record, struct error *err)
{
    struct merge *merge = merger->merge;
    struct id_record taken = {.snapshot = NO_SNAPSHOT};
    const char *digest = json_string(json_get(merge->ids, record->id));
    if (digest)
        snprintf(taken.digest.text, sizeof(taken.digest.text), "%s", digest);
    if (digest || id_find(merger->version->metadata, MAIN_BRANCH, record->id, &taken))
        return id_check_input(record->id, &taken, &record->digest, err) < 0 ? refuse_record(merger)
                                                                            : 1;
    json_set_string(merge->ids, record->id, record->digest.text);
    return 0;
}

static void note_origin(struct merge *merge, const struct record *record)
{
    if (!merge->appends++ && record->writer)
        merge->writer = mem_strdup(record->writer);
    struct error ignored;
    AUTO(json_free)
    struct json *document =
        record->kind == RECORD_DOCUMENT ? json_parse(record->input, &ignored) : NULL;
    const char *label = json_string(json_get(record->options, "message"));
    label = label ? label : json_string(json_get(document, "message"));
    label = label ? label : record->name;
    if (label && merge->labels.count <= MOST_LABELS && !strings_contain(&merge->labels, label))
        strings_add(&merge->labels, merge->labels.count < MOST_LABELS ? label : "...");
}

static int merge_record(struct merger *merger, const struct wal_record *stored, struct error *err)
{
    const struct metadata *metadata = merger->version->metadata;
    if (stored->lost_from) {
        error_fill(err, EIO, "journal records %lld to %lld are damaged; their segment is kept",
                   (long long)stored->lost_from, (long long)stored->number);
        return refuse_record(merger);
    }
    SCOPED(record_free) struct record record;
    if (record_read(&record, (struct slice){stored->bytes, stored->size}, err) < 0)
        return refuse_record(merger);
    if (!metadata_schema(metadata, record.schema_id) || !metadata_spec(metadata, record.spec_id)) {
        error_fill(err, EINVAL,
                   "the table no longer has the schema or spec that it was written for");
        return refuse_record(merger);
    }
    /* The rows are still text, so they can follow a column that has changed its type. */
    if (!record.manifest.size && retyped_any(metadata, metadata_schema(metadata, record.schema_id)))
        record.schema_id = metadata->schema->id;
    int duplicate = record.id ? check_id(merger, &record, err) : 0;
    if (duplicate)
        return MIN(duplicate, 0);
    note_origin(merger->merge, &record);
    if (record.kind != RECORD_FILES && merge_rows(merger, &record, err) < 0)
        return -1;
    return record.manifest.size ? merge_files(merger, &record, err) : 0;
}

int merge_records(struct merge *merge, const struct table_version *version,
                  const struct wal_record *const *records, size_t count, struct error *err)
{
    struct merger merger = {.merge = merge, .version = version};
    merge->ids = json_new_object();
    int result = 0;
    for (; result == 0 && merger.index < count; merger.index++)
        result = merge_record(&merger, records[merger.index], err);
    if (result == 0)
        return finish_rows(&merger, count, err);
    if (merger.writer)
        data_writer_free(merger.writer);
    return -1;
}

void merge_add_to(const struct merge *merge, struct transaction *transaction)
{
    for (size_t i = 0; i < merge->parts.count; i++) {
        const struct merged_part *part = merge->parts.items[i];
        if (part->files.files.count)
            (part->added_in_place ? transaction_add_described : transaction_add_written)(
                transaction, &part->files, part->schema);
    }
    JSON_EACH (id, merge->ids) {
        struct sha256_text digest;
        snprintf(digest.text, sizeof(digest.text), "%s", json_string(id));
        transaction_record_id(transaction, json_key(id), &digest);
    }
    AUTO(free) char *labels = strings_join(&merge->labels, ", ");
    AUTO(free) char *counted = mem_printf("%s (%zu appends)", labels, merge->appends);
    transaction_describe(transaction, merge->appends > 1 ? counted : labels, merge->writer);
}

void merge_discard(struct merge *merge, struct table_io *io)
{
    for (size_t i = 0; i < merge->parts.count; i++)
        new_files_discard(&merge->parts.items[i]->files, io);
}

void merge_free(struct merge *merge)
{
    for (size_t i = 0; i < merge->parts.count; i++) {
        new_files_free(&merge->parts.items[i]->files);
        free(merge->parts.items[i]);
    }
    free(merge->parts.items);
    json_free(merge->ids);
    strings_free(&merge->labels);
    free(merge->writer);
}
