"""One-row commits without the journal."""

import os
from statistics import mean, median

import pyarrow as pa

from bench.measure import medians, row, shell_time, shell_times, timed
from harness.catalogs import sql_catalog
from harness.mounts import snapshot_ids

APPEND = 'echo "$i,note" > commit/append'


def pyiceberg_appends(directory, count):
    catalog = sql_catalog(directory / "catalog.db", warehouse=f"file://{directory}")
    catalog.create_namespace("ns")
    one_row = pa.table({"id": [1], "note": ["note"]})
    catalog.create_table("ns.warm", one_row.schema).append(one_row)
    table = catalog.create_table("ns.t", one_row.schema)
    return sum(timed(lambda: table.append(one_row)) for _ in range(count))


def on_tmpfs(bench):
    lake = bench.new_directory("/dev/shm")
    runs = [shell_times(APPEND, 1005, bench.new_table(lake).table) for _ in range(5)]
    ours = median(sum(times[:400]) for times in runs)
    theirs = pyiceberg_appends(bench.new_directory("/dev/shm"), 400)
    yield row("400 one-row appends on tmpfs", ours, theirs, "PyIceberg", at_most=0.03)
    early, late = (median(t for times in runs for t in times[n - 5 : n + 5]) for n in (10, 1000))
    yield row("the 1,000th commit", late, early, "the 10th", at_most=3)


def bare_syncs(table, folder, count):
    """The time in fsync alone, one after the other, on files of the sizes that commits wrote."""
    kinds = ["data/*.parquet", "metadata/*-m0.avro", "metadata/snap-*", "metadata/v*.json"]
    sizes = [int(mean(path.stat().st_size for path in table.glob(kind))) for kind in kinds]
    sizes[-1] //= 2  # only the last, largest metadata files are left
    directories = []
    for name in ("data", "metadata"):
        (folder / name).mkdir()
        directories.append(os.open(folder / name, os.O_RDONLY))
    spent = 0
    for number in range(count):
        paths = [folder / kind.replace("*", str(number)) for kind in kinds]
        files = [os.open(path, os.O_WRONLY | os.O_CREAT) for path in paths]
        for file, size in zip(files, sizes, strict=True):
            os.write(file, bytes(size))
        spent += sum(timed(lambda fd=fd: os.fsync(fd)) for fd in files + directories)
        paths[-1].rename(paths[-1].with_suffix(".published"))
        spent += timed(lambda: os.fsync(directories[-1]))
        for file in files:
            os.close(file)
    return spent


def commit_rate(bench, lake, writers, total):
    mount = bench.new_table(lake)
    loop = f"for i in $(seq {total // writers}); do {APPEND}; done"
    spent = shell_time(f"for w in $(seq {writers}); do ({loop}) & done; wait", mount.table)
    assert len(snapshot_ids(mount.table)) == total + 1, "a commit failed"
    mount.unmount()
    return total / spent


def on_disk(bench):
    lake, mounts = bench.new_directory(), []

    def appends():
        mounts.append(bench.new_table(lake))
        return sum(shell_times(APPEND, 400, mounts[-1].table))

    def syncs():
        return bare_syncs(lake / mounts[-1].table.name, bench.new_directory(), 400)

    ours, theirs = medians(appends, syncs, runs=3)
    waits, calls = (mounts[-1].metric(name) / 401 for name in ("sync_waits", "store_syncs"))
    work = f"400 one-row appends on disk: {calls:.1f} syncs in {waits:.1f} waits each"
    yield row(work, ours, theirs, "the syncs alone", at_most=2)

    many, one = medians(*(lambda n=n: commit_rate(bench, lake, n, 800) for n in (16, 1)), runs=3)
    work = "16 writers on one mount, 800 commits on disk"
    yield row(work, many, one, "one writer", lambda rate: f"{rate:.0f}/s", at_least=4)
