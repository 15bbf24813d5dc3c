"""Pinned and read-only mounts."""

import errno
import json
import os
import shutil
import time

import pytest

from harness.machine import BERGFS, need_root
from harness.mounts import MountError, act, commit, head, rows, shell, snapshot_ids


def tree_of(root):
    """Every name, with its bytes or its target."""
    return {
        str(path.relative_to(root)): (
            os.readlink(path) if path.is_symlink() else path.is_dir() or path.read_bytes()
        )
        for folder, folders, files in os.walk(root)
        for path in (root / folder / name for name in folders + files)
    }


def committed_ms(table, snapshot):
    return json.loads((table / f"snapshots/{snapshot}/snapshot.json").read_text())["timestamp-ms"]


def make_history(table):
    commit(table, [{"id": 1}])
    commit(table, [{"id": 2}])
    os.symlink("../snapshots/2", table / "refs/v2")


def go_on(table):
    act(
        table,
        {"action": "add-column", "name": "note", "type": "string"},
        {"action": "set-spec", "partition-by": ["note"]},
        {"action": "add-index", "name": "by_id", "column": "id", "type": "btree"},
        {"action": "append", "rows": [{"id": 3, "note": "x"}]},
    )
    os.symlink("../snapshots/3", table / "refs/v3")
    commit(table, [{"id": 4}], "overwrite")


def test_two_mounts_of_one_pin_give_the_same_names_and_bytes(any_lake):
    table = any_lake.new_table()
    make_history(table)
    one_table = "table=" + f"{any_lake.namespace}.t".lstrip(".")
    early = any_lake.mount(one_table, "snapshot=2", "refresh=0.2")
    expected = tree_of(early.path)
    assert expected["current"] == "snapshots/2"
    assert expected["snapshots/2/rows.csv"] == b"id\n1\n2\n"
    assert "commit" not in expected

    go_on(table)
    time.sleep(0.2)
    assert tree_of(early.path) == expected
    assert tree_of(any_lake.mount(one_table, "snapshot=2").path) == expected
    assert tree_of(any_lake.mount("ref=v2").folder / "t") == expected
    assert tree_of(any_lake.mount(f"at={committed_ms(table, 2)}").folder / "t") == expected
    schema, spec = (os.listdir(table / family)[-1] for family in ["schemas", "specs"])
    later = [f"snapshots/2@{schema}", f"schemas/{schema}", f"specs/{spec}", "indexes/1"]
    for hidden in ["snapshots/3", "refs/v3", *later]:
        assert (table / hidden).exists() and not os.path.lexists(early / hidden), hidden
    assert os.readlink(early / "at/2999") == "../snapshots/2"


def test_a_pinned_warehouse_leaves_out_what_has_no_such_snapshot(lake):
    writer = lake.mount()
    for name in ["a/b/tagged", "a/untagged", "c/untagged", "broken", "empty"]:
        (writer / name).mkdir(parents=True)
    for name in ["a/b/tagged", "broken"]:
        make_history(writer / name)
    for name in ["a/untagged", "c/untagged"]:
        commit(writer / name, [{"id": 1}])
    lake.metadata_file("broken").write_text("{")

    pinned, on_main = lake.mount("ref=v2", "refresh=0"), lake.mount("ref=main", "refresh=0")
    commit(writer / "a/b/tagged", [{"id": 3}])
    make_history(writer / "empty")
    assert os.listdir(pinned.path) == ["a", "broken"]
    assert os.listdir(pinned / "a") == ["b"]
    assert not any((pinned / name).exists() for name in ["a/untagged", "c", "empty"])
    assert "/a/untagged is left out" in pinned.errors()
    assert head(pinned / "a/b/tagged") == head(on_main / "a/b/tagged") == 2
    with pytest.raises(OSError, match="Input/output"):
        os.listdir(pinned / "broken")


