#include "txn/actions/file_description.h"

#include "base/file.h"
#include "base/lock.h"
#include "base/pool.h"
#include "format/parquet/reader.h"
#include "model/name_mapping.h"
#include "store/location.h"
#include "txn/draft/evolution.h"

static const struct key entry_keys[MOST_KEYS] = {
    {"path", KEY_STRING | KEY_NEEDED}, {"format", KEY_STRING},    {"record-count", KEY_NUMBER},
    {"file-size", KEY_NUMBER},         {"partition", KEY_OBJECT},
};

struct describer {
    struct table_io *io;
    const struct metadata *metadata;
    struct json *mapping;      /* brought up to the schema */
    struct json *full_metrics; /* properties that ask for whole bounds */
    const struct json **entries;
    const struct data_file **files;
    pthread_mutex_t lock;
    struct new_files *out; /* under `lock` */
};

/* One file being described. */
struct subject {
    const struct describer *describer;
    const struct json *entry;
    struct data_file *file;
    struct value *partition;
    bool *given; /* for each partition field */
    bool lacks_ids;
    struct arena arena;
};

char *user_path_resolve(struct table_io *io, const char *path)
{
    bool relative = path[0] != '/' && !strstr(path, ":/");
    AUTO(free) char *whole = relative ? path_join(table_io_root(io), path) : mem_strdup(path);
    return location_normalise(whole);
}

static const char *path_of(const struct json *entry, struct error *err)
{
    if (!json_string(entry) && keys_check(entry, entry_keys, NULL, err) < 0)
        return NULL;
    return json_string(json_string(entry) ? entry : json_get(entry, "path"));
}

/* A recorded path may be looked for in several places; this one must lead to the file itself. */
static struct object *open_exactly(struct table_io *io, const char *path, char **recorded,
                                   struct error *err)
{
    AUTO(free) char *real = user_path_resolve(io, path);
    *recorded = table_io_record(io, real);
    AUTO(object_unref) struct object *object = table_io_open(io, *recorded, -1, err);
    if (!object || table_io_check_lasting(io, object, err) < 0)
        return NULL;
    if (!text_equal(object_path(object), real)) {
        error_fill(err, ENOENT, "there is no such file, or %s would be read in its place",
                   object_path(object));
        return NULL;
    }
    return TAKE(object);
}

static struct parquet_file *open_footer(struct object *object, struct error *err)
{
    struct parquet_file *parquet = parquet_open(object, err);
    if (!parquet && err->code == EIO)
        err->code = EINVAL;
    return parquet;
}

static bool was_ever_named(const struct metadata *metadata, const struct field *field)
{
    for (size_t i = metadata->schemas.count; i--;) {
        const struct field *known = schema_find_id(metadata->schemas.items[i], field->id);
        if (known && text_equal(known->name, field->name))
            return true;
    }
    return false;
}

/* Ids that only happen to be the table's would put values under the wrong columns. */
static int check_columns(const struct metadata *metadata, const struct type *type,
                         const struct type *in_table, struct error *err)
{
    for (size_t i = 0; i < type->field_count; i++) {
        const struct field *field = &type->fields[i];
        int index = type_index_of_id(in_table, field->id);
        int named = type_index_of_name(in_table, field->name);
        bool has_its_name = index >= 0 && (index == named || type->kind != TYPE_STRUCT);
        if (!has_its_name && (named >= 0 || !was_ever_named(metadata, field)))
            return error_set(err, EINVAL,
                             named < 0 ? "the table has no column '%s'"
                                       : "column '%s' has another field id in the table; append "
                                         "the file instead",
                             field->name);
        if (index >= 0 &&
            check_columns(metadata, &field->type, &in_table->fields[index].type, err) < 0)
            return -1;
    }
    return 0;
}

/* The one value that the bounds of its source column prove for a partition field. */
static bool prove_partition_value(const struct partition_field *field, const struct data_file *file,
                                  struct value *out)
{
    const struct column_metrics *metrics = data_file_metrics(file, field->source_id);
    const struct type *type = &field->source_type;
    struct value lower, upper;
    *out = NULL_VALUE;
    if (field->transform.kind == TRANSFORM_VOID ||
        (metrics && metrics->null_count == file->record_count))
        return true;
    if (!metrics || metrics->null_count != 0 || !metrics->lower.data || !metrics->upper.data ||
        field->transform.kind == TRANSFORM_UNKNOWN ||
        (value_class_of(type) == VALUE_REAL && metrics->nan_count != 0) ||
        !value_decode(&lower, type, metrics->lower) || !value_decode(&upper, type, metrics->upper))
        return false;
    if (field->transform.kind == TRANSFORM_BUCKET && value_compare(type, &lower, &upper) != 0)
        return false;
    *out = transform_apply(field->transform, type, &lower);
    struct value last = transform_apply(field->transform, type, &upper);
    return value_compare(&field->result_type, out, &last) == 0;
}

