"""Statistics may spare reading, but never destroy a row."""

import random
import struct
import uuid
from collections import Counter

import pytest

from harness.actions import do
from harness.handmade import HandmadeTable
from harness.machine import scale
from harness.mounts import rows

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

HOUR = 3600 * 10**6
CONDITIONS = {
    "id < {0}": lambda row, k: row["id"] < k,
    "id >= {0}": lambda row, k: row["id"] >= k,
    "id in ({0}, 3)": lambda row, k: row["id"] in (k, 3),
    "not n <= {0}": lambda row, k: row["n"] is not None and row["n"] > k,
    "n is null and id != {0}": lambda row, k: row["n"] is None and row["id"] != k,
    "n is not null": lambda row, _: row["n"] is not None,
    "p = {0}": lambda row, k: row["p"] == k,
    "p is null or p > {0}": lambda row, k: row["p"] is None or row["p"] > k,
}


def keyed(values):
    return [{"key": key, "value": value} for key, value in values.items() if value is not None]


def long_bytes(number):
    return None if number is None else struct.pack("<q", number)


def described(table, pick, file_rows):
    """An entry in which each count, bound and partition value may be wrong."""

    def told(truth, *lies):
        return pick.choice(lies) if pick.random() < 0.3 else truth

    lower, upper, nulls = {}, {}, {}
    for field in table.fields[:3]:
        key, values = field["id"], [row[field["name"]] for row in file_rows]
        present = [value for value in values if value is not None]
        lower[key] = long_bytes(told(min(present, default=None), None, *range(12)))
        upper[key] = long_bytes(told(max(present, default=None), None, *range(12)))
        nulls[key] = told(len(values) - len(present), None, 0, len(values))
    entry = table.data_file(
        file_rows,
        partition={"p": told(file_rows[0]["p"], None, *range(4))},
        lower_bounds=keyed(lower),
        upper_bounds=keyed(upper),
        null_value_counts=keyed(nulls),
    )
    return {**entry, "record_count": told(len(file_rows), 0, 1, 9)}


def serials(table):
    found = rows(table)
    assert max(Counter(row["serial"] for row in found).values(), default=1) == 1
    return {row["serial"]: row for row in found}


@pytest.mark.parametrize("seed", range(scale(6, 200)))
def test_no_row_that_does_not_match_is_lost(tmp_path, mount, seed):
    pick, serial = random.Random(seed), iter(range(10**6))
    table = HandmadeTable(tmp_path / "t", dict.fromkeys(["id", "n", "p", "serial"], "long"))
    table.fields[0]["required"] = True
    table.metadata["schemas"][0]["identifier-field-ids"] = [1]
    table.set_spec("p")

    def row(key, part):
        return {"id": key, "n": pick.choice([None, *range(12)]), "p": part, "serial": next(serial)}

    for _ in range(2):
        files = [
            [row(pick.randrange(12), part) for _ in range(pick.randint(1, 4))]
            for part in pick.choices([None, *range(4)], k=10)
        ]
        table.commit([described(table, pick, file) for file in files])
    mounted = mount(table.path).path
    original = serials(mounted)
    for _ in range(12):
        do(mounted, "rollback", snapshot=2)
        before = original
        for _ in range(2):
            kind, k, added = (
                pick.choice(["delete"] * 4 + ["upsert", "compact"]),
                pick.randrange(12),
                [],
            )
            if kind == "delete":
                where, matches = pick.choice(list(CONDITIONS.items()))
                do(mounted, kind, where=where.format(k))
                may_go = {number for number, old in before.items() if matches(old, k)}
            elif kind == "upsert":
                added = [row(k, 1)]
                do(mounted, kind, rows=added)
                may_go = {number for number, old in before.items() if old["id"] == k}
            else:
                do(mounted, kind)
                may_go = set()
            after = serials(mounted)
            known = before | {new["serial"]: new for new in added}
            assert known.keys() - may_go <= after.keys()
            assert after.items() <= known.items()
            before = after


