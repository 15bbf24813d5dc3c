/* Commits by path, against rivals that act at the worst moment. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/metrics.h"
#include "base/pool.h"
#include "catalog/open/open.h"
#include "catalog/path/path.h"
#include "catalog/table.h"
#include "store/backend.h"
#include "tests/unit/support/edits.h"
#include "tests/unit/support/sandbox.h"

#define LISTINGS "bergfs_store_requests_total{store=\"local\",kind=\"list\"}"
#define FILE_OF(number) "t/metadata/v" #number ".metadata.json"

/* A process with one table, `t`. */
struct writer {
    struct catalog *catalog;
    struct table *table;
};

static struct writer writer_open(int64_t refresh_ms)
{
    struct error err;
    struct catalog *catalog = catalog_open(sandbox_path(""), NULL, &err);
    assert_ok(catalog, err);
    mkdir(sandbox_path("t"), 0777);
    struct strings name = {.items = (char *[]){"t"}, .count = 1};
    return (struct writer){catalog, table_new(catalog, &name, refresh_ms)};
}

static void writer_close(struct writer *writer)
{
    table_free(writer->table);
    catalog_close(writer->catalog);
}

struct change {
    const char *kept_versions; /* turns on the deletion of old files */
    const char *codec;
    bool no_snapshot, expire;
};

static struct edit *make_edit(const struct table_version *base, struct change change)
{
    struct edit *edit = base->metadata ? edit_begin(base->metadata)
                                       : edit_of_new_table(base->staged_uuid, base->location);
    const struct metadata *view = edit_view(edit);
    snapshot_id parent = view->current ? view->current->id : NO_SNAPSHOT;
    struct error err;
    if (!change.no_snapshot)
        edit_append(edit, view->last_sequence_number + 1, parent, clock_now_ms());
    if (change.expire)
        assert_ok(edit_remove_snapshots(edit, &parent, 1, &err) == 0, err);
    if (change.codec)
        edit_set_property(edit, "write.metadata.compression-codec", change.codec);
    if (change.kept_versions) {
        edit_set_property(edit, "write.metadata.delete-after-commit.enabled", "true");
        edit_set_property(edit, PROPERTY_PREVIOUS_VERSIONS, change.kept_versions);
    }
    return edit;
}

static enum publish_outcome try_commit(struct writer *writer, struct change change)
{
    struct error err;
    AUTO(table_version_unref)
    const struct table_version *base = table_commit_base(writer->table, &err);
    assert_ok(base, err);
    AUTO(edit_free) struct edit *edit = make_edit(base, change);
    AUTO(table_version_unref) const struct table_version *committed = NULL;
    return table_commit(writer->table, base, edit, NULL, &committed, &err);
}

static void commit_elsewhere(int count, struct change change)
{
    SCOPED(writer_close) struct writer writer = writer_open(0);
    for (int i = 0; i < count; i++)
        assert_int_equal(try_commit(&writer, change), PUBLISH_DONE);
}

static int64_t number_seen_by(struct writer *writer)
{
    struct error err;
    AUTO(table_version_unref)
    const struct table_version *version = table_current(writer->table, &err);
    assert_ok(version, err);
    return version->number;
}

static int64_t newest_number(void)
{
    SCOPED(writer_close) struct writer reader = writer_open(0);
    return number_seen_by(&reader);
}

/* Rivals act just before, or just after, the writer's file is created. */
static struct {
    struct store_ops ops;
    const struct store_ops *real;
    void (*before)(void), (*after)(void);
} stall;

static enum publish_outcome stalled_publish(struct store *store, const char *path,
                                            struct slice bytes, const struct strings *unsynced,
                                            struct error *err)
{
    store->ops = stall.real;
    if (stall.before)
        stall.before();
    enum publish_outcome outcome = store->ops->publish(store, path, bytes, unsynced, err);
    if (stall.after)
        stall.after();
    return outcome;
}

static enum publish_outcome commit_stalled(struct change change, void (*before)(void),
                                           void (*after)(void))
{
    SCOPED(writer_close) struct writer writer = writer_open(0);
    struct store *store = ((struct path_catalog *)writer.catalog)->store;
    stall.real = store->ops;
    stall.ops = *store->ops;
    stall.ops.publish = stalled_publish;
    stall.before = before;
    stall.after = after;
    store->ops = &stall.ops;
    return try_commit(&writer, change);
}

static const struct change keep_three = {.kept_versions = "3"};

