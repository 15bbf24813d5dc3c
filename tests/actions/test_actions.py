"""Schema, spec, index, ref and file actions, and every refusal."""

import json
import os
from errno import EBUSY, EEXIST, EFBIG, EINVAL, ENOENT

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
    metadata,
    refs,
    refused,
    stored_files,
    summary,
)
from harness.mounts import act, commit, head, rows, shell, snapshot_ids

POINT = {"type": "struct", "fields": [{"name": "x", "type": "int"}, {"name": "y", "type": "float"}]}
NESTED = [
    {"name": "at", "type": POINT},
    {"name": "path", "type": {"type": "list", "element": POINT}},
    {"name": "tags", "type": {"type": "map", "key": "int", "value": "int"}},
]


def column(name, kind, **keys):
    return {"name": name, "type": kind, **keys}


def fields(table):
    return {f["name"]: f for f in document(table, "schema.json")["fields"]}


def write_parquet(path, **columns):
    arrow = pytest.importorskip("pyarrow")
    pytest.importorskip("pyarrow.parquet").write_table(arrow.table(columns), path)
    return str(path)


@pytest.fixture
def table(lake):
    return create(lake.new_table(), append(1, 2))


REFUSED_ACTIONS = [
    ({"action": "explode"}, EINVAL, "no action"),
    ({"rows": []}, EINVAL, '"action"'),
    (action("append"), EINVAL, '"rows" is missing'),
    (action("append", rows={}), EINVAL, "must be an array"),
    (action("append", rows=[[1]]), EINVAL, "must be an object"),
    (action("append", rows=[{"id": "x"}]), EINVAL, "id"),
    (action("append", rows=[{"region": "eu"}]), EINVAL, "id"),
    (action("truncate", force=True), EINVAL, "unknown key"),
    (action("create", columns=COLUMNS), EEXIST, "already exists"),
    (action("upsert", rows=[{"id": 7}, {"id": 8}, {"id": 7}]), EINVAL, "twice: id = 7"),
    (action("delete", where="id ="), EINVAL, "position"),
    (action("revert", snapshot=99), ENOENT, "no snapshot 99"),
    (action("rollback"), EINVAL, "either"),
    (action("rollback", snapshot=1, timestamp="1m-ago"), EINVAL, "either"),
    (action("rollback", snapshot="1700000000"), ENOENT, "no snapshot 1700000000"),
    (action("rollback", snapshot="nowhere"), ENOENT, "no snapshot or ref"),
    (action("rollback", snapshot=1.5), EINVAL, "1.5"),
    (action("rollback", timestamp="2001-01-01"), ENOENT, "at or before"),
    (action("rollback", timestamp="2999-01-01"), EINVAL, "future"),
    (action("rollback", timestamp="soon"), EINVAL, "not a time"),
    (action("rollback", snapshot=1), EINVAL, "branch 'audit'"),
    (action("add-files", files=[{"path": "data/absent.parquet"}]), ENOENT, "absent.parquet"),
    (action("add-files", files=[{"path": "metadata/version-hint.text"}]), EINVAL, "hint"),
    (action("add-files", files=[{"file": "x"}]), EINVAL, "unknown key"),
    (
        action("add-files", files=[{"path": "metadata/v1.metadata.json", "format": "orc"}]),
        EINVAL,
        "record-count",
    ),
    (action("remove-files", paths=["data/absent.parquet"]), ENOENT, "not a live data file"),
    (action("remove-files", paths=[1]), EINVAL, "must hold strings"),
    (action("add-column", name="Region", type="int"), EEXIST, "already a column"),
    (action("add-column", name="x", type="int", required=True), EINVAL, "cannot be required"),
    (action("add-column", name="x", type="varchar"), EINVAL, "no type"),
    (action("add-column", name="x", type="timestamp_ns"), EINVAL, "format v2"),
    (action("add-column", name="", type="int"), EINVAL, "needs a name"),
    (action("add-column", name="n.x", type="int"), EINVAL, "holds no columns"),
    (action("add-column", name="absent.x", type="int"), ENOENT, "no column"),
    (action("add-column", name="id_bucket", type="int"), EINVAL, "partition field"),
    (action("drop-column", name="absent"), ENOENT, "no column"),
    (action("drop-column", name="id"), EINVAL, "primary key"),
    (action("drop-column", name="region"), EINVAL, "partition field region"),
    (action("drop-column", name="n"), EINVAL, "index by_n"),
    (action("drop-column", name="path.element"), EINVAL, "part of a list"),
    (action("rename-column", name="n", to="region"), EEXIST, "already a column"),
    (action("rename-column", name="n", to="at.n"), EINVAL, "cannot move"),
    (action("alter-column", name="n"), EINVAL, "give"),
    (action("alter-column", name="id", type="int"), EINVAL, "from long to int"),
    (action("alter-column", name="n", type="string"), EINVAL, "from int to string"),
    (action("alter-column", name="n", required=True), EINVAL, "cannot become required"),
    (action("alter-column", name="id", required=False), EINVAL, "primary key"),
    (action("alter-column", name="tags.key", type="long"), EINVAL, "keys of a map"),
    (action("set-schema", columns=[]), EINVAL, "primary key"),
    (action("set-schema", columns=[*COLUMNS, column("n", "int")]), EINVAL, "two columns"),
    (action("set-schema", columns=[*COLUMNS, column("at", "int")]), EINVAL, "cannot change"),
    (
        action("set-schema", columns=[*COLUMNS, column("z", "int", required=True)]),
        EINVAL,
        "required",
    ),
    (action("primary-key", columns=["n"]), EINVAL, "nulls"),
    (action("primary-key", columns=["at.y"]), EINVAL, "float"),
    (action("primary-key", columns=["id", "id"]), EINVAL, "twice"),
    (action("primary-key", columns=["path.x"]), EINVAL, "inside a list"),
    (action("set-spec", partition_by=["absent"]), ENOENT, "no column"),
    (action("set-spec", partition_by=["day(id)"]), EINVAL, "does not apply"),
    (action("set-spec", partition_by=["week(id)"]), EINVAL, "no such transform"),
    (action("set-spec", partition_by=["bucket(0, id)"]), EINVAL, "positive"),
    (action("set-spec", partition_by=["bucket(4, id"]), EINVAL, "parenthesis"),
    (action("set-spec", partition_by=["n", "identity(n)"]), EINVAL, "twice"),
    (action("set-spec", partition_by=["path.x"]), EINVAL, "inside a list"),
    (action("set-spec", partition_by=["n"] * 101), EFBIG, "limit"),
    (action("add-partition", partition={"region": "eu"}), EINVAL, "'id_bucket' is missing"),
    (action("add-partition", partition={"region": "eu", "id_bucket": 2}), EINVAL, "0 to 1"),
    (action("add-partition", partition={"region": "af", "id_bucket": 0}), EEXIST, "already"),
    (action("drop-partition", partition={"planet": "x"}), EINVAL, "no partition field"),
    (action("drop-partition", partition={}), EINVAL, "empty"),
    (action("drop-partition", partition={"region": "mars"}), ENOENT, "no such partition"),
    (action("drop-partition", partition={"region": "eu"}), EINVAL, "only partly"),
    (action("add-index", name="by_n", column="id"), EEXIST, "already an index"),
    (action("add-index", name="i", column="absent"), ENOENT, "no column"),
    (action("drop-index", name="absent"), ENOENT, "no index"),
    (action("set-properties", properties={"bergfs.last-snapshot-id": "0"}), EINVAL, "reserved"),
    (action("set-properties", properties={"format-version": "1"}), EINVAL, "cannot go back"),
    (action("set-properties", properties={"a": None}), EINVAL, "must be a string"),
    (action("set-properties", properties={"schema.name-mapping.default": "{"}), EINVAL, "array"),
    (action("remove-properties", keys=["bergfs.indexes.1"]), EINVAL, "reserved"),
    (action("set-ref", name="main", snapshot=1), EINVAL, "rollback"),
    (action("set-ref", name="7"), EINVAL, "snapshot id"),
    (action("set-ref", name="a\nb"), EINVAL, "control"),
    (action("set-ref", name="x" * 2000), EFBIG, "limit"),
    (action("set-ref", name="v", type="label"), EINVAL, "tag"),
    (action("set-ref", name="v", snapshot=99), ENOENT, "no snapshot"),
    (action("set-ref", name="v1", type="branch"), EEXIST, "already a tag"),
    (action("set-ref", name="v1", replace=False), EEXIST, "already a tag"),
    (action("drop-ref", name="main"), EINVAL, "main"),
    (action("drop-ref", name="absent"), ENOENT, "no ref"),
    (action("fast-forward", name="v1", to="main"), EINVAL, "not a branch"),
    (action("fast-forward", name="absent", to="main"), ENOENT, "no branch"),
    (action("fast-forward", name="main", to="v1"), EBUSY, "does not descend"),
    (action("expire-snapshots", retain_last=0), EINVAL, "at least 1"),
    (action("expire-snapshots", older_than="yesterday"), EINVAL, "not a time"),
    (action("remove-orphans", older_than="5m-ago"), EINVAL, "at least an hour"),
    (action("compact", target_size="big"), EINVAL, "not a size"),
    (action("compact", target_size=0), EINVAL, "not a size"),
]

