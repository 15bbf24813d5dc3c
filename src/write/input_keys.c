#include "write/input_keys.h"

#include "base/limits.h"
#include "model/row_keys.h"
#include "model/value_text.h"

#define PART_BYTES (160 * MIB)
#define NO_PART SIZE_MAX
#define MOST_CHARACTERS_SHOWN 200

void input_keys_free(struct input_keys *keys)
{
    for (size_t i = 0; keys->ranges && i < keys->schema->identifier_count; i++)
        value_range_free(&keys->ranges[i]);
    free(keys->ranges);
    key_set_free(&keys->set);
    buffer_free(&keys->superseded);
    schema_unref(keys->schema);
    *keys = (struct input_keys){0};
}

void row_write_fields(struct buffer *out, const struct schema *schema, const int32_t *ids,
                      size_t count, const struct column *batch, size_t row)
{
    SCOPED(buffer_free) struct buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        const struct column *column = column_find_id(batch, ids[i]);
        if (!column || type_is_nested(column->type))
            continue;
        struct value value = column_get(column, row);
        buffer_printf(&text, "%s%s = ", text.size ? ", " : "",
                      schema_find_id(schema, ids[i])->name);
        value_write_json(&text, column->type, &value);
    }
    buffer_add_slice(out, utf8_truncate(buffer_slice(&text), MOST_CHARACTERS_SHOWN));
}

/* Those keys of one batch that are in the loaded part. */
struct lot {
    struct row_keys all;
    VECTOR(struct hashed_key) keys;
};

static void lot_free(struct lot *lot)
{
    row_keys_free(&lot->all);
    free(lot->keys.items);
}

static struct lot lot_read(const struct input_keys *keys, const struct column *batch)
{
    struct lot lot = {0};
    row_keys_read(&lot.all, batch, keys->schema->identifier_ids, keys->schema->identifier_count);
    for (size_t row = 0; row < lot.all.count; row++) {
        const struct row_key *key = &lot.all.items[row];
        if (row_key_part(key, keys->parts) == keys->loaded_part)
            VECTOR_PUSH(&lot.keys, (struct hashed_key){key->bytes, key->hash, row});
    }
    return lot;
}

static int measure_batch(void *context, const struct column *batch, struct error *err)
{
    struct input_keys *keys = context;
    SCOPED(buffer_free) struct buffer bytes = {0};
    for (size_t i = 0; i < keys->schema->identifier_count; i++) {
        const struct column *column = column_find_id(batch, keys->schema->identifier_ids[i]);
        if (column->nulls.size && memchr(column->nulls.data, 1, column->nulls.size))
            return error_set(err, EINVAL, "a row has no value in the key column %s",
                             keys->ranges[i].field->name);
        value_range_add(&keys->ranges[i], column);
        for (size_t row = 0; row < batch->length; row++)
            column_add_key(&bytes, column, row);
    }
    keys->bytes += (int64_t)(bytes.size + batch->length * KEY_SET_OVERHEAD);
    keys->rows += (int64_t)batch->length;
    return 0;
}

static int add_unique(struct input_keys *keys, const struct lot *lot, const struct column *batch,
                      struct error *err)
{
    const struct hashed_key *repeated = key_set_add(&keys->set, lot->keys.items, lot->keys.count);
    if (!repeated)
        return 0;
    SCOPED(buffer_free) struct buffer text = {0};
    row_write_fields(&text, keys->schema, keys->schema->identifier_ids,
                     keys->schema->identifier_count, batch, repeated->row);
    return error_set(err, EINVAL, "the input has the same key twice: %s", buffer_text(&text));
}

