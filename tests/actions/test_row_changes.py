"""delete, upsert, revert, and transaction ids."""

import random
import shutil
from errno import EBUSY, EEXIST, EINVAL, ENOENT

import pytest

from harness.actions import (
    COLUMNS,
    action,
    append,
    create,
    do,
    keys_of,
    live_files,
    refs,
    refused,
    summary,
)
from harness.machine import scale
from harness.mounts import act, commit, head, results, rows


def paths(table):
    return {file["path"] for file in live_files(table)}


def parquet_opens(mount, work):
    before = mount.metric("opens_total", "parquet")
    work()
    return mount.metric("opens_total", "parquet") - before


def status(table):
    return results(table)[-1]["status"], results(table)[-1]["snapshot-id"]


@pytest.fixture
def table(lake):
    return create(lake.new_table(), append(1, 2))


def test_only_the_files_that_may_match_are_opened(lake):
    count = scale(200, 1000)
    mount = lake.mount()
    (table := mount.folder / "t").mkdir()
    create(table, *(append(*range(10 * i, 10 * i + 10, 2)) for i in range(count)))
    before = paths(table)
    assert len(before) == count
    # A file is read once to find the rows, and once more to copy the others.
    assert parquet_opens(mount, lambda: do(table, "delete", where="id = 504")) == 2
    assert len(before - paths(table)) == 1
    assert parquet_opens(mount, lambda: do(table, "delete", where="id = 505")) == 1
    assert parquet_opens(mount, lambda: do(table, "delete", where="id >= 600 and id < 700")) == 0
    # The new file is read twice for its keys.
    assert parquet_opens(mount, lambda: commit(table, "id,n\n2,1\n1504,1\n", "upsert")) == 2 + 4
    act(table, append(1))
    assert parquet_opens(mount, (table / "current/added.csv").read_text) == 1
    assert len(rows(table)) == 5 * count - 50


def test_upsert_prunes_by_partition(lake):
    mount = lake.mount()
    (table := mount.folder / "t").mkdir()
    create(table, append(*range(200)), partition_by=["bucket(16, id)"])
    assert parquet_opens(mount, lambda: commit(table, "id,n\n100,1\n", "upsert")) == 2 + 2
    assert [row["id"] for row in rows(table) if row["n"]] == [100]
    assert keys_of(table) == list(range(200))


def test_nulls_follow_sql(lake):
    values = {1: 1, 2: 2, 3: None}
    table = create(
        lake.new_table(), action("append", rows=[{"id": k, "n": n} for k, n in values.items()])
    )
    for where, left in [
        ("n = 1", [2, 3]),
        ("n != 1", [1, 3]),
        ("not n = 1", [1, 3]),
        ("not (n = 1 or n = 2)", [1, 2, 3]),
        ("n not in (1)", [1, 3]),
        ("n is null", [1, 2]),
        ("n is not null", [3]),
        ("n = 1 or id = 3", [2]),
        ("not (n = 1 and id = 1)", [1]),
    ]:
        act(table, action("rollback", snapshot=1), action("delete", where=where))
        assert keys_of(table) == left, where


@pytest.mark.parametrize("seed", range(scale(3, 30)))
def test_many_deletes_remove_what_each_would(lake, seed):
    rng = random.Random(seed)
    spellings = {"n": str, "x": lambda n: str((n - 50) / 2), "s": lambda n: f"'k{n:03}'"}
    lines = [f"{n},{n},{(n - 50) / 2},k{n:03}\n" for n in range(100)]
    table = lake.new_table()
    commit(table, "id,n,x,s\n" + "".join(lines) + "100,,,\n101,,-0.0,\n102,,NaN,\n")

    def condition():
        name, low = rng.choice(list(spellings)), rng.randrange(100)
        ends = [spellings[name](n) for n in (low, low + rng.randint(-1, 2))]
        above, below = rng.choice([">", ">=", "="]), rng.choice(["<", "<="])
        return rng.choice(
            [f"{name} {above} {ends[0]} and {name} {below} {ends[1]}"] * 8
            + [f"{name} between {ends[0]} and {ends[1]}", f"{name} = {ends[0]} and id != {low}"]
        )

    conditions = [*(condition() for _ in range(45)), "x > 24", "n <= 1", "x >= 0 and x <= 0"]
    gone = {row["id"] for where in conditions for row in rows(table, f"current/where/{where}")}
    assert {101, 102} < gone
    act(table, *(action("delete", where=where) for where in conditions))
    assert keys_of(table) == sorted(set(range(103)) - gone)


