"""kill -9: after a remount, every acknowledged row is there exactly once."""

import itertools
import random
import threading
import time
from collections import Counter

import pytest

from harness.faults import FaultyDisk
from harness.journals import journal_table
from harness.machine import scale, wait_until
from harness.mounts import act, commit, head, rows

pytestmark = pytest.mark.faults

WRITERS = 8


class Ledger:
    """Which rows must be in the table, and which may be."""

    def __init__(self):
        self.numbers = itertools.count(1)
        self.acknowledged = {0}
        self.unanswered = set()

    def append(self, table):
        number = next(self.numbers)
        self.unanswered.add(number)
        with open(table / "commit/append", "w") as file:
            file.write(f"{number},x\n")
        self.acknowledged.add(number)

    def write_until_it_fails(self, table):
        try:
            while True:
                self.append(table)
        except OSError:
            pass

    def check(self, table):
        found = Counter(row["id"] for row in rows(table))
        assert [number for number, times in found.items() if times > 1] == []
        assert self.acknowledged - set(found) == set()
        assert set(found) - self.acknowledged - self.unanswered == set()
        self.acknowledged, self.unanswered = set(found), set()


def crash_under_load(mounts, ledger, generator):
    tables = [mount.folder / "t" for mount in mounts]
    before = len(ledger.acknowledged)
    writers = [
        threading.Thread(target=ledger.write_until_it_fails, args=[tables[i % len(tables)]])
        for i in range(WRITERS)
    ]
    for writer in writers:
        writer.start()
    try:
        wait_until(lambda: len(ledger.acknowledged) > before, "a first append")
        time.sleep(generator.uniform(0, 0.05))
    finally:
        for mount in mounts:
            mount.kill()
        for writer in writers:
            writer.join()


def outsider(lake):
    """A mount that knows nothing of the journals."""
    return lake.mount("refresh=0", env={"XDG_STATE_HOME": lake.path.parent / "elsewhere"})


def roll_back(table, ledger, generator):
    """Rows that a checkpoint had published and the rollback takes away must stay away."""
    published = {row["id"] for row in rows(table)}
    commit(table, f"{generator.choice([1, head(table)])}\n", "rollback")
    removed = published - {row["id"] for row in rows(table)}
    ledger.acknowledged -= removed
    ledger.unanswered -= removed


def expire(table, ledger, generator):
    act(table, {"action": "expire-snapshots", "older-than": "0s-ago", "retain-last": 1})


@pytest.mark.parametrize(
    "journals, meanwhile, rounds",
    [(1, None, 500), (2, None, 500), (1, roll_back, 500), (1, expire, 500), (0, None, 100)],
    ids=["journal", "two-journals", "rollback", "expiry", "no-journal"],
)
def test_a_crash_at_a_random_moment_loses_and_doubles_nothing(lake, journals, meanwhile, rounds):
    generator, total = random.Random(rounds + journals), 0
    options = ("journal", "checkpoint=0.01") if journals else ()
    other = outsider(lake)
    for first in range(0, scale(4, rounds), 25):  # a new table now and then keeps the checks quick
        ledger = Ledger()
        if first:
            (lake.path / "t").rename(lake.path / f"t{first}")
        mount, _ = journal_table(lake, *options)
        for _ in range(scale(4, 25)):
            more = [lake.mount(*options) for _ in range(journals - 1)]
            crash_under_load([mount, *more], ledger, generator)
            if meanwhile:
                meanwhile(other.folder / "t", ledger, generator)
            mount = lake.mount(*options)
            ledger.check(mount.folder / "t")
        mount.unmount()
        total += next(ledger.numbers)
    print(f"{scale(4, rounds)} crashes during {total} appends")


def test_a_crash_at_each_step_of_a_checkpoint_loses_and_doubles_nothing(lake, interposer, tmp_path):
    disk, ledger = FaultyDisk(interposer, tmp_path), Ledger()
    journal_table(lake)[0].unmount()
    for step in itertools.count(1):
        mount = lake.mount("journal", "checkpoint=3600", env=disk.env)
        ledger.check(mount.folder / "t")
        for _ in range(3):
            ledger.append(mount.folder / "t")
        with disk.failing("kill", step):
            mount.process.terminate()  # checkpoints, then deletes the journal
            status = mount.process.wait(60)
        mount.kill()
        if status == 0:
            break
        assert disk.hits
    assert step > 10
    ledger.check(lake.mount().folder / "t")
    print(f"stopped at each of {step - 1} steps")
