"""since/, history.csv, follow/ and graph."""

import csv
import errno
import itertools
import os
import re
import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.actions import action, append, create, do, keys_of, live_files
from harness.followers import Follower, assert_since_adds_up, row_counts
from harness.machine import need_program, wait_until
from harness.mounts import act, commit, head, json_lines, snapshot_ids

EXPIRE_ALL = action("expire-snapshots", older_than="2999-01-01", retain_last=1)


def row(key, n=None, region="eu"):
    return {"id": key, "region": region, "n": n}


@pytest.fixture
def table(lake):
    return create(lake.new_table(), append(1, 2))


@pytest.fixture
def eventful(table):
    """Eight snapshots, with a rewrite, a rollback and a branch."""
    act(table, append(3, region="us"))
    commit(table, [row(1, 10)], "upsert")
    do(table, "compact")
    do(table, "delete", where="id = 2")
    commit(table, "3", "rollback")
    do(table, "set-ref", name="audit", type="branch")
    act(table, append(7), branch="audit")
    commit(table, [row(1, 11)], "upsert")
    do(table, "set-ref", name="v1", snapshot=2)
    assert snapshot_ids(table) == list(range(1, 9))
    return table


@pytest.mark.parametrize("selection", ["", "where/id<3", "select/region", "where/n=10/select/id"])
def test_since_is_the_net_difference_of_any_two_snapshots(eventful, selection):
    for pair in itertools.product(snapshot_ids(eventful), repeat=2):
        assert_since_adds_up(*(eventful / f"snapshots/{each}" / selection for each in pair))


