"""Each transform puts random values in the partitions that PyIceberg works out for them."""

import errno
import random
from decimal import localcontext

import pytest

from harness.machine import scale
from harness.mounts import act, commit, rows
from harness.random_rows import DAY_MICROS, arrow_type, random_primitive
from harness.values import arrow_rows

pa = pytest.importorskip("pyarrow")
pytest.importorskip("pyiceberg")

CALENDAR = ["year({})", "month({})", "day({})"]
ANY_TYPE = ["{}", "bucket(1, {})", "bucket(16, {})", "bucket(2147483647, {})", "void({})"]
TRUNCATIONS = ["truncate(1, {})", "truncate(3, {})", "truncate(1000, {})"]
TRANSFORMS = {
    **dict.fromkeys(["int", "long", "string", "binary"], ANY_TYPE + TRUNCATIONS),
    **dict.fromkeys(["decimal(9, 2)", "decimal(38, 10)"], ANY_TYPE + TRUNCATIONS),
    **dict.fromkeys(["timestamp", "timestamptz"], [*ANY_TYPE, *CALENDAR, "hour({})"]),
    **dict.fromkeys(["time", "uuid", "fixed[3]"], ANY_TYPE),
    "date": ANY_TYPE + CALENDAR,
}
AROUND_ZERO = {
    **dict.fromkeys(["int", "long", "date"], [-1001, -1000, -366, -365, -32, -31, -1, 0, 1]),
    **dict.fromkeys(
        ["timestamp", "timestamptz"],
        [-n * DAY_MICROS // 24 + step for n in (0, 1, 24, 31 * 24, 365 * 24) for step in (-1, 0)],
    ),
}


def random_values(rng, kind):
    values = [random_primitive(rng, kind) for _ in range(12)]
    if kind in ("int", "long"):  # truncating the very lowest wraps round in Java, but not in Python
        values = [max(value, 1000 - 2 ** (31 if kind == "int" else 63)) for value in values]
    return [None, *AROUND_ZERO.get(kind, []), *values]


@pytest.mark.parametrize("seed", range(scale(1, 20)))
@pytest.mark.parametrize("kind", TRANSFORMS)
def test_partition_values_are_those_of_pyiceberg(lake, kind, seed):
    values = random_values(random.Random(f"{kind} {seed}"), kind)
    # A column for each transform, since one column cannot have two of the same sort.
    names = [f"c{i}" for i in range(len(TRANSFORMS[kind]))]
    table = lake.new_table()
    columns = [{"name": "row", "type": "int"}, *({"name": name, "type": kind} for name in names)]
    partition_by = ["row", *map(str.format, TRANSFORMS[kind], names)]
    act(table, {"action": "create", "columns": columns, "partition-by": partition_by})
    data = {"row": range(len(values)), **dict.fromkeys(names, pa.array(values, arrow_type(kind)))}
    commit(table, arrow_rows(pa.table(data)))

    peer = lake.pyiceberg()
    partitions = {task.file.partition[0]: task.file.partition for task in peer.scan().plan_files()}
    assert len(partitions) == len(values)
    for index, field in enumerate(peer.spec().fields[1:], 1):
        transform = field.transform.transform(peer.schema().find_type(field.source_id))
        with localcontext(prec=50):
            expected = [transform(value) for value in values]
        found = [partitions[row][index] for row in range(len(values))]
        assert [getattr(value, "bytes", value) for value in found] == expected, field


def test_a_truncated_decimal_that_outgrows_its_type_is_refused(lake):
    table = lake.new_table()
    columns = [{"name": "n", "type": "decimal(2, 0)"}]
    act(table, {"action": "create", "columns": columns, "partition-by": ["truncate(1000, n)"]})
    with pytest.raises(OSError, match=r"does not fit decimal\(2, 0\)") as failure:
        commit(table, [{"n": -1}])
    assert failure.value.errno == errno.EINVAL
    assert rows(table) == []