def test_a_bad_where_gives_its_position_and_cause(table):
    for where, words in [
        ("id = 1 and", "position 11"),
        ("id = 1 and colour = 'red'", "position 12"),
        ("id = 'one'", "position 6"),
        ("region = 'eu", "position 10"),
        ("", "position 1"),
    ]:
        with refused(table, EINVAL, words):
            do(table, "delete", where=where)


def test_upsert_on_a_key_of_several_columns(lake):
    place = {"type": "struct", "fields": [{"name": "town", "type": "string"}]}
    columns = [*COLUMNS, {"name": "at", "type": place}]
    table = create(
        lake.new_table(), columns=columns, primary_key=["id", "at.town"], partition_by=["region"]
    )

    def row(key, town, region):
        return {"id": key, "region": region, "n": None, "at": {"town": town}}

    do(table, "append", rows=[row(1, "a", "eu"), row(1, "b", "eu"), row(2, "a", "eu")])
    assert do(table, "upsert", rows=[row(1, "b", "us"), row(2, "b", "us")])["rows"] == 2
    expected = [row(1, "a", "eu"), row(1, "b", "us"), row(2, "a", "eu"), row(2, "b", "us")]
    assert sorted(rows(table), key=lambda r: (r["id"], r["at"]["town"])) == expected


def test_an_upsert_of_many_keys(lake):
    """At full size the keys come in several parts."""
    count = scale(140_000, 7_000_000)
    table = create(lake.new_table(), append(-1), append(5, count - 1, count), append(count + 1))
    lines = "id,n\n" + "".join(f"{key},1\n" for key in range(count))
    with refused(table, EINVAL, "twice: id = 77"):
        commit(table, lines + "77,2\n", "upsert")
    commit(table, lines, "upsert")
    assert (summary(table)["deleted-data-files"], summary(table)["total-records"]) == (
        "1",
        str(count + 3),
    )


def test_revert_keeps_later_commits(any_lake):
    table = create(any_lake.new_table(), append(1, 2), append(3))
    removed = paths(table)
    do(table, "delete", where="id in (1, 3)")
    act(table, append(4))
    act(table, action("add-column", name="note", type="string"), append(5))
    do(table, "revert", snapshot=2)
    assert keys_of(table) == [1, 2, 3, 4, 5]
    assert not removed & paths(table)
    do(table, "revert", snapshot=3)
    assert keys_of(table) == [1, 2, 3, 5]


def test_what_cannot_be_reverted(table):
    act(table, append(3, 4))
    do(table, "delete", where="id = 3")
    with refused(table, EBUSY, "has touched"):
        do(table, "revert", snapshot=2)
    do(table, "delete", where="id < 3")
    do(table, "revert", snapshot=4)
    with refused(table, EBUSY, "already been reverted"):
        do(table, "revert", snapshot=4)
    do(table, "rollback", snapshot=2)
    with refused(table, EBUSY, "rolled back"):
        do(table, "revert", snapshot=3)
    do(table, "drop-column", name="n")
    with refused(table, EINVAL, "changed no rows"):
        do(table, "revert", snapshot=7)


def test_a_snapshot_whose_predecessor_has_expired_cannot_be_reverted(any_lake):
    table = create(any_lake.new_table(), append(1))
    act(table, append(2))
    do(table, "expire-snapshots", retain_last=1)
    with refused(table, ENOENT, "expired"):
        do(table, "revert", snapshot=2)


def test_an_id_commits_once(any_lake):
    table = create(any_lake.new_table())
    act(table, append(1), id="job")
    act(table, append(2))
    act(table, append(1), id="job", message="again", expect_snapshot=1)
    assert status(table) == ("duplicate", 2)
    with refused(table, EEXIST, "snapshot 2, with other input"):
        act(table, append(9), id="job")
    assert keys_of(table) == [1, 2]


def test_rollback_and_revert_free_an_id(table):
    act(table, append(3), id="job")
    do(table, "rollback", snapshot=1)
    act(table, append(4), id="job")
    do(table, "revert", snapshot=4)
    do(table, "revert", snapshot=5)
    act(table, append(4), id="job")
    assert status(table) == ("duplicate", 4)
    do(table, "revert", snapshot=6)
    act(table, append(5), id="job")
    assert keys_of(table) == [1, 2, 5]
    do(table, "rollback", snapshot=2)
    act(table, append(3), id="job")
    assert status(table) == ("duplicate", 2)


