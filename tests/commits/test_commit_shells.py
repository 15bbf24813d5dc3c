"""When a transaction runs, as real shells and tools meet it."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest

from harness.machine import BERGFS, need_mount_table, need_program, need_root, scale, wait_until
from harness.mounts import commit, head, results, rows, shell
from harness.orders import create_orders, ids, kept, last_result, make_orders, parquet_bytes, reason


@pytest.fixture
def table(lake):
    return make_orders(lake)


@pytest.fixture(params=["bash", "dash", "busybox", "zsh"])
def sh(request, table):
    need_program(request.param)
    return lambda script, **options: shell(script, table, request.param, **options)


def test_echo_hears_of_bad_input(sh, table):
    cases = [
        ("x", '{"actions": [{"action": "explode"}]}', "explode"),
        ("x", '{"actions": [{"action": "append",\n"rows": [}\n', "line 2"),
        ("x", '{"actions": [{"action": "appe', "closing quote"),
        ("x", '{"message": "cut" "actions": [', "line 1"),
        ("append", "1,eu\nx,eu", "line 2"),
        ("rollback", "77", "77"),
        ("overwrite@77", "1,eu", "77"),
    ]
    for name, text, words in cases:
        assert sh(f"echo '{text}' > commit/{name}", check=False).returncode != 0, text
        assert words in last_result(table)["error"]
    assert (head(table), kept(table)) == (1, [])


def test_a_cut_document_is_reported_at_the_close(sh, table):
    text = '{"actions": [{"action": "truncate"}'
    sh(f"echo '{text}' > commit/x", check=False)
    assert "the JSON ends" in last_result(table)["error"]
    assert kept(table)[0].read_text() == text + "\n"
    assert sh(f"echo '{text}' | /bin/cat > commit/x", check=False).returncode != 0
    assert ids(table) == [0]


def test_a_document_may_come_in_pieces(sh, table):
    document = {"message": "m", "actions": [{"action": "append", "rows": [{"id": 1}]}]}
    sh(f"echo '{json.dumps(document, indent=1)}' > commit/x")
    sh(f"{{ printf %s '{json.dumps(document)}' && readlink current >&2 && echo; }} > commit/x")
    late = sh(f"{{ echo '{json.dumps(document)}'; echo 2,eu; }} > commit/x", check=False)
    assert late.returncode != 0
    assert ids(table) == [0, 1, 1, 1]


def test_pieces_of_rows_make_one_snapshot(sh, table, tmp_path):
    data = parquet_bytes(range(1, 101))
    a, b, gate, done = (tmp_path / name for name in ("a", "b", "gate", "done"))
    a.write_bytes(data[: len(data) // 2])
    b.write_bytes(data[len(data) // 2 :])
    os.mkfifo(gate)
    os.mkfifo(done)
    late_half = f"(read x < {gate}; cat {b}; exec >&-; echo > {done})"
    finish = f"readlink current; echo > {gate}; read x < {done}"
    scripts = [
        f"{{ cat {a}; cat {b}; }} > commit/append; echo",
        f"exec 3> commit/append; cat {a} >&3; /bin/true; cat {b} >&3; exec 3>&-; echo",
        f"exec 3>> commit/append 4>&3; cat {a} >&3; exec 3>&-; cat {b} >&4; exec 4>&-; echo",
        f"(cat {a}; {late_half} &) > commit/append; {finish}",
        f"(cat {a}; ({late_half} &); sleep 0.05) > commit/append; {finish}",
    ]
    for count, script in enumerate(scripts, 1):
        before, after = sh(f"{script}; readlink current").stdout.splitlines()
        assert before in ("", f"snapshots/{count}"), script
        assert after == f"snapshots/{count + 1}", script
        assert last_result(table)["rows"] == 100
    assert len(rows(table)) == 1 + 100 * len(scripts)


def test_a_writer_that_dies_commits_nothing(sh, table):
    scripts = {
        "sh -c 'echo 1,eu; kill -9 $$' > commit/append": "signal 9",
        "{ echo 1,eu; sh -c 'echo 2,eu; kill $$'; echo 3,eu; } > commit/append": "signal 15",
        "exec 3> commit/append; /bin/echo 1,eu >&3; kill -9 $$": "signal 9",
        "sh -c 'echo 1,eu; exit 3' > commit/append": "status 3",
    }
    for script, words in scripts.items():
        sh(script, check=False)
        assert last_result(table)["status"] == "failed", script
        assert words in last_result(table)["error"], script
    assert head(table) == 1
    sh("{ echo 1,eu; /bin/false; echo 2,eu; } > commit/append")
    assert ids(table) == [0, 1, 2]


def test_an_exec_that_closes_the_file_commits(table):
    """/proc blocks on a process in exec, which in turn waits for the daemon's answer."""
    program = """
import os
os.write(os.open("commit/append", os.O_WRONLY | os.O_CREAT | os.O_CLOEXEC), b"1,eu\\n")
os.execvp("readlink", ["readlink", "current"])"""
    output = subprocess.check_output([sys.executable, "-Ic", program], cwd=table, timeout=60)
    assert (output, ids(table)) == (b"snapshots/2\n", [0, 1])


