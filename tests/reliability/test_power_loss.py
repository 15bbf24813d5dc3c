"""
Power fails after each write and each sync of a recorded run. The disk is rebuilt without what was
not synced; the table must open with every acknowledged commit.
"""

import random
import re
import shutil

import pytest

from harness.actions import action, create
from harness.faults import FaultyDisk
from harness.lineage import MERGE_ON_READ, V3
from harness.machine import scale
from harness.mounts import act, commit, rows
from harness.power import Disk, write_image
from harness.scenarios import state_of

pytestmark = pytest.mark.faults

FOLDERS = ["lake", "state"]


def direct_commits(table):
    """Yields the ids that the table holds after each commit."""
    commit(table, "id,g\n1,a\n")
    yield [1]
    act(table, {"action": "set-spec", "partition-by": ["g"]})
    commit(table, "2,a\n3,b\n")
    yield [1, 2, 3]
    act(table, {"action": "delete", "where": "id = 1"})
    yield [2, 3]
    commit(table, "4,c\n", "overwrite")
    yield [4]
    act(table, {"action": "expire-snapshots", "older-than": "0s-ago", "retain-last": 1})
    commit(table, "5,c\n")
    yield [4, 5]


def journaled_commits(table):
    commit(table, "id,g\n1,a\n")
    yield [1]
    commit(table, f"2,{'long' * 300}\n")
    yield [1, 2]
    commit(table, "3,a\n")
    yield [1, 2, 3]
    (table / "log").read_text()
    commit(table, "id,g\n" + "\n" * 1_100_000 + "4,a\n")
    yield [1, 2, 3, 4]
    commit(table, "5,a\n")
    yield [1, 2, 3, 4, 5]


def merge_on_read_commits(table):
    columns = [{"name": "id", "type": "long", "required": True}, {"name": "g", "type": "string"}]
    first = action("append", rows=[{"id": key} for key in range(1, 6)])
    create(table, first, columns=columns, properties=MERGE_ON_READ)
    yield [1, 2, 3, 4, 5]
    act(table, action("delete", where="id = 1"))
    yield [2, 3, 4, 5]
    act(table, action("set-properties", properties=V3), action("delete", where="id = 2"))
    yield [3, 4, 5]
    commit(table, "3,b\n6,b\n", "upsert")
    yield [3, 4, 5, 6]


RUNS = {
    "merge-on-read": (merge_on_read_commits, []),
    "direct": (direct_commits, []),
    "journal": (journaled_commits, ["journal", "checkpoint=3600"]),
}


class Recording:
    def __init__(self, mount, interposer, root, run):
        self.mount, self.root = mount, root
        commits, options = RUNS[run]
        disk = FaultyDisk(interposer, root, traced=True)
        for folder in FOLDERS:
            (root / folder).mkdir()
        mounted = self.mount_disk(*options, env=disk.env)
        (mounted / "t").mkdir()
        self.states = [[]]
        for state in commits(mounted / "t"):
            self.states.append(state)
            disk.note("acknowledged")
        mounted.unmount()
        self.trace = list(disk.trace())

    def mount_disk(self, *options, env=None):
        return self.mount(self.root / "lake", f"state_dir={self.root / 'state'}", *options, env=env)

    def crashes(self, survivors, skipped_sync=None):
        """Gives each distinct disk, with the number of commits acknowledged by then."""
        disk, acknowledged, seen = Disk(self.root, FOLDERS), 0, set()
        for operation, path, detail, data in self.trace:
            if operation == "note":
                acknowledged += 1
            elif not (operation == "sync" and skipped_sync and re.search(skipped_sync, path)):
                disk.apply(operation, path, detail, data)
            for survives in survivors:
                crash = disk.image(survives), acknowledged
                if crash not in seen:
                    seen.add(crash)
                    yield crash

    def problem(self, image, acknowledged):
        """What is wrong with the table on this disk, if anything."""
        shutil.rmtree(self.root)
        write_image(self.root, image)
        mounted = self.mount_disk()
        try:
            table = mounted / "t"
            found = sorted(row["id"] for row in rows(table)) if state_of(table) else []
            if found not in self.states[acknowledged : acknowledged + 2]:
                return f"{found} after {acknowledged} commits"
            table.mkdir(exist_ok=True)
            commit(table, "id,g\n99,z\n")
        except OSError as error:
            return f"{error} after {acknowledged} commits: {mounted.errors()}"
        finally:
            mounted.unmount()
        return None


def nothing(_):
    return False


def only_names(kind):
    return kind == "name"


@pytest.mark.parametrize("run", RUNS)
def test_power_loss_keeps_every_acknowledged_commit(mount, interposer, tmp_path, run):
    recording, generator = Recording(mount, interposer, tmp_path / "disk", run), random.Random(1)
    survivors = [nothing, only_names, *[lambda _: generator.random() < 0.5] * scale(1, 4)]
    crashes = list(recording.crashes(survivors))
    assert crashes[-1][1] == len(recording.states) - 1
    tried = generator.sample(crashes, scale(30, len(crashes)))
    for crash in tried:
        assert recording.problem(*crash) is None
    print(f"{run}: {len(tried)} disks from {len(recording.trace)} recorded calls")


@pytest.mark.parametrize(
    "run, skipped_sync",
    [
        ("direct", r"/metadata$"),
        ("journal", r"\.log$"),
        *scale([], [("merge-on-read", r"\.puffin$"), ("merge-on-read", r"-deletes\.parquet$")]),
        *scale([], [("direct", r"\.parquet$"), ("direct", r"-m\d+\.avro$"), ("direct", r"/snap-")]),
        *scale(
            [], [("direct", r"/data$"), ("direct", r"/metadata/.*tmp"), ("direct", r"/lake/t$")]
        ),
    ],
)
def test_power_loss_is_caught_when_one_sync_is_left_out(
    mount, interposer, tmp_path, run, skipped_sync
):
    recording = Recording(mount, interposer, tmp_path / "disk", run)
    assert any(op == "sync" and re.search(skipped_sync, path) for op, path, *_ in recording.trace)
    assert any(recording.problem(*crash) for crash in recording.crashes([nothing], skipped_sync))
