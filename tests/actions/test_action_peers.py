"""What actions write, as PyIceberg and Iceberg's Java library read and maintain it."""

from errno import EBUSY, EINVAL

import pytest

from harness.actions import (
    COLUMNS,
    action,
    append,
    create,
    do,
    document,
    keys_of,
    live_files,
    overtaken,
    refused,
    stored_files,
    summary,
)
from harness.mounts import act, commit, head, rows, snapshot_ids
from harness.orders import parquet_bytes
from harness.values import canonical, pyiceberg_rows


@pytest.fixture
def folder(lake):
    return lake.path / "t"


@pytest.fixture
def table(lake):
    return create(lake.new_table("t", "refresh=0"), append(1, 2), append(3))


def test_peers_read_every_snapshot(lake, java, folder):
    place = {"type": "struct", "fields": [{"name": "town", "type": "string"}]}
    columns = [*COLUMNS, {"name": "placed", "type": "timestamp"}, {"name": "at", "type": place}]
    properties = {"commit.manifest.min-count-to-merge": 4}
    table = create(lake.new_table(), columns=columns, primary_key=[], properties=properties)
    act(table, append(1, 2, n=1, at={"town": "Ely"}), append(3, region="us"))
    commit(table, parquet_bytes([4, 5]))
    (folder / "data/given.parquet").write_bytes(parquet_bytes([6]))
    for step in [
        action("add-files", files=["data/given.parquet"]),
        action(
            "set-spec", partition_by=["n", "day(placed)", "bucket(4, id)", "truncate(1, at.town)"]
        ),
        append(7, 8, n=2, placed="1969-12-31T23:59:59.999999", at={"town": "Ayr"}),
        action("alter-column", name="n", type="long"),
        append(9, n=2**40),
        action("rename-column", name="region", to="area"),
        action("primary-key", columns=["id", "area"]),
        action("upsert", rows=[{"id": 7, "area": "eu", "n": 3}]),
        action("delete", where="id in (1, 4)"),
        action("revert", snapshot=12),
        action("add-index", name="i", column="n"),
        action("set-spec", partition_by=["void(id)", "month(placed)"]),
        action("add-column", name="at.zip", type="int"),
        action("compact"),
        action("drop-column", name="at.zip"),
        action("append", rows=[{"id": 10, "area": "af"}]),
        action("rollback", snapshot=6),
        action("truncate"),
    ]:
        act(table, step)
    commit(table, "id,region\n11,eu\n", "overwrite")
    peer = lake.pyiceberg()
    assert java("snapshots", folder) == snapshot_ids(table) == list(range(1, 23))
    for snapshot in snapshot_ids(table):
        expected = canonical(rows(table, f"snapshots/{snapshot}"))
        assert canonical(java("rows", folder, snapshot=snapshot)) == expected, snapshot
        assert canonical(pyiceberg_rows(peer, snapshot_id=snapshot)) == expected, snapshot
        files, totals = (
            live_files(table, f"snapshots/{snapshot}"),
            summary(table, f"snapshots/{snapshot}"),
        )
        assert [int(totals[f"total-{key}"]) for key in ("data-files", "records", "files-size")] == [
            len(files),
            len(expected),
            sum(file["file-size"] for file in files),
        ]


def test_pyiceberg_reads_past_a_rollback_of_a_partition_column(lake, table):
    act(
        table,
        action("add-column", name="c", type="int"),
        action("set-spec", partition_by=["c"]),
        append(4, c=1),
    )
    do(table, "rollback", snapshot=1)
    assert canonical(pyiceberg_rows(lake.pyiceberg())) == canonical(rows(table))
    assert keys_of(lake.mount() / "t", "snapshots/2") == [1, 2, 3, 4]


def test_another_engines_snapshot_keeps_its_indexes_and_partitions_past_expiry(java, table, folder):
    do(table, "set-ref", name="old")
    do(table, "set-spec", partition_by=["region"])
    do(table, "add-index", name="by_id", column="id")
    do(table, "add-partition", partition={"region": "us"})
    do(table, "set-spec", partition_by=[])
    for _ in range(2):
        java("append", folder, rows=[{"id": 4, "region": "eu"}])
        do(table, "expire-snapshots", retain_last=1)
        assert len(snapshot_ids(table)) == 2
        assert (table / "properties.json").read_text().count("bergfs.inherited.") == 1
    act(table, append(5))
    assert [index["name"] for index in document(table, "indexes.json")] == ["by_id"]
    assert (table / "current/partitions/region=us").is_dir()