/* Backwards, so that the row that is added is the last with its key. */
static void add_last(struct input_keys *keys, struct hashed_key *lot, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        struct hashed_key held = lot[i];
        lot[i] = lot[count - 1 - i];
        lot[count - 1 - i] = held;
    }
    for (size_t done = 0; done < count;) {
        const struct hashed_key *repeated = key_set_add(&keys->set, lot + done, count - done);
        if (!repeated)
            break;
        int64_t row = keys->rows_left + (int64_t)repeated->row;
        keys->superseded.data[row / 8] |= (char)(1 << row % 8);
        done = (size_t)(repeated - lot) + 1;
    }
}

static int collect_batch(void *context, const struct column *batch, struct error *err)
{
    struct input_keys *keys = context;
    SCOPED(lot_free) struct lot lot = lot_read(keys, batch);
    keys->rows_left -= (int64_t)batch->length;
    if (!keys->source.last_wins)
        return add_unique(keys, &lot, batch, err);
    add_last(keys, lot.keys.items, lot.keys.count);
    return 0;
}

int input_keys_load_part(void *context, size_t part, struct error *err)
{
    struct input_keys *keys = context;
    if (keys->loaded_part == part)
        return 0;
    key_set_free(&keys->set);
    key_set_expect(&keys->set, (size_t)keys->rows / keys->parts);
    keys->loaded_part = part;
    keys->rows_left = keys->rows;
    if (keys->source.send(keys->source.context, (struct batch_sink){collect_batch, keys}, err) == 0)
        return 0;
    keys->loaded_part = NO_PART;
    return -1;
}

int input_keys_read(struct input_keys *keys, const struct schema *schema, struct key_source source,
                    struct error *err)
{
    *keys = (struct input_keys){
        .source = source,
        .schema = schema_ref(schema),
        .ranges = mem_zalloc(schema->identifier_count, sizeof *keys->ranges),
        .loaded_part = NO_PART,
    };
    for (size_t i = 0; i < schema->identifier_count; i++)
        keys->ranges[i].field = schema_find_id(schema, schema->identifier_ids[i]);
    if (source.send(source.context, (struct batch_sink){measure_batch, keys}, err) < 0)
        return -1;
    for (size_t i = 0; i < schema->identifier_count; i++)
        value_range_finish(&keys->ranges[i]);
    size_t bit_bytes = (size_t)keys->rows / 8 + 1;
    memset(buffer_extend(&keys->superseded, bit_bytes), 0, bit_bytes);
    keys->parts = (size_t)(keys->bytes / PART_BYTES) + 1;
    /* Backwards, so that the part that is needed first stays loaded. */
    for (size_t part = keys->parts; part--;)
        if (input_keys_load_part(keys, part, err) < 0)
            return -1;
    return 0;
}

bool input_keys_supersede(const struct input_keys *keys, int64_t row)
{
    return keys->superseded.data[row / 8] >> row % 8 & 1;
}

static enum file_match test_file(void *context, const struct data_file *file,
                                 const struct spec *spec)
{
    const struct input_keys *keys = context;
    for (size_t i = 0; i < keys->schema->identifier_count; i++)
        if (!value_range_may_be_in(&keys->ranges[i], file, spec))
            return MATCHES_NONE;
    return MATCHES_MAYBE;
}

static bool may_match(void *context, const struct zone *zone)
{
    const struct input_keys *keys = context;
    for (size_t i = 0; i < keys->schema->identifier_count; i++)
        if (!value_range_may_be_in_zone(&keys->ranges[i], zone))
            return false;
    return true;
}

static void test_rows(void *context, const struct column *batch, bool *matches)
{
    const struct input_keys *keys = context;
    SCOPED(lot_free) struct lot lot = lot_read(keys, batch);
    memset(matches, false, batch->length);
    key_set_find(&keys->set, lot.keys.items, lot.keys.count, matches);
}

struct row_filter input_keys_filter(struct input_keys *keys)
{
    return (struct row_filter){.context = keys,
                               .field_ids = keys->schema->identifier_ids,
                               .field_count = keys->schema->identifier_count,
                               .test_file = test_file,
                               .test_rows = test_rows,
                               .may_match = may_match};
}
