"""Text as people save it, through a real mount."""

import errno
import gzip

import pytest

from harness.machine import scale
from harness.mounts import act, commit, head, results, rows, shell

CLEAN = (
    "id,name,price,placed,paid\n"
    '1,"Café, ""Zoë""",1234.5,2026-01-05T10:00:00,true\n'
    '2,"two\nlines",-0.25,2026-12-24T00:00:00,false\n'
    "3,007,,,\n"
)
NAMES = ["id", "name", "price", "placed", "paid"]
VALUES = [
    [1, 'Café, "Zoë"', 1234.5, "2026-01-05T10:00:00.000000", True],
    [2, "two\nlines", -0.25, "2026-12-24T00:00:00.000000", False],
    [3, "007", None, None, None],
]
ROWS = [dict(zip(NAMES, values, strict=True)) for values in VALUES]


def with_separator(separator):
    return CLEAN.replace(",", separator).replace(f"é{separator}", "é,")


def with_line_ends(text, end):
    return text.replace("\n", end).replace(f"two{end}", "two\n")


EUROPEAN = with_separator(";").replace("1234.5", "1.234,5").replace("0.25", "0,25")
SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "UTF-16": with_line_ends(with_separator("\t"), "\r\n").encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "CRLF": with_line_ends(CLEAN, "\r\n"),
    "CR": with_line_ends(CLEAN, "\r"),
    "decimal commas": EUROPEAN,
    "sep line": "sep=;\n" + EUROPEAN,
    "tabs": with_separator("\t"),
    "blank lines": "\n" + CLEAN.replace("true\n", "true\n\n  \n") + "\n\n",
    "title": "Orders, January 2026\n\n" + CLEAN,
    "padded title": "Orders;;;;\n;;;;\n" + EUROPEAN,
    "booleans": CLEAN.replace("true", "TRUE").replace("false", "False"),
    "short times": CLEAN.replace("T10:00:00", " 10:00").replace("T00:00:00", ""),
    "no final newline": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.fixture
def orders(lake):
    table = lake.new_table()
    commit(table, CLEAN)
    return table


def test_saved_files_make_the_same_new_table(lake):
    folder = lake.mount().folder
    for name, content in SAVED.items():
        (folder / name).mkdir()
        commit(folder / name, content)
        assert rows(folder / name) == ROWS, name


def test_saved_files_give_the_same_rows_in_a_table(orders):
    other_case = CLEAN.replace("id,name,price", "ID, Name ,PRICE")
    headless = CLEAN.split("\n", 1)[1]
    for content in [*SAVED.values(), other_case, headless]:
        commit(orders, content, "overwrite")
        assert (results(orders)[-1]["status"], rows(orders)) == ("committed", ROWS), content


def test_joined_files_lose_their_second_header(orders):
    commit(orders, 2 * SAVED["byte-order mark"], "overwrite")
    assert rows(orders) == 2 * ROWS
    commit(orders, 3 * SAVED["gzip"], "overwrite")
    assert rows(orders) == 3 * ROWS


def test_ambiguous_input_names_line_column_and_fix(orders):
    for content, words in [
        (CLEAN.replace("2026-12-24T", "03/04/2026 "), ["line 3, column 4", "03/04", "YYYY-MM-DD"]),
        (CLEAN.encode("cp1252"), ["line 2, column 2", "Caf\\xe9", "iconv"]),
        (
            EUROPEAN.replace("1.234,5", "1.234").replace("-0,25", ""),
            ["line 2, column 3", "1.234", "thousands"],
        ),
    ]:
        with pytest.raises(OSError) as caught:
            commit(orders, content)
        assert caught.value.errno == errno.EINVAL
        assert [word for word in words if word not in caught.value.strerror] == []
    assert head(orders) == 1


