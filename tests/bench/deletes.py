"""Changing rows all over a table, and reading a table that has been changed so."""

import itertools
import json

import duckdb

from bench.measure import medians, megabytes, memory_of, memory_row, row, shell_time, timed
from bench.tables import MIXED_ROWS, create_mixed, mixed_csv
from harness.actions import action, create, live_files
from harness.handmade import column
from harness.lakes import S3Lake
from harness.lineage import MERGE_ON_READ, V3
from harness.mounts import commit, shell
from harness.proxy import Proxy
from harness.servers import Minio
from harness.spark import Spark

ROWS, CHANGES = 3_000_000, 5000
MERGE = """
    MERGE INTO {t} t USING parquet.`%s` s ON t.id = s.id
    WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *
"""


def count_of(table):
    return int((table / "current/count").read_text())


def stored_bytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def scattered_changes(folder):
    """Parquet files of new values, each for other ids."""
    for turn in itertools.count():
        path = folder / f"changes-{turn}.parquet"
        ids = f"id * {ROWS // CHANGES} + ((hash(id) + {turn}) % {ROWS // CHANGES})::bigint"
        changed = f"select * replace ({ids} as id) from ({MIXED_ROWS.format(count=CHANGES)})"
        duckdb.sql(f"copy ({changed}) to '{path}' (compression zstd)")
        yield path


def merge_on_read(bench):
    source, lake = mixed_csv(bench, ROWS), bench.new_directory()
    mount, changes = bench.mount(lake, "refresh=0"), scattered_changes(bench.scratch)
    for name, properties in (("v2", {}), ("v3", V3), ("spark", V3)):
        (mount / name).mkdir()
        keys = {"primary-key": ["id"], "properties": properties | MERGE_ON_READ}
        commit(mount / name, create_mixed(**keys), "create")
        shell(f"cat {source} > commit/append", mount / name)
    spark, written = bench.enter_context(Spark(bench.scratch, jvm_options="")), {"v2": [], "v3": []}

    def upsert(name):
        before, path = stored_bytes(lake / name), next(changes)
        spent = shell_time(f"cat {path} > commit/upsert", bench.mount(lake) / name)
        written[name].append(stored_bytes(lake / name) - before)
        return spent

    def merge():
        path = next(changes)
        return timed(lambda: spark.sql(MERGE % path, t=lake / "spark"))

    merge(), merge()  # to warm it
    v3, v2, theirs = medians(lambda: upsert("v3"), lambda: upsert("v2"), merge, runs=3)
    assert {count_of(mount / name) for name in ("v2", "v3", "spark")} == {ROWS}
    work = "`upsert` of 5,000 scattered rows among 3 million, merge-on-read in v3"
    yield row(work, v3, theirs, "warm Spark's MERGE", at_most=0.2)
    yield row("what it writes", max(written["v3"]), 1e6, "limit", megabytes, at_most=1)
    yield row("the same in v2", v2, theirs, "warm Spark's MERGE in v3", at_most=0.2)
    yield row("what it writes", max(written["v2"]), 1e6, "limit", megabytes, at_most=1)


def equality_deletes(bench):
    java, rows_each, peaks = bench.java(), 10_000, []

    def live_rows(commits):
        return commits * rows_each * 4 // 5

    def stream_of(commits):
        def generate(path):
            schema = {"type": "struct", "fields": [column(1, "id", "long"), column(2, "n", "long")]}
            java("create", path, schema=schema)
            java("stream-upserts", path, commits=commits, rows=rows_each, keys=live_rows(commits))

        return bench.generated(f"upsert-stream-{commits}", generate)

    def ours(commits):
        mount = bench.mount(stream_of(commits))
        script = f"test $(cat current/rows.csv | wc -l) = {live_rows(commits) + 1}"
        spent = shell_time(script, mount.path)
        peaks.append(memory_of(mount))
        mount.unmount()
        return spent

    def theirs(commits):
        count, spent = java("time-rows", stream_of(commits))
        assert count == live_rows(commits)
        return spent

    theirs(20)  # to warm it
    for commits in (20, 40):  # Java's time grows with the square
        work = f"`cat rows.csv`, {commits} commits of 10,000 rows and as many equality deletes"
        (spent,) = medians(lambda commits=commits: ours(commits))
        yield row(work, spent, theirs(commits), "Java", at_most=1.0)
    times = medians(lambda: ours(1000), lambda: ours(100), runs=3)
    yield row("the same, 1,000 commits", *times, "100 commits", at_most=13)
    yield memory_row("its peak memory", max(peaks), 512e6)


def remote_delete(bench):
    minio, files, rows_each = bench.enter_context(Minio(bench.new_directory())), 300, 100
    proxy = bench.enter_context(Proxy(minio.endpoint, latency=0.03))
    lake, names = S3Lake(bench.mount, minio), (f"t{number}" for number in itertools.count())
    source = bench.scratch / "rows.csv"
    source.write_text("".join(f"{n},r{n % files},{n // files}\n" for n in range(files * rows_each)))
    document = json.dumps({"actions": [action("delete", where="n = 7")]})

    def far_mount():
        return lake.mount("cache_size=0", env={"AWS_ENDPOINT_URL": proxy.endpoint}).folder

    def load_and_delete(properties):
        table = far_mount() / next(names)
        table.mkdir()
        create(table, partition_by=["region"], properties=properties)
        load = shell_time(f"cat {source} > commit/append", table)
        assert len(live_files(table)) == files
        table = far_mount() / table.name
        assert (table / "commit").is_dir()
        delete = shell_time(f"echo '{document}' > commit/fix", table)
        assert count_of(table) == files * (rows_each - 1)
        return delete, load

    for how, properties in (
        ("copy-on-write", {}),
        ("position delete files", MERGE_ON_READ),
        ("deletion vectors", V3 | MERGE_ON_READ),
    ):
        runs = sorted((load_and_delete(properties) for _ in range(3)), key=lambda t: t[0] / t[1])
        work = f"`delete` in each of 300 files on MinIO, 30 ms before each reply, {how}"
        yield row(work, *runs[1], "loading them", at_most=3)