def test_no_bytes_and_no_name_mean_no_commit(sh, table):
    sh(": > commit/overwrite; touch commit/append; cat /dev/null > commit/rollback")
    assert len(results(table)) == 1
    sh("exec 3> commit/append; echo 1,eu >&3; rm commit/append; exec 3>&-")
    assert "unlinked" in last_result(table)["error"]
    assert (head(table), kept(table)) == (1, [])


def test_the_next_command_sees_the_commit(sh, table):
    count = scale(15, 1000)
    sh(
        f"""i=2
        while [ $i -le {count + 1} ]; do
            echo $i,eu > commit/append
            [ "$(readlink current)" = snapshots/$i ] || exit 1
            i=$((i + 1))
        done"""
    )
    assert head(table) == count + 1


def test_a_killed_process_group_commits_nothing(table):
    """Its processes die together, and their flushes come in any order."""
    script = "{ echo 1,eu; sleep 60 & sleep 60 & echo >&2; wait; } > commit/append"
    for _ in range(scale(10, 300)):
        with subprocess.Popen(
            ["bash", "-c", script], cwd=table, stderr=subprocess.PIPE, start_new_session=True
        ) as writer:
            writer.stderr.readline()
            os.killpg(writer.pid, signal.SIGKILL)
        wait_until(lambda: last_result(table)["status"] != "running", "the verdict")
    assert head(table) == 1


def test_signals_that_a_writer_handles_lose_no_row(table):
    count = scale(30, 1000)
    script = f"for i in $(seq {count}); do /bin/true & echo $i,eu > commit/append; done; wait"
    shell(script, table)
    assert ids(table) == list(range(count + 1))


def test_threads_and_children_of_one_program(table):
    with open(table / "commit/append", "wb", buffering=0) as file:
        thread = threading.Thread(target=file.write, args=[b"1,eu\n"])
        thread.start()
        thread.join()
        subprocess.run(["/bin/true"], close_fds=False, check=True)
        os.close(os.dup(file.fileno()))
        assert last_result(table)["status"] == "running"
        assert last_result(table)["pid"] == os.getpid()
        commit(table, "2,eu\n")
        file.write(b"3,eu\n")
    assert [row["id"] for row in rows(table)] == [0, 2, 1, 3]


def test_writes_out_of_order_and_truncation(table):
    with open(table / "commit/append", "w+b", buffering=0) as file:
        file.write(b"1,eu\n2,eu\n3,eu\n")
        os.pwrite(file.fileno(), b"7", 5)
        file.truncate(10)
        assert os.pread(file.fileno(), 99, 0) == b"1,eu\n7,eu\n"
    document = b'{"actions": [{"action": "append", "rows": [{"id": 8}]}]}'
    with open(table / "commit/x", "wb", buffering=0) as file:
        os.pwrite(file.fileno(), document[20:], 20)
        os.pwrite(file.fileno(), document[:20], 0)
    assert ids(table) == [0, 1, 7, 8]


