"""Backfills, change feeds, patches, deletes by key, update, cherry-pick and dry runs."""

import json
import os
from errno import EBUSY, EINVAL, ENOENT

import pytest

from harness.actions import (
    COLUMNS,
    action,
    append,
    create,
    do,
    keys_of,
    live_files,
    overtaken,
    refused,
    stored_files,
    summary,
)
from harness.lineage import FORMATS, lineage
from harness.machine import scale, wait_until
from harness.mounts import act, commit, head, results, rows, send, shell
from harness.orders import parquet_bytes
from harness.values import canonical, pyiceberg_rows

MODES = {"v2-copy-on-write": {}, **FORMATS}


def tuples(table, where="current"):
    return sorted((tuple(row.values()) for row in rows(table, where)), key=str)


def counts(line):
    return line["added-rows"], line["deleted-rows"]


@pytest.fixture
def table(lake):
    return create(lake.new_table(), append(1, 2, n=10), append(3, 4, region="us", n=20))


START = [(1, "eu", 10), (2, "eu", 10), (3, "us", 20), (4, "us", 20)]


@pytest.mark.parametrize("mode", MODES)
def test_every_way_to_change_rows_in_every_mode(lake, mode):
    """Rows 1 and 9 are never touched, so their file is rewritten or gets deletes."""
    table = create(lake.new_table(), append(*range(1, 10), n=0), properties=MODES[mode])
    expected = {key: (key, "eu", 0) for key in range(1, 10)}
    first_file = live_files(table)[0]["path"]

    def check(line, written, removed):
        before = lineage(table, f"snapshots/{head(table) - 1}") if "v3" in mode else {}
        replaced = {row[0] for row in written} & set(expected)
        assert counts(line) == (len(written), len(replaced) + len(removed))
        expected.update({row[0]: row for row in written})
        for key in removed:
            del expected[key]
        assert tuples(table) == sorted(expected.values(), key=str)
        assert canonical(pyiceberg_rows(lake.pyiceberg())) == canonical(rows(table))
        assert (first_file in [f["path"] for f in live_files(table)]) == ("on-read" in mode)
        now = lineage(table) if before else {}
        for key in set(before) & set(now):
            assert now[key] == ((before[key][0], head(table)) if key in replaced else before[key])

    line = do(table, "update", set={"n": 5, "region": None}, where="id in (2, 3)")
    check(line, [(2, None, 5), (3, None, 5)], [])
    feed = "op,id,region,n\nu,4,us,1\nd,5,,\nc,10,us,2\nU,4,af,3\ndelete,77,,\nc,11,,\nd,11,,\n"
    check(send(table, "op-column=op", "upsert", feed), [(4, "af", 3), (10, "us", 2)], [5])
    patch = [{"id": 6, "n": 7}, {"id": 4, "region": None}, {"id": 12, "n": 1}]
    check(send(table, "patch", "upsert", patch), [(6, "eu", 7), (4, None, 3), (12, None, 1)], [])
    check(send(table, "key=id", "delete", "7\n7\n99\n"), [], [7])
    check(send(table, "where=id=8", "overwrite", "id,n\n"), [], [8])


def test_each_action_goes_by_its_own_mode(lake):
    table = create(lake.new_table(), append(*range(9)))
    changes = {
        "update": lambda: do(table, "update", set={"n": 1}, where="id = 1"),
        "merge": lambda: send(table, "patch", "upsert", "id,n\n2,1\n"),
        "delete": lambda: send(table, "key=id", "delete", "3\n"),
    }
    for on_read in changes:
        modes = {f"write.{k}.mode": "copy-on-write" for k in changes}
        modes[f"write.{on_read}.mode"] = "merge-on-read"
        for kind, change in changes.items():
            do(table, "rollback", snapshot=1)
            do(table, "set-properties", properties=modes)
            change()
            assert ("added-delete-files" in summary(table)) == (kind == on_read)


