"""The tree of a mount: folders, tables, history, and how fresh they are."""

import errno
import json
import math
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from urllib.parse import unquote

import pytest

from harness.machine import BERGFS, need_root, scale, wait_until
from harness.mounts import act, commit, head, json_lines, rows, shell, snapshot_ids

TABLE_ENTRIES = {"current", "log", "metadata.json", "properties.json", "commit"}
TABLE_ENTRIES |= {"snapshots", "schemas", "specs", "indexes", "refs", "at", "graph", "follow"}
COMPARISONS = {"changes.jsonl", "added.csv", "removed.csv"}
SNAPSHOT_ENTRIES = {"snapshot.json", "schema.json", "spec.json", "indexes.json", "files.jsonl"}
SNAPSHOT_ENTRIES |= {"digest", "rows.csv", "rows.jsonl", "sample.csv", "data", "partitions"}
EXPIRE_ALL = {"action": "expire-snapshots", "older-than": "2999-01-01", "retain-last": 1}
SNAPSHOT_ENTRIES |= {"count", "columns.tsv", "partitions.tsv", "where", "select", "since"}


def errno_of(function, *arguments):
    with pytest.raises(OSError) as failure:
        function(*arguments)
    return failure.value.errno


def make_orders(table):
    """Three snapshots; the last adds a column."""
    columns = [{"name": "id", "type": "long"}, {"name": "region", "type": "string"}]
    act(
        table,
        {"action": "create", "columns": columns, "partition-by": ["region"]},
        {"action": "append", "rows": [{"id": 1, "region": "eu"}]},
    )
    commit(table, [{"id": 2, "region": "a/b"}])
    act(table, {"action": "add-column", "name": "note", "type": "string"})


def test_a_table_shows_its_history(any_lake):
    table = any_lake.new_table()
    make_orders(table)

    assert set(os.listdir(table)) == TABLE_ENTRIES
    assert os.readlink(table / "current") == "snapshots/3"
    assert os.listdir(table / "snapshots") == ["1", "2", "3"]
    log = [line.split("\t") for line in (table / "log").read_text().splitlines()]
    assert [line[0] for line in log] == ["snapshot", "3", "2", "1"]
    metadata = json.loads((table / "metadata.json").read_text())
    assert json.loads((table / "properties.json").read_text()) == metadata["properties"]

    second = table / "snapshots/2"
    assert set(os.listdir(second)) == SNAPSHOT_ENTRIES | COMPARISONS | {"parent"}
    assert set(os.listdir(table / "snapshots/1")) == SNAPSHOT_ENTRIES | COMPARISONS
    assert os.readlink(second / "parent") == "../1"
    committed_ms = json.loads((second / "snapshot.json").read_text())["timestamp-ms"]
    assert second.stat().st_mtime_ns == committed_ms * 10**6
    assert (second / "rows.csv").read_text() == "id,region\n1,eu\n2,a/b\n"
    old, new = (
        json.loads((table / f"snapshots/{n}/schema.json").read_text())["schema-id"] for n in [2, 3]
    )
    assert (table / f"snapshots/1@{new}/rows.csv").read_text() == "id,region,note\n1,eu,\n"
    for name in ["4", "01", "1@", "1@7", "1@01", "x"]:
        assert not (table / "snapshots" / name).exists(), name

    assert os.listdir(table / "schemas")[-2:] == [str(old), str(new)]
    assert "\tnote\tstring\t" in (table / f"schemas/{new}/columns").read_text()
    assert (table / f"schemas/{old}/schema.json").read_text() == (
        second / "schema.json"
    ).read_text()
    spec = json.loads((second / "spec.json").read_text())["spec-id"]
    assert "\tregion\tidentity\tregion" in (table / f"specs/{spec}/fields").read_text()
    assert json.loads((table / "indexes/0/indexes.json").read_text()) == []
    assert not any((table / family / "9").exists() for family in ["schemas", "specs", "indexes"])

    times = os.listdir(table / "at")
    assert [os.readlink(table / "at" / name) for name in times][-1] == "../snapshots/3"
    assert os.readlink(table / f"at/{committed_ms}") == "../snapshots/2"
    assert os.readlink(table / "at/2999-01") == os.readlink(table / "at/0s-ago") == "../snapshots/3"
    assert not any(os.path.lexists(table / "at" / name) for name in ["2001-01-01", "soon"])

    assert os.listdir(second / "partitions") == ["region=a%2Fb", "region=eu"]
    [first_file] = os.listdir(table / "snapshots/1/data")
    places = ["snapshots/1/data", "snapshots/2/data", "snapshots/2/partitions/region=eu"]
    assert len({(table / place / first_file).stat().st_ino for place in places}) == 1
    assert not (second / "partitions/region=a%2Fb" / first_file).exists()
    assert (table / "current/data" / first_file).stat().st_ino != (
        second / "data" / first_file
    ).stat().st_ino, "with another schema it has other bytes"
    sizes = {entry["file-size"] for entry in json_lines(second / "files.jsonl")}
    assert {len(path.read_bytes()) for path in (second / "data").iterdir()} == sizes


