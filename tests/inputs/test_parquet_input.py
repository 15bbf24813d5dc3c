"""Parquet files as input: stored unchanged where that is safe, else rewritten or refused."""

import errno
import gzip
import io
import json
from datetime import date
from pathlib import Path

import pytest

from harness.mounts import act, commit, head, json_lines, rows
from harness.values import canonical, pyiceberg_rows

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

COLUMNS = [{"name": "id", "type": "long", "required": True}, {"name": "day", "type": "date"}]


def parquet(columns, **options):
    out = io.BytesIO()
    pq.write_table(pa.table(columns), out, **{"data_page_version": "1.0"} | options)
    return out.getvalue()


def days(*numbers, **options):
    dates = [date(2026, month, day) for month, day in numbers]
    return parquet({"id": list(range(len(dates))), "day": dates}, **options)


def is_stored(lake, content):
    return content in (path.read_bytes() for path in lake.path.rglob("*.parquet"))


@pytest.fixture
def table(lake):
    table = lake.new_table()
    act(table, {"action": "create", "columns": COLUMNS, "partition-by": ["month(day)"]})
    return table


def test_only_a_plain_file_of_one_partition_is_stored_unchanged(lake, table):
    one_day = [date(2026, 1, 5)]
    for content, unchanged in [
        (days((1, 5), (1, 31)), True),
        (parquet({"id": [1], "day": pa.nulls(1, pa.date32())}), True),
        (days((1, 5), (2, 1)), False),
        (days((1, 5), compression="brotli"), False),
        (parquet({"ID": [1], "day": one_day}), False),
        (parquet({"id": pa.array([1], pa.int32()), "day": one_day}), False),
    ]:
        commit(table, content)
        assert is_stored(lake, content) == unchanged
    commit(table, gzip.compress(days((3, 1))))
    assert is_stored(lake, days((3, 1)))
    assert len(rows(table)) == 9
    assert canonical(pyiceberg_rows(lake.pyiceberg())) == canonical(rows(table))
    assert len(pyiceberg_rows(lake.pyiceberg(), row_filter="day >= '2026-01-31'")) == 3


def test_a_reused_name_is_not_mapped_to_the_old_column(lake):
    table = lake.new_table()
    commit(table, parquet({"a": [1]}))
    act(table, {"action": "rename-column", "name": "a", "to": "b"})
    act(table, {"action": "add-column", "name": "a", "type": "long"})
    commit(table, parquet({"b": [2], "a": [3]}))
    expected = canonical([{"b": 1, "a": None}, {"b": 2, "a": 3}])
    assert canonical(rows(table)) == canonical(pyiceberg_rows(lake.pyiceberg())) == expected


def test_a_file_that_leaves_a_required_nested_field_optional_is_rewritten(lake):
    table = lake.new_table()
    point = {"type": "struct", "fields": [{"name": "x", "type": "long", "required": True}]}
    columns = [{"name": "path", "type": {"type": "list", "element": point}}]
    act(table, {"action": "create", "columns": columns})
    content = parquet({"path": [[None, {"x": 1}]]})
    commit(table, content)
    assert not is_stored(lake, content)
    assert pyiceberg_rows(lake.pyiceberg()) == [{"path": [None, {"x": 1}]}]


def test_bad_files_are_refused(lake, table):
    good = days((1, 5), (1, 6))
    commit(table, good)
    before = head(table), sorted(lake.path.rglob("*.parquet"))
    for content, words in [
        (good[:-10], "cut short"),
        (b"PAR1", "too short"),
        (good + days((1, 7), (1, 8)), "joined together"),
        (good[:5] + b"\xff" * 30 + good[35:], "Parquet input"),
        (parquet({"id": [1, None], "day": [date(2026, 1, 5)] * 2}), "row 2"),
        (parquet({"id": [1], "other": [1]}), "other"),
        (parquet({"id": [1.5]}), "1.5"),
    ]:
        with pytest.raises(OSError, match=words) as caught:
            commit(table, content)
        assert caught.value.errno == errno.EINVAL
    assert (head(table), sorted(lake.path.rglob("*.parquet"))) == before


def test_types_that_a_table_lacks_lose_nothing(lake):
    table = lake.new_table()
    with pytest.raises(OSError, match="moment"):
        commit(table, parquet({"moment": pa.array([1001], pa.timestamp("ns"))}))
    columns = {
        "at": pa.array([1000], pa.timestamp("ns")),
        "nothing": pa.nulls(1),
        "big": pa.array([2**64 - 1], pa.uint64()),
    }
    commit(table, parquet(columns))
    expected = [{"at": "1970-01-01T00:00:00.000001", "nothing": None, "big": str(2**64 - 1)}]
    assert rows(table) == pyiceberg_rows(lake.pyiceberg()) == expected


