"""An append with the journal, against a bare append and fdatasync on the same disk."""

import os
import subprocess

from bench.commits import APPEND
from bench.measure import row, shell_time, timed
from bench.tables import with_history
from harness.lakes import LocalLake, S3Lake
from harness.machine import ROOT, wait_until
from harness.mounts import detach, is_mounted, shell, snapshot_ids
from harness.proxy import Proxy
from harness.servers import Minio

APPENDS, TURNS = 500, 21


def bare_append(directory):
    def append_all():
        for _ in range(APPENDS):
            os.write(fd, b"1,note\n")
            os.fdatasync(fd)

    fd = os.open(directory / "bare", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    spent = timed(append_all)
    os.close(fd)
    return spent / APPENDS


def echo(table):
    return shell_time(f"for ((i = 1; i <= {APPENDS}; i++)); do {APPEND}; done", table) / APPENDS


def floor_mount(bench):
    """A directory whose commit/ is a FUSE filesystem that does nothing."""
    directory = bench.new_directory()
    source, point = ROOT / "tests/bench/floor.c", directory / "commit"
    shell(f"cc -O2 {source} -o floor $(pkg-config --cflags --libs fuse3)", directory)
    point.mkdir()
    bench.enter_context(subprocess.Popen([directory / "floor", point]))
    bench.callback(detach, point)
    wait_until(lambda: is_mounted(point), "the mount")
    return directory


def lengthen_history(lake, name, count):
    if lake.kind == "local":
        file = lake.metadata_file(name)
        file.write_text(with_history(file.read_text(), count))
        return
    where = {"Bucket": lake.bucket, "Key": f"lake/{name}/metadata/v1.metadata.json"}
    text = lake.minio.client.get_object(**where)["Body"].read()
    lake.minio.client.put_object(**where, Body=with_history(text, count))


def measure(bench, lake, where, snapshots, floor):
    maker = bench.new_table(lake.source, env=lake.env)
    maker.unmount()
    lengthen_history(lake, maker.table.name, snapshots)
    table = lake.mount("journal", env={"XDG_CACHE_HOME": bench.new_directory()}) / maker.table.name
    assert len(snapshot_ids(table)) == snapshots
    # A shared disk's speed drifts within seconds, so a turn's times are compared with each other.
    turns = [(echo(table), bare_append(bench.scratch), echo(floor)) for _ in range(TURNS)]
    ours, bare, nothing = sorted(turns, key=lambda turn: turn[0] / turn[1])[TURNS // 2]
    made = len(snapshot_ids(table)) - snapshots
    work = (
        f"a journaled append, {where}, {snapshots:,} snapshots; "
        f"the {TURNS * APPENDS:,} appends became {made} snapshots"
    )
    yield row(work, ours, bare, "append and fdatasync", at_most=2.5)
    yield row("the same", ours, nothing + bare, "a do-nothing FUSE write and that sync")


def appends(bench):
    minio = bench.enter_context(Minio(bench.new_directory()))
    remote = S3Lake(bench.mount, minio)
    remote.env["AWS_ENDPOINT_URL"] = bench.enter_context(
        Proxy(minio.endpoint, latency=0.03)
    ).endpoint
    bench.callback(bench.mount.close)  # before the servers go
    local = LocalLake(bench.mount, bench.new_directory())
    floor = floor_mount(bench)
    for lake, where in ((local, "local table"), (remote, "S3 at 30 ms")):
        for snapshots in (10, 10_000):
            yield from measure(bench, lake, where, snapshots, floor)