def test_ambiguous_dates_stay_text_in_a_new_table(lake):
    mount = lake.mount()
    (mount / "t").mkdir()
    commit(mount / "t", "day\n01/01/2026\n03/04/2026\n")
    assert rows(mount / "t") == [{"day": "01/01/2026"}, {"day": "03/04/2026"}]
    assert 'line 3, column "day": a date is ambiguous' in results(mount / "t")[-1]["warning"]
    (mount / "u").mkdir()
    commit(mount / "u", [{"paid": None}, {"paid": "03/04/2026"}])
    assert 'line 2, column "paid": a date is ambiguous' in results(mount / "u")[-1]["warning"]


@pytest.mark.parametrize("program", ["bash", "dash", "busybox"])
def test_echo_of_a_bad_row_fails(orders, program):
    titles = [
        "oops",
        "Oops",
        "Error: no rows",
        "Émile 30",
        "4 eu",
        "x,,",
        "<html>",
        "no, sorry",
        "A, b, c, d, e",
    ]
    for line in [*titles, "bad,row", "4", "x,a,1,,", '{"id": "x"}', '{"nme": 1}', "{id: 4}"]:
        assert shell(f"echo '{line}' > commit/append", orders, program, check=False).returncode
        assert "line 1, column " in results(orders)[-1]["error"]
    shell("echo 4,ok,1.5,2026-01-05,true > commit/append", orders, program)
    assert head(orders) == 2


def test_a_title_is_skipped_in_a_file_or_as_a_comment(orders):
    commit(orders, "last month\n" + CLEAN, "overwrite")
    assert rows(orders) == ROWS
    shell("{ echo Sales; echo id; } > commit/overwrite", orders, check=False)
    assert "a title must start with #" in results(orders)[-1]["error"]
    for title in ["# by hand", "sep=,"]:
        shell(f"{{ echo '{title}'; echo id; echo 7; }} > commit/overwrite", orders)
        assert (results(orders)[-1]["status"], [row["id"] for row in rows(orders)]) == (
            "committed",
            [7],
        )


def test_two_columns_with_one_dotted_name_make_no_table(lake):
    table = lake.new_table()
    with pytest.raises(OSError, match="same dotted name"):
        commit(table, [{"a.b": 1, "a": {"b": 2}}])
    commit(table, [{"a.b": 1, "a": {"c": 2}}])
    with pytest.raises(OSError, match="same dotted name"):
        act(table, {"action": "rename-column", "name": "a.c", "to": "b"})
    assert rows(table) == [{"a.b": 1, "a": {"c": 2}}]


@pytest.mark.parametrize("is_new", [False, True])
def test_a_late_bad_row_commits_nothing(lake, tmp_path, is_new):
    line = scale(100_000, 1_000_000)
    table = lake.new_table()
    if not is_new:
        commit(table, "id,name\n1,a\n")
    stored = sorted(lake.path.rglob("*.parquet"))
    good = "".join(f"{n},name {n}\n" for n in range(2, line))
    (tmp_path / "big.csv").write_text(f"id,name\n{good}0,one,too many\n{good}")
    assert shell(f"cat {tmp_path}/big.csv > commit/append", table, check=False).returncode
    assert f"line {line}, column 3" in results(table)[-1]["error"]
    assert sorted(lake.path.rglob("*.parquet")) == stored
    assert not (table / "snapshots" / ("1" if is_new else "2")).exists()


def test_inference_reads_to_the_last_row(lake):
    table = lake.new_table()
    commit(table, "a,b,c\n" + "1,1,1\n" * 300_000 + "007,0.5,9223372036854775808\n")
    last = shell("tail -n 1 current/rows.jsonl", table).stdout
    assert last == '{"a":"007","b":0.5,"c":"9223372036854775808"}\n'


def test_the_name_settles_the_separator_of_one_column(lake):
    table = lake.new_table()
    act(table, {"action": "create", "columns": [{"name": "note", "type": "string"}]})
    commit(table, "note\none, two\n", "notes.tsv")
    assert rows(table) == [{"note": "one, two"}]