def test_a_csv_may_start_like_parquet(lake):
    table = lake.new_table()
    commit(table, "PAR1,PAR2\n1,2\n")
    assert rows(table) == [{"PAR1": 1, "PAR2": 2}]


def test_a_staged_directory_gives_one_schema_for_all_its_files(lake):
    table = lake.new_table()
    staged = table / "commit/.load"
    staged.mkdir()
    (staged / "a.parquet").write_bytes(parquet({"id": pa.array([1], pa.int32())}))
    (staged / "b.parquet").write_bytes(parquet({"ID": [2**40], "x": [0.5]}))
    (staged / "c.csv").write_text("id,note\n3,hi\n")
    staged.rename(table / "commit/load")
    assert canonical(rows(table)) == canonical(
        [
            {"id": 1, "x": None, "note": None},
            {"id": 2**40, "x": 0.5, "note": None},
            {"id": 3, "x": None, "note": "hi"},
        ]
    )


def test_what_polars_read_can_be_written_back(lake):
    polars = pytest.importorskip("polars")
    table = lake.new_table()
    tags = pa.array([[("a", 1), ("b", None)], [], None], pa.map_(pa.string(), pa.int64()))
    commit(table, parquet({"tags": tags}))
    polars.read_parquet(table / "current/data/*.parquet").write_parquet(table / "commit/overwrite")
    assert head(table) == 2
    assert rows(table) == [{"tags": {"a": 1, "b": None}}, {"tags": {}}, {"tags": None}]


def test_the_null_of_duckdb_fits_any_column(table):
    duckdb = pytest.importorskip("duckdb")
    duckdb.sql(f"copy (select 1 as id, null as day) to '{table}/commit/one.parquet'")
    assert rows(table) == [{"id": 1, "day": None}]


def test_files_that_pyarrow_cannot_read_are_rewritten(lake):
    duckdb, polars = pytest.importorskip("duckdb"), pytest.importorskip("polars")
    table = lake.new_table()
    arrays = """select v::int[2] as v, [v, null]::int[2][] as l, s::struct(v int[2]) as s
        from (values ([1, 2], null), (null, {'v': null}), ([3, null], {'v': [3, null]})) t(v, s)"""
    duckdb.sql(f"copy ({arrays}) to '{table}/commit/arrays.parquet'")
    expected = [
        {"v": [1, 2], "l": [[1, 2], None], "s": None},
        {"v": None, "l": [None, None], "s": {"v": None}},
        {"v": [3, None], "l": [[3, None], None], "s": {"v": [3, None]}},
    ]
    assert rows(table) == pyiceberg_rows(lake.pyiceberg()) == expected

    act(table, {"action": "set-schema", "columns": [{"name": "wide", "type": "fixed[16]"}]})
    frame = polars.DataFrame({"wide": polars.Series([1], dtype=polars.Int128)})
    frame.write_parquet(table / "commit/overwrite")
    assert rows(table) == pyiceberg_rows(lake.pyiceberg()) == [{"wide": "01" + 15 * "00"}]


def test_only_the_uuid_extension_of_arrow_is_stored(lake):
    period = pa.field("month", pa.int64(), metadata={"ARROW:extension:name": "pandas.period"})
    for field, value, unchanged in [
        (period, 672, False),
        (pa.field("id", pa.uuid()), 16 * b"a", True),
    ]:
        table = lake.mount().folder / field.name
        table.mkdir()
        content = parquet(pa.table([[value]], schema=pa.schema([field])))
        commit(table, content)
        assert is_stored(lake, content) == unchanged


def test_the_data_path_is_honoured_inside_the_table(lake, table, tmp_path):
    location = json.loads((table / "metadata.json").read_text())["location"]
    for path, folder in [
        (f"{location}/lake/new/", "lake/new"),
        (f"{location}/../beside", "data"),
        (f"{tmp_path}/elsewhere", "data"),
    ]:
        act(table, {"action": "set-properties", "properties": {"write.data.path": path}})
        commit(table, days((1, 5)), "overwrite")
        commit(table, "1,2026-01-06\n")
        folders = [Path(file["path"]).parent for file in json_lines(table / "current/files.jsonl")]
        assert folders == 2 * [Path(location) / folder]
        assert canonical(pyiceberg_rows(lake.pyiceberg())) == canonical(rows(table))
