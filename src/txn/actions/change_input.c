#include "txn/actions/change_input.h"

#include <strings.h>

#include "model/value_text.h"
#include "txn/actions/actions.h"
#include "txn/draft/reading.h"

static const struct {
    const char *word;
    bool removes;
} operations[] = {{"d", true},  {"delete", true}, {"c", false},      {"r", false},
                  {"i", false}, {"u", false},     {"insert", false}, {"update", false}};

struct reading {
    struct change_input *input;
    const char *op_column; /* the batches' last, or NULL */
};

void change_input_free(struct change_input *input)
{
    change_list_free(&input->list);
    read_report_free(&input->report);
}

static int read_operation(const struct reading *reading, const struct column *column, size_t row,
                          bool *removes, struct error *err)
{
    struct slice word = slice_trim(column_slice(column, row));
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        if (strlen(operations[i].word) == word.size &&
            strncasecmp(operations[i].word, word.data, word.size) == 0) {
            *removes = operations[i].removes;
            return 0;
        }
    }
    return error_set(err, EINVAL,
                     "row %lld has %s for %s: d or delete removes a key, and c, r, i, u, insert or "
                     "update writes it",
                     (long long)reading->input->list.rows + (long long)row + 1,
                     word.size ? excerpt_of(word).text : "nothing", reading->op_column);
}

static int take_changes(void *context, const struct column *batch, struct error *err)
{
    const struct reading *reading = context;
    AUTO(free) bool *removes = mem_zalloc(batch->length, sizeof *removes);
    for (size_t row = 0; reading->op_column && row < batch->length; row++)
        if (read_operation(reading, &batch->children[batch->child_count - 1], row, &removes[row],
                           err) < 0)
            return -1;
    const struct buffer *absent = &reading->input->report.absent;
    return change_list_add(&reading->input->list, batch, removes,
                           absent->size ? absent->data : NULL, err);
}

/* A row that removes a key has no more than that, so the key's columns alone stay required. */
static struct schema *columns_of_input(const struct schema *table, bool may_lack_columns,
                                       const char *op_column)
{
    struct schema *schema = schema_copy(table);
    size_t count = schema->root.field_count;
    struct field *fields = ARENA_NEW(&schema->arena, struct field, count + 1);
    for (size_t i = 0; i < count; i++) {
        fields[i] = schema->root.fields[i];
        if (schema_is_identifier(table, fields[i].id))
            fields[i].required = true;
        else if (may_lack_columns)
            fields[i].required = false;
    }
    if (op_column)
        fields[schema->root.field_count++] =
            (struct field){INT32_MAX, .name = arena_strdup(&schema->arena, op_column),
                           .required = true, .type.kind = TYPE_STRING};
    schema->root.fields = fields;
    return schema;
}

int change_input_read(struct change_input *input, const struct draft *draft,
                      const struct step *step, const struct schema *schema, struct error *err)
{
    const char *op_column = draft->intent->options.op_column;
    if (op_column && schema_find_name(schema, op_column, NULL, err))
        return error_set(err, EINVAL, "op-column=%s is not stored, but the table has such a column",
                         op_column);
    struct ingest_input rows = step_input(draft, step);
    rows.options.marks_absent = draft->intent->options.patch;
    AUTO(schema_unref) struct schema *columns = columns_of_input(schema, op_column, op_column);
    change_list_begin(&input->list, schema);
    struct reading reading = {input, op_column};
    if (spool_size(rows.spool) &&
        ingest_read(&rows, columns, (struct batch_sink){take_changes, &reading}, &input->report,
                    err) < 0)
        return -1;
    return reading_keep_bad_rows(&step->rows, &input->report, err);
}

/* The top-level columns that are, or hold, the key, in its order. */
static struct schema *key_columns(const struct schema *table)
{
    struct schema *schema = schema_new(NULL);
    struct type *root = &schema->root;
    root->fields = ARENA_NEW(&schema->arena, struct field, table->identifier_count);
    for (size_t i = 0; i < table->identifier_count; i++) {
        const struct field *field = table->root.fields;
        while (field->id != table->identifier_ids[i] &&
               !type_find_id(&field->type, table->identifier_ids[i]))
            field++;
        if (type_index_of_id(root, field->id) >= 0)
            continue;
        root->fields[root->field_count] = field_copy(field, &schema->arena);
        root->fields[root->field_count++].required = true;
    }
    return schema;
}

static int take_keys(void *context, const struct column *batch, struct error *err)
{
    struct change_list *list = context;
    size_t count = list->schema->root.field_count - 1;
    AUTO(free) struct column *borrowed = mem_zalloc(count, sizeof *borrowed);
    for (size_t i = 0; i < count; i++)
        borrowed[i] = *column_find_id(batch, list->schema->root.fields[i].id);
    const struct column keys = {
        .length = batch->length, .children = borrowed, .child_count = count};
    return change_list_add(list, &keys, NULL, NULL, err);
}

static int read_keys_as(struct change_input *input, const struct ingest_input *rows,
                        const struct schema *key, const struct schema *columns, struct error *err)
{
    change_input_free(input);
    change_list_begin(&input->list, key);
    return spool_size(rows->spool)
               ? ingest_read(rows, columns, (struct batch_sink){take_keys, &input->list},
                             &input->report, err)
               : 0;
}

/* A line with no header has just the key's columns, or else all of the table's. */
int change_input_read_keys(struct change_input *input, const struct draft *draft,
                           const struct step *step, const struct schema *schema, struct error *err)
{
    struct ingest_input rows = step_input(draft, step);
    AUTO(schema_unref) struct schema *key = key_columns(schema);
    AUTO(schema_unref) struct schema *whole = columns_of_input(schema, true, NULL);
    struct error as_keys = {0};
    bool fits = read_keys_as(input, &rows, key, key, &as_keys) == 0 &&
                (input->list.rows || !input->report.bad_rows);
    if (!fits && read_keys_as(input, &rows, key, whole, err) < 0) {
        if (as_keys.code == EINVAL && !text_equal(as_keys.message, err->message))
            error_prepend(err, "%s; and as whole rows", as_keys.message);
        return -1;
    }
    return reading_keep_bad_rows(&step->rows, &input->report, err);
}
