#include "view/column_totals.h"

#include "model/value_text.h"
#include "view/documents.h"
#include "view/leaf_columns.h"
#include "view/manifest_walk.h"

#define UNKNOWN (-1)

struct extreme {
    struct buffer encoded;
    bool is_set, is_unknown;
};

/* One file that does not tell leaves a figure unknown. */
struct column_total {
    struct leaf_column leaf;
    int64_t nulls, bytes;
    struct extreme least, greatest;
};

struct totals {
    const struct metadata *metadata;
    struct leaf_columns leaves;
    struct column_total *columns;
};

static void totals_free(struct totals *totals)
{
    for (size_t i = 0; i < totals->leaves.count; i++) {
        buffer_free(&totals->columns[i].least.encoded);
        buffer_free(&totals->columns[i].greatest.encoded);
    }
    free(totals->columns);
    leaf_columns_free(&totals->leaves);
}

static void add_count(int64_t *sum, int64_t count)
{
    if (*sum == UNKNOWN || count < 0 || __builtin_add_overflow(*sum, count, sum))
        *sum = UNKNOWN;
}

/* `direction` is -1 to keep the least, and 1 for the greatest. */
static void add_bound(struct extreme *extreme, const struct type *type, struct slice encoded,
                      int direction)
{
    struct value bound, held;
    if (!value_decode(&bound, type, encoded) || value_is_nan(type, &bound)) {
        extreme->is_unknown = true;
        return;
    }
    if (extreme->is_set && value_decode(&held, type, buffer_slice(&extreme->encoded)) &&
        (direction < 0 ? value_compare(type, &bound, &held) >= 0
                       : value_compare(type, &bound, &held) <= 0))
        return;
    extreme->encoded.size = 0;
    buffer_reserve(&extreme->encoded, 1); /* an empty text is a bound too, so it needs an address */
    buffer_add_slice(&extreme->encoded, encoded);
    extreme->is_set = true;
}

/* Under a name mapping, a file may turn out to hold a column that was added after it. */
static bool is_older_than_column(const struct metadata *metadata, const struct data_file *file,
                                 const struct leaf_column *leaf)
{
    const struct snapshot *adder = metadata_snapshot(metadata, file->snapshot);
    const struct schema *schema = adder ? metadata_schema(metadata, adder->schema_id) : NULL;
    return schema && leaf->is_plain && leaf->field->id > type_highest_id(&schema->root) &&
           !metadata_property(metadata, PROPERTY_NAME_MAPPING);
}

static void add_to_column(struct column_total *column, const struct metadata *metadata,
                          const struct data_file *file)
{
    static const struct column_metrics silent = {
        .size = UNKNOWN, .value_count = UNKNOWN, .null_count = UNKNOWN, .nan_count = UNKNOWN};
    const struct field *field = column->leaf.field;
    const struct column_metrics *metrics = data_file_metrics(file, field->id);
    if (!metrics && is_older_than_column(metadata, file, &column->leaf)) {
        add_count(&column->nulls, file->record_count);
        return;
    }
    metrics = metrics ? metrics : &silent;
    add_count(&column->nulls, metrics->null_count);
    add_count(&column->bytes, metrics->size);
    if (metrics->null_count >= 0 && metrics->value_count >= 0 &&
        metrics->value_count - metrics->null_count == MAX(metrics->nan_count, 0))
        return;
    add_bound(&column->least, &field->type, metrics->lower, -1);
    add_bound(&column->greatest, &field->type, metrics->upper, 1);
}

static int add_file(void *context, const struct data_file *file, struct error *err)
{
    (void)err;
    struct totals *totals = context;
    if (file->content == CONTENT_DATA && file->record_count)
        for (size_t i = 0; i < totals->leaves.count; i++)
            add_to_column(&totals->columns[i], totals->metadata, file);
    return 0;
}

static void write_count(struct buffer *out, int64_t count)
{
    buffer_add_char(out, '\t');
    if (count != UNKNOWN)
        buffer_add_int(out, count);
}

static void write_extreme(struct buffer *out, const struct type *type,
                          const struct extreme *extreme)
{
    SCOPED(buffer_free) struct buffer text = {0};
    struct value value;
    if (extreme->is_set && !extreme->is_unknown &&
        value_decode(&value, type, buffer_slice(&extreme->encoded)))
        value_write_text(&text, type, &value);
    buffer_add_char(out, '\t');
    view_add_cell(out, buffer_slice(&text));
}

int column_totals_write(struct buffer *out, const struct table_version *version,
                        const struct snapshot *snapshot, const struct schema *schema,
                        struct error *err)
{
    SCOPED(totals_free) struct totals totals = {version->metadata, leaf_columns_of(schema), NULL};
    totals.columns = mem_zalloc(totals.leaves.count, sizeof(*totals.columns));
    for (size_t i = 0; i < totals.leaves.count; i++)
        totals.columns[i].leaf = totals.leaves.items[i];
    AUTO(manifest_list_unref)
    const struct manifest_list *list = manifest_list_load(version, snapshot, err);
    if (!list || manifest_walk(version, list->manifests, list->count, add_file, &totals, err) < 0)
        return -1;
    buffer_add_text(out, "name\ttype\tnulls\tmin\tmax\tbytes\n");
    for (size_t i = 0; i < totals.leaves.count; i++) {
        const struct column_total *column = &totals.columns[i];
        const struct type *type = &column->leaf.field->type;
        view_add_cell(out, slice_of(column->leaf.name));
        buffer_add_char(out, '\t');
        view_add_cell(out, slice_of(type_text(type).text));
        write_count(out, column->nulls);
        write_extreme(out, type, &column->least);
        write_extreme(out, type, &column->greatest);
        write_count(out, column->bytes);
        buffer_add_char(out, '\n');
    }
    return 0;
}