static int settle_partition(struct subject *subject, const struct type *type, struct error *err)
{
    const struct spec *spec = subject->describer->metadata->spec;
    for (size_t i = 0; i < spec->field_count; i++) {
        const struct partition_field *field = &spec->fields[i];
        struct value proved;
        if (!type_find_id(type, field->source_id)) {
            if (!subject->partition[i].is_null && field->transform.kind != TRANSFORM_IDENTITY)
                return error_set(err, EINVAL, "it lacks the column of partition field '%s'",
                                 field->name);
        } else if (!prove_partition_value(field, subject->file, &proved)) {
            const struct column_metrics *metrics =
                data_file_metrics(subject->file, field->source_id);
            bool may_be_trusted = !metrics || !metrics->lower.data ||
                                  field->transform.kind == TRANSFORM_BUCKET ||
                                  value_class_of(&field->source_type) == VALUE_REAL;
            if (!subject->given[i] || !may_be_trusted)
                return error_set(err, EINVAL,
                                 "its footer does not show that all rows have one value of "
                                 "partition field '%s'; append the file instead",
                                 field->name);
        } else if (subject->given[i] &&
                   value_compare(&field->result_type, &proved, &subject->partition[i])) {
            return error_set(err, EINVAL, "its rows have another value of partition field '%s'",
                             field->name);
        } else {
            subject->partition[i] = proved;
        }
    }
    return 0;
}

/* An identity partition stands in for a column that the file lacks. */
static void add_partition_columns(struct schema *written, const struct subject *subject)
{
    const struct metadata *metadata = subject->describer->metadata;
    struct type *root = &written->root;
    struct field *fields =
        ARENA_NEW(&written->arena, struct field, root->field_count + metadata->spec->field_count);
    for (size_t i = 0; i < root->field_count; i++)
        fields[i] = root->fields[i];
    root->fields = fields;
    for (size_t i = 0; i < metadata->spec->field_count; i++) {
        int32_t id = metadata->spec->fields[i].source_id;
        int index = type_index_of_id(&metadata->schema->root, id);
        if (index >= 0 && !subject->partition[i].is_null && type_index_of_id(root, id) < 0)
            fields[root->field_count++] = metadata->schema->root.fields[index];
    }
}

static int describe_parquet(struct subject *subject, struct object *object, struct error *err)
{
    const struct describer *describer = subject->describer;
    const struct schema *schema = describer->metadata->schema;
    struct data_file *file = subject->file;
    AUTO(parquet_close) struct parquet_file *parquet = open_footer(object, err);
    if (!parquet)
        return -1;
    struct type type = type_copy(parquet_type(parquet), &subject->arena);
    subject->lacks_ids = !parquet_has_ids(parquet);
    if (subject->lacks_ids)
        name_mapping_apply(describer->mapping, &type);
    file->record_count = parquet_row_count(parquet);
    if (check_columns(describer->metadata, &type, &schema->root, err) < 0)
        return -1;
    file->metrics =
        parquet_metrics(parquet, &type, schema, describer->full_metrics, &subject->arena);
    if (file->record_count && settle_partition(subject, &type, err) < 0)
        return -1;
    AUTO(schema_unref) struct schema *written = schema_new(&type);
    add_partition_columns(written, subject);
    const struct data_file *only = file;
    if (evolution_check_files(written, schema, &(struct file_list){.items = &only, .count = 1},
                              err) < 0)
        return -1;
    file->metrics =
        parquet_metrics(parquet, &type, schema, describer->metadata->properties, &subject->arena);
    return 0;
}

static int describe_other(struct subject *subject, struct error *err)
{
    const struct spec *spec = subject->describer->metadata->spec;
    struct data_file *file = subject->file;
    if (file->format != FORMAT_AVRO && file->format != FORMAT_ORC)
        return error_set(err, EINVAL, "\"format\" must be parquet, avro or orc");
    if (!json_int64(json_get(subject->entry, "record-count"), &file->record_count) ||
        file->record_count < 0)
        return error_set(err, EINVAL, "a file that is not Parquet needs a \"record-count\"");
    for (size_t i = 0; i < spec->field_count; i++)
        if (!subject->given[i] && spec->fields[i].transform.kind != TRANSFORM_VOID)
            return error_set(err, EINVAL, "\"partition\" lacks the field '%s'",
                             spec->fields[i].name);
    struct file_metrics *metrics = ARENA_NEW(&subject->arena, struct file_metrics, 1);
    metrics->sort_order_id = -1;
    file->metrics = metrics;
    return 0;
}

