"""Readers, writers, expiry, interrupts and unmounts together. `make soak` runs it under TSan."""

import contextlib
import itertools
import os
import random
import re
import signal
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from harness.faults import FaultyDisk
from harness.machine import scale, wait_until
from harness.mounts import act, commit, rows

BULK = 20_000  # rows with negative ids, so that renders take a while


def resident_bytes(mount):
    pages = int(Path(f"/proc/{mount.pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE")


def is_sanitized(mount):
    return "san.so" in Path(f"/proc/{mount.pid}/maps").read_text()


KEPT_OPEN = 6  # from the first commit on: the journal's, and three in /proc


def kept_link(path):
    """Its name, if it is one of the last writer's links that the daemon holds."""
    with contextlib.suppress(FileNotFoundError):
        found = re.fullmatch(
            r"/proc/\d+/(exe|fd/(0|1|2|10|11|255))( \(deleted\))?", os.readlink(path)
        )
        return found and found[1]


def descriptors(mount):
    """Leaves out one of each kept link, and pipes: libfuse has one for each thread, to splice."""
    paths = [path for path in Path(f"/proc/{mount.pid}/fd").iterdir() if not path.is_fifo()]
    return len(paths) - len({kept_link(path) for path in paths} - {None})


class Soak:
    def __init__(self, lake):
        self.lake = lake
        self.steady = [
            lake.mount("memory=8M"),
            lake.mount("memory=8M", "journal", "checkpoint=0.2"),
        ]
        self.tables = [mount.folder / "t" for mount in self.steady]
        self.tables[0].mkdir()
        commit(self.tables[0], "id,note\n" + "".join(f"{-n},bulk\n" for n in range(1, BULK + 1)))
        wait_until(lambda: (self.tables[1] / "current").exists(), "the second mount to see it")
        self.numbers = itertools.count(1)
        self.acknowledged, self.unanswered = set(), set()

    def append(self, table, as_document=False):
        number = next(self.numbers)
        self.unanswered.add(number)
        if as_document:
            act(table, {"action": "append", "rows": [{"id": number}]})
        else:
            commit(table, f"{number},x\n")
        self.acknowledged.add(number)

    def write(self, generator):
        self.append(generator.choice(self.tables))

    def read(self, generator):
        table = generator.choice(self.tables)
        name = generator.choice(["rows.csv", "files.jsonl", "added.csv", "digest", "data"])
        try:
            path = table / "current" / name
            content = (
                [p.read_bytes() for p in path.iterdir()] if name == "data" else path.read_bytes()
            )
        except OSError:  # the snapshot may expire under the reader, which must be an error
            return
        assert name != "rows.csv" or content.count(b",bulk\n") == BULK

    def keep_up(self, generator):
        expire = {"action": "expire-snapshots", "older-than": "1s-ago", "retain-last": 3}
        action = generator.choice(
            [expire, expire, {"action": "compact"}, {"action": "remove-orphans"}]
        )
        act(self.tables[0], action)
        time.sleep(0.1)

    def interrupt(self, generator):
        table = generator.choice(self.tables)
        script = generator.choice(["exec cat current/rows.jsonl", "exec yes 0,no > commit/append"])
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(["sh", "-c", script], cwd=table, **quiet) as process:
            time.sleep(generator.uniform(0, 0.03))
            process.send_signal(generator.choice([signal.SIGTERM, signal.SIGKILL]))

    def come_and_go(self, generator):
        mount = self.lake.mount(*generator.choice([[], ["journal"]]))
        reader = os.open(mount.folder / "t/log", os.O_RDONLY)
        stopper = threading.Timer(generator.uniform(0.05, 0.3), mount.process.terminate)
        stopper.start()
        with suppress(OSError):
            while True:
                # Another thread's child may hold the file until its exec, so a close need not be
                # the last one. A document runs inside its write.
                self.append(mount.folder / "t", as_document=True)
        stopper.join()
        assert mount.process.wait(120) == 0, mount.log()[-8000:]
        with suppress(OSError):
            os.close(reader)

    def run(self, seconds, seed):
        jobs = [self.write] * 4 + [self.read] * 3 + [self.keep_up, self.interrupt, self.come_and_go]
        deadline, done = time.monotonic() + seconds, Counter()

        def repeat(index):
            generator = random.Random(seed * 100 + index)
            while time.monotonic() < deadline:
                jobs[index](generator)
                done[jobs[index].__name__] += 1

        with ThreadPoolExecutor(len(jobs)) as pool:
            list(pool.map(repeat, range(len(jobs))))
        return done

    def check_rows(self):
        (self.tables[1] / "log").read_text()
        fresh = self.lake.mount()
        found = Counter(row["id"] for row in rows(fresh.folder / "t") if row["id"] >= 0)
        fresh.unmount()
        assert set(found.values()) == {1}
        assert self.acknowledged <= set(found) <= self.unanswered


def make_kernel_forget():
    """Only root can; for others the count of inodes is not checked."""
    try:
        Path("/proc/sys/vm/drop_caches").write_text("2")
    except OSError:
        return False
    return True


def test_soak(lake):
    soak = Soak(lake)
    idle_descriptors = [descriptors(mount) for mount in soak.steady]
    done, memory = Counter(), []
    for seed in range(scale(1, 3)):
        done += soak.run(scale(5, 60), seed)
        soak.check_rows()
        for mount, idle in zip(soak.steady, idle_descriptors, strict=True):
            wait_until(lambda m=mount: m.metric("open_files") <= 1, "files to be released")
            wait_until(
                lambda m=mount: not make_kernel_forget() or m.metric("bergfs_inodes") < 30,
                "inodes to be forgotten",
            )
            wait_until(
                lambda m=mount, n=idle: descriptors(m) <= n + KEPT_OPEN, "descriptors to be closed"
            )
        memory.append(max(resident_bytes(mount) for mount in soak.steady))
    if not is_sanitized(soak.steady[0]):  # there, LeakSanitizer has the word
        assert max(memory) < 256 << 20
    print(f"{dict(done)}; resident MB after each round: {[size >> 20 for size in memory]}")


def test_a_slow_table_does_not_stall_another(lake, interposer):
    disk = FaultyDisk(interposer, lake.path / "slow")
    mount = lake.mount("refresh=0", env=disk.env)
    slow, quick = mount / "slow", mount / "quick"
    quick.mkdir()
    for table in (slow, quick):
        commit(table, "id\n0\n")
    with ThreadPoolExecutor(24) as pool:
        with disk.failing("hang"):
            stuck = [pool.submit(commit, slow, f"{n}\n") for n in range(1, 13)]
            stuck += [pool.submit(rows, slow) for _ in range(12)]
            wait_until(lambda: disk.hits, "the slow table to hang")
            for number in range(1, 11):
                commit(quick, f"{number}\n")
            assert len(rows(quick)) == 11
            assert not any(future.done() for future in stuck)
        for future in stuck:
            future.result()
    assert len(rows(slow)) == 13
