"""Tables that Java and PyIceberg write, and manifests of ours as they see them."""

import os
from pathlib import Path
from urllib.parse import unquote_plus

import pytest

from harness.handmade import column
from harness.mounts import act, commit, json_lines
from harness.values import pyiceberg_rows
from harness.views import assert_changes_add_up, assert_rows

SCHEMA = {"type": "struct", "fields": [column(1, "id", "long"), column(2, "region", "string")]}


def pairs(*values):
    return [{"id": i, "region": region} for i, region in values]


@pytest.mark.parametrize("codec", ["uncompressed", "gzip", "snappy", "zstd"])
def test_java_deletes_across_specs_in_manifests_of_each_codec(java, tmp_path, mount, codec):
    table = tmp_path / "t"
    java("create", table, schema=SCHEMA)
    java("set-property", table, key="write.avro.compression-codec", value=codec)
    history = {}

    def step(command, expected, **arguments):
        history[java(command, table, **arguments)] = pairs(*expected)

    old, eu, us = [(1, "eu"), (2, None), (3, "us")], [(1, "eu"), (4, "eu")], [(1, "us"), (5, "us")]
    step("append", old, rows=pairs(*old))
    java("partition-by", table, column="region")
    step("append", old + eu, rows=pairs(*eu), partition=["eu"])
    step("append", old + eu + us, rows=pairs(*us), partition=["us"])
    by_id = {"columns": ["id"], "rows": [{"id": 1}]}
    step("delete-equal", old + eu[1:] + us, partition=["eu"], **by_id)
    step("delete-equal", old[1:] + eu[1:] + us[1:], spec_id=0, **by_id)
    step("append", [*old[1:], eu[1], us[1], us[0]], rows=pairs(us[0]), partition=["us"])
    null_region = {"columns": ["region"], "rows": [{"region": None}], "spec_id": 0}
    step("delete-equal", [old[2], eu[1], *us], **null_region)
    (eu_path,) = (file["path"] for file in java("plan", table) if file["partition"] == "region=eu")
    step("delete-positions", [old[2], *us], positions=[[eu_path, 1]], partition=["eu"])
    step("rewrite-manifests", [old[2], *us])

    snapshots, before = mount(table) / "snapshots", None
    for snapshot_id, expected in history.items():
        assert_rows(snapshots / str(snapshot_id), expected)
        assert_changes_add_up(before, snapshots / str(snapshot_id))
        before = snapshots / str(snapshot_id)
    assert (before / "changes.jsonl").read_bytes() == b""
    assert (before / "digest").read_text() == (before / "parent/digest").read_text()


@pytest.mark.parametrize("version", ["1", "2"])
@pytest.mark.filterwarnings("ignore")
def test_pyiceberg_evolves_deletes_and_merges(tmp_path, mount, version):
    pa, sql = pytest.importorskip("pyarrow"), pytest.importorskip("pyiceberg.catalog.sql")
    from pyiceberg.types import DoubleType, LongType, StringType

    catalog = sql.SqlCatalog("c", uri="sqlite:///:memory:", warehouse=f"file://{tmp_path}")
    catalog.create_namespace("n")
    schema = pa.schema([("id", pa.int32()), ("region", pa.string()), ("price", pa.float32())])
    merging = {"commit.manifest-merge.enabled": "true", "commit.manifest.min-count-to-merge": "2"}
    table = catalog.create_table("n.t", schema, properties={"format-version": version, **merging})

    def append(*rows):
        table.append(pa.Table.from_pylist(list(rows), schema=table.schema().as_arrow()))

    append(*({"id": i, "region": "eu" if i % 2 else "a/b", "price": i / 4} for i in range(1, 9)))
    with table.update_spec() as spec:
        spec.add_identity("region")
    append({"id": 9, "region": "eu"}, {"id": 10, "region": "us"}, {"id": 11})
    table.delete("id in (2, 10)")
    with table.update_schema() as change:
        change.update_column("id", LongType()).update_column("price", DoubleType())
        change.add_column("note", StringType())
    with table.update_schema() as change:
        change.rename_column("price", "cost")
    append({"id": 2**40, "region": "eu", "cost": 0.1, "note": "new"})
    with table.update_schema() as change:
        change.delete_column("cost")

    mounted = mount(table.metadata_location.removeprefix("file://"))
    for snapshot in table.snapshots():
        expected = pyiceberg_rows(table, snapshot_id=snapshot.snapshot_id)
        assert_rows(mounted / f"snapshots/{snapshot.snapshot_id}", expected)
    assert_rows(mounted / "current", pyiceberg_rows(table))
    listed = json_lines(mounted / "current/files.jsonl")
    assert {f["path"] for f in listed} == {t.file.file_path for t in table.scan().plan_files()}
    assert min(line["lower-bounds"]["id"] for line in listed) == 1


UUID = "f79c3e09-677c-4bbd-a479-3f349cb785e7"
# Each has a type, a value, and Java's text for it. Java 1.4 cannot plan a partition of type fixed.
PARTITION_VALUES = {
    "9col": ("int", -7, "-7"),
    "a b": ("long", 2**40, str(2**40)),
    "größe": ("string", "x/é", "x/é"),
    "flag": ("boolean", True, "true"),
    "ratio": ("float", 1.5, "1.5"),
    "weight": ("double", -2.25, "-2.25"),
    "price": ("decimal(9, 2)", "-14.20", "-14.20"),
    "cost": ("decimal(9, 2)", "1.00", "1.00"),
    "day": ("date", "1969-12-31", "1969-12-31"),
    "clock": ("time", "10:00:01.000000", "10:00:01"),
    "moment": ("timestamp", "2026-01-05T10:00:01.000000", "2026-01-05T10:00:01"),
    "key": ("uuid", UUID, UUID),
    "blob": ("binary", "01", "AQ=="),
}


def test_partition_values_of_every_type_reach_java_and_pyiceberg(lake, java):
    table = lake.new_table()
    columns = [{"name": name, "type": kind} for name, (kind, _, _) in PARTITION_VALUES.items()]
    act(table, {"action": "create", "columns": columns, "partition-by": list(PARTITION_VALUES)})
    row = {name: value for name, (_, value, _) in PARTITION_VALUES.items()}
    commit(table, [row, dict.fromkeys(row)])

    texts = [text for _, _, text in PARTITION_VALUES.values()]
    planned = [Path(file["partition"]).parts for file in java("plan", lake.path / "t")]
    values = [[unquote_plus(part.split("=", 1)[1]) for part in parts] for parts in planned]
    assert sorted(values) == [texts, ["null"] * len(texts)]
    assert len(list(lake.pyiceberg().scan(row_filter="price < 0").plan_files())) == 1
    assert row in [line["partition"] for line in json_lines(table / "current/files.jsonl")]
    assert sorted(os.listdir(table / "current/partitions")) == ["9col=-7", "9col=null"]