def test_a_backfill_replaces_its_rows_whether_or_not_there_are_any(table):
    assert counts(send(table, "where=region=us", "overwrite", "5,us,1\n")) == (1, 2)
    assert counts(send(table, "where=region in (af, ap)", "overwrite", "6,af,1\n")) == (1, 0)
    assert tuples(table) == [*START[:2], (5, "us", 1), (6, "af", 1)]
    for options, content, code, words in [
        ("where=region=us", "7,us,1\n8,eu,1\n", EINVAL, 'it has region = "eu"'),
        ("where=region=us", "7,,1\n", EINVAL, "it has region = null"),
        ("where=region=eu", parquet_bytes([7]), EINVAL, "does not match"),
        ("where=nope=1", "7,us,1\n", ENOENT, "nope"),
        ("partitions", "7,us,1\n", EINVAL, "needs a partitioned table"),
        ("partitions,where=id=7", "7,us,1\n", EINVAL, "together"),
    ]:
        with pytest.raises(OSError, match=words) as failure:
            send(table, options, "overwrite", content)
        assert failure.value.errno in (code, EINVAL)
    with refused(table, EINVAL, "goes only with overwrite"):
        send(table, "where=id=7", "append", "7,us,1\n")
    assert head(table) == 3


def test_partitions_are_replaced_also_in_files_of_an_older_spec(lake):
    table = create(lake.new_table(), action("append", rows=[{"id": 1, "region": "eu"}, {"id": 2}]))
    act(table, action("set-spec", partition_by=["region"]), append(3), append(4, region="us"))
    assert counts(send(table, "partitions", "overwrite", "5,eu,\n6,af,\n")) == (2, 2)
    assert keys_of(table) == [2, 4, 5, 6]
    assert counts(send(table, "partitions", "overwrite", "7,,\n")) == (1, 1)
    assert send(table, "partitions", "overwrite", "id\n")["snapshot-id"] is None
    assert keys_of(table) == [4, 5, 6, 7]


def test_all_files_of_a_staged_backfill_are_its_input(lake):
    table = create(lake.new_table(), append(1), append(2, region="us"), partition_by=["region"])
    stage = "mkdir commit/.{0}; echo 3,eu,1 > commit/.{0}/a.csv; echo 4,us,1 > commit/.{0}/b.csv"
    shell(stage.format("x") + "; ! mv -T commit/.x commit,where=region=eu/overwrite", table)
    assert "does not match" in results(table)[-1]["error"]
    shell(stage.format("y") + "; mv -T commit/.y commit,partitions/overwrite", table)
    assert (keys_of(table), counts(results(table)[-1])) == ([3, 4], (2, 2))


@pytest.mark.parametrize("option", ["where=region={}", "partitions"])
def test_racing_backfills_conflict_only_over_the_same_rows(proxy, proxied_lake, option):
    table = create(proxied_lake.new_table(), append(1), append(2), partition_by=["region"])
    other = proxied_lake.mount("refresh=0") / "t"

    def backfill(mount, key, region):
        send(mount, option.format(region), "overwrite", f"{key},{region},0\n")

    with overtaken(proxy, lambda: do(other, "compact")):
        backfill(table, 3, "eu")
    with overtaken(proxy, lambda: backfill(other, 4, "us")):
        backfill(table, 5, "eu")
    assert keys_of(other) == [4, 5]
    for rival, region in [
        (lambda: backfill(other, 6, "eu"), "eu"),
        (lambda: backfill(other, 7, "af"), "af"),
        (lambda: act(other, append(8, region="us")), "us"),
        (lambda: do(other, "update", set={"n": 9}, where="id = 7"), "af"),
    ]:
        with overtaken(proxy, rival), pytest.raises(OSError, match="changed the rows") as failure:
            backfill(table, 99, region)
        assert failure.value.errno == EBUSY
    assert keys_of(other) == [4, 6, 7, 8]


