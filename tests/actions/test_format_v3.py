"""Creating and upgrading to format v3, and the types and default values that it brings."""

import json
from concurrent.futures import ThreadPoolExecutor
from errno import EINVAL, EROFS
from pathlib import Path

import pytest

from harness.actions import action, append, create, do, document, keys_of, metadata, refused
from harness.catalogs import RestLake
from harness.lineage import MERGE_ON_READ, V3, files_of, java_lineage, lineage
from harness.mounts import act, commit, rows
from harness.values import canonical, pyiceberg_rows

KEY = {"name": "id", "type": "long", "required": True}


@pytest.fixture(params=["local", "s3", "sqlite", "java"])
def v3_lake(request):
    """PyIceberg, on which our own REST server rests, does not write format v3."""
    return request.getfixturevalue(f"{request.param}_lake")


def row_id_range(table):
    snapshot = document(table, "snapshot.json")
    return snapshot["first-row-id"], snapshot["added-rows"], metadata(table)["next-row-id"]


def test_every_catalog_creates_and_upgrades(v3_lake):
    table = create(v3_lake.new_table(), append(1, 2, 3), properties=V3 | MERGE_ON_READ)
    assert metadata(table)["format-version"] == 3
    assert "format-version" not in metadata(table)["properties"]
    assert row_id_range(table) == (0, 3, 3)
    act(table, append(4, 5), action("delete", where="id = 2"))
    assert row_id_range(table) == (3, 2, 5)
    assert sorted(row["id"] for row in pyiceberg_rows(v3_lake.pyiceberg())) == [1, 3, 4, 5]

    old = create(v3_lake.new_table("old"), append(0))
    upgrade = [
        action("set-properties", properties=V3),
        action("add-column", name="at", type="timestamp_ns"),
        append(9),
    ]
    with ThreadPoolExecutor(9) as pool:
        documents = [[append(key)] for key in range(1, 9)]
        documents.insert(5, upgrade)
        list(pool.map(lambda actions: act(old, *actions), documents))
    assert sorted(row_id for row_id, _ in lineage(old).values()) == list(range(10))
    assert v3_lake.pyiceberg("old").metadata.format_version == 3


def test_a_catalog_that_cannot_write_v3_says_so(mount, rest_server, tmp_path):
    table = create(RestLake(mount, rest_server, tmp_path / "lake").new_table(), append(1))
    with pytest.raises(OSError, match="format version"):
        do(table, "set-properties", properties=V3)
    act(table, append(2))
    assert (metadata(table)["format-version"], keys_of(table)) == (2, [1, 2])


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("options", [(), ("journal",)])
def test_a_v1_table_takes_nothing_but_its_upgrade(lake, java, version, options):
    folder = lake.path / "t"
    schema = {"type": "struct", "fields": [KEY | {"id": 1}]}
    java("create", folder, schema=schema, format_version=1)
    for key in (1, 2):
        java("append", folder, rows=[{"id": key}])
    newest = lake.metadata_file()
    stored = json.loads(Path(newest).read_text())
    optional = "table-uuid schemas current-schema-id partition-specs default-spec-id sort-orders"
    for key in (*optional.split(), "default-sort-order-id", "last-partition-id", "refs"):
        del stored[key]
    Path(newest).write_text(json.dumps(stored))

    table = lake.mount(*options) / "t"
    with pytest.raises(OSError) as at_once, open(table / "commit/append", "wb", 0) as file:
        file.write(b"3\n")
    assert at_once.value.errno == EROFS
    others = [action("append", rows=[{"id": 3}]), action("set-properties", properties={"a": 1})]
    for refusal in others:
        with refused(table, EROFS, "format-version"):
            act(table, refusal)
    do(table, "set-properties", properties={"format-version": version})
    commit(table, "3\n")
    do(table, "delete", where="id = 1")
    assert canonical(java("rows", folder)) == canonical(rows(table))
    assert canonical(pyiceberg_rows(lake.pyiceberg())) == canonical([{"id": 2}, {"id": 3}])
    java("append", folder, rows=[{"id": 4}])
    if version == 3:
        assert len(java_lineage(java, folder)) == 3


DEFAULTS = {
    "boolean": (True, True),
    "int": (7, 7),
    "long": ("8", 8),
    "float": (1, 1.0),
    "double": (2.5, 2.5),
    "decimal(9,2)": (1.5, "1.50"),
    "date": ("2026-01-05", "2026-01-05"),
    "time": ("10:00:00", "10:00:00.000000"),
    "timestamp": ("2026-01-05 10:00:00", "2026-01-05T10:00:00.000000"),
    "timestamptz": ("2026-01-05T10:00:00+01:00", "2026-01-05T09:00:00.000000+00:00"),
    "string": ('a "b"', 'a "b"'),
    "uuid": ("F79C3E09-677C-4BBD-A479-3F349CB785E7", "f79c3e09-677c-4bbd-a479-3f349cb785e7"),
    "fixed[2]": ("0aff", "0aff"),
    "binary": ("0aff", "0aff"),
}


