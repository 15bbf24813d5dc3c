"""A host's mount inside containers."""

import threading

from harness.containers import bind, host_root, run_container
from harness.mounts import commit, head, shell

READ_ALL = "find . -type f ! -path './.bergfs/*' | LC_ALL=C sort | xargs sha256sum"
WRITES = [
    "echo 9 > new",
    "echo 9 >> log",
    ": > current/rows.csv",
    "touch log",
    "chmod 600 log",
    "mkdir folder",
    "rmdir refs",
    "rm -f log",
    "mv -f log gol",
    "ln -s ../snapshots/1 refs/tag",
    "ln log hard",
    "mkfifo pipe",
]


def test_another_user_reads_a_pin_in_a_container_while_commits_go_on(lake, tmp_path):
    table = lake.new_table()
    commit(table, "id\n1\n")
    commit(table, "2\n")
    pinned = lake.mount("table=t", "snapshot=2", "allow_other", "refresh=0")
    expected = shell(READ_ALL, cwd=pinned.path).stdout
    assert "snapshots/2/rows.csv" in expected

    stop = threading.Event()

    def keep_committing():
        while not stop.wait(0.01):
            commit(table, "3\n")

    root, programs = host_root(tmp_path)
    mounts = [*programs, bind(pinned.path, "/data")]
    writer = threading.Thread(target=keep_committing)
    writer.start()
    try:
        while head(table) < 10:
            assert run_container(tmp_path, root, f"cd /data; {READ_ALL}", mounts, 4321) == expected
    finally:
        stop.set()
        writer.join()

    script = "cd /data; " + "".join(f"if ({write}) 2>&1; then exit 1; fi; " for write in WRITES)
    refusals = run_container(tmp_path, root, script, mounts, 4321).splitlines()
    assert [line.rsplit(": ", 1)[-1] for line in refusals] == ["Read-only file system"] * len(
        WRITES
    )


def test_a_live_mount_bound_read_only_takes_no_commit(lake, tmp_path):
    table = lake.new_table("t", "allow_other", "umask=0")
    commit(table, "id\n1\n")
    root, programs = host_root(tmp_path)
    mounts = [*programs, bind(table, "/table"), bind(table / "snapshots/1", "/snapshot")]
    script = "cat /snapshot/rows.csv; (echo 2 > /table/commit/append) 2>&1 || true"
    output = run_container(tmp_path, root, script, mounts, 4321)
    assert output.startswith("id\n1\n") and "Read-only file system" in output
    assert head(table) == 1
