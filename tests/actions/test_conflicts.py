"""Lost races, shared attempts, and commits that get no answer."""

import contextlib
import functools
import itertools
import json
import math
import random
import re
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from errno import EACCES, EBUSY, EEXIST, ETIMEDOUT, errorcode

import pytest

from harness.actions import (
    action,
    append,
    create,
    do,
    document,
    keys_of,
    live_files,
    overtaken,
    publishes,
    stored_files,
)
from harness.machine import ROOT, scale, wait_until
from harness.mounts import act, commit, head, results, rows, send, snapshot_ids
from harness.orders import parquet_bytes
from harness.values import canonical

# Aimed, where they can be, at the rows that snapshot 2 added and at column `n`.
RIVALS = {
    "append": append(9, region="us"),
    "add-files": action("add-files", files=["data/given.parquet"]),
    "overwrite": None,
    "truncate": action("truncate"),
    "delete": action("delete", where="id = 4"),
    "upsert": action("upsert", rows=[{"id": 3, "region": "eu"}]),
    "drop-partition": action("drop-partition", partition={"region": "us"}),
    "remove-files": None,
    "revert": action("revert", snapshot=2),
    "compact": action("compact"),
    "rollback": action("rollback", snapshot=1),
    "add-column": action("add-column", name="note", type="string"),
    "drop-column": action("drop-column", name="n"),
    "set-spec": action("set-spec", partition_by=["bucket(1, id)"]),
    "add-index": action("add-index", name="i", column="n"),
    "set-ref": action("set-ref", name="v", snapshot=1),
    "fast-forward": action("fast-forward", name="main", to="b"),
    "set-properties": action("set-properties", properties={"owner": "me"}),
    "expire-snapshots": action("expire-snapshots", retain_last=1),
    "update": action("update", set={"n": 1}, where="id = 4"),
    "backfill": None,
}


def documented_outcomes():
    """The manual's table, as {(first, second): errno name, or None where both commit}."""
    text = (ROOT / "docs/actions.md").read_text()
    text = text.replace("`overwrite` with `where=`", "`backfill`")
    lines = re.findall(r"^\| (\d+) `([a-z-]+)` \|(.*)\|$", text, re.MULTILINE)
    assert [name for _, name, _ in lines] == list(RIVALS)
    meanings = {"": None, "C": "EBUSY", "X": "EEXIST"}
    return {
        (first, second): meanings[cell.strip()]
        for _, second, cells in lines
        for first, cell in zip(RIVALS, cells.split("|"), strict=True)
    }


def make_contested(table):
    """Makes a table, and returns the function that commits a rival to it through some mount."""
    table.mkdir()
    create(table, append(1, 2), append(5, region="us"), partition_by=["region"])
    act(table, append(3, 4, region="us"))
    act(table, action("set-ref", name="b", type="branch"), append(7), branch="b")
    removal = action("remove-files", paths=[live_files(table)[-1]["path"]])

    def run(kind, mount):
        if kind == "overwrite":
            commit(mount / table.name, "id,region\n6,us\n", "overwrite")
        elif kind == "backfill":
            send(mount / table.name, "where=region=us", "overwrite", "id,region\n6,us\n")
        else:
            act(mount / table.name, RIVALS[kind] or removal)

    return run


def outcome_of(work, *arguments):
    try:
        work(*arguments)
    except OSError as error:
        return errorcode[error.errno]
    return None


def test_every_pair_of_actions_ends_as_the_manual_says(proxy, proxied_lake, lake):
    """If the loser of the race commits, it is as if it had begun later."""
    loser, winner, local = proxied_lake.mount(), proxied_lake.mount(), lake.mount()
    pairs = list(itertools.product(RIVALS, repeat=2))
    found, given = {}, parquet_bytes([8])
    for first, second in random.Random(1).sample(pairs, scale(16, len(pairs))):
        name = f"{first}.{second}"
        raced, in_turn = make_contested(loser / name), make_contested(local / name)
        key = f"{name}/data/given.parquet"
        proxied_lake.minio.client.put_object(
            Bucket=proxied_lake.bucket, Key=f"lake/{key}", Body=given
        )
        (lake.path / key).write_bytes(given)
        with overtaken(proxy, functools.partial(raced, first, winner)):
            found[first, second] = outcome_of(raced, second, loser)
        for kind in [first] if found[first, second] else [first, second]:
            in_turn(kind, local)
        assert canonical(rows(loser / name)) == canonical(rows(local / name)), name
    documented = documented_outcomes()
    assert found == {pair: documented[pair] for pair in found}


