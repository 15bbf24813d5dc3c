/* Spellings of paths, and the store on local disk. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/cancel.h"
#include "base/file.h"
#include "base/metrics.h"
#include "base/pool.h"
#include "store/location.h"
#include "store/open/open.h"
#include "tests/unit/support/sandbox.h"

static void spellings_of_one_path_agree(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"file:/x/y", "/x/y"},
        {"file:///x/y/", "/x/y"},
        {"file://localhost/x", "/x"},
        {"/x//./y/../z", "/x/z"},
        {"/../../x", "/x"},
        {"/x/..", "/"},
        {"file://data/t", "data/t"},
        {"a/../../b/../c", "../c"},
        {"/t/d=10%3A00", "/t/d=10%3A00"},
        {"/t/u=http://x", "/t/u=http:/x"},
        {"s3a://b/k//x/", "s3://b/k//x"},
        {"S3N://b/", "s3://b"},
        {"gs://b/t/", "gs://b/t"},
        {"", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(free) char *normal = location_normalise(cases[i][0]);
        assert_string_equal(normal, cases[i][1]);
    }
    assert_string_equal(location_below("/t/a/b", "/t"), "a/b");
    assert_string_equal(location_below("/t", "/t"), "");
    assert_string_equal(location_below("/t", "/"), "t");
    assert_null(location_below("/t2/a", "/t"));
    assert_null(location_below("s3://b/t/../u/x", "s3://b/t"));
}

static void assert_content(struct store *store, const char *name, const char *expected)
{
    struct error err;
    SCOPED(buffer_free) struct buffer content = {0};
    assert_ok(store_get(store, sandbox_path(name), 100, &content, &err) == 0, err);
    assert_string_equal(buffer_text(&content), expected);
}

static int collect(void *names, const struct store_entry *entry, struct error *err)
{
    (void)err;
    strings_add_owned(names, mem_printf("%s%s", entry->name, entry->is_directory ? "/" : ""));
    return 0;
}

static void assert_listing(struct store *store, const char *name, enum store_depth depth,
                           const char *expected)
{
    struct error err;
    SCOPED(strings_free) struct strings names = {0};
    assert_ok(store_list(store, sandbox_path(name), depth, collect, &names, &err) == 0, err);
    strings_sort(&names);
    AUTO(free) char *joined = strings_join(&names, " ");
    assert_string_equal(joined, expected);
}

static void a_large_object_is_read_whole(void **state)
{
    (void)state;
    struct error err;
    AUTO(store_unref) struct store *store = store_open_local(NULL);
    SCOPED(buffer_free) struct buffer written = {0}, read = {0};
    for (uint32_t word = 0; word < 2500001; word++)
        buffer_add(&written, &word, sizeof word);
    assert_ok(file_replace(sandbox_path("large"), buffer_slice(&written), &err) == 0, err);
    buffer_add_char(&read, '>');
    assert_ok(store_get(store, sandbox_path("large"), INT32_MAX, &read, &err) == 0, err);
    assert_true(slice_equal(slice_after(buffer_slice(&read), 1), buffer_slice(&written)));
}

static void objects_are_written_read_and_removed(void **state)
{
    (void)state;
    struct error err;
    AUTO(store_unref) struct store *store = store_open_local(NULL);
    const char *path = sandbox_path("a/b/c");
    assert_ok(store_put(store, path, SLICE("hello"), &err) == 0, err);
    assert_error(store_put(store, path, SLICE("again"), &err) < 0, err, EEXIST, "a/b/c");
    assert_content(store, "a/b/c", "hello");

    AUTO(object_unref) struct object *object = store_open(store, path, &err);
    char bytes[4] = "";
    SCOPED(buffer_free) struct buffer all = {0};
    assert_ok(object && object_read(object, 2, bytes, 3, &err) == 0, err);
    assert_string_equal(bytes, "llo");
    assert_error(object_read(object, 3, bytes, 3, &err) < 0, err, EIO, "past its end");
    assert_error(object_read_all(object, 4, &all, &err) < 0, err, EFBIG, "limit");

    upload_abort(store_create(store, sandbox_path("a/b/dropped"), &err));
    assert_ok(store_replace(store, path, SLICE("new"), &err) == 0, err);
    assert_content(store, "a/b/c", "new");
    assert_listing(store, "a", STORE_ALL_FILES, "b/c");
    assert_error(store_remove_directory(store, sandbox_path("a/b"), &err) < 0, err, ENOTEMPTY,
                 "a/b");
    assert_ok(store_remove(store, path, &err) == 0 && store_remove(store, path, &err) == 0, err);
    assert_error(!store_open(store, path, &err), err, ENOENT, "a/b/c");
}

static void special_files_and_links_are_passed_over(void **state)
{
    (void)state;
    struct error err;
    AUTO(store_unref) struct store *store = store_open_local(NULL);
    sandbox_write("t/d/f", "x");
    sandbox_link("t/loop", ".");
    sandbox_link("t/nowhere", "missing");
    assert_int_equal(mkfifo(sandbox_path("t/fifo"), 0600), 0);
    assert_listing(store, "t", STORE_CHILDREN, "d/ loop/");
    assert_listing(store, "t", STORE_ALL_FILES, "d/f");
    assert_error(!store_open(store, sandbox_path("t/fifo"), &err), err, EIO, "not a regular file");
    assert_error(!store_open(store, "/dev/null", &err), err, EIO, "not a regular file");
}

struct race {
    struct store *store;
    const char *path;
    atomic_int winners, losers, winner;
};

static int run_racer(void *context, size_t index, struct error *err)
{
    struct race *race = context;
    char name = (char)('a' + index);
    enum publish_outcome outcome =
        store_publish(race->store, race->path, (struct slice){&name, 1}, NULL, err);
    race->winners += outcome == PUBLISH_DONE;
    race->losers += outcome == PUBLISH_LOST;
    if (outcome == PUBLISH_DONE)
        race->winner = (int)index;
    return 0;
}

static void one_of_many_publishers_wins(void **state)
{
    (void)state;
    struct error err;
    AUTO(store_unref) struct store *store = store_open_local(NULL);
    struct race race = {.store = store, .path = sandbox_path("t/metadata/v1")};
    assert_ok(pool_for_each(POOL_IO, 16, run_racer, &race, &err) == 0, err);
    assert_int_equal(race.winners, 1);
    assert_int_equal(race.losers, 15);
    assert_content(store, "t/metadata/v1", (char[]){(char)('a' + race.winner), '\0'});
    assert_listing(store, "t", STORE_ALL_FILES, "metadata/v1");
}

/* Publishes `name` with one new data file, and gives the number of syncs. */
static int64_t count_syncs(struct store *store, const char *data, const char *name)
{
    struct error err;
    SCOPED(strings_free) struct strings written = {0};
    strings_add(&written, sandbox_path(data));
    assert_ok(store_put(store, written.items[0], SLICE("x"), &err) == 0, err);
    int64_t waits = metrics_get("bergfs_store_sync_waits_total");
    int64_t syncs = metrics_get("bergfs_store_syncs_total");
    assert_ok(store_publish(store, sandbox_path(name), SLICE("y"), &written, &err) == PUBLISH_DONE,
              err);
    assert_int_equal(metrics_get("bergfs_store_sync_waits_total") - waits, 2);
    return metrics_get("bergfs_store_syncs_total") - syncs;
}

