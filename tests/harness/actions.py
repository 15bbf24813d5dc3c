"""Action documents in brief, and what a table shows of their effects."""

import contextlib
import json
import os
import time

import pytest

from harness.mounts import act, head, json_lines, results, rows, snapshot_ids

COLUMNS = [
    {"name": "id", "type": "long", "required": True},
    {"name": "region", "type": "string"},
    {"name": "n", "type": "int"},
]


def action(kind, /, **keys):
    """`action("compact", dry_run=True)` has the key "dry-run"."""
    return {"action": kind, **{key.replace("_", "-"): value for key, value in keys.items()}}


def do(table, kind, /, **keys):
    """Commits one action, and returns its line of `results`."""
    act(table, action(kind, **keys))
    return results(table)[-1]


def publishes(request):
    """Whether a request to S3 is a commit."""
    return request.method == "PUT" and request.path.endswith(".metadata.json")


@contextlib.contextmanager
def overtaken(proxy, rival):
    """The commit inside has done all its work when `rival` runs, so it loses the race."""
    failures = []

    def fault(_request):
        try:
            rival()
        except Exception as failure:
            failures.append(failure)

    rule = proxy.inject(fault, when=publishes)
    try:
        yield
    finally:
        assert (rule.fired, failures) == (1, [])


def append(*keys, region="eu", **columns):
    return action("append", rows=[{"id": key, "region": region, **columns} for key in keys])


def create(table, *more, **keys):
    """Snapshot 1 has no rows, unless `more` adds some. The primary key is `id`."""
    act(table, action("create", **{"columns": COLUMNS, "primary_key": ["id"], **keys}), *more)
    return table


def keys_of(table, where="current"):
    return sorted(row["id"] for row in rows(table, where))


def document(table, name, where="current"):
    return json.loads((table / where / name).read_text())


def metadata(table):
    return document(table, "metadata.json", ".")


def summary(table, where="current"):
    return document(table, "snapshot.json", where)["summary"]


def live_files(table, where="current"):
    return json_lines(table / where / "files.jsonl")


def refs(table):
    links = {name: os.readlink(table / "refs" / name) for name in os.listdir(table / "refs")}
    return {name: int(link.rsplit("/", 1)[1]) for name, link in links.items()}


@contextlib.contextmanager
def refused(table, code, words=""):
    """The commit inside fails with this errno and these words, and changes nothing."""
    before = head(table), snapshot_ids(table), metadata(table)
    with pytest.raises(OSError) as failure:
        yield
    assert (failure.value.errno, words in failure.value.strerror) == (code, True), failure.value
    assert (head(table), snapshot_ids(table), metadata(table)) == before


def stored_files(folder):
    """The files of a table on local disk, relative to it."""
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def backdate(folder, days=10):
    """Makes every file old enough for remove-orphans."""
    then = time.time() - days * 86400
    for path in folder.rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            os.utime(path, (then, then))
