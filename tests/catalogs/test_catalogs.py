"""What holds for every catalog: racing writers lose nothing, and looking is cheap."""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harness.catalogs import CATALOGS
from harness.machine import scale
from harness.mounts import act, commit, head, rows, shell, snapshot_ids

pa = pytest.importorskip("pyarrow")
exceptions = pytest.importorskip("pyiceberg.exceptions")


def append_with_pyiceberg(lake, numbers):
    for number in numbers:
        while True:
            try:
                lake.pyiceberg().append(pa.table({"id": [number]}))
                break
            except (exceptions.CommitFailedException, exceptions.BadRequestError):
                continue


@pytest.mark.parametrize("kind", CATALOGS)
def test_four_mounts_and_pyiceberg_lose_and_double_nothing(request, kind):
    lake = request.getfixturevalue(f"{kind}_lake")
    commit(lake.new_table(), [{"id": 0}])
    tables = [lake.mount("commit_timeout=600").folder / "t" for _ in range(4)]
    ours, theirs = scale(24, 400), scale(3, 20)
    with ThreadPoolExecutor(5) as pool:
        peer = pool.submit(append_with_pyiceberg, lake, range(ours + 1, ours + theirs + 1))
        list(pool.map(lambda n: commit(tables[n % 4], [{"id": n}]), range(1, ours + 1)))
        peer.result()

    expected = list(range(ours + theirs + 1))
    assert sorted(lake.pyiceberg().scan().to_arrow()["id"].to_pylist()) == expected
    table = lake.mount().folder / "t"
    assert sorted(row["id"] for row in rows(table)) == expected
    assert [n for n in snapshot_ids(table) if n < 2**32] == list(range(1, ours + 2))


@pytest.mark.parametrize("kind", ["local", "s3", "gcs", "azure", *CATALOGS])
def test_racing_first_transactions_make_one_table(request, kind):
    lake = request.getfixturevalue(f"{kind}_lake")
    tables = [lake.mount().folder / "t" for _ in range(3)]
    for table in tables if lake.is_flat else tables[:1]:
        table.mkdir()
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: commit(tables[n % 3], [{"id": n}]), range(6)))
    assert sorted(lake.pyiceberg().scan().to_arrow()["id"].to_pylist()) == list(range(6))


@pytest.mark.parametrize("kind", ["rest", "seaweed", "java"])
def test_each_server_takes_every_kind_of_update(request, kind):
    lake = request.getfixturevalue(f"{kind}_lake")
    table = lake.new_table()
    columns = [{"name": "id", "type": "int"}, {"name": "region", "type": "string"}]
    documents = [
        [
            {"action": "create", "columns": columns, "partition-by": ["region"]},
            {"action": "add-column", "name": "note", "type": "string"},
            {"action": "append", "rows": [{"id": 1, "region": "eu"}]},
            {"action": "set-properties", "properties": {"a": "1", "b": "2"}},
        ],
        [
            {"action": "alter-column", "name": "id", "type": "long"},
            {"action": "set-spec", "partition-by": ["bucket(4, id)"]},
            {"action": "append", "rows": [{"id": 2**40}]},
        ],
        [{"action": "set-ref", "name": "v2", "type": "tag", "snapshot": 2}],
        [{"action": "rollback", "snapshot": 1}, {"action": "remove-properties", "keys": ["a"]}],
        [{"action": "drop-ref", "name": "v2"}],
        [{"action": "append", "rows": [{"id": 3, "region": "us"}]}],
        [{"action": "expire-snapshots", "older-than": "0s-ago", "retain-last": 3}],
    ]
    for actions in documents:
        act(table, *actions)

    loaded = lake.pyiceberg()
    assert [snapshot.snapshot_id for snapshot in loaded.snapshots()] == [1, 3, 4]
    assert list(loaded.refs()) == ["main"]
    assert ("a" in loaded.properties, loaded.properties["b"]) == (False, "2")
    assert [field.name for field in loaded.spec().fields] == ["region"]
    assert loaded.current_snapshot().schema_id == loaded.schema().schema_id
    expected = [{"id": 1, "region": "eu", "note": None}, {"id": 3, "region": "us", "note": None}]
    assert sorted(loaded.scan().to_arrow().to_pylist(), key=lambda row: row["id"]) == expected
    assert rows(lake.mount().folder / "t") == expected


def copy_table(lake, names):
    if lake.kind == "rest":
        lake.control("copy", namespace=["ns"], table="t", names=names)
    elif lake.kind == "sqlite":
        row = ("default", "ns", lake.metadata_file())
        with closing(sqlite3.connect(lake.database)) as connection, connection:
            insert = "INSERT INTO iceberg_tables VALUES (?1, ?2, ?4, ?3, NULL, 'TABLE')"
            connection.executemany(insert, [(*row, name) for name in names])
    else:
        for name in names:
            (lake.path / name).symlink_to("t")


def requests(mount):
    return mount.metric("_requests_total")


@pytest.mark.parametrize("kind", ["local", "sqlite", "rest"])
def test_a_long_listing_loads_no_table_and_an_idle_mount_asks_nothing(request, kind):
    lake = request.getfixturevalue(f"{kind}_lake")
    commit(lake.new_table(), [{"id": 1}])
    copy_table(lake, [f"t{number}" for number in range(1999)])
    mount = lake.mount("refresh=0.2")
    assert shell("ls -l | grep -c ' t[0-9]*$'", mount.folder).stdout == "2000\n"
    assert mount.metric("table_loads") == mount.metric("metadata_reads") == 0
    assert requests(mount) < 200

    assert head(mount.folder / "t7") == 1
    assert mount.metric("metadata_reads") == 1
    before = requests(mount)
    time.sleep(0.5)
    assert requests(mount) == before
