/* The tables of Glue. Each change names the VersionId that it saw, and Glue refuses a stale one. */
#include "catalog/glue/glue.h"

#define METADATA_LOCATION "metadata_location"
#define MOST_COMMENT_CHARACTERS 255

void glue_point(struct table_pointer *pointer, const struct json *table)
{
    const struct json *parameters = json_get(table, "Parameters");
    databases_point(pointer, json_string(json_get(parameters, "table_type")),
                    json_string(json_get(parameters, METADATA_LOCATION)));
}

static struct glue_client *client_of(struct metastore *metastore)
{
    return &((struct glue_catalog *)metastore)->client;
}

static struct glue_call call_in_database(const char *operation, const struct strings *name,
                                         bool changes)
{
    struct glue_call call = {operation, json_new_object(), .changes = changes};
    json_set_string(call.input, "DatabaseName", name->items[0]);
    return call;
}

int glue_find(struct metastore *metastore, const struct strings *name,
              struct table_pointer *pointer, struct error *err)
{
    if (!databases_fit(name))
        return 0;
    SCOPED(glue_call_free) struct glue_call call = call_in_database("GetTable", name, false);
    json_set_string(call.input, "Name", name->items[1]);
    AUTO(json_free) struct json *reply = glue_call_run(client_of(metastore), &call, err);
    if (!reply)
        return err->code == ENOENT || err->code == EINVAL ? 0 : -1;
    if (json_kind(json_get(reply, "Table")) != JSON_OBJECT)
        return error_set(err, EIO, "Glue's answer has no table");
    pointer->record = json_copy(json_get(reply, "Table"));
    glue_point(pointer, pointer->record);
    return 0;
}

static struct json *object_in(struct json *object, const char *key)
{
    struct json *member = json_edit(object, key);
    return json_kind(member) == JSON_OBJECT ? member : json_set(object, key, json_new_object());
}

/* An update replaces the whole table, so it repeats what others have set. `table` may be NULL. */
static struct json *table_input(const struct json *table, const struct strings *name)
{
    static const char *const keys[] = {"Description",      "Owner",     "LastAccessTime",
                                       "LastAnalyzedTime", "Retention", "StorageDescriptor",
                                       "PartitionKeys",    "TableType", "Parameters"};
    struct json *input = json_new_object();
    json_set_string(input, "Name", name->items[1]);
    json_set_string(input, "TableType", "EXTERNAL_TABLE");
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (json_get(table, keys[i]))
            json_set(input, keys[i], json_copy(json_get(table, keys[i])));
    return input;
}

