/* Primitive values to and from text. */
#include "tests/unit/support/check.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "model/number_parse.h"
#include "model/number_print.h"
#include "model/value_text.h"

#define ROUNDS 100000

static struct type type_named(const char *name)
{
    struct error err;
    struct type type;
    AUTO(json_free) struct json *json = json_new_string(name);
    assert_ok(type_from_json(&type, json, TYPE_FROM_USER, NULL, &err) == 0, err);
    return type;
}

static void input_is_shown_in_one_form(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"boolean", "TRUE", "true"},
        {"boolean", " False ", "false"},
        {"int", "-2147483648", "-2147483648"},
        {"int", "+007", "7"},
        {"int", "12.0", "12"},
        {"long", "1.5e3", "1500"},
        {"long", "0e999999999999999999999", "0"},
        {"long", "-9223372036854775808", "-9223372036854775808"},
        {"long", "9223372036854775807", "9223372036854775807"},
        {"float", "0.1", "0.1"},
        {"float", "3.4028235e38", "3.4028235e+38"},
        {"float", "1e-45", "1e-45"},
        {"float", "1.00000005960464477539062500001", "1.0000001"},
        {"double", "1", "1.0"},
        {"double", "-0", "-0.0"},
        {"double", "1e15", "1000000000000000.0"},
        {"double", "1e16", "1e+16"},
        {"double", "1e23", "1e+23"},
        {"double", ".0001", "0.0001"},
        {"double", "0.00001234", "1.234e-05"},
        {"double", "4.9e-324", "5e-324"},
        {"double", "1.7976931348623157E308", "1.7976931348623157e+308"},
        {"double", "9007199254740993", "9007199254740992.0"},
        {"double", "9007199254740993.00000000000000000001", "9007199254740994.0"},
        {"double", "nan", "NaN"},
        {"double", "-inf", "-Infinity"},
        {"decimal(9,2)", "14.2", "14.20"},
        {"decimal(9,2)", "-0.0500", "-0.05"},
        {"decimal(2,2)", "0.99", "0.99"},
        {"decimal(21,0)", "2E+20", "200000000000000000000"},
        {"decimal(38,38)", "1e-38", "0.00000000000000000000000000000000000001"},
        {"decimal(38,1)", "-9999999999999999999999999999999999999.9",
         "-9999999999999999999999999999999999999.9"},
        {"date", "0011-03-05", "0011-03-05"},
        {"date", "-0001-12-31", "-0001-12-31"},
        {"date", "10000-01-01", "+10000-01-01"},
        {"date", "2024/2/29", "2024-02-29"},
        {"date", "31.01.2026", "2026-01-31"},
        {"date", "1/31/2026", "2026-01-31"},
        {"date", "4-Mar-2026", "2026-03-04"},
        {"date", "March 4, 2026", "2026-03-04"},
        {"date", "2026-01-05 00:00:00", "2026-01-05"},
        {"time", "9:05", "09:05:00.000000"},
        {"time", "12:30:01.5 AM", "00:30:01.500000"},
        {"timestamp", "2026-01-05 10:00", "2026-01-05T10:00:00.000000"},
        {"timestamp", "2026-01-05", "2026-01-05T00:00:00.000000"},
        {"timestamp", "1969-12-31T23:59:59.999999000Z", "1969-12-31T23:59:59.999999"},
        {"timestamptz", "2026-01-05 00:30:00+01", "2026-01-04T23:30:00.000000+00:00"},
        {"timestamptz", "2026-01-05 1:30 pm -0230", "2026-01-05T16:00:00.000000+00:00"},
        {"timestamptz", "2026-01-05T10:00", "2026-01-05T10:00:00.000000+00:00"},
        {"timestamp_ns", "2026-01-05T10:00:00.000000001", "2026-01-05T10:00:00.000000001"},
        {"string", " NULL ", " NULL "},
        {"uuid", "F79C3E09677C4BBDA4793F349CB785E7", "f79c3e09-677c-4bbd-a479-3f349cb785e7"},
        {"fixed[2]", "0xAB01", "ab01"},
        {"binary", "", ""},
    };
    SCOPED(buffer_free) struct buffer scratch = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        struct value value;
        struct type type = type_named(cases[i][0]);
        assert_ok(value_parse(&value, &type, slice_of(cases[i][1]), &scratch, &err) == 0, err);
        SCOPED(buffer_free) struct buffer shown = {0};
        value_write_text(&shown, &type, &value);
        assert_string_equal(buffer_text(&shown), cases[i][2]);
    }
}