REFUSED_KEYS = [
    ({"colour": "red"}, EINVAL, "unknown key"),
    ({"id": ""}, EINVAL, "empty"),
    ({"id": "x" * 2000}, EFBIG, "limit"),
    ({"message": 7}, EINVAL, "must be a string"),
    ({"expect_snapshot": 1}, EBUSY, "the head of main is 2"),
    ({"expect_snapshot": None}, EBUSY, "null"),
    ({"expect_snapshot": "two"}, EINVAL, "snapshot id"),
    ({"branch": "absent"}, ENOENT, "no branch"),
    ({"branch": "v1"}, EINVAL, "is a tag"),
]


def test_refusals_name_their_cause_and_leave_nothing(lake):
    table = create(lake.new_table(), append(1, 2), action("set-ref", name="v1"))
    act(
        table,
        action("set-schema", columns=COLUMNS + NESTED),
        action("append", rows=[{"id": 3, "region": "eu"}, {"id": 4, "region": "us"}]),
        action("set-spec", partition_by=["region", "bucket(2, id)"]),
        action("add-partition", partition={"region": "af", "id_bucket": 0}),
        action("add-index", name="by_n", column="n"),
        action("set-ref", name="audit", type="branch"),
    )
    do(table, "set-properties", properties={"owner": "me"})
    files = stored_files(lake.path)
    for refusal, code, words in REFUSED_ACTIONS:
        with refused(table, code, words):
            act(table, append(100), refusal)
    for keys, code, words in REFUSED_KEYS:
        with refused(table, code, words):
            act(table, append(100), **keys)
    with refused(table, EINVAL, "empty"):
        act(table)
    with refused(table, EINVAL, "only on main"):
        act(table, action("drop-column", name="at"), branch="audit")
    assert stored_files(lake.path) == files