def one_file(tmp_path, kind, values, lower, upper, transform=None, partition=None):
    """Rows 0, 1... with these values in the key `c`, in a file that claims these bounds."""
    table = HandmadeTable(tmp_path / "t", {"c": "int", "id": "long"})
    if transform:
        table.set_spec("c")
        table.metadata["partition-specs"][-1]["fields"][0] |= {"transform": transform, "name": "p"}
        table.partition_types = [("p", "int")]
    table.fields[0] |= {"type": kind, "required": True}
    table.metadata["schemas"][0]["identifier-field-ids"] = [1]
    ids = [{"PARQUET:field_id": number} for number in "12"]
    schema = pa.schema(
        [pa.field("c", values.type, False, ids[0]), pa.field("id", "int64", True, ids[1])]
    )
    path = table.path / "data/a.parquet"
    pq.write_table(pa.table([values, range(len(values))], schema), path)
    claims = {"lower_bounds": keyed({1: lower}), "upper_bounds": keyed({1: upper})}
    claims["null_value_counts"] = keyed({1: 0})
    table.commit([table.entry(path, len(values), transform and {"p": partition}, **claims)])
    return table.path


def micros(*values):
    return pa.array(values, pa.timestamp("us"))


UUIDS = [uuid.UUID(int=number) for number in (15 << 124, 1 << 124, 1 << 63, 1, 2)]
# Each has the arguments of one_file, and the value of row 1, which its claims leave out.
KNOWN_FLAWS = {
    "an upper bound cut to milliseconds": (
        ("timestamp", micros(0, 80758), long_bytes(0), long_bytes(80000)),
        "1970-01-01T00:00:00.080758",
    ),
    "a lower bound cut towards zero": (
        ("timestamp", micros(-5, -80758), long_bytes(-80000), long_bytes(0)),
        "1969-12-31T23:59:59.919242",
    ),
    "uuids in signed order": (
        (
            "uuid",
            pa.array([u.bytes for u in UUIDS[:2]], pa.binary(16)),
            UUIDS[0].bytes,
            UUIDS[1].bytes,
        ),
        str(UUIDS[1]),
    ),
    "the second halves of uuids in signed order": (
        (
            "uuid",
            pa.array([UUIDS[3].bytes, UUIDS[2].bytes], pa.binary(16)),
            UUIDS[3].bytes,
            UUIDS[4].bytes,
        ),
        str(UUIDS[2]),
    ),
    "a day in another time zone": (
        (
            "timestamp",
            micros(57 * HOUR, 44 * HOUR),
            long_bytes(44 * HOUR),
            long_bytes(57 * HOUR),
            "day",
            2,
        ),
        "1970-01-02T20:00:00",
    ),
    "a bucket by another hash": (
        ("long", pa.array([34, 35]), long_bytes(34), long_bytes(35), "bucket[1000]", 379),
        "35",
    ),
}


@pytest.mark.parametrize("flaw", KNOWN_FLAWS)
def test_known_flaws_hide_no_row_and_take_none_along(tmp_path, mount, flaw):
    arguments, value = KNOWN_FLAWS[flaw]
    table = mount(one_file(tmp_path, *arguments)).path

    def ids_after(kind, **keys):
        do(table, "rollback", snapshot=1)
        do(table, kind, **keys)
        return sorted(row["id"] for row in rows(table))

    assert ids_after("delete", where=f"c = '{value}'") == [0]
    assert ids_after("delete", where=f"c != '{value}'") == [1]
    assert ids_after("upsert", rows=[{"c": value, "id": 7}]) == [0, 7]


def test_dropping_a_partition_spares_the_rows_that_were_filed_in_it_wrongly(tmp_path, mount):
    table = mount(one_file(tmp_path, *KNOWN_FLAWS["a day in another time zone"][0])).path
    do(table, "drop-partition", partition={"p": "1970-01-03"})
    assert [row["id"] for row in rows(table)] == [1]
