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

from harness.machine import ROOT, need_program
from harness.mounts import commit, results, rows
from harness.pages import run_script

RELEASES = sorted(path.name for path in (ROOT / "tests/fixtures").iterdir() if path.is_dir())


def folder_name(data):
    return hashlib.sha256(data.encode()).hexdigest()[:32]


@pytest.fixture(params=RELEASES)
def restored(request, lake):
    """The release's table and state, in the places where a mount of `lake` looks for them."""
    fixture = ROOT / "tests/fixtures" / request.param
    shutil.copytree(fixture / "orders", lake.path / "orders")
    state = (
        lake.mounter.home
        / "state/bergfs/v1"
        / folder_name(str(lake.path))
        / folder_name("orders\0")
    )
    shutil.copytree(fixture / "state", state)
    (state / "table.json").write_text(json.dumps({"source": str(lake.path), "name": ["orders"]}))
    for folder, _, files in os.walk(lake.mounter.directory):  # a source tree may be read-only
        for path in (folder, *(os.path.join(folder, name) for name in files)):
            os.chmod(path, 0o700)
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
