#include "write/inherited_ids.h"

#include "base/key_map.h"
#include "base/lock.h"
#include "model/lineage.h"
#include "model/row_keys.h"
#include "write/many_files.h"

struct matching {
    const struct replacement *replacement;
    struct scan *scan; /* of the key and the lineage */
    size_t part;
    pthread_mutex_t lock;
    struct key_map old_ids; /* of the part; under the lock while it is filled */
    VECTOR(int64_t) ids;    /* for each new row, or NO_ROW_ID */
    size_t next_row;
};

static void matching_free(struct matching *matching)
{
    scan_free(matching->scan);
    key_map_free(&matching->old_ids);
    free(matching->ids.items);
}

static void read_keys(struct row_keys *keys, const struct matching *matching,
                      const struct column *batch)
{
    row_keys_read(keys, batch, matching->replacement->key_ids, matching->replacement->key_count);
}

static int take_old_rows(void *context, const struct column *batch, struct error *err)
{
    (void)err;
    struct matching *matching = context;
    const struct column *ids = column_find_id(batch, ROW_ID_FIELD);
    SCOPED(row_keys_free) struct row_keys keys = {0};
    read_keys(&keys, matching, batch);
    HOLD(&matching->lock);
    for (size_t row = 0; row < keys.count; row++) {
        const struct row_key *key = &keys.items[row];
        if (!column_is_null(ids, row) &&
            row_key_part(key, matching->replacement->parts) == matching->part)
            key_map_raise(&matching->old_ids, key->bytes, key->hash,
                          COLUMN_VALUES(ids, int64_t)[row]);
    }
    return 0;
}

static struct file_list old_file(void *context, size_t index)
{
    const struct marked_file *old = &((struct matching *)context)->replacement->old_rows[index];
    return (struct file_list){.items = (const struct data_file **)&old->file, .count = 1};
}

static int read_old_file(void *context, size_t index, struct error *err)
{
    struct matching *matching = context;
    const struct marked_file *old = &matching->replacement->old_rows[index];
    AUTO(scan_source_free) struct scan_source *source = marked_file_open(old, matching->scan, err);
    return source ? scan_source_send(source, (struct batch_sink){take_old_rows, matching}, err)
                  : -1;
}

static int take_new_rows(void *context, const struct column *batch, struct error *err)
{
    (void)err;
    struct matching *matching = context;
    SCOPED(row_keys_free) struct row_keys keys = {0};
    read_keys(&keys, matching, batch);
    for (const struct row_key *key = keys.items; key < keys.items + keys.count; key++) {
        if (matching->next_row == matching->ids.count)
            VECTOR_PUSH(&matching->ids, NO_ROW_ID);
        int64_t *id = &matching->ids.items[matching->next_row++];
        *id = key_map_get(&matching->old_ids, key->bytes, key->hash, *id);
    }
    return 0;
}

static int match_part(struct matching *matching, struct error *err)
{
    const struct replacement *replacement = matching->replacement;
    const struct file_jobs old_files = {replacement->plan, replacement->old_count, old_file,
                                        read_old_file, .context = matching};
    if (file_jobs_run(&old_files, err) < 0 ||
        scan_files(replacement->plan, matching->scan, &replacement->new_files,
                   (struct batch_sink){take_new_rows, matching}, err) < 0)
        return -1;
    key_map_free(&matching->old_ids);
    matching->next_row = 0;
    return 0;
}

static int set_ids(void *context, struct column *batch, struct error *err)
{
    struct matching *matching = context;
    struct column *ids = (struct column *)column_find_id(batch, ROW_ID_FIELD);
    if (batch->length > matching->ids.count - matching->next_row)
        return error_set(err, EIO, "a new data file has changed since it was written");
    column_truncate(ids, 0);
    for (size_t row = 0; row < batch->length; row++) {
        int64_t id = matching->ids.items[matching->next_row++];
        column_append_value(ids, &(struct value){.is_null = id == NO_ROW_ID, .integer = id});
    }
    return 0;
}

int inherited_ids_write(const struct replacement *replacement, struct output *output,
                        struct progress progress, struct error *err)
{
    AUTO(schema_unref)
    struct schema *key =
        schema_select(output->target.schema, replacement->key_ids, replacement->key_count);
    AUTO(schema_unref) struct schema *columns = schema_with_lineage(key);
    SCOPED(matching_free)
    struct matching matching = {
        replacement, scan_new(replacement->plan, (struct scan_request){.columns = columns}),
        .lock = PTHREAD_MUTEX_INITIALIZER};
    for (; matching.part < replacement->parts; matching.part++)
        if (match_part(&matching, err) < 0)
            return -1;
    const struct rewrite rewrite = {replacement->new_files, .output = output, .amend = set_ids,
                                    .context = &matching};
    return rewrite_all(replacement->plan, &rewrite, 1, progress, "gave row ids to", err);
}