def test_changes_by_key_or_condition_build_on_a_rivals_rows(proxy, proxied_lake):
    table = create(proxied_lake.new_table(), append(1, 2, n=0))
    other = proxied_lake.mount("refresh=0") / "t"
    with overtaken(proxy, lambda: send(other, "patch", "upsert", "id,region\n1,us\n3,af\n")):
        send(table, "patch", "upsert", "id,n\n1,5\n3,6\n")
    assert tuples(other) == [(1, "us", 5), (2, "eu", 0), (3, "af", 6)]
    with overtaken(proxy, lambda: act(other, append(4, n=0), action("delete", where="id = 2"))):
        line = do(table, "update", set={"region": "ap"}, where="n = 0")
    assert counts(line) == (1, 1)
    with overtaken(proxy, lambda: act(other, append(5, 6))):
        send(table, "op-column=op", "upsert", "op,id,n\nd,5,\nu,6,1\n")
    assert tuples(other) == [(1, "us", 5), (3, "af", 6), (4, "ap", 0), (6, None, 1)]


def test_a_key_of_the_writers_choice(lake):
    table = create(lake.new_table(), append(1, 2, n=1), append(3, n=2), append(4), primary_key=[])
    with refused(table, EINVAL, "key="):
        commit(table, "5,eu,1\n", "upsert")
    assert counts(send(table, "key=region+n", "upsert", "5,eu,1\n")) == (1, 2)
    assert counts(send(table, "key=n+region", "delete", "2,eu\n")) == (0, 1)
    assert keys_of(table) == [4, 5]
    for options, name, content, code, words in [
        ("key=n", "upsert", "6,eu,\n", EINVAL, "no value in the key column n"),
        ("key=n", "upsert", "6,eu,1\n7,eu,1\n", EINVAL, "same key twice: n = 1"),
        ("key=n+n", "upsert", "6,eu,1\n", EINVAL, "twice"),
        ("key=nope", "delete", "6\n", ENOENT, "nope"),
        ("key=id", "delete", "region\neu\n", EINVAL, "id"),
        ("key=id", "delete", "4\nx\n", EINVAL, "line 2"),
    ]:
        with refused(table, code, words):
            send(table, options, name, content)
    shell("cat current/where/id=4/rows.csv > commit,key=id/delete", table)
    send(table, "key=id", "delete", parquet_bytes([5]))
    assert keys_of(table) == []


def test_the_changes_of_one_key_add_up_in_a_feed_of_patches(table):
    feed = [
        {"op": "u", "id": 1, "n": 1},
        {"op": "u", "id": 1, "region": "af"},
        {"op": "d", "id": 2},
        {"op": "c", "id": 2, "n": 2},
        {"op": "u", "id": 3, "n": 3},
        {"op": "d", "id": 3},
    ]
    send(table, "patch,op-column=op", "upsert", feed)
    assert tuples(table) == [(1, "af", 1), (2, None, 2), (4, "us", 20)]
    send(table, "patch", "upsert", parquet_bytes([4]))
    assert tuples(table)[-1][::2] == (4, 20)
    act(table, action("upsert", rows=[{"id": 1, "n": 8}]), patch=True)
    send(table, "evolve,patch,op-column=op", "upsert", [{"op": "u", "id": 2, "new": "x"}])
    assert tuples(table)[:2] == [(1, "af", 8, None), (2, None, 2, "x")]


def test_bad_feeds_and_patches_change_nothing(lake):
    columns = [COLUMNS[0], {**COLUMNS[1], "required": True}, COLUMNS[2]]
    table = create(lake.new_table(), append(1), columns=columns)
    for options, content, words in [
        ("op-column=op", "op,id,region\nu,1,us\nx,2,us\n", "row 2 has"),
        ("op-column=op", "id,region\n1,us\n", "op"),
        ("op-column=op", "op,id\nu,1\n", "required column region"),
        ("op-column=op", "op,region\nd,eu\n", "id"),
        ("op-column=n", "n,id\nd,1\n", "the table has such a column"),
        ("patch", "id,n\n2,1\n", "id = 2 has no value in the required column region"),
        ("patch", "n\n2\n", "id"),
        ("patch", "id,n\n1,1\n1,2\n", "same key twice"),
    ]:
        with refused(table, EINVAL, words):
            send(table, options, "upsert", content)
    send(table, "patch", "upsert", "id,n\n1,5\n")
    assert tuples(table) == [(1, "eu", 5)]


