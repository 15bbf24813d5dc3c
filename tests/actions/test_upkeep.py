"""expire-snapshots, remove-orphans, compact, and what keeps commits cheap."""

import itertools
import os
import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from errno import EBUSY, EINVAL, ENOENT

import pytest

from harness.actions import (
    action,
    append,
    backdate,
    create,
    do,
    document,
    keys_of,
    live_files,
    metadata,
    refs,
    refused,
    stored_files,
    summary,
)
from harness.machine import scale, wait_until
from harness.mounts import act, commit, head, results, rows, snapshot_ids


def data_files(lake):
    return {name for name in stored_files(lake.path / "t") if name.startswith("data/")}


def manifests(table):
    with open(
        document(table, "snapshot.json")["manifest-list"].removeprefix("file://"), "rb"
    ) as file:
        return list(pytest.importorskip("fastavro").reader(file))


@pytest.fixture
def table(lake):
    """Snapshot N has the rows 1 to N, in a file each."""
    table = create(lake.new_table(), append(1))
    for key in (2, 3, 4):
        act(table, append(key))
    return table


def test_expiry_removes_just_what_nothing_needs(lake, table):
    do(table, "set-ref", name="tag", snapshot=1)
    do(table, "truncate")
    act(table, append(5))
    before = stored_files(lake.path)
    assert do(table, "expire-snapshots")["expired-snapshots"] == 0
    plan = do(table, "expire-snapshots", retain_last=1, dry_run=True)
    assert (plan["snapshot-ids"], stored_files(lake.path)) == ([2, 3, 4, 5], before)
    done = do(table, "expire-snapshots", older_than="0s-ago")
    removed = {str(lake.path / name) for name in before - stored_files(lake.path)}
    assert (removed, done["removed-files"]) == (set(plan["paths"]), len(removed))
    assert (snapshot_ids(table), len(data_files(lake))) == ([1, 6], 2)
    assert (keys_of(table, "refs/tag"), keys_of(table)) == ([1], [5])
    backdate(lake.path)
    assert do(table, "remove-orphans")["removed-files"] == 0


def test_upkeep_on_every_store(any_lake):
    table = create(any_lake.new_table(), append(1), append(2))
    assert do(table, "compact")["compacted-files"] == 2
    assert do(table, "expire-snapshots", retain_last=1)["removed-files"] == 4
    assert do(table, "remove-orphans", older_than="1h")["removed-files"] == 0
    assert (keys_of(table), snapshot_ids(table)) == ([1, 2], [2])


def test_removed_files_counts_for_the_whole_transaction(lake, table):
    (lake.path / "t/data/stray.parquet").write_text("x")
    backdate(lake.path)
    before = stored_files(lake.path)
    act(table, action("expire-snapshots", retain_last=1), action("remove-orphans"))
    assert results(table)[-1]["removed-files"] == len(before - stored_files(lake.path)) > 1


def test_expiry_follows_the_tables_properties(table):
    do(table, "set-ref", name="branch", type="branch", snapshot=2)
    do(table, "set-properties", properties={"gc.enabled": "false"})
    for name in ("expire-snapshots", "remove-orphans"):
        with refused(table, EINVAL, "gc.enabled"):
            do(table, name)
    policy = {"history.expire.max-snapshot-age-ms": 0, "history.expire.min-snapshots-to-keep": 2}
    do(table, "set-properties", properties={"gc.enabled": "true", **policy})
    assert do(table, "expire-snapshots")["expired-snapshots"] == 0
    do(table, "set-properties", properties={"history.expire.max-ref-age-ms": 1})
    do(table, "expire-snapshots")
    assert (snapshot_ids(table), refs(table)) == ([3, 4], {"main": 4})


def test_expiry_of_a_copied_table_leaves_the_original(lake, table):
    before = stored_files(lake.path / "t")
    shutil.copytree(lake.path / "t", lake.path / "copy")
    copy = lake.mount().folder / "copy"
    act(copy, action("truncate"), append(9))
    assert do(copy, "expire-snapshots", retain_last=1)["removed-files"] == 12
    assert (stored_files(lake.path / "t"), keys_of(copy)) == (before, [9])


