"""Parts of a table: beside the fastest of three readers, and by the bytes that are fetched."""

import os
import re
from pathlib import Path

import duckdb

from bench.measure import medians, megabytes, row, timed
from bench.readers import Readers
from bench.tables import create_mixed, mixed_csv
from harness.actions import action
from harness.lakes import S3Lake
from harness.mounts import act, commit, shell
from harness.proxy import Proxy
from harness.servers import Minio

SORTED_ROWS, SORTED_PIECES = 100_000_000, 10


def generated_table(bench, name, fill):
    def generate(path):
        path.mkdir()
        mount = bench.mount(path)
        (mount / "t").mkdir()
        fill(mount / "t")
        mount.unmount()

    return bench.generated(name, generate) / "t"


def mixed_table(bench, name, **more):
    def fill(table):
        commit(table, create_mixed(**more), "create")
        shell(f"cat {mixed_csv(bench, 2_000_000)} > commit/append", table)

    return generated_table(bench, name, fill)


def compare(bench, table, work, at_most, count, columns, condition):
    path = f"t/current/where/{condition}" + (f"/select/{columns}" if columns != "*" else "")

    def ours(output=os.devnull):
        """Read by this process, in which the peers run too."""
        mount = bench.mount(table.parent)
        took = timed(lambda: Path(output).write_bytes((mount / path / "rows.csv").read_bytes()))
        mount.unmount()
        return took

    peers, output = Readers(bench, table).all(), bench.scratch / "rows.csv"
    checks = [lambda: ours(output), *(p(columns, condition, output) for p in peers.values())]
    for check in checks:
        output.unlink(missing_ok=True)
        check()
        assert len(output.read_text().splitlines()) == count + 1
    took, *theirs = medians(ours, *(p(columns, condition) for p in peers.values()), runs=15)
    best, name = min(zip(theirs, peers, strict=True))
    return row(work, took, best, f"the fastest, {name}", at_most=at_most)


def local(bench):
    table = mixed_table(bench, "mixed")
    yield compare(bench, table, "one id among 2 million rows", 0.7, 1, "*", "id = 1234567")
    work, span = "1% of those rows, two columns", "id between 1000000 and 1019999"
    yield compare(bench, table, work, 1.0, 20_000, "id,amount", span)
    table = mixed_table(bench, "partitioned", **{"partition-by": ["truncate(1000, id)"]})
    yield compare(bench, table, "one id in 2,000 partitions", 1.0, 1, "*", "id = 1234567")


def sorted_table(bench):
    def fill(table):
        columns = [{"name": "id", "type": "long"}, {"name": "quantity", "type": "int"}]
        act(table, action("create", columns=columns, sort_by=["id"]))
        source, step = bench.scratch / "piece.parquet", SORTED_ROWS // SORTED_PIECES
        for first in range(0, SORTED_ROWS, step):
            ids = f"range({first}, {first + step}) rows(i)"
            rows = f"select i as id, (hash(i) % 1000)::int as quantity from {ids}"
            duckdb.sql(f"copy ({rows}) to '{source}'")
            shell(f"cat {source} > commit/append", table)

    return generated_table(bench, "sorted", fill)


def remote(bench):
    table = sorted_table(bench)
    minio = bench.enter_context(Minio(bench.new_directory()))
    lake = S3Lake(bench.mount, minio)
    for path in (path for path in table.rglob("*") if path.is_file()):
        minio.client.upload_file(str(path), lake.bucket, f"lake/t/{path.relative_to(table)}")
    proxy = bench.enter_context(Proxy(minio.endpoint))
    mount = lake.mount(env={"AWS_ENDPOINT_URL": proxy.endpoint})
    with proxy.recording() as requests:
        lines = (mount / "t/current/where/id=76543210/rows.csv").read_text().splitlines()
    assert [line.split(",")[0] for line in lines] == ["id", "76543210"]

    def size_of(request):
        size = (table / request.path.split("/lake/t/")[1]).stat().st_size
        first, last = map(int, re.findall(r"\d+", request.headers.get("Range", f"0-{size}")))
        return min(last + 1, size) - first

    fetched = sum(size_of(r) for r in requests if r.kind == "GET" and r.status in (200, 206))
    work = f"one id among 100 million sorted rows on MinIO: bytes in {len(requests)} requests"
    yield row(work, fetched, 2e6, "limit", megabytes, at_most=1)
