"""where/ and select/, and the summaries of a snapshot."""

import csv
import errno
import json
import os

import pytest

from harness.actions import action, append, create, do, document, live_files
from harness.mounts import act, commit, json_lines, rows, shell
from harness.views import assert_rows, data_rows

PLACE = {
    "type": "struct",
    "fields": [{"name": "city", "type": "string"}, {"name": "zip", "type": "int"}],
}
COLUMNS = [
    {"name": "id", "type": "long", "required": True},
    {"name": "region", "type": "string"},
    {"name": "place", "type": PLACE},
    {"name": "tags", "type": {"type": "list", "element": "string"}},
]
ROWS = [
    {"id": 1, "region": "eu", "place": {"city": "Bern", "zip": 3000}, "tags": ["a"]},
    {"id": 2, "region": "eu", "place": None, "tags": []},
    {"id": 3, "region": "a/b", "place": {"city": "50%", "zip": None}, "tags": None},
    {"id": 4, "region": "us", "place": {"city": "Waco", "zip": 76701}, "tags": ["b", "c"]},
]


@pytest.fixture
def table(lake):
    rows = action("append", rows=ROWS)
    return create(lake.new_table(), rows, columns=COLUMNS, partition_by=["region"])


def tsv(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def assert_selects(directory, expected):
    assert_rows(directory, expected)
    assert (directory / "count").read_text() == f"{len(expected)}\n"
    assert (directory / "sample.csv").read_text() == (directory / "rows.csv").read_text()


@pytest.mark.parametrize(
    "path, keys",
    [
        ("where/id=2", [2]),
        ("where/id=9", []),
        ("where/region='eu'", [1, 2]),
        ("where/region='a%2Fb'", [3]),
        ("where/place.city='50%'", [3]),
        ("where/place.city='50%25'", [3]),
        ("where/place.zip is null", [2, 3]),
        ("where/id=1 or id=4/where/region='us' or id=2", [4]),
    ],
)
def test_a_condition_selects_rows(table, path, keys):
    assert_selects(table / "current" / path, [row for row in ROWS if row["id"] in keys])


def test_columns_come_in_the_order_asked_for(table):
    picked = table / "current/where/id<3/select/place.zip, ID,place.city"
    assert (picked / "rows.csv").read_text() == "place.zip,id,place.city\n3000,1,Bern\n,2,\n"
    expected = [{"place.zip": 3000, "id": 1, "place.city": "Bern"}]
    assert_selects(picked / "where/place.zip>0", expected)
    assert_selects(picked / "select/place.city/where/place.city is null", [{"place.city": None}])
    fields = document(picked, "schema.json", ".")["fields"]
    assert [(f["name"], f["required"]) for f in fields] == [
        ("place.zip", False),
        ("id", True),
        ("place.city", False),
    ]
    assert_selects(table / "current/where/id=4/select/tags", [{"tags": ["b", "c"]}])


def test_a_name_with_a_comma_is_quoted(lake):
    commit(table := lake.new_table(), [{"a,b": 1, 'say "x"': 2, "a": 3}])
    assert rows(table, 'current/select/"say ""x""","a,b"') == [{'say "x"': 2, "a,b": 1}]


@pytest.mark.parametrize(
    "path, words",
    [
        ("where/nope=1", "position 1"),
        ("where/id=", "position 4"),
        ("where/id='x'", "position 4"),
        ("where/" + "(" * 255, "position"),
        ("select/id,nope", 'position 4: there is no column "nope"'),
        ("select/id,,region", "position 4: expected the name of a column"),
        ("select/id,id", '"id" repeats "id"'),
        ("select/place,place.zip", '"place.zip" repeats "place"'),
        ("select/tags.element", "lies in a list or a map"),
        ('select/"id', "never closed"),
        ("select/id/select/region", 'there is no column "region"'),
        ("select/id/where/region='eu'", '"region" is not selected'),
    ],
)
def test_a_bad_step_is_refused_with_its_cause(table, path, words):
    with pytest.raises(OSError) as failure:
        os.stat(table / "current" / path)
    assert failure.value.errno == errno.EINVAL
    assert words in (table.parent / ".bergfs/errors").read_text()


def test_walking_the_tree_enters_no_selection(table):
    selection = table / "current/where/id=1"
    assert sorted(os.listdir(selection)) == sorted(
        "rows.csv rows.jsonl sample.csv count schema.json files.jsonl data history.csv "
        "where select since".split()
    )
    for parent in (table / "current", selection):
        assert [os.listdir(parent / name) for name in ("where", "select", "since")] == [[]] * 3
    assert not (table / "current/where/.git").exists()
    assert (table.parent / ".bergfs/errors").read_text() == ""


def test_data_has_only_files_that_can_match_and_passes_whole_ones_through(table):
    current = table / "current"
    [whole] = (current / "where/region='eu'/data").iterdir()
    [part] = (current / "where/id=1/data").iterdir()
    assert whole.samefile(current / "data" / whole.name) and not part.samefile(whole)
    assert data_rows(current / "where/id=1") == ROWS[:1]
    assert os.listdir(current / "where/id=9/data") == ["empty.parquet"]
    [line] = live_files(table, "current/where/id=1/select/id")
    assert (line["partition"], line["lower-bounds"]) == ({"region": "eu"}, {"id": 1})


def test_counts_that_manifests_settle_read_no_data(table, lake):
    for stored in (lake.path / "t").rglob("*.parquet"):
        stored.unlink()
    current = lake.mount() / "t/current"
    assert (current / "count").read_text() == "4\n"
    assert (current / "where/region='eu' or id>3/count").read_text() == "3\n"
    with pytest.raises(OSError) as failure:
        (current / "where/id=1/count").read_text()
    assert failure.value.errno == errno.EIO


def test_columns_tsv_adds_up_the_manifests(table):
    do(table, "add-column", name="note", type="string")
    commit(
        table, [{"id": 7, "region": "eu", "note": "a\tb"}, {"id": 8, "region": "eu", "note": ""}]
    )
    columns = {line.pop("name"): line for line in tsv(table / "current/columns.tsv")}
    assert list(columns) == ["id", "region", "place.city", "place.zip", "tags.element", "note"]
    assert all(int(line.pop("bytes")) > 0 for line in columns.values())
    assert columns["id"] == {"type": "long", "nulls": "0", "min": "1", "max": "8"}
    assert columns["place.zip"] == {"type": "int", "nulls": "4", "min": "3000", "max": "76701"}
    assert columns["note"] == {"type": "string", "nulls": "4", "min": "", "max": "a\\tb"}


def test_columns_tsv_leaves_out_what_one_file_does_not_tell(lake):
    table = create(lake.new_table(), append(1, n=5))
    do(table, "set-properties", properties={"write.metadata.metrics.column.n": "none"})
    act(table, append(2, n=6))
    key, _, number = tsv(table / "current/columns.tsv")
    assert (key["min"], key["max"]) == ("1", "2")
    assert (number["nulls"], number["min"], number["max"]) == ("", "", "")


def test_partitions_tsv_has_each_spec_and_counts_delete_files(table, lake, java):
    commit(table, [{"id": 5, "region": "eu"}])
    do(table, "add-partition", partition={"region": "af"})
    act(table, action("set-spec", partition_by=[]), append(6))
    [us] = [file for file in live_files(table) if file["partition"] == {"region": "us"}]
    java("delete-positions", lake.path / "t", positions=[[live_files(table)[-1]["path"], 0]])
    current = lake.mount() / "t/current"
    lines = tsv(current / "partitions.tsv")
    assert lines[-1]["bytes"] == str(us["file-size"])
    assert [[v for name, v in line.items() if name != "bytes"] for line in lines] == [
        ["", "1", "1", "1", "1"],
        ["region=a%2Fb", "0", "1", "1", "0"],
        ["region=af", "0", "0", "0", "0"],
        ["region=eu", "0", "2", "3", "0"],
        ["region=us", "0", "1", "1", "0"],
    ]
    assert (current / "count").read_text() == "5\n"
    assert [f["content"] for f in json_lines(current / "where/id=4/files.jsonl")] == ["data"]
    deleted = json_lines(current / "where/id=6/files.jsonl")
    assert [file["content"] for file in deleted] == ["data", "position-deletes"]


def test_a_snapshot_that_is_bind_mounted_alone_has_it_all(table, tmp_path):
    do(table, "set-ref", name="v1", snapshot=1)
    commit(table, [{"id": 5, "region": "eu"}])
    (alone := tmp_path / "alone").mkdir()
    reads = "cat where/id=5/select/id/rows.csv since/v1/added.jsonl where/id=1/history.csv"
    script = f"mount --bind {table}/current/ {alone} && cd {alone} && {reads}"
    if shell("unshare -rm true", check=False).returncode:
        pytest.skip("there are no mount namespaces")
    name, key, added, _, history = shell(f"unshare -rm sh -c '{script}'").stdout.splitlines()
    assert (name, key, json.loads(added)["id"]) == ("id", "5", 5)
    assert history.startswith("1,") and ",added,1,eu," in history


def test_a_pinned_mount_shows_nothing_later(table, lake):
    do(table, "set-ref", name="early", snapshot=1)
    commit(table, [{"id": 5, "region": "eu"}])
    act(table, action("add-column", name="secret", type="int"), append(6, secret=1))
    do(table, "set-ref", name="late", snapshot=3)
    pinned = lake.mount("table=t", "snapshot=2")
    current = pinned / "current"
    assert [row["id"] for row in json_lines(current / "since/early/added.jsonl")] == [5]
    assert [os.readlink(current / "since" / name) for name in ("current", "0s-ago")] == ["2", "2"]
    assert (current / "where/id>4/count").read_text() == "1\n"
    assert len((current / "where/id>4/history.csv").read_text().splitlines()) == 2
    for hidden in ("since/3", "since/late", "where/secret=1", "select/secret", "../../follow"):
        assert not os.path.lexists(current / hidden), hidden
    assert "follow" not in os.listdir(pinned.path)