def test_upkeep_removes_nothing_while_it_cannot_read_a_snapshot(lake, table):
    do(table, "set-ref", name="tag", snapshot=1)
    do(table, "truncate")
    os.unlink(document(table, "snapshot.json", "refs/tag")["manifest-list"].removeprefix("file://"))
    backdate(lake.path)
    before = data_files(lake)
    other = lake.mount().folder / "t"
    with refused(other, ENOENT, "cannot tell which files are needed"):
        do(other, "remove-orphans")
    assert "cannot tell" in do(other, "expire-snapshots", retain_last=1)["warning"]
    assert data_files(lake) == before


def test_orphans(lake, table, tmp_path):
    folder = lake.path / "t"
    linked = folder / "data/linked.parquet"
    linked.write_bytes((folder / min(data_files(lake))).read_bytes())
    (tmp_path / "link").symlink_to(folder / "data")
    do(table, "add-files", files=[str(tmp_path / "link/linked.parquet")])
    orphans = {"data/old.parquet", "data/deep/old.parquet", "metadata/old.avro"}
    (folder / "data/deep").mkdir()
    for name in [*orphans, "notes.txt"]:
        (folder / name).write_text("x")
    backdate(folder, days=2)
    (folder / "data/young.parquet").write_text("x")
    before = stored_files(folder)
    assert do(table, "remove-orphans")["removed-files"] == 0
    plan = do(table, "remove-orphans", older_than="1d-ago", dry_run=True)
    assert (set(plan["paths"]), stored_files(folder)) == (
        {str(folder / n) for n in orphans},
        before,
    )
    do(table, "remove-orphans", older_than="1d-ago")
    assert before - stored_files(folder) == orphans


def test_orphan_removal_spares_an_open_transaction(lake, table):
    do(table, "set-properties", properties={"write.target-file-size-bytes": 1})
    before = data_files(lake)
    with open(table / "commit/append", "wb", buffering=0) as file:
        file.write(b"id\n")
        count = 0
        while not data_files(lake) - before:
            file.write("".join(f"{key}\n" for key in range(count, count + 50_000)).encode())
            count += 50_000
        backdate(lake.path)
        assert do(table, "remove-orphans")["removed-files"] == 0
    assert summary(table)["added-records"] == str(count)
    assert len((table / "current/rows.csv").read_bytes().splitlines()) == count + 5


def test_compact_merges_within_partitions(lake):
    regions = ["eu", "us", "eu", "af", "us"]
    appends = [append(key, region=region) for key, region in enumerate(regions)]
    table = create(lake.new_table(), *appends, partition_by=["region"])
    assert do(table, "compact", target_size=100)["compacted-files"] == 0
    assert (do(table, "compact", dry_run=True)["compacted-files"], head(table)) == (4, 1)
    done = do(table, "compact", target_size="1M")
    assert (done["compacted-files"], done["written-files"]) == (4, 2)
    assert sorted(f["partition"]["region"] for f in live_files(table)) == ["af", "eu", "us"]
    assert (summary(table)["operation"], keys_of(table)) == ("replace", [0, 1, 2, 3, 4])
    assert (table / "current/added.csv").read_text().splitlines()[1:] == []
    act(table, action("set-spec", partition_by=[]), append(5), action("compact"))
    assert [(f["spec-id"], f["record-count"]) for f in live_files(table)] == [(1, 6)]


def test_manifests_are_merged_in_tiers(lake):
    table = create(lake.new_table(), properties={"commit.manifest.min-count-to-merge": 10})
    count, most, rewritten = scale(120, 1000), 0, 0
    for key in range(count):
        commit(table, f"{key},eu,1\n")
        listed = manifests(table)
        most = max(most, len(listed))
        rewritten += sum(
            m["existing_files_count"] for m in listed if m["added_snapshot_id"] == key + 2
        )
    assert most <= 12
    assert rewritten < 8 * count
    assert [row["id"] for row in rows(table)] == list(range(count))
    assert len(list((lake.path / "t/metadata").glob("*.metadata.json"))) <= 101
    do(table, "set-properties", properties={"commit.manifest-merge.enabled": False})
    for key in range(12):
        commit(table, f"{key},eu,1\n")
    assert len(manifests(table)) == len(listed) + 12


