"""Inputs with every=, which commit while they stay open."""

import contextlib
import csv
import errno
import json
import os
import random
import signal
import subprocess
from pathlib import Path

import pytest

from harness.actions import publishes
from harness.machine import BERGFS, scale, wait_until
from harness.mounts import act, commit, head, results, rows, shell

JOURNAL = pytest.mark.parametrize("options", [(), ("journal",)], ids=["direct", "journal"])


def new_table(mount):
    (table := mount.folder / "t").mkdir()
    columns = [{"name": "id", "type": "long", "required": True}, {"name": "s", "type": "string"}]
    act(table, {"action": "create", "columns": columns, "primary-key": ["id"]})
    return table


def ids(table):
    return sorted(row["id"] for row in rows(table))


def kept(table):
    files = sorted((table / "commit/failed").iterdir())
    return [path.read_text() for path in files if path.suffix != ".error"]


@contextlib.contextmanager
def stream(table, options="every=0.02", name="append"):
    with open(table / f"commit,{options}" / name, "wb", buffering=0) as file:
        yield file


@JOURNAL
def test_complete_rows_commit_while_it_is_open(lake, options):
    table = new_table(lake.mount(*options))
    with stream(table) as file:
        file.write(b's;id\na;1\n"two\n')
        wait_until(lambda: ids(table) == [1], "the first row")
        file.write(b'lines";2\nbad;x\nc;3\nd;')
        wait_until(lambda: ids(table) == [1, 2, 3], "the rows around a bad one")
        file.write(b"4")
    assert ids(table) == [1, 2, 3, 4] and {"id": 2, "s": "two\nlines"} in rows(table)
    assert kept(table) == ["s;id\nbad;x\n"]
    pieces = results(table)[1:]
    assert {line["status"] for line in pieces} == {"journaled" if options else "committed"}
    assert sum(line["rows"] for line in pieces) == 4
    assert sum(line.get("skipped-rows", 0) for line in pieces) == 1


def test_a_stream_makes_its_table_and_evolves_it(lake):
    table = lake.new_table()
    with stream(table, "every=3600,evolve") as file:
        for line in b'{"id": 1}\n', b'{"id": 2, "note": "x"}\n':
            file.write(line)
            os.fsync(file.fileno())
        assert head(table) == 2
    assert sorted(rows(table), key=str) == [{"id": 1, "note": None}, {"id": 2, "note": "x"}]


def test_upserts_apply_in_order(lake):
    table = new_table(lake.mount())
    with stream(table, name="upsert") as file:
        for step in range(200):
            file.write(b"%d,%d\n" % (step % 3, step))
            if step % 40 == 0:
                os.fsync(file.fileno())
    assert {row["id"]: row["s"] for row in rows(table)} == {0: "198", 1: "199", 2: "197"}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_a_killed_writer_loses_only_its_unfinished_row(lake, number):
    table = new_table(lake.mount())
    script = r"""exec > commit,every=3600/append; printf '1,a\n2,"cut\n3,c\n4,unfinis'"""
    shell(f"{script}; kill -{int(number)} $$", table, check=False)
    wait_until(lambda: "running" not in {line["status"] for line in results(table)}, "the end")
    assert (ids(table), kept(table)) == ([1, 3], ['2,"cut\n'])


def test_the_end_of_the_mount_commits_the_rows_and_rm_does_not(lake):
    mount = lake.mount()
    table = new_table(mount)
    shell("cd commit,every=3600; exec 3> append; echo 9,z >&3; rm append", table)
    with contextlib.suppress(OSError), stream(table, "every=3600") as file:
        file.write(b"1,a\n2,")
        mount.process.terminate()
        assert mount.process.wait(60) == 0
    assert ids(lake.mount().folder / "t") == [1]


def test_what_cannot_stream_is_refused_in_the_first_write(lake):
    table = new_table(lake.mount())
    for options, name, content in [
        ("every=1,id=x", "append", b"1,a\n"),
        ("every=1", "once/x", b"1,a\n"),
        ("every=1,expect-snapshot=1", "append", b"1,a\n"),
        ("every=1", "overwrite", b"1,a\n"),
        ("every=1", "append", b"PAR1\x15\x04\x15\x10\x15\x14"),
    ]:
        with pytest.raises(OSError) as caught, stream(table, options, name) as file:
            file.write(content)
            pytest.fail(options)
        assert caught.value.errno == errno.EINVAL and "every" in results(table)[-1]["error"]
    assert ids(table) == []