/* Glue takes one line of limited length. */
static char *comment_of(const char *doc)
{
    struct slice text = utf8_truncate(slice_of(doc), MOST_COMMENT_CHARACTERS);
    char *comment = mem_strndup(text.data, text.size);
    for (char *at = comment; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = ' ';
    return comment;
}

/* One that was written in Glue stays, unless the schema has its own. */
static const char *former_comment(const struct json *columns, const char *id)
{
    JSON_EACH (column, columns)
        if (text_equal(json_string(json_get(json_get(column, "Parameters"), "iceberg.field.id")),
                       id))
            return json_string(json_get(column, "Comment"));
    return NULL;
}

/* Athena's console and Lake Formation show these; Iceberg's readers go by the metadata. */
static struct json *describe_columns(const struct schema *schema, const struct json *former)
{
    struct json *columns = json_new_array();
    for (size_t i = 0; i < schema->root.field_count; i++) {
        const struct field *field = &schema->root.fields[i];
        SCOPED(buffer_free) struct buffer type = {0};
        hive_type_write(&type, &field->type, false);
        AUTO(free) char *id = mem_printf("%d", field->id);
        const char *doc = field->doc ? field->doc : former_comment(former, id);
        AUTO(free) char *comment = doc ? comment_of(doc) : NULL;
        struct json *column = json_push(columns, json_new_object());
        json_set_string(column, "Name", field->name);
        json_set_string(column, "Type", buffer_text(&type));
        if (comment)
            json_set_string(column, "Comment", comment);
        struct json *parameters = object_in(column, "Parameters");
        json_set_string(parameters, "iceberg.field.id", id);
        json_set_string(parameters, "iceberg.field.optional", field->required ? "false" : "true");
        json_set_string(parameters, "iceberg.field.current", "true");
    }
    return columns;
}

/* Takes over `input`. Updates the table `old`, or creates one if that is NULL. */
static enum publish_outcome put_table(struct metastore *metastore, const struct strings *name,
                                      const struct json *old, struct json *input, struct error *err)
{
    SCOPED(glue_call_free)
    struct glue_call call = call_in_database(old ? "UpdateTable" : "CreateTable", name, true);
    json_set(call.input, "TableInput", input);
    if (old) {
        const char *version = json_string(json_get(old, "VersionId"));
        if (!version) {
            error_fill(err, ENOTSUP,
                       "Glue gives the table no VersionId, so a commit could undo another");
            return PUBLISH_FAILED;
        }
        json_set_string(call.input, "VersionId", version);
        /* An account may keep only so many old versions. */
        json_set(
            call.input, "SkipArchive",
            json_new_bool(properties_bool(metastore->settings.values, "glue.skip-archive", true)));
    }
    if (glue_call_do(client_of(metastore), &call, err) == 0)
        return PUBLISH_DONE;
    if (call.in_doubt)
        return PUBLISH_UNKNOWN;
    return err->code == EBUSY || err->code == (old ? ENOENT : EEXIST) ? metastore_lose(err)
                                                                      : PUBLISH_FAILED;
}

enum publish_outcome glue_swap(struct metastore *metastore, const struct pointer_swap *swap,
                               struct error *err)
{
    struct json *input = table_input(swap->old->record, swap->name);
    struct json *parameters = object_in(input, "Parameters"),
                *storage = object_in(input, "StorageDescriptor");
    json_set_string(parameters, "table_type", "ICEBERG");
    json_set_string(parameters, METADATA_LOCATION, swap->metadata_file);
    if (swap->old->metadata_file)
        json_set_string(parameters, "previous_" METADATA_LOCATION, swap->old->metadata_file);
    json_set_string(storage, "Location", swap->metadata->location);
    json_set(storage, "Columns",
             describe_columns(swap->metadata->schema, json_get(storage, "Columns")));
    return put_table(metastore, swap->name, swap->old->record, input, err);
}

static int delete_table(struct metastore *metastore, const struct strings *name, struct error *err)
{
    SCOPED(glue_call_free) struct glue_call call = call_in_database("DeleteTable", name, true);
    json_set_string(call.input, "Name", name->items[1]);
    return glue_call_do(client_of(metastore), &call, err);
}

static int find_table(struct metastore *metastore, const struct strings *name,
                      struct table_pointer *pointer, struct error *err)
{
    if (glue_find(metastore, name, pointer, err) < 0)
        return -1;
    return pointer->metadata_file ? 0 : name_not_found(name, "table", err);
}

static int delete_unless_changed(struct metastore *metastore, const struct strings *name,
                                 const char *metadata_file, struct error *err)
{
    SCOPED(table_pointer_free) struct table_pointer now = {0};
    if (find_table(metastore, name, &now, err) < 0)
        return -1;
    if (text_equal(now.metadata_file, metadata_file))
        return delete_table(metastore, name, err);
    metastore_lose(err);
    return -1;
}

/* Makes it no Iceberg table, unless it has changed, so that no engine can commit to it any more. */
static enum publish_outcome retire(struct metastore *metastore, const struct strings *name,
                                   const struct table_pointer *old, struct error *err)
{
    struct json *input = table_input(old->record, name);
    struct json *parameters = object_in(input, "Parameters");
    json_remove(parameters, "table_type");
    json_remove(parameters, METADATA_LOCATION);
    json_set_string(parameters, "previous_" METADATA_LOCATION, old->metadata_file);
    return put_table(metastore, name, old->record, input, err);
}

/*
 * Glue can neither rename a table nor delete one on a condition. So the old name is retired after
 * the new one is made and before it is deleted: a commit in between stops the rename, and is kept.
 */
int glue_rename_table(struct catalog *catalog, const struct strings *name,
                      const struct strings *new_name, struct error *err)
{
    struct metastore *metastore = (struct metastore *)catalog;
    SCOPED(table_pointer_free) struct table_pointer old = {0};
    if (databases_check_new_name(new_name, err) < 0 || find_table(metastore, name, &old, err) < 0)
        return -1;
    enum publish_outcome outcome =
        put_table(metastore, new_name, NULL, table_input(old.record, new_name), err);
    if (outcome == PUBLISH_LOST)
        return error_set(err, EEXIST, "%s exists already", name_last(new_name));
    if (outcome == PUBLISH_FAILED)
        return -1;
    if (outcome == PUBLISH_DONE)
        outcome = retire(metastore, name, &old, err);
    if (outcome == PUBLISH_DONE)
        return delete_table(metastore, name, err) < 0
                   ? error_wrap(err,
                                "the table is renamed, but an empty entry stays under its old name")
                   : 0;
    if (outcome == PUBLISH_UNKNOWN ||
        delete_unless_changed(metastore, new_name, old.metadata_file, &(struct error){0}) < 0)
        error_prepend(err, "Glue may have the table under both names; delete one there");
    return -1;
}

int glue_drop_table(struct catalog *catalog, const struct strings *name,
                    const struct table_version *version, struct error *err)
{
    return delete_unless_changed((struct metastore *)catalog, name, version->metadata_file, err);
}