static void a_publish_waits_twice_and_syncs_new_directories_once(void **state)
{
    (void)state;
    AUTO(store_unref) struct store *store = store_open_local(NULL);
    assert_true(count_syncs(store, "t/data/1", "t/metadata/v1") >= 6);
    assert_int_equal(count_syncs(store, "t/data/2", "t/metadata/v2"), 4);
    assert_int_equal(count_syncs(store, "t/data/a=1/b=2/3", "t/metadata/v3"), 6);
    assert_int_equal(count_syncs(store, "t/data/a=1/b=2/4", "t/metadata/v4"), 4);
}

static void a_failed_publish_changes_nothing(void **state)
{
    (void)state;
    struct error err;
    AUTO(store_unref) struct store *store = store_open_local(NULL);
    SCOPED(strings_free) struct strings written = {0};
    strings_add(&written, sandbox_path("t/gone"));
    const char *path = sandbox_path("t/v1");
    assert_error(store_publish(store, path, SLICE("x"), &written, &err) == PUBLISH_FAILED, err,
                 ENOENT, "t/gone");

    struct cancel_token token = {true};
    cancel_enter(&token);
    enum publish_outcome outcome = store_publish(store, path, SLICE("x"), NULL, &err);
    cancel_enter(NULL);
    assert_error(outcome == PUBLISH_FAILED, err, EINTR, "interrupted");
    assert_listing(store, "t", STORE_CHILDREN, "");
}

