#include "tests/unit/support/check.h"
#include "tests/unit/support/sample_table.h"
#include "tests/unit/support/sample_value.h"
#include "write/sorter.h"

#define NUMBER_COLUMN 1 /* counts the rows as they are added */
#define PRIMITIVE_COLUMNS 10

static int collect(void *all, const struct column *batch, struct error *err)
{
    (void)err;
    column_append_range(all, batch, 0, batch->length);
    return 0;
}

static struct sort_order random_order(const struct schema *schema, uint64_t *seed)
{
    static const char *const transforms[] = {"truncate[2]", "bucket[5]", "month", "identity"};
    struct sort_order order = {.field_count = next_random(seed) % 3 + 1};
    for (size_t i = 0; i < order.field_count; i++) {
        const struct field *source = &schema->root.fields[next_random(seed) % PRIMITIVE_COLUMNS];
        struct transform transform = transform_parse(transforms[next_random(seed) % 4]);
        if (!transform_accepts(transform, &source->type))
            transform = transform_parse("identity");
        order.fields[i] = (struct sort_field){source->id, transform, next_random(seed) % 2,
                                              next_random(seed) % 2};
    }
    return order;
}

static void add_random_row(struct column *batch, int64_t number, uint64_t *seed)
{
    for (size_t i = 0; i < batch->child_count; i++) {
        struct column *column = &batch->children[i];
        struct value value = i < PRIMITIVE_COLUMNS && next_random(seed) % 8
                                 ? sample_value(column->type, seed)
                                 : NULL_VALUE;
        char text[60];
        if (column->type->kind == TYPE_STRING && !value.is_null) {
            value.bytes = (struct slice){text, next_random(seed) % sizeof text};
            for (size_t at = 0; at < value.bytes.size; at++)
                text[at] = "\0\1a\x7f"[next_random(seed) % 16 ? 0 : next_random(seed) % 4];
        }
        column_append_value(column,
                            i == NUMBER_COLUMN ? &(struct value){.integer = number} : &value);
    }
    column_end_nested(batch);
}

static int64_t number_of(const struct column *rows, size_t row)
{
    return column_get(&rows->children[NUMBER_COLUMN], row).integer;
}

static bool comes_before(const struct sort_order *order, const struct column *rows, size_t a,
                         size_t b)
{
    for (size_t i = 0; i < order->field_count; i++) {
        const struct sort_field *field = &order->fields[i];
        const struct column *source = column_find_id(rows, field->source_id);
        struct type type = transform_result_type(field->transform, source->type);
        struct value left = column_get(source, a), right = column_get(source, b);
        if (left.is_null != right.is_null)
            return left.is_null == field->nulls_first;
        left = transform_apply(field->transform, source->type, &left);
        right = transform_apply(field->transform, source->type, &right);
        int sign = value_compare(&type, &left, &right);
        if (sign)
            return (sign > 0) == field->descending;
    }
    return number_of(rows, a) < number_of(rows, b);
}

static void check_sorting(const struct schema *schema, size_t rows, size_t memory, uint64_t seed)
{
    struct error err;
    const struct sort_order order = random_order(schema, &seed);
    AUTO(sorter_free) struct sorter *sorter = sorter_new(&order, schema, memory);
    SCOPED(column_free) struct column batch = {0}, given = {0}, sorted = {0};
    column_init(&batch, &schema->root);
    column_init(&given, &schema->root);
    column_init(&sorted, &schema->root);
    for (size_t row = 0; row < rows; row++) {
        add_random_row(&batch, (int64_t)row, &seed);
        if (row + 1 < rows && next_random(&seed) % 8)
            continue;
        assert_ok(sorter_add(sorter, &batch, &err) == 0, err);
        collect(&given, &batch, &err);
        column_truncate(&batch, 0);
    }
    assert_ok(sorter_send(sorter, (struct batch_sink){collect, &sorted}, &err) == 0, err);
    assert_int_equal(sorted.length, rows);
    SCOPED(buffer_free) struct buffer before = {0}, after = {0};
    for (size_t row = 0; row < rows; row++) {
        assert_true(!row || comes_before(&order, &sorted, row - 1, row));
        column_add_key(&after, &sorted, row);
        column_add_key(&before, &given, (size_t)number_of(&sorted, row));
    }
    assert_true(slice_equal(buffer_slice(&before), buffer_slice(&after)));
}

static void rows_come_in_order_with_any_memory(void **state)
{
    (void)state;
    AUTO(metadata_unref) const struct metadata *table = sample_metadata();
    /* No spill; one merge; several passes; and pieces that are larger than the memory. */
    static const size_t memories[] = {100000000, 100000, 3000, 1};
    for (uint64_t seed = 0; seed < 48; seed++)
        check_sorting(table->schema, seed < 4 ? 0 : 1500, memories[seed % 4], seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(rows_come_in_order_with_any_memory)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