def test_an_empty_folder_takes_only_what_makes_a_table(lake):
    table = lake.new_table()
    for refusal, code in [
        (action("truncate"), ENOENT),
        (action("set-properties", properties={"a": "b"}), ENOENT),
        (action("append", rows=[]), EINVAL),
        (action("create", columns=[]), EINVAL),
        (action("create", columns=COLUMNS, primary_key=["absent"]), ENOENT),
        (action("create", columns=COLUMNS, partition_by=["hour(id)"]), EINVAL),
    ]:
        with pytest.raises(OSError) as failure:
            act(table, refusal)
        assert failure.value.errno == code, failure.value
    assert stored_files(lake.path) == set()
    act(table, action("append", rows=[{"a": 1}]), action("append", rows=[{"a": 2, "b": "x"}]))
    assert (head(table), rows(table)) == (1, [{"a": 1, "b": None}, {"a": 2, "b": "x"}])


def test_later_actions_see_earlier_ones_and_make_one_snapshot(any_lake):
    table = any_lake.new_table()
    act(
        table,
        action("create", columns=COLUMNS, primary_key=["id"], properties={"owner": "me"}),
        append(1, 2, 3),
        action("set-spec", partition_by=["region"]),
        action("add-column", name="note", type="string"),
        action("upsert", rows=[{"id": 2, "region": "us", "note": "moved"}]),
        action("delete", where="id = 3"),
        action("rename-column", name="note", to="remark"),
        action("set-ref", name="first"),
        message="all at once",
    )
    assert (snapshot_ids(table), refs(table)) == ([1], {"main": 1, "first": 1})
    assert sorted((r["id"], r["region"], r["remark"]) for r in rows(table)) == [
        (1, "eu", None),
        (2, "us", "moved"),
    ]
    assert summary(table)["total-records"] == summary(table)["added-records"] == "2"
    assert "all at once" in (table / "log").read_text()


