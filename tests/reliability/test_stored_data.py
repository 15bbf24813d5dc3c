"""
What a release wrote opens in every later one. Each folder of tests/fixtures was written by the
release that it is named for, with tests/fixtures/generate, and is never changed.
"""

import hashlib
import json
import os
import re
import shutil

import pytest

from harness.actions import do
from harness.machine import ROOT, need_program
from harness.mounts import commit, results, rows
from harness.pages import run_script

RELEASES = sorted(path.name for path in (ROOT / "tests/fixtures").iterdir() if path.is_dir())


def folder_name(data):
    return hashlib.sha256(data.encode()).hexdigest()[:32]


def restore(lake, table, state):
    """Puts a release's table and its state in the places where a mount of `lake` looks for them."""
    shutil.copytree(table, lake.path / table.name)
    source = lake.mounter.home / "state/bergfs/v1" / folder_name(str(lake.path))
    place = shutil.copytree(state, source / folder_name(f"{table.name}\0"))
    (place / "table.json").write_text(json.dumps({"source": str(lake.path), "name": [table.name]}))
    for folder, _, files in os.walk(lake.mounter.directory):  # a source tree may be read-only
        for path in (folder, *(os.path.join(folder, name) for name in files)):
            os.chmod(path, 0o700)


@pytest.fixture(params=RELEASES)
def restored(request, lake):
    fixture = ROOT / "tests/fixtures" / request.param
    restore(lake, fixture / "orders", fixture / "state")
    return fixture


def test_every_file_of_the_table_is_as_it_was(restored, lake):
    table = lake.mount("ro") / "orders"
    expected = json.loads((restored / "expected.json").read_text())
    assert {name: (table / name).read_text() for name in expected} == expected


def test_the_journal_is_recovered_and_kept_input_can_be_retried(restored, lake):
    table = lake.mount() / "orders"
    assert sorted(row["id"] for row in rows(table)) == [1, 2, 3, 4, 5, 6, 7]

    for name, content in (
        ("loaded.csv", "id,region\n3,us\n"),
        ("journaled.csv", "id,region\n6,us\n"),
    ):
        commit(table, content, f"once/{name}")
        assert results(table)[-1]["status"] == "duplicate"

    kept = table / "commit/failed/000001-append"
    assert kept.read_text() == "8,eu,,,red"
    assert "line 1" in kept.with_name(kept.name + ".error").read_text()
    commit(
        table, '{"actions": [{"action": "add-column", "name": "colour", "type": "string"}]}', "a"
    )
    kept.rename(table / "commit" / kept.name)
    assert rows(table)[-1]["colour"] == "red"


@pytest.mark.parametrize("release", RELEASES[1:])
def test_format_v3_and_stored_options_keep_their_meaning(lake, release):
    fixture = ROOT / "tests/fixtures" / release
    restore(lake, fixture / "stock", fixture / "stock-state")
    table = lake.mount("ro") / "stock"
    expected = json.loads((fixture / "stock-expected.json").read_text())
    assert {name: (table / name).read_text() for name in expected} == expected

    table = lake.mount() / "stock"
    assert (table / "log").read_text().splitlines()[1].endswith("\tlate")
    assert sorted(os.listdir(table / "commit/failed"))[::2] == ["000001-append", "000002-append"]
    do(table, "add-column", name="colour", type="string")
    (table / "commit/failed/000001-append").rename(table / "commit/000001-append")
    assert sorted((row["id"], row["day"], row["price"], row["tier"]) for row in rows(table)) == [
        (1, None, "1.50", "basic"),
        (3, "2026-01-02", "7.00", "basic"),
        (4, "2026-04-03", None, "basic"),
        (5, "2026-07-06", None, "gold"),
    ]


VARYING = (
    r'\d{4}-\d\d-\d\dT[\d:.]+Z|[0-9a-f]{8}-[0-9a-f-]{27}|"pid":\d+|\t\w+(?=\t[^\t]*$)|/\S*/home'
)


def lines_of(output):
    """Without times, UUIDs, pids, users and homes, and what may be added: keys and remedies."""
    lines = (re.sub(VARYING, "*", line) for line in output.splitlines())
    return [re.split(',"time":|; ', line)[0] for line in lines]


@pytest.mark.parametrize("shell", ["bash", "dash", "busybox"])
@pytest.mark.parametrize(
    "page", sorted(ROOT.glob("tests/fixtures/*/manual/*.txt")), ids=lambda p: p.stem
)
def test_the_scripts_of_a_releases_manual_print_what_they_did(mount, page, shell):
    command = [need_program(shell), *(["sh"] if shell == "busybox" else [])]
    output = run_script(page.read_text(), mount, shell=command)
    assert lines_of(output) == lines_of(page.with_suffix(".out").read_text())
