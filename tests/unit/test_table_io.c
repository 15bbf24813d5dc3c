/* Recorded paths. The table lies at "t" in the sandbox. */
#include "catalog/table_io.h"
#include "store/open/open.h"
#include "tests/unit/support/sandbox.h"

static struct table_io *open_table(const char *location, struct path_policy policy)
{
    AUTO(store_unref) struct store *store = store_open_local(NULL);
    return table_io_new(
        &(struct table_io_options){store, sandbox_path("t"), location, true, &policy});
}

static void assert_reads(struct table_io *io, const char *recorded, int64_t size,
                         const char *expected)
{
    struct error err;
    SCOPED(buffer_free) struct buffer content = {0};
    AUTO(object_unref) struct object *object = table_io_open(io, recorded, size, &err);
    assert_ok(object && object_read_all(object, 100, &content, &err) == 0, err);
    assert_string_equal(buffer_text(&content), expected);
}

static void assert_refuses(struct table_io *io, const char *recorded, int64_t size, int code,
                           const char *words)
{
    struct error err;
    assert_error(!table_io_open(io, recorded, size, &err), err, code, words);
}

static void a_moved_table_finds_its_files(void **state)
{
    (void)state;
    sandbox_write("t/data/d=1%3A0/a", "a");
    sandbox_write("t/data/data/b", "bb");
    sandbox_write("t/data/c", "ccc");
    sandbox_write("t/metadata/m", "m");
    AUTO(table_io_unref) struct table_io *io = open_table("s3a://b/old/", (struct path_policy){0});
    assert_reads(io, "s3://b/old/data/d=1%3A0/a", -1, "a");
    assert_reads(io, "data/elsewhere/metadata/m", 999, "m");
    assert_reads(io, "gs://b/x/data/data/b", -1, "bb");
    assert_reads(io, "relative/example/c", 3, "ccc");
    assert_refuses(io, "relative/example/c", 4, ENOENT, "relative/example/c");
    assert_refuses(io, "hdfs://b/x/data/none", 1, ENOENT, "not supported");
    assert_refuses(io, "s3://b/other/none", 1, EACCES, "allow_prefix");
    assert_refuses(io, "s3://b/old/../t/none", 1, EACCES, "allow_prefix");
}

static void a_copy_does_not_borrow_from_its_original(void **state)
{
    (void)state;
    sandbox_write("original/data/a", "a");
    AUTO(table_io_unref)
    struct table_io *io = open_table(sandbox_path("original"), (struct path_policy){0});
    assert_refuses(io, sandbox_path("original/data/a"), 1, ENOENT, "t/data/a");
}

static void an_added_file_is_not_taken_for_its_namesake(void **state)
{
    (void)state;
    sandbox_write("t/data/part-0", "ours");
    sandbox_write("t/data/part-1", "ours");
    sandbox_write("other/data/part-0", "added");
    AUTO(table_io_unref)
    struct table_io *io = open_table(sandbox_path("t"), (struct path_policy){0});
    assert_reads(io, sandbox_path("other/data/part-0"), 4, "added");
    assert_refuses(io, sandbox_path("other/data/part-1"), 5, ENOENT, "other/data/part-1");
    AUTO(table_io_unref) struct table_io *moved = open_table("/old", (struct path_policy){0});
    assert_reads(moved, sandbox_path("other/data/part-0"), 5, "added");
}

static void a_shared_mount_stays_inside_what_is_allowed(void **state)
{
    (void)state;
    sandbox_write("private/f", "secret");
    sandbox_write("public/f", "public");
    sandbox_link("public/link", "../private/f");
    sandbox_link("t/data/link", "../../private/f");
    struct path_policy policy = {.confined = true};
    strings_add(&policy.allowed_prefixes, sandbox_path("public"));
    AUTO(table_io_unref) struct table_io *io = open_table("/old", policy);
    strings_free(&policy.allowed_prefixes);
    assert_reads(io, sandbox_path("public/f"), -1, "public");
    static const char *const ways_out[] = {"private/f", "t/../private/f", "t/data/link",
                                           "public/link", "public/../private/f"};
    for (size_t i = 0; i < COUNT_OF(ways_out); i++)
        assert_refuses(io, sandbox_path(ways_out[i]), 6, EACCES, "outside the table");
    assert_refuses(io, "/old/data/link", 6, EACCES, "outside the table");
}

static void nothing_outside_is_written_or_removed(void **state)
{
    (void)state;
    struct error err;
    sandbox_write("other/f", "x");
    sandbox_link("t/link", "../other");
    AUTO(table_io_unref) struct table_io *io = open_table("file:/old/", (struct path_policy){0});
    SCOPED(strings_free) struct strings written = {0};
    AUTO(free) char *recorded = NULL;
    assert_error(table_io_remove(io, sandbox_path("other/f"), &err) < 0, err, EACCES, "outside");
    assert_error(table_io_remove(io, sandbox_path("t/link/f"), &err) < 0, err, EACCES, "outside");
    assert_error(table_io_put(io, "../g", SLICE("x"), &written, &recorded, &err) < 0, err, EACCES,
                 "outside");
    assert_true(sandbox_has("other/f"));

    assert_ok(table_io_put(io, "data/g", SLICE("x"), &written, &recorded, &err) == 0, err);
    assert_string_equal(recorded, "file:/old/data/g");
    assert_reads(io, recorded, 1, "x");
    table_io_discard(io, &written);
    assert_false(sandbox_has("t/data/g"));

    AUTO(table_io_unref)
    struct table_io *read_only = open_table("/old", (struct path_policy){.read_only = true});
    assert_error(!table_io_create(read_only, "data/g", &written, NULL, &err), err, EROFS,
                 "read-only");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test(a_moved_table_finds_its_files),
        sandbox_test(a_copy_does_not_borrow_from_its_original),
        sandbox_test(an_added_file_is_not_taken_for_its_namesake),
        sandbox_test(a_shared_mount_stays_inside_what_is_allowed),
        sandbox_test(nothing_outside_is_written_or_removed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
