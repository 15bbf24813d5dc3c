"""True answers from a daemon that is short of disk, descriptors and processor time."""

import contextlib
import errno
import os
import random
import resource
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.faults import FaultyDisk
from harness.lakes import LocalLake
from harness.machine import BERGFS, scale, wait_until
from harness.mounts import commit, results, rows, shell

CHECKS_CLOSE = "import sys; f = open('commit/append', 'w'); f.write(sys.argv[1] + '\\n'); f.close()"
# Each sends $1, and exits 0 if it was told of success.
WRITERS = [
    ("bash", 'echo "$1" > commit/append'),
    ("bash", '{ echo id,s; /bin/echo "$1"; } > commit/append'),
    ("dash", 'echo "$1" > commit/append'),
    ("dash", 'echo "$1" | cat > commit/append'),
    ("dash", 'echo "$1" > commit,every=1/append'),
    ("dash", f'exec {sys.executable} -SIc "{CHECKS_CLOSE}" "$1"'),
    ("dash", 'echo "$1" > commit/.$$ && mv commit/.$$ commit/append'),
    ("dash", f'echo "$1" | {BERGFS.with_name("bergfs-commit")} . append'),
]
KILLED_WRITERS = [
    ("bash", 'exec > commit/append; echo "$1"; kill -9 $$'),
    ("bash", 'exec > commit/overwrite; echo id,s; echo "$1"; kill -9 $$'),
    ("bash", """{ echo id,s; echo "$1"; sh -c 'kill -9 $$'; } > commit/overwrite"""),
]


@contextlib.contextmanager
def filled(disk):
    with open(disk / "fill", "wb", buffering=0) as file, contextlib.suppress(OSError):
        while True:
            file.write(bytes(65536))
    yield
    (disk / "fill").unlink()


