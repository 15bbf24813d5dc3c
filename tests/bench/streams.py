"""Rows and bytes in bulk."""

import os

import duckdb
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from pyarrow import orc

from bench.measure import medians, megabytes, row, shell_time, timed
from bench.readers import Readers
from bench.tables import MIXED_ROWS, create_mixed, mixed_csv
from harness.actions import do
from harness.lakes import S3Lake
from harness.mounts import shell
from harness.proxy import Proxy
from harness.servers import Minio

DUCKDB_TYPES = "['bigint', 'int', 'double', 'varchar', 'varchar', 'timestamp']"
TCP_WINDOW = 6 << 20  # the most that Linux lets one connection have in flight, by default


def sql(statement):
    return lambda: timed(lambda: duckdb.sql(statement))


def speed(rate):
    return f"{rate / 1e6:.0f} MB/s"


def csv(bench):
    source, lake, tables = mixed_csv(bench, 2_000_000), bench.new_directory(), []
    parquet = bench.scratch / "duckdb.parquet"

    def ingest():
        mount = bench.new_table(lake, first=create_mixed())
        tables.append(lake / mount.table.name)
        return shell_time(f"cat {source} > commit/append", mount.table)

    rows = f"from read_csv('{source}', types = {DUCKDB_TYPES})"
    ours, theirs = medians(ingest, sql(f"copy ({rows}) to '{parquet}' (compression zstd)"))
    yield row("`cat big.csv > commit/append`, 2 million rows", ours, theirs, "DuckDB", at_most=0.55)
    size = sum(path.stat().st_size for path in tables[0].glob("data/*"))
    yield row("the size of its files", size, parquet.stat().st_size, "DuckDB", megabytes, at_most=1)

    peers = Readers(bench, tables[0]).all()
    ours, *theirs = medians(
        lambda: bench.fresh_mount_time(tables[0], "cat current/rows.csv"),
        *(peer() for peer in peers.values()),
        runs=7,
    )
    for name, spent, bound in zip(peers, theirs, (0.9, 1.0, 0.55), strict=True):
        yield row("fresh mount and `cat rows.csv`, the same rows", ours, spent, name, at_most=bound)


def orc_to_csv(bench):
    count = 2_000_000
    source = bench.generated(
        "mixed.orc",
        lambda path: orc.write_table(
            duckdb.sql(MIXED_ROWS.format(count=count)).to_arrow_table(), path, compression="zstd"
        ),
    )
    lake = bench.new_directory()
    table = bench.new_table(lake, first=create_mixed()).table
    do(table, "add-files", files=[{"path": str(source), "format": "orc", "record-count": count}])
    assert shell("wc -l < current/rows.csv", table).stdout == f"{count + 1}\n"
    clickhouse = Readers(bench, None).clickhouse(source=f"file('{source}', 'ORC')")
    ours, *theirs = medians(
        lambda: bench.fresh_mount_time(lake / table.name, "cat current/rows.csv"),
        clickhouse,
        lambda: timed(lambda: pyarrow.csv.write_csv(orc.read_table(source), os.devnull)),
    )
    best, name = min(zip(theirs, ("ClickHouse", "PyArrow"), strict=True))
    work = "fresh mount and `cat rows.csv`, 2 million rows of ORC"
    yield row(work, ours, best, f"the faster, {name}", at_most=1.0)


def gigabyte_table(bench):
    """One data file of random bytes."""

    def generate(path):
        path.mkdir()
        schema, source = pa.schema([("bytes", pa.binary())]), bench.scratch / "random.parquet"
        form = {"compression": "none", "use_dictionary": False, "data_page_version": "1.0"}
        with pq.ParquetWriter(source, schema, **form) as writer:
            for _ in range(10):
                writer.write_table(
                    pa.table([[os.urandom(1000) for _ in range(100_000)]], schema=schema)
                )
        mount = bench.mount(path)
        (mount / "t").mkdir()
        shell(f"cat {source} > t/commit/append", mount.path)
        mount.unmount()

    table = bench.generated("gigabyte", generate) / "t"
    (file,) = table.glob("data/*.parquet")
    return table, file, file.stat().st_size


def local_data(bench):
    table, file, size = gigabyte_table(bench)
    shell_time(f"cat {file}")
    for options, how in (([], ""), (["no_passthrough"], ", not passed through")):
        mounts = []

        def first_read(options=options, mounts=mounts):
            if mounts:
                mounts.pop().unmount()
            mounts.append(bench.mount(table, *options))
            return size / shell_time("cat current/data/*", mounts[-1].path)

        first, again, direct = medians(
            first_read,
            lambda mounts=mounts: size / shell_time("cat current/data/*", mounts[-1].path),
            lambda: size / shell_time(f"cat {file}"),
        )
        peer = "the stored file in the page cache"
        bounds = (0.5, None) if options else (0.7, 0.9)
        yield row(
            f"1 GB under `data/`{how}: first read", first, direct, peer, speed, at_least=bounds[0]
        )
        yield row("the same again", again, direct, "the stored file", speed, at_least=bounds[1])


def remote_data(bench):
    table, file, size = gigabyte_table(bench)
    minio = bench.enter_context(Minio(bench.new_directory()))
    lake = S3Lake(bench.mount, minio)
    for path in (path for path in table.rglob("*") if path.is_file()):
        minio.client.upload_file(str(path), lake.bucket, f"lake/t/{path.relative_to(table)}")
    os.sync()
    sign = '--aws-sigv4 aws:amz:$AWS_REGION:s3 -u "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY"'
    sign += " -H x-amz-content-sha256:UNSIGNED-PAYLOAD"
    for window, how in (
        (TCP_WINDOW, "a round trip of 30 ms"),
        (None, "30 ms before each reply only"),
    ):
        proxy = bench.enter_context(Proxy(minio.endpoint, latency=0.03, window=window))
        url = f"{proxy.endpoint}/{lake.bucket}/lake/t/data/{file.name}"
        env = {"AWS_ENDPOINT_URL": proxy.endpoint}
        ours, theirs = medians(
            lambda env=env: (
                size / bench.fresh_mount_time(f"{lake.source}/t", "cat current/data/*", env)
            ),
            lambda url=url: size / shell_time(f"curl -fsS {sign} {url}"),
            runs=3,
        )
        work = f"fresh mount and 1 GB under `data/` from MinIO, {how}"
        yield row(work, ours, theirs, "one curl stream", speed, at_least=1.0 if window else 0.7)
