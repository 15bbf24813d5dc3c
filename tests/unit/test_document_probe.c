/* Telling documents from rows, however the input is cut into writes. */
#include "tests/unit/support/check.h"

#include "base/limits.h"
#include "fs/commit/commit_name.h"
#include "txn/actions/document_probe.h"

enum outcome { ROWS, DOCUMENT, FAILS_IN_WRITE, FAILS_AT_END };

static enum outcome probe_in_pieces(struct slice text, size_t piece, size_t *fed)
{
    SCOPED(document_probe_free) struct document_probe probe = {0};
    struct error err;
    for (*fed = 0; *fed < text.size && probe.verdict == PROBE_UNDECIDED;) {
        struct slice bytes = {text.data + *fed, MIN(piece, text.size - *fed)};
        *fed += bytes.size;
        if (document_probe_feed(&probe, bytes, &err) < 0)
            return FAILS_IN_WRITE;
    }
    AUTO(json_free) struct json *document = NULL;
    if (document_probe_finish(&probe, &document, &err) < 0)
        return FAILS_AT_END;
    return document ? DOCUMENT : ROWS;
}

static void verdict_does_not_depend_on_the_writes(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        enum outcome outcome;
    } cases[] = {
        {"{\"actions\":[]}", DOCUMENT},
        {"\xef\xbb\xbf \n{\"id\": \"}\\\"\\\\\", \"\\u0061ctions\" : [{\"\xc3\xa9\": -1.5e+3}]}",
         DOCUMENT},
        {"{\"a\": true, \"b\": null, \"c\": \"\\ud83d\\ude00\", \"actions\": []}", DOCUMENT},
        {"{\"actions\": \"none\"}\n{\"actions\": []}", ROWS},
        {"{\"a\": {\"actions\": []}}", ROWS},
        {"[{\"actions\": []}]", ROWS},
        {"actions\n1\n", ROWS},
        {"\xef\xbb\xbfid\n", ROWS},
        {" \n", ROWS},
        {"{\"actions\": [}", FAILS_IN_WRITE},
        {"{\"actions\": [[{\"a\" 1", FAILS_IN_WRITE},
        {"{\"actions\": [\"cut\n", FAILS_IN_WRITE},
        {"{\"actions\": [{}\n", FAILS_AT_END},
        {"{\"actions\": [], \"actions\": []}", FAILS_AT_END},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct slice text = slice_of(cases[i].text);
        for (size_t piece = 1, fed; piece <= text.size; piece++) {
            if (probe_in_pieces(text, piece, &fed) != cases[i].outcome)
                fail_msg("%s in pieces of %zu", cases[i].text, piece);
            assert_true(cases[i].outcome != DOCUMENT || fed == text.size);
        }
    }
}

static void a_long_document_costs_linear_work_and_ends_on_time(void **state)
{
    (void)state;
    SCOPED(document_probe_free) struct document_probe probe = {0};
    struct error err;
    assert_ok(document_probe_feed(&probe, SLICE("{\"actions\": [\n"), &err) == 0, err);
    for (int line = 0; line < 100000; line++)
        assert_ok(document_probe_feed(&probe, SLICE("{\"id\": \"]}\"},\n"), &err) == 0, err);
    assert_int_equal(probe.verdict, PROBE_UNDECIDED);
    assert_in_range(probe.checked_bytes, 0, 40 * MIB);
    assert_ok(document_probe_feed(&probe, SLICE("{}]}"), &err) == 0, err);
    assert_int_equal(probe.verdict, PROBE_DOCUMENT);
}

static void names_have_their_meanings(void **state)
{
    (void)state;
    struct input name;
    struct error err;
    assert_ok(commit_name_parse("overwrite@9876543210123456789", false, &name, &err) == 0, err);
    assert_string_equal(snapshot_id_text(name.since).text, "9876543210123456789");
    assert_ok(commit_name_parse("once/overwrite@x", false, &name, &err) == 0, err);
    assert_true(name.role == ROLE_ROWS && name.action == ROWS_APPEND);
    assert_ok(commit_name_parse("a.json", false, &name, &err) == 0, err);
    assert_int_equal(name.role, ROLE_UNDECIDED);
    assert_error(commit_name_parse("overwrite@", false, &name, &err) < 0, err, EINVAL,
                 "snapshot id");
    assert_error(commit_name_parse("overwrite@-1", false, &name, &err) < 0, err, EINVAL,
                 "snapshot id");
    assert_error(commit_name_parse("once/\xff", false, &name, &err) < 0, err, EINVAL, "UTF-8");
    assert_true(commit_name_is_temporary("tmp_a.parquet") && !commit_name_is_temporary("tmp.a"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(verdict_does_not_depend_on_the_writes),
        cmocka_unit_test(a_long_document_costs_linear_work_and_ends_on_time),
        cmocka_unit_test(names_have_their_meanings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
