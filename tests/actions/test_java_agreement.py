"""Where a table must mean to Iceberg's Java library what it means to bergfs."""

import json

import pytest

from harness.actions import action, append, create, do, document, keys_of, live_files
from harness.mounts import act, commit, snapshot_ids

pq = pytest.importorskip("pyarrow.parquet")

METRICS = "write.metadata.metrics.column."
BLOOM = "write.parquet.bloom-filter-enabled.column."


def test_java_finds_each_uuid_partition(lake, java):
    zeros = "00000000-0000-0000-"
    groups = [
        ["10000000-0000-4000-8000-000000000000", "f0000000-0000-4000-8000-000000000000"],
        [f"{zeros}0000-000000000001", f"{zeros}8000-000000000001"],
    ]
    columns = [{"name": "tenant", "type": "uuid"}]
    for name, spec in [("by", ["tenant"]), ("flat", [])]:
        table = create(lake.new_table(name), columns=columns, primary_key=[], partition_by=spec)
        for group in groups:
            commit(table, [{"tenant": value} for value in group])
        for value in groups[0] + groups[1]:
            assert java("count-files-of-uuid", lake.path / name, column="tenant", value=value)


def test_column_properties_follow_renames_drops_and_rollbacks(lake, java):
    def column_properties():
        found = document(table, "properties.json", ".")
        return {key: value for key, value in found.items() if ".column." in key}

    place = {"type": "struct", "fields": [{"name": "zip", "type": "string"}]}
    columns = [{"name": "id", "type": "long"}, {"name": "n", "type": "int"}]
    first = {f"{METRICS}at.zip": "none", f"{BLOOM}n": "true", f"{METRICS}id": "full"}
    table = create(
        lake.new_table(), columns=[*columns, {"name": "at", "type": place}], properties=first
    )
    do(table, "rename-column", name="at", to="place")
    do(table, "append", rows=[{"id": 1, "place": {"zip": "secret"}}])
    assert "secret" not in json.dumps(live_files(table))
    do(table, "rollback", snapshot=1)
    assert column_properties() == first
    act(table, action("drop-column", name="n"), action("rename-column", name="id", to="n"))
    assert column_properties() == {f"{METRICS}at.zip": "none", f"{METRICS}n": "full"}
    java("set-property", lake.path / "t", key="comment", value="Java checks them at each commit")


def test_lz4_is_hadoops(lake, spark):
    table = create(lake.new_table(), properties={"write.parquet.compression-codec": "lz4"})
    keys = range(0, 10**9, 20011)
    commit(table, "id,region\n" + "".join(f"{key},region number {key}\n" for key in keys))
    (path,) = (file["path"].removeprefix("file://") for file in live_files(table))
    with open(path, "rb") as file:
        assert (128 * 1024).to_bytes(4, "big") in file.read()
    assert pq.read_table(path)["id"].to_pylist() == keys_of(table) == list(keys)
    assert len(spark.rows(lake.path / "t")) == len(keys)


def test_expiry_spares_a_staged_snapshot_and_removes_statistics(lake):
    table = create(lake.new_table("t", "refresh=0"), append(1))
    act(table, append(2))
    act(table, action("set-ref", name="staging", type="branch"), append(3), branch="staging")
    do(table, "drop-ref", name="staging")
    newest = lake.metadata_file()
    metadata = json.loads(newest.read_text())
    files = {}
    for key in ("statistics", "partition-statistics"):
        for number in (1, 2):
            path = files[key, number] = newest.with_name(f"{key}-{number}.stats")
            path.write_text("x")
            entry = {"snapshot-id": number, "statistics-path": str(path), "file-size-in-bytes": 1}
            metadata.setdefault(key, []).append(entry)
    newest.with_name("v5.metadata.json").write_text(json.dumps(metadata))

    do(table, "expire-snapshots", retain_last=1)
    assert (snapshot_ids(table), keys_of(table, "snapshots/3")) == ([2, 3], [1, 2, 3])
    assert {number for (_, number), path in files.items() if path.exists()} == {2}
    assert all(path.exists() for (_, number), path in files.items() if number == 2)
    do(table, "expire-snapshots", retain_last=1, older_than="0s")
    assert snapshot_ids(table) == [2]
