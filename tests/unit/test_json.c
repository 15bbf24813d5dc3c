#include "tests/unit/support/check.h"

#include "base/json.h"
#include "base/limits.h"

static struct json *parse(const char *text)
{
    struct error err;
    struct json *json = json_parse(slice_of(text), &err);
    assert_ok(json, err);
    return json;
}

static void assert_written(const struct json *json, int style, const char *expected)
{
    SCOPED(buffer_free) struct buffer text = {0};
    json_write(&text, json, style);
    assert_string_equal(buffer_text(&text), expected);
}

static void numbers_and_strings_come_back_whole(void **state)
{
    (void)state;
    const char *text =
        "{\"id\":3055729675574597004,\"big\":9876543210123456789,\"x\":-1.50e+3,"
        "\"a\\u0000b\":\"c\\u0000\\n\\\"\\\\\\u001f é\",\"l\":[null,true,false,[],{}]}";
    AUTO(json_free) struct json *json = parse(text);
    assert_written(json, JSON_COMPACT, text);
    int64_t id;
    assert_true(json_int64(json_get(json, "id"), &id) && id == 3055729675574597004);
    assert_false(json_int64(json_get(json, "big"), &id));

    AUTO(json_free) struct json *escaped = parse("\"\\u00e9\\ud83e\\uddca\\/\"");
    assert_string_equal(json_string(escaped), "é🧊/");
}

static void equal_content_gives_equal_bytes(void **state)
{
    (void)state;
    AUTO(json_free) struct json *a = parse("{\"b\": [1], \"a\": {}}");
    AUTO(json_free) struct json *b = parse("{\"a\":{},\"b\":[1]}");
    assert_true(json_equal(a, b));
    assert_written(a, JSON_SORTED | JSON_INDENTED, "{\n  \"a\": {},\n  \"b\": [\n    1\n  ]\n}\n");
    json_set_int(b, "a", 2);
    assert_false(json_equal(a, b));
}

static void members_can_be_replaced_and_removed(void **state)
{
    (void)state;
    AUTO(json_free) struct json *json = parse("{\"a\":1}");
    json_set_int(json, "a", 2);
    json_set_string(json, "b", "x");
    json_set(json, "b", json_copy(json_get(json, "a")));
    json_set_int(json, "c", 3);
    json_remove(json, "a");
    assert_written(json, JSON_COMPACT, "{\"b\":2,\"c\":3}");
}

static void errors_name_the_place_and_the_cause(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"{\n  \"é\": tru }", "line 2, column 11: expected true or false"},
        {"[1,]", "expected a value but found ']'"},
        {"{\"a\":1,}", "expected a key"},
        {"{\"a\":1,\"a\":2}", "\"a\" is there twice"},
        {"[1 2]", "expected ',' or ']'"},
        {"007", "leading zero"},
        {"1.", "ends where a digit"},
        {"\"a\tb\"", "0x09"},
        {"\"\xe9\" ", "0xe9 is not UTF-8"},
        {"\"\\udc00\"", "half of a surrogate pair"},
        {"{} {}", "expected the end"},
    };
    struct error err;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_error(!json_parse(slice_of(cases[i][0]), &err), err, EINVAL, cases[i][1]);
}

static void every_cut_is_told_from_a_mistake(void **state)
{
    (void)state;
    struct slice text = SLICE("{\"a\": [1.5e-3, true, null, \"\\ud83e\\uddca é\\n\"], \"b\": {}}");
    struct error err;
    for (size_t size = 0; size < text.size; size++) {
        SCOPED(json_scan_free)
        struct json_scan scan = json_scan_begin((struct slice){text.data, size});
        assert_true(json_scan_skip(&scan, NULL, &err) < 0 && scan.hit_end);
    }
    SCOPED(json_scan_free) struct json_scan scan = json_scan_begin(SLICE("{\"a\" 1"));
    assert_true(json_scan_skip(&scan, NULL, &err) < 0 && !scan.hit_end);
}

static void nesting_has_a_limit(void **state)
{
    (void)state;
    char text[LIMIT_JSON_DEPTH + 1];
    memset(text, '[', sizeof(text));
    struct error err;
    assert_error(!json_parse((struct slice){text, sizeof(text)}, &err), err, EFBIG, "nests deeper");
    SCOPED(json_scan_free)
    struct json_scan scan = json_scan_begin((struct slice){text, sizeof(text)});
    assert_error(json_scan_skip(&scan, NULL, &err) < 0, err, EFBIG, "nests deeper");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_and_strings_come_back_whole),
        cmocka_unit_test(equal_content_gives_equal_bytes),
        cmocka_unit_test(members_can_be_replaced_and_removed),
        cmocka_unit_test(errors_name_the_place_and_the_cause),
        cmocka_unit_test(every_cut_is_told_from_a_mistake),
        cmocka_unit_test(nesting_has_a_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