def test_a_java_append_between_two_of_ours_is_kept(java, folder, table):
    do(table, "add-index", name="i", column="n")
    theirs = java("append", folder, rows=[{"id": 4}])
    act(table, append(5))
    assert snapshot_ids(table) == [1, 2, theirs, 3]
    assert sorted(row["id"] for row in java("rows", folder)) == keys_of(table) == [1, 2, 3, 4, 5]
    assert (summary(table)["total-records"], summary(table)["bergfs.indexes-id"]) == ("5", "1")


def bring_back_by_rollback(table, _):
    do(table, "delete", where="id in (1, 3)")
    do(table, "rollback", snapshot=1)


def bring_back_by_revert(table, _):
    do(table, "delete", where="id in (1, 3)")
    do(table, "revert", snapshot=2)


def bring_back_what_an_ancestor_removed(table, _):
    path = live_files(table)[0]["path"]
    do(table, "remove-files", paths=[path])
    do(table, "add-files", files=[path])


def bring_back_what_was_rolled_back(table, folder):
    do(table, "delete", where="id = 3")
    (folder / "data/given.parquet").write_bytes(parquet_bytes([3]))
    do(table, "add-files", files=["data/given.parquet"])
    do(table, "rollback", snapshot=2)
    do(table, "add-files", files=["data/given.parquet"])


@pytest.mark.parametrize(
    "bring_back",
    [
        bring_back_by_rollback,
        bring_back_by_revert,
        bring_back_what_an_ancestor_removed,
        bring_back_what_was_rolled_back,
    ],
)
def test_javas_expiry_loses_no_live_file(lake, java, folder, table, bring_back):
    bring_back(table, folder)
    act(table, append(4))
    java("expire", folder)
    fresh = lake.mount() / "t"
    assert snapshot_ids(fresh) == [head(table)]
    assert sorted(row["id"] for row in java("rows", folder)) == keys_of(fresh) == [1, 2, 3, 4]


def delete_in_java(java, folder, table):
    """Deletes row 1 by position, and row 3 by equality."""
    first = java("delete-positions", folder, positions=[[live_files(table)[0]["path"], 0]])
    return first, java("delete-equal", folder, columns=["id"], rows=[{"id": 3}])


def contents(table):
    return [file["content"] for file in live_files(table)]


def test_compaction_folds_in_deletes(lake, java, folder, table):
    delete_in_java(java, folder, table)
    with refused(table, EINVAL, "the delete file"):
        act(table, action("primary-key", columns=[]), action("drop-column", name="id"))
    act(table, append(3))
    do(table, "compact")
    assert (contents(table), keys_of(table)) == (["data"], [2, 3])
    assert [
        summary(table)[f"total-{n}"] for n in ("delete-files", "equality-deletes", "records")
    ] == ["0", "0", "2"]
    assert sorted(row["id"] for row in java("rows", folder)) == [2, 3]


def test_rewriting_a_file_drops_the_deletes_that_only_it_needed(java, folder, table):
    do(table, "compact")
    java("delete-positions", folder, positions=[[live_files(table)[0]["path"], 0]])
    act(table, append(4, 5))
    java("delete-equal", folder, columns=["id"], rows=[{"id": 4}])
    do(table, "upsert", rows=[{"id": 2, "n": 1}])
    assert (set(contents(table)), keys_of(table)) == ({"data", "equality-deletes"}, [2, 3, 5])


def test_revert_undoes_another_engines_deletes(java, folder, table):
    _, by_equality = delete_in_java(java, folder, table)
    do(table, "revert", snapshot=str(by_equality))
    assert keys_of(table) == [2, 3]


@pytest.mark.parametrize("kind", ["compact", "remove-files"])
def test_a_racing_delete_is_never_undone(proxy, proxied_lake, java, folder, table, kind):
    """Java works on local disk, so its commits reach a copy of the table on S3 just in time."""

    def upload(names):
        for name in names:
            proxied_lake.minio.client.upload_file(
                folder / name, proxied_lake.bucket, f"lake/t/{name}"
            )

    path, before = live_files(table)[0]["path"], stored_files(folder)
    upload(before)
    delete_in_java(java, folder, table)
    copy = proxied_lake.mount() / "t"
    with overtaken(proxy, lambda: upload(stored_files(folder) - before)):
        if kind == "compact":
            do(copy, "compact")
            assert contents(copy) == ["data"]
        else:
            with pytest.raises(OSError, match="deleted rows of these files") as failure:
                do(copy, "remove-files", paths=[path])
            assert failure.value.errno == EBUSY
    assert keys_of(copy) == [2]
