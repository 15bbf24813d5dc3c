"""
Fails the first, second... request of each kind of transaction, in each way. Afterwards the table is
the old one or the new one, the answer was true, and a retry works. `-rP` shows the counts.
"""

import collections
import errno
import itertools
import json
import math
import os

import pytest

from harness.machine import wait_until
from harness.mounts import act, commit, results, rows, snapshot_ids

COLUMNS = [{"name": "id", "type": "long", "required": True}, {"name": "note", "type": "string"}]
FIRST = [{"id": 1, "note": "a"}, {"id": 2, "note": "b"}]
SECOND = [{"id": 3, "note": "c"}]
NEW = [{"id": 2, "note": "new"}]


def action(name, /, **keys):
    keys = {key.replace("_", "-"): value for key, value in keys.items()}
    return lambda table: act(table, {"action": name, **keys})


def add_file(table):
    bucket = json.loads((table / "metadata.json").read_text())["location"].split("/")[2]
    act(table, {"action": "add-files", "files": [{"path": f"s3://{bucket}/loose.parquet"}]})


KINDS = {
    "create": lambda table: commit(table, FIRST),
    "append": lambda table: commit(table, NEW),
    "overwrite": lambda table: commit(table, NEW, "overwrite"),
    "upsert": lambda table: commit(table, NEW, "upsert"),
    "once": lambda table: commit(table, NEW, "once/a.jsonl"),
    "rollback": lambda table: commit(table, "1\n", "rollback"),
    "delete": action("delete", where="id = 1"),
    "revert": action("revert", snapshot=2),
    "add-column": action("add-column", name="more", type="int"),
    "set-ref": action("set-ref", name="v1", type="tag", snapshot=1),
    "compact": action("compact"),
    "expire": action("expire-snapshots", older_than="0s-ago", retain_last=1),
    "add-files": add_file,
}
FAULTS = ["503", "409", "full", "expired", "reset", "cut", "lost", "lost-503", "stall", "late"]

# How many requests in a row fail, and how often the daemon may send each.
MODES = {"retried": (1, 8), "once": (1, 1), "lasting": (math.inf, 1)}

QUICK = [("append", "lost-503", "lasting"), ("create", "cut", "lasting")]


def cases():
    """Each kind meets each fault; the modes take turns."""
    for (row, kind), (column, fault) in itertools.product(enumerate(KINDS), enumerate(FAULTS)):
        case = kind, fault, list(MODES)[(row + column) % len(MODES)]
        yield pytest.param(*case, marks=() if case in QUICK else pytest.mark.full)


def state(table):
    """All that a commit may change, and every snapshot must have its files."""
    if not (table / "current").exists():
        return None
    schema = json.loads((table / "current/schema.json").read_text())
    history = {number: rows(table, f"snapshots/{number}") for number in snapshot_ids(table)}
    return history, schema["fields"], sorted(os.listdir(table / "refs"))


def settled(table, line):
    status = results(table)[line]["status"]
    return status != "unknown" and status


class Sweep:
    """Makes a fresh table for each trial. Only `subject` goes through the proxy."""

    def __init__(self, lake, proxy, kind, fault, mode):
        self.lake, self.proxy, self.kind, self.fault = lake, proxy, kind, fault
        self.times, attempts = MODES[mode]
        env = {"AWS_ENDPOINT_URL": proxy.endpoint, "AWS_MAX_ATTEMPTS": attempts}
        if fault in ("stall", "late"):
            env["BERGFS_S3_REQUEST_TIMEOUT"] = 0.25
        self.subject = lake.mount("commit_timeout=0.1", "refresh=3600", "cache_size=0", env=env)
        self.names = (f"t{number}" for number in itertools.count())
        table = self.new_table()
        if kind == "add-files":
            loose = next((table / "snapshots/1/data").iterdir()).read_bytes()
            lake.minio.client.put_object(Bucket=lake.bucket, Key="loose.parquet", Body=loose)
        self.old = self.observe(table)
        KINDS[kind](table)
        self.new = self.observe(table)
        assert self.new != self.old

    def new_table(self):
        table = self.subject.folder / next(self.names)
        table.mkdir()
        if self.kind != "create":
            create = {"action": "create", "columns": COLUMNS, "primary-key": ["id"]}
            act(table, create, {"action": "append", "rows": FIRST})
            commit(table, SECOND)
        return table

    def observe(self, table):
        """Its state, to a new mount that has nothing cached."""
        witness = self.lake.mount("ro", "refresh=3600", "cache_size=0")
        found = state(witness.folder / table.name)
        witness.unmount()
        return found

    def answer(self, table):
        try:
            KINDS[self.kind](table)
        except OSError as error:
            return "unknown" if error.errno == errno.ETIMEDOUT else "failed"
        return "committed"

    def trial(self, nth):
        """Gives the answer, or None if the transaction has fewer requests."""
        table = self.new_table()
        line = len(results(table))
        with self.proxy.recording() as requests:
            rule = self.proxy.inject(self.fault, nth=nth, times=self.times)
            answer = self.answer(table)
            self.proxy.clear()
        wait_until(lambda: all(r.status for r in requests if r.fault == "late"), "late requests")
        found = self.observe(table)
        possible = {"committed": [self.new], "failed": [self.old], "unknown": [self.old, self.new]}
        assert found in possible[answer], (nth, answer, requests)
        if found == self.old:
            KINDS[self.kind](table)
            assert self.observe(table) == self.new, (nth, answer, requests)
        if answer == "unknown":
            status = wait_until(lambda: settled(table, line), "the outcome", 20)
            assert status == ("failed" if found == self.old else "committed"), (nth, requests)
        return answer if rule.fired else None


@pytest.mark.parametrize(("kind", "fault", "mode"), list(cases()))
def test_each_request_of_a_transaction_may_fail(proxy, s3_lake, kind, fault, mode):
    sweep = Sweep(s3_lake, proxy, kind, fault, mode)
    answers = collections.Counter(itertools.takewhile(bool, map(sweep.trial, itertools.count(1))))
    print("answers:", dict(answers))
    assert answers.total() >= 3
    if mode == "retried" and fault != "full":
        assert set(answers) == {"committed"}
