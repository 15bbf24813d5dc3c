"""Signals, fast clocks, shared state and stale handles change no answer."""

import ctypes
import errno
import json
import os
import signal
import subprocess
import sys

import pytest

from harness.machine import need_program, need_root, wait_until
from harness.mounts import commit, head, mount_unseeing, results, rows, shell


def new_table(mount, name="t"):
    (mount.folder / name).mkdir()
    commit(mount.folder / name, f"id,s\n1,{name}\n")
    return mount.folder / name


@pytest.mark.parametrize("program", ["bash", "dash"])
def test_a_holder_that_meets_an_accident_cancels_though_it_never_wrote(lake, program):
    table = new_table(lake.mount())
    for name in "INT", "KILL", "SEGV", "ABRT":
        script = f"ulimit -c 0; {{ echo id,s; sh -c 'kill -{name} $$'; }} > commit/overwrite"
        shell(script, table, program, check=False)
        assert f"signal {int(signal.Signals['SIG' + name])} " in results(table)[-1]["error"]
    assert head(table) == 1
    shell(
        "{ echo 2,b; sh -c 'exit 1'; sh -c 'kill $$'; echo 3,c; } > commit/append", table, program
    )
    assert len(rows(table)) == 3


TICKING = """
import os, signal, sys
for number in signal.SIGALRM, signal.SIGTERM:
    signal.signal(number, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
fd = os.open("commit/append", os.O_WRONLY | os.O_CREAT)
os.write(fd, b"2,b\\n")
os.close(fd)
print(open("snapshots/1/rows.csv").read())
signal.setitimer(signal.ITIMER_REAL, 0)
"""


@pytest.mark.parametrize("sees_callers", [True, False])
def test_a_handled_signal_cancels_nothing(proxied_lake, proxy, sees_callers):
    new_table(proxied_lake.mount())
    cache = {"XDG_CACHE_HOME": proxied_lake.mounter.directory / "cold"}
    proxied_lake.env.update(cache)
    mount = proxied_lake.mount() if sees_callers else mount_unseeing(proxied_lake)
    proxy.latency = 0.12
    command = [sys.executable, "-SIc", TICKING]
    with subprocess.Popen(command, cwd=mount / "t", stdout=subprocess.PIPE, text=True) as program:
        wait_until(lambda: results(mount / "t"), "its transaction")
        program.terminate()
        assert "1,t" in program.communicate()[0] and program.returncode == 0
    assert results(mount / "t")[-1]["status"] == "committed"
    assert mount.metric("bergfs_renders_total") == 1


def test_an_interrupted_reader_finds_its_rendering_under_way(proxied_lake, proxy):
    new_table(proxied_lake.mount())
    mount = proxied_lake.mount(env={"XDG_CACHE_HOME": proxied_lake.mounter.directory / "cold"})
    slow = proxy.inject("stall", when=lambda request: request.path.endswith(".parquet"))
    with subprocess.Popen(["wc", "-c", mount / "t/snapshots/1/rows.csv"]) as reader:
        wait_until(lambda: slow.fired, "the rendering")
        reader.send_signal(signal.SIGINT)
    proxy.clear()
    assert (mount / "t/snapshots/1/rows.csv").read_text() == "id,s\n1,t\n"
    assert mount.metric("bergfs_renders_total") == 1


def test_a_table_dated_in_the_future_warns_and_refuses_a_rollback_by_time(lake):
    first = lake.mount()
    new_table(first)
    first.unmount()
    metadata = json.loads(lake.metadata_file().read_text())
    metadata["last-updated-ms"] += 365 * 86_400_000
    lake.metadata_file().write_text(json.dumps(metadata))

    mount = lake.mount()
    assert os.readlink(mount / "t/at/0s-ago").endswith("/1") and "future" in mount.errors()
    commit(mount / "t", "2,b\n")
    assert "future" in results(mount / "t")[-1]["warning"]
    with pytest.raises(OSError, match="name snapshots by id"):
        commit(mount / "t", "0s-ago\n", "rollback")
    assert len(rows(mount / "t")) == 2


def test_tail_follows_results_and_errors(lake, tmp_path):
    mount = lake.mount()
    table, shown = new_table(mount), tmp_path / "shown"
    for tail in ["tail", "-F", "-s", "0.02"], ["tail", "-f", "-s", "0.02"]:
        for path in table / "commit/results", mount / ".bergfs/errors":
            with open(shown, "w") as out, subprocess.Popen([*tail, path], stdout=out) as follower:
                try:
                    for word in f"{tail[1]}{path.name}1", f"{tail[1]}{path.name}2":
                        shell(f"echo {word},x > commit/append", table, check=False)
                        wait_until(lambda word=word: word in shown.read_text(), word)
                finally:
                    follower.kill()
            lines = shown.read_text().splitlines()
            assert len(lines) == len(set(lines))


def test_a_stale_file_handle_opens_no_other_file(lake):
    need_root()
    libc, mount = ctypes.CDLL(None, use_errno=True), lake.mount()
    paths = [new_table(mount, f"t{n}") / "snapshots/1/rows.csv" for n in range(40)]
    handles = [ctypes.create_string_buffer((128).to_bytes(4, "little"), 136) for _ in range(20)]
    for path, handle in zip(paths, handles, strict=False):
        mount_id = ctypes.byref(ctypes.c_int())
        assert libc.name_to_handle_at(-100, bytes(path), handle, mount_id, 0) == 0
    subprocess.run(["mount", "-i", "-o", "remount", mount.path], check=True)  # evicts its inodes
    wait_until(lambda: mount.metric("bergfs_inodes") < 20, "the kernel to forget them")
    for path in paths[20:]:
        path.read_text()
    root = os.open(mount.path, os.O_RDONLY)
    for number, handle in enumerate(handles):
        if (fd := libc.open_by_handle_at(root, handle, os.O_RDONLY)) < 0:
            assert ctypes.get_errno() == errno.ESTALE
            continue
        with open(fd) as file:
            assert file.read() == f"id,s\n1,t{number}\n"
    os.close(root)


@pytest.fixture
def two_views(tmp_path):
    """Of one folder. As two clients of NFS do, they share locks on files but not on directories."""
    bindfs, views = need_program("bindfs"), [tmp_path / "a", tmp_path / "b"]
    options = ["--multithreaded", "--enable-lock-forwarding", "-oattr_timeout=0,entry_timeout=0"]
    (tmp_path / "shared").mkdir()
    for view in views:
        view.mkdir()
        subprocess.run([bindfs, *options, tmp_path / "shared", view], check=True)
    yield views
    for view in views:
        subprocess.run(["fusermount3", "-uz", view], check=True)


def test_a_host_leaves_alone_the_live_journal_of_another(two_views, lake):
    here, there = (f"state_dir={view}" for view in two_views)
    writing = lake.mount("journal", "checkpoint=600", here)
    table = new_table(writing)
    commit(table, "2,b\n")
    visiting = lake.mount(there)
    assert len(rows(visiting / "t")) == 1
    visiting.unmount()
    commit(table, "3,c\n")
    writing.kill()
    table = lake.mount(there) / "t"
    assert wait_until(lambda: len(rows(table)) == 3, "the recovery")