@contextlib.contextmanager
def descriptors_limited(mount, count):
    before = resource.prlimit(mount.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(mount.pid, resource.RLIMIT_NOFILE, (count, before[1]))
    try:
        yield
    finally:
        resource.prlimit(mount.pid, resource.RLIMIT_NOFILE, before)


@contextlib.contextmanager
def stopped(mount):
    mount.process.send_signal(signal.SIGSTOP)
    yield
    mount.process.send_signal(signal.SIGCONT)


def new_table(mount, name="t"):
    (mount / name).mkdir()
    commit(mount / name, "id,s\n0,first\n")
    return mount / name


def ids(table):
    return [row["id"] for row in rows(table)]


def kept_ids(table):
    results(table)  # has it try once more to keep what it could not
    files = (path for path in (table / "commit/failed").iterdir() if path.suffix != ".error")
    lines = (line for path in files for line in path.read_text().splitlines())
    return {int(line.split(",")[0]) for line in lines if line != "id,s"}


@pytest.mark.parametrize("seed", range(scale(2, 40)))
def test_no_answer_is_false(small_disk, mount, seed):
    state, disk = small_disk("state", "8m"), small_disk("lake", "64m")
    options = [f"state_dir={state}", *(["journal", "checkpoint=0.2"] if seed % 2 else [])]
    daemon = LocalLake(mount, disk).mount(*options)
    table, chance, done = new_table(daemon), random.Random(seed), threading.Event()
    kinds = {n: chance.choice(WRITERS * 2 + KILLED_WRITERS) for n in range(1, scale(250, 1000))}

    def cause_shortages():
        while not done.is_set():
            with contextlib.ExitStack() as shortages:
                for odds, shortage in [
                    (0.3, filled(state)),
                    (0.3, filled(disk)),
                    (0.4, descriptors_limited(daemon, chance.randrange(8, 50))),
                    (0.1, stopped(daemon)),
                ]:
                    if chance.random() < odds:
                        shortages.enter_context(shortage)
                time.sleep(chance.uniform(0.01, 0.08))

    def write(number):
        program, script = kinds[number]
        # Not `cwd`: Python 3.11 would stop all threads while the child waits for a stopped daemon.
        command = [program, "-c", f"cd {table} || exit; {script}", "writer", f"{number},x"]
        return subprocess.run(command, capture_output=True, timeout=100).returncode

    with ThreadPoolExecutor(9) as pool:
        shortages = pool.submit(cause_shortages)
        try:
            statuses = dict(zip(kinds, pool.map(write, kinds), strict=True))
        finally:
            done.set()
        shortages.result()
    daemon.unmount()

    table = LocalLake(mount, disk).mount(f"state_dir={state}") / "t"
    found, killed = ids(table), {n for n in kinds if kinds[n] in KILLED_WRITERS}
    succeeded = {n for n in kinds if statuses[n] == 0} - killed
    assert 0 < len(succeeded) < len(kinds) - len(killed), "the shortages must bite, but not always"
    assert {n: kinds[n] for n in succeeded - set(found) - kept_ids(table)} == {}
    assert 0 in found and len(found) == len(set(found)) and not killed & set(found)


def test_a_full_state_dir_fails_the_write(small_disk, lake):
    state = small_disk("state", "2m")
    table = new_table(lake.mount("journal", f"state_dir={state}"))
    shell("echo 1,x > commit/append", table)
    with filled(state):
        loop = (
            "for i in $(seq 2 60); do printf '%d,%09999d\n' $i 0 > commit/append && echo $i; done"
        )
        done = shell(loop, table, check=False)
        accepted = {int(word) for word in done.stdout.split()}
        assert "No space left" in done.stderr and 60 not in accepted
        assert accepted <= set(ids(table)) | kept_ids(table)
    shell("echo 61,x > commit/append", table)
    assert 61 in ids(table)


def test_an_input_that_cannot_be_kept_waits_and_stops_more(lake):
    mount = lake.mount()
    table = new_table(mount)
    script = "exec 3> commit/append; echo 1,x >&3; echo; read; exec 3>&-; echo; read"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["bash", "-c", script], cwd=table, bufsize=0, **pipes) as writer:
        writer.stdout.readline()
        with descriptors_limited(mount, 3):
            writer.stdin.write(b"\n")
            writer.stdout.readline()
            assert "could not be kept yet" in results(table)[-1]["error"]
            assert shell("echo 2,x > commit/append", table, check=False).returncode
    assert wait_until(lambda: kept_ids(table), "the input") == {1} and ids(table) == [0]
    assert results(table)[1]["kept"]


def test_readers_leave_descriptors_for_seeing_a_writer_die(lake):
    mount = lake.mount("no_passthrough")
    table = new_table(mount)
    (data,) = (table / "current/data").iterdir()
    with descriptors_limited(mount, 100), contextlib.ExitStack() as readers:
        with pytest.raises(OSError) as caught:
            for _ in range(100):
                readers.enter_context(open(data, "rb"))
        assert caught.value.errno == errno.ENFILE and "open files" in mount.errors()
        shell("exec > commit/overwrite; echo 7,half; kill -9 $$", table, check=False)
        assert "killed by signal 9" in results(table)[-1]["error"]
    assert ids(table) == [0]


def test_journals_of_many_tables_share_few_descriptors(lake):
    mount, count = lake.mount("journal", "checkpoint=600"), scale(50, 600)
    tables = [new_table(mount, f"t{n}") for n in range(count)]
    with descriptors_limited(mount, count + 30):
        for row in 1, 2:
            shell(f"set -e; for t in t*; do echo {row},x > $t/commit/append; done", mount.path)
    assert all(results(table)[-1]["status"] == "journaled" for table in tables)
    mount.kill()
    again = lake.mount()
    assert all(sorted(ids(again / table.name)) == [0, 1, 2] for table in tables)
    marks = [key for key in lake.pyiceberg("t0").properties if key.startswith("bergfs.journal.")]
    assert len(marks) == 1, "a journal that has rested goes on under its own name"


