/* The parts of views that need no table: names, escapes, differences and the object cache. */
#include "base/object_cache.h"
#include "tests/unit/support/check.h"
#include "view/data_names.h"
#include "view/difference.h"
#include "view/documents.h"

static void names_escape_and_come_back(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"a/b%c\n", "a%2Fb%25c%0A"}, {".", "%2E"}, {"..", "%2E%2E"}, {"é.x", "é.x"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(buffer_free) struct buffer name = {0};
        view_escape_name(&name, slice_of(cases[i][0]));
        assert_string_equal(buffer_text(&name), cases[i][1]);
        AUTO(free) char *plain = view_unescape_name(cases[i][1]);
        assert_string_equal(plain, cases[i][0]);
    }
    static const char *const other_spellings[] = {"%41", "a%2fb", "50%", "a%00b", "%2"};
    for (size_t i = 0; i < COUNT_OF(other_spellings); i++)
        assert_null(view_unescape_name(other_spellings[i]));

    SCOPED(buffer_free) struct buffer cell = {0};
    view_add_cell(&cell, SLICE("a\tb\\\n\0é"));
    assert_string_equal(buffer_text(&cell), "a\\tb\\\\\\n\\x00é");
}

static void data_names_are_unique_and_visible_to_readers(void **state)
{
    (void)state;
    char long_path[400] = "/t/data/";
    memset(long_path + 8, 'x', 300);
    const struct data_file files[] = {
        {.path = "/t/data/a.parquet"},
        {.path = "/t/data/p=1/a.parquet"},
        {.path = "/t/data/p=2/a.parquet"},
        {.path = "/u/data/a.parquet"},
        {.path = "/t/data/a.parquet"},
        {.path = "/t/data/a~2.parquet"},
        {.path = "/t/data/_a.parquet"},
        {.path = "/t/data/.parquet"},
        {.path = "/t/data/a"},
        {.path = long_path},
    };
    SCOPED(file_list_free) struct file_list list = {0};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        VECTOR_PUSH(&list, &files[i]);
    struct data_names *names = data_names_new(&list);
    const char *const expected[] = {"a.parquet", "a-af028bf4.parquet", "a-36e0edf5.parquet",
                                    "a~2.parquet", "a~3.parquet"};
    size_t found;
    for (size_t i = 0; i < list.count; i++) {
        SCOPED(buffer_free) struct buffer name = {0};
        data_names_get(names, i, &name);
        const char *text = buffer_text(&name);
        if (i < COUNT_OF(expected))
            assert_string_equal(text, expected[i]);
        assert_true(text_ends_with(text, ".parquet") && name.size < 256 && !strchr("._", *text));
        assert_true(data_names_find(names, text, &found));
        assert_int_equal(found, i);
    }
    assert_false(data_names_find(names, "b.parquet", &found));
    data_names_free(names);
}

static void a_difference_is_the_same_within_any_budget(void **state)
{
    (void)state;
    enum { KEYS = 20000, ROWS = 60000 };
    const size_t budgets[] = {SIZE_MAX, 400000, 20000};
    for (size_t round = 0; round < COUNT_OF(budgets); round++) {
        AUTO(difference_free) struct difference *difference = difference_new(budgets[round]);
        AUTO(free) int *counts = mem_zalloc(KEYS, sizeof(int));
        AUTO(free) bool *expected = mem_zalloc(ROWS, sizeof(bool));
        struct error err;
        uint64_t seed = 7, key;
        const struct slice bytes = {(const char *)&key, sizeof(key)};
        for (size_t i = 0; i < ROWS / 2; i++) {
            counts[key = next_random(&seed) % KEYS]++;
            assert_ok(difference_add_cancelling(difference, bytes, &err) == 0, err);
        }
        for (size_t i = 0; i < ROWS; i++) {
            expected[i] = counts[key = next_random(&seed) % KEYS]-- > 0;
            assert_ok(difference_add_candidate(difference, bytes, &err) == 0, err);
        }
        struct slice bits;
        assert_ok(difference_finish(difference, &bits, &err) == 0, err);
        for (size_t i = 0; i < ROWS; i++)
            assert_int_equal(i / 8 < bits.size && (uint8_t)bits.data[i / 8] >> i % 8 & 1,
                             expected[i]);
    }
}

struct counted {
    struct refcount refs;
    bool freed;
};

static void counted_unref(const void *object)
{
    struct counted *counted = (void *)object;
    counted->freed = refcount_drop(&counted->refs);
}

static void the_cache_evicts_the_oldest_object_that_nobody_uses(void **state)
{
    (void)state;
    static struct object_cache cache = OBJECT_CACHE(counted_unref, 3500);
    struct counted in_use = {0}, touched = {0}, idle = {0}, newest = {0};
    object_cache_put(&cache, SLICE("in use"), &in_use, 1000);
    object_cache_put(&cache, SLICE("touched"), &touched, 1000);
    object_cache_put(&cache, SLICE("idle"), &idle, 1000);
    counted_unref(&touched);
    counted_unref(&idle);
    counted_unref(object_cache_get(&cache, SLICE("touched")));
    object_cache_put(&cache, SLICE("newest"), &newest, 1000);
    assert_true(idle.freed && !in_use.freed && !touched.freed);
    assert_null(object_cache_get(&cache, SLICE("idle")));

    counted_unref(&in_use);
    counted_unref(&newest);
    object_cache_set_budget(&cache, 0);
    assert_true(in_use.freed && touched.freed && newest.freed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_escape_and_come_back),
        cmocka_unit_test(data_names_are_unique_and_visible_to_readers),
        cmocka_unit_test(a_difference_is_the_same_within_any_budget),
        cmocka_unit_test(the_cache_evicts_the_oldest_object_that_nobody_uses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
