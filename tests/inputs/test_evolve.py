"""Schemas that follow their input: the option evolve, and alter-column with rewrite."""

import datetime
import random
from errno import EINVAL

import pytest

from harness.actions import action, append, create, do, document, metadata, overtaken, refused
from harness.mounts import act, commit, head, results, rows, send, shell


def fields(table):
    return {field["name"]: field for field in document(table, "schema.json")["fields"]}


def types(table):
    return {name: field["type"] for name, field in fields(table).items()}


def by_id(some_rows):
    return sorted(some_rows, key=lambda row: row["id"])


def peer_rows(lake):
    return by_id(lake.pyiceberg().scan().to_arrow().to_pylist())


# The day on which a column appears, the first on which it has a value, and its values.
DAILY = {
    "count": (0, 0, lambda day: 10 ** (day // 30)),
    "price": (0, 0, lambda day: f"{10 ** (day // 40)}.25"),
    "score": (0, 50, lambda day: day + 0.5),
    "seen": (20, 90, lambda day: str(datetime.date(2026, 1, 1) + datetime.timedelta(day))),
    "note": (100, 100, lambda day: f"day {day}"),
    "paid": (200, 300, lambda day: day % 2 == 0),
    "never": (250, 999, None),
}


@pytest.mark.parametrize("options", [(), ("journal",)], ids=["direct", "journal"])
def test_a_year_of_daily_files_loads_with_cp(lake, tmp_path, options):
    table, shuffler, wanted = lake.new_table("t", *options), random.Random(17), []
    first = {"id": "int", "count": "int", "price": "decimal(4,2)"}
    columns = [{"name": name, "type": kind} for name, kind in first.items()]
    do(table, "create", columns=columns, properties={"ingest.evolve": "true"})
    for day in range(365):
        row = {"id": day} | {
            name: value(day) if day >= filled else None
            for name, (appears, filled, value) in DAILY.items()
            if day >= appears
        }
        names = shuffler.sample(list(row), len(row))
        cells = ["" if row[name] is None else str(row[name]) for name in names]
        (tmp_path / f"{day:03}.csv").write_text(f"{','.join(names)}\n{','.join(cells)}\n")
        wanted.append(dict.fromkeys(DAILY) | row)
    shell(f"cp {tmp_path}/*.csv commit/once/", table)
    assert by_id(rows(table)) == wanted
    assert types(table) == {
        "id": "int",
        "count": "long",
        "price": "decimal(12, 2)",
        "score": "double",
        "seen": "date",
        "note": "string",
        "paid": "boolean",
        "never": "string",
    }
    last = head(table)
    assert last < 100 if options else last == 366
    shell(f"cp {tmp_path}/[0-3]5*.csv commit/once/", table)
    assert head(table) == last
    do(table, "compact")
    assert [row["score"] for row in peer_rows(lake)] == [row["score"] for row in wanted]


def test_nested_columns_appear_and_empty_lists_take_a_type(lake):
    table = lake.new_table()
    commit(table, [{"id": 1, "tags": [], "p": {"x": 1, "z": None}}])
    later = {"id": 2, "tags": [{"k": 1}], "p": {"x": 2, "y": "b", "z": 0.5}, "q": [[1]]}
    send(table, "evolve", "append", [later])
    wanted = [{"id": 1, "tags": [], "p": {"x": 1, "y": None, "z": None}, "q": None}, later]
    assert (head(table), by_id(rows(table)), peer_rows(lake)) == (2, wanted, wanted)
    assert rows(table, "snapshots/1") == [{"id": 1, "tags": [], "p": {"x": 1, "z": None}}]


def test_a_column_that_has_had_a_value_keeps_its_type(lake):
    table = lake.new_table()
    commit(table, "id,n,s,t\n1,1,a,\n")
    do(table, "set-ref", name="side", type="branch")
    send(table, "branch=side", "append", "id,t\n2,word\n")
    send(table, "evolve", "append", "id,s,t\n3,4,5\n")
    assert types(table) == {"id": "long", "n": "long", "s": "string", "t": "string"}
    with refused(table, EINVAL, '"rewrite": true'):
        send(table, "evolve", "append", "id,n,new\n4,0.5,1\n")


@pytest.fixture
def rivals(proxied_lake, s3_lake):
    """One table through two mounts; the first one's commits can be overtaken."""
    table = proxied_lake.new_table()
    commit(table, "id,empty\n1,\n")
    return table, s3_lake.mount("refresh=0") / "t"


def test_racing_loads_add_the_same_column(rivals, proxy):
    table, rival = rivals
    with overtaken(proxy, lambda: send(rival, "evolve", "append", "id,a,new\n2,x,20\n")):
        send(table, "evolve", "append", "id,new\n3,30\n")
    with overtaken(proxy, lambda: send(rival, "evolve", "append", "id,same\n4,40\n")):
        send(table, "evolve", "append", "id,same\n5,50\n")
    found = [(row["a"], row["new"], row["same"]) for row in by_id(rows(table))[1:]]
    assert found == [("x", 20, None), (None, 30, None), (None, None, 40), (None, None, 50)]


def test_no_value_is_lost_to_a_racing_change_of_type(rivals, proxy):
    table, rival = rivals
    with overtaken(proxy, lambda: send(rival, "evolve", "append", "id,empty\n2,20\n")):
        commit(table, "id,empty\n3,30\n")
    with overtaken(proxy, lambda: commit(rival, "id,empty\n4,40\n")):
        do(table, "alter-column", name="empty", type="string", rewrite=True)
    assert [row["empty"] for row in by_id(rows(table))] == [None, "20", "30", "40"]


def test_journaled_rows_follow_a_change_of_type(lake):
    table = create(lake.new_table("t", "journal", "checkpoint=3600"), append(1, n=1))
    commit(table, "2,eu,2\n")
    assert results(table)[-1]["status"] == "journaled"
    do(lake.mount() / "t", "alter-column", name="n", type="string", rewrite=True)
    assert [row["n"] for row in by_id(rows(table))] == ["1", "2"]


# The old type, its values, the new type, and the values then; or words of the refusal.
REWRITES = [
    ("long", [1, None], "double", [1.0, None]),
    ("long", [7], "int", [7]),
    ("double", [2.0], "long", [2]),
    ("double", [0.25], "decimal(9,2)", ["0.25"]),
    ("long", [7], "string", ["7"]),
    ("string", ["7", "NA"], "long", [7, None]),
    ("string", ["2026-01-05"], "date", ["2026-01-05"]),
    ("date", ["2026-01-05"], "timestamp", ["2026-01-05T00:00:00.000000"]),
    ("string", ["[1]"], {"type": "list", "element": "int"}, [[1]]),
    (
        {"type": "list", "element": "int"},
        [[1], []],
        {"type": "list", "element": "string"},
        [["1"], []],
    ),
    ("long", [1 << 40], "int", "1099511627776"),
    ("long", [(1 << 53) + 1], "double", "9007199254740993"),
    ("string", ["9007199254740993"], "double", "9007199254740993"),
    ("double", [0.5], "long", "0.5"),
    ("double", [0.1234567891234], "float", "0.1234567891234"),
    ("string", ["007"], "long", "leading zeros"),
    ("string", ["x"], "long", '"x"'),
    ("timestamp", ["2026-01-05 10:00"], "date", "2026-01-05T10"),
]


def test_a_type_changes_only_if_every_value_survives(lake):
    mount = lake.mount()
    for number, (old, given, new, wanted) in enumerate(REWRITES):
        (table := mount / f"t{number}").mkdir()
        columns = [{"name": "v", "type": old}, {"name": "id", "type": "int"}]
        added = [{"v": value, "id": n} for n, value in enumerate(given)]
        act(table, action("create", columns=columns), action("append", rows=added))
        with refused(table, EINVAL, '"rewrite": true'):
            do(table, "alter-column", name="v", type=new)
        if isinstance(wanted, str):
            with refused(table, EINVAL, wanted):
                do(table, "alter-column", name="v", type=new, rewrite=True)
            continue
        do(table, "alter-column", name="v", type=new, rewrite=True)
        assert [row["v"] for row in by_id(rows(table))] == wanted, (old, new)
        assert (list(fields(table)), fields(table)["v"]["id"] > 2) == (["v", "id"], True)


@pytest.mark.parametrize("version", ["2", "3"])
def test_a_rewrite_keeps_deletes_keys_and_history(lake, version):
    properties = {"format-version": version, "write.delete.mode": "merge-on-read"}
    table = create(lake.new_table(), append(1, 2, 3, n=5), properties=properties)
    do(table, "delete", where="id = 2")
    do(table, "alter-column", name="id", type="string", rewrite=True)
    commit(table, "3,us,6\n", "upsert")
    wanted = [{"id": "1", "region": "eu", "n": 5}, {"id": "3", "region": "us", "n": 6}]
    assert (by_id(rows(table)), peer_rows(lake)) == (wanted, wanted)
    assert document(table, "schema.json")["identifier-field-ids"] == [fields(table)["id"]["id"]]
    commit(table, "2\n", "rollback")
    assert [row["id"] for row in rows(table)] == [1, 3]


def test_old_values_do_not_come_back_as_nulls(lake):
    table = create(lake.new_table(), append(1, n=1), partition_by=["region"])
    act(table, append(2, n=2))
    do(table, "delete", where="id = 2")
    do(table, "set-ref", name="side", type="branch")
    change = {"name": "n", "type": "string", "rewrite": True}
    with refused(table, EINVAL, "branch 'side'"):
        do(table, "alter-column", **change)
    do(table, "drop-ref", name="side")
    with refused(table, EINVAL, "partition field"):
        do(table, "alter-column", name="region", type="binary", rewrite=True)
    do(table, "alter-column", **change)
    with refused(table, EINVAL, "another type"):
        do(table, "revert", snapshot=3)
    with refused(table, EINVAL, "another type"):
        do(table, "set-ref", name="old", type="branch", snapshot=2)
    assert len(metadata(table)["schemas"]) == 2