@pytest.fixture
def tables(proxied_lake):
    """One table through two mounts."""
    return create(proxied_lake.new_table(), append(1, 2)), proxied_lake.mount("refresh=0") / "t"


def test_rows_commit_by_field_id(proxy, tables):
    table, other = tables
    changes = [
        action("rename-column", name="region", to="area"),
        action("drop-column", name="n"),
        action("add-column", name="n", type="string"),
    ]
    with overtaken(proxy, lambda: act(other, *changes)):
        act(table, append(3, region="us", n=7))
    assert rows(table)[-1] == {"id": 3, "area": "us", "n": None}


def test_rows_are_written_again_when_a_rival_takes_their_field_id(proxy, proxied_lake, tables):
    table, other = tables
    with overtaken(proxy, lambda: do(other, "add-column", name="theirs", type="string")):
        act(table, action("add-column", name="ours", type="string"), append(3, ours="x"))
    assert rows(table)[-1] == {"id": 3, "region": "eu", "n": None, "theirs": None, "ours": "x"}
    wait_until(lambda: len(proxied_lake.keys("t/data/")) == 2, "the first file to go")


def test_rows_that_the_schema_can_no_longer_take_conflict(proxy, tables):
    table, other = tables
    do(table, "alter-column", name="n", type="long")
    for rival, late, words in [
        (action("primary-key", columns=["region"]), append(3, region=None), "has nulls"),
        (action("rollback", snapshot=1), append(3, n=2**40), "the rows have long"),
    ]:
        with (
            overtaken(proxy, functools.partial(act, other, rival)),
            pytest.raises(OSError, match=words) as failure,
        ):
            act(table, late)
        assert (failure.value.errno, keys_of(other)) == (EBUSY, [1, 2])


def test_a_delete_and_an_upsert_miss_no_row_of_a_rival(proxy, tables):
    table, other = tables
    with overtaken(proxy, lambda: act(other, append(3, 4, n=5), append(5, n=4))):
        do(table, "delete", where="n = 5 or id = 1")
    with overtaken(proxy, lambda: act(other, append(6, 7))):
        do(table, "upsert", rows=[{"id": 7, "n": 1}])
    found = sorted((row["id"], row["n"]) for row in rows(table))
    assert found == [(2, None), (5, 4), (6, None), (7, 1)]


def test_an_expectation_and_an_id_are_judged_on_the_head_that_wins(proxy, tables):
    table, other = tables
    with overtaken(proxy, lambda: act(other, append(3), id="job")):
        act(table, append(3), id="job")
    assert results(table)[-1]["status"] == "duplicate"
    with (
        overtaken(proxy, lambda: act(other, append(4))),
        pytest.raises(OSError, match="head of main is 3"),
    ):
        act(table, append(5), expect_snapshot=2)
    assert keys_of(other) == [1, 2, 3, 4]


def test_a_stale_head_gives_no_verdict(lake):
    table, other = create(lake.new_table("t", "refresh=3600")), lake.mount("refresh=0") / "t"
    commit(table, "1,eu,1\n", "once/a.csv")
    do(other, "rollback", snapshot=1)
    commit(table, "1,eu,1\n", "once/a.csv")
    assert (head(other), keys_of(other)) == (4, [1])


def test_a_lost_creation_goes_into_the_winners_table(lake):
    late, first = lake.new_table("t", "refresh=3600"), lake.mount("refresh=0") / "t"
    with open(late / "commit/append", "wb", buffering=0) as file:
        file.write(b"region,id\nus,3\n")
        create(first, append(1), partition_by=["region"])
    assert sorted((row["id"], row["region"]) for row in rows(first)) == [(1, "eu"), (3, "us")]
    assert [file["partition"] for file in live_files(first)] == [{"region": "eu"}, {"region": "us"}]
    assert len([name for name in stored_files(lake.path) if name.endswith(".parquet")]) == 2


def test_many_writers_create_one_table(lake):
    tables = [lake.new_table(), lake.mount() / "t"]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda key: commit(tables[key % 2], [{"id": key}]), range(8)))
    table = lake.mount() / "t"
    assert (snapshot_ids(table), keys_of(table)) == (list(range(1, 9)), list(range(8)))


