"""ORC and Avro files as input."""

import errno
import gzip
import json
import os
import random
import zoneinfo
from datetime import UTC, datetime, timedelta

import pytest

from harness.actions import action
from harness.lineage import V3
from harness.machine import scale
from harness.mounts import act, commit, results, rows
from harness.orc_avro import (
    AVRO_COLUMNS,
    ORC_OPTIONS,
    avro_sample,
    orc_table,
    pa,
    record,
    to_avro,
    to_orc,
)
from harness.values import arrow_rows, canonical, pyiceberg_rows


def types_of(table):
    fields = json.loads((table / "current/schema.json").read_text())["fields"]
    return [f["type"] if isinstance(f["type"], str) else f["type"]["type"] for f in fields]


def assert_refused(table, content, code, words):
    with pytest.raises(OSError) as failure:
        commit(table, content)
    assert (failure.value.errno, words in json.dumps(results(table)[-1])) == (code, True)


def test_orc_of_every_encoding_and_codec(lake):
    folder = lake.mount().folder
    source = orc_table(scale(150, 20_000))
    expected = canonical(arrow_rows(source))
    for number, (name, options) in enumerate(ORC_OPTIONS.items()):
        table = folder / f"t{number}"
        table.mkdir()
        commit(table, to_orc(source, **options), "rows.orc")
        assert canonical(rows(table)) == expected, name
    assert canonical(pyiceberg_rows(lake.pyiceberg("t0"))) == expected


@pytest.mark.parametrize("strategy", ["speed", "compression"])
def test_orc_integers_in_runs_of_every_kind_and_width(lake, strategy):
    rng, numbers = random.Random(1), []
    for bits in range(1, 63):
        base = rng.randint(-(2**bits), 2**bits) // 2
        steps = [rng.getrandbits(min(bits, 50)) for _ in range(40)]
        numbers += [base] * rng.choice([3, 10, 11, 600])
        numbers += [rng.getrandbits(bits) for _ in range(100)] + [0] * 3
        numbers += [base + sign * sum(steps[:n]) for sign in (1, -1) for n in range(40)] + [0] * 3
        numbers += [-500 + rng.getrandbits(4 if n % 300 else bits) for n in range(512)]
    table = lake.new_table()
    commit(table, to_orc({"n": numbers}, compression_strategy=strategy))
    assert [row["n"] for row in rows(table)] == numbers


def in_zone(content, name):
    """PyArrow writes GMT. A name of the same length can take its place."""
    assert content.count(b"GMT") == 1
    return content.replace(b"GMT", name.encode())


@pytest.mark.parametrize("name", ["CET", "EST"])
def test_an_orc_timestamp_is_what_its_writers_clock_showed(lake, name):
    zone, epoch = zoneinfo.ZoneInfo(name), datetime(2015, 1, 1)
    stored = [datetime(1990, 1, 1) + timedelta(hours=n * 397) for n in range(3000)]
    stored += [
        datetime(2060, month, 27) + timedelta(hours=n) for month in (3, 10) for n in range(120)
    ]
    table = lake.new_table()
    commit(table, in_zone(to_orc({"at": stored}), name))
    start = epoch.replace(tzinfo=zone).astimezone(UTC)
    shown = [(start + (at - epoch)).astimezone(zone).replace(tzinfo=None) for at in stored]
    assert [datetime.fromisoformat(row["at"]) for row in rows(table)] == shown
    for unknown in ["Xyz", "../"]:
        assert_refused(table, in_zone(to_orc({"at": stored}), unknown), errno.ENOTSUP, "time zone")


def test_orc_nanoseconds_are_kept_or_refused(lake):
    folder = lake.mount().folder
    content = to_orc({"at": pa.array([1_000_000_001], pa.timestamp("ns"))})
    for kind in ["timestamp", "timestamp_ns"]:
        (folder / kind).mkdir()
        act(folder / kind, action("create", columns=[{"name": "at", "type": kind}], properties=V3))
    commit(folder / "timestamp_ns", content)
    assert rows(folder / "timestamp_ns") == [{"at": "1970-01-01T00:00:01.000000001"}]
    assert_refused(folder / "timestamp", content, errno.EINVAL, "below a microsecond")
    (folder / "timestamp/commit,truncate-times/append").write_bytes(content)
    assert rows(folder / "timestamp") == [{"at": "1970-01-01T00:00:01.000000"}]


def test_avro_of_every_type_and_codec(lake):
    table = lake.new_table()
    for codec in ["null", "deflate"]:
        commit(table, avro_sample(300, codec=codec, sync_interval=1000), "rows.avro")
    commit(table, gzip.compress(avro_sample(1, metadata={"long": "x" * 200_000})))
    assert types_of(table) == [column[2] for column in AVRO_COLUMNS.values()]
    assert rows(table) == [{name: column[3] for name, column in AVRO_COLUMNS.items()}] * 601


def test_avro_types_of_one_name_in_two_namespaces_stay_apart(lake):
    table = lake.new_table()
    fields = {"a": record("x.r", n="int"), "b": record("y.r", n="string"), "c": "x.r"}
    row = {"a": {"n": 1}, "b": {"n": "one"}, "c": {"n": 2}}
    commit(table, to_avro(fields, [row]))
    assert rows(table) == [row]


def test_input_is_known_when_it_comes_a_byte_at_a_time(lake):
    table = lake.new_table()
    orc = to_orc({"ORCID": ["orc"]})
    avro = to_avro({"ORCID": "string"}, [{"ORCID": "avro"}])
    for content in [orc, gzip.compress(orc), avro, b"ORCID\ncsv\n"]:
        descriptor = os.open(table / "commit/append", os.O_WRONLY | os.O_CREAT)
        for byte in content:
            os.write(descriptor, bytes([byte]))
        os.close(descriptor)
    assert sorted(row["ORCID"] for row in rows(table)) == ["avro", "csv", "orc", "orc"]


@pytest.mark.parametrize("header", ["ORC", "ORC,x", "Obj", "O"])
def test_a_csv_header_is_not_taken_for_a_magic_number(lake, header):
    table = lake.new_table()
    commit(table, f"{header}\n{'7,8' if ',' in header else 7}\n")
    assert rows(table) == [dict(zip(header.split(","), [7, 8], strict=False))]


def test_damaged_and_unsupported_files_are_refused(lake):
    table = lake.new_table()
    orc, avro = to_orc({"n": [1, 2]}), to_avro({"n": "long"}, [{"n": 1}, {"n": 2}])
    commit(table, orc)
    union = pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1]), pa.array(["a"])])
    for content, code, words in [
        (orc[:-1], errno.EINVAL, "cut short"),
        (orc + to_orc({"n": [3, 4]}), errno.EINVAL, "joined together"),
        (to_orc({"n": union}), errno.ENOTSUP, "union"),
        (to_orc({"n": [0.5]}), errno.EINVAL, "row 1, column n"),
        (avro[:-1], errno.EINVAL, "cut short"),
        (avro[:20], errno.EINVAL, "header"),
        (avro + avro, errno.EINVAL, "joined together"),
        (to_avro({"n": ["long", "string"]}, [{"n": 1}]), errno.ENOTSUP, "union"),
        (to_avro({"n": "long"}, [{"n": 1}], codec="xz"), errno.ENOTSUP, "xz"),
    ]:
        assert_refused(table, content, code, words)
    assert rows(table) == [{"n": 1}, {"n": 2}]