def test_a_bad_row_fails_the_rest(table):
    fd = os.open(table / "commit/append", os.O_WRONLY | os.O_CREAT)
    os.write(fd, b"1,eu\n")
    for step in (
        lambda: os.write(fd, b"x,eu\n"),
        lambda: os.write(fd, b"2,eu\n"),
        lambda: os.close(fd),
    ):
        with pytest.raises(OSError) as caught:
            step()
        assert caught.value.errno == errno.EINVAL
    assert head(table) == 1


def test_a_new_table_refuses_plainly_bad_rows_in_the_write(lake):
    table = lake.new_table()
    for text in ('{"id": 1,,}', "id,region\n1,eu\n2,eu,3"):
        assert shell(f"echo '{text}' > commit/append", table, check=False).returncode != 0
    assert shell("echo id > commit/upsert", table, check=False).returncode != 0
    assert not (table / "current").exists()


def test_copying_tools_commit_once(table, tmp_path):
    need_program("rsync")
    need_program("busybox")
    for key in range(1, 10):
        (tmp_path / f"{key}.parquet").write_bytes(parquet_bytes([key]))
    done = shell(
        f"""set -e; cd {tmp_path}
        cp [12].parquet {table}/commit/
        cp -p 3.parquet {table}/commit/append
        mv 4.parquet {table}/commit/
        rsync -a 5.parquet {table}/commit/
        rsync -a 6.parquet {table}/commit/once/
        busybox cp -p 7.parquet {table}/commit/
        {{ head -c 10 8.parquet; tail -c +11 8.parquet >> /dev/stdout; }} > {table}/commit/append
        """
    )
    shutil.move(tmp_path / "9.parquet", table / "commit/9.parquet")
    assert done.stderr == ""
    assert (head(table), ids(table)) == (10, list(range(10)))


def test_duckdb_copies_to_commit(table):
    duckdb = pytest.importorskip("duckdb")
    for key, name in enumerate(["a.parquet", "a.parquet", "b.csv", "c.ndjson"], 1):
        duckdb.sql(f"copy (select {key}::bigint id, 'eu' region) to '{table}/commit/{name}'")
    duckdb.sql(f"copy (select 5::bigint id) to '{table}/commit/d.parquet' (use_tmp_file true)")
    assert (head(table), ids(table)) == (6, [0, 1, 2, 3, 4, 5])


def test_a_strangers_mv_leaves_an_open_transaction_alone(table, tmp_path):
    (tmp_path / "rows").write_text("2,eu\n")
    script = f"exec 3> commit/append; echo 1,eu >&3; mv {tmp_path}/rows commit/append; exec 3>&-"
    shell(script, table)
    assert ids(table) == [0, 1, 2]


def test_sigterm_commits_no_half_written_input(lake):
    mount = lake.mount()
    table = mount / "t"
    table.mkdir()
    create_orders(table)
    script = "exec 3> commit/append; echo 1,eu >&3; echo; read x"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["bash", "-c", script], cwd=table, **pipes) as writer:
        writer.stdout.readline()
        mount.process.send_signal(signal.SIGTERM)
        assert mount.process.wait(60) == 0

    table = lake.mount() / "t"
    assert head(table) == 1
    assert "the mount ended" in reason(kept(table)[0])


def can_unshare():
    if subprocess.run([need_program("unshare"), "-pf", "true"], capture_output=True).returncode:
        pytest.skip("cannot make a PID namespace")


def test_a_shell_in_a_container_of_the_daemons(table):
    can_unshare()
    script = "{ echo 1,eu; /bin/echo 2,eu; } > commit/append; readlink current"
    assert shell(f"unshare -pf sh -c '{script}'", table).stdout == "snapshots/2\n"
    assert ids(table) == [0, 1, 2]