def test_the_last_row_of_a_key_wins_across_batches(table):
    """At full size the patch does not fit in memory at once."""
    count, keys = scale(30_000, 3_000_000), scale(7_000, 2_000_000)
    feed = "".join(f"{'d' if i % 5 == 0 else 'u'},{i % keys + 5},{i}\n" for i in range(count))
    last = {i % keys + 5: i for i in range(count)}
    for options in ("op-column=op", "op-column=op,patch"):
        send(table, options, "upsert", "op,id,n\n" + feed)
        found = {row["id"]: row["n"] for row in rows(table) if row["id"] > 4}
        assert found == {key: i for key, i in last.items() if i % 5}


def test_update_sets_nested_fields_and_moves_rows_between_partitions(lake):
    zip_code = {"id": 11, "name": "zip", "type": "int", "required": True}
    town = {"id": 12, "name": "town", "type": "string", "required": False}
    tags = {"type": "list", "element-id": 13, "element": "string", "element-required": False}
    columns = [
        *COLUMNS[:2],
        {"name": "place", "type": {"type": "struct", "fields": [zip_code, town]}},
        {"name": "tags", "type": tags},
    ]
    table = create(lake.new_table(), columns=columns, partition_by=["region"])
    act(table, append(1, place={"zip": 1, "town": "a"}), append(2))
    do(table, "update", set={"place.zip": 7, "tags": ["x"], "region": "us"}, where="id > 0")
    assert tuples(table) == [
        (1, "us", {"zip": 7, "town": "a"}, ["x"]),
        (2, "us", {"zip": 7, "town": None}, ["x"]),
    ]
    assert {f["partition"]["region"] for f in live_files(table)} == {"us"}
    do(table, "update", set={"place": None}, where="id = 2")
    for values, code, words in [
        ({"place.town": "b"}, EINVAL, "required field zip"),
        ({"id": None}, EINVAL, "id"),
        ({"id": "x"}, EINVAL, "id"),
        ({"tags.element": "y"}, EINVAL, "inside a list"),
        ({"place": None, "place.zip": 1}, EINVAL, "overlap"),
        ({"nope": 1}, ENOENT, "nope"),
        ({}, EINVAL, "empty"),
    ]:
        with refused(table, code, words):
            do(table, "update", set=values, where="id > 0")
    assert do(table, "update", set={"region": "af"}, where="id = 9")["snapshot-id"] is None


def test_a_dry_run_counts_and_leaves_no_trace(lake, table):
    def document(*actions):
        return json.dumps({"actions": actions})

    act(table, append(5))
    before = stored_files(lake.path)
    wipe = action("expire-snapshots", older_than="0s-ago", retain_last=1)
    for options, name, content, expected in [
        ("id=a,dry-run", "append", "6,eu,1\n", (1, 0)),
        ("dry-run,bad-rows=1", "append", "6,eu,1\nx,eu,1\n", (1, 0)),
        ("dry-run", "overwrite", "6,eu,1\n", (1, 5)),
        ("dry-run,where=region=us", "overwrite", "6,us,1\n", (1, 2)),
        ("dry-run", "upsert", "1,eu,1\n6,eu,1\n", (2, 1)),
        ("dry-run,patch", "upsert", "id,n\n1,1\n", (1, 1)),
        ("dry-run", "delete", "1\n3\n", (0, 2)),
        ("dry-run", "a.json", document(append(6), action("delete", where="id > 3")), (1, 3)),
        ("dry-run", "a.json", document(action("compact"), wipe), (0, 0)),
        ("dry-run", "rollback", "1\n", (None, None)),
    ]:
        line = send(table, options, name, content)
        assert (counts(line), line["dry-run"], line["snapshot-id"]) == (expected, True, None), name
    assert counts(do(table, "delete", where="n = 10", dry_run=True)) == (0, 2)
    assert counts(do(table, "update", set={"n": 1}, where="id > 1", dry_run=True)) == (4, 4)
    with refused(table, EINVAL, "same key twice"):
        send(table, "dry-run", "upsert", "1,eu,1\n1,eu,2\n")
    wait_until(lambda: stored_files(lake.path) == before, "the files of the dry runs to go")
    assert os.listdir(table / "commit/failed") == []
    assert send(table, "id=a", "append", "7,eu,1\n")["status"] == "committed"