def test_what_changes_nothing_makes_no_snapshot(table):
    for nothing in [
        action("append", rows=[]),
        action("delete", where="id = 9"),
        action("set-schema", columns=COLUMNS),
        action("set-spec", partition_by=[]),
        action("compact"),
        action("remove-properties", keys=["absent"]),
    ]:
        before = metadata(table)
        act(table, nothing)
        assert metadata(table) == before
    do(table, "set-properties", properties={"owner": "me", "limit": 5, "on": True})
    do(table, "remove-properties", keys=["owner"])
    properties = document(table, "properties.json", ".")
    assert (properties["limit"], properties["on"], "owner" in properties) == ("5", "true", False)
    assert snapshot_ids(table) == [1]


def test_nested_columns_evolve(lake):
    table = create(lake.new_table(), columns=COLUMNS[:1] + NESTED)
    point = {"x": 1, "y": 0.5}
    do(table, "append", rows=[{"id": 1, "at": point, "path": [point], "tags": {"1": 2}}])
    act(
        table,
        action("add-column", name="at.z", type="string", doc="height"),
        action("add-column", name="path.w", type={"type": "list", "element": "int"}),
        action("rename-column", name="at.x", to="at.east"),
        action("drop-column", name="path.element.y"),
        action("alter-column", name="path.x", type="long"),
        action("alter-column", name="at.y", type="double"),
        action("alter-column", name="tags.value", type="long"),
        action("append", rows=[{"id": 2, "path": [{"x": 2**40, "w": [1]}], "tags": {"1": 2**40}}]),
    )
    assert rows(table) == [
        {
            "id": 1,
            "at": {"east": 1, "y": 0.5, "z": None},
            "path": [{"x": 1, "w": None}],
            "tags": {"1": 2},
        },
        {"id": 2, "at": None, "path": [{"x": 2**40, "w": [1]}], "tags": {"1": 2**40}},
    ]
    assert fields(table)["at"]["type"]["fields"][2]["doc"] == "height"


def test_set_schema_goes_by_name(table):
    wanted = [column("note", "string"), column("N", "long", doc="count"), column("id", "long")]
    do(table, "set-schema", columns=wanted)
    assert [(f["name"], f["id"], f["required"]) for f in fields(table).values()] == [
        ("note", 4, False),
        ("N", 3, False),
        ("id", 1, True),
    ]
    assert document(table, "schema.json")["identifier-field-ids"] == [1]


