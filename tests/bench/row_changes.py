"""delete and upsert in a table of 1,000 files, against PyIceberg on the same SQL catalog."""

import itertools
import json

import pyarrow as pa

from bench.measure import medians, memory_of, memory_row, row, shell_time, timed
from harness.catalogs import SqliteLake
from harness.mounts import act

FILES, ROWS_EACH = 1000, 1000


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