static int check_claim(const struct json *entry, const char *key, int64_t real, struct error *err)
{
    int64_t claimed;
    if (json_get(entry, key) && (!json_int64(json_get(entry, key), &claimed) || claimed != real))
        return error_set(err, EINVAL, "its \"%s\" is really %lld", key, (long long)real);
    return 0;
}

static int describe(struct subject *subject, const char *path, struct error *err)
{
    const struct spec *spec = subject->describer->metadata->spec;
    struct data_file *file = subject->file = data_file_new(&subject->arena);
    file->spec_id = spec->id;
    file->partition = subject->partition =
        ARENA_NEW(&subject->arena, struct value, spec->field_count);
    subject->given = ARENA_NEW(&subject->arena, bool, spec->field_count);
    if (partition_from_json(spec, json_get(subject->entry, "partition"), subject->partition,
                            subject->given, &subject->arena, err) < 0)
        return -1;
    AUTO(free) char *recorded = NULL;
    AUTO(object_unref)
    struct object *object = open_exactly(subject->describer->io, path, &recorded, err);
    if (!object)
        return -1;
    const char *format = json_string(json_get(subject->entry, "format"));
    file->path = arena_strdup(&subject->arena, recorded);
    file->file_size = object_size(object);
    file->format = format ? file_format_parse(slice_of(format)) : FORMAT_PARQUET;
    if ((file->format == FORMAT_PARQUET ? describe_parquet(subject, object, err)
                                        : describe_other(subject, err)) < 0 ||
        check_claim(subject->entry, "file-size", file->file_size, err) < 0)
        return -1;
    return check_claim(subject->entry, "record-count", file->record_count, err);
}

static int describe_entry(void *context, size_t index, struct error *err)
{
    struct describer *describer = context;
    struct subject subject = {.describer = describer, .entry = describer->entries[index]};
    const char *path = path_of(subject.entry, err);
    if (!path)
        return error_wrap(err, "file %zu", index + 1);
    int result = describe(&subject, path, err);
    if (result == 0) {
        HOLD(&describer->lock);
        describer->files[index] =
            data_file_copy(subject.file, describer->metadata->spec, &describer->out->arena);
        describer->out->needs_name_mapping |= subject.lacks_ids;
    } else if (!strstr(err->message, path)) {
        error_prepend(err, "%s", path);
    }
    arena_free(&subject.arena);
    return result;
}

int files_describe(struct table_io *io, const struct metadata *metadata, const struct json *entries,
                   struct new_files *out, struct error *err)
{
    const char *text = metadata_property(metadata, PROPERTY_NAME_MAPPING);
    AUTO(json_free) struct json *old_mapping = text ? json_parse(slice_of(text), err) : NULL;
    AUTO(json_free) struct json *mapping = name_mapping_update(old_mapping, metadata->schema);
    AUTO(json_free) struct json *full_metrics = json_new_object();
    json_set_string(full_metrics, "write.metadata.metrics.default", "full");
    size_t count = 0;
    AUTO(free) const struct json **items = mem_zalloc(json_count(entries) + 1, sizeof *items);
    JSON_EACH (entry, entries)
        items[count++] = entry;
    AUTO(free) const struct data_file **files = mem_zalloc(count + 1, sizeof *files);
    struct describer describer = {
        io, metadata, mapping, full_metrics, items, files, PTHREAD_MUTEX_INITIALIZER, out};
    if (pool_for_each(store_is_local(table_io_store(io)) ? POOL_CPU : POOL_IO, count,
                      describe_entry, &describer, err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++)
        VECTOR_PUSH(&out->files, files[i]);
    return 0;
}

struct schema *files_infer_schema(struct table_io *io, const struct json *entries,
                                  struct error *err)
{
    if (!json_count(entries)) {
        error_fill(err, EINVAL, "there is no table here yet, and no file to take its columns from");
        return NULL;
    }
    const char *path = path_of(json_first(entries), err);
    AUTO(free) char *recorded = NULL;
    AUTO(object_unref) struct object *object = path ? open_exactly(io, path, &recorded, err) : NULL;
    AUTO(parquet_close) struct parquet_file *parquet = object ? open_footer(object, err) : NULL;
    if (!parquet)
        return NULL;
    struct schema *schema = schema_new(parquet_type(parquet));
    if (!parquet_has_ids(parquet))
        type_assign_ids(&schema->root, &(int32_t){0});
    return schema;
}
