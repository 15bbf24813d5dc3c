"""What is read with no option, what each option settles, and the rows that are set aside."""

import json
import os
from errno import EINVAL

import pytest

from harness.actions import action, do, document, metadata, refused
from harness.mounts import act, commit, results, rows, send, shell

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")


def values(table):
    return [list(row.values()) for row in rows(table)]


def types(table):
    return {field["name"]: field["type"] for field in document(table, "schema.json")["fields"]}


def kept(table):
    return sorted(n for n in os.listdir(table / "commit/failed") if not n.endswith(".error"))


def parquet(table):
    out = pa.BufferOutputStream()
    pq.write_table(table, out)
    return out.getvalue().to_pybytes()


@pytest.fixture(params=[(), ("journal",)], ids=["direct", "journal"])
def new(request, lake):
    """Makes a table of these columns, or an empty folder."""
    mount, names = lake.mount(*request.param), iter(range(1000))

    def make(**columns):
        table = mount / f"t{next(names)}"
        table.mkdir()
        if columns:
            do(table, "create", columns=[{"name": n, "type": t} for n, t in columns.items()])
        return table

    return make


# The input, the types and rows of the table that it makes, and words of its warning.
NEW_TABLES = [
    ("d\n03/04/2026\n25/04/2026\n", {"d": "date"}, [["2026-04-03"], ["2026-04-25"]], None),
    ("d\n03/04/2026\n04/25/2026\n", {"d": "date"}, [["2026-03-04"], ["2026-04-25"]], None),
    ("d\n13/01/2026\n01/13/2026\n03/04/2026\n", {"d": "string"}, None, "line 4"),
    ('n\n"1,234"\n"5,678,901"\n', {"n": "long"}, [[1234], [5678901]], None),
    ("n;m\n1.234;1\n2.000,5;2\n", {"n": "double", "m": "long"}, [[1234, 1], [2000.5, 2]], None),
    (
        "n,b,d,s\n1,true,2026-01-05,a\nNA,N/A,#N/A,NULL\n",
        {"n": "long", "b": "boolean", "d": "date", "s": "string"},
        [[1, True, "2026-01-05", "a"], [None, None, None, "NULL"]],
        None,
    ),
    ("x\n0.10000000000000001\n", {"x": "double"}, [[0.1]], None),
    ("code\n32E0134\n", {"code": "string"}, [["32E0134"]], None),
    ("state,2018\nOhio,R+7\n", {"state": "string", "2018": "string"}, None, "line 1, column 2"),
    ("a,a,\n1,2,3\n", {"a": "long", "a_2": "long", "column3": "long"}, [[1, 2, 3]], "line 1"),
    ('{"v":1}\n{"v":{"a": [1]}}\n', {"v": "string"}, [["1"], ['{"a":[1]}']], "line 2"),
    ("n\n" + "1\n" * 50 + "x\n", {"n": "string"}, None, "line 52"),
    ("a,b\n1,2\n,\n3,4\n,\n", {"a": "long", "b": "long"}, [[1, 2], [3, 4]], "2 lines of bare"),
    (
        parquet(pa.table([[1], [2], [3]], names=["a", "a", ""])),
        {"a": "long", "a_2": "long", "column3": "long"},
        [[1, 2, 3]],
        "repeats the name",
    ),
    (pa.compress(b"a\n1\n", "zstd", asbytes=True) * 2, {"a": "long"}, [[1], [1]], None),
]


def test_a_first_file_needs_no_option_and_loads_again(new):
    for content, wanted_types, wanted, warning in NEW_TABLES:
        table = new()
        commit(table, content)
        told = results(table)[-1].get("warning")
        assert warning in (told or "") if warning else not told, (content, told)
        first = values(table)
        assert (types(table), first) == (wanted_types, wanted or first), content
        commit(table, content)
        assert values(table) == 2 * first, content


def test_a_new_table_remembers_its_order_of_dates(new):
    table = new()
    commit(table, "d,n\n01/26/2026,1\n")
    assert metadata(table)["properties"]["ingest.date-order"] == "mdy"
    commit(table, "02/03/2026,2\n")
    commit(table, "d,n\n02/03/2026,3\n26/03/2026,4\n")
    send(table, "date-order=dmy", "append", "02/03/2026,5\n")
    assert [day[5:] for day, _ in values(table)] == ["01-26", "02-03", "03-02", "03-26", "03-02"]
    with refused(table, EINVAL, "contradict date-order"):
        send(table, "date-order=mdy", "append", "d,n\n02/03/2026,3\n26/03/2026,4\n")


NOON = "2026-01-05T12:00:00.123456"
# The option, an input that is refused with its name, and the rows with it.
OPTIONS = [
    ("null=-", "n,s\n-,a\n", [[None, "a", None]]),
    ("date-order=dmy", "t\n03/04/2026\n", [[None, None, "2026-04-03T00:00:00.000000"]]),
    ("encoding=windows-1252", "n,s\n1,€é\n".encode("cp1252"), [[1, "€é", None]]),
    ("encoding=UTF-32", "n,s\n1,é\n".encode("utf-32"), [[1, "é", None]]),
    ("separator=:", "n:s\n1:a,b\n", [[1, "a,b", None]]),
    ("quote=none", 'n,s\n1,"a\n', [[1, '"a', None]]),
    ("escape=backslash", "n\ts\n\\N\ta\\tb\n", [[None, "a\tb", None]]),
    ("skip=1", "// by hand\nn\n1\n", [[1, None, None]]),
    ("short-rows", "n,s\n1\n", [[1, None, None]]),
    ("truncate-times", f"t\n{NOON}789\n", [[None, None, NOON]]),
    (
        "truncate-times",
        parquet(pa.table({"t": pa.array([NOON + "789"]).cast(pa.timestamp("ns"))})),
        [[None, None, NOON]],
    ),
    ("bad-rows=1", "n,s\n1,a\nx,b\n", [[1, "a", None]]),
]