def test_ids_never_take_a_second_meaning(table):
    act(table, action("add-column", name="x", type="string"), append(3, x="old"))
    do(table, "rollback", snapshot=1)
    assert document(table, "schema.json")["schema-id"] == 0
    do(table, "add-column", name="x", type="int")
    assert (fields(table)["x"]["id"], document(table, "schema.json")["schema-id"]) == (5, 2)
    act(
        table,
        action("drop-column", name="region"),
        action("add-column", name="region", type="string"),
    )
    assert {row["region"] for row in rows(table)} == {None}
    do(table, "expire-snapshots", retain_last=1, older_than="0s")
    do(table, "truncate")
    assert snapshot_ids(table) == [5, 6]


def test_an_inferred_table_can_get_a_primary_key(lake):
    table = lake.new_table()
    commit(table, "id,region\n1,eu\n2,\n")
    with refused(table, EINVAL, "primary key"):
        commit(table, "id,region\n1,us\n", "upsert")
    do(table, "primary-key", columns=["id"])
    commit(table, "id,region\n1,us\n", "upsert")
    assert sorted(rows(table), key=str) == [{"id": 1, "region": "us"}, {"id": 2, "region": None}]


def test_files_stay_under_their_spec(lake):
    columns = [*COLUMNS, column("placed", "timestamp")]
    table = create(lake.new_table(), append(1), append(2, region="us"), columns=columns)
    before = live_files(table)
    do(table, "set-spec", partition_by=["region", "day(placed)", "truncate(10, id)"])
    assert live_files(table) == before
    act(table, append(13, placed="1969-12-31T23:00:00"), append(14, region="us"))
    assert (table / "current/partitions/region=eu/placed_day=1969-12-31/id_trunc=10").is_dir()
    do(table, "set-spec", partition_by=["bucket(4, id)", "region"])
    assert [f["field-id"] for f in document(table, "spec.json")["fields"]] == [1003, 1000]
    with refused(table, EINVAL, "earlier spec"):
        do(table, "drop-column", name="placed")
    do(table, "drop-partition", partition={"region": "us"})
    assert keys_of(table) == [1, 13]
    do(table, "drop-partition", partition={"placed_day": "1969-12-31"})
    assert keys_of(table) == [1]
    act(table, action("add-column", name="c", type="int"), action("set-spec", partition_by=["c"]))
    assert "spec 3" in do(table, "rollback", snapshot=1)["warning"]


def test_no_column_takes_the_name_of_any_specs_partition_field(lake):
    table = create(
        lake.new_table(), columns=COLUMNS + NESTED, partition_by=["region", "bucket(2, id)"]
    )
    do(table, "set-spec", partition_by=["bucket(2, at.x)"])
    do(table, "rename-column", name="region", to="area")
    for refusal in [
        action("add-column", name="id_bucket", type="int"),
        action("rename-column", name="n", to="region"),
        action("add-column", name="at.x_bucket", type="int"),
    ]:
        with refused(table, EINVAL, "would name both"):
            act(table, refusal)

    do(table, "rename-column", name="area", to="region")
    do(table, "add-column", name="n_trunc", type="int")
    act(
        table,
        action("drop-column", name="n_trunc"),
        action("set-spec", partition_by=["truncate(2, n)"]),
    )
    assert "the name of a column" in do(table, "rollback", snapshot=5)["warning"]


def test_create_may_restate_the_format_version(lake):
    table = create(lake.new_table(), properties={"format-version": 2})
    assert "format-version" not in document(table, "properties.json", ".")


def test_an_added_partition_is_listed_while_empty(lake):
    table = create(lake.new_table(), partition_by=["region"])
    do(table, "add-partition", partition={"region": "a/b"})
    act(table, append(1))
    do(table, "truncate")
    assert os.listdir(table / "current/partitions") == ["region=a%2Fb"]
    do(table, "drop-partition", partition={"region": "a/b"})
    assert os.listdir(table / "current/partitions") == []
    do(table, "rollback", snapshot=3)
    assert sorted(os.listdir(table / "current/partitions")) == ["region=a%2Fb", "region=eu"]


