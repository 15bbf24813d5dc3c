"""What other writers get wrong: it is read with a warning or refused, and never shown as null."""

import errno
import gzip
import json

import pytest

from harness.actions import action, do, live_files
from harness.handmade import HandmadeTable, column
from harness.mounts import act, rows
from harness.views import assert_rows

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

MAPPING = "schema.name-mapping.default"
MOMENT_NS = 1753315200006136789


@pytest.fixture
def table(tmp_path):
    return HandmadeTable(tmp_path / "t", {"id": "long", "v": "string"})


def stored(table, columns, ids=None, options=None, **entry):
    """The entry of a file of these Arrow columns; `ids` has the field ids that it carries."""
    content = pa.table(columns)
    tagged = [
        field.with_metadata({"PARQUET:field_id": str(ids[field.name])})
        if field.name in (ids or {})
        else field
        for field in content.schema
    ]
    path = table.path / "data" / f"{len(list((table.path / 'data').iterdir()))}.parquet"
    pq.write_table(content.cast(pa.schema(tagged)), path, store_schema=False, **(options or {}))
    return table.entry(path, len(content), **entry)


def map_names(table, **ids):
    mapping = [{"field-id": number, "names": [name]} for name, number in ids.items()]
    table.metadata["properties"][MAPPING] = json.dumps(mapping)


def assert_read(mounted, expected, warning):
    assert rows(mounted.path) == expected
    assert warning in mounted.errors()


def assert_refused(mounted, words):
    with pytest.raises(OSError) as failure:
        rows(mounted.path)
    assert (failure.value.errno, words in mounted.errors()) == (errno.EIO, True), mounted.errors()


@pytest.mark.parametrize("count", [0, 1, 30])
def test_wrong_record_counts_of_data_and_delete_files(table, mount, count):
    data = table.data_file([{"id": i} for i in range(4)])
    table.commit([{**data, "record_count": count}])
    deletes = [table.equality_deletes([{"id": 0}, {"id": 1}], [1])]
    deletes.append(table.position_deletes([(data, 3), (data, 1)]))
    table.commit([{**entry, "record_count": count} for entry in deletes])
    mounted = mount(table.path)
    assert_read(mounted, [{"id": 2, "v": None}], f"has 4 rows, but its manifest says {count}")
    assert mounted.errors().count("its manifest says") == 1


def test_nulls_in_a_required_column_are_read_but_not_written(table, mount):
    files = [table.data_file([{"id": 1}]), table.data_file([{"id": 2, "v": "b"}])]
    table.fields[1]["required"] = True
    table.commit(files)
    mounted, expected = mount(table.path), [{"id": 1, "v": None}, {"id": 2, "v": "b"}]
    assert_read(mounted, expected, "the column v is required, but holds nulls")
    with pytest.raises(OSError, match="a required value is null"):
        do(mounted.path, "compact")
    do(mounted.path, "delete", where="v is null")
    assert rows(mounted.path) == expected[1:]


@pytest.mark.parametrize(
    ("kind", "values", "expected", "warning"),
    [
        ("int", pa.array([7]), 7, "stored as long"),
        ("float", pa.array([1.5]), 1.5, "stored as double"),
        ("decimal(4, 2)", pa.array(["1.5"]).cast(pa.decimal128(20, 3)), "1.50", "decimal(20, 3)"),
        ("timestamp", pa.array([-1], pa.timestamp("ns")), "1969-12-31T23:59:59.999999", "nanos"),
    ],
)
def test_a_file_wider_or_finer_than_its_column(tmp_path, mount, kind, values, expected, warning):
    table = HandmadeTable(tmp_path / "t", {"c": kind})
    table.commit([stored(table, {"c": values}, {"c": 1})])
    assert_read(mount(table.path), [{"c": expected}], warning)


def test_a_value_too_wide_for_its_column_is_an_error(tmp_path, mount):
    table = HandmadeTable(tmp_path / "t", {"c": "int"})
    table.commit([stored(table, {"c": [1, 2**40]}, {"c": 1})])
    assert_refused(mount(table.path), "row 2, column c")