@pytest.mark.parametrize("flags", ["-pf", "-pf --mount-proc --propagation unchanged"])
def test_a_daemon_in_a_pid_namespace_of_its_own(lake, mount, tmp_path, flags):
    """Requests carry no pid, so rows commit at the release, which readers wait for."""
    can_unshare()
    point = tmp_path / "inner"
    point.mkdir()
    count = scale(20, 500)
    script = f"""
        unshare {flags} --kill-child {BERGFS} -f {lake.source} {point} & daemon=$!
        trap 'cd /; fusermount3 -u {point}; wait $daemon' EXIT
        until [ -e {point}/.bergfs ]; do kill -0 $daemon || exit; sleep 0.01; done
        mkdir {point}/t && cd {point}/t || exit
        {{ echo id; echo 0; }} > commit/append
        for i in $(seq 2 {count}); do
            {{ echo $i; /bin/echo -$i; }} > commit/append
            [ "$(readlink current)" = snapshots/$i ] || exit
        done
        echo 1 > commit/append; echo 7 > commit/overwrite; cat current/rows.csv
        tail -n 1 commit/results"""
    (tmp_path / "script").write_text(script)
    outer = f"unshare -m --propagation private bash -c 'mount --make-shared /; . {tmp_path}/script'"
    *lines, result = shell(outer, env=mount.environment()).stdout.splitlines()
    assert lines == ["id", "7"]
    assert (json.loads(result)["pid"], json.loads(result)["snapshot-id"]) == (0, count + 2)


def test_a_child_is_found_after_the_pids_wrap_around(lake, mount, tmp_path):
    can_unshare()
    (tmp_path / "inner").mkdir()
    os.mkfifo(tmp_path / "gate")
    (tmp_path / "script").write_text(
        f"""set -e
        {BERGFS} -f {lake.source} inner &
        until [ -e inner/.bergfs ]; do kill -0 $!; sleep 0.01; done
        mkdir inner/t
        echo 20000 > /proc/sys/kernel/ns_last_pid
        exec 3> inner/t/commit/append
        echo id >&3
        echo 300 > /proc/sys/kernel/ns_last_pid
        (read x < gate; echo 1 >&3) &
        exec 3>&-
        echo > gate; wait $!
        cat inner/t/current/rows.csv
        fusermount3 -u inner; wait"""
    )
    done = shell("unshare -pf --mount-proc bash script", tmp_path, env=mount.environment())
    assert done.stdout == "id\n1\n"


def test_a_daemon_without_privileges_sees_its_users_writers():
    need_root()
    need_mount_table()
    need_program("setpriv")
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        shutil.copy(BERGFS, home)
        (home / "use").write_text(
            """./bergfs -f lake m &
            until [ -e m/.bergfs ]; do kill -0 $! || exit; sleep 0.01; done
            { echo id; /bin/echo 1; sleep 0.05; } > m/commit/append
            sh -c 'echo 2; kill -9 $$' > m/commit/append
            (echo 3; exit 3) > m/commit/append
            printf x | cat > m/commit/append || echo heard
            cat m/current/rows.csv m/commit/failed/*.error
            fusermount3 -u m; wait"""
        )
        (home / "script").write_text(
            """set -e
            mkdir lake m dev && chown 65534 . lake m
            mount -t tmpfs none dev && mknod -m 666 dev/fuse c 10 229
            mount --bind dev/fuse /dev/fuse
            setpriv --reuid=65534 --regid=65534 --clear-groups bash use"""
        )
        env = {"PATH": os.environ["PATH"], "HOME": name}
        # In a session of its own: a process of root's in the same one might hold the file unseen.
        lines = shell("setsid -w unshare -m bash script", home, env=env).stdout.splitlines()
    assert lines[:3] == ["heard", "id", "1"]
    assert "killed by signal 9" in lines[3]
    assert "exited with status 3" in lines[4]