static void many_commits_pass(void)
{
    commit_elsewhere(200, keep_three);
}

static void two_commits_pass(void)
{
    commit_elsewhere(2, keep_three);
}

static void history_is_expired(void)
{
    commit_elsewhere(10, (struct change){.expire = true});
}

static void a_stalled_writer_does_not_win_a_deleted_name(void **state)
{
    (void)state;
    commit_elsewhere(6, keep_three);
    assert_int_equal(commit_stalled(keep_three, many_commits_pass, NULL), PUBLISH_LOST);
    assert_false(sandbox_has(FILE_OF(7)));
    assert_false(sandbox_has(FILE_OF(202)));
    assert_true(sandbox_has(FILE_OF(203)));
    assert_int_equal(newest_number(), 206);
}

static void a_stalled_creator_does_not_win_a_deleted_name(void **state)
{
    (void)state;
    assert_int_equal(commit_stalled(keep_three, many_commits_pass, NULL), PUBLISH_LOST);
    assert_false(sandbox_has(FILE_OF(1)));
}

static void a_writer_that_stalls_after_winning_is_told_so(void **state)
{
    (void)state;
    assert_int_equal(commit_stalled(keep_three, NULL, two_commits_pass), PUBLISH_DONE);
    assert_int_equal(commit_stalled(keep_three, NULL, many_commits_pass), PUBLISH_DONE);
    assert_int_equal(commit_stalled((struct change){.no_snapshot = true}, NULL, two_commits_pass),
                     PUBLISH_DONE);
    SCOPED(writer_close) struct writer reader = writer_open(0);
    int64_t listings = metrics_get(LISTINGS);
    assert_int_equal(number_seen_by(&reader), 207);
    assert_int_equal(metrics_get(LISTINGS), listings); /* so it did not set the hint back */
}

static void what_history_cannot_tell_is_unknown(void **state)
{
    (void)state;
    commit_elsewhere(2, keep_three);
    assert_int_equal(commit_stalled(keep_three, history_is_expired, NULL), PUBLISH_UNKNOWN);
    assert_int_equal(commit_stalled(keep_three, NULL, history_is_expired), PUBLISH_UNKNOWN);
    assert_int_equal(newest_number(), 23);
}

/* Another stalled writer has put its own v6 where our base was, and died. */
static void the_base_is_replaced_too(void)
{
    assert_int_equal(link(sandbox_path(FILE_OF(5)), sandbox_path("other")), 0);
    many_commits_pass();
    assert_int_equal(rename(sandbox_path("other"), sandbox_path(FILE_OF(6))), 0);
    sandbox_write("t/metadata/" HINT_NAME, "6");
}

static void a_recreated_base_proves_nothing(void **state)
{
    (void)state;
    commit_elsewhere(6, keep_three);
    SCOPED(writer_close) struct writer reader = writer_open(0);
    assert_int_equal(number_seen_by(&reader), 6);
    assert_int_equal(commit_stalled(keep_three, the_base_is_replaced_too, NULL), PUBLISH_LOST);
    assert_int_equal(number_seen_by(&reader), 206);
    assert_int_equal(newest_number(), 206);
}

static void files_older_than_the_log_go_first(void **state)
{
    (void)state;
    commit_elsewhere(8, keep_three);
    sandbox_write(FILE_OF(4), "left by a writer that crashed before deleting it");
    commit_elsewhere(1, keep_three);
    assert_false(sandbox_has(FILE_OF(4)));
    assert_false(sandbox_has(FILE_OF(5)));
    assert_true(sandbox_has(FILE_OF(6)));
}

static void a_gzip_commit_passes(void)
{
    commit_elsewhere(1, (struct change){.codec = "gzip"});
}

static void a_rival_with_another_spelling_wins(void **state)
{
    (void)state;
    commit_elsewhere(1, (struct change){0});
    assert_int_equal(commit_stalled((struct change){0}, a_gzip_commit_passes, NULL), PUBLISH_LOST);
    assert_false(sandbox_has(FILE_OF(2)));
    commit_elsewhere(1, (struct change){0});
    assert_true(sandbox_has("t/metadata/v3.gz.metadata.json"));
    assert_int_equal(newest_number(), 3);
}

static void the_base_is_touched(void)
{
    struct timespec times[] = {{.tv_sec = 1}, {.tv_sec = 1}};
    assert_int_equal(utimensat(AT_FDCWD, sandbox_path(FILE_OF(1)), times, 0), 0);
    sandbox_write("t/metadata/" HINT_NAME, "99");
}

