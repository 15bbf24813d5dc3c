"""Tables whose data and delete files are ORC or Avro."""

import errno
import itertools
import json
import random
import uuid
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest

from harness.actions import do, live_files
from harness.handmade import HandmadeTable
from harness.machine import scale
from harness.mounts import commit, json_lines, rows
from harness.orc_avro import pa, to_avro, to_orc
from harness.random_rows import PRIMITIVES, each_value, random_fields, random_table
from harness.values import arrow_rows, canonical
from harness.views import assert_rows, data_rows

CODECS = {
    "orc": ["zlib", "snappy", "zstd", "lz4", "lzo", "none"],
    "avro": ["gzip", "snappy", "zstd", "uncompressed"],
    "parquet": ["zstd"],
}


def with_ids(kind, ids):
    if not isinstance(kind, dict):
        return kind
    if kind["type"] == "struct":
        fields = [{**f, "id": next(ids), "type": with_ids(f["type"], ids)} for f in kind["fields"]]
        return {**kind, "fields": fields}
    kind = dict(kind)
    for part in {"list": ["element"], "map": ["key", "value"]}[kind["type"]]:
        kind |= {
            f"{part}-id": next(ids),
            f"{part}-required": False,
            part: with_ids(kind[part], ids),
        }
    return kind


def create_in_java(java, path, fields, **more):
    root = {"type": "struct", "fields": [{"name": "id", "type": "long", "required": True}, *fields]}
    java("create", path, schema=with_ids(root, itertools.count(1)), **more)


def dash_uuid(value, kind):
    return str(uuid.UUID(value)) if value and kind == "uuid" else value


