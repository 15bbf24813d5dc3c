#include "tests/unit/support/check.h"

#include <math.h>

#include "model/spec.h"
#include "model/value_text.h"

static struct type primitive(const char *name)
{
    struct error err;
    struct type type;
    AUTO(json_free) struct json *json = json_new_string(name);
    assert_ok(type_from_json(&type, json, TYPE_FROM_USER, NULL, &err) == 0, err);
    return type;
}

static struct value parse(const struct type *type, const char *text, struct buffer *scratch)
{
    struct error err;
    struct value value;
    assert_ok(value_parse(&value, type, slice_of(text), scratch, &err) == 0, err);
    return value;
}

static void hashes_match_the_specification(void **state)
{
    (void)state;
    const struct {
        const char *type, *text;
        int32_t hash;
    } cases[] = {
        {"int", "34", 2017239379},
        {"long", "34", 2017239379},
        {"decimal(9,2)", "14.20", -500754589},
        {"date", "2017-11-16", -653330422},
        {"time", "22:31:08", -662762989},
        {"timestamp", "2017-11-16T22:31:08", -2047944441},
        {"timestamp", "2017-11-16T22:31:08.000001", -1207196810},
        {"timestamptz", "2017-11-16T14:31:08-08:00", -2047944441},
        {"timestamp_ns", "2017-11-16T22:31:08.000001001", -1207196810},
        {"timestamptz_ns", "2017-11-16T14:31:08.000001001-08:00", -1207196810},
        {"string", "iceberg", 1210000089},
        {"uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7", 1488055340},
        {"fixed[4]", "00010203", -188683207},
        {"binary", "00010203", -188683207},
    };
    SCOPED(buffer_free) struct buffer scratch = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct type type = primitive(cases[i].type);
        struct value value = parse(&type, cases[i].text, &scratch);
        assert_int_equal(transform_hash(&type, &value), cases[i].hash);
    }
}

static void transforms_floor_and_their_text_reads_back(void **state)
{
    (void)state;
    const char *cases[][4] = {
        {"truncate[10]", "int", "1", "0"},
        {"truncate[10]", "int", "-1", "-10"},
        {"truncate[10]", "long", "-1", "-10"},
        {"truncate[50]", "decimal(9,2)", "10.65", "10.50"},
        {"truncate[50]", "decimal(9,2)", "-0.01", "-0.50"},
        {"truncate[3]", "string", "größe", "grö"},
        {"truncate[3]", "binary", "0102030405", "010203"},
        {"bucket[16]", "long", "34", "3"},
        {"hour", "timestamp", "1969-12-31T23:59:59.999999", "1969-12-31-23"},
        {"day", "timestamp", "1969-12-31T23:59:59.999999", "1969-12-31"},
        {"day", "timestamp_ns", "1969-12-31T23:59:59.999999999", "1969-12-31"},
        {"month", "date", "1969-12-31", "1969-12"},
        {"month", "timestamptz", "2026-02-01T00:30:00+01:00", "2026-01"},
        {"year", "date", "0011-03-05", "0011"},
    };
    SCOPED(buffer_free) struct buffer scratch = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct partition_field field = {.transform = transform_parse(cases[i][0]),
                                        .transform_text = cases[i][0],
                                        .source_type = primitive(cases[i][1])};
        field.result_type = transform_result_type(field.transform, &field.source_type);
        assert_true(transform_accepts(field.transform, &field.source_type));
        struct value source = parse(&field.source_type, cases[i][2], &scratch);
        struct value result = transform_apply(field.transform, &field.source_type, &source), again;

        SCOPED(buffer_free) struct buffer text = {0};
        SCOPED(buffer_free) struct buffer more_scratch = {0};
        partition_write_text(&text, &field, &result);
        assert_string_equal(buffer_text(&text), cases[i][3]);
        struct error err;
        assert_ok(partition_parse_text(&again, &field, buffer_slice(&text), &more_scratch, &err) ==
                      0,
                  err);
        assert_int_equal(value_compare(&field.result_type, &result, &again), 0);
    }
    assert_int_equal(transform_parse("bucket[0]").kind, TRANSFORM_UNKNOWN);
    assert_int_equal(transform_parse("days").kind, TRANSFORM_UNKNOWN);
}

static void bounds_are_big_endian_for_decimals_and_survive_promotion(void **state)
{
    (void)state;
    struct type decimal = primitive("decimal(9,2)"), wide = primitive("long");
    SCOPED(buffer_free) struct buffer bytes = {0};
    value_encode(&bytes, &decimal, &(struct value){.decimal = 128});
    value_encode(&bytes, &decimal, &(struct value){.decimal = -128});
    value_encode(&bytes, &decimal, &(struct value){.decimal = -129});
    assert_true(slice_equal(buffer_slice(&bytes), SLICE("\x00\x80\x80\xff\x7f")));

    struct value value;
    assert_true(value_decode(&value, &wide, SLICE("\xfe\xff\xff\xff")) && value.integer == -2);
    assert_false(value_decode(&value, &wide, SLICE("\xfe\xff\xff")));
    for (int precision = 1; precision <= DECIMAL_MAX_PRECISION; precision++)
        assert_int_equal(decimal_bytes_for_precision(precision),
                         decimal_shortest_size(decimal_power_of_ten(precision) - 1));
}

static void reals_have_a_total_order(void **state)
{
    (void)state;
    struct type type = primitive("double");
    const struct value order[] = {NULL_VALUE,    {.real = -INFINITY}, {.real = -0.0},
                                  {.real = 0.0}, {.real = INFINITY},  {.real = NAN}};
    for (int i = 0; i < (int)COUNT_OF(order); i++)
        for (int k = 0; k < (int)COUNT_OF(order); k++)
            assert_int_equal(value_compare(&type, &order[i], &order[k]), (i > k) - (i < k));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hashes_match_the_specification),
        cmocka_unit_test(transforms_floor_and_their_text_reads_back),
        cmocka_unit_test(bounds_are_big_endian_for_decimals_and_survive_promotion),
        cmocka_unit_test(reals_have_a_total_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
