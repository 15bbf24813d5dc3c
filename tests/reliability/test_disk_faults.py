"""Each disk call of each kind of transaction fails in turn, in each way."""

import errno
import itertools
import shutil
from collections import Counter

import pytest

from harness.faults import FaultyDisk
from harness.journals import journal_table
from harness.machine import scale, wait_until
from harness.mounts import commit, results, rows
from harness.scenarios import TRANSACTIONS, make_start, state_of

pytestmark = pytest.mark.faults

MODES = ["error", "short", "full", "lost"]


def attempt(transaction, table):
    try:
        transaction(table)
    except OSError as error:
        assert error.errno in (errno.EIO, errno.ENOSPC, errno.ETIMEDOUT), error
        return "unknown" if error.errno == errno.ETIMEDOUT else "failed"
    return "committed"


def settled(table):
    def verdict():
        status = results(table)[-1]["status"]
        return status != "unknown" and status

    return wait_until(verdict, "an unknown outcome to be settled")


@pytest.mark.parametrize("options", [(), pytest.param(("journal",), marks=pytest.mark.full)])
@pytest.mark.parametrize("kind", TRANSACTIONS)
def test_a_fault_leaves_the_old_table_or_the_new_one(lake, interposer, tmp_path, kind, options):
    disk, transaction = FaultyDisk(interposer, tmp_path), TRANSACTIONS[kind]
    witness = lake.mount("refresh=0").folder
    victim = lake.mount("refresh=0", "commit_timeout=0.1", *options, env=disk.env).folder
    make_start(witness / "start", kind)
    start = (lake.path / "start").rename(tmp_path / "start")
    names = (f"t{number}" for number in itertools.count())

    def fresh_table():
        name = next(names)
        shutil.copytree(start, lake.path / name)
        return name

    def observe(name):
        (victim / name / "log").exists()  # which publishes its journal
        return state_of(witness / name)

    name = fresh_table()
    old = observe(name)
    transaction(victim / name)
    new = observe(name)
    assert new != old

    answers, stride = Counter(), scale(11, 1)
    for offset, mode in enumerate(MODES):
        for nth in itertools.count(1 + (offset + len(kind)) % stride, stride):
            name, where = fresh_table(), f"{mode} at call {nth}"
            assert (victim / name / "commit").is_dir()
            with disk.failing(mode, nth):
                answer = attempt(transaction, victim / name)
            if not disk.hits:
                break
            answers[answer] += 1
            if answer == "unknown" and (options or kind == "drop"):  # which nothing settles
                assert observe(name) in (old, new), where
                continue
            if answer == "unknown":
                answer = settled(victim / name)
            assert observe(name) == (new if answer == "committed" else old), where
            if answer != "committed":
                transaction(victim / name)
                assert observe(name) == new, where
    assert answers["failed"] or stride > 1
    print(f"{kind}: {answers.total()} faults, {dict(answers)}")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("ending", ["kill", "unmount"])
def test_a_fault_in_the_journal_or_its_checkpoint_keeps_the_answers_true(
    lake, interposer, tmp_path, mode, ending
):
    disk = FaultyDisk(interposer, tmp_path)
    journal_table(lake)[0].unmount()
    numbers, certain, possible = itertools.count(1), [0], set()
    for faults, nth in enumerate(itertools.count(1 + len(ending) % scale(5, 1), scale(5, 1))):
        mount = lake.mount("journal", "checkpoint=3600", "commit_timeout=0.1", env=disk.env)
        table = mount.folder / "t"
        found = [row["id"] for row in rows(table)]
        assert [number for number in found if number not in possible] == certain, nth
        assert len(set(found)) == len(found)
        if faults and not disk.hits:
            break
        with disk.failing(mode, nth):
            for number in itertools.islice(numbers, 2):
                answer = attempt(lambda table, n=number: commit(table, f"{n},x\n"), table)
                if answer != "failed":
                    (certain.append if answer == "committed" else possible.add)(number)
            attempt(lambda table: (table / "log").read_text(), table)
            getattr(mount, ending)()
        for folder in lake.mounter.home.glob("state/**/journal/*"):
            if not any(folder.iterdir()):
                folder.rmdir()  # or each round would have more calls than the last
    print(f"journal, {mode}, {ending}: {faults - 1} faults")