def random_rows(rng, fields, first, count):
    """A few different rows come again and again, so that there are runs and dictionaries."""
    root = {"type": "struct", "fields": fields}
    few = arrow_rows(random_table(rng, fields, min(count, 120)))
    few = [each_value(dash_uuid, row, root) for row in few]
    return [{"id": first + n, **few[rng.randrange(len(few) >> n // 200 % 4)]} for n in range(count)]


def random_options(rng, file_format, codec):
    properties = {
        f"write.{file_format}.compression-codec": codec,
        "write.orc.compression-strategy": rng.choice(["speed", "compression"]),
        "write.metadata.metrics.default": "none",
        "orc.write.format": rng.choice(["0.11", "0.12", "0.12"]),
        "orc.dictionary.key.threshold": rng.choice([0, 1]),
        "orc.compress.size": rng.choice([256, 262144]),
        "orc.row.index.stride": 1000,
    }
    return {"format": file_format, "properties": properties}


def where(snapshot, condition):
    return snapshot / "where" / condition


@pytest.mark.parametrize("seed", range(scale(2, 60)))
def test_random_rows_and_deletes_by_java_are_shown_exactly(java, mount, tmp_path, seed):
    rng, path, expected = random.Random(seed), tmp_path / "t", {}
    flat = [
        {"name": f"p {n}", "type": kind, "required": False} for n, kind in enumerate(PRIMITIVES)
    ]
    fields = flat if seed == 0 else random_fields(rng, 5, depth=3)
    create_in_java(java, path, fields)
    ways = [(file_format, codec) for file_format in CODECS for codec in CODECS[file_format]]
    files, long_ways = {}, rng.sample(ways[:6], 2)
    for way in ways:
        count = 2100 if way in long_ways else rng.choice([8, 60, 200])
        added = random_rows(rng, fields, len(expected), count)
        java("append", path, rows=added, **random_options(rng, *way))
        (new,) = {file["path"] for file in java("plan", path)} - files.keys()
        files[new] = [row["id"] for row in added]
        expected |= {row["id"]: row for row in added}
    for file_format, codecs in CODECS.items():
        options = random_options(rng, file_format, rng.choice(codecs))
        pairs = sorted({(name, rng.randrange(len(ids))) for name, ids in [*files.items()] * 2})
        keys = rng.sample(sorted(expected), 20)
        java("delete-positions", path, positions=pairs, **options)
        java("delete-equal", path, columns=["id"], rows=[{"id": key} for key in keys], **options)
        for key in [*keys, *(files[name][position] for name, position in pairs)]:
            expected.pop(key, None)

    table = mount(path).path
    assert {file["format"] for file in live_files(table)} == CODECS.keys()
    assert canonical(rows(table)) == canonical(expected.values())
    in_data = data_rows(table / "current")
    root = {"type": "struct", "fields": [{"name": "id", "type": "long"}, *fields]}
    assert canonical(each_value(dash_uuid, row, root) for row in in_data) == canonical(rows(table))
    some = [
        key for ids in files.values() for key in (ids[-1], ids[len(ids) // 2]) if key in expected
    ]
    found = json_lines(where(table / "current", f"id in {tuple(some)}") / "rows.jsonl")
    assert canonical(found) == canonical(expected[key] for key in some)


@pytest.mark.parametrize("file_format", ["orc", "avro"])
def test_v3_types_by_java_and_our_changes_to_its_files(java, mount, tmp_path, file_format):
    kinds = {"local": "timestamp_ns", "instant": "timestamptz_ns", "v": "variant", "u": "unknown"}
    if file_format == "orc":  # Java fails to close a file that has a variant
        kinds["v"] = "string"
    fields = [{"name": name, "type": kind, "required": False} for name, kind in kinds.items()]
    create_in_java(java, tmp_path / "t", fields, format_version=3)
    times = ["1960-01-01T00:00:00.000000001", "1969-12-31T23:59:58.5" + "0" * 8]
    times += ["2026-01-05T01:02:03.123456789"]
    expected = [
        {"id": n, "local": time, "instant": f"{time}+00:00", "v": f"text {n}", "u": None}
        for n, time in enumerate(times)
    ]
    for _ in range(2):
        java("append", tmp_path / "t", rows=expected, format=file_format)
    table = mount(tmp_path / "t").path
    assert rows(table) == expected * 2
    do(table, "set-properties", properties={"write.format.default": file_format})
    commit(table, expected[:1])
    do(table, "compact")
    assert [file["format"] for file in live_files(table)] == ["parquet"]
    java("append", tmp_path / "t", rows=expected, format=file_format)
    table = mount(tmp_path / "t").path
    do(table, "delete", where="id = 0")
    assert {file["format"] for file in live_files(table)} == {"parquet"}
    assert canonical(rows(table)) == canonical(expected[1:] * 3)
    by_java = java("rows", tmp_path / "t")
    assert all(f"text {row['id']}" in row.pop("v") for row in by_java) and len(by_java) == 6


def table_with(path, columns, content, count, file_format):
    """A table of one file, whose columns are known by name."""
    table = HandmadeTable(path, columns)
    mapping = [{"field-id": field["id"], "names": [field["name"]]} for field in table.fields]
    table.metadata["properties"]["schema.name-mapping.default"] = json.dumps(mapping)
    file = path / "data" / f"rows.{file_format}"
    file.write_bytes(content)
    table.commit([table.entry(file, count, file_format=file_format)])
    return file


def test_a_variant_in_orc(mount, tmp_path):
    content = to_orc({"v": [{"metadata": b"\1\1\0\1a", "value": b"\2\1\0\0\2\x0c\7"}, None]})
    table_with(tmp_path / "t", {"v": "variant"}, content, 2, "orc")
    assert rows(mount(tmp_path / "t").path) == [{"v": {"a": 7}}, {"v": None}]


COUNT = 3000
START = datetime(1969, 12, 20, 0, 0, 1, 500)
# An Iceberg type, the value of row n, and how a condition spells a value.
RISING = {
    "n": ("long", lambda n: n, str),
    "real": ("double", lambda n: n - 1500.0, str),
    "text": ("string", lambda n: f"é{n:05}", "'{}'".format),
    "price": ("decimal(9, 2)", lambda n: Decimal(n - 900).scaleb(-2), str),
    "day": ("date", lambda n: date(1965, 1, 1) + timedelta(n), "'{}'".format),
    "local": ("timestamp", lambda n: START + timedelta(hours=n), "'{}'".format),
    "at": ("timestamptz", lambda n: START.replace(tzinfo=UTC) + timedelta(hours=n), "'{}'".format),
}


def rising_orc(path, **options):
    columns = {name: list(map(make, range(COUNT))) for name, (_, make, _) in RISING.items()}
    columns["price"] = pa.array(columns["price"], pa.decimal128(9, 2))
    content = to_orc(columns, batch_size=100, row_index_stride=100, **options)
    kinds = {name: kind for name, (kind, *_) in RISING.items()}
    return table_with(path, kinds, content, COUNT, "orc")


def numbers_where(snapshot, condition):
    return [row["n"] for row in json_lines(where(snapshot, condition) / "rows.jsonl")]


@pytest.mark.parametrize("compression", ["uncompressed", "zstd"])
@pytest.mark.parametrize("stripe_size", [1, 1 << 26])
def test_conditions_find_the_rows_at_the_edges_of_stripes_and_groups(
    mount, tmp_path, compression, stripe_size
):
    rising_orc(tmp_path / "t", compression=compression, stripe_size=stripe_size)
    current = mount(tmp_path / "t") / "current"
    everything = json_lines(current / "rows.jsonl")
    for name, (_, make, spell) in RISING.items():
        for n in [0, 99, 100, 1500, COUNT - 1]:
            found = json_lines(where(current, f"{name} = {spell(make(n))}") / "rows.jsonl")
            assert found == [everything[n]], name
        between = f"{name} > {spell(make(198))} and {name} <= {spell(make(300))}"
        assert numbers_where(current, between) == list(range(199, 301))


def test_what_statistics_rule_out_is_not_read(mount, tmp_path):
    file = rising_orc(tmp_path / "t", stripe_size=1)
    content = file.read_bytes()
    ruined = content.index("é01000".encode())
    file.write_bytes(content[:ruined] + b"\xff" * 20_000 + content[ruined + 20_000 :])
    current = mount(tmp_path / "t") / "current"
    for name, (_, make, spell) in RISING.items():
        assert numbers_where(current, f"{name} >= {spell(make(COUNT - 1))}") == [COUNT - 1]
    assert numbers_where(current, "text is null") == []
    with pytest.raises(OSError) as failure:
        numbers_where(current, "n = 1000")
    assert failure.value.errno == errno.EIO


def test_a_row_index_leads_past_the_groups_before(mount, tmp_path):
    rng = random.Random(1)
    texts = [rng.randbytes(50).hex() for _ in range(20_000)]
    content = to_orc({"n": range(len(texts)), "text": texts}, compression="zlib")
    ruined = content[:10_000] + b"\xff" * 100_000 + content[110_000:]
    table_with(tmp_path / "t", {"n": "long", "text": "string"}, ruined, len(texts), "orc")
    current = mount(tmp_path / "t") / "current"
    found = json_lines(where(current, f"n = 15000 and text = '{texts[15000]}'") / "rows.jsonl")
    assert found == [{"n": 15000, "text": texts[15000]}]
    with pytest.raises(OSError):
        json_lines(current / "rows.jsonl")


def test_nan_and_null_hide_no_row_from_a_condition(mount, tmp_path):
    reals = [1.0, 2.0, float("nan"), 50.0, None, None, 0.0, -0.0]
    content = to_orc({"n": range(8), "real": reals}, batch_size=2, row_index_stride=2)
    table_with(tmp_path / "t", {"n": "long", "real": "double"}, content, 8, "orc")
    current = mount(tmp_path / "t") / "current"
    assert numbers_where(current, "real = 50") == [3]
    assert numbers_where(current, "real is null") == [4, 5]
    assert numbers_where(current, "real is not null") == [0, 1, 2, 3, 6, 7]


def test_avro_is_searched_in_parts_and_a_file_cut_between_blocks_is_noticed(mount, tmp_path):
    written = [{"n": n, "text": f"{n:300}"} for n in range(12_000)]
    kinds = {"n": "long", "text": "string"}
    content = to_avro(kinds, written, sync_marker=b"S" * 16)
    file = table_with(tmp_path / "t", kinds, content, len(written), "avro")
    current = mount(tmp_path / "t") / "current"
    assert_rows(current, written)
    found = json_lines(where(current, "n in (0, 5000, 9000, 11999)") / "rows.jsonl")
    assert found == [written[n] for n in (0, 5000, 9000, 11999)]
    file.write_bytes(content[: content.rindex(b"S" * 16, 0, -16) + 16])
    mounted = mount(tmp_path / "t")
    with pytest.raises(OSError):
        rows(mounted.path)
    assert "cut short" in mounted.errors()


@pytest.mark.full
def test_large_rows_come_in_small_batches(mount, tmp_path):
    """8,192 of them would not fit one."""
    count, text = 9000, "x" * 140_000
    column = pa.chunked_array([pa.array([text] * 100)] * (count // 100))
    content = to_orc({"n": range(count), "text": column}, dictionary_key_size_threshold=1.0)
    table_with(tmp_path / "t", {"n": "long", "text": "string"}, content, count, "orc")
    assert numbers_where(mount(tmp_path / "t") / "current", "n = 8999 or text like '_y'") == [8999]
