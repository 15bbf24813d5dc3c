"""Changes of rows, against PyIceberg on the same SQL catalog."""

import itertools
import json

import duckdb
import pyarrow as pa
import pyarrow.csv

from bench.measure import medians, memory_of, memory_row, row, shell_time, timed
from bench.tables import MIXED_ROWS, create_mixed, mixed_csv
from harness.catalogs import SqliteLake
from harness.mounts import act, commit, results, shell

FILES, ROWS_EACH = 1000, 1000
MONTH_ROWS, FEED_ROWS, CHANGES = 2_590_000, 3_000_000, 100_000


def fill(table):
    table.mkdir()
    columns = [{"name": "id", "type": "long", "required": True}, {"name": "note", "type": "string"}]
    act(table, {"action": "create", "columns": columns, "primary-key": ["id"]})
    for first in range(0, FILES, 100):
        staged = table / "commit/.load"
        staged.mkdir()
        for file in range(first, first + 100):
            ids = range(file * ROWS_EACH, (file + 1) * ROWS_EACH)
            (staged / f"{file:04}.csv").write_text("".join(f"{n},note {n}\n" for n in ids))
        staged.rename(table / "commit/load")


def delete_and_upsert(bench):
    lake = SqliteLake(bench.mount, bench.new_directory())
    filler = lake.mount()
    for name in ("ours", "theirs"):
        fill(filler.folder / name)
    theirs, ids, peaks = lake.pyiceberg("theirs"), itertools.count(500, 7 * ROWS_EACH), []
    assert len(list(theirs.scan().plan_files())) == FILES

    def on_fresh_mount(script):
        mount = lake.mount()
        spent = shell_time(script, mount.folder / "ours")
        peaks.append(memory_of(mount))
        mount.unmount()
        return spent

    def delete():
        document = json.dumps({"actions": [{"action": "delete", "where": f"id = {next(ids)}"}]})
        return on_fresh_mount(f"echo '{document}' > commit/fix")

    def their_upsert():
        changed = {"id": [next(ids) for _ in range(3)], "note": ["changed"] * 3}
        return timed(lambda: theirs.upsert(pa.table(changed, schema=theirs.schema().as_arrow())))

    times = medians(delete, lambda: timed(lambda: theirs.delete(f"id = {next(ids)}")))
    yield row("`delete` of one id among 1,000 files", *times, "PyIceberg", at_most=0.5)
    times = medians(
        lambda: on_fresh_mount(
            f"printf '%s,changed\\n' {next(ids)} {next(ids)} {next(ids)} > commit/upsert"
        ),
        their_upsert,
    )
    yield row("`upsert` of three ids", *times, "PyIceberg", at_most=0.5)
    yield memory_row("their peak memory", max(peaks), 512e6)


def twins(bench, rows, **keys):
    """A mount, our table in it, and PyIceberg's equal table."""
    lake = SqliteLake(bench.mount, bench.new_directory())
    filler = lake.mount()
    for name in ("ours", "theirs"):
        (filler.folder / name).mkdir()
        commit(filler.folder / name, create_mixed(**keys), "create")
        shell(f"cat {mixed_csv(bench, rows)} > commit/append", filler.folder / name)
    mount = lake.mount()
    return mount, mount.folder / "ours", lake.pyiceberg("theirs")


def as_csv(bench, query):
    path = bench.scratch / "input.csv"
    duckdb.sql(f"copy ({query}) to '{path}' (format csv)")
    return path


def read_for(table, path):
    return pyarrow.csv.read_csv(path).cast(table.schema().as_arrow())


def backfill(bench):
    _, ours, theirs = twins(bench, MONTH_ROWS, **{"partition-by": ["day(placed)"]})
    day = "placed >= '2026-01-15T00:00:00' and placed < '2026-01-16T00:00:00'"
    source = as_csv(bench, f"from ({MIXED_ROWS.format(count=MONTH_ROWS)}) where {day}")
    times = medians(
        lambda: shell_time(f"cat {source} > commit,where=placed_day=2026-01-15/overwrite", ours),
        lambda: timed(lambda: theirs.overwrite(read_for(theirs, source), day)),
    )
    assert (ours / "current/count").read_text() == f"{MONTH_ROWS}\n"
    assert results(ours)[-1]["deleted-rows"] == results(ours)[-1]["added-rows"] > 86_000
    yield row("replacing one day of 30 from CSV", *times, "PyIceberg", at_most=0.5)


def feed(bench):
    mount, ours, theirs = twins(bench, FEED_ROWS, **{"primary-key": ["id"]})
    rows = MIXED_ROWS.format(count=CHANGES)
    changes = f"select * replace (id * {FEED_ROWS // CHANGES} + 1 as id) from ({rows})"
    source = as_csv(bench, f"select *, 'u' as op from ({changes})")
    spent = shell_time(f"cat {source} > commit,op-column=op/upsert", ours)
    assert results(ours)[-1]["deleted-rows"] == CHANGES
    source = as_csv(bench, changes)
    their_time = timed(lambda: theirs.upsert(read_for(theirs, source)))
    work = "a feed of 100,000 changes to 3 million rows"
    yield row(work, spent, their_time, "PyIceberg's upsert", at_most=0.5)
    yield memory_row("its peak memory", memory_of(mount), 512e6)
