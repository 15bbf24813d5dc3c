"""Many writers, and streams."""

import subprocess
import sys
from pathlib import Path

from bench.measure import medians, row, shell_time
from harness.lakes import S3Lake
from harness.machine import BERGFS
from harness.mounts import results, snapshot_ids
from harness.proxy import Proxy
from harness.servers import Minio

COMMITS = 1000
STREAMED_ROWS = 4_000_000

WRITERS = """
import os, sys
writers, each = map(int, sys.argv[1:])
go, go_end = os.pipe()
for writer in range(writers):
    if not os.fork():
        os.close(go_end)
        os.read(go, 1)
        for _ in range(each):
            with open("commit/append", "w") as file:
                file.write(f"{writer},note\\n")
        os._exit(0)
os.close(go_end)
sys.exit(any([os.wait()[1] for _ in range(writers)]))
"""


def processor_time(mount):
    ticks = Path(f"/proc/{mount.pid}/stat").read_text().rsplit(")", 1)[1].split()[11:13]
    return sum(map(int, ticks)) / 100


def crowd(bench):
    def cost(writers):
        mount = bench.new_table(bench.new_directory())
        before = processor_time(mount)
        command = [sys.executable, "-SIc", WRITERS, str(writers), str(COMMITS // writers)]
        subprocess.run(command, cwd=mount.table, check=True)
        spent = processor_time(mount) - before
        assert len(snapshot_ids(mount.table)) == COMMITS + 1
        mount.unmount()
        return spent

    many, few = medians(lambda: cost(1000), lambda: cost(20), runs=3)
    work = "the daemon's processor time for 1,000 commits from 1,000 processes"
    yield row(work, many, few, "from 20", at_most=3)


def scripts(bench):
    minio = bench.enter_context(Minio(bench.new_directory()))
    lake = S3Lake(bench.mount, minio)
    lake.env["AWS_ENDPOINT_URL"] = bench.enter_context(Proxy(minio.endpoint, latency=0.03)).endpoint
    bench.callback(bench.mount.close)  # before the servers go

    def hundred(command):
        table = bench.new_table(lake.source, env=lake.env).table
        spent = shell_time(f"for i in $(seq 100); do echo $i,x | {command} & done; wait", table)
        assert len(snapshot_ids(table)) == 101
        return spent

    commands = f"{BERGFS.with_name('bergfs-commit')} . append", "cat > commit/append"
    ours, theirs = medians(*(lambda c=c: hundred(c) for c in commands), runs=3)
    yield row("100 bergfs-commit at once, S3 at 30 ms", ours, theirs, "redirections", at_most=1.5)


def write_log(path):
    with open(path, "w") as file:
        file.writelines(
            f"{n},GET /item/{n * 7919 % 100_003} {n % 977} ms\n" for n in range(STREAMED_ROWS)
        )


def stream(bench):
    source = bench.generated("streamed.csv", write_log)

    def rate(directory):
        mount = bench.new_table(bench.new_directory())
        spent = shell_time(f"cat {source} > {directory}/append", mount.table)
        assert sum(line["rows"] for line in results(mount.table)) == STREAMED_ROWS + 1
        mount.unmount()
        return STREAMED_ROWS / spent

    ours, bulk = medians(lambda: rate("commit,every=1"), lambda: rate("commit"))
    work = f"{STREAMED_ROWS:,} rows as a stream with every=1"
    yield row(work, ours, bulk, "one load", lambda n: f"{n / 1e6:.1f} M rows/s", at_least=0.5)