def test_slow_checkpoints_do_not_use_up_the_descriptors(local_lake, interposer):
    disk = FaultyDisk(interposer, local_lake.source)
    mount = local_lake.mount("journal", "checkpoint=600", env=disk.env)
    tables = [new_table(mount, f"t{n}") for n in range(11)]
    with descriptors_limited(mount, 50), disk.failing("slow", 1000):
        shell("set -e; for t in t*; do echo 1,x > $t/commit/append; done", mount.path)
    assert "Too many open files" not in mount.errors()
    assert all(sorted(ids(table)) == [0, 1] for table in tables)


CROWD = """
import os, sys
writers, idlers = map(int, sys.argv[1:])
(go, go_end), (ready_end, ready), (stop, stop_end) = os.pipe(), os.pipe(), os.pipe()
kinds = {}
for n in range(writers + idlers):
    if not (pid := os.fork()):
        os.close(go_end), os.close(stop_end)
        if n < writers:
            fd = os.open("commit/append", os.O_WRONLY | os.O_CREAT)
            os.write(fd, b"%d,x" % n if n % 10 else b"bad,x")
        os.write(ready, b".")
        os.read(go if n < writers else stop, 1)
        try:
            n < writers and os.close(fd)
        except OSError:
            os._exit(1)
        os._exit(0)
    kinds[n] = pid
for _ in kinds:
    os.read(ready_end, 1)
os.close(go_end)
print(*(n for n in range(writers) if os.waitpid(kinds[n], 0)[1]))
os.close(stop_end)
for n in range(writers, writers + idlers):
    os.waitpid(kinds[n], 0)
"""


def test_a_crowd_of_writers_and_idle_processes_changes_no_answer(lake):
    table, writers, idlers = new_table(lake.mount()), scale(300, 1000), scale(500, 10_000)
    command = [sys.executable, "-SIc", CROWD, str(writers), str(idlers)]
    refused = subprocess.run(command, cwd=table, capture_output=True, text=True, check=True).stdout
    assert [int(word) for word in refused.split()] == list(range(0, writers, 10))
    assert sorted(ids(table)) == [n for n in range(writers) if n % 10 or n == 0]


# Opens a file on another mount. Told to, it has a child that fails with that file still open.
FAILS_ELSEWHERE = """
import os, sys
fd = os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT)
print(flush=True)
input()
if not (pid := os.fork()):
    os._exit(1)
print(pid, flush=True)
os.wait()
"""
CLOSES_A_BAD_ROW = """
import os
fd = os.open("commit/append", os.O_WRONLY | os.O_CREAT)
os.write(fd, b"bad,x")
print(flush=True)
input()
try:
    os.close(fd)
except OSError as error:
    print(error.errno)
"""


def test_a_stranger_that_is_stuck_dying_changes_no_answer(local_lake):
    def start(script, cwd, *arguments):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        process = subprocess.Popen([sys.executable, "-SIc", script, *arguments], cwd=cwd, **pipes)
        process.stdout.readline()
        return process

    hung = local_lake.mount()
    table, elsewhere = new_table(local_lake.mount()), new_table(hung, "other")
    parent = start(FAILS_ELSEWHERE, elsewhere, "commit/append")
    time.sleep(0.05)  # /proc gives start times in hundredths of a second
    writer = start(CLOSES_A_BAD_ROW, table)
    hung.process.send_signal(signal.SIGSTOP)
    try:
        os.waitid(os.P_PID, hung.pid, os.WSTOPPED)  # until then, a thread may still answer
        print(file=parent.stdin, flush=True)
        memory = Path(f"/proc/{int(parent.stdout.readline())}/statm")
        wait_until(lambda: memory.read_text().startswith("0 "), "the stranger's exit")
        assert writer.communicate("\n")[0] == f"{errno.EINVAL}\n"
    finally:
        hung.process.send_signal(signal.SIGCONT)
        parent.communicate()