def test_each_refusal_names_the_option_that_settles_it(new):
    for option, content, wanted in OPTIONS:
        name, _, value = option.partition("=")
        table = new(n="long", s="string", t="timestamp")
        with refused(table, EINVAL, name):
            commit(table, content)
        send(table, option, "append", content)
        assert values(table) == wanted, option
        do(table, "set-properties", properties={f"ingest.{name}": value or "true"})
        commit(table, content)
        assert values(table) == 2 * wanted, option


def test_header_and_repeated_nulls(new):
    table = new()
    with pytest.raises(OSError, match="header=no"):
        commit(table, "1,x\n2,y\n")
    send(table, "header=no,null=x,null=?", "append", '1,x\n?,"x"\n')
    assert rows(table) == [{"column1": 1, "column2": None}, {"column1": None, "column2": "x"}]
    send(table := new(), "header=yes", "append", "1,2\n3,4\n")
    assert rows(table) == [{"1": 3, "2": 4}]


def test_a_bad_value_of_an_option_or_its_property_is_refused(new):
    table = new(n="long")
    for name, value in [("encoding", "klingon"), ("separator", "ab"), ("bad-rows", "-1")]:
        with pytest.raises(OSError) as failure:
            send(table, f"{name}={value}", "append", "1\n")
        assert failure.value.errno == EINVAL
        with refused(table, EINVAL, f"ingest.{name}"):
            do(table, "set-properties", properties={f"ingest.{name}": value})


def test_all_unknown_columns_are_named(new):
    table = new(n="long")
    wide = pa.table({"n": [1], "x": [2], "y": [3]})
    for content in ["n,x,y\n1,2,3\n", wide.to_pylist(), parquet(wide)]:
        with refused(table, EINVAL, 'no column "x", nor "y"; the option evolve'):
            commit(table, content)


def test_bare_separators(new):
    table, nulls = new(n="long", s="string"), [None, None]
    commit(table, "n,s\n1,a\n,\n,\n")
    line = results(table)[-1]
    assert (line["rows"], line["skipped-rows"], "line 3" in line["warning"]) == (1, 2, True)
    send(table, "keep-empty-rows", "append", "n,s\n,\n2,b\n")
    commit(table, ",\n")
    wanted = [[1, "a"], nulls, [2, "b"], nulls]
    assert values(table) == wanted
    shell("cat current/rows.csv > commit/overwrite", table)
    assert (values(table), "kept as nulls" in results(table)[-1]["warning"]) == (wanted, True)


def test_bad_rows_wait_in_failed_and_can_be_mended(new):
    table = new(n="long", s="string")
    content = "junk\ns;n\né;1\nö;-\nc;3\nd\n".encode("latin1")
    options = "encoding=latin1,skip=1,id=one"
    with refused(table, EINVAL, "bad-rows=1 allows"):
        send(table, f"{options},bad-rows=1", "append", content)
    shell("rm -f commit/failed/*", table)
    line = send(table, f"{options},bad-rows=2", "append", content)
    assert (line["rows"], line["skipped-rows"], [line["kept"]]) == (2, 2, kept(table))
    entry = table / "commit/failed" / line["kept"]
    assert entry.read_text() == "s;n\nö;-\nd\n"
    reasons = entry.with_suffix(".error").read_text().splitlines()
    assert [reason[:6] for reason in reasons] == ["line 4", "line 6"]

    assert send(table, f"{options},bad-rows=2", "append", content)["status"] == "duplicate"
    assert kept(table) == [entry.name]
    entry.rename(table / "commit,null=-,short-rows" / entry.name)
    assert (values(table), kept(table)) == ([[1, "é"], [3, "c"], [None, "ö"], [None, "d"]], [])


def test_bad_rows_of_json_parquet_and_documents(new):
    table = new(n="int")
    rows_of_action = json.dumps({"actions": [action("append", rows=[{"n": 4}, {"n": "x"}])]})
    for content, bad in [
        ('{"n":1}\n{"n":\n{"n":2}\n{"m":1}\n', '{"n":\n{"m":1}\n'),
        (parquet(pa.table({"n": [3, 1 << 40]})), '{"n":1099511627776}\n'),
        (rows_of_action, '{"n":"x"}\n'),
    ]:
        line = send(table, "bad-rows=5", "rows.json", content)
        assert (table / "commit/failed" / line["kept"]).read_text() == bad
    assert values(table) == [[1], [2], [3], [4]]


def test_bad_rows_of_a_large_input(new):
    table = new(n="long", s="string")
    content = "".join(f"{'x' if n % 50_000 == 7 else n},some words\n" for n in range(100_000))
    line = send(table, "bad-rows=2", "append", content)
    assert (line["rows"], line["skipped-rows"], len(kept(table))) == (99_998, 2, 1)


def test_a_transaction_that_does_not_commit_sets_nothing_aside(new):
    table = new(n="long")
    with refused(table, EINVAL, "cannot change"):
        act(
            table,
            action("append", rows=[{"n": 1}, {"n": "x"}]),
            action("alter-column", name="n", type="date"),
            bad_rows=1,
        )
    assert send(table, "bad-rows=1,dry-run", "append", "n\n1\nx\n")["skipped-rows"] == 1
    assert kept(table) == []


def test_the_bad_rows_of_an_overwrite_only_append_later(new):
    table = new(n="long")
    name = send(table, "bad-rows=1", "overwrite", "n\n1\n-\n")["kept"]
    (table / "commit/failed" / name).rename(table / "commit,null=-" / name)
    assert values(table) == [[1], [None]]
