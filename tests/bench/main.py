"""Runs the named groups of benchmarks, or all, and prints their rows as a Markdown table."""

import os
import sys

from bench import (
    browsing,
    commits,
    deletes,
    growth,
    journal,
    memory,
    pipelines,
    planning,
    row_changes,
    selections,
    streams,
)
from bench.measure import Bench
from harness.machine import isolate_environment

GROUPS = {
    "history": planning.history,
    "files": planning.files,
    "commits-tmpfs": commits.on_tmpfs,
    "commits-disk": commits.on_disk,
    "journal": journal.appends,
    "crowd": pipelines.crowd,
    "scripts": pipelines.scripts,
    "stream": pipelines.stream,
    "csv": streams.csv,
    "data": streams.local_data,
    "s3-data": streams.remote_data,
    "idle": memory.idle,
    "large-csv": memory.large_csv,
    "readers": memory.readers,
    "orc": streams.orc_to_csv,
    "head": browsing.head,
    "sizes": browsing.sizes,
    "selections": selections.local,
    "s3-selection": selections.remote,
    "documents": growth.documents,
    "upkeep": growth.disk_after_upkeep,
    "backfill": row_changes.backfill,
    "feed": row_changes.feed,
    "row-changes": row_changes.delete_and_upsert,
    "merge-on-read": deletes.merge_on_read,
    "equality-deletes": deletes.equality_deletes,
    "s3-delete": deletes.remote_delete,
}


def main(names):
    if unknown := set(names) - set(GROUPS):
        sys.exit(f"no such group: {', '.join(unknown)}; there are {', '.join(GROUPS)}")
    isolate_environment()
    print("| Work | bergfs | Compared with | Ratio | Target | Holds |\n|---|---|---|---|---|---|")
    for name in names or GROUPS:
        with Bench(os.environ.get("BERGFS_BENCH_DIR", "/var/tmp/bergfs-bench")) as bench:
            for row in GROUPS[name](bench):
                print(row, flush=True)


main(sys.argv[1:])