static void what_does_not_fit_is_refused_with_the_cause(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"boolean", "2", "neither true nor false"},
        {"int", "2147483648", "out of range"},
        {"int", "1.5", "not a whole number"},
        {"int", "", "not a number"},
        {"int", "-", "not a number"},
        {"int", "N/A", "a null is an empty field"},
        {"long", "9223372036854775808", "out of range"},
        {"long", "18446744073709551617", "out of range"},
        {"long", "1,234", "thousands"},
        {"float", "3.5e38", "out of range"},
        {"double", "1e-400", "out of range"},
        {"double", "1e", "not a number"},
        {"double", "0x10", "not a number"},
        {"decimal(4,2)", "1.234", "too many digits"},
        {"decimal(4,2)", "100.00", "out of range"},
        {"date", "03/04/2026", "ambiguous"},
        {"date", "2026-02-29", "no such day"},
        {"date", "13/13/2026", "no such day"},
        {"date", "26-01-05", "its year has two digits"},
        {"date", "46085", "not a date"},
        {"date", "2026-01-05 10:00", "time of day"},
        {"date", "+9999999-01-01", "out of range"},
        {"time", "24:00", "no such time"},
        {"time", "13:00 PM", "no such time"},
        {"timestamp", "10:00", "no date"},
        {"timestamp", "2026-01-05T10:00:00+01:00", "time zone"},
        {"timestamp", "2026-01-05T10:00:00.0000001", "too many digits"},
        {"timestamptz", "2026-01-05 10:00 CET", "not a date"},
        {"timestamp_ns", "2300-01-01", "out of range"},
        {"string", "caf\xe9", "\"caf\\xe9\" is not a valid string: it is not UTF-8"},
        {"uuid", "f79c3e09", "length"},
        {"binary", "abc", "hexadecimal"},
    };
    SCOPED(buffer_free) struct buffer scratch = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        struct value value;
        struct type type = type_named(cases[i][0]);
        assert_error(value_parse(&value, &type, slice_of(cases[i][1]), &scratch, &err) < 0, err,
                     EINVAL, cases[i][2]);
    }
}

static double c_library_reads(const char *text, bool single)
{
    return single ? strtof(text, NULL) : strtod(text, NULL);
}

/* It reads back, one digit fewer does not, and no other number as short is nearer. */
static void check_shortest(double number, bool single)
{
    char text[PRINT_ROOM], other[PRINT_ROOM];
    *(single ? print_float(text, (float)number) : print_double(text, number)) = '\0';
    assert_true(c_library_reads(text, single) == number);
    double parsed = 0;
    assert_null(parse_real(slice_of(text), single, &parsed));
    assert_true(parsed == number);

    struct numeral ours, nearest;
    assert_true(numeral_scan(&ours, slice_of(text)));
    numeral_trim(&ours);
    int length = (int)numeral_length(&ours);
    snprintf(other, sizeof other, "%.*e", MAX(length - 2, 0), number);
    assert_true(length == 1 || c_library_reads(other, single) != number);
    snprintf(other, sizeof other, "%.*e", length - 1, number);
    assert_true(numeral_scan(&nearest, slice_of(other)));
    assert_true(c_library_reads(other, single) != number || nearest.digits == ours.digits);
}