def test_indexes_are_versioned_and_rolled_back_with_schema_and_spec(table):
    def indexes(where="current"):
        return [(i["name"], i["column"]) for i in document(table, "indexes.json", where)]

    do(table, "add-index", name="a", column="n", type="bloom", params={"fpp": 0.01})
    digest = (table / "current/digest").read_text()
    act(
        table, action("rename-column", name="n", to="m"), action("add-index", name="b", column="id")
    )
    act(table, action("drop-index", name="a"), action("set-spec", partition_by=["m"]), append(3))
    assert [indexes(f"indexes/{version}") for version in range(4)] == [
        [],
        [("a", "n")],
        [("a", "m"), ("b", "id")],
        [("b", "id")],
    ]
    commit(table, "2\n", "rollback")
    assert (indexes(), document(table, "spec.json")["fields"]) == ([("a", "n")], [])
    assert (table / "current/digest").read_text() == digest
    do(table, "drop-index", name="a")
    assert summary(table)["bergfs.indexes-id"] == "4"


def test_write_audit_publish_from_the_shell(any_lake):
    table = create(any_lake.new_table(), append(1))
    script = """set -e
        echo '{"actions": [{"action": "set-ref", "name": "audit", "type": "branch"}]}' > commit/x
        echo '{"branch": "audit",
               "actions": [{"action": "append", "rows": [{"id": 2}]}]}' > commit/x
        wc -l < refs/audit/rows.jsonl; wc -l < current/rows.jsonl
        echo '{"actions": [{"action": "fast-forward", "name": "main", "to": "audit"},
                           {"action": "drop-ref", "name": "audit"}]}' > commit/x
        wc -l < current/rows.jsonl; readlink current; ls refs
    """
    assert shell(script, table).stdout.split() == ["2", "1", "2", "snapshots/2", "main"]


def test_branches(table):
    act(table, action("set-ref", name="b", type="branch"), append(3), branch="b")
    act(table, append(4), branch="b", expect_snapshot=2)
    act(table, action("rollback", snapshot=2), branch="b")
    assert (keys_of(table, "refs/b"), keys_of(table)) == ([1, 2, 3], [1, 2])
    act(table, append(5), action("fast-forward", name="main", to="b"), branch="b")
    assert refs(table) == {"main": 5, "b": 5}
    act(table, action("set-ref", name="before"), append(6), action("set-ref", name="after"))
    act(table, append(7), branch="b")
    assert refs(table) == {"main": 6, "b": 7, "before": 5, "after": 6}
    with refused(table, EBUSY, "does not descend"):
        do(table, "fast-forward", name="main", to="b")


def test_a_branch_cannot_take_files_that_the_schema_cannot_read(table):
    act(table, action("alter-column", name="n", type="long"), append(3, n=2**40))
    do(table, "rollback", snapshot=1)
    with refused(table, EINVAL, "does not fit"):
        do(table, "set-ref", name="b", type="branch", snapshot=2)


