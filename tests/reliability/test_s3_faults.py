"""
Fails the first, second... request of each kind of transaction, in each way. Afterwards the table is
the old one or the new one, the answer was true, and a retry works. `-rP` shows the counts.
"""

import collections
import contextlib
import errno
import itertools
import math

import pytest

from harness.machine import wait_until
from harness.mounts import commit, results
from harness.proxy import Proxy
from harness.scenarios import TRANSACTIONS, document, make_start, state_of

pytestmark = pytest.mark.faults

KINDS = [*TRANSACTIONS, "add-files"]
JOURNALED_KINDS = ["append", "once", "stream", "bad-rows"]
FAULTS = ["503", "409", "full", "expired", "reset", "cut", "lost", "lost-503", "stall", "late"]

# How many requests in a row fail, and how often the daemon may send each.
MODES = {"retried": (1, 8), "once": (1, 1), "lasting": (math.inf, 1)}

TIMEOUT = 2  # seconds, where the fault is silence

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


def journal_cases():
    """Each kind meets one fault."""
    faults = itertools.cycle(["lost", "503", "lost-503", "reset", "cut"])
    return zip(TRANSACTIONS, faults, itertools.cycle(["lasting", "once"]))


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

    options = ()

    def __init__(self, lake, proxy, kind, fault, mode):
        self.lake, self.proxy, self.kind, self.fault = lake, proxy, kind, lake.fault(fault)
        self.times, attempts = MODES[mode]
        env = {**lake.env_for(proxy.endpoint), lake.attempts_variable: attempts}
        if fault in ("stall", "late"):
            env[lake.timeout_variable] = TIMEOUT
        options = ["commit_timeout=0.1", "refresh=3600", "cache_size=0", *self.options]
        self.subject = lake.mount(*options, env=env)
        self.names = (f"t{number}" for number in itertools.count())
        self.patiently(self.rehearse)

    def patiently(self, attempt, *arguments):
        """A busy machine may be silent by itself, where no fault is injected."""
        for tries_left in (2, 1, 0):
            longest_silence = self.proxy.watch_silence()
            try:
                return attempt(*arguments)
            except OSError:
                if not tries_left or longest_silence() < 0.9 * TIMEOUT:
                    raise

    def rehearse(self):
        """Learns the states before and after."""
        table = self.new_table()
        self.transact = TRANSACTIONS.get(self.kind) or adding_a_copy(self.lake, table)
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
        if not rule.fired and answer != "committed":
            raise OSError(f"{answer} without a fault: {requests}")
        return answer if rule.fired else None


class JournalSweep(Sweep):
    """The faults also meet a checkpoint: of the transaction itself, or of a record before it."""

    options = ("journal", "checkpoint=3600")

    def new_table(self):
        table = super().new_table()
        self.publish(table)
        if self.kind not in ("create", "clone", *JOURNALED_KINDS):
            commit(table, "20,a\n")
        return table

    def try_to_publish(self, table):
        for each in (table, table.with_name("source")) if self.kind == "clone" else (table,):
            with contextlib.suppress(OSError):
                (each / "log").exists()
        return not self.subject.metric("journal_waiting_records")

    def publish(self, table):
        wait_until(lambda: self.try_to_publish(table), "the checkpoint")

    def answer(self, table):
        answer = super().answer(table)
        self.try_to_publish(table)
        return answer

    def observe(self, table):
        self.publish(table)
        return super().observe(table)


def run_sweep(sweep_class, lake, *case):
    with Proxy(lake.endpoint) as proxy:
        sweep = sweep_class(lake, proxy, *case)
        trials = (sweep.patiently(sweep.trial, nth) for nth in itertools.count(1))
        answers = collections.Counter(itertools.takewhile(bool, trials))
        sweep.subject.unmount()
    print("answers:", dict(answers))
    return answers


@pytest.mark.full
@pytest.mark.parametrize(("kind", "fault", "mode"), list(journal_cases()))
def test_each_request_may_fail_with_the_journal(s3_lake, kind, fault, mode):
    assert run_sweep(JournalSweep, s3_lake, kind, fault, mode).total() >= 3


@pytest.mark.parametrize(("store", "kind", "fault", "mode"), list(cases()))
def test_each_request_of_a_transaction_may_fail(request, store, kind, fault, mode):
    answers = run_sweep(Sweep, request.getfixturevalue(f"{store}_lake"), kind, fault, mode)
    assert answers.total() >= 3
    if mode == "retried" and fault != "full":
        assert set(answers) == {"committed"}