def test_ids_follow_the_rows_when_a_rollback_is_reverted(table):
    act(table, append(3), id="load")
    act(table, append(4), id="wrong")
    do(table, "rollback", snapshot=1)
    act(table, append(5), id="wrong")
    do(table, "revert", snapshot=4)
    do(table, "set-ref", name="both")
    for key, name, holder in [(3, "load", 6), (5, "wrong", 5)]:
        act(table, append(key), id=name)
        assert status(table) == ("duplicate", holder)
    assert keys_of(table) == [1, 2, 3, 4, 5]

    do(table, "rollback", snapshot=1)
    do(table, "rollback", snapshot=2)
    do(table, "revert", snapshot=8)
    assert keys_of(table) == [1, 2]
    act(table, append(3), id="load")
    assert keys_of(table) == [1, 2, 3]

    do(table, "rollback", snapshot="both")
    do(table, "expire-snapshots", retain_last=1)
    act(table, append(3), id="load")
    assert keys_of(table) == [1, 2, 3, 4, 5]


def test_a_load_that_makes_its_branch_is_a_duplicate_once_published(table):
    load = [action("set-ref", name="audit", type="branch"), append(3)]
    act(table, *load, branch="audit", id="job")
    act(table, action("fast-forward", name="main", to="audit"), action("drop-ref", name="audit"))
    act(table, *load, branch="audit", id="job")
    assert (status(table), refs(table)) == (("duplicate", 2), {"main": 2})
    with refused(table, EEXIST, "snapshot 2"):
        act(table, load[0], append(4), branch="audit", id="job")


@pytest.mark.parametrize("options", [(), ("journal",)])
def test_a_repeat_need_not_fit_the_table_any_more(lake, options):
    table = create(lake.new_table("t", *options))
    commit(table, "id,n\n1,1\n", "once/a.csv")
    (file,) = paths(table)
    copy = shutil.copy(file.removeprefix("file://"), lake.path / "copy.parquet")
    act(table, action("add-files", files=[str(copy)]), id="files")
    assert (results(table)[-1]["rows"], keys_of(table)) == (1, [1, 1])
    do(table, "rename-column", name="n", to="count")
    commit(table, "id,n\n1,1\n", "once/a.csv")
    assert status(table) == ("duplicate", 2)
    act(table, action("add-files", files=[str(copy)]), id="files")
    assert status(table) == ("duplicate", 3)


def test_an_id_belongs_to_its_branch(table):
    act(table, action("set-ref", name="b", type="branch"), append(3), branch="b", id="job")
    act(table, append(4), id="job")
    assert (keys_of(table, "refs/b"), keys_of(table)) == ([1, 2, 3], [1, 2, 4])


def test_ids_outlast_expiry(table):
    act(table, append(3), action("set-ref", name="tag"), id="tagged")
    for key, name in [(4, "kept"), (5, "reverted")]:
        act(table, append(key), id=name)
    do(table, "revert", snapshot=4)
    act(table, append(6), id="rolled back")
    do(table, "rollback", snapshot=5)
    for round_ in range(2):
        do(table, "expire-snapshots", retain_last=1)
        act(table, append(4), id="kept")
        assert status(table) == ("duplicate", 3)
        with refused(table, EEXIST, "snapshot 2"):
            act(table, append(9), id="tagged")
        if not round_:
            act(table, action("drop-ref", name="tag"), append(7))
    act(table, append(15), id="reverted")
    act(table, append(16), id="rolled back")
    assert keys_of(table) == [1, 2, 3, 4, 7, 15, 16]


def test_an_id_holds_also_where_no_snapshot_was_made(table):
    delete = action("delete", where="id = 3")
    act(table, delete, id="nightly")
    assert head(table) == 1
    act(table, append(3))
    do(table, "expire-snapshots", retain_last=1)
    act(table, delete, id="nightly")
    assert (status(table), keys_of(table)) == (("duplicate", None), [1, 2, 3])
    act(table, action("compact", dry_run=True), id="upkeep")
    act(table, action("compact"), id="upkeep")
    assert status(table) == ("committed", 3)