def test_add_files_registers_in_place(lake, tmp_path):
    table = create(lake.new_table(), partition_by=["region"])
    one = write_parquet(tmp_path / "one.parquet", id=[1, 2], region=["eu", "eu"])
    hive = write_parquet(tmp_path / "hive.parquet", id=[3])
    do(
        table,
        "add-files",
        files=[{"path": f"file://{one}"}, {"path": hive, "partition": {"region": "us"}}],
    )
    assert [(f["path"], f["partition"], f["record-count"]) for f in live_files(table)] == [
        (one, {"region": "eu"}, 2),
        (hive, {"region": "us"}, 1),
    ]
    assert [(row["id"], row["region"]) for row in rows(table)] == [(1, "eu"), (2, "eu"), (3, "us")]
    for entry, code, words in [
        ({"path": one}, EEXIST, "already in the table"),
        ({"path": one, "partition": {"region": "us"}}, EINVAL, "another value"),
        ({"path": one, "record-count": 5}, EINVAL, "really 2"),
        (
            {"path": write_parquet(tmp_path / "a", id=[4, 5], region=["eu", "us"])},
            EINVAL,
            "one value",
        ),
        (
            {"path": write_parquet(tmp_path / "b", id=[4], region=["eu"], z=[1])},
            EINVAL,
            "no column 'z'",
        ),
        ({"path": write_parquet(tmp_path / "c", id=["4"], region=["eu"])}, EINVAL, "is long"),
        ({"path": write_parquet(tmp_path / "d", id=[4, None], region=["eu"] * 2)}, EINVAL, "nulls"),
    ]:
        with refused(table, code, words):
            do(table, "add-files", files=[entry])
    do(table, "remove-files", paths=[f"file:{one}"])
    do(table, "add-files", files=[one])
    assert keys_of(table) == [1, 2, 3]
    assert live_files(table)[-1]["path"].startswith(f"{metadata(table)['location']}/data/")


@pytest.mark.parametrize("options", [[], ["journal"]])
def test_add_files_refuses_a_file_that_only_a_mount_shows(lake, tmp_path, options):
    table = create(lake.new_table("t", *options))
    act(create(lake.new_table("source")), append(1))
    (in_own_mount,) = table.parent.glob("source/current/data/*")
    (in_another,) = lake.mount().folder.glob("source/current/data/*")
    (link := tmp_path / "link.parquet").symlink_to(in_another)
    for path in in_own_mount, in_another, link:
        with refused(table, EINVAL, "is in a bergfs mount"):
            do(table, "add-files", files=[str(path)])


def test_add_files_of_another_format(table, tmp_path):
    path = tmp_path / "rows.orc"
    path.write_bytes(b"ORC")
    do(
        table,
        "add-files",
        files=[{"path": str(path), "format": "orc", "record-count": 5, "file-size": 3}],
    )
    assert (live_files(table)[-1]["format"], summary(table)["total-records"]) == ("orc", "7")


def test_files_without_ids_keep_their_columns_through_renames(lake, tmp_path):
    table = lake.new_table()
    do(table, "add-files", files=[write_parquet(tmp_path / "old.parquet", a=[1], b=["x"])])
    act(
        table,
        action("rename-column", name="a", to="c"),
        action("add-column", name="a", type="long"),
    )
    new = write_parquet(tmp_path / "new.parquet", c=[2], b=["y"], a=[3])
    with refused(table, EINVAL, "another field id"):
        do(table, "add-files", files=[new])
    commit(table, (tmp_path / "new.parquet").read_bytes())
    assert rows(table) == [{"c": 1, "b": "x", "a": None}, {"c": 2, "b": "y", "a": 3}]
    assert rows(table, "snapshots/1") == [{"a": 1, "b": "x"}]
    with refused(table, EINVAL, "cannot be read without"):
        do(table, "remove-properties", keys=["schema.name-mapping.default"])


def test_a_rollback_names_its_target_and_the_head_it_replaced(table):
    act(table, append(3), append(4))
    commit(table, "1\n", "rollback")
    shown = document(table, "snapshot.json")
    assert (shown["parent-snapshot-id"], shown["summary"]["bergfs.replaced"]) == (1, "2")
    assert [shown["summary"][key] for key in ("deleted-records", "total-records")] == ["2", "2"]
    commit(table, json.dumps({"actions": [action("rollback", snapshot="2"), append(5)]}), "x")
    assert keys_of(table) == [1, 2, 3, 4, 5]


def test_a_rollback_gets_past_a_broken_head(lake, table):
    act(table, append(3))
    os.unlink(document(table, "snapshot.json")["manifest-list"].removeprefix("file://"))
    other = lake.mount().folder / "t"
    commit(other, "1\n", "rollback")
    assert keys_of(other) == [1, 2]
