#include "journal/record.h"

#include <stdio.h>

#include "format/manifest/manifest.h"
#include "txn/actions/actions.h"
#include "txn/draft/reading.h"

static const char *const kind_names[] = {"rows", "document", "files"};

static void add_key(struct buffer *out, const char *key)
{
    buffer_add_char(out, ',');
    json_write_string(out, slice_of(key));
    buffer_add_char(out, ':');
}

static void add_number_member(struct buffer *out, const char *key, int64_t number)
{
    add_key(out, key);
    buffer_add_int(out, number);
}

static void add_text_member(struct buffer *out, const char *key, const char *text)
{
    if (!text)
        return;
    add_key(out, key);
    json_write_string(out, slice_of(text));
}

void record_write(struct buffer *out, const struct record *record)
{
    buffer_add_text(out, "{\"kind\":");
    json_write_string(out, slice_of(kind_names[record->kind]));
    add_number_member(out, "schema-id", record->schema_id);
    add_number_member(out, "spec-id", record->spec_id);
    add_number_member(out, "input-size", (int64_t)record->input.size);
    add_text_member(out, "name", record->name);
    add_text_member(out, "writer", record->writer);
    add_text_member(out, "id", record->id);
    add_text_member(out, "digest", record->id ? record->digest.text : NULL);
    /* Only the records of 1.0.0 lack the key. */
    buffer_add_text(out, ",\"options\":");
    if (record->options)
        json_write(out, record->options, JSON_COMPACT);
    else
        buffer_add_text(out, "{}");
    if (record->date_order_is_default)
        buffer_add_text(out, ",\"date-order-is-default\":true");
    buffer_add_text(out, record->needs_name_mapping ? ",\"needs-name-mapping\":true}\n" : "}\n");
    buffer_add_slice(out, record->input);
    buffer_add_slice(out, record->manifest);
}

int record_read(struct record *record, struct slice bytes, struct error *err)
{
    const char *line_end = bytes.size ? memchr(bytes.data, '\n', bytes.size) : NULL;
    size_t line_size = line_end ? (size_t)(line_end - bytes.data) + 1 : 0;
    struct json *json = json_parse((struct slice){bytes.data, line_size}, err);
    *record = (struct record){
        .name = json_string(json_get(json, "name")),
        .writer = json_string(json_get(json, "writer")),
        .id = json_string(json_get(json, "id")),
        .options = json_get(json, "options"),
        .needs_name_mapping = json_is_true(json_get(json, "needs-name-mapping")),
        .date_order_is_default = json_is_true(json_get(json, "date-order-is-default")),
        .input = bytes,
        .json = json};
    const char *digest = json_string(json_get(json, "digest"));
    snprintf(record->digest.text, sizeof(record->digest.text), "%s", digest ? digest : "");

    size_t kind = 0;
    while (kind < COUNT_OF(kind_names) &&
           !text_equal(json_string(json_get(json, "kind")), kind_names[kind]))
        kind++;
    int64_t input_size;
    if (kind == COUNT_OF(kind_names) ||
        !json_int32(json_get(json, "schema-id"), &record->schema_id) ||
        !json_int32(json_get(json, "spec-id"), &record->spec_id) ||
        !json_int64(json_get(json, "input-size"), &input_size) || input_size < 0 ||
        (size_t)input_size > bytes.size - line_size)
        return error_set(err, EINVAL, "the record has a form that this bergfs does not know");
    record->kind = (enum record_kind)kind;
    record->input = (struct slice){bytes.data + line_size, input_size};
    record->manifest =
        (struct slice){record->input.data + input_size, bytes.size - line_size - input_size};
    return 0;
}

void record_free(struct record *record)
{
    json_free(TAKE(record->json));
}

int record_read_rows(const struct record *record, const struct schema *schema,
                     struct batch_sink sink, struct read_report *report, struct error *err)
{
    if (record->kind == RECORD_FILES)
        return 0;
    SCOPED(transaction_options_free) struct transaction_options options = {0};
    if (transaction_options_add(&options, record->options, err) < 0)
        return -1;
    if (record->kind == RECORD_ROWS) {
        AUTO(spool_unref) struct spool *input = spool_of(record->input);
        struct ingest_input rows = {input, record->name, options.reading};
        rows.options.date_order_is_default = record->date_order_is_default;
        /* 1.0.0 has acknowledged a line of bare separators as a row. */
        rows.options.keep_empty_rows |= record->json && !record->options;
        return ingest_read(&rows, schema, sink, report, err);
    }
    AUTO(json_free) struct json *document = json_parse(record->input, err);
    if (!document)
        return -1;
    JSON_EACH (action, json_get(document, "actions")) {
        if (!json_get(action, "rows"))
            continue;
        AUTO(spool_unref) struct spool *spool = document_rows(action, err);
        struct ingest_input rows =
            reading_input(&(struct input){.role = ROLE_DOCUMENT, .spool = spool}, &options);
        rows.options.date_order_is_default = record->date_order_is_default;
        if (!spool || ingest_read(&rows, schema, sink, report, err) < 0)
            return error_wrap(err, "the rows of an append");
    }
    return 0;
}

int record_set_files(struct record *record, struct buffer *manifest,
                     const struct metadata *metadata, const struct new_files *files,
                     struct error *err)
{
    if (!files->files.count)
        return 0;
    SCOPED(arena_free) struct arena arena = {0};
    struct manifest_file described = {0};
    if (manifest_write(manifest, metadata->schema, metadata->spec, &files->files, &described,
                       &arena, err) < 0)
        return -1;
    record->manifest = buffer_slice(manifest);
    record->needs_name_mapping = files->needs_name_mapping;
    return 0;
}

int record_read_files(const struct record *record, const struct metadata *metadata,
                      struct new_files *out, struct error *err)
{
    if (!record->manifest.size)
        return 0;
    const struct manifest_file listed = {.path = "the journal record",
                                         .spec_id = record->spec_id,
                                         .added_snapshot = NO_SNAPSHOT,
                                         .files = {-1, -1, -1},
                                         .rows = {-1, -1, -1}};
    AUTO(manifest_unref)
    const struct manifest *manifest =
        manifest_parse(record->manifest, &listed, metadata, WITH_METRICS, err);
    if (!manifest) {
        err->code = EINVAL;
        return -1;
    }
    for (size_t i = 0; i < manifest->count; i++) {
        struct data_file *file = data_file_copy(
            &manifest->entries[i], metadata_spec(metadata, record->spec_id), &out->arena);
        file->snapshot = NO_SNAPSHOT;
        file->sequence_number = file->file_sequence_number = NO_SEQUENCE_NUMBER;
        VECTOR_PUSH(&out->files, file);
        out->rows += file->record_count;
    }
    out->needs_name_mapping |= record->needs_name_mapping;
    return 0;
}
