"""Reading metadata and manifests, against Iceberg's Java library."""

import os
import shutil
import time
from pathlib import Path

from bench.measure import medians, memory_of, memory_row, row, shell_time
from bench.tables import with_history
from harness.machine import wait_until
from harness.mounts import commit

COLUMNS = [{"id": n, "name": f"c{n}", "type": "long", "required": False} for n in range(1, 11)]
SCHEMA = {"type": "struct", "fields": COLUMNS}


def await_rest(process):
    """Java goes on compiling after it has answered, which would take a core from the next turn."""

    def ticks():
        fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
        return int(fields[11]) + int(fields[12])

    def rests():
        before = ticks()
        time.sleep(0.1)
        return ticks() - before <= 1

    wait_until(rests, "Java to rest")


def warm(java, command, table, times):
    def turn():
        spent = java(command, table)
        await_rest(java.process)
        return spent

    for _ in range(times - 1):
        java(command, table)
    turn()
    return turn


def history(bench):
    java = bench.java()

    def generate(path):
        java("create", path, schema=SCHEMA)
        java("append", path, rows=[{"c1": 1}])
        file = path / "metadata/v2.metadata.json"
        file.write_text(with_history(file.read_text(), 10_000))

    table = bench.generated("history", generate)
    size = (table / "metadata/v2.metadata.json").stat().st_size
    ours, theirs = medians(
        lambda: bench.fresh_mount_time(table, "cat log"),
        warm(java, "time-history", table, 15),
        runs=9,
    )
    work = f"fresh mount and `cat log`, 10,000 snapshots ({size / 1e6:.1f} MB)"
    yield row(work, ours, theirs, "Java", at_most=0.5)


def peak_of_listing(bench, table, count):
    mount = bench.mount(table)
    assert len(os.listdir(mount / "current/data")) == count
    peak = memory_of(mount)
    mount.unmount()
    return peak


def files(bench):
    java = bench.java()

    def table_of(manifests):
        def generate(path):
            java("create", path, schema=SCHEMA)
            java("invent-files", path, manifests=manifests, files=1000)

        return bench.generated(f"files-{manifests}", generate)

    small, large = table_of(100), table_of(1000)
    ours, theirs, ours_large = medians(
        lambda: bench.fresh_mount_time(small, "ls -f current/data"),
        warm(java, "time-plan", small, 8),
        lambda: bench.fresh_mount_time(large, "ls -f current/data"),
    )
    work = "fresh mount and `ls -f current/data`, 100,000 files"
    yield row(work, ours, theirs, "Java", at_most=0.3)
    yield memory_row("its peak memory", peak_of_listing(bench, small, 100_000), 100e6)
    yield row("the same, 1,000,000 files", ours_large, ours, "100,000 files", at_most=12)
    yield memory_row("its peak memory", peak_of_listing(bench, large, 1_000_000), 600e6)

    copy = shutil.copytree(small, bench.scratch / "copy")
    reader = bench.mount(copy, "refresh=0")
    shell_time("ls -f current/data", reader.path)
    commit(bench.mount(copy).path, [{"c1": 1}])
    before = reader.metric('opens_total{kind="manifest"')
    shell_time("ls -f current/data", reader.path)
    read = reader.metric('opens_total{kind="manifest"') - before
    yield row("manifests read to list the next snapshot", read, 1, "new:", str, at_most=1)