def test_a_piece_that_fails_ends_the_stream_and_is_kept(proxied_lake, proxy):
    table = new_table(proxied_lake.mount())
    with pytest.raises(OSError) as caught, stream(table) as file:
        file.write(b"1,a\n")
        os.fsync(file.fileno())
        proxy.inject("403", when=publishes, times=float("inf"))
        file.write(b"2,b\n")
        wait_until(lambda: kept(table), "the failure")
        proxy.clear()
        os.fsync(file.fileno())
    assert (caught.value.errno, ids(table), kept(table)) == (errno.EACCES, [1], ["2,b\n"])
    shell("mv commit/failed/*append commit/", table)
    assert ids(table) == [1, 2]


def test_bergfs_commit_reports_the_whole_stream(lake):
    table = new_table(lake.mount())
    producer = "sh -c 'echo 1,a; sleep 0.2; echo x,b; echo 2,b'"
    program = BERGFS.with_name("bergfs-commit")
    line = json.loads(shell(f"{program} -o every=0.02 . append -- {producer}", table).stdout)
    assert (line["status"], line["rows"], line["skipped-rows"]) == ("committed", 2, 1)


def make_lines(syntax, count):
    """Row n has the id n, unless it is bad."""
    good, *bad = {
        "csv": ["{0},row {0}", "x{0},a", "{0},a,b", '{0},"cut', '{0},"a"b'],
        "json": ['{{"id": {0}}}', '{{"id": "x{0}"}}', '{{"id": {0}, "s": "cut', '{{"id" {0}}}'],
    }[syntax]
    chance = random.Random(count)
    bad_at = {n: chance.choice(bad) for n in range(100, count - 1, count // 50)}
    return [bad_at.get(n, good).format(n) + "\n" for n in range(count)], set(bad_at)


@JOURNAL
@pytest.mark.parametrize(("victim", "syntax"), [("writer", "csv"), ("daemon", "json")])
def test_a_long_stream_with_bad_lines_survives_kill_9(lake, options, victim, syntax):
    mount = lake.mount(*options)
    table, count = new_table(mount), scale(100_000, 1_000_000)
    lines, bad = make_lines(syntax, count)
    text = "".join(lines).encode()
    with open(table / "commit,every=0.05/append", "wb") as file:
        writer = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=file, bufsize=0)
    with contextlib.suppress(BrokenPipeError):
        writer.stdin.write(text[: len(text) // 2])
        wait_until(lambda: sum(line["rows"] for line in results(table)), "a piece")
        writer.stdin.write(text[len(text) // 2 : -4])
    if victim == "writer":
        wait_until(lambda: "pipe" in Path(f"/proc/{writer.pid}/wchan").read_text(), "all of it")
        wait_until(
            lambda: f"wchar: {len(text) - 4}\n" in Path(f"/proc/{writer.pid}/io").read_text(), "all"
        )
    acknowledged = sum(line["rows"] for line in results(table))
    (writer if victim == "writer" else mount).kill()
    writer.kill()
    writer.communicate()
    if victim == "daemon":
        table = lake.mount().folder / "t"
    with open(table / "current/rows.csv") as file:
        found = sorted(int(row["id"]) for row in csv.DictReader(file))
    end = count - 1 if victim == "writer" else found[-1] + 1
    assert found == [n for n in range(end) if n not in bad] and len(found) >= acknowledged
    set_aside = set("".join(kept(table)).splitlines(keepends=True))
    assert {lines[n] for n in bad if n < end} <= set_aside <= {lines[n] for n in bad}


def test_memory_and_scratch_space_stay_flat(lake):
    mount = lake.mount(env={"ASAN_OPTIONS": "quarantine_size_mb=1"})
    table, block = new_table(mount), b"1,%s\n" % (b"x" * 4093) * 256

    def held():
        status = Path(f"/proc/{mount.pid}/status").read_text()
        files = (path.stat() for path in Path(f"/proc/{mount.pid}/fd").iterdir())
        scratch = sum(file.st_blocks * 512 for file in files if not file.st_nlink)
        return int(status.split("VmHWM:")[1].split()[0]) * 1024 + scratch

    with stream(table, "every=3600") as file:
        sizes = []
        for megabytes in 64, scale(256, 4096):
            for _ in range(megabytes):
                file.write(block)
            os.fsync(file.fileno())
            sizes.append(held())
    assert sizes[1] - sizes[0] < 100e6
    assert sum(line["rows"] for line in results(table)) == 256 * (64 + scale(256, 4096))
    commit(table, "2,b\n")
