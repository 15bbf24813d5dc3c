/* The tables of a Hive Metastore. Each change is made under the table's lock. */
#include "base/clock.h"
#include "catalog/hive/hive.h"
#include "catalog/hive/table_lock.h"

#define METADATA_LOCATION "metadata_location"
#define MOST_COMMENT_CHARACTERS 255 /* what the metastore's own database takes */

enum { STORAGE_COLUMNS = 1, STORAGE_LOCATION, STORAGE_INPUT, STORAGE_OUTPUT, STORAGE_SERDE = 7 };

void hive_point(struct table_pointer *pointer, const struct wire_value *table)
{
    const struct wire_value *parameters = wire_field(table, TABLE_PARAMETERS);
    databases_point(pointer, wire_map_get(parameters, "table_type"),
                    wire_map_get(parameters, METADATA_LOCATION));
}

/* Sets `table`, in the arena of `call`, or leaves it NULL if there is none. */
static int get_table(struct hive_catalog *hive, const struct strings *name, struct hive_call *call,
                     struct wire_value **table, struct error *err)
{
    *call = (struct hive_call){"get_table_req", .codes = {[2] = ENOENT}};
    struct wire_value *request = wire_add(&call->arena, hive_call_begin(call), 1, WIRE_STRUCT);
    wire_add_text(&call->arena, request, 1, name->items[0]);
    wire_add_text(&call->arena, request, 2, name->items[1]);
    if (hive_call_run(&hive->client, call, err) < 0)
        return err->code == ENOENT ? 0 : -1;
    *table = wire_field(call->result, 1);
    return *table ? 0 : error_set(err, EIO, "the Hive Metastore's answer has no table");
}

int hive_find(struct metastore *metastore, const struct strings *name,
              struct table_pointer *pointer, struct error *err)
{
    SCOPED(hive_call_free) struct hive_call call = {0};
    struct wire_value *table = NULL;
    if (databases_fit(name) &&
        get_table((struct hive_catalog *)metastore, name, &call, &table, err) < 0)
        return -1;
    if (table)
        hive_point(pointer, table);
    return 0;
}

static struct table_lock lock_of(struct hive_catalog *hive, const struct strings *name)
{
    return (struct table_lock){&hive->client, name->items[0], name->items[1],
                               .stale_ms = hive->lock_stale_ms};
}

static const char *metadata_file_of(const struct wire_value *table)
{
    return wire_map_get(wire_field(table, TABLE_PARAMETERS), METADATA_LOCATION);
}

static struct wire_value *new_table(struct arena *arena, const struct hive_catalog *hive,
                                    const struct strings *name)
{
    struct wire_value *table = wire_add(arena, NULL, 0, WIRE_STRUCT);
    wire_add_text(arena, table, TABLE_NAME, name->items[1]);
    wire_add_text(arena, table, TABLE_DATABASE, name->items[0]);
    wire_add_text(arena, table, TABLE_OWNER, hive->client.user ? hive->client.user : "bergfs");
    wire_add(arena, table, TABLE_CREATED, WIRE_I32)->number = clock_now_ms() / SECOND_MS;
    wire_add_list(arena, table, TABLE_PARTITION_KEYS, WIRE_STRUCT);
    wire_add_text(arena, table, TABLE_TYPE, "EXTERNAL_TABLE");
    struct wire_value *parameters = wire_add_map(arena, table, TABLE_PARAMETERS);
    wire_map_set(arena, parameters, "EXTERNAL", "TRUE");
    wire_map_set(arena, parameters, "table_type", "ICEBERG");
    struct wire_value *storage = wire_add(arena, table, TABLE_STORAGE, WIRE_STRUCT);
    wire_add_text(arena, storage, STORAGE_INPUT, "org.apache.hadoop.mapred.FileInputFormat");
    wire_add_text(arena, storage, STORAGE_OUTPUT, "org.apache.hadoop.mapred.FileOutputFormat");
    wire_add_text(arena, wire_add(arena, storage, STORAGE_SERDE, WIRE_STRUCT), 2,
                  "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe");
    return table;
}

