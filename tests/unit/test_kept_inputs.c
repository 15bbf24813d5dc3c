/* What an intake keeps: inputs on disk, lines of results, and count of what writers hold. */
#include "tests/unit/support/check.h"

#include <unistd.h>

#include "base/file.h"
#include "base/limits.h"
#include "fs/commit/quota.h"
#include "fs/commit/results.h"
#include "table_writer/kept.h"
#include "tests/unit/support/sandbox.h"

#define SOURCE "s3://bucket/lake"
/* Stored data: the folder of the table a.b of SOURCE. */
#define FOLDER "v1/5746bde05df12a01fc227b53a1de1b1f/8fb20ef63ced4145fc2e983ffe597d1d"

static struct state_folder folder_of(const char *dotted_name)
{
    SCOPED(strings_free) struct strings name = {0};
    strings_split(&name, dotted_name, '.');
    struct state_folder folder;
    state_folder_init(&folder, sandbox_path(""), SOURCE, &name);
    return folder;
}

static void the_stored_layout_stays_readable(void **state)
{
    (void)state;
    sandbox_write(FOLDER "/failed/inputs/000007-x.csv", "1,eu\n");
    sandbox_write(FOLDER "/failed/inputs/.incoming", "left by a crash");
    sandbox_write(FOLDER "/failed/reasons/000007-x.csv",
                  "{\"name\":\"once/x.csv\",\"complete\":true,\"error\":\"why\"}");
    SCOPED(state_folder_free) struct state_folder folder = folder_of("a.b");
    SCOPED(strings_free) struct strings entries = {0};
    struct error err;
    assert_ok(kept_list(&folder, &entries, &err) == 0, err);
    assert_int_equal(entries.count, 1);
    struct kept_reason reason;
    AUTO(json_free) struct json *json = kept_read_reason(&folder, entries.items[0], &reason, &err);
    assert_ok(json, err);
    assert_string_equal(reason.name, "once/x.csv");
    assert_true(reason.complete);

    AUTO(spool_unref) struct spool *input = spool_of(SLICE("2,eu\n"));
    AUTO(free) char *entry = kept_add(&folder, &reason, input, GIB, &err);
    assert_ok(entry, err);
    assert_true(sandbox_has(FOLDER "/failed/inputs/000008-x.csv"));
    assert_true(sandbox_has(FOLDER "/table.json"));
}

static void a_full_folder_refuses_and_evicts_nothing(void **state)
{
    (void)state;
    SCOPED(state_folder_free) struct state_folder folder = folder_of("t");
    AUTO(spool_unref) struct spool *input = spool_new();
    struct kept_reason reason = {.name = "append", .complete = true, .error = "why"};
    struct error err;
    assert_ok(spool_resize(input, MIB, &err) == 0, err);
    AUTO(free) char *first = kept_add(&folder, &reason, input, 2 * MIB, &err);
    AUTO(free) char *second = kept_add(&folder, &reason, input, 2 * MIB, &err);
    assert_ok(first && second, err);
    assert_error(!kept_add(&folder, &reason, input, 2 * MIB, &err), err, EFBIG, "limit");

    SCOPED(file_close) int claim = kept_claim(&folder, first, &err);
    assert_ok(claim >= 0, err);
    assert_error(kept_claim(&folder, first, &err) < 0, err, EBUSY, "being retried");
    assert_ok(kept_remove(&folder, first, &err) == 0, err);
    assert_error(kept_claim(&folder, first, &err) < 0, err, ENOENT, first);
    AUTO(free) char *third = kept_add(&folder, &reason, input, 2 * MIB, &err);
    assert_ok(third, err);
    assert_string_equal(third, "000003-append");
}

static void note_table(void *found, const struct strings *name, const char *journal)
{
    assert_int_equal(access(journal, F_OK), 0);
    strings_add_owned(found, strings_join(name, "|"));
}

static void journals_are_found_by_source(void **state)
{
    (void)state;
    SCOPED(state_folder_free)
    struct state_folder with = folder_of("a.b/c"), without = folder_of("d");
    struct error err;
    assert_ok(state_folder_create(&with, &err) == 0 && state_folder_create(&without, &err) == 0,
              err);
    assert_ok(file_make_dirs(with.journal, 0700, &err) == 0, err);
    SCOPED(strings_free) struct strings found = {0};
    state_folder_each_journal(sandbox_path(""), "/another/lake", note_table, &found);
    state_folder_each_journal(sandbox_path(""), SOURCE, note_table, &found);
    assert_int_equal(found.count, 1);
    assert_string_equal(found.items[0], "a|b/c");
}

static void results_forget_only_what_is_finished(void **state)
{
    (void)state;
    struct results *results = results_new();
    struct commit_result done = {.status = COMMIT_COMMITTED}, unknown = {.status = COMMIT_UNKNOWN};
    struct error failure = {ETIMEDOUT, "no reply"};
    struct result_line *slow = results_begin(results, "slow", NULL, 1);
    result_line_end(results_begin(results, "lost", NULL, 2), &unknown, &failure, NULL);
    result_line_end(results_begin(results, "old", NULL, 3), &done, NULL, NULL);
    for (int i = 0; i < RESULTS_REMEMBERED; i++)
        result_line_end(results_begin(results, "new", NULL, 4), &done, NULL, NULL);
    result_line_end(slow, &done, NULL, NULL);

    SCOPED(buffer_free) struct buffer text = {0};
    SCOPED(strings_free) struct strings lines = {0};
    results_write(results, &text);
    results_free(results);
    strings_split(&lines, buffer_text(&text), '\n');
    assert_int_equal(lines.count, RESULTS_REMEMBERED + 1);
    assert_true(text_starts_with(lines.items[0], "{\"name\":\"slow\""));
    assert_non_null(strstr(lines.items[1], "\"error\":\"no reply\""));
    assert_null(strstr(buffer_text(&text), "\"old\""));
}

static void the_quota_follows_the_size_of_a_spool(void **state)
{
    (void)state;
    struct quota quota;
    quota_init(&quota);
    quota.limit[QUOTA_BYTES] = 10;
    AUTO(spool_unref) struct spool *spool = spool_new();
    struct error err;
    assert_ok(quota_write(&quota, spool, 4, SLICE("abcdef"), &err) == 0, err);
    assert_ok(quota_write(&quota, spool, 0, SLICE("abcdef"), &err) == 0, err);
    assert_error(quota_write(&quota, spool, 10, SLICE("a"), &err) < 0, err, EFBIG, "10 bytes");
    assert_error(quota_write(&quota, spool, INT64_MAX, SLICE("a"), &err) < 0, err, EFBIG, "limit");
    assert_ok(quota_resize(&quota, spool, 3, &err) == 0, err);
    assert_int_equal(quota.used[QUOTA_BYTES], 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test(the_stored_layout_stays_readable),
        sandbox_test(a_full_folder_refuses_and_evicts_nothing),
        sandbox_test(journals_are_found_by_source),
        cmocka_unit_test(results_forget_only_what_is_finished),
        cmocka_unit_test(the_quota_follows_the_size_of_a_spool),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