def test_a_lost_race_rewrites_no_data_and_leaves_no_manifest(proxy, proxied_lake):
    mount = proxied_lake.mount()
    (table := mount / "t").mkdir()
    create(table)
    other = proxied_lake.mount() / "t"
    with overtaken(proxy, lambda: act(other, append(1))), proxy.recording() as requests:
        act(table, append(2))
    assert (results(table)[-1]["attempts"], snapshot_ids(table), keys_of(table)) == (
        2,
        [1, 2, 3],
        [1, 2],
    )
    assert sum(r.method == "PUT" and r.path.endswith(".parquet") for r in requests) == 2
    assert sum(key.endswith(".avro") for key in proxied_lake.keys()) == 3 + 2
    assert mount.metric("bergfs_commit_retries_total") == 1


def test_a_slow_writer_gets_its_turn(proxy, proxied_lake):
    """Each of its attempts takes as long as several of its rival's commits, which never pause."""
    busy = proxied_lake.mount(env={"AWS_ENDPOINT_URL": proxied_lake.minio.endpoint}) / "t"
    busy.mkdir()
    create(busy)
    slow, done = proxied_lake.mount("commit_timeout=40") / "t", threading.Event()
    proxy.inject(lambda _: time.sleep(0.25), when=publishes, times=math.inf)

    def keep_appending():
        while not done.is_set():
            act(busy, append(1))

    with ThreadPoolExecutor(2) as pool:
        rivals = [pool.submit(keep_appending) for _ in range(2)]
        try:
            act(slow, append(2))
        finally:
            done.set()
    assert [rival.result() for rival in rivals] == [None, None]
    assert not proxied_lake.keys("t/metadata/bergfs-waiting")


def test_a_writer_that_always_loses_gives_up(proxy, proxied_lake):
    table = create(proxied_lake.new_table("t", "commit_timeout=0"))
    other = proxied_lake.mount() / "t"
    with (
        overtaken(proxy, lambda: act(other, append(1))),
        pytest.raises(OSError, match="gave up") as failure,
    ):
        act(table, append(2))
    assert (failure.value.errno, keys_of(other)) == (EBUSY, [1])
    wait_until(lambda: len(proxied_lake.keys("t/data/")) == 1, "the loser's file to go")


@contextlib.contextmanager
def until_a_data_file(proxy):
    """A writer joins the queue just after it has stored its data file."""
    start = len(proxy.log)
    yield
    wait_until(
        lambda: any(r.method == "PUT" and r.status for r in proxy.log[start:]), "a data file"
    )
    time.sleep(0.25)  # the daemon shows no sign of it, and a busy machine is slow to run it


@contextlib.contextmanager
def held_queue(proxy, table):
    """Inside, one commit is stuck; those that `submit` starts wait behind it, for one attempt."""
    with ThreadPoolExecutor(16) as pool:
        stuck = proxy.inject("late", when=publishes)
        first = pool.submit(act, table, append(0))
        wait_until(lambda: stuck.fired, "the first commit")

        def submit(name, *actions, **keys):
            text = json.dumps({"actions": actions, **keys})
            with until_a_data_file(proxy):
                future = pool.submit(commit, table, text, name)
            return future

        yield submit
        proxy.clear()
        first.result()


def test_waiting_transactions_share_a_write_but_not_a_failure(proxy, proxied_lake):
    mount = proxied_lake.mount("refresh=3600")
    (table := mount / "t").mkdir()
    create(table)
    with held_queue(proxy, table) as submit:
        good = [submit(f"good{key}", append(key), id=f"job{key}") for key in (1, 2, 3)]
        moved = submit("moved", append(4), **{"expect-snapshot": 1})
        again = submit("again", append(1), id="job1")
        clash = submit("clash", append(5), id="job2")
        good.append(submit("good6", append(6), action("delete", where="id = 3")))
    assert [future.result() for future in [*good, again]] == [None] * 5
    assert (moved.exception().errno, clash.exception().errno) == (EBUSY, EEXIST)
    assert (snapshot_ids(table), keys_of(table)) == ([1, 2, 3, 4, 5, 6], [0, 1, 2, 6])
    assert mount.metric("bergfs_metadata_writes_total") <= 4
    assert {r["name"]: r["status"] for r in results(table)}["again"] == "duplicate"


