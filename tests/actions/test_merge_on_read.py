"""Deleting without rewriting: position delete files in format v2, deletion vectors in v3."""

import json
import random
import struct
from errno import EBUSY, EINVAL
from pathlib import Path

import pytest

from harness.actions import (
    action,
    append,
    backdate,
    create,
    do,
    keys_of,
    overtaken,
    refused,
    stored_files,
    summary,
)
from harness.lineage import MERGE_ON_READ, V3, files_of
from harness.mounts import act, commit, head, json_lines, rows
from harness.values import canonical, pyiceberg_rows

VERSIONS = {2: MERGE_ON_READ, 3: V3 | MERGE_ON_READ}
each_version = pytest.mark.parametrize("version", VERSIONS)


def ten_rows(lake, version, *options):
    """In two files, of ids 0 to 4 and 5 to 9."""
    return create(
        lake.new_table("t", *options),
        append(*range(5)),
        append(*range(5, 10), region="us"),
        partition_by=["region"],
        properties=VERSIONS[version],
    )


def delete(where):
    return action("delete", where=where)


def deleted_counts(table):
    return sorted(file["record-count"] for file in files_of(table, "position-deletes"))


def assert_all_read(lake, java, table, keys):
    assert keys_of(table) == keys
    assert canonical(java("rows", lake.path / "t")) == canonical(rows(table))
    assert canonical(pyiceberg_rows(lake.pyiceberg())) == canonical(rows(table))


@each_version
def test_a_delete_leaves_the_data_files_alone(lake, java, version):
    table = ten_rows(lake, version)
    data = files_of(table, "data")
    act(table, delete("id in (1, 3, 7)"))
    assert files_of(table, "data") == data
    assert deleted_counts(table) == [1, 2]
    formats = {file["format"] for file in files_of(table, "position-deletes")}
    assert formats == {"parquet" if version == 2 else "puffin"}
    counts = summary(table)
    assert (counts["operation"], counts["total-position-deletes"]) == ("delete", "3")
    assert counts["added-position-delete-files" if version == 2 else "added-dvs"] == "2"
    assert_all_read(lake, java, table, [0, 2, 4, 5, 6, 8, 9])
    assert [len(file["deletes"]) for file in java("plan", lake.path / "t")] == [1, 1]


@each_version
def test_later_deletes_take_in_the_earlier_ones(lake, java, version):
    table = ten_rows(lake, version)
    act(table, delete("id in (1, 7)"))
    act(table, delete("id = 2"), delete("id = 4"), delete("id = 2"))
    assert deleted_counts(table) == [1, 3]
    assert summary(table)["total-position-deletes"] == "4"
    assert_all_read(lake, java, table, [0, 3, 5, 6, 8, 9])
    act(table, delete("id in (0, 3)"))
    assert (len(files_of(table, "data")), deleted_counts(table)) == (1, [1])
    assert_all_read(lake, java, table, [5, 6, 8, 9])


@each_version
@pytest.mark.parametrize(
    "later, keys, counts",
    [
        (action("compact"), [0, 2, 3, 4, 5, 6, 7, 8, 9], []),
        (action("truncate"), [], []),
        (action("drop-partition", partition={"region": "eu"}), [5, 6, 7, 8, 9], []),
        (action("rollback", snapshot=1), list(range(10)), []),
        (action("upsert", rows=[{"id": 1}, {"id": 2}]), list(range(10)), [2]),
    ],
    ids=lambda value: value["action"] if isinstance(value, dict) else "",
)
def test_an_action_sees_the_deletes_before_it_in_its_document(lake, version, later, keys, counts):
    table = ten_rows(lake, version)
    act(table, delete("id = 1"), later)
    assert (keys_of(table), deleted_counts(table)) == (keys, counts)
    stored = [name for name in stored_files(lake.path / "t") if "-deletes." in name]
    assert len(stored) == len(counts)


@each_version
def test_each_property_governs_its_own_actions(lake, version):
    table = ten_rows(lake, version)
    do(table, "set-properties", properties={"write.merge.mode": "copy-on-write"})
    commit(table, "1,eu,5\n", "upsert")
    assert deleted_counts(table) == []
    act(table, delete("id = 7"))
    assert deleted_counts(table) == [1]
    do(table, "set-properties", properties={"write.merge.mode": "merge-on-read"})
    commit(table, "8,us,5\n", "upsert")
    assert (deleted_counts(table), summary(table)["operation"]) == ([2], "overwrite")
    do(table, "set-properties", properties={"write.delete.mode": "merge"})
    with refused(table, EINVAL, "write.delete.mode"):
        act(table, delete("id = 0"))


@each_version
def test_revert_and_the_changes_of_a_snapshot(lake, java, version):
    table = ten_rows(lake, version)
    act(table, delete("id = 1"))
    act(table, action("upsert", rows=[{"id": 2, "region": "eu", "n": 7}]))
    upsert = head(table)
    for name, keys in (("added", [2]), ("removed", [1, 2])):
        assert [row["id"] for row in json_lines(table / f"current/since/1/{name}.jsonl")] == keys
    with refused(table, EBUSY, "a later commit"):
        do(table, "revert", snapshot=2)
    do(table, "revert", snapshot=upsert)
    assert canonical(rows(table)) == canonical(rows(table, "snapshots/2"))
    assert_all_read(lake, java, table, [0, 2, 3, 4, 5, 6, 7, 8, 9])


