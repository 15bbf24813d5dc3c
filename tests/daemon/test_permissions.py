"""Who may read and commit, and what a shared mount will not show."""

import json
import os
import shutil
import subprocess

import pytest

from harness.machine import need_root
from harness.mounts import act, commit, head, json_lines, rows

OWNER, GROUP, STRANGER = 4001, 4002, 4003


@pytest.fixture(autouse=True)
def as_root():
    need_root()


def may(uid, gid, command, directory):
    """Runs a command as a user. It starts inside the mount, whose parents are closed to others."""
    user = {"user": uid, "group": gid, "extra_groups": []}
    done = subprocess.run(["sh", "-c", command], cwd=directory, capture_output=True, **user)
    assert done.returncode == 0 or b"Permission denied" in done.stderr, done.stderr
    return done.returncode == 0


@pytest.mark.parametrize(
    "options, readers, writers",
    [
        ([], [], []),
        (["allow_other"], [OWNER, GROUP, STRANGER], [OWNER]),
        (["allow_other", "umask=002"], [OWNER, GROUP, STRANGER], [OWNER, GROUP]),
        (["allow_other", "umask=027"], [OWNER, GROUP], [OWNER]),
        (["allow_other", "umask=077"], [OWNER], [OWNER]),
    ],
)
def test_modes_decide_who_reads_and_commits(lake, options, readers, writers):
    table = lake.new_table("t", f"uid={OWNER}", f"gid={GROUP}", *options)
    commit(table, [{"id": 0}])
    assert (table.stat().st_uid, table.stat().st_gid) == (OWNER, GROUP)
    for user in [OWNER, GROUP, STRANGER]:
        assert may(user, user, "cat current/rows.csv", table) == (user in readers)
        for write in [
            f"echo {user} > commit/append",
            f"echo {user} > commit/.staged && rm commit/.staged",
            f"ln -s ../snapshots/1 refs/by-{user}",
            f"mkdir ../by-{user}",
        ]:
            assert may(user, user, write, table) == (user in writers), write
        assert may(user, user, "echo 1 > commit/rollback", table) == (user in writers)
    assert head(table) == 1 + 2 * len(writers)


@pytest.mark.parametrize("way", ["absolute", "dots", "link", "linked folder"])
def test_a_shared_mount_stays_inside_the_table(lake, way):
    """`outside` is a data file of another table, which `t` is made to name."""
    private = lake.mount()
    for name, value in [("t", 1), ("other", 2)]:
        (private / name).mkdir()
        commit(private / name, [{"id": value}])
    [entry] = json_lines(private / "other/current/files.jsonl")
    outside = lake.path.parent / "outside/file.parquet"
    outside.parent.mkdir()
    shutil.copy(entry["path"].removeprefix("file:"), outside)
    (lake.path / "t/data/link.parquet").symlink_to(outside)
    (lake.path / "t/data/folder").symlink_to(outside.parent)
    path = {
        "absolute": outside,
        "dots": lake.path / "t/data/../../../outside/file.parquet",
        "link": lake.path / "t/data/link.parquet",
        "linked folder": lake.path / "t/data/folder/file.parquet",
    }[way]
    add = {"action": "add-files", "files": [{"path": str(path)}]}

    shared = lake.mount("allow_other", "refresh=0") / "t"
    with pytest.raises(PermissionError):
        act(shared, add)
    act(private / "t", add)
    assert rows(private / "t") == [{"id": 1}, {"id": 2}]
    with pytest.raises(PermissionError):
        rows(shared)
    [added] = set(os.listdir(shared / "current/data")) - set(
        os.listdir(shared / "snapshots/1/data")
    )
    with pytest.raises(PermissionError):
        (shared / "current/data" / added).read_bytes()
    widened = lake.mount("allow_other", f"allow_prefix={outside.parent}")
    assert rows(widened / "t") == [{"id": 1}, {"id": 2}]

    act(shared, {"action": "truncate"})
    act(shared, {"action": "expire-snapshots", "older-than": "2999", "retain-last": 1})
    assert len(json.loads((shared / "metadata.json").read_text())["snapshots"]) == 1
    assert outside.exists()