static struct store *open_confined(const char *name)
{
    SCOPED(strings_free) struct strings roots = {0};
    strings_add(&roots, sandbox_path(name));
    return store_open_local(&roots);
}

static void a_confined_store_follows_links_only_inside(void **state)
{
    (void)state;
    struct error err;
    sandbox_write("outside/secret", "secret");
    sandbox_write("real/data/f", "mine");
    sandbox_link("t", "real");
    sandbox_link("real/alias", sandbox_path("real/data/f"));
    sandbox_link("real/file", "../outside/secret");
    sandbox_link("real/folder", "../outside");
    AUTO(store_unref) struct store *store = open_confined("t");
    assert_content(store, "t/alias", "mine");
    assert_listing(store, "t", STORE_CHILDREN, "alias data/");
    assert_ok(store_put(store, sandbox_path("t/new/er/f"), SLICE("x"), &err) == 0, err);

    static const char *const ways_out[] = {"outside/secret", "t/file", "t/folder/secret",
                                           "t/folder/missing", "t/no/../../outside/secret"};
    for (size_t i = 0; i < COUNT_OF(ways_out); i++)
        assert_error(!store_open(store, sandbox_path(ways_out[i]), &err), err, EACCES, "outside");
    const char *beyond = sandbox_path("t/folder/secret");
    assert_error(store_remove(store, beyond, &err) < 0, err, EACCES, "outside");
    assert_error(store_replace(store, beyond, SLICE("x"), &err) < 0, err, EACCES, "outside");
    assert_ok(store_remove(store, sandbox_path("t/file"), &err) == 0, err);
    assert_true(sandbox_has("outside/secret"));
    assert_false(sandbox_has("real/file"));
}

struct swapper {
    const char *first, *second;
    atomic_bool stop;
};

static int swap_names(void *context, struct error *err)
{
    struct swapper *swapper = context;
    while (!swapper->stop)
        if (renameat2(AT_FDCWD, swapper->first, AT_FDCWD, swapper->second, RENAME_EXCHANGE) < 0)
            return error_errno(err, "cannot swap");
    return 0;
}

static void a_link_swapped_in_meanwhile_does_not_lead_out(void **state)
{
    (void)state;
    struct error err;
    sandbox_write("outside/f", "secret");
    sandbox_write("t/data/f", "mine");
    sandbox_link("t/link", "../outside");
    AUTO(store_unref) struct store *store = open_confined("t");
    const char *path = sandbox_path("t/data/f");
    struct swapper swapper = {sandbox_path("t/data"), sandbox_path("t/link"), false};
    struct task *task = task_start(POOL_IO, swap_names, &swapper);
    int leaks = 0;
    for (int i = 0; i < 5000; i++) {
        AUTO(object_unref) struct object *object = store_open(store, path, &err);
        leaks += object && object_size(object) != 4;
    }
    swapper.stop = true;
    assert_ok(task_finish(task, &err) == 0, err);
    assert_int_equal(leaks, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_of_one_path_agree),
        sandbox_test(objects_are_written_read_and_removed),
        sandbox_test(a_large_object_is_read_whole),
        sandbox_test(special_files_and_links_are_passed_over),
        sandbox_test(one_of_many_publishers_wins),
        sandbox_test(a_publish_waits_twice_and_syncs_new_directories_once),
        sandbox_test(a_failed_publish_changes_nothing),
        sandbox_test(a_confined_store_follows_links_only_inside),
        sandbox_test(a_link_swapped_in_meanwhile_does_not_lead_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