/* The columns are for people and for Hive's own tools; Iceberg's readers go by the metadata. */
static void describe(struct arena *arena, const struct hive_catalog *hive, struct wire_value *table,
                     const struct pointer_swap *swap)
{
    struct wire_value *parameters = wire_field(table, TABLE_PARAMETERS),
                      *storage = wire_field(table, TABLE_STORAGE);
    wire_map_set(arena, parameters, METADATA_LOCATION, swap->metadata_file);
    if (swap->old->metadata_file)
        wire_map_set(arena, parameters, "previous_" METADATA_LOCATION, swap->old->metadata_file);
    wire_add_text(arena, storage, STORAGE_LOCATION, swap->metadata->location);
    struct wire_value *columns = wire_add_list(arena, storage, STORAGE_COLUMNS, WIRE_STRUCT);
    const struct type *root = &swap->metadata->schema->root;
    for (const struct field *field = root->fields; field < root->fields + root->field_count;
         field++) {
        SCOPED(buffer_free) struct buffer type = {0};
        hive_type_write(&type, &field->type, hive->has_zoned_timestamps);
        struct wire_value *column = wire_add(arena, columns, 0, WIRE_STRUCT);
        wire_add_text(arena, column, 1, field->name);
        wire_add_text(arena, column, 2, buffer_text(&type));
        if (field->doc)
            wire_add(arena, column, 3, WIRE_STRING)->text =
                utf8_truncate(slice_of(field->doc), MOST_COMMENT_CHARACTERS);
    }
}

static void add_table(struct hive_call *call, int16_t id, const struct wire_value *table)
{
    struct wire_value *argument = wire_add(&call->arena, call->arguments, id, WIRE_STRUCT);
    argument->first = table->first;
}

/*
 * Servers from 2.3.10 and 4.0 on also compare the pointer themselves, which stops a call that is
 * late. One that is set up without direct SQL refuses to, and then the lock must do.
 */
static int alter_table(struct hive_catalog *hive, struct hive_call *call,
                       const struct strings *name, const struct wire_value *table,
                       const char *expected_file, struct error *err)
{
    *call = (struct hive_call){"alter_table_with_environment_context", .changes = true,
                               .codes = {[1] = EINVAL}};
    wire_add_text(&call->arena, hive_call_begin(call), 1, name->items[0]);
    wire_add_text(&call->arena, call->arguments, 2, name->items[1]);
    add_table(call, 3, table);
    struct wire_value *context =
        wire_add_map(&call->arena, wire_add(&call->arena, call->arguments, 4, WIRE_STRUCT), 1);
    wire_map_set(&call->arena, context, "DO_NOT_UPDATE_STATS", "true");
    bool compares = !hive->cannot_compare;
    if (compares) {
        wire_map_set(&call->arena, context, "expected_parameter_key", METADATA_LOCATION);
        wire_map_set(&call->arena, context, "expected_parameter_value", expected_file);
    }
    if (hive_call_run(&hive->client, call, err) == 0)
        return 0;
    if (!compares || !strstr(err->message, "direct SQL is enabled"))
        return -1;
    hive->cannot_compare = true;
    hive_call_free(call);
    return alter_table(hive, call, name, table, expected_file, err);
}

static int create_table(struct hive_catalog *hive, struct hive_call *call,
                        const struct wire_value *table, struct error *err)
{
    *call = (struct hive_call){"create_table", .changes = true,
                               .codes = {[1] = EBUSY, [2] = EINVAL, [4] = ENOENT}};
    hive_call_begin(call);
    add_table(call, 1, table);
    return hive_call_run(&hive->client, call, err);
}

/* A metastore may fail after its database has committed, so the pointer decides, not the answer. */
static enum publish_outcome examine_failure(struct hive_catalog *hive,
                                            const struct pointer_swap *swap,
                                            struct table_lock *lock, bool unanswered,
                                            struct error *err)
{
    SCOPED(table_pointer_free) struct table_pointer now = {0};
    bool seen = hive_find(&hive->databases.metastore, swap->name, &now, &(struct error){0}) == 0;
    if (seen && text_equal(now.metadata_file, swap->metadata_file))
        return PUBLISH_DONE;
    lock->abandoned = unanswered;
    if (!seen || unanswered)
        return PUBLISH_UNKNOWN;
    return text_equal(now.metadata_file, swap->old->metadata_file) ? PUBLISH_FAILED
                                                                   : metastore_lose(err);
}

