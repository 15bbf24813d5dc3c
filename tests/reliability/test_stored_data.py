"""
What a release wrote opens in every later one. Each folder of tests/fixtures was written by the
release that it is named for, with tests/fixtures/generate, and is never changed.
"""

import hashlib
import json
import os
import shutil

import pytest

from harness.machine import ROOT
from harness.mounts import commit, results, rows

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