@each_version
def test_upkeep_keeps_a_delete_file_for_as_long_as_part_of_it_is_live(lake, java, version):
    table = ten_rows(lake, version)
    act(table, delete("id in (1, 7)"))
    act(table, delete("id = 2"))
    backdate(lake.path)
    do(table, "expire-snapshots", older_than="0s-ago", retain_last=1)
    do(table, "remove-orphans")
    assert_all_read(lake, java, lake.mount() / "t", [0, 3, 4, 5, 6, 8, 9])
    do(table, "compact")
    do(table, "expire-snapshots", older_than="0s-ago", retain_last=1)
    assert not [name for name in stored_files(lake.path / "t") if "-deletes." in name]


@each_version
@pytest.mark.parametrize(
    "own, rival, keys, counts",
    [
        (delete("id = 1"), delete("id = 2"), [0, 3, 4], [2]),
        (delete("id = 1"), action("compact"), [0, 2, 3, 4], [1]),
        (action("compact"), delete("id = 2"), [0, 1, 3, 4], []),
    ],
    ids=["two-deletes", "delete-after-compact", "compact-after-delete"],
)
def test_a_lost_race_loses_no_delete(proxied_lake, proxy, version, own, rival, keys, counts):
    table = create(
        proxied_lake.new_table(), append(0, 1, 2), append(3, 4), properties=VERSIONS[version]
    )
    other = proxied_lake.mount() / "t"
    with overtaken(proxy, lambda: act(other, rival)):
        act(table, own)
    assert (keys_of(table), deleted_counts(table)) == (keys, counts)


def test_a_delete_that_an_upgrade_overtakes_writes_a_vector(proxied_lake, proxy):
    table = ten_rows(proxied_lake, 2)
    other = proxied_lake.mount() / "t"
    with overtaken(proxy, lambda: do(other, "set-properties", properties=V3)):
        act(table, delete("id = 1"))
    assert [file["format"] for file in files_of(table, "position-deletes")] == ["puffin"]


def test_a_vector_takes_in_the_position_deletes_of_format_v2(lake, java):
    table = create(
        lake.new_table("t", "refresh=0"), append(0, 1, 2), append(3, 4, 5), properties=MERGE_ON_READ
    )
    paths = sorted(file["path"] for file in java("plan", lake.path / "t"))
    java("delete-positions", lake.path / "t", positions=[[path, 0] for path in paths])
    with refused(table, EINVAL, "before the actions that delete"):
        act(table, delete("id = 1"), action("set-properties", properties=V3))
    act(table, action("set-properties", properties=V3), delete("id = 1"))
    formats = sorted(file["format"] for file in files_of(table, "position-deletes"))
    assert formats == ["parquet", "puffin"]
    assert_all_read(lake, java, table, [2, 4, 5])
    act(table, delete("id = 4"))
    assert {file["format"] for file in files_of(table, "position-deletes")} == {"puffin"}
    assert_all_read(lake, java, table, [2, 5])


def test_every_kind_of_container_reads_back_elsewhere(lake):
    """PyIceberg reads vectors with CRoaring, through the Puffin footer."""
    span, generator = 65536, random.Random(1)
    containers = [
        generator.sample(range(span), 4096),
        generator.sample(range(span), 4097),
        [],
        range(span),
        [0, *range(63, 129), *range(span - 70, span)],
        [span - 1],
    ]
    gone = {span * number + row for number, part in enumerate(containers) for row in part}
    total = span * len(containers)
    table = create(lake.new_table(), properties=VERSIONS[3])
    commit(table, "id,n\n" + "".join(f"{row},{int(row in gone)}\n" for row in range(total)))
    for limit in (span, 4 * span, total):
        act(table, delete(f"n = 1 and id < {limit}"))
        found = lake.pyiceberg().scan(selected_fields=("id",)).to_arrow()["id"].to_pylist()
        assert set(found) == set(range(total)) - {row for row in gone if row < limit}
    assert (table / "current/count").read_text() == f"{total - len(gone)}\n"
    assert (table / "current/where/n=1/count").read_text() == "0\n"

    (vector,) = files_of(table, "position-deletes")
    stored = Path(vector["path"].removeprefix("file://")).read_bytes()
    assert len(stored) < 2 * 8192 + 1000
    (size,) = struct.unpack("<i", stored[-12:-8])
    assert stored[:4] == stored[-4:] == stored[-16 - size : -12 - size] == b"PFA1"
    (blob,) = json.loads(stored[-12 - size : -12])["blobs"]
    assert blob["properties"] == {
        "referenced-data-file": files_of(table, "data")[0]["path"],
        "cardinality": str(len(gone)),
    }
