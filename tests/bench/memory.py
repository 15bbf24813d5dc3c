"""The daemon's resident memory."""

import shutil
import time

from bench.measure import memory_of, memory_row, row, shell_time
from bench.tables import create_mixed, mixed_csv, with_history
from harness.mounts import commit

ROWS_IN_2_GB = 32_000_000
READER_ROWS = 400_000


def idle(bench):
    lake = bench.new_directory()
    maker = bench.new_table(lake)
    maker.unmount()
    table = lake / maker.table.name
    mount = bench.mount(table)
    shell_time("cat log current/rows.csv; echo 1,x > commit/append; ls -lR", mount.path)
    time.sleep(3)
    yield memory_row(
        "an idle daemon that has read and written a small table", memory_of(mount, "VmRSS"), 15e6
    )

    (table / "metadata/v2.metadata.json").unlink()
    (table / "metadata/version-hint.text").write_text("1")
    metadata = table / "metadata/v1.metadata.json"
    metadata.write_text(with_history(metadata.read_text(), 500))
    warehouse = bench.new_directory("/dev/shm")
    for number in range(1000):
        shutil.copytree(table, warehouse / f"t{number}")
    mount = bench.mount(warehouse, "memory=64M")
    shell_time("ls -l; cat t[0-9]/log t[0-9]/current/rows.csv", mount.path)
    yield memory_row("1,000 tables of 500 snapshots, 10 of them read", memory_of(mount), 25e6)
    shell_time("cat */log */current/rows.csv", mount.path)
    yield memory_row("all 1,000 read, with `memory=64M`", memory_of(mount), (64 << 20) + 15e6)


def readers(bench):
    def generate(path):
        path.mkdir()
        writer = bench.mount(path)
        (table := writer / "t").mkdir()
        commit(table, create_mixed(), "create")
        shell_time(f"cat {mixed_csv(bench, READER_ROWS)} > commit/append", table)
        shell_time("for i in {1..100}; do echo $i,1,1,eu,x, > commit/append; done", table)
        writer.unmount()

    table = bench.generated("hundred-snapshots", generate) / "t"
    # No reader goes on before all have begun, so none is spared by the end of another.
    script = (
        "for i in {3..102}; do cat snapshots/$i/rows.csv |"
        " { head -c 14M; touch $S/$i; until [ -e $S/go ]; do sleep 0.3; done; cat; } & done; "
        "until [ $(ls $S | wc -l) = 100 ]; do sleep 0.1; done; touch $S/go; wait"
    )
    for options, how in (([], ""), (["cache_size=0"], ", with no cache")):
        mount = bench.mount(table, *options)
        shell_time(f"S={bench.new_directory()}; {script}", mount.path)
        work = f"100 readers of different snapshots, {READER_ROWS:,} rows each{how}"
        yield memory_row(work, memory_of(mount), (256 << 20) + 100 * (2 << 20))
        mount.unmount()


def ingest_and_read(bench, count, partition_by):
    source, lake = mixed_csv(bench, count), bench.new_directory()
    shell_time(f"cat {source}")
    writer = bench.new_table(lake, first=create_mixed(**{"partition-by": partition_by}))
    ingest = shell_time(f"cat {source} > commit/append", writer.table), memory_of(writer)
    writer.unmount()
    reader = bench.mount(lake / writer.table.name)
    read = shell_time("cat current/rows.csv", reader.path), memory_of(reader)
    reader.unmount()
    return ingest, read


def large_csv(bench):
    size = mixed_csv(bench, ROWS_IN_2_GB).stat().st_size
    for partition_by, how in (([], ""), (["quantity"], " across 1,000 partitions")):
        tenth = ingest_and_read(bench, ROWS_IN_2_GB // 10, partition_by)
        whole = ingest_and_read(bench, ROWS_IN_2_GB, partition_by)
        for verb, small, large in zip(("ingesting", "reading"), tenth, whole, strict=True):
            work = f"{verb} {size / 1e9:.1f} GB of CSV{how}"
            yield row(work, large[0], small[0], "a tenth of the rows", at_most=13)
            yield memory_row("its peak memory", large[1], 512e6)
