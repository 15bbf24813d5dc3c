#include "write/change_merge.h"

#include "base/limits.h"
#include "base/map.h"
#include "model/default_value.h"
#include "model/lineage.h"
#include "model/row_keys.h"

#define PART_BYTES (128 * MIB)
#define NO_ROW UINT32_MAX
#define BYTES_PER_KEY 96 /* in the map, and for its outcome */

/* What the changes of one key come to. */
struct outcome {
    bool is_removed;
    bool is_fresh; /* it was removed on the way, so nothing of an old row stays */
    bool had_old_row;
    uint32_t sources[]; /* for each column, the last change that gives it */
};

/* Of the keys in one part. */
struct change_merge {
    const struct schema *schema;
    size_t part, parts;
    struct row_keys keys; /* of a batch */
    struct batch_sink sink;
    struct column changes, out;
    struct map by_key;
    VECTOR(struct outcome *) outcomes; /* in order of appearance */
    struct arena arena;
};

/* Changes are read as if no column were required, since those that remove a key have only that. */
static int send_checked(const struct schema *schema, const struct column *batch,
                        struct batch_sink sink, struct error *err)
{
    for (size_t i = 0; i < schema->root.field_count; i++) {
        const struct buffer *nulls = &batch->children[i].nulls;
        const char *null = schema->root.fields[i].required && nulls->size
                               ? memchr(nulls->data, 1, nulls->size)
                               : NULL;
        if (!null)
            continue;
        SCOPED(buffer_free) struct buffer key = {0};
        row_write_fields(&key, schema, schema->identifier_ids, schema->identifier_count, batch,
                         (size_t)(null - nulls->data));
        return error_set(err, EINVAL, "the row with %s has no value in the required column %s",
                         buffer_text(&key), schema->root.fields[i].name);
    }
    return batch->length ? sink.take(sink.context, batch, err) : 0;
}

struct picker {
    const struct input_keys *keys;
    struct batch_sink sink;
    int64_t first_row;
};

static int pick_last(void *context, const struct column *batch, struct error *err)
{
    struct picker *picker = context;
    AUTO(free) uint32_t *rows = mem_zalloc(batch->length, sizeof *rows);
    SCOPED(column_free) struct column out = {0};
    column_init(&out, &picker->keys->schema->root);
    for (size_t row = 0; row < batch->length; row++)
        if (!change_removes(batch, row) &&
            !input_keys_supersede(picker->keys, picker->first_row + (int64_t)row))
            rows[out.length++] = (uint32_t)row;
    picker->first_row += (int64_t)batch->length;
    for (size_t i = 0; i < out.child_count; i++)
        column_append_rows(&out.children[i], &batch->children[i], rows, out.length);
    return send_checked(picker->keys->schema, &out, picker->sink, err);
}

int changes_send_last(struct change_list *list, const struct input_keys *keys,
                      struct batch_sink sink, struct error *err)
{
    return change_list_send(list, false,
                            (struct batch_sink){pick_last, &(struct picker){keys, sink, 0}}, err);
}

static void change_merge_free(struct change_merge *merge)
{
    row_keys_free(&merge->keys);
    column_free(&merge->changes);
    column_free(&merge->out);
    map_free(&merge->by_key);
    free(merge->outcomes.items);
    arena_free(&merge->arena);
}

static const struct row_key *read_keys(struct change_merge *merge, const struct column *batch)
{
    row_keys_read(&merge->keys, batch, merge->schema->identifier_ids,
                  merge->schema->identifier_count);
    return merge->keys.items;
}

