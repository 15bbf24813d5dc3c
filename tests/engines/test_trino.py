"""Trino and bergfs on one table: in MinIO, and in each metastore."""

import pytest

from harness.machine import ACCESS_KEY, REGION, SECRET_KEY
from harness.mounts import act, commit, json_lines, rows
from harness.trino import Trino
from harness.values import arrow_rows


def order(number, **more):
    placed = f"{1969 + number % 3}-12-31T23:59:{number:02}.000000"
    return {"id": number, "placed": placed, "price": f"{number}.50", **more}


def write_evolved_table(table):
    """Gives its rows, by the newest names."""
    columns = {"id": "int", "region": "string", "placed": "timestamp", "price": "decimal(9,2)"}
    create = {
        "action": "create",
        "columns": [{"name": name, "type": kind} for name, kind in columns.items()],
        "partition-by": ["region"],
    }
    regions = ["eu", "a b/c=%", None]
    act(table, create)
    commit(table, [order(n, region=regions[n // 4]) for n in range(12)])
    act(
        table,
        {"action": "rename-column", "name": "region", "to": "area"},
        {"action": "alter-column", "name": "id", "type": "long"},
        {"action": "add-column", "name": "note", "type": "string"},
        {"action": "set-spec", "partition-by": ["day(placed)", "bucket(2, id)"]},
    )
    later = [order(n, area="us", note=f"note {n}") for n in range(12, 40)]
    commit(table, later)
    return [order(n, area=regions[n // 4], note=None) for n in range(12)] + later


@pytest.mark.jvm
def test_trino_reads_our_table_and_we_read_its_delete(s3_lake, minio, mount, tmp_path):
    import pyarrow.parquet

    expected = write_evolved_table(s3_lake.new_table())
    (tmp_path / "trino").mkdir()
    with Trino(tmp_path / "trino", minio.endpoint) as trino:
        metadata = s3_lake.metadata_file().rsplit("/", 1)[1]
        trino.sql("CREATE SCHEMA ice.s")
        trino.sql(f"CALL ice.system.register_table('s', 't', '{s3_lake.source}/t', '{metadata}')")

        def select(where):
            time = "replace(CAST(placed AS varchar), ' ', 'T')"
            found = trino.sql(f"SELECT id, area, {time}, price, note FROM ice.s.t WHERE {where}")
            names = "id", "area", "placed", "price", "note"
            return [dict(zip(names, row, strict=True)) for row in sorted(found)]

        assert select("true") == expected
        assert select("area = 'a b/c=%'") == expected[4:8]
        assert select("id = 17") == [expected[17]]
        assert select("placed < TIMESTAMP '1970-01-01 00:00:00'") == expected[::3]
        trino.sql("DELETE FROM ice.s.t WHERE id % 5 = 1")

    (newest,) = (k for k in s3_lake.keys("t/metadata/") if k.endswith(".json") and "/v" not in k)
    table = mount(f"{s3_lake.source}/{newest}", env=s3_lake.env).path
    assert "position-deletes" in {f["content"] for f in json_lines(table / "current/files.jsonl")}
    for seen in rows(table), arrow_rows(pyarrow.parquet.read_table(table / "current/data")):
        assert sorted(seen, key=lambda row: row["id"]) == [r for r in expected if r["id"] % 5 != 1]


@pytest.mark.full
def test_trino_and_we_take_turns_in_each_metastore(
    postgres_lake, glue_lake, hive_lake, minio, tmp_path
):
    lakes = {"pg": postgres_lake, "glue": glue_lake, "hive": hive_lake}
    jdbc = {
        "catalog-name": "default",
        "driver-class": "org.postgresql.Driver",
        "connection-url": f"jdbc:postgresql://127.0.0.1:{postgres_lake.port}/{postgres_lake.database}",
        "connection-user": "test",
        "default-warehouse-dir": postgres_lake.path,
    }
    glue = {"endpoint-url": glue_lake.gate.endpoint, "region": REGION}
    glue |= {"aws-access-key": ACCESS_KEY, "aws-secret-key": SECRET_KEY}
    glue |= {"default-warehouse-dir": glue_lake.path}
    catalogs = {
        "pg": {"iceberg.catalog.type": "jdbc"}
        | {f"iceberg.jdbc-catalog.{k}": v for k, v in jdbc.items()},
        "glue": {"iceberg.catalog.type": "glue"}
        | {f"hive.metastore.glue.{k}": v for k, v in glue.items()},
        "hive": {"iceberg.catalog.type": "hive_metastore", "hive.metastore.uri": hive_lake.source},
    }
    (tmp_path / "trino").mkdir()
    with Trino(tmp_path / "trino", minio.endpoint, **catalogs) as trino:
        for name, lake in lakes.items():
            ours, schema = lake.new_table("ours", "refresh=0"), f"{name}.{lake.namespace}"
            commit(ours, [{"id": 1}, {"id": 2}])
            trino.sql(f"CREATE TABLE {schema}.theirs AS SELECT * FROM {schema}.ours")
            for table in ours, ours.with_name("theirs"):
                trino.sql(f"DELETE FROM {schema}.{table.name} WHERE id = 1")
                assert rows(table) == [{"id": 2}]
                commit(table, [{"id": 3}])
                assert sorted(trino.sql(f"SELECT id FROM {schema}.{table.name}")) == [[2], [3]]
