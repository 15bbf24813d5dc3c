"""Rows and bytes in bulk."""

import os

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from bench.measure import medians, megabytes, row, shell_time, timed
from bench.tables import MIXED_ROWS, create_mixed, mixed_csv
from harness.lakes import S3Lake
from harness.mounts import commit, shell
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
    yield row("`cat big.csv > commit/append`, 2 million rows", ours, theirs, "DuckDB", at_most=1.0)
    size = sum(path.stat().st_size for path in tables[0].glob("data/*"))
    yield row(
        "the size of its files", size, parquet.stat().st_size, "DuckDB", megabytes, at_most=1.15
    )

    to_csv = (
        f"copy (from '{tables[0]}/data/*.parquet') to '/dev/null' (format csv, use_tmp_file false)"
    )
    ours, theirs = medians(
        lambda: bench.fresh_mount_time(tables[0], "cat current/rows.csv"), sql(to_csv)
    )
    yield row("fresh mount and `cat rows.csv`, the same rows", ours, theirs, "DuckDB", at_most=1.0)


def gigabyte_table(bench):
    """One data file of random bytes."""

    def generate(path):
        path.mkdir()
        schema, source = pa.schema([("bytes", pa.binary())]), bench.scratch / "random.parquet"
        with pq.ParquetWriter(source, schema, compression="none", use_dictionary=False) as writer:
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
        bounds = (None, None) if options else (0.7, 0.9)
        yield row(
            f"1 GB under `data/`{how}: first read", first, direct, peer, speed, at_least=bounds[0]
        )
        yield row("the same, cached", again, direct, "the stored file", speed, at_least=bounds[1])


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
        yield row(work, ours, theirs, "one curl stream", speed, at_least=1.0)


def head(bench):
    def generate(path):
        path.mkdir()
        source = bench.scratch / "rows.parquet"
        duckdb.sql(f"copy ({MIXED_ROWS.format(count=50_000_000)}) to '{source}'")
        mount = bench.mount(path)
        (mount / "t").mkdir()
        commit(mount / "t", create_mixed(), "create")
        shell(f"cat {source} > t/commit/append", mount.path, timeout=900)
        mount.unmount()

    table = bench.generated("fifty-million", generate) / "t"
    file = min(table.glob("data/*.parquet"))
    for command in ("head current/rows.csv", "cat current/sample.csv"):
        with_start, alone, theirs = medians(
            lambda command=command: bench.fresh_mount_time(table, command),
            lambda command=command: shell_time(command, bench.mount(table).path),
            lambda: timed(lambda: pq.ParquetFile(file).read_row_group(0)),
        )
        peer = "PyArrow, one row group:"
        yield row(f"fresh mount and `{command}`, 50 million rows", with_start, theirs, peer)
        yield row("the same without the daemon's start", alone, theirs, peer)