static void floats_print_in_their_shortest_form(void **state)
{
    (void)state;
    for (int exponent = -1074; exponent <= 1023; exponent++) {
        check_shortest(ldexp(1, exponent), false);
        check_shortest(nextafter(ldexp(1, exponent), INFINITY), false);
        if (exponent >= -149 && exponent <= 127)
            check_shortest(ldexp(1, exponent), true);
    }
    uint64_t seed = 1;
    for (int i = 0; i < ROUNDS; i++) {
        union {
            uint64_t bits;
            double wide;
            float narrow;
        } random = {next_random(&seed)};
        if (isfinite(random.wide) && random.wide != 0)
            check_shortest(random.wide, false);
        if (isfinite(random.narrow) && random.narrow != 0)
            check_shortest(random.narrow, true);
        check_shortest((double)(random.bits % 100000000 + 1) / 100, false);
        double amount = (double)((random.bits >> (17 + i % 47)) + 1) / 100;
        check_shortest(i % 2 ? amount : -amount, false);
    }
}

static void floats_parse_as_the_c_library_does(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (int i = 0; i < 3 * ROUNDS; i++) {
        bool single = i % 2;
        int range = i % 3 == 0 ? 3 : single ? 60 : 350;
        uint64_t digits = next_random(&seed) >> next_random(&seed) % 64 | 1;
        char text[PRINT_ROOM];
        snprintf(text, sizeof text, "%" PRIu64 "e%d", digits,
                 (int)(next_random(&seed) % (2 * range)) - range);
        double expected = c_library_reads(text, single), parsed = 0;
        const char *problem = parse_real(slice_of(text), single, &parsed);
        assert_true(expected == 0 || isinf(expected) ? problem != NULL : parsed == expected);
    }
}

static void every_integer_and_moment_reads_back(void **state)
{
    (void)state;
    static const char *const names[] = {"int",         "long",         "date",          "timestamp",
                                        "timestamptz", "timestamp_ns", "timestamptz_ns"};
    uint64_t seed = 3;
    SCOPED(buffer_free) struct buffer text = {0};
    for (size_t n = 0; n < COUNT_OF(names); n++) {
        struct type type = type_named(names[n]);
        for (int i = 0; i < ROUNDS / 10; i++) {
            int64_t bits =
                i < 2 ? (i ? INT64_MAX : INT64_MIN) : (int64_t)next_random(&seed) >> i % 32;
            struct value value = {.integer = type_width(&type) == 4 ? bits >> 32 : bits}, back;
            struct error err;
            text.size = 0;
            value_write_text(&text, &type, &value);
            assert_ok(value_parse(&back, &type, buffer_slice(&text), NULL, &err) == 0, err);
            assert_int_equal(back.integer, value.integer);
        }
    }
}

static void json_scalars_keep_their_meaning(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"long", "\"9007199254740993\"", "9007199254740993"},
        {"double", "\"NaN\"", "\"NaN\""},
        {"decimal(9,2)", "14.2", "\"14.20\""},
        {"string", "\"a\\u0000b\"", "\"a\\u0000b\""},
        {"date", "null", "null"},
        {"binary", "1234", NULL},
        {"int", "true", NULL},
        {"string", "{}", NULL},
    };
    SCOPED(arena_free) struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        struct value value;
        struct type type = type_named(cases[i][0]);
        AUTO(json_free) struct json *json = json_parse(slice_of(cases[i][1]), &err);
        int result = value_from_json(&value, &type, json, &arena, &err);
        if (!cases[i][2]) {
            assert_error(result < 0, err, EINVAL, "is not a valid");
            continue;
        }
        assert_ok(result == 0, err);
        SCOPED(buffer_free) struct buffer shown = {0};
        value_write_json(&shown, &type, &value);
        assert_string_equal(buffer_text(&shown), cases[i][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(input_is_shown_in_one_form),
        cmocka_unit_test(what_does_not_fit_is_refused_with_the_cause),
        cmocka_unit_test(floats_print_in_their_shortest_form),
        cmocka_unit_test(floats_parse_as_the_c_library_does),
        cmocka_unit_test(every_integer_and_moment_reads_back),
        cmocka_unit_test(json_scalars_keep_their_meaning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