def test_int96_has_the_precision_of_each_column(tmp_path, mount):
    table = HandmadeTable(tmp_path / "t", {"fine": "timestamp_ns", "far": "timestamp"}, version=3)
    columns = {
        "fine": pa.array([MOMENT_NS], pa.timestamp("ns")),
        "far": pa.array([253402300799], pa.timestamp("s")),
    }
    options = {"use_deprecated_int96_timestamps": True}
    table.commit([stored(table, columns, {"fine": 1, "far": 2}, options)])
    expected = {"fine": "2025-07-24T00:00:00.006136789", "far": "9999-12-31T23:59:59.000000"}
    assert rows(mount(table.path).path) == [expected]


@pytest.mark.parametrize("mapped", [True, False])
def test_names_in_another_letter_case_survive_compaction(table, mount, mapped):
    if mapped:
        map_names(table, id=1, v=2)
    table.commit([stored(table, {"id": [i], "V": [v]}) for i, v in enumerate("ab")])
    mounted, expected = mount(table.path), [{"id": 0, "v": "a"}, {"id": 1, "v": "b"}]
    assert_read(mounted, expected, "has no field id")
    assert do(mounted.path, "compact")["compacted-files"] == 2
    assert_rows(mounted / "current", expected)


@pytest.mark.parametrize("ids", [None, {"s": 1, "l": 3}])
def test_nested_fields_without_ids_or_mapping(tmp_path, mount, ids):
    def struct(field_id):
        return {"type": "struct", "fields": [column(field_id, "x", "long")]}

    items = {"type": "list", "element-id": 4, "element": struct(5), "element-required": False}
    table = HandmadeTable(tmp_path / "t", [column(1, "s", struct(2)), column(3, "l", items)])
    if not ids:
        map_names(table, s=1, l=3)
    table.commit([stored(table, {"s": [{"x": 5}], "l": [[{"X": 7}]]}, ids)])
    assert_read(mount(table.path), [{"s": {"x": 5}, "l": [{"x": 7}]}], "has no field id")


def test_a_table_without_a_mapping_outlives_changes_that_reuse_no_name(table, mount):
    table.commit([stored(table, {"id": [1], "v": ["a"]})])
    mounted = mount(table.path)
    act(mounted.path, action("rename-column", name="v", to="w"))
    do(mounted.path, "add-column", name="n", type="int")
    assert rows(mounted.path) == [{"id": 1, "w": "a", "n": None}]


def test_names_that_match_no_column_are_an_error(table, mount):
    table.commit([stored(table, {"id": [1], "_col1": ["a"]})])
    assert_refused(mount(table.path), 'no field ids for "_col1" and no column "v"')


def test_names_prove_nothing_once_a_schema_was_removed(table, mount):
    table.set_schema(table.fields)
    del table.metadata["schemas"][0]
    table.commit([stored(table, {"id": [1], "v": ["a"]})])
    assert_refused(mount(table.path), "several columns may have had")


def test_an_identity_partition_value_comes_before_the_mapping(table, mount):
    table.set_spec("v")
    map_names(table, id=1, v=2)
    values = [None, "other", "eu"]
    files = [
        stored(table, {"id": [i], "v": pa.array([v], pa.string())}, partition={"v": "eu"})
        for i, v in enumerate(values)
    ]
    table.commit(files)
    mounted, expected = mount(table.path), [{"id": i, "v": "eu"} for i in range(3)]
    assert_rows(mounted / "current", expected)
    (as_stored,) = (mounted / "current/data").glob("2*.parquet")
    assert as_stored.read_bytes() == (table.path / "data/2.parquet").read_bytes()
    do(mounted.path, "compact")
    assert [file["partition"] for file in live_files(mounted.path)] == [{"v": "eu"}]


def partitioned(tmp_path, kind, avro_type):
    """By the column p, which manifests store as this type."""
    table = HandmadeTable(tmp_path / "t", {"id": "long", "p": "string"})
    table.set_spec("p")
    table.fields[1]["type"], table.partition_types = kind, [("p", avro_type)]
    return table


