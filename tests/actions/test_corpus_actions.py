"""Actions on copies of the tables that other engines wrote."""

import json
import shutil

import pytest

from harness.actions import backdate, do, live_files, summary
from harness.mounts import commit, head, rows
from harness.values import rows_sha256

# Those of format v2 whose files are all there.
TABLES = [
    "add_columns_with_defaults",
    "big_query_error",
    "case_sensitive_names",
    "column_mapping",
    "derived_gzip_metadata",
    "equality_delete_extra_column",
    "expression_filter",
    "generated_spec2",
    "hive_partitioned_table",
    "map_stats",
    "null_stats",
    "partition_binary",
    "partition_bool",
    "partition_decimal_hugeint",
    "partition_float",
    "partition_timestamptz",
    "uuid",
]


def adopt(corpus, name, folder):
    """Copies a table with just its newest metadata file, named so that it takes commits by path."""
    expected = json.loads((corpus / f"iceberg/{name}.expected.json").read_text())
    source = corpus / "iceberg" / name
    shutil.copytree(
        source,
        folder,
        copy_function=shutil.copyfile,
        ignore=shutil.ignore_patterns("*.json", "*hint*"),
    )
    for directory in (folder, *(path for path in folder.rglob("*") if path.is_dir())):
        directory.chmod(0o755)
    newest = next(source.rglob(expected["metadata"].rsplit("/", 1)[-1]))
    shutil.copyfile(
        newest,
        folder
        / "metadata"
        / ("v1.gz.metadata.json" if ".gz." in newest.name else "v1.metadata.json"),
    )
    return expected


@pytest.mark.parametrize("name", TABLES)
def test_the_rows_come_through_a_round_of_actions(corpus, lake, name):
    expected = adopt(corpus, name, lake.path / "t")
    table = lake.mount() / "t"
    original, digest = head(table), expected["current"]["rows-sha256"]
    do(table, "set-properties", properties={"commit.manifest.min-count-to-merge": 2})

    commit(table, (table / "current/rows.jsonl").read_bytes())
    assert len(rows(table)) == 2 * expected["current"]["row-count"]
    assert int(summary(table)["total-data-files"]) == sum(
        f["content"] == "data" for f in live_files(table)
    )
    for kind, keys in [("revert", {"snapshot": head(table)}), ("compact", {})]:
        do(table, kind, **keys)
        assert rows_sha256(rows(table)) == digest, kind
    do(table, "truncate")
    assert live_files(table) == []
    do(table, "revert", snapshot=head(table))
    assert rows_sha256(rows(table)) == digest

    do(table, "rollback", snapshot=str(original))
    assert "warning" not in do(table, "expire-snapshots", retain_last=1)
    backdate(lake.path)
    do(table, "remove-orphans")
    at_the_time = next(s for s in expected["snapshots"] if s["snapshot-id"] == original)
    assert rows_sha256(rows(lake.mount() / "t")) == at_the_time["rows-sha256"]