def test_tags_expiry_and_refused_writes(any_lake):
    table = any_lake.new_table()
    make_orders(table)

    shell("ln -s ../snapshots/2 refs/v%2F2 && ln -s $(readlink current) refs/last", table)
    assert {name: os.readlink(table / "refs" / name) for name in os.listdir(table / "refs")} == {
        "last": "../snapshots/3",
        "main": "../snapshots/3",
        "v%2F2": "../snapshots/2",
    }
    assert any_lake.pyiceberg().refs()["v/2"].snapshot_id == 2
    assert errno_of(os.symlink, "../snapshots/1", table / "refs/last") == errno.EEXIST
    assert errno_of(os.symlink, "../snapshots/9", table / "refs/x") == errno.ENOENT
    assert errno_of(os.symlink, "/elsewhere/snapshots/1", table / "refs/x") == errno.ENOENT

    before = (table / "metadata.json").read_bytes()
    assert shell("ln -sfn ../snapshots/1 refs/last", table, check=False).returncode
    for change in [
        lambda: (table / "log").write_text("x"),
        lambda: (table / "new").write_text("x"),
        lambda: os.truncate(table / "current/rows.csv", 0),
        lambda: os.mkdir(table / "new"),
        lambda: os.rmdir(table / "snapshots"),
        lambda: os.unlink(table / "refs/last"),
        lambda: os.rename(table / "log", table / "old"),
        lambda: os.link(table / "log", table / "old"),
        lambda: os.chmod(table / "log", 0o666),
        lambda: os.mkfifo(table / "fifo"),
    ]:
        assert errno_of(change) == errno.EPERM
    assert shell(f"rm -rf {table}", check=False).returncode != 0
    assert (table / "metadata.json").read_bytes() == before

    assert (table / "snapshots/2/added.csv").read_text() == "id,region\n2,a/b\n"
    act(table, EXPIRE_ALL)
    assert not (table / "snapshots/1").exists()
    assert set(os.listdir(table / "snapshots/2")) == SNAPSHOT_ENTRIES
    assert not any(os.path.lexists(table / "snapshots/2" / n) for n in [*COMPARISONS, "parent"])
    assert [row["id"] for row in rows(table, "refs/v%2F2")] == [1, 2]


def test_folders_are_made_and_become_tables(any_lake):
    mount = any_lake.mount("refresh=3600")
    folder = mount.folder / "new"
    assert not folder.exists()
    folder.mkdir()
    assert errno_of(os.mkdir, folder) == errno.EEXIST
    assert os.listdir(folder) == [] and (folder / "commit").is_dir()
    folder.rmdir()
    assert not folder.exists() and "new" not in os.listdir(mount.folder)

    done = shell("mkdir new && cd new && printf 'id\\n1\\n' > commit/append && ls", mount.folder)
    assert set(done.stdout.split()) == TABLE_ENTRIES
    assert "new" in os.listdir(mount.folder)
    assert errno_of(os.rmdir, folder) == errno.ENOTEMPTY
    assert rows(any_lake.mount("table=" + f"{any_lake.namespace}.new".lstrip(".")).path) == [
        {"id": 1}
    ]


def stale_reads(writer, reader, tries):
    stale = 0
    for _ in range(tries):
        expected = head(writer) + 1
        head(reader)
        commit(writer, [{"id": expected}])
        newest_in_log = (reader / "log").read_text().splitlines()[1].split("\t")[0]
        seen = {head(reader), snapshot_ids(reader)[-1], int(newest_in_log)}
        stale += seen != {expected} or not os.readlink(reader / "refs/main").endswith(
            f"/{expected}"
        )
    return stale


def test_own_commits_are_never_stale(any_lake):
    table = any_lake.new_table("t", "refresh=3600")
    commit(table, [{"id": 1}])
    assert stale_reads(table, table, scale(8, 1000 if any_lake.kind == "local" else 50)) == 0


def test_the_staleness_check_can_fail(lake):
    table = lake.new_table()
    commit(table, [{"id": 1}])
    assert stale_reads(table, lake.mount("refresh=3600") / "t", 3) == 3
    assert stale_reads(table, lake.mount("refresh=0") / "t", 3) == 0


