/* The cache of remote objects: its budget, its privacy, and damage. */
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/file.h"
#include "base/limits.h"
#include "store/remote/disk_cache.h"
#include "tests/unit/support/sandbox.h"

#define PIECE_BYTES 7000
#define PIECE_COST (8 * KIB)

static struct slice piece_of(int number)
{
    static char bytes[PIECE_BYTES];
    memset(bytes, number, sizeof bytes);
    return (struct slice){bytes, sizeof bytes};
}

static void put(int number)
{
    AUTO(free) char *key = mem_printf("%d", number);
    disk_cache_put(key, &(struct object_version){number, "etag"}, piece_of(number));
}

/* A hit must be right. */
static bool has(int number)
{
    AUTO(free) char *key = mem_printf("%d", number);
    SCOPED(buffer_free) struct buffer piece = {0};
    struct object_version version;
    if (!disk_cache_get(key, &version, &piece))
        return false;
    assert_int_equal(version.size, number);
    assert_true(slice_equal(buffer_slice(&piece), piece_of(number)));
    return true;
}

static const char *file_of(const char *key)
{
    AUTO(free) char *name = mem_printf("c/objects/%s", sha256_of(slice_of(key)).text);
    return sandbox_path(name);
}

static size_t count_pieces(void)
{
    struct error err;
    SCOPED(strings_free) struct strings names = {0};
    assert_ok(file_list_dir(sandbox_path("c/objects"), &names, &err) == 0, err);
    return names.count - 1;
}

static void pieces_are_private_and_what_is_used_stays(void **state)
{
    (void)state;
    disk_cache_configure(sandbox_path("c"), 10 * PIECE_COST);
    for (int i = 0; i < 10; i++) {
        put(i);
        AUTO(free) char *key = mem_printf("%d", i);
        const struct timespec long_ago[] = {{.tv_sec = i}, {.tv_sec = i}};
        assert_int_equal(utimensat(0, file_of(key), long_ago, 0), 0);
    }
    assert_true(has(0));
    put(10);
    assert_true(has(0) && !has(1) && has(9) && has(10));

    struct stat status;
    assert_int_equal(stat(sandbox_path("c/objects"), &status), 0);
    assert_int_equal(status.st_mode & 077, 0);
    assert_int_equal(stat(file_of("0"), &status), 0);
    assert_int_equal(status.st_mode & 077, 0);
}

static void processes_share_one_budget(void **state)
{
    (void)state;
    disk_cache_configure(sandbox_path("c"), 20 * PIECE_COST);
    for (int child = 0; child < 4; child++)
        if (fork() == 0) {
            for (int i = 0; i < 100; i++)
                put(child * 50 + i);
            _exit(0);
        }
    for (int child = 0, status; child < 4; child++)
        assert_true(wait(&status) > 0 && status == 0);
    assert_in_range(count_pieces(), 10, 20);
    size_t hits = 0;
    for (int i = 0; i < 250; i++)
        hits += has(i);
    assert_int_equal(hits, count_pieces());
}

static void damage_is_a_miss(void **state)
{
    (void)state;
    struct error err;
    disk_cache_configure(sandbox_path("c"), MIB);
    SCOPED(buffer_free) struct buffer whole = {0};
    put(1);
    assert_ok(file_read_all(file_of("1"), MIB, &whole, &err) == 0, err);
    for (size_t at = 0; at < whole.size; at += at < 160 ? 13 : 1711) {
        whole.data[at] ^= 1;
        assert_ok(file_replace(file_of("1"), buffer_slice(&whole), &err) == 0, err);
        assert_false(has(1));
        whole.data[at] ^= 1;
        assert_ok(file_replace(file_of("1"), (struct slice){whole.data, at}, &err) == 0, err);
        assert_false(has(1));
    }
    assert_ok(file_replace(file_of("2"), buffer_slice(&whole), &err) == 0, err);
    assert_false(has(2));
    sandbox_write("c/objects/usage", "?");
    put(1);
    assert_true(has(1));
}

static void an_unusable_directory_is_a_miss(void **state)
{
    (void)state;
    sandbox_write("file", "");
    sandbox_write("elsewhere/f", "");
    sandbox_link("linked/objects", "../elsewhere");
    const char *directories[] = {NULL, sandbox_path("file/c"), sandbox_path("linked")};
    for (size_t i = 0; i < COUNT_OF(directories); i++) {
        disk_cache_configure(directories[i], MIB);
        put(1);
        assert_false(has(1));
    }
    disk_cache_configure(sandbox_path("c"), PIECE_COST - 1);
    put(1);
    assert_false(has(1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test(pieces_are_private_and_what_is_used_stays),
        sandbox_test(processes_share_one_budget),
        sandbox_test(damage_is_a_miss),
        sandbox_test(an_unusable_directory_is_a_miss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