@pytest.mark.parametrize(("merging", "counts"), [(True, [4]), (False, [1, 1, 1, 1])])
def test_manifests_that_a_commit_empties_become_one(table, merging, counts):
    do(table, "set-properties", properties={"commit.manifest-merge.enabled": merging})
    act(table, append(5, 6))
    do(table, "delete", where="id < 5")
    assert [m["deleted_files_count"] for m in manifests(table)] == [0, *counts]
    assert [row["id"] for row in rows(table)] == [5, 6]


@pytest.mark.parametrize(("name", "has_bounds"), [("compact", False), ("truncate", True)])
def test_a_removed_file_keeps_its_statistics_only_if_its_rows_went(table, name, has_bounds):
    do(table, name)
    with open(manifests(table)[-1]["manifest_path"].removeprefix("file://"), "rb") as file:
        entries = list(pytest.importorskip("fastavro").reader(file))
    found = [(entry["status"], bool(entry["data_file"]["lower_bounds"])) for entry in entries]
    assert found == [(2, has_bounds)] * 4


def test_large_manifests_are_not_merged(lake):
    merging = {"commit.manifest.min-count-to-merge": 3}
    table = create(lake.new_table(), partition_by=["id"], properties=merging)
    for _ in range(3):
        act(table, append(*range(1000)))
    act(table, append(1))
    assert [m["added_files_count"] for m in manifests(table)] == [1, 1000, 1000, 1000]


def test_upkeep_racing_with_writers_breaks_no_snapshot(lake):
    tables = [
        create(lake.new_table("t", "refresh=0"), append(0)),
        lake.mount("refresh=0").folder / "t",
    ]
    deadline = time.monotonic() + scale(1.5, 30)
    keys, succeeded = itertools.count(1), set()

    def recent(table):
        return max(1, head(table) - random.randrange(4))

    jobs = [
        lambda t: act(t, append(next(keys))),
        lambda t: act(t, action("truncate"), append(next(keys), next(keys))),
        lambda t: do(t, "set-ref", name=f"tag{random.randrange(3)}", snapshot=recent(t)),
        lambda t: do(t, "rollback", snapshot=recent(t)),
        lambda t: do(t, "revert", snapshot=recent(t)),
        lambda t: do(t, "compact"),
        lambda t: do(t, "expire-snapshots", retain_last=2),
        lambda t: do(t, "expire-snapshots", retain_last=3),
        lambda t: do(t, "remove-orphans", older_than="1h-ago"),
    ]

    def race_goes_on():
        """All keep going for one that has yet to succeed: a revert needs fresh snapshots."""
        return time.monotonic() < deadline + (0 if len(succeeded) == len(jobs) else 120)

    def work(number):
        while race_goes_on():
            table = random.choice(tables)
            try:
                jobs[number](table)
                succeeded.add(number)
            except OSError as error:
                assert error.errno in (ENOENT, EBUSY, EINVAL), error

    def age_committed_files():
        """Whatever a live file's age, it is never an orphan."""
        while race_goes_on():
            try:
                for file in live_files(tables[0]):
                    os.utime(file["path"].removeprefix("file://"), (0, 0))
            except OSError:
                pass

    with ThreadPoolExecutor(len(jobs) + 1) as pool:
        ageing = pool.submit(age_committed_files)
        list(pool.map(work, range(len(jobs))))
        ageing.result()
    assert succeeded == set(range(len(jobs)))
    fresh = lake.mount().folder / "t"
    assert set(refs(fresh).values()) <= set(snapshot_ids(fresh))
    for snapshot in metadata(fresh)["snapshots"]:
        found = keys_of(fresh, f"snapshots/{snapshot['snapshot-id']}")
        assert len(set(found)) == len(found) == int(snapshot["summary"]["total-records"])


def test_progress_shows_in_results(proxy, proxied_lake):
    table = create(proxied_lake.new_table(), append(1), append(2))
    proxy.inject("late", when=lambda r: r.method == "PUT" and r.path.endswith(".parquet"))
    with ThreadPoolExecutor(1) as pool:
        compaction = pool.submit(do, table, "compact")
        wait_until(
            lambda: "compacted 2 of 2 files" in (table / "commit/results").read_text(), "progress"
        )
        proxy.clear()
        assert compaction.result()["status"] == "committed"