def test_other_writers_show_after_refresh(any_lake):
    reader = any_lake.mount("refresh=0.1")
    table = any_lake.new_table()
    if any_lake.is_flat:
        (reader.folder / "t").mkdir()
    wait_until((reader.folder / "t").exists, "the folder")
    assert os.listdir(reader.folder / "t") == []
    for number in [1, 2]:
        commit(table, [{"id": number}])
        time.sleep(0.11)
        assert head(reader.folder / "t") == number


def test_an_open_file_keeps_its_content(lake):
    table = lake.new_table()
    commit(table, [{"id": 1}])
    before = (table / "log").read_bytes()
    with open(table / "log", "rb", buffering=0) as log:
        start = log.read(10)
        commit(table, [{"id": 2}])
        assert len((table / "log").read_bytes()) > len(before)
        assert os.fstat(log.fileno()).st_size == len(before)
        assert start + log.read() == before
    shell(f"cp .bergfs/metrics {lake.path.parent}", table.parent)


def test_a_table_made_again_shows_nothing_of_the_old_one(lake):
    table = lake.new_table("t", "refresh=0")
    commit(table, [{"id": 1}])
    old = os.open(table / "snapshots/1", os.O_RDONLY)
    old_files = os.listdir(table / "snapshots/1/data")
    assert rows(table, "snapshots/1") == [{"id": 1}]

    shutil.rmtree(lake.path / "t")
    assert not table.exists()
    commit(lake.new_table(), [{"other": "x"}])
    assert rows(table, "snapshots/1") == [{"other": "x"}]
    assert set(os.listdir(table / "snapshots/1/data")).isdisjoint(old_files)
    assert errno_of(lambda: os.open("rows.csv", os.O_RDONLY, dir_fd=old)) == errno.EIO
    os.close(old)


def test_current_follows_a_schema_that_another_engine_changed(lake):
    table = lake.new_table("t", "refresh=0")
    commit(table, [{"id": 1}])
    metadata = json.loads(lake.metadata_file().read_text())
    [schema] = metadata["schemas"]
    renamed = {**schema, "schema-id": 1, "fields": [{**schema["fields"][0], "name": "key"}]}
    metadata.update({"schemas": [schema, renamed], "current-schema-id": 1})
    lake.metadata_file().with_name("v2.metadata.json").write_text(json.dumps(metadata))

    assert os.readlink(table / "current") == "snapshots/1@1"
    assert os.listdir(table / "snapshots") == ["1"]
    assert (rows(table), rows(table, "snapshots/1")) == ([{"key": 1}], [{"id": 1}])


def test_damage_is_an_error_and_stays_in_its_table(lake):
    writer = lake.mount()
    for name in ["good", "bad-metadata", "no-list", "no-data"]:
        (writer / name).mkdir()
        commit(writer / name, [{"id": 1}])
    lake.metadata_file("bad-metadata").write_text("{")
    [lost_list] = (lake.path / "no-list/metadata").glob("snap-*")
    [lost_data] = (lake.path / "no-data/data").rglob("*.parquet")
    lost_list.unlink()
    lost_data.unlink()

    mount = lake.mount()
    shell("ls -l . no-list/current/ no-data/current/ no-data/current/data", mount.path)
    assert errno_of(os.listdir, mount / "bad-metadata") == errno.EIO
    assert errno_of(os.listdir, mount / "no-list/current/data") == errno.EIO
    for path in ["no-list/current/rows.csv", "no-data/current/rows.csv"]:
        assert (mount / path).stat().st_size > 0
        assert errno_of((mount / path).read_bytes) == errno.EIO
    assert errno_of((mount / "no-data/current/data" / lost_data.name).read_bytes) == errno.EIO
    assert all(str(name) in mount.errors() for name in ["bad-metadata", lost_list, lost_data])
    assert rows(mount / "good") == [{"id": 1}]


def test_a_long_listing_is_whole_and_makes_few_inodes(lake):
    count = scale(1500, 100_000)
    table = lake.new_table()
    act(table, {"action": "create", "columns": [{"name": "id", "type": "long"}]})
    (lake.path / "t/data").mkdir(exist_ok=True)
    for number in range(count):
        (lake.path / f"t/data/{number}.orc").write_text("ORC")
    described = {"format": "orc", "record-count": 1, "file-size": 3}
    files = [{"path": f"data/{number}.orc", **described} for number in range(count)]
    act(table, {"action": "add-files", "files": files})

    mount = lake.mount()
    names = os.listdir(mount / "t/current/data")
    assert len(set(names)) == len(names) == count
    assert mount.metric("inodes") < 1000
    assert os.listdir(mount / "t/current/data") == names
    assert sorted(os.listdir(mount / "t/current/partitions")) == sorted(names)