def test_a_pin_that_does_not_hold_fails_the_mount(lake, mount):
    table = lake.new_table()
    make_history(table)
    first, second = ((table / f"snapshots/{n}/digest").read_text().strip() for n in [1, 2])
    for options, cause in [
        ("snapshot=9", "no snapshot 9"),
        ("snapshot=v2", "no snapshot v2"),
        ("ref=v9", "no branch or tag v9"),
        ("at=2001-01-01", "no snapshot at or before 2001-01-01"),
        (f"digest={first}", f"is {second}, not {first}"),
        (f"snapshot=1,digest={first[:-1]}", f"is {first}"),
    ]:
        with pytest.raises(MountError, match=cause):
            mount(lake.path / "t", options)
    with pytest.raises(MountError, match="add table="):
        lake.mount("snapshot=1")

    assert head(mount(lake.path / "t", f"snapshot=1,digest={first.upper()}").path) == 1
    by_digest = mount(lake.path / "t", f"digest={second}", "refresh=0")
    commit(table, [{"id": 3}])
    assert head(by_digest.path) == 2


@pytest.mark.parametrize("fate", ["expired", "replaced"])
def test_a_pinned_snapshot_that_is_gone_gives_errors(lake, mount, fate):
    table = lake.new_table()
    commit(table, [{"id": 1}])
    pinned = mount(lake.path / "t", "snapshot=1", "refresh=0")
    if fate == "expired":
        commit(table, [{"id": 2}], "overwrite")
        act(table, {"action": "expire-snapshots", "older-than": "2999", "retain-last": 1})
    else:
        shutil.rmtree(lake.path / "t")
        commit(lake.new_table(), [{"id": 2}])
    for name in ["current/rows.csv", "snapshots/1/rows.csv", "log"]:
        with pytest.raises(OSError) as failure:
            (pinned / name).read_bytes()
        assert failure.value.errno == errno.EIO
    assert "pinned snapshot 1 has expired, or the table was replaced" in pinned.errors()


def test_one_metadata_file_stays_on_its_version(lake, mount):
    table = lake.new_table()
    commit(table, [{"id": 1}])
    fixed = mount(lake.metadata_file(), "refresh=0")
    commit(table, [{"id": 2}])
    assert snapshot_ids(fixed.path) == [1] and not (fixed / "commit").exists()


def test_a_read_only_mount_refuses_every_write_and_sends_none(proxy, proxied_lake):
    make_history(proxied_lake.new_table())
    with proxy.recording() as requests:
        mount = proxied_lake.mount("ro")
        assert rows(mount / "t") == [{"id": 1}, {"id": 2}]
        assert not (mount / "t/commit").exists()
        for command in ["mkdir new", "rmdir t", ": > t/log", "ln -s ../current t/refs/x", ": > x"]:
            assert os.strerror(errno.EROFS) in shell(command, mount.path, check=False).stderr
        mount.unmount()
    assert {request.method for request in requests} <= {"GET", "HEAD"}


def test_a_read_only_mount_needs_no_writable_directory(lake, tmp_path):
    need_root()
    text = "id,text\n" + "".join(f"{n},row number {n}\n" for n in range(20_000))
    commit(lake.new_table(), text)
    (tmp_path / "m").mkdir()
    script = f"""set -e
        for place in / /tmp {tmp_path}; do
            ! mountpoint -q $place || mount -o remount,bind,ro $place
        done
        ! touch {tmp_path}/probe /tmp/probe 2> /dev/null
        {BERGFS} -f -o ro {lake.path}/t m & trap "kill $!; wait $!" EXIT
        until [ -e m/log ]; do kill -0 $!; sleep 0.01; done
        cat m/current/rows.csv
        ! grep 'render_cache_bytes [1-9]' m/.bergfs/metrics"""
    (tmp_path / "script").write_text(script)
    assert shell("unshare -m bash script", tmp_path, env=lake.mounter.environment()).stdout == text