enum publish_outcome hive_swap(struct metastore *metastore, const struct pointer_swap *swap,
                               struct error *err)
{
    struct hive_catalog *hive = (struct hive_catalog *)metastore;
    SCOPED(table_lock_release) struct table_lock lock = lock_of(hive, swap->name);
    SCOPED(hive_call_free) struct hive_call reading = {0};
    SCOPED(hive_call_free) struct hive_call change = {0};
    struct wire_value *old = NULL;
    if (table_lock_acquire(&lock, err) < 0 ||
        get_table(hive, swap->name, &reading, &old, err) < 0 || table_lock_prove(&lock, err) < 0)
        return err->code == EBUSY ? PUBLISH_LOST : PUBLISH_FAILED;
    const char *expected = swap->old->metadata_file;
    if (expected ? !text_equal(metadata_file_of(old), expected) : old != NULL)
        return metastore_lose(err);
    struct wire_value *table = old ? old : new_table(&reading.arena, hive, swap->name);
    describe(&reading.arena, hive, table, swap);
    if ((old ? alter_table(hive, &change, swap->name, table, expected, err)
             : create_table(hive, &change, table, err)) == 0)
        return PUBLISH_DONE;
    return examine_failure(hive, swap, &lock, change.unanswered, err);
}

/* Takes the lock, and gives the table as it is then. */
static struct wire_value *lock_table(struct hive_catalog *hive, const struct strings *name,
                                     struct table_lock *lock, struct hive_call *reading,
                                     struct error *err)
{
    struct wire_value *table = NULL;
    if (table_lock_acquire(lock, err) < 0 || get_table(hive, name, reading, &table, err) < 0)
        return NULL;
    if (metadata_file_of(table))
        return table;
    name_not_found(name, "table", err);
    return NULL;
}

int hive_rename_table(struct catalog *catalog, const struct strings *name,
                      const struct strings *new_name, struct error *err)
{
    struct hive_catalog *hive = (struct hive_catalog *)catalog;
    if (databases_check_new_name(new_name, err) < 0)
        return -1;
    SCOPED(table_lock_release) struct table_lock lock = lock_of(hive, name);
    SCOPED(hive_call_free) struct hive_call reading = {0};
    SCOPED(hive_call_free) struct hive_call change = {0};
    struct wire_value *table = lock_table(hive, name, &lock, &reading, err);
    if (!table)
        return -1;
    wire_add_text(&reading.arena, table, TABLE_DATABASE, new_name->items[0]);
    wire_add_text(&reading.arena, table, TABLE_NAME, new_name->items[1]);
    return alter_table(hive, &change, name, table, metadata_file_of(table), err);
}

int hive_drop_table(struct catalog *catalog, const struct strings *name,
                    const struct table_version *version, struct error *err)
{
    struct hive_catalog *hive = (struct hive_catalog *)catalog;
    SCOPED(table_lock_release) struct table_lock lock = lock_of(hive, name);
    SCOPED(hive_call_free) struct hive_call reading = {0};
    const struct wire_value *table = lock_table(hive, name, &lock, &reading, err);
    if (!table)
        return -1;
    if (!text_equal(metadata_file_of(table), version->metadata_file)) {
        metastore_lose(err);
        return -1;
    }
    SCOPED(hive_call_free)
    struct hive_call drop = {"drop_table", .changes = true, .codes = {[1] = ENOENT}};
    wire_add_text(&drop.arena, hive_call_begin(&drop), 1, name->items[0]);
    wire_add_text(&drop.arena, drop.arguments, 2, name->items[1]);
    wire_add(&drop.arena, drop.arguments, 3, WIRE_BOOL); /* the files stay */
    return hive_call_run(&hive->client, &drop, err);
}
