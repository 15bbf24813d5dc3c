#include "tests/unit/support/check.h"

#include <openssl/evp.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/cancel.h"
#include "base/descriptors.h"
#include "base/digest.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/map.h"
#include "base/metrics.h"
#include "base/moment.h"
#include "base/pool.h"
#include "base/spool.h"

static void a_long_context_does_not_push_out_the_cause(void **state)
{
    (void)state;
    struct error err;
    error_fill(&err, EIO, "the cause");
    error_prepend(&err, "%0*d", 3000, 0);
    assert_true(text_ends_with(err.message, "...: the cause"));
    assert_int_equal(err.code, EIO);
}

static void integers_parse_to_their_limits(void **state)
{
    (void)state;
    int64_t number;
    assert_true(slice_to_int64(SLICE("-9223372036854775808"), &number) && number == INT64_MIN);
    assert_true(slice_to_int64(SLICE("9223372036854775807"), &number) && number == INT64_MAX);
    const char *bad[] = {"", "-", "9223372036854775808", "-9223372036854775809", "1 ", "+1", "1.0"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(slice_to_int64(slice_of(bad[i]), &number));
}

static void utf8_takes_every_character_and_nothing_else(void **state)
{
    (void)state;
    for (uint32_t code_point = 0; code_point <= 0x10ffff; code_point++) {
        char bytes[4];
        uint32_t decoded;
        size_t length = utf8_encode(code_point, bytes);
        bool surrogate = code_point >= 0xd800 && code_point < 0xe000;
        assert_int_equal(utf8_valid_prefix((struct slice){bytes, length}), surrogate ? 0 : length);
        assert_int_equal(utf8_decode(bytes, &decoded), length);
        assert_int_equal(decoded, code_point);
    }
    const char *bad[] = {"\x80",     "\xc0\x80", "\xe0\x9f\xbf", "\xf4\x90\x80\x80",
                         "\xe2\x82", "\xff"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(utf8_valid_prefix(slice_of(bad[i])), 0);
    assert_true(slice_is(utf8_truncate(SLICE("größe"), 3), "grö"));
    assert_true(utf8_equal_ignoring_case(SLICE("GRÖßE"), SLICE("größe")));
    assert_false(utf8_equal_ignoring_case(SLICE("größe"), SLICE("grüße")));
}

static void a_map_agrees_with_an_array(void **state)
{
    (void)state;
    enum { KEYS = 500 };
    uint32_t keys[KEYS];
    const void *model[KEYS] = {0};
    SCOPED(map_free) struct map map = {0};
    uint64_t seed = 1;
    for (int step = 0; step < 50000; step++) {
        size_t i = next_random(&seed) % KEYS;
        keys[i] = i;
        struct slice key = {(const char *)&keys[i], sizeof(keys[i])};
        assert_ptr_equal(map_get(&map, key), model[i]);
        bool removes = next_random(&seed) % 2;
        assert_ptr_equal(removes ? map_remove(&map, key) : map_put(&map, key, &keys[i]), model[i]);
        model[i] = removes ? NULL : &keys[i];
    }
}

static void an_arena_aligns_after_text(void **state)
{
    (void)state;
    SCOPED(arena_free) struct arena arena = {0};
    for (size_t size = 0; size < 3000; size += 7) {
        const char *text = arena_strdup(&arena, "odd");
        char *memory = arena_alloc(&arena, size, 1);
        assert_int_equal((uintptr_t)memory % _Alignof(max_align_t), 0);
        memset(memory, 1, size);
        assert_string_equal(text, "odd");
    }
}

static void the_calendar_counts_every_day(void **state)
{
    (void)state;
    struct civil_date date = {-401, 1, 1};
    for (int64_t days = days_from_civil(date); date.year < 2500; days++) {
        struct civil_date found = civil_from_days(days);
        assert_true(found.year == date.year && found.month == date.month && found.day == date.day);
        assert_int_equal(days_from_civil(date), days);
        date.day++;
        if (!civil_date_exists(date))
            date = (struct civil_date){date.year + (date.month == 12), date.month % 12 + 1, 1};
    }
    assert_int_equal(days_from_civil((struct civil_date){2017, 11, 16}), 17486);
}

static void times_parse_as_people_type_them(void **state)
{
    (void)state;
    const int64_t now_ms = 1796083200000;
    const char *cases[][2] = {
        {"2026", "2026-01-01T00:00:00.000Z"},
        {"2026-12", "2026-12-01T00:00:00.000Z"},
        {"2026-12-02 08", "2026-12-02T08:00:00.000Z"},
        {"2026-12-02T08:30:15.25Z", "2026-12-02T08:30:15.250Z"},
        {"2026-12-02T08:30:15.123456+01:00", "2026-12-02T07:30:15.123Z"},
        {"2026-12-02 08:30 -0530", "2026-12-02T14:00:00.000Z"},
        {"0011-03-05", "0011-03-05T00:00:00.000Z"},
        {"1969-12-31T23:59:59.999", "1969-12-31T23:59:59.999Z"},
        {"1796083200", "2026-12-01T00:00:00.000Z"},
        {"1796083200001", "2026-12-01T00:00:00.001Z"},
        {"90m-ago", "2026-11-30T22:30:00.000Z"},
    };
    struct error err;
    int64_t time_ms;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(buffer_free) struct buffer text = {0};
        assert_ok(time_parse(slice_of(cases[i][0]), now_ms, &time_ms, &err) == 0, err);
        time_format(&text, time_ms);
        assert_string_equal(buffer_text(&text), cases[i][1]);
    }
    const char *bad[] = {
        "",      "2026-02-29", "2026-13",    "2026-12-02T24",          "2026-12-02T",
        "m-ago", "5w-ago",     "03/04/2026", "99999999999999999d-ago", "20261201",
        "-5"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_error(time_parse(slice_of(bad[i]), now_ms, &time_ms, &err) < 0, err, EINVAL, "no");
}

static int add_index(void *sum, size_t index, struct error *err)
{
    (void)err;
    atomic_fetch_add((atomic_size_t *)sum, index);
    return 0;
}

static int add_indexes(void *sum, size_t index, struct error *err)
{
    (void)index;
    return pool_for_each(POOL_CPU, 100, add_index, sum, err);
}

static int fail_from_seven(void *context, size_t index, struct error *err)
{
    (void)context;
    return index < 7 ? 0 : error_set(err, EIO, "index %zu.", index);
}

static int sleep_long(void *context, struct error *err)
{
    (void)context;
    return cancel_sleep_ms(600000, err);
}

static void the_pool_nests_fails_in_order_and_cancels(void **state)
{
    (void)state;
    struct error err;
    atomic_size_t sum = 0;
    assert_ok(pool_for_each(POOL_CPU, 50, add_indexes, &sum, &err) == 0, err);
    assert_int_equal(sum, 50 * 4950);
    assert_error(pool_for_each(POOL_IO, 1000, fail_from_seven, NULL, &err) < 0, err, EIO,
                 "index 7.");
    assert_ok(loop_finish(loop_start(POOL_CPU, 3, add_indexes, &sum), &err) == 0, err);
    assert_int_equal(sum, 53 * 4950);
    assert_error(loop_finish(loop_start(POOL_CPU, 1000, fail_from_seven, NULL), &err) < 0, err, EIO,
                 "index 7.");

    struct cancel_token token = {0};
    cancel_enter(&token);
    struct task *task = task_start(POOL_IO, sleep_long, NULL);
    cancel_enter(NULL);
    cancel_request(&token);
    assert_error(task_finish(task, &err) < 0, err, EINTR, "interrupted");
}

static void a_spool_keeps_its_bytes_when_it_moves_to_a_file(void **state)
{
    (void)state;
    struct error err;
    AUTO(spool_unref) struct spool *spool = spool_new();
    assert_ok(spool_write(spool, 2, SLICE("ab"), &err) == 0, err);
    assert_ok(spool_write(spool, 3 * MIB, SLICE("z"), &err) == 0, err);
    SCOPED(buffer_free) struct buffer all = {0};
    assert_ok(spool_send(spool, sink_to_buffer(&all), &err) == 0, err);
    assert_int_equal(all.size, 3 * MIB + 1);
    assert_memory_equal(all.data, "\0\0ab\0", 5);
    assert_int_equal(all.data[3 * MIB], 'z');
    assert_error(spool_read(spool, 3 * MIB, all.data, 2, &err) < 0, err, EIO, "ends early");
}

static void an_evicted_spool_reads_back_whole(void **state)
{
    (void)state;
    enum { WORDS = 100000, PIECES = 40 };
    struct error err;
    AUTO(spool_unref) struct spool *spool = spool_new();
    SCOPED(buffer_free) struct buffer written = {0}, read = {0};
    uint64_t seed = 1;
    for (int piece = 0; piece < PIECES; piece++) {
        size_t start = written.size;
        for (int word = 0; word < WORDS; word++)
            buffer_add(&written, &(uint64_t){next_random(&seed)}, sizeof(uint64_t));
        struct slice bytes = slice_after(buffer_slice(&written), start);
        assert_ok(spool_write(spool, (int64_t)start, bytes, &err) == 0, err);
        spool_evict(spool, 3 << 20);
    }
    assert_ok(spool_send(spool, sink_to_buffer(&read), &err) == 0, err);
    assert_true(slice_equal(buffer_slice(&read), buffer_slice(&written)));
}

struct spool_follower {
    struct spool *spool;
    const struct buffer *written;
    uint64_t seed;
};

static int read_back_anywhere(void *context, struct slice bytes, struct error *err)
{
    struct spool_follower *follower = context;
    size_t size = follower->written->size;
    assert_int_equal(spool_size(follower->spool), size);
    AUTO(free) char *found = mem_alloc(size);
    for (int i = 0; i < 8; i++) {
        size_t start = size - 1 - next_random(&follower->seed) % MIN(size, 2 * bytes.size);
        size_t length = next_random(&follower->seed) % (size - start + 1);
        assert_ok(spool_read(follower->spool, (int64_t)start, found, length, err) == 0, *err);
        assert_memory_equal(found, follower->written->data + start, length);
    }
    return error_set(err, EINVAL, "a bad row");
}

static void bytes_on_their_way_to_a_spool_can_be_read_and_outlast_a_refusal(void **state)
{
    (void)state;
    struct error err;
    AUTO(spool_unref) struct spool *spool = spool_new();
    SCOPED(buffer_free) struct buffer written = {0}, read = {0};
    struct spool_follower follower = {spool, &written, 1};
    for (int piece = 0; piece < 20; piece++) {
        size_t start = written.size;
        for (uint64_t words = 1 + next_random(&follower.seed) % 50000; words; words--)
            buffer_add(&written, &(uint64_t){next_random(&follower.seed)}, sizeof(uint64_t));
        struct slice bytes = slice_after(buffer_slice(&written), start);
        struct sink reader = {read_back_anywhere, &follower};
        assert_error(spool_append_beside(spool, bytes, reader, &err) < 0, err, EINVAL, "a bad row");
    }
    assert_ok(spool_send(spool, sink_to_buffer(&read), &err) == 0, err);
    assert_true(slice_equal(buffer_slice(&read), buffer_slice(&written)));
}

static void digests_match_the_published_values(void **state)
{
    (void)state;
    assert_string_equal(sha256_of(SLICE("abc")).text,
                        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert_int_equal(crc32_add(crc32_add(0, SLICE("1234")), SLICE("56789")), 0xcbf43926);
}

static bool can_digest(void)
{
    unsigned char digest[EVP_MAX_MD_SIZE];
    return EVP_Digest("abc", 3, digest, NULL, EVP_sha256(), NULL);
}

static void exit_with_verdict(void)
{
    _exit(can_digest() ? 0 : 1);
}

/* A handler that is registered before OpenSSL's first use runs after any of OpenSSL's own. */
static void openssl_outlasts_exit_for_the_threads_that_still_run(void **state)
{
    (void)state;
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        if (atexit(exit_with_verdict) != 0 || !can_digest())
            _exit(2);
        exit(3);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void metrics_are_prometheus_text(void **state)
{
    (void)state;
    metrics_add("b_total{kind=\"y\"}", 2);
    metrics_add("a", -1);
    metrics_add("b_total{kind=\"x\"}", 1);
    SCOPED(buffer_free) struct buffer text = {0};
    metrics_write(&text);
    assert_string_equal(buffer_text(&text), "# TYPE a gauge\na -1\n# TYPE b_total counter\n"
                                            "b_total{kind=\"x\"} 1\nb_total{kind=\"y\"} 2\n");
}

static void a_logged_name_cannot_forge_a_line(void **state)
{
    (void)state;
    log_warning("table %s", "a\nb");
    log_warning("table %s", "a\nb");
    SCOPED(buffer_free) struct buffer text = {0};
    log_write_recent(&text);
    assert_string_equal(strchr(buffer_text(&text), '\t'), "\ttable a?b\n");
}

static void a_low_free_descriptor_does_not_hide_a_shortage(void **state)
{
    (void)state;
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){80, before.rlim_max});
    assert_false(descriptors_are_scarce());
    int opened[80], count = 0;
    while ((opened[count] = dup(STDERR_FILENO)) >= 0)
        count++;
    for (int i = 0; i < count; i++) {
        assert_true(i > 7 || descriptors_are_scarce());
        assert_int_equal(descriptors_check(DESCRIPTORS_FOR_COMMIT, &(struct error){0}), -(i < 8));
        close(opened[i]);
    }
    assert_false(descriptors_are_scarce());
    setrlimit(RLIMIT_NOFILE, &before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(openssl_outlasts_exit_for_the_threads_that_still_run), /* before threads */
        cmocka_unit_test(a_long_context_does_not_push_out_the_cause),
        cmocka_unit_test(integers_parse_to_their_limits),
        cmocka_unit_test(utf8_takes_every_character_and_nothing_else),
        cmocka_unit_test(a_map_agrees_with_an_array),
        cmocka_unit_test(an_arena_aligns_after_text),
        cmocka_unit_test(the_calendar_counts_every_day),
        cmocka_unit_test(times_parse_as_people_type_them),
        cmocka_unit_test(the_pool_nests_fails_in_order_and_cancels),
        cmocka_unit_test(a_spool_keeps_its_bytes_when_it_moves_to_a_file),
        cmocka_unit_test(a_low_free_descriptor_does_not_hide_a_shortage),
        cmocka_unit_test(bytes_on_their_way_to_a_spool_can_be_read_and_outlast_a_refusal),
        cmocka_unit_test(an_evicted_spool_reads_back_whole),
        cmocka_unit_test(digests_match_the_published_values),
        cmocka_unit_test(metrics_are_prometheus_text),
        cmocka_unit_test(a_logged_name_cannot_forge_a_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
