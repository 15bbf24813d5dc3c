/* Predicates: their syntax, SQL's nulls, and pruning that is never wrong. */
#include <math.h>

#include "model/value_text.h"
#include "scan/file_zone.h"
#include "scan/predicate.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/sample_table.h"
#include "tests/unit/support/sample_value.h"

#define PRIMITIVE_COLUMNS 10
#define MOST_ROWS 4

static const struct metadata *table;

static struct predicate *parse(const char *text)
{
    struct error err;
    struct predicate *predicate = predicate_parse_for(slice_of(text), table->schema, table, &err);
    assert_ok(predicate, err);
    return predicate;
}

/* Adds a row that has one value, in the column with this id, and nulls elsewhere. */
static void add_row(struct column *batch, int32_t id, struct value value)
{
    for (size_t i = 0; i < batch->type->field_count; i++) {
        struct column *column = &batch->children[i];
        if (batch->type->fields[i].id == id) {
            column_append_value(column, &value);
        } else if (type_find_id(column->type, id)) {
            column_append_value(&column->children[0], &value);
            column_end_nested(column);
        } else {
            column_append_nulls(column, 1);
        }
    }
    column_end_nested(batch);
}

static void rows_match_as_in_sql(void **state)
{
    (void)state;
    SCOPED(column_free) struct column batch = {0};
    column_init(&batch, &table->schema->root);
    add_row(&batch, 1, (struct value){.integer = 1});
    add_row(&batch, 1, (struct value){.integer = 2});
    add_row(&batch, 3, (struct value){.bytes = SLICE("it's")});
    add_row(&batch, 4, (struct value){.real = NAN});
    add_row(&batch, 4, (struct value){.real = -0.0});
    add_row(&batch, 5, (struct value){.integer = true});
    add_row(&batch, 12, (struct value){.integer = 9});
    add_row(&batch, 7, (struct value){.integer = 1});
    static const char *const cases[][2] = {
        {"i = 1", "x......."},
        {"I<>1", ".x......"},
        {"not i = 1", ".x......"},
        {"2 > i", "x......."},
        {"i >= -1 AND i <= +1", "x......."},
        {"i between 2 and 3 or b", ".x...x.."},
        {"i not between 2 and 3", "x......."},
        {"i in (2, 7, -1)", ".x......"},
        {"i not in (2)", "x......."},
        {"i in (2, null)", ".x......"},
        {"i not in (2, null)", "........"},
        {"i = null or not (i = null)", "........"},
        {"i is null", "..xxxxxx"},
        {"not (i = 1 and s is null)", ".xx....."},
        {"i = 1 or i = 2 and false", "x......."},
        {"(i = 1 or true) and not false", "xxxxxxxx"},
        {"s = 'it''s'", "..x....."},
        {"d = 0", "....x..."},
        {"d > 1e300", "...x...."},
        {"d is nan", "...x...."},
        {"d is not nan", "....x..."},
        {"d in ('NaN', 0)", "...xx..."},
        {"b = true and b != false", ".....x.."},
        {"\"the place\".zip = 9", "......x."},
        {"`the place` is not null or tags is not null", "......x."},
        {"day = date '1970-01-02' and day < '1971-01-01'", ".......x"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(predicate_free) struct predicate *predicate = parse(cases[i][0]);
        bool matches[8];
        predicate_test(predicate, &batch, matches);
        for (size_t row = 0; row < COUNT_OF(matches); row++)
            if (matches[row] != (cases[i][1][row] == 'x'))
                fail_msg("%s is wrong for row %zu", cases[i][0], row);
    }
}

static void errors_give_the_position_and_the_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "position 1: expected a column, but found the end"},
        {"i = ", "position 5: expected a value"},
        {"s = \"eu\"", "single quotes"},
        {"s = price", "position 5: \"price\" is ambiguous: it names a column"},
        {"s in (a, TS_day)", "position 10: \"TS_day\" is ambiguous: it names a partition field"},
        {"s = a=b", "position 6: expected and, or, or the end"},
        {"i = x", "position 5: "},
        {"month = 2026-01-05", "position 9: \"2026-01-05\" is no month; write it as 2026-01"},
        {"i like '1%'", "position 8: like needs a column of type string"},
        {"s like", "position 7: expected a value"},
        {"s like 'a!' escape '!'", "position 8: the pattern ends with its escape"},
        {"s like 'a' escape ''", "position 19: the escape must be one character"},
        {"s not = 'a'", "expected in, between or like"},
        {"s = 'é' and nope = 1", "position 13: "},
        {"s = 'eu", "position 5: this ' is never closed"},
        {"i = 1.5", "position 5: "},
        {"i = 99999999999", "position 5: "},
        {"i = 1 i = 2", "position 7: expected and, or, or the end"},
        {"(i = 1", "position 7: expected )"},
        {"i in ()", "position 7: expected a value"},
        {"i", "expected a comparison"},
        {"i is nan", "expected null"},
        {"tags.element = 1", "inside a list"},
        {"tags = '[]'", "cannot be compared"},
        {"s = '\xff'", "position 6: the text is not UTF-8"},
    };
    struct error err;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_error(!predicate_parse_for(slice_of(cases[i][0]), table->schema, table, &err), err,
                     EINVAL, cases[i][1]);
    SCOPED(buffer_free) struct buffer deep = {0};
    memset(buffer_extend(&deep, 100000), '(', 100000);
    assert_error(!predicate_parse(buffer_slice(&deep), table->schema, &err), err, EFBIG, "deeply");
    AUTO(free) char *long_pattern = mem_printf("s like '%05000d'", 0);
    assert_error(!predicate_parse(slice_of(long_pattern), table->schema, &err), err, EFBIG,
                 "the pattern is longer");
}

