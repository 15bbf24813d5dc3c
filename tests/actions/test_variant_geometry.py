"""Columns of the types variant, geometry and geography."""

import errno
import io
import json
from decimal import Decimal

import pytest

from harness.actions import action, create, do, document
from harness.lineage import V3
from harness.mounts import commit, results, rows
from harness.variant_geometry import GEOMETRIES, VARIANTS

duckdb = pytest.importorskip("duckdb")
pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

KEY = {"name": "id", "type": "long", "required": True}


def table_of(lake, kind, name="t"):
    columns = [KEY, {"name": "v", "type": kind}]
    return create(lake.new_table(name), columns=columns, properties=V3)


def lines_of(texts):
    return [f'{{"id":{number},"v":{text}}}' for number, text in enumerate(texts)]


def shown(table):
    lines = (table / "current/rows.jsonl").read_text().splitlines()
    return sorted(lines, key=lambda line: json.loads(line)["id"])


def exactly(text):
    return json.loads(text, parse_float=Decimal)


def stored_files(lake):
    return [str(path) for path in (lake.path / "t/data").rglob("*.parquet")]


CASES = {
    "variant": [*VARIANTS, "null"],
    "geometry": [*map(json.dumps, GEOMETRIES), "null"],
    "geography(srid:4269, karney)": [*map(json.dumps, GEOMETRIES), "null"],
}


@pytest.mark.parametrize("kind", CASES)
def test_values_read_back_from_every_form_and_survive_rewrites(lake, kind):
    table, expected = table_of(lake, kind), lines_of(CASES[kind])
    commit(table, "\n".join(expected))
    assert shown(table) == expected
    assert document(table, "schema.json")["fields"][1]["type"] == kind
    (data_file,) = (table / "current/data").iterdir()
    for content in [(table / "current/rows.csv").read_bytes(), data_file.read_bytes()]:
        commit(table, content, "overwrite")
        assert shown(table) == expected
    commit(table, expected[1], "upsert")
    do(table, "delete", where="id = 0 or v is null")
    do(table, "compact")
    (table / "commit,evolve/append").write_text(expected[0].replace("}", ',"more":null}'))
    do(table, "drop-column", name="more")
    assert shown(table) == expected[:-1]
    journaled = lake.mount("journal").folder / "t"
    commit(journaled, "\n".join(expected[1:3]))
    do(journaled, "compact")
    assert shown(journaled) == sorted(expected[:-1] + expected[1:3], key=expected.index)


def test_duckdb_reads_our_variants(lake):
    commit(table_of(lake, "variant"), "\n".join(lines_of(VARIANTS)))
    found = duckdb.sql(f"select v::json from read_parquet({stored_files(lake)}) order by id")
    assert [exactly(text) for (text,) in found.fetchall()] == list(map(exactly, VARIANTS))


def test_duckdbs_shredded_variants_are_input(lake, tmp_path):
    values = [
        ("{'a': 1, 'b': [2.50, null]}", '{"a":1,"b":[2.50,null]}'),
        ("{'a': 'x', 'c': {'d': true}}", '{"a":"x","c":{"d":true}}'),
        ("{'a': 3}", '{"a":3}'),
        ("date '2026-01-05'", '"2026-01-05"'),
        ("time '01:02:03'", '"01:02:03.000000"'),
        ("timestamp '2026-01-05 01:02:03'", '"2026-01-05T01:02:03.000000"'),
        ("'ab'::blob", '"6162"'),
    ]
    listed = ", ".join(f"({n}, ({sql})::variant)" for n, (sql, _) in enumerate(values))
    path = tmp_path / "in.parquet"
    duckdb.sql(f"copy (from (values {listed}) t(id, v)) to '{path}'")
    assert any("typed_value" in column.path for column in pq.ParquetFile(path).schema)
    table = create(lake.new_table(), columns=[KEY], properties=V3)
    (table / "commit,evolve/append").write_bytes(path.read_bytes())
    assert document(table, "schema.json")["fields"][1]["type"] == "variant"
    assert shown(table) == lines_of(text for _, text in values)


