/*
 * upsert: the rows are written as for an append, their keys are read back, and older rows with one
 * of those keys are removed. Keys that do not fit in memory are split by hash into parts.
 */
#include "base/limits.h"
#include "model/value_text.h"
#include "scan/scan.h"
#include "txn/actions/actions.h"
#include "txn/actions/replaced_rows.h"
#include "txn/actions/row_removal.h"
#include "txn/draft/evolution.h"
#include "write/key_set.h"
#include "write/value_range.h"

#define PART_BYTES (160 * MIB)
#define NO_PART SIZE_MAX

/* The keys of the new rows. */
struct keys {
    const struct output *output; /* that has them, */
    const struct schema *schema; /* read with this */
    struct value_range *ranges;  /* for each column of the key */
    int64_t bytes;
    size_t parts, loaded_part;
    struct key_set set; /* of the loaded part */
    bool checked;
};

struct upsert {
    struct ingested ingested;
    struct keys keys;
    struct row_removal removal;
    struct replaced_rows replaced;
    /* During an application. */
    struct draft *draft;
    struct file_list new_files;
};

static void keys_free(struct keys *keys)
{
    for (size_t i = 0; keys->ranges && i < keys->schema->identifier_count; i++)
        value_range_free(&keys->ranges[i]);
    free(keys->ranges);
    key_set_free(&keys->set);
    schema_unref(keys->schema);
    *keys = (struct keys){0};
}

static void upsert_free(void *state)
{
    struct upsert *upsert = state;
    ingested_free(&upsert->ingested);
    keys_free(&upsert->keys);
    row_removal_free(&upsert->removal);
    file_list_free(&upsert->new_files);
}

/* The keys of one batch. */
struct key_reader {
    const struct column **columns;
    size_t count;
    struct buffer bytes;
    VECTOR(struct hashed_key) lot; /* those of the loaded part, which point into `bytes` */
};

static struct key_reader key_reader_begin(const struct keys *keys, const struct column *batch)
{
    struct key_reader reader = {.count = keys->schema->identifier_count};
    reader.columns = mem_zalloc(reader.count, sizeof *reader.columns);
    for (size_t i = 0; i < reader.count; i++)
        reader.columns[i] = column_find_id(batch, keys->schema->identifier_ids[i]);
    return reader;
}

static void key_reader_free(struct key_reader *reader)
{
    free(reader->columns);
    buffer_free(&reader->bytes);
    free(reader->lot.items);
}

static struct slice add_key_of_row(struct key_reader *reader, size_t row)
{
    size_t start = reader->bytes.size;
    for (size_t i = 0; i < reader->count; i++)
        column_add_key(&reader->bytes, reader->columns[i], row);
    return (struct slice){reader->bytes.data + start, reader->bytes.size - start};
}

static void read_lot(struct key_reader *reader, const struct keys *keys, size_t rows)
{
    for (size_t row = 0; row < rows; row++) {
        struct slice key = add_key_of_row(reader, row);
        uint64_t hash = hash_bytes(key);
        /* The high bits choose the part, since the set's slots use the low ones. */
        if ((hash >> 32) * keys->parts >> 32 == keys->loaded_part)
            VECTOR_PUSH(&reader->lot, (struct hashed_key){key, hash, row});
        else
            reader->bytes.size -= key.size;
    }
    /* The buffer may have moved as it grew. */
    const char *at = reader->bytes.data;
    for (size_t i = 0; i < reader->lot.count; i++) {
        reader->lot.items[i].bytes.data = at;
        at += reader->lot.items[i].bytes.size;
    }
}

static int measure_batch(void *context, const struct column *batch, struct error *err)
{
    (void)err;
    struct keys *keys = context;
    SCOPED(key_reader_free) struct key_reader reader = key_reader_begin(keys, batch);
    for (size_t row = 0; row < batch->length; row++)
        keys->bytes += (int64_t)add_key_of_row(&reader, row).size + KEY_SET_OVERHEAD;
    for (size_t i = 0; i < reader.count; i++)
        value_range_add(&keys->ranges[i], reader.columns[i]);
    return 0;
}

static int refuse_repeated_key(const struct keys *keys, const struct key_reader *reader, size_t row,
                               struct error *err)
{
    SCOPED(buffer_free) struct buffer text = {0};
    for (size_t i = 0; i < reader->count; i++) {
        const struct field *field = keys->ranges[i].field;
        struct value value = column_get(reader->columns[i], row);
        buffer_printf(&text, "%s%s = ", i ? ", " : "", field->name);
        value_write_json(&text, &field->type, &value);
    }
    return error_set(err, EINVAL, "the input has the same key twice: %.*s",
                     SLICE_ARGS(utf8_truncate(buffer_slice(&text), 200)));
}

static int collect_batch(void *context, const struct column *batch, struct error *err)
{
    struct keys *keys = context;
    SCOPED(key_reader_free) struct key_reader reader = key_reader_begin(keys, batch);
    read_lot(&reader, keys, batch->length);
    const struct hashed_key *repeated = key_set_add(&keys->set, reader.lot.items, reader.lot.count);
    return repeated ? refuse_repeated_key(keys, &reader, repeated->row, err) : 0;
}

