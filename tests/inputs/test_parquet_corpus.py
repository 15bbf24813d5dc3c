"""Parquet files of other writers go in, and other readers get the same rows out."""

import json
from decimal import Decimal

import pytest

from harness.machine import scale
from harness.mounts import act, commit, rows
from harness.parquet_samples import WRITE_OPTIONS, pa, pq, sample_table, to_parquet
from harness.values import arrow_rows, canonical, pyiceberg_rows, rows_sha256


def new_table_from(folder, name, content):
    (folder / name).mkdir()
    commit(folder / name, content)
    return folder / name


def stored_files(lake, name):
    return sorted((lake.path / name / "data").glob("*.parquet"))


def as_pyiceberg(value, kind):
    """PyIceberg 0.11 shows a null map of structs as an empty one, whoever wrote the file."""
    if value is None:
        return {} if pa.types.is_map(kind) and pa.types.is_struct(kind.item_type) else None
    if pa.types.is_struct(kind):
        return {field.name: as_pyiceberg(value[field.name], field.type) for field in kind}
    return value


def test_every_corpus_file_reads_back(lake, corpus):
    folder = lake.mount().folder
    expectations = json.loads((corpus / "parquet/expected.json").read_text())
    assert len(expectations) == len(list((corpus / "parquet").glob("*.parquet")))
    for file_name, expected in expectations.items():
        name = file_name.replace(".", "_")
        table = new_table_from(folder, name, (corpus / "parquet" / file_name).read_bytes())
        found = rows(table)
        assert len(found) == expected["row-count"], file_name
        assert rows_sha256(found) == expected["rows-sha256"], file_name
        read = lake.pyiceberg(name).scan().to_arrow()
        kind = pa.struct(read.schema)
        assert canonical(arrow_rows(read)) == canonical(as_pyiceberg(r, kind) for r in found), name


def test_every_encoding_codec_and_page_version_reads_back(lake):
    folder = lake.mount().folder
    sample = sample_table(scale(300, 20000))
    expected = arrow_rows(sample)
    for name, options in WRITE_OPTIONS.items():
        table = new_table_from(folder, name, to_parquet(sample, **options))
        assert canonical(rows(table)) == canonical(expected), name


@pytest.mark.parametrize("codec", ["zstd", "snappy", "gzip", "brotli", "lz4_raw", "uncompressed"])
def test_peers_read_what_is_written(lake, codec):
    duckdb, polars = pytest.importorskip("duckdb"), pytest.importorskip("polars")
    sample = sample_table(scale(200, 20000), seed=2)
    expected = canonical(arrow_rows(sample))
    table = new_table_from(lake.mount().folder, "t", to_parquet(sample.slice(0, 0)))
    settings = {"compression-codec": codec, "row-group-limit": "150", "page-size-bytes": "512"}
    properties = {f"write.parquet.{key}": value for key, value in settings.items()}
    act(table, {"action": "set-properties", "properties": properties})
    commit(table, to_parquet(sample))
    (path,) = stored_files(lake, "t")

    group = pq.read_metadata(path).row_group(0)
    assert (group.num_rows, group.column(0).compression) == (
        150,
        codec.upper().removesuffix("_RAW"),
    )
    read = pq.read_table(path, page_checksum_verification=True)
    assert canonical(arrow_rows(read)) == expected
    assert canonical(pyiceberg_rows(lake.pyiceberg())) == expected
    assert canonical(arrow_rows(duckdb.read_parquet(str(path)).to_arrow_table())) == expected
    assert polars.read_parquet(path).equals(polars.from_arrow(read))


def test_java_reads_what_is_written(lake, java):
    names = ["boolean", "int32", "int64", "decimal9", "decimal38", "string", "category", "struct"]
    sample = sample_table(300).select(names)
    new_table_from(lake.mount().folder, "t", to_parquet(sample))
    assert canonical(java("rows", lake.path / "t")) == canonical(arrow_rows(sample))


def test_statistics_hide_no_row_from_a_filter(lake):
    duckdb = pytest.importorskip("duckdb")
    texts = ["x" * 100, "x" * 100 + "y", "\U0010ffff" * 100]
    sample = pa.table({"d": [1.0, float("nan"), -0.0], "s": texts})
    new_table_from(lake.mount().folder, "t", to_parquet(sample, compression="brotli"))
    (path,) = stored_files(lake, "t")
    for condition in ["d > 5", "d = 0", *(f"s = '{text}'" for text in texts)]:
        assert len(duckdb.read_parquet(str(path)).filter(condition)) == 1, condition
    for condition in ["d is nan", "d <= 0", *(f"s = '{text}'" for text in texts)]:
        assert len(lake.pyiceberg().scan(row_filter=condition).to_arrow()) == 1, condition


def test_only_files_that_every_reader_can_take_are_stored_unchanged(lake):
    plain = pa.table({"n": [1], "t": pa.array([0], pa.timestamp("us", "UTC")), "l": [["x"]]})
    cases = [
        (plain, {}, True),
        (plain, {"store_schema": False, "compression": "zstd"}, True),
        (plain, {"compression": "brotli"}, False),
        (plain, {"data_page_version": "2.0"}, False),
        (plain, {"use_compliant_nested_type": False}, False),
        (plain, {"use_deprecated_int96_timestamps": True}, False),
        (pa.table({"t": pa.array([0], pa.timestamp("us", "Europe/Paris"))}), {}, False),
        (pa.table({"l": pa.array([[5]], pa.list_(pa.duration("us")))}), {}, False),
        (pa.table({"n": pa.array([1], pa.int16())}), {}, False),
    ]
    folder = lake.mount().folder
    for number, (sample, options, is_kept) in enumerate(cases):
        content = to_parquet(sample, **options)
        table = new_table_from(folder, f"t{number}", content)
        (path,) = stored_files(lake, table.name)
        assert (path.read_bytes() == content) == is_kept, number
        assert pyiceberg_rows(lake.pyiceberg(table.name)) == rows(table), number


def test_types_that_iceberg_lacks_become_the_nearest(lake):
    columns = {
        "int": pa.array([255], pa.uint8()),
        "long": pa.array([2**63 - 1], pa.uint64()),
        "decimal(20, 0)": pa.array([2**64 - 1], pa.uint64()),
        "decimal(38, 2)": pa.array([Decimal("1.50")], pa.decimal256(38, 2)),
        "float": pa.array([2**-24], pa.float16()),
        "string": pa.array(['{"a": 1}'], pa.json_()),
        "uuid": pa.array([bytes(range(16))], pa.uuid()),
    }
    table = new_table_from(lake.mount().folder, "t", to_parquet(pa.table(columns)))
    fields = json.loads((table / "current/schema.json").read_text())["fields"]
    assert [field["type"] for field in fields] == list(columns)
    assert list(rows(table)[0].values()) == [
        *(255, 2**63 - 1, str(2**64 - 1), "1.50", 5.9604645e-08, '{"a": 1}'),
        "00010203-0405-0607-0809-0a0b0c0d0e0f",
    ]


def test_a_row_may_span_many_pages_and_batches(lake):
    sample = pa.table({"l": [list(range(100000)), None, [], [None] * 70000, [1]]})
    content = to_parquet(sample, data_page_size=1000, compression="brotli")
    assert rows(new_table_from(lake.mount().folder, "t", content)) == sample.to_pylist()
