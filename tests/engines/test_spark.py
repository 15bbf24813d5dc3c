"""bergfs shows the right rows after Spark has changed a table, and Spark after bergfs has."""

import pytest

from harness.actions import action, create
from harness.catalogs import RestLake
from harness.clouds import ACCOUNT, ACCOUNT_KEY, AZURE_HOST, need_peer
from harness.mounts import act, commit, head, rows, snapshot_ids
from harness.values import canonical

COLUMNS = [
    {"name": "id", "type": "long", "required": True},
    {"name": "region", "type": "string"},
    {"name": "amount", "type": "long"},
]
MERGE = """
    MERGE INTO {t} t
    USING (SELECT * FROM VALUES (3, 'us', 0), (4, 'af', 44), (50, 'eu', 5) v(id, region, amount)) s
    ON t.id = s.id
    WHEN MATCHED AND s.amount = 0 THEN DELETE
    WHEN MATCHED THEN UPDATE SET *
    WHEN NOT MATCHED THEN INSERT *
"""


def order(key, region=None, amount=None):
    return {"id": key, "region": region or ["eu", "us"][key % 2], "amount": amount or key * 10}


@pytest.mark.parametrize("mode", ["copy-on-write", "merge-on-read"])
def test_rows_are_right_after_sparks_merge_rewrites_and_expiry(lake, spark, mode):
    table, folder = lake.new_table("t", "refresh=0"), lake.path / "t"
    create(table, columns=COLUMNS, partition_by=["region"], properties={"write.merge.mode": mode})
    expected = {key: order(key) for key in range(12)}
    for first in range(0, 12, 4):
        commit(table, [order(key) for key in range(first, first + 4)])

    def check():
        assert canonical(rows(table)) == canonical(expected.values())
        assert canonical(spark.rows(folder)) == canonical(expected.values())

    spark.sql(MERGE, t=folder)
    del expected[3]
    expected |= {4: order(4, "af", 44), 50: order(50, "eu", 5)}
    check()
    has_deletes = "position-deletes" in (table / "current/files.jsonl").read_text()
    assert has_deletes == (mode == "merge-on-read")

    everything = "options => map('rewrite-all', 'true')"
    rewrites = [("rewrite_position_delete_files", everything)] * has_deletes
    rewrites += [("rewrite_manifests", ""), ("rewrite_data_files", everything)]
    for key, (procedure, arguments) in enumerate(rewrites, 100):
        commit(table, [expected.setdefault(key, order(key))])
        before = head(table)
        spark.call(procedure, folder, arguments)
        assert head(table) != before, procedure
        check()

    spark.call("expire_snapshots", folder, "older_than => TIMESTAMP '2999-01-01', retain_last => 1")
    assert snapshot_ids(table) == [head(table)]
    check()
    act(table, action("delete", where="id = 4"))
    del expected[4]
    check()
    assert canonical(rows(lake.mount() / "t")) == canonical(expected.values())


@pytest.mark.full
@pytest.mark.parametrize("kind", ["gcs", "azure"])
def test_spark_and_we_take_turns_in_each_cloud(request, kind, spark, rest_server, mount, tmp_path):
    need_peer("java-clouds")
    cloud = request.getfixturevalue(f"{kind}_lake")
    lake = RestLake(mount, rest_server, tmp_path, location=cloud.source, io=cloud.properties)
    settings = {
        "gcs": {
            "io-impl": "org.apache.iceberg.gcp.gcs.GCSFileIO",
            "gcs.service.host": cloud.endpoint,
            "gcs.project-id": "test",
            "gcs.no-auth": "true",
        },
        "azure": {
            "io-impl": "org.apache.iceberg.azure.adlsv2.ADLSFileIO",
            f"adls.connection-string.{AZURE_HOST}": f"{cloud.endpoint}/{ACCOUNT}",
            "adls.auth.shared-key.account.name": ACCOUNT,
            "adls.auth.shared-key.account.key": ACCOUNT_KEY,
        },
    }
    spark.add_catalog(kind, {"uri": lake.source, **settings[kind]})
    (table := lake.mount("refresh=0", env=cloud.env).folder / "t").mkdir()
    create(table, columns=COLUMNS, partition_by=["region"])
    commit(table, [order(key) for key in range(6)])
    spark.sql(MERGE.replace("{t}", f"{kind}.ns.t"))
    act(table, action("delete", where="id < 2"))
    expected = canonical([order(2), order(4, "af", 44), order(5), order(50, "eu", 5)])
    assert canonical(rows(table)) == expected == canonical(spark.sql(f"SELECT * FROM {kind}.ns.t"))
