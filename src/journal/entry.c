#include "journal/entry.h"

#include "base/limits.h"
#include "txn/actions/actions.h"
#include "txn/draft/reading.h"

/* Larger input is worth a data file of its own. */
#define MOST_INLINE_BYTES MIB

bool journal_takes(const struct input *input, const struct transaction_options *options)
{
    const struct json *document = input->document;
    if (!transaction_options_all(options, OPTION_JOURNALED) ||
        (options->branch && !text_equal(options->branch, MAIN_BRANCH)))
        return false;
    if (!document)
        return input->role == ROLE_ROWS && input->action == ROWS_APPEND;
    if (options->reading.evolve || options->reading.bad_rows)
        return false;
    JSON_EACH (action, json_get(document, "actions")) {
        const char *name = json_string(json_get(action, "action"));
        if (!text_equal(name, "append") && !text_equal(name, "add-files"))
            return false;
    }
    return json_first(json_get(document, "actions"));
}

static int count_rows(void *entry, const struct column *batch, struct error *err)
{
    (void)err;
    ((struct entry *)entry)->rows += (int64_t)batch->length;
    return 0;
}

static int prepare_document(struct entry *entry, const struct journal_append *append,
                            struct error *err)
{
    entry->record.kind = RECORD_DOCUMENT;
    json_write(&entry->input, append->input->document, JSON_COMPACT);
    JSON_EACH (action, json_get(append->input->document, "actions"))
        if (json_get(action, "files") &&
            add_files_describe(append->base, action, &entry->files, err) < 0)
            return -1;
    return 0;
}

static int prepare_rows(struct entry *entry, const struct journal_append *append, struct error *err)
{
    if (spool_size(append->input->spool) <= MOST_INLINE_BYTES)
        return spool_send(append->input->spool, sink_to_buffer(&entry->input), err);

    entry->record.kind = RECORD_FILES;
    struct write_target target = write_target_of(append->base->io, append->base->metadata);
    struct ingest_input rows = reading_input(append->input, append->options);
    if (!entry->ingest)
        entry->ingest = ingest_new(&target, &rows);
    if (ingest_finish(entry->ingest, &entry->files, &entry->report, err) < 0)
        return -1;
    return store_sync(table_io_store(target.io), &entry->files.written, err);
}

int entry_begin(struct entry *entry, const struct journal_append *append, struct error *err)
{
    entry->ingest = TAKE(append->input->ingest);
    const struct metadata *metadata = append->base->metadata;
    if (edit_check_version(metadata, err) < 0)
        return -1;
    struct record *record = &entry->record;
    struct read_options reading = reading_input(append->input, append->options).options;
    if ((entry->options = transaction_options_in_force(append->options))) {
        json_remove(entry->options, "id");
        json_remove(entry->options, "every");
        if (reading.bad_rows)
            json_set_int(entry->options, "bad-rows", reading.bad_rows);
    }
    *record = (struct record){RECORD_ROWS,
                              append->name,
                              append->writer,
                              append->options->id,
                              .options = entry->options,
                              .date_order_is_default =
                                  reading.date_order && reading.date_order_is_default,
                              .schema_id = metadata->schema->id,
                              .spec_id = metadata->spec->id};
    if (!append->input->document)
        return record->id ? id_digest_rows(append->input->spool, &record->digest, err) : 0;
    if (document_check(append->input->document, err) < 0)
        return -1;
    if (record->id)
        record->digest = id_digest_document(append->input->document);
    return 0;
}

int entry_prepare(struct entry *entry, const struct journal_append *append, struct error *err)
{
    const struct metadata *metadata = append->base->metadata;
    struct record *record = &entry->record;
    if ((append->input->document ? prepare_document(entry, append, err)
                                 : prepare_rows(entry, append, err)) < 0)
        return -1;
    record->input = buffer_slice(&entry->input);
    /* Exactly as the checkpoint will read them, so that it finds nothing new to object to. */
    if (record_read_rows(record, metadata->schema, (struct batch_sink){count_rows, entry},
                         &entry->report, err) < 0 ||
        reading_keep_bad_rows(append->input, &entry->report, err) < 0)
        return -1;
    for (size_t i = 0; i < entry->files.files.count; i++) {
        const struct data_file *file = entry->files.files.items[i];
        char *path = table_io_resolve(append->base->io, file->path, file->file_size, err);
        if (!path)
            return -1;
        strings_add_owned(&entry->paths, path);
        if (__builtin_add_overflow(entry->rows, file->record_count, &entry->rows))
            return error_set(err, EINVAL, "the record counts are impossibly large");
    }
    return record_set_files(record, &entry->manifest, metadata, &entry->files, err);
}

void entry_free(struct entry *entry)
{
    if (entry->ingest)
        ingest_free(entry->ingest);
    read_report_free(&entry->report);
    json_free(entry->options);
    buffer_free(&entry->input);
    buffer_free(&entry->manifest);
    new_files_free(&entry->files);
    strings_free(&entry->paths);
}