static void patterns_bare_values_and_partition_names_match(void **state)
{
    (void)state;
    SCOPED(column_free) struct column batch = {0};
    column_init(&batch, &table->schema->root);
    static const char *const texts[] = {"", "5", "a%b", "aab", "aéb", "date", "true"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        add_row(&batch, 3, (struct value){.bytes = slice_of(texts[i])});
    add_row(&batch, 7, (struct value){.integer = 40});
    add_row(&batch, 8, (struct value){.integer = -1});
    static const char *const cases[][2] = {
        {"s like %", "xxxxxxx.."},
        {"s like ''", "x........"},
        {"s like _", ".x......."},
        {"s like a_b", "..xxx...."},
        {"s like %ab", "...x....."},
        {"s like '%a%%_e'", ".....x..."},
        {"s not like a%", "xx...xx.."},
        {"s like 'a!%%' escape '!'", "..x......"},
        {"s like A%", "........."},
        {"s not like null", "........."},
        {"s=5", ".x......."},
        {"s in (date,true, aéb)", "....xxx.."},
        {"day=1970-02-10", ".......x."},
        {"1970-02-09<day", ".......x."},
        {"ts between 1969-12-31T23:00:00 and 1970-01-01T00:00:00", "........x"},
        {"month=1970-02", ".......x."},
        {"month<1970-02", "........."},
        {"ts_day=1969-12-31", "........x"},
        {"ts_day is null", "xxxxxxxx."},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(predicate_free) struct predicate *predicate = parse(cases[i][0]);
        bool matches[9];
        predicate_test(predicate, &batch, matches);
        for (size_t row = 0; row < batch.length; row++)
            if (matches[row] != (cases[i][1][row] == 'x'))
                fail_msg("%s, row %zu", cases[i][0], row);
    }
}

static void add_literal(struct buffer *text, const struct type *type, uint64_t *seed)
{
    struct value value = sample_value(type, seed);
    buffer_add_text(text, value.is_null ? "null" : "'");
    if (value.is_null)
        return;
    value_write_text(text, type, &value);
    buffer_add_char(text, '\'');
}

static void add_condition(struct buffer *text, const struct field *field, int depth, uint64_t *seed)
{
    static const char *const operators[] = {"=", "!=", "<", "<=", ">", ">="};
    uint64_t choice = next_random(seed) % (depth ? 11 : 8);
    if (choice < 2 && field->type.kind == TYPE_STRING && next_random(seed) % 2) {
        struct value value = sample_value(&field->type, seed);
        struct slice start =
            utf8_truncate(value.is_null ? SLICE("") : value.bytes, next_random(seed) % 4);
        buffer_printf(text, "%s like '%.*s%s'", field->name, SLICE_ARGS(start),
                      choice ? "%" : "_%");
    } else if (choice < COUNT_OF(operators)) {
        buffer_printf(text, "%s %s ", field->name, operators[choice]);
        add_literal(text, &field->type, seed);
    } else if (choice == 6) {
        buffer_printf(text, "%s is null", field->name);
    } else if (choice == 7) {
        buffer_printf(text, "%s in (", field->name);
        add_literal(text, &field->type, seed);
        buffer_add_char(text, ',');
        add_literal(text, &field->type, seed);
        buffer_add_char(text, ')');
    } else {
        buffer_add_text(text, choice == 8 ? "not (" : "(");
        add_condition(text, field, depth - 1, seed);
        buffer_add_text(text, choice == 9 ? " and " : " or ");
        add_condition(text, field, depth - 1, seed);
        buffer_add_char(text, ')');
    }
}

/* A file of a few rows that share one partition, with true statistics of one column. */
struct model_file {
    struct spec *spec;
    struct column batch;
    struct value partition;
    struct buffer lower, upper;
    struct column_metrics column;
};

static void model_file_free(struct model_file *file)
{
    spec_unref(file->spec);
    column_free(&file->batch);
    buffer_free(&file->lower);
    buffer_free(&file->upper);
}

static struct slice encode(struct buffer *out, const struct type *type, const struct value *value)
{
    if (value->is_null)
        return (struct slice){0};
    value_encode(out, type, value);
    return (struct slice){buffer_text(out), out->size};
}

static void fill_file(struct model_file *file, const struct field *field, const char *spelling,
                      uint64_t *seed)
{
    const struct type *type = &field->type;
    struct transform transform = transform_parse(spelling);
    file->spec = spec_new();
    spec_add_field(file->spec, field->id, FIRST_PARTITION_FIELD_ID, "p", transform);
    spec_bind(file->spec, table->schema);
    column_init(&file->batch, &table->schema->root);
    file->column.field_id = field->id;
    struct value lower = NULL_VALUE, upper = NULL_VALUE;
    for (size_t tries = 1 + next_random(seed) % 20; tries && file->batch.length < MOST_ROWS;
         tries--) {
        struct value value = sample_value(type, seed);
        struct value partition = transform_apply(transform, type, &value);
        if (file->batch.length &&
            value_compare(&file->spec->fields->result_type, &partition, &file->partition))
            continue;
        file->partition = partition;
        add_row(&file->batch, field->id, value);
        file->column.null_count += value.is_null;
        file->column.nan_count += value_is_nan(type, &value);
        if (value.is_null || value_is_nan(type, &value))
            continue;
        lower = lower.is_null || value_compare(type, &value, &lower) < 0 ? value : lower;
        upper = value_compare(type, &value, &upper) > 0 ? value : upper;
    }
    file->column.lower = encode(&file->lower, type, &lower);
    file->column.upper = encode(&file->upper, type, &upper);
}

static bool manifest_of_one_may_match(const struct predicate *predicate,
                                      const struct model_file *file)
{
    SCOPED(buffer_free) struct buffer bytes = {0};
    struct slice bound = encode(&bytes, &file->spec->fields->result_type, &file->partition);
    struct partition_summary summary = {file->partition.is_null, true, bound, bound};
    const struct row_filter filter = predicate_filter(predicate);
    return manifest_may_match(&(struct manifest_file){.partitions = &summary, .partition_count = 1},
                              file->spec, &filter);
}

static void pruning_agrees_with_the_rows(void **state)
{
    (void)state;
    static const char *const transforms[] = {"identity",     "bucket[3]", "truncate[2]",
                                             "truncate[10]", "year",      "month",
                                             "day",          "hour",      "void"};
    uint64_t seed = 1;
    size_t verdicts[3] = {0};
    for (int round = 0; round < 60000; round++) {
        const struct field *field =
            &table->schema->root.fields[next_random(&seed) % PRIMITIVE_COLUMNS];
        const char *transform = transforms[next_random(&seed) % COUNT_OF(transforms)];
        if (!transform_accepts(transform_parse(transform), &field->type))
            continue;
        SCOPED(model_file_free) struct model_file model = {0};
        SCOPED(buffer_free) struct buffer text = {0};
        fill_file(&model, field, transform, &seed);
        add_condition(&text, field, round % 3, &seed);
        AUTO(predicate_free) struct predicate *predicate = parse(buffer_text(&text));
        if (round % 5 == 0)
            model.column.nan_count = model.column.null_count = -1;
        const struct file_metrics metrics = {.columns = &model.column, .column_count = 1};
        const struct data_file file = {.partition = &model.partition,
                                       .metrics = round % 2 ? &metrics : NULL,
                                       .record_count = (int64_t)model.batch.length};
        enum file_match verdict = predicate_test_file(predicate, &file, model.spec);
        verdicts[verdict]++;
        bool matches[MOST_ROWS];
        predicate_test(predicate, &model.batch, matches);
        bool may_match = manifest_of_one_may_match(predicate, &model);
        for (size_t row = 0; row < model.batch.length; row++)
            if (verdict == (matches[row] ? MATCHES_NONE : MATCHES_ALL) ||
                (matches[row] && !may_match))
                fail_msg("round %d: %s under %s", round, buffer_text(&text), transform);
    }
    assert_true(verdicts[MATCHES_NONE] > verdicts[MATCHES_MAYBE] / 2);
    assert_true(verdicts[MATCHES_ALL] > verdicts[MATCHES_MAYBE] / 2);
}

static void a_range_that_ends_at_a_partition_edge_is_decided(void **state)
{
    (void)state;
    AUTO(spec_unref) struct spec *spec = spec_new();
    spec_add_field(spec, 8, FIRST_PARTITION_FIELD_ID, "p", transform_parse("day"));
    spec_bind(spec, table->schema);
    const struct data_file january_5 = {.partition = &(struct value){.integer = 4}};
    static const struct {
        const char *text;
        enum file_match verdict;
    } cases[] = {
        {"ts < '1970-01-05 00:00'", MATCHES_NONE},
        {"ts >= '1970-01-05 00:00' and ts < '1970-01-06 00:00'", MATCHES_ALL},
        {"ts > '1970-01-05 00:00'", MATCHES_MAYBE},
        {"ts is null", MATCHES_NONE},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(predicate_free) struct predicate *predicate = parse(cases[i].text);
        assert_int_equal(predicate_test_file(predicate, &january_5, spec), cases[i].verdict);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_match_as_in_sql),
        cmocka_unit_test(errors_give_the_position_and_the_cause),
        cmocka_unit_test(patterns_bare_values_and_partition_names_match),
        cmocka_unit_test(pruning_agrees_with_the_rows),
        cmocka_unit_test(a_range_that_ends_at_a_partition_edge_is_decided),
    };
    table = sample_metadata();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