def test_a_ref_or_a_time_is_a_link_to_an_id(eventful):
    since = eventful / "snapshots/5/since"
    points = {"v1": "2", "audit": "7", "current": "8", "0s-ago": "8"}
    points[str(time.time_ns() // 10**6)] = "8"
    assert {name: os.readlink(since / name) for name in points} == points
    assert sorted(os.listdir(since / "v1")) == sorted(
        "added.csv removed.csv added.jsonl removed.jsonl changes.jsonl".split()
    )
    assert (since / "v1/added.csv").read_text() == "id,region,n\n1,eu,10\n"
    paths = [{file["path"] for file in live_files(eventful, f"snapshots/{n}")} for n in (2, 5)]
    changes = {(line["change"], line["path"]) for line in json_lines(since / "2/changes.jsonl")}
    assert changes == {("removed", p) for p in paths[0]} | {("added", p) for p in paths[1]}


def test_an_id_that_is_gone_is_not_taken_for_a_time(table):
    act(table, append(3))
    assert (table / "current/since/1/added.csv").read_text() == "id,region,n\n3,eu,\n"
    act(table, EXPIRE_ALL)
    for name in ("1", "2999", "99999999999", "9999999999999", "nope", "1999-01-01"):
        for family in ("current/since", "follow"):
            assert not os.path.lexists(table / family / name), name
    assert "may have expired" in (table.parent / ".bergfs/errors").read_text()


def test_since_a_later_snapshot_with_wider_types(table):
    act(table, action("alter-column", name="n", type="long"), append(3, n=2**40))
    removed = table / "snapshots/1/where/n>5/since/2/removed.jsonl"
    assert json_lines(removed) == [row(3, 2**40)]


def test_since_opens_only_the_files_that_differ(table, lake):
    for key in range(3, 8):
        act(table, append(key))
    commit(table, [row(5, 50)], "upsert")
    differing = {Path(line["path"]).name for line in json_lines(table / "current/changes.jsonl")}
    folder = lake.path / "t"
    others = [path for path in folder.rglob("*.parquet") if path.name not in differing]
    assert len(others) == 5
    for path in others:
        path.unlink()
    since = lake.mount() / "t/current/since/6"
    assert json_lines(since / "added.jsonl") == [row(5, 50)]
    assert json_lines(since / "removed.jsonl") == [row(5)]


def history(path):
    with open(path / "history.csv", newline="") as file:
        return list(csv.reader(file))


def test_history_has_each_change_on_the_way_and_no_rewrite(eventful):
    times = dict(line.split("\t")[:2] for line in (eventful / "log").read_text().splitlines())

    def changes(path):
        header, *lines = history(eventful / path)
        assert header[:3] == ["_snapshot", "_time", "_change"]
        assert all(line[1] == times[line[0]] for line in lines)
        return [" ".join([line[0], *line[2:]]) for line in lines]

    assert changes("current/where/id=1/select/n") == [
        *["8 added 11", "8 removed 10", "3 added 10", "3 removed ", "1 added "]
    ]
    assert changes("current/where/id=2/select/id") == ["6 added 2", "5 removed 2", "1 added 2"]
    assert changes("current/where/id=1/select/region") == ["1 added eu"]
    assert changes("current/where/id=7") == []
    assert changes("refs/audit/where/id=7") == ["7 added 7 eu "]

    do(eventful, "drop-ref", name="audit")
    do(eventful, "expire-snapshots", older_than="2999-01-01", retain_last=2)
    assert changes("current/where/id=1/select/n") == ["8 added 11", "8 removed 10"]


def test_the_graph_shows_branches_tags_and_rollbacks(eventful):
    text = (eventful / "graph").read_text()
    lines = text.splitlines()
    assert [re.sub(r"  \d{4}-.*", "", line) for line in lines] == [
        *["*   8", "| * 7", "|/", "*   6", "| * 5", "| * 4", "|/", "*   3", "*   2", "*   1"]
    ]
    assert "(main)" in lines[0] and "(audit)" in lines[1] and "(tag: v1)" in lines[-2]
    assert "[rolled back from 5]" in lines[3]
    assert len({line.index("root") for line in lines if "root" in line}) <= 1, text


def test_the_graph_of_very_many_branches_stays_narrow(table):
    for key in range(30):
        act(table, append(key))
        do(table, "set-ref", name=f"b{key}", type="branch")
    for key in range(30):
        act(table, append(key), branch=f"b{key}")
    lines = (table / "graph").read_text().splitlines()
    assert sum(line.count("*") for line in lines) == 61
    assert max(len(re.match(r"[ |*/_]*", line)[0]) for line in lines) < 60


def wait_for_followers(table, count):
    series = f"bergfs_followers {count}\n"
    wait_until(lambda: series in (table.parent / ".bergfs/metrics").read_text(), "the followers")


def test_a_feed_gives_what_has_been_and_then_waits(eventful):
    with Follower(eventful / "follow/v1", eventful / "refs/v1") as follower:
        assert [follower.next_commit() for _ in range(5)] == [
            (3, [("removed", row(1)), ("added", row(1, 10))]),
            (4, []),
            (5, [("removed", row(2))]),
            (6, [("added", row(2))]),
            (8, [("removed", row(1, 10)), ("added", row(1, 11))]),
        ]
        do(eventful, "set-ref", name="audit", type="branch")
        act(eventful, append(8), branch="audit")
        act(eventful, append(9), branch="audit")
        do(eventful, "fast-forward", name="main", to="audit")
        assert follower.next_commit() == (9, [("added", row(8))])
        assert follower.catch_up(10) == row_counts(eventful / "current/rows.jsonl")
    assert os.listdir(eventful / "follow") == []


def test_a_feed_from_a_branch_begins_with_the_way_to_main(eventful):
    with Follower(eventful / "follow/audit", eventful / "refs/audit") as follower:
        assert follower.catch_up(8) == row_counts(eventful / "current/rows.jsonl")


def test_only_a_change_of_columns_that_rows_notice_sends_them_again(table):
    with Follower(table / "follow/1", table / "current") as follower:
        act(table, action("add-column", name="x", type="int"), append(3, x=1))
        assert follower.next_commit()[1] == [("added", {**row(3), "x": 1})]
        do(table, "rename-column", name="x", to="y")
        assert len(follower.next_commit()[1]) == 6
        renamed = head(table)
        do(table, "drop-column", name="y")
        commit(table, str(renamed), "rollback")
        assert follower.catch_up(head(table)) == row_counts(table / "current/rows.jsonl")


def test_a_follower_that_is_up_to_date_outlives_the_expiry_of_its_snapshot(table):
    with Follower(table / "follow/1") as follower:
        wait_for_followers(table, 1)
        act(table, append(3), EXPIRE_ALL)
        assert follower.next_commit() == (2, [("added", row(3))])


def test_a_feed_has_journaled_appends_and_those_of_other_mounts(table, lake):
    journaled = lake.mount("journal", "checkpoint=0.05", "refresh=0.05") / "t"
    with Follower(journaled / "follow/1") as follower:
        commit(journaled, [row(3)])
        assert follower.next_commit()[1] == [("added", row(3))]
        act(table, append(4))
        assert follower.next_commit()[1] == [("added", row(4))]


def test_a_large_commit_arrives_whole_also_by_sendfile(table):
    need_program("busybox")
    with Follower(table / "follow/1", table / "current", ("busybox", "cat")) as follower:
        commit(table, "".join(f"{key},eu,1\n" for key in range(3, 30_000)))
        assert follower.catch_up(2) == row_counts(table / "current/rows.jsonl")


def test_a_feed_fails_when_its_table_goes(table, lake):
    other = lake.mount("refresh=0") / "t"
    with Follower(other / "follow/current") as follower:
        wait_for_followers(other, 1)
        shutil.rmtree(lake.path / "t")
        assert os.strerror(errno.EIO).encode() in follower.process.communicate()[1]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_ends_the_wait(table, stop):
    with Follower(table / "follow/1") as follower:
        act(table, append(3))
        follower.next_commit()
        follower.process.send_signal(stop)
        assert follower.process.wait(60) == -stop
    wait_for_followers(table, 0)


def test_the_daemon_stops_while_a_follower_waits(lake):
    mount = lake.mount()
    (mount / "t").mkdir()
    with Follower(create(mount / "t") / "follow/1") as follower:
        wait_for_followers(mount / "t", 1)
        mount.process.terminate()
        assert mount.process.wait(60) == 0
        assert follower.process.wait(60) != 0


def test_500_waiting_followers_hold_no_thread_and_share_one_rendering(table, lake):
    mount = lake.mount("max_threads=4")
    table, count = mount / "t", 500
    feeds = [os.open(table / "follow/current", os.O_RDONLY) for _ in range(count)]
    readers = []

    def read(feed):
        readers.append(threading.get_native_id())
        return os.read(feed, 4096)

    def all_wait():
        calls = (Path(f"/proc/self/task/{reader}/stat").read_text() for reader in readers)
        return len(readers) == count and all(") S " in call for call in calls)

    with ThreadPoolExecutor(count) as pool:
        try:
            answers = [pool.submit(read, feed) for feed in feeds]
            wait_until(all_wait, "the followers")
            assert keys_of(table) == [1, 2]
            assert len(os.listdir(f"/proc/{mount.pid}/task")) < 20
            assert not any(answer.done() for answer in answers)
            renders = mount.metric("renders_total")
        finally:
            act(table, append(3))
    assert {answer.result() for answer in answers} == {
        b'{"snapshot-id":2,"change":"added","row":{"id":3,"region":"eu","n":null}}\n'
        b'{"snapshot-id":2,"change":"commit"}\n'
    }
    assert mount.metric("renders_total") == renders + 1
    for feed in feeds:
        os.close(feed)
    wait_for_followers(table, 0)
