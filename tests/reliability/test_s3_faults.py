"""
Fails the first, second... request of each kind of transaction, in each way. Afterwards the table is
the old one or the new one, the answer was true, and a retry works. `-rP` shows the counts.
"""

import collections
import errno
import itertools
import math

import pytest

from harness.machine import wait_until
from harness.mounts import results
from harness.proxy import Proxy
from harness.scenarios import TRANSACTIONS, document, make_start, state_of

pytestmark = pytest.mark.faults

KINDS = [*TRANSACTIONS, "add-files"]
FAULTS = ["503", "409", "full", "expired", "reset", "cut", "lost", "lost-503", "stall", "late"]

# How many requests in a row fail, and how often the daemon may send each.
MODES = {"retried": (1, 8), "once": (1, 1), "lasting": (math.inf, 1)}

STORES = ["s3", "gcs", "azure"]
QUICK = ("append", "lost-503", "lasting")


def cases():
    """On S3 each kind meets each fault, and on the others a third of them; the modes take turns."""
    for (turn, store), (row, kind), (column, fault) in itertools.product(
        *map(enumerate, (STORES, KINDS, FAULTS))
    ):
        case = kind, fault, list(MODES)[(row + column) % len(MODES)]
        if store == "s3" or case == QUICK or (row // len(MODES) + column + turn) % 3 == 0:
            yield pytest.param(store, *case, marks=() if case == QUICK else pytest.mark.full)


def adding_a_copy(lake, table):
    content = next((table / "snapshots/1/data").iterdir()).read_bytes()
    lake.put("loose.parquet", content)
    path = f"{lake.root}/loose.parquet"
    return document({"action": "add-files", "files": [{"path": path}]})


def settled(table, line):
    status = results(table)[line]["status"]
    return status != "unknown" and status


class Sweep:
    """Makes a fresh table for each trial. Only `subject` goes through the proxy."""

    def __init__(self, lake, proxy, kind, fault, mode):
        self.lake, self.proxy, self.kind, self.fault = lake, proxy, kind, lake.fault(fault)
        self.times, attempts = MODES[mode]
        env = {**lake.env_for(proxy.endpoint), lake.attempts_variable: attempts}
        if fault in ("stall", "late"):
            env[lake.timeout_variable] = 2
        self.subject = lake.mount("commit_timeout=0.1", "refresh=3600", "cache_size=0", env=env)
        self.names = (f"t{number}" for number in itertools.count())
        table = self.new_table()
        self.transact = TRANSACTIONS.get(kind) or adding_a_copy(lake, table)
        self.old = self.observe(table)
        self.transact(table)
        self.new = self.observe(table)
        assert self.new != self.old

    def new_table(self):
        table = self.subject.folder / next(self.names)
        make_start(table, self.kind)
        return table

    def observe(self, table):
        """Its state, to a new mount that has nothing cached."""
        witness = self.lake.mount("ro", "refresh=3600", "cache_size=0")
        found = state_of(witness.folder / table.name)
        witness.unmount()
        return found

    def answer(self, table):
        try:
            self.transact(table)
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
            self.transact(table)
            assert self.observe(table) == self.new, (nth, answer, requests)
        if answer == "unknown" and self.kind != "drop":  # which leaves no token
            status = wait_until(lambda: settled(table, line), "the outcome", 20)
            assert status == ("failed" if found == self.old else "committed"), (nth, requests)
        return answer if rule.fired else None


@pytest.mark.parametrize(("store", "kind", "fault", "mode"), list(cases()))
def test_each_request_of_a_transaction_may_fail(request, store, kind, fault, mode):
    lake = request.getfixturevalue(f"{store}_lake")
    with Proxy(lake.endpoint) as proxy:
        sweep = Sweep(lake, proxy, kind, fault, mode)
        trials = map(sweep.trial, itertools.count(1))
        answers = collections.Counter(itertools.takewhile(bool, trials))
        sweep.subject.unmount()
    print("answers:", dict(answers))
    assert answers.total() >= 3
    if mode == "retried" and fault != "full":
        assert set(answers) == {"committed"}