def logical(name, kind="long"):
    return {"type": kind, "logicalType": name}


@pytest.mark.parametrize(
    ("kind", "avro_type", "value", "expected"),
    [
        ("timestamp", logical("timestamp-millis"), 1753315200006, "2025-07-24T00:00:00.006000"),
        ("timestamp", logical("timestamp-nanos"), MOMENT_NS, "2025-07-24T00:00:00.006136"),
        ("timestamp", logical("date", "int"), 1, "1970-01-02T00:00:00.000000"),
        ("time", logical("time-millis", "int"), 1500, "00:00:01.500000"),
        ("date", logical("timestamp-micros"), 86400 * 10**6, "1970-01-02"),
        ("date", "string", "2026-01-05", "2026-01-05"),
        ("long", "string", "7", 7),
        ("string", "int", 7, "7"),
        ("double", "long", 7, 7),
        ("decimal(9, 2)", "string", "1.5", "1.50"),
    ],
)
def test_partition_values_in_other_units_and_types(
    tmp_path, mount, kind, avro_type, value, expected
):
    table = partitioned(tmp_path, kind, avro_type)
    table.commit([stored(table, {"id": [i]}, {"id": 1}, partition={"p": value}) for i in (1, 2)])
    mounted = mount(table.path)
    do(mounted.path, "delete", where="id = 1")
    assert rows(mounted.path) == [{"id": 2, "p": expected}]


def test_a_partition_value_that_means_nothing_needs_the_column(tmp_path, mount):
    table = partitioned(tmp_path, "long", "string")
    nonsense = {"partition": {"p": "seven"}}
    table.commit([table.data_file([{"id": 1, "p": 7}], **nonsense)])
    assert_read(mount(table.path), [{"id": 1, "p": 7}], '"p" is not of the type long')
    table.commit([stored(table, {"id": [2]}, {"id": 1}, **nonsense)])
    assert_refused(mount(table.path), 'its value of the partition field "p"')


def test_a_short_partition_record_hides_no_row(table, mount):
    table.set_spec("id", "v")
    table.partition_types.pop()
    table.commit([table.data_file([{"id": i, "v": "a"}], partition={"id": i}) for i in (1, 2, 3)])
    mounted = mount(table.path)
    do(mounted.path, "delete", where="v is null or id = 1")
    do(mounted.path, "delete", where="v = 'a' and id = 2")
    assert_read(mounted, [{"id": 3, "v": "a"}], 'partition records lack the field "v"')


def test_rows_go_from_a_spec_whose_source_no_schema_has(table, mount):
    table.set_spec("v")
    table.commit([table.data_file([{"id": i, "v": "a"}], partition={"v": "a"}) for i in (1, 2)])
    table.set_spec()
    table.fields.pop()
    table.commit([])
    mounted = mount(table.path)
    do(mounted.path, "delete", where="id = 1")
    assert rows(mounted.path) == [{"id": 2}]
    reader = pytest.importorskip("fastavro").reader
    (manifest,) = (table.path / "metadata").glob("*-m0.avro")
    with open(manifest, "rb") as file:
        assert [entry["data_file"]["partition"] for entry in reader(file)] == [{"v": "a"}] * 2


@pytest.mark.parametrize("suffix", ["gzip.metadata.json", "metadata.json.gz", "gz.metadata.json"])
def test_a_gzip_name_past_a_stale_hint(table, mount, suffix):
    folder = table.path / "metadata"
    table.commit([table.data_file([{"id": 1}])])
    (folder / "version-hint.text").write_text("1")
    running = mount(table.path, "refresh=0")
    assert len(rows(running.path)) == 1
    table.commit([table.data_file([{"id": 2}])])
    (folder / f"v2.{suffix}").write_bytes(gzip.compress((folder / "v2.metadata.json").read_bytes()))
    (folder / "v2.metadata.json").unlink()
    assert len(rows(mount(table.path).path)) == len(rows(running.path)) == 2