static void a_touched_base_and_a_wrong_hint_do_not_stop_a_commit(void **state)
{
    (void)state;
    commit_elsewhere(1, (struct change){0});
    assert_int_equal(commit_stalled((struct change){0}, the_base_is_touched, NULL), PUBLISH_DONE);
    assert_int_equal(newest_number(), 2);
}

static void a_version_is_kept_until_it_is_stale(void **state)
{
    (void)state;
    SCOPED(writer_close) struct writer patient = writer_open((int64_t)3600 * 1000);
    assert_int_equal(try_commit(&patient, keep_three), PUBLISH_DONE);
    commit_elsewhere(1, keep_three);
    assert_int_equal(number_seen_by(&patient), 1);
    assert_int_equal(try_commit(&patient, keep_three), PUBLISH_LOST);
    assert_int_equal(number_seen_by(&patient), 2);
    table_unload(patient.table);
    assert_null(table_known(patient.table));
    assert_int_equal(number_seen_by(&patient), 2);
}

static void a_table_may_be_dropped_and_made_again(void **state)
{
    (void)state;
    SCOPED(writer_close) struct writer old = writer_open((int64_t)3600 * 1000);
    for (int i = 0; i < 3; i++)
        assert_int_equal(try_commit(&old, keep_three), PUBLISH_DONE);
    assert_int_equal(rename(sandbox_path("t"), sandbox_path("dropped")), 0);
    commit_elsewhere(2, keep_three);
    assert_int_equal(try_commit(&old, keep_three), PUBLISH_LOST);
    assert_int_equal(number_seen_by(&old), 2);

    assert_int_equal(rename(sandbox_path("t"), sandbox_path("dropped-too")), 0);
    struct error err;
    assert_error(!table_reload(old.table, &err), err, ENOENT, "no Iceberg metadata");
    assert_null(table_known(old.table));
}

#define RACERS 8
#define WINS_EACH 40

struct race {
    struct writer writers[RACERS / 2];
};

static int run_racer(void *context, size_t index, struct error *err)
{
    struct race *race = context;
    struct table *table = race->writers[index / 2].table;
    int64_t last_seen = 0;
    for (int wins = 0; wins < WINS_EACH;) {
        AUTO(table_version_unref) const struct table_version *base = table_commit_base(table, err);
        if (!base)
            return -1;
        AUTO(edit_free) struct edit *edit = make_edit(base, (struct change){.kept_versions = "1"});
        AUTO(table_version_unref) const struct table_version *committed = NULL;
        enum publish_outcome outcome = table_commit(table, base, edit, NULL, &committed, err);
        if (outcome == PUBLISH_FAILED || outcome == PUBLISH_UNKNOWN)
            return -1;
        if (base->number < last_seen)
            return error_set(err, EIO, "the table went back");
        last_seen = committed ? committed->number : base->number;
        wins += outcome == PUBLISH_DONE;
    }
    return 0;
}

static void racers_that_keep_one_old_file_lose_nothing(void **state)
{
    (void)state;
    commit_elsewhere(1, keep_three);
    struct race race = {0};
    for (size_t i = 0; i < COUNT_OF(race.writers); i++)
        race.writers[i] = writer_open((int64_t)i);
    struct error err;
    assert_ok(pool_for_each(POOL_IO, RACERS, run_racer, &race, &err) == 0, err);
    assert_int_equal(newest_number(), 1 + RACERS * WINS_EACH);
    for (size_t i = 0; i < COUNT_OF(race.writers); i++)
        writer_close(&race.writers[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test(a_stalled_writer_does_not_win_a_deleted_name),
        sandbox_test(a_stalled_creator_does_not_win_a_deleted_name),
        sandbox_test(a_writer_that_stalls_after_winning_is_told_so),
        sandbox_test(what_history_cannot_tell_is_unknown),
        sandbox_test(a_recreated_base_proves_nothing),
        sandbox_test(files_older_than_the_log_go_first),
        sandbox_test(a_rival_with_another_spelling_wins),
        sandbox_test(a_touched_base_and_a_wrong_hint_do_not_stop_a_commit),
        sandbox_test(a_version_is_kept_until_it_is_stale),
        sandbox_test(a_table_may_be_dropped_and_made_again),
        sandbox_test(racers_that_keep_one_old_file_lose_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