def test_inodes_and_handles_come_back_down(lake):
    need_root()
    make_orders(lake.new_table())
    mount = lake.mount()
    shell("ls -lR t && find t/snapshots t/schemas -type f -exec cat {} + | wc -c", mount.path)
    assert mount.metric("inodes") > 50
    wait_until(lambda: mount.metric("open_files") + mount.metric("open_dir") == 0, "releases")
    shell(f"mount -i -o remount {mount.path}")  # drops the kernel's unused names
    wait_until(lambda: mount.metric("inodes") <= 4, "the kernel to forget")
    assert mount.metric("render_cache_bytes") == 0


def test_tables_are_unloaded_within_the_memory_budget(lake):
    commit(lake.new_table("t0"), [{"id": 1}])
    count = scale(60, 1000)
    for number in range(1, count):
        shutil.copytree(lake.path / "t0", lake.path / f"t{number}")

    mount = lake.mount("memory=128K", "refresh=3600")
    shell("ls -l", mount.path)
    assert mount.metric("table_loads") == 0
    (mount / "new").mkdir()
    commit(mount / "new", [{"id": 1}])
    for number in [*range(count), 0]:
        assert rows(mount / f"t{number}") == [{"id": 1}]
        assert (mount / f"t{number}/log").read_text().count("\n") == 2
    assert mount.metric("table_loads") > count
    assert mount.metric("loaded_tables") < count / 2
    assert mount.metric("kept_bytes") <= 64 * 1024
    assert head(mount / "new") == 1


@pytest.fixture
def stalled(proxy, proxied_lake):
    """A mount of two tables on S3, and a rule that stalls every request for the table `slow`."""
    writer = proxied_lake.mount()
    for name in ["slow", "quick"]:
        (writer / name).mkdir()
        commit(writer / name, [{"id": 1}])
    shutil.rmtree(proxied_lake.mounter.home / "cache", ignore_errors=True)
    mount = proxied_lake.mount("refresh=3600")
    assert head(mount / "slow") == 1
    return mount, proxy.inject(
        "stall", lambda request: "/slow/" in unquote(request.target), times=math.inf
    )


def test_a_slow_table_stalls_no_other_and_ctrl_c_gets_out(stalled):
    mount, rule = stalled
    commands = ["cat rows.csv", "ls data", "stat rows.jsonl"] * 8
    readers = [
        subprocess.Popen(command.split(), cwd=mount / "slow/current", stderr=subprocess.DEVNULL)
        for command in commands
    ]
    wait_until(lambda: rule.fired, "the stall")
    assert rows(mount / "quick") == [{"id": 1}]
    commit(mount / "quick", [{"id": 2}])
    for reader in readers:
        assert reader.poll() is None
        reader.send_signal(signal.SIGINT)
    assert [reader.wait(20) for reader in readers] == [-signal.SIGINT] * len(readers)


def test_a_harmless_signal_fails_no_call(stalled, proxy):
    mount, rule = stalled
    script = """if True:
        import ctypes, signal
        signal.signal(signal.SIGCHLD, lambda *_: None)
        print(ctypes.CDLL(None).open(b"rows.csv", 0) > 0)"""
    reader = subprocess.Popen(
        [sys.executable, "-Ic", script], cwd=mount / "slow/current", stdout=subprocess.PIPE
    )
    wait_until(lambda: rule.fired, "the stall")
    reader.send_signal(signal.SIGCHLD)
    time.sleep(0.2)
    proxy.clear()
    assert reader.communicate(timeout=60)[0] == b"True\n"


def test_a_slow_name_holds_up_no_other_in_its_folder(stalled, proxied_lake):
    _, rule = stalled
    fresh = proxied_lake.mount()
    if int(re.search(r"libfuse 3\.(\d+)", shell(f"{BERGFS} --version").stdout)[1]) < 14:
        pytest.skip("this libfuse has the kernel look up one name of a folder at a time")
    with subprocess.Popen(["stat", fresh / "slow"]) as waiting:
        wait_until(lambda: rule.fired, "the stall")
        assert shell("readlink quick/current", fresh.path, timeout=20).stdout == "snapshots/1\n"
        assert waiting.poll() is None
        waiting.kill()


def test_a_journaled_table_is_reached_while_its_catalog_is_down(rest_lake):
    mount = rest_lake.mount("journal", "refresh=0", "checkpoint=3600")
    table = mount.folder / "t"
    table.mkdir()
    commit(table, [{"id": 1}])
    assert head(table) == 1 and os.listdir(mount.folder) == ["t"]
    for route in set(rest_lake.requests()):
        rest_lake.inject(route, times=10**6, status=403)
    assert errno_of(os.listdir, mount.folder) == errno.EACCES
    commit(table, [{"id": 2}])
    assert rows(table, "snapshots/1") == [{"id": 1}] and snapshot_ids(table) == [1]
    assert "/ns/t: " in mount.errors()