def test_variants_nest_and_take_typed_input(lake):
    kind = {"type": "map", "key": "string", "value": {"type": "list", "element": "variant"}}
    table = table_of(lake, kind)
    commit(table, [{"id": 0, "v": {"k": [1, None, {"a": "b"}], "none": None}}])
    out = io.BytesIO()
    arrow_kind = pa.map_(pa.string(), pa.list_(pa.struct({"x": pa.int8()})))
    pq.write_table(pa.table({"id": [1], "v": pa.array([{"k": [{"x": 1}]}], arrow_kind)}), out)
    commit(table, out.getvalue())
    assert shown(table) == lines_of(['{"k":[1,null,{"a":"b"}],"none":null}', '{"k":[{"x":1}]}'])


def test_duckdb_reads_our_geometries(lake):
    table = table_of(lake, "geometry")
    commit(table, [{"id": n, "v": text.lower()} for n, text in enumerate(GEOMETRIES)])
    query = f"select v, ?[id + 1]::geometry from read_parquet({stored_files(lake)})"
    pairs = duckdb.execute(query, [GEOMETRIES]).fetchall()
    assert [ours == theirs for ours, theirs in pairs] == [True] * len(GEOMETRIES)
    commit(table, [{"id": n, "v": wkb.hex()} for n, (wkb, _) in enumerate(pairs)], "overwrite")
    assert [row["v"] for row in rows(table)] == GEOMETRIES


def test_a_geography_is_annotated_and_has_no_bounds(lake):
    commit(table_of(lake, "geography(srid:4269, karney)"), [{"id": 1, "v": "POINT (1 2)"}])
    (stored,) = map(pq.ParquetFile, stored_files(lake))
    annotation = json.loads(stored.schema.column(1).logical_type.to_json())
    assert annotation == {"Type": "Geography", "crs": "srid:4269", "algorithm": "karney"}
    statistics = duckdb.sql(f"select stats_min_value from parquet_metadata({stored_files(lake)})")
    assert statistics.fetchall() == [("1",), (None,)]


@pytest.mark.parametrize(
    "kind, content, words",
    [
        ("variant", '{"id": 1, "v": {"a": 1, "a": 2}}', "twice"),
        ("variant", "id,v\n1,bare\n", "must be JSON"),
        ("variant", '{"id": 1, "v": ' + "[" * 300 + "]" * 300 + "}", "nest"),
        ("geometry", '{"id": 1, "v": "POINT (1)"}', "lacks a number"),
        ("geometry", '{"id": 1, "v": "CIRCLE (1 2)"}', "not well-known text"),
        ("geometry", '{"id": 1, "v": "0101"}', "well-known binary"),
        ("geography", '{"id": 1, "v": 5}', "not a valid geography"),
    ],
    ids=range(7),
)
def test_a_bad_value_is_refused(lake, kind, content, words):
    table = table_of(lake, kind)
    with pytest.raises(OSError) as failure:
        commit(table, content)
    assert failure.value.errno in (errno.EINVAL, errno.EFBIG)
    assert words in json.dumps(results(table)[-1])
    assert rows(table) == []


@pytest.mark.parametrize("kind", ["variant", "geometry"])
def test_they_need_format_v3_and_make_no_key_or_partition(lake, kind):
    table, columns = lake.new_table(), [KEY, {"name": "v", "type": kind, "required": True}]
    for keys in [
        {},
        {"properties": V3, "partition_by": ["v"]},
        {"properties": V3, "partition_by": ["bucket(4, v)"]},
        {"properties": V3, "primary_key": ["v"]},
        {"properties": V3, "sort_by": ["v"]},
    ]:
        with pytest.raises(OSError) as failure:
            commit(table, json.dumps({"actions": [action("create", columns=columns, **keys)]}), "a")
        assert failure.value.errno == errno.EINVAL
        assert kind in json.dumps(results(table)[-1]), keys
