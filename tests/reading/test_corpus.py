"""Tables that other software wrote show the snapshots, files and rows stated for them."""

import json
import os
from collections import Counter

import pytest

from harness import machine
from harness.mounts import head, json_lines, snapshot_ids
from harness.values import canonical, rows_sha256
from harness.views import assert_changes_add_up, csv_rows, data_rows

SUFFIX = ".expected.json"
TABLES = sorted(p.name.removesuffix(SUFFIX) for p in machine.CORPUS.glob(f"iceberg/*{SUFFIX}"))
V3_TABLES = sorted(p.parent.name for p in machine.CORPUS.glob("v3/*/metadata"))


def expectations(corpus, name):
    return json.loads((corpus / "iceberg" / f"{name}{SUFFIX}").read_text())


def check_files(snapshot, expected):
    contents = Counter(line["content"] for line in json_lines(snapshot / "files.jsonl"))
    assert contents.pop("data", 0) == expected["data-files"]
    assert contents.total() == expected["delete-files"]
    names = sorted(os.listdir(snapshot / "data"))
    assert len(set(names)) == max(expected["data-files"], 1)
    partitioned = [name for _, _, files in os.walk(snapshot / "partitions") for name in files]
    assert sorted(partitioned) == (names if expected["data-files"] else [])


def check_snapshot(mounted, snapshot, expected):
    if "data-files" in expected and expected["data-files"] is not None:
        check_files(snapshot, expected)
    if "unreadable" in expected:
        with pytest.raises(OSError):
            (snapshot / "rows.jsonl").read_bytes()
        assert expected["unreadable"].split("/")[-1] in mounted.errors()
        return
    for rows in (json_lines(snapshot / "rows.jsonl"), data_rows(snapshot)):
        assert (len(rows), rows_sha256(rows)) == (expected["row-count"], expected["rows-sha256"])


@pytest.mark.parametrize("name", TABLES or ["absent"])
def test_every_snapshot_has_its_files_and_rows(corpus, mount, name):
    expected = expectations(corpus, name)
    mounted = mount(corpus / "iceberg" / name, "ro")
    ids = [snapshot["snapshot-id"] for snapshot in expected["snapshots"]]
    assert snapshot_ids(mounted.path) == ids
    log = (mounted / "log").read_text().splitlines()[1:]
    assert [int(line.split("\t")[0]) for line in log] == ids[::-1]
    for snapshot in expected["snapshots"]:
        check_snapshot(mounted, mounted / f"snapshots/{snapshot['snapshot-id']}", snapshot)

    if ids:
        assert "added.csv" in os.listdir(mounted / f"snapshots/{ids[0]}")

    if not expected["current"]:
        assert not os.path.lexists(mounted / "current")
        return
    assert head(mounted.path) == expected["current-snapshot-id"]
    last = expected["snapshots"][-1]
    if os.readlink(mounted / "current") == f"snapshots/{last['snapshot-id']}":
        assert expected["current"].get("rows-sha256") == last.get("rows-sha256")
    else:
        check_snapshot(mounted, mounted / "current", expected["current"])


@pytest.mark.parametrize(
    "name",
    [
        "equality_deletes",
        "equality_delete_extra_column",
        "generated_spec2",
        "iceberg_v1_repro",
        "legacy_bare_deletion_vector",
    ],
)
def test_rows_are_the_earlier_ones_less_removed_plus_added(corpus, mount, name):
    mounted = mount(corpus / "iceberg" / name, "ro")
    readable = {
        str(snapshot["snapshot-id"])
        for snapshot in expectations(corpus, name)["snapshots"]
        if "unreadable" not in snapshot
    }
    compared = 0
    for snapshot in (mounted / "snapshots" / snapshot_id for snapshot_id in sorted(readable)):
        parent = (snapshot / "parent").resolve() if (snapshot / "parent").exists() else None
        if parent and parent.name not in readable:
            continue
        header, rows = csv_rows(snapshot / "rows.csv")
        if parent and csv_rows(parent / "rows.csv")[0] != header:
            # Earlier rows are null in an added column.
            old_header, earlier = csv_rows(parent / "rows.csv")
            padding = ("",) * (len(header) - len(old_header))
            earlier = Counter({row + padding: count for row, count in earlier.items()})
            assert csv_rows(snapshot / "added.csv")[1] == rows - earlier
            assert csv_rows(snapshot / "removed.csv")[1] == earlier - rows
        else:
            assert_changes_add_up(parent, snapshot)
        compared += 1
    assert compared >= 2


@pytest.mark.parametrize("name", V3_TABLES or ["absent"])
def test_a_table_of_format_v3_has_its_rows(corpus, mount, name):
    expected = json_lines(corpus / "v3" / f"{name}.expected.jsonl")
    current = mount(corpus / "v3" / name, "ro") / "current"
    if "_row_id" in expected[0]:
        current /= "select/" + ",".join(expected[0])
    assert canonical(json_lines(current / "rows.jsonl")) == canonical(expected)
    if "variant" in name:
        query = f"select to_json(t) from read_parquet('{current}/data/*') t"
        rows = [json.loads(row) for (row,) in pytest.importorskip("duckdb").sql(query).fetchall()]
    else:
        rows = data_rows(current)
    assert canonical(rows) == canonical(expected)