static int read_keys(struct upsert *upsert, struct batch_sink sink, struct error *err)
{
    const struct plan *plan = draft_plan(upsert->draft, WITH_METRICS, err);
    if (!plan)
        return -1;
    const struct schema *schema = upsert->keys.schema;
    AUTO(schema_unref)
    struct schema *columns =
        schema_select(schema, schema->identifier_ids, schema->identifier_count);
    AUTO(scan_free) struct scan *scan = scan_new(plan, (struct scan_request){.columns = columns});
    for (size_t i = 0; i < upsert->new_files.count; i++)
        if (scan_file(scan, upsert->new_files.items[i], NULL, sink, err) < 0)
            return -1;
    return 0;
}

static int load_part(void *context, size_t part, struct error *err)
{
    struct upsert *upsert = context;
    struct keys *keys = &upsert->keys;
    if (keys->loaded_part == part)
        return 0;
    key_set_free(&keys->set);
    key_set_expect(&keys->set, (size_t)keys->output->files.rows / keys->parts);
    keys->loaded_part = part;
    if (read_keys(upsert, (struct batch_sink){collect_batch, keys}, err) == 0)
        return 0;
    keys->loaded_part = NO_PART;
    return -1;
}

static int update_keys(struct upsert *upsert, struct error *err)
{
    struct keys *keys = &upsert->keys;
    const struct schema *schema = draft_view(upsert->draft)->schema;
    if (keys->checked && keys->output == upsert->ingested.output &&
        schema_same(keys->schema, schema))
        return 0;
    if (draft_may_work(upsert->draft, err) < 0)
        return -1;
    keys_free(keys);
    keys->output = upsert->ingested.output;
    keys->schema = schema_ref(schema);
    keys->loaded_part = NO_PART;
    keys->ranges = mem_zalloc(schema->identifier_count, sizeof *keys->ranges);
    for (size_t i = 0; i < schema->identifier_count; i++)
        keys->ranges[i].field = schema_find_id(schema, schema->identifier_ids[i]);
    if (read_keys(upsert, (struct batch_sink){measure_batch, keys}, err) < 0)
        return -1;
    for (size_t i = 0; i < schema->identifier_count; i++)
        value_range_finish(&keys->ranges[i]);
    keys->parts = (size_t)(keys->bytes / PART_BYTES) + 1;
    /* Backwards, so that the part that is needed first stays loaded. */
    for (size_t part = keys->parts; part--;)
        if (load_part(upsert, part, err) < 0)
            return -1;
    keys->checked = true;
    return 0;
}

static enum file_match test_file(void *context, const struct data_file *file,
                                 const struct spec *spec)
{
    const struct keys *keys = &((struct upsert *)context)->keys;
    for (size_t i = 0; i < keys->schema->identifier_count; i++)
        if (!value_range_may_be_in(&keys->ranges[i], file, spec))
            return MATCHES_NONE;
    return MATCHES_MAYBE;
}

static void test_rows(void *context, const struct column *batch, bool *matches)
{
    const struct keys *keys = &((struct upsert *)context)->keys;
    SCOPED(key_reader_free) struct key_reader reader = key_reader_begin(keys, batch);
    read_lot(&reader, keys, batch->length);
    memset(matches, false, batch->length);
    key_set_find(&keys->set, reader.lot.items, reader.lot.count, matches);
}

static int pass_on_ids(void *context, const struct marked_file *files, size_t count,
                       struct error *err)
{
    struct upsert *upsert = context;
    const struct keys *keys = &upsert->keys;
    struct replacement replacement = {.key_ids = keys->schema->identifier_ids,
                                      .key_count = keys->schema->identifier_count,
                                      .parts = keys->parts,
                                      .old_rows = files,
                                      .old_count = count,
                                      .new_files = upsert->new_files};
    return replaced_rows_pass_on_ids(&upsert->replaced, upsert->draft, replacement, err);
}

static int check_has_key(const struct schema *schema, struct error *err)
{
    if (!schema->identifier_count)
        return error_set(err, EINVAL,
                         "upsert needs a primary key, which the action primary-key sets");
    return evolution_check_primary_key(schema, err);
}

int action_upsert(struct draft *draft, struct step *step, struct error *err)
{
    struct upsert *upsert = step_state(step, sizeof *upsert, upsert_free);
    SCOPED(file_list_free) struct file_list old_files = {0};
    if (check_has_key(draft_view(draft)->schema, err) < 0 ||
        ingested_update(&upsert->ingested, draft, step, err) < 0 ||
        !draft_live_files(draft, WITH_METRICS, &old_files, err))
        return -1;
    size_t first_new = draft->added.count;
    draft->rows += upsert->ingested.output->files.rows;
    if (draft_add_output(draft, upsert->ingested.output, err) < 0)
        return -1;
    upsert->draft = draft;
    upsert->new_files.count = 0;
    for (size_t i = first_new; i < draft->added.count; i++)
        VECTOR_PUSH(&upsert->new_files, draft->added.items[i]);
    if (update_keys(upsert, err) < 0)
        return -1;
    const struct schema *schema = upsert->keys.schema;
    struct removal_filter filter = {
        .rows = {upsert, schema->identifier_ids, schema->identifier_count, .test_file = test_file,
                 .test_rows = test_rows},
        .load_part = load_part,
        .parts = upsert->keys.parts,
        .mode = MERGE_MODE,
        .before_removal = pass_on_ids,
    };
    return row_removal_apply(&upsert->removal, draft, &old_files, &filter, err);
}
