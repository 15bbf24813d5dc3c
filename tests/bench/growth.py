"""Costs that must follow the work: long documents, and what a long history leaves on disk."""

import json
from concurrent.futures import ThreadPoolExecutor

from bench.measure import medians, megabytes, memory_of, memory_row, row, shell_time
from harness.actions import action, do, metadata
from harness.mounts import commit

TENFOLD = 13  # the most that ten times the work may cost
COMMITS, WRITERS = 20_000, 200


def documents(bench):
    lake, path, last = bench.new_directory(), bench.scratch / "actions.json", {}

    def measure(make, count):
        first, actions = make(count)
        path.write_text(json.dumps({"actions": actions}))
        mount = bench.new_table(lake, first=first)
        spent = shell_time(f"cat {path} > commit/actions", mount.table)
        last.update(schemas=len(metadata(mount.table)["schemas"]) - 1, memory=memory_of(mount))
        mount.unmount()
        return spent

    def tenfold(work, make, count):
        small, large = medians(lambda: measure(make, count // 10), lambda: measure(make, count))
        return large, row(work, large, small, "a tenth of them", at_most=TENFOLD)

    def renames(count):
        first = ",".join(f"c{n}" for n in range(count)) + "\n" + ",".join("1" * count) + "\n"
        return first, [action("rename-column", name=f"c{n}", to=f"d{n}") for n in range(count)]

    def additions(count):
        return "id\n1\n", [action("add-column", name=f"c{n}", type="int") for n in range(count)]

    def deletes(count):
        first = "id,note\n" + "".join(f"{n},note {n}\n" for n in range(10 * count))
        return first, [action("delete", where=f"id = {7 * n}") for n in range(count)]

    def ranges(count):
        first = "id\n" + "".join(f"{n}\n" for n in range(20_000))
        return first, [action("delete", where=f"id > {n} and id < {n + 2}") for n in range(count)]

    spent, line = tenfold("renaming 2,000 columns in one document", renames, 2_000)
    yield line
    yield row("the same", spent, 1, "limit", at_most=1)
    yield row("the schemas that it adds", last["schemas"], 1, "limit", str, at_most=1)
    yield tenfold("10,000 `add-column` actions", additions, 10_000)[1]
    yield memory_row("their peak memory", last["memory"], 100e6)
    yield tenfold("10,000 `delete` actions, each of one id in 100,000", deletes, 10_000)[1]
    yield tenfold("10,000 `delete` actions, each of a range in 20,000 rows", ranges, 10_000)[1]


def disk_after_upkeep(bench):
    lake = bench.new_directory()
    table = bench.new_table(lake).table

    def stored(pattern):
        return sum(path.stat().st_size for path in lake.glob(pattern))

    with ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(lambda n: commit(table, f"{n},note {hash(str(n))}\n"), range(COMMITS)))
    before = stored("*/*/*")
    do(table, "compact")
    do(table, "expire-snapshots", older_than="0s")
    work = f"on disk after {COMMITS:,} commits, `compact` and `expire-snapshots`"
    yield row(work, stored("*/*/*"), stored("*/data/*"), "its data", megabytes, at_most=3)
    yield row("the same", stored("*/*/*"), before, "before them", megabytes)
    # The compaction's snapshot lists each file that it removed, until it expires in turn.
    commit(table, "0,one more\n")
    do(table, "expire-snapshots", older_than="0s")
    work = "the same, after one more commit and expiry"
    yield row(work, stored("*/*/*"), stored("*/data/*"), "its data", megabytes, at_most=3)