def test_a_dry_run_of_a_kept_input_keeps_it(table):
    with refused(table, EINVAL):
        commit(table, "1,eu,1\n1,eu,2\n", "upsert")
    entry, _reason = sorted(os.listdir(table / "commit/failed"))
    os.rename(table / "commit/failed" / entry, table / "commit,dry-run/append")
    assert counts(results(table)[-1]) == (2, 0)
    assert (table / "commit/failed" / entry).exists()


@pytest.mark.parametrize("mode", ["v2-copy-on-write", "v2-merge-on-read"])
def test_results_count_the_rows_that_changed_and_not_those_that_moved(lake, mode):
    table = create(lake.new_table("t", "journal"), append(*range(10)), properties=MODES[mode])
    assert counts(do(table, "delete", where="id < 3")) == (0, 3)
    assert counts(do(table, "revert", snapshot=2)) == (3, 0)
    assert counts(do(table, "upsert", rows=[{"id": 1}, {"id": 11}])) == (2, 1)
    line = do(table, "append", rows=[{"id": 12}])
    assert (line["status"], counts(line)) == ("journaled", (1, 0))
    assert counts(do(table, "revert", snapshot=head(table))) == (0, 1)
    assert counts(do(table, "compact")) == (0, 0)
    assert counts(do(table, "delete", where="id = 5")) == (0, 1)
    assert counts(do(table, "truncate")) == (0, 10)


@pytest.mark.parametrize("mode", ["v2-copy-on-write", "v3-merge-on-read"])
def test_a_branch_is_published_past_later_commits(lake, mode):
    table = create(lake.new_table(), append(1, 2), append(3), properties=MODES[mode])
    do(table, "set-ref", name="audit", type="branch")
    send(table, "branch=audit,id=load", "append", "4,eu,1\n")
    act(table, action("update", set={"n": 7}, where="id = 1"), branch="audit")
    act(table, append(5))
    with refused(table, EBUSY):
        do(table, "fast-forward", to="audit")
    line = do(table, "cherry-pick", **{"from": "audit"})
    assert (line["snapshot-id"], counts(line)) == (5, (2, 1))
    assert (keys_of(table), tuples(table)[0]) == ([1, 2, 3, 4, 5], (1, "eu", 7))
    if "v3" in mode:
        assert lineage(table)[1] == (lineage(table, "snapshots/1")[1][0], 5)
    assert send(table, "id=load", "append", "4,eu,1\n")["status"] == "duplicate"
    for source in ("audit", 2, 4):
        with refused(table, EBUSY, "already has"):
            do(table, "cherry-pick", **{"from": source})
    act(table, append(6), branch="audit")
    assert counts(do(table, "cherry-pick", **{"from": "audit"})) == (1, 0)
    act(table, action("delete", where="id = 3"), branch="audit")
    do(table, "update", set={"n": 1}, where="id = 3")
    with refused(table, EBUSY, "touched"):
        do(table, "cherry-pick", **{"from": "audit"})
    do(table, "drop-ref", name="audit")
    do(table, "expire-snapshots", older_than="0s-ago", retain_last=1)
    assert sorted(row["id"] for row in pyiceberg_rows(lake.pyiceberg())) == [1, 2, 3, 4, 5, 6]


def test_one_snapshot_is_picked_back_after_a_rollback(table):
    act(table, append(5))
    act(table, append(6))
    do(table, "rollback", snapshot=1)
    do(table, "cherry-pick", **{"from": 3})
    assert keys_of(table) == [1, 2, 3, 4, 6]
    do(table, "revert", snapshot=head(table))
    do(table, "cherry-pick", **{"from": 3})
    assert keys_of(table) == [1, 2, 3, 4, 6]
    with refused(table, ENOENT):
        do(table, "cherry-pick", **{"from": "nope"})