def test_a_latecomer_joins_the_attempt_that_is_being_built(proxy, proxied_lake, tmp_path):
    act(create(proxied_lake.new_table()), append(0))
    mount = proxied_lake.mount("refresh=3600", env={"XDG_CACHE_HOME": tmp_path / "empty"})
    stuck = proxy.inject("late", when=lambda r: r.method == "GET" and "/snap-" in r.path)
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(act, mount / "t", append(1))
        wait_until(lambda: stuck.fired, "the first attempt to read its parent's manifest list")
        with until_a_data_file(proxy):
            late = pool.submit(act, mount / "t", append(2))
        proxy.clear()
    assert (first.result(), late.result(), keys_of(mount / "t")) == (None, None, [0, 1, 2])
    assert (mount.metric("bergfs_commits_total"), mount.metric("metadata_writes")) == (2, 1)


def test_an_interrupted_writer_leaves_the_queue_and_the_others_commit(proxy, proxied_lake):
    table = create(proxied_lake.new_table("t", "refresh=3600"))
    # Started first: a child would wait for the commits whose open files it inherits.
    script = ["dash", "-c", 'read -r line; echo "$line" > commit/leaver']
    with (
        subprocess.Popen(script, cwd=table, stdin=subprocess.PIPE, text=True) as writer,
        held_queue(proxy, table) as submit,
    ):
        other = submit("other", append(1))
        with until_a_data_file(proxy):
            print(json.dumps({"actions": [append(2)]}), file=writer.stdin, flush=True)
        writer.send_signal(signal.SIGTERM)
        assert writer.wait(30) != 0
    assert (other.result(), keys_of(table)) == (None, [0, 1])


def test_a_store_failure_for_one_member_spares_the_others(proxy, proxied_lake):
    table = create(proxied_lake.new_table("t", "refresh=3600"))
    with ThreadPoolExecutor(8) as pool:
        proxy.inject("403", when=lambda r: publishes(r) and b"too long" in r.body, times=99)
        futures = [
            pool.submit(act, table, append(k), message="too long" if k == 3 else "")
            for k in range(8)
        ]
    assert [f.exception() and f.exception().errno for f in futures] == [
        EACCES if k == 3 else None for k in range(8)
    ]
    assert keys_of(table) == [0, 1, 2, 4, 5, 6, 7]


CHANGES = {
    "snapshot": (append(1), lambda table: keys_of(table).count(1)),
    "ref": (
        action("set-ref", name="v", replace=False),
        lambda table: int("v" in document(table, "metadata.json", ".")["refs"]),
    ),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("fault", ["lost", "reset"])
@pytest.mark.faults
def test_an_unanswered_commit_is_settled_by_its_mark(proxy, proxied_lake, change, fault):
    """The store goes dark at the commit. A rival then builds on it, or takes its snapshot id."""
    mount = proxied_lake.mount("commit_timeout=0", env={"AWS_MAX_ATTEMPTS": "1"})
    (table := mount / "t").mkdir()
    create(table)
    work, count = CHANGES[change]
    first = proxy.inject(fault, when=publishes)
    proxy.inject("reset", when=lambda _: first.fired, times=10**6)
    with pytest.raises(OSError) as failure:
        act(table, work)
    assert (failure.value.errno, results(table)[-1]["status"]) == (ETIMEDOUT, "unknown")
    assert len(proxied_lake.keys("t/data/")) == (change == "snapshot")
    other = proxied_lake.mount(env={"AWS_ENDPOINT_URL": proxied_lake.minio.endpoint}) / "t"
    act(other, append(2))
    proxy.clear()
    wait_until(lambda: results(table)[-1]["status"] != "unknown", "the outcome")
    landed = fault == "lost"
    assert (results(table)[-1]["status"], count(other)) == (
        "committed" if landed else "failed",
        landed,
    )


@pytest.mark.parametrize("fault", ["lost", "reset"])
@pytest.mark.faults
def test_an_unanswered_commit_is_tried_until_it_has_landed_once(proxy, proxied_lake, fault):
    (table := proxied_lake.mount(env={"AWS_MAX_ATTEMPTS": "1"}) / "t").mkdir()
    create(table)
    first = proxy.inject(fault, when=publishes)
    proxy.inject("reset", when=lambda _: first.fired, times=6)
    act(table, append(1))
    assert (snapshot_ids(table), keys_of(table)) == ([1, 2], [1])
