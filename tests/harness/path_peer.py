"""PyIceberg as a writer of tables that are found by path, in a bucket."""

import re

import pytest

from harness.mounts import json_lines


def append_with_pyiceberg(lake, rows, name="t"):
    """PyIceberg writes the files and the metadata, which is created only if absent."""
    pa = pytest.importorskip("pyarrow")
    from pyiceberg.catalog.noop import NoopCatalog
    from pyiceberg.table import CommitTableResponse, Table
    from pyiceberg.table.update import update_table_metadata

    class ByPath(NoopCatalog):
        def commit_table(self, table, requirements, updates):
            old = table.metadata_location
            metadata = update_table_metadata(table.metadata, updates, metadata_location=old)
            new = re.sub(r"v(\d+)\.[^/]*$", lambda m: f"v{int(m[1]) + 1}.metadata.json", old)
            key = new.removeprefix(f"{lake.root}/")
            lake.put(key, metadata.model_dump_json().encode(), if_absent=True)
            return CommitTableResponse(metadata=metadata, metadata_location=new)

    while True:
        found = lake.pyiceberg(name)
        table = Table((name,), found.metadata, found.metadata_location, found.io, ByPath("path"))
        try:
            return table.append(pa.Table.from_pylist(rows, table.schema().as_arrow()))
        except FileExistsError:
            continue


def sorted_ids(table):
    return sorted(row["id"] for row in json_lines(table / "current/rows.jsonl"))