static int fold_batch(void *context, const struct column *batch, struct error *err)
{
    (void)err;
    struct change_merge *merge = context;
    size_t count = merge->schema->root.field_count, source_bytes = count * sizeof(uint32_t);
    const struct row_key *keys = read_keys(merge, batch);
    AUTO(free) uint32_t *held = mem_zalloc(batch->length, sizeof *held);
    size_t held_count = 0;
    for (size_t row = 0; row < batch->length; row++) {
        if (row_key_part(&keys[row], merge->parts) != merge->part)
            continue;
        struct outcome *outcome = map_get(&merge->by_key, keys[row].bytes);
        bool removes = change_removes(batch, row), is_new = !outcome;
        if (is_new) {
            outcome = arena_alloc(&merge->arena, 1, sizeof *outcome + source_bytes);
            *outcome = (struct outcome){0};
            map_put(&merge->by_key, arena_slice(&merge->arena, keys[row].bytes), outcome);
            VECTOR_PUSH(&merge->outcomes, outcome);
        }
        if (is_new || removes)
            memset(outcome->sources, 0xff, source_bytes);
        outcome->is_removed = removes;
        outcome->is_fresh |= removes;
        for (size_t i = 0; !removes && i < count; i++)
            if (!change_leaves_out(batch, row, i))
                outcome->sources[i] = (uint32_t)(merge->changes.length + held_count);
        held[held_count++] = (uint32_t)row;
    }
    column_append_rows(&merge->changes, batch, held, held_count);
    return 0;
}

static int flush(struct change_merge *merge, struct error *err)
{
    int result = send_checked(merge->schema, &merge->out, merge->sink, err);
    column_truncate(&merge->out, 0);
    return result;
}

/* `old` is NULL for a new row. A changed row keeps its id, and gets the commit's sequence number.
 */
static int add_row(struct change_merge *merge, const struct outcome *outcome,
                   const struct column *old, size_t old_row, struct error *err)
{
    for (size_t i = 0; i < merge->out.child_count; i++) {
        const struct field *field = &merge->out.type->fields[i];
        struct column *column = &merge->out.children[i];
        if (i < merge->schema->root.field_count && outcome->sources[i] != NO_ROW)
            column_append_range(column, &merge->changes.children[i], outcome->sources[i], 1);
        else if (old && field->id != LAST_UPDATED_FIELD)
            column_append_range(column, &old->children[i], old_row, 1);
        else if (default_append(column, field, DEFAULT_WRITE, err) < 0)
            return -1;
    }
    return ++merge->out.length == BATCH_ROWS ? flush(merge, err) : 0;
}

static int patch_old_rows(void *context, const struct column *batch, struct error *err)
{
    struct change_merge *merge = context;
    const struct row_key *keys = read_keys(merge, batch);
    for (size_t row = 0; row < batch->length; row++) {
        if (row_key_part(&keys[row], merge->parts) != merge->part)
            continue;
        struct outcome *outcome = map_get(&merge->by_key, keys[row].bytes);
        if (!outcome)
            return error_set(err, EIO, "a data file gave other rows when it was read again");
        if (outcome->is_fresh)
            continue;
        outcome->had_old_row = true;
        if (add_row(merge, outcome, batch, row, err) < 0)
            return -1;
    }
    return 0;
}

static int add_new_rows(struct change_merge *merge, struct error *err)
{
    for (size_t i = 0; i < merge->outcomes.count; i++) {
        const struct outcome *outcome = merge->outcomes.items[i];
        if (!outcome->is_removed && !outcome->had_old_row &&
            add_row(merge, outcome, NULL, 0, err) < 0)
            return -1;
    }
    return flush(merge, err);
}

int changes_send_patched(struct change_list *list, const struct input_keys *keys,
                         const struct schema *columns, struct old_row_source old,
                         struct batch_sink sink, struct error *err)
{
    size_t row_bytes = BYTES_PER_KEY + keys->schema->root.field_count * sizeof(uint32_t);
    size_t parts =
        (size_t)((list->spill.size + keys->bytes + list->rows * (int64_t)row_bytes) / PART_BYTES) +
        1;
    for (size_t part = 0; part < parts; part++) {
        SCOPED(change_merge_free)
        struct change_merge merge = {keys->schema, part, parts, .sink = sink};
        column_init(&merge.changes, &list->schema->root);
        column_init(&merge.out, &columns->root);
        if (change_list_send(list, false, (struct batch_sink){fold_batch, &merge}, err) < 0 ||
            old.send(old.context, (struct batch_sink){patch_old_rows, &merge}, err) < 0 ||
            add_new_rows(&merge, err) < 0)
            return -1;
    }
    return 0;
}