def test_a_default_fills_old_rows_and_new_ones_that_lack_it(lake, java):
    table = create(
        lake.new_table(), action("append", rows=[{"id": 1}]), columns=[KEY], properties=V3
    )
    columns = [
        action("add-column", name=f"c{number}", type=name, required=True, default=given)
        for number, (name, (given, _)) in enumerate(DEFAULTS.items())
    ]
    act(table, *columns)
    commit(table, "id\n2\n")
    filled = {f"c{number}": shown for number, (_, shown) in enumerate(DEFAULTS.values())}
    assert rows(table) == [{"id": 1} | filled, {"id": 2} | filled]
    assert canonical(java("rows", lake.path / "t")) == canonical(rows(table))


def test_a_new_default_holds_only_for_later_rows(lake, java):
    columns = [KEY, {"name": "tier", "type": "string", "default": "basic"}]
    table = create(
        lake.new_table(), action("append", rows=[{"id": 1}]), columns=columns, properties=V3
    )
    do(table, "add-column", name="n", type="int", default=1)
    act(
        table,
        action("alter-column", name="n", type="long", default=2),
        action("append", rows=[{"id": 2}]),
    )
    commit(table, [{"id": 3, "tier": None, "n": None}])
    do(table, "set-schema", columns=document(table, "schema.json")["fields"])
    do(table, "alter-column", name="tier", default=None)
    commit(table, "id\n4\n")
    expected = [
        {"id": 1, "tier": "basic", "n": 1},
        {"id": 2, "tier": "basic", "n": 2},
        {"id": 3, "tier": None, "n": None},
        {"id": 4, "tier": None, "n": 2},
    ]
    assert rows(table) == expected
    do(table, "compact")
    assert canonical(java("rows", lake.path / "t")) == canonical(expected)


def test_nanoseconds_are_stored_and_partitioned_by(lake, java):
    columns = [
        KEY,
        {"name": "at", "type": "timestamp_ns"},
        {"name": "tz", "type": "timestamptz_ns"},
    ]
    table = create(
        lake.new_table(),
        columns=columns,
        partition_by=["at", "hour(tz)", "bucket(4, tz)"],
        properties=V3,
    )
    moments = ["1969-12-31T23:59:59.999999999", "2026-01-05T10:00:00.123456789"]
    written = [{"id": key, "at": at, "tz": f"{at}+00:00"} for key, at in enumerate(moments)]
    commit(table, written)
    assert canonical(java("rows", lake.path / "t")) == canonical(rows(table)) == canonical(written)
    partitions = sorted(file["partition"] for file in java("plan", lake.path / "t"))
    assert "999999999" in partitions[0] and "tz_hour=2026-01-05-10" in partitions[1]
    do(table, "delete", where=f"at = '{moments[1]}'")
    assert keys_of(table) == [0]


def test_unknown_is_never_stored_and_can_become_any_type(lake, java):
    inner = {
        "type": "struct",
        "fields": [{"name": "u", "type": "unknown"}, {"name": "x", "type": "int"}],
    }
    columns = [{"name": "later", "type": "unknown"}, KEY, {"name": "s", "type": inner}]
    table = create(lake.new_table(), columns=columns, properties=V3)
    commit(table, [{"id": 1, "later": None, "s": {"x": 5}}])
    (file,) = files_of(table, "data")
    stored = pytest.importorskip("pyarrow.parquet").read_table(file["path"].removeprefix("file://"))
    assert stored.to_pylist() == [{"id": 1, "s": {"x": 5}}]
    first = {"later": None, "id": 1, "s": {"u": None, "x": 5}}
    assert java("rows", lake.path / "t") == rows(table) == [first]
    with refused(table, EINVAL):
        commit(table, [{"id": 2, "later": "text"}])
    do(table, "alter-column", name="later", type="string")
    commit(table, [{"id": 2, "later": "text"}])
    expected = [first, {"later": "text", "id": 2, "s": None}]
    assert canonical(java("rows", lake.path / "t")) == canonical(rows(table)) == canonical(expected)


def column(kind, **keys):
    return action("add-column", name="c", type=kind, **keys)


REFUSALS = {
    2: [
        (column("timestamp_ns"), "format-version"),
        (column("unknown"), "format-version"),
        (column("int", default=1), "format v2 has no default"),
        (action("alter-column", name="n", default=1), "format v2 has no default"),
        (action("set-properties", properties={"format-version": 4}), "must be 2 or 3"),
    ],
    3: [
        (column("int", required=True), "default"),
        (column("int", default="x"), "the default"),
        (column("double", default="NaN"), "finite"),
        (column("unknown", default=1), "can only be null"),
        (column({"type": "list", "element": "unknown"}), "unknown"),
        (action("rename-column", name="n", to="_row_id"), "reserves"),
        (action("set-properties", properties={"format-version": 2}), "cannot go back"),
    ],
}


@pytest.mark.parametrize("version", REFUSALS)
def test_what_a_version_lacks_is_refused(lake, version):
    table = create(lake.new_table(), append(1), properties={"format-version": version})
    for sent, words in REFUSALS[version]:
        with refused(table, EINVAL, words):
            act(table, sent)
