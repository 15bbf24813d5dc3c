"""bergfs-commit, and the ids that `ls once/` shows."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.actions import publishes
from harness.machine import BERGFS, ROOT, scale, wait_until
from harness.mounts import act, commit, head, mount_unseeing, results, rows, shell
from harness.terminals import Terminal

PROGRAM = BERGFS.with_name("bergfs-commit")
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.fixture(params=["own", "other"])
def mounter(request):
    """Mounts so that the daemon can see its callers, or from a PID namespace where it cannot."""
    if request.param == "own":
        return lambda lake, *options: lake.mount(*options)
    return mount_unseeing


def run(*arguments, text=""):
    done = subprocess.run(
        [PROGRAM, *arguments], input=text, capture_output=True, text=True, timeout=100
    )
    done.line = json.loads(done.stdout) if done.stdout else None
    return done


def start(*arguments):
    return subprocess.Popen([PROGRAM, *arguments], text=True, **PIPES)


def new_table(mount, name="t"):
    table = mount / name
    table.mkdir()
    assert run(table, "append", text="id,s\n1,a\n").returncode == 0
    return table


def ids(table):
    return sorted(row["id"] for row in rows(table))


def send_and_wait(process, table, text):
    """Until the daemon has begun its transaction."""
    process.stdin.write(text)
    process.stdin.flush()
    wait_until(lambda: results(table)[-1]["status"] == "running", "the transaction")


@pytest.mark.parametrize("options", [(), ("journal",)])
def test_success_is_0_and_prints_the_line(lake, mounter, options):
    table = new_table(mounter(lake, *options))
    done = run("-o", "message=a/b", "-o", "id=x", table, "append", "--", "echo", "2,b")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.line == results(table)[-1]
    assert done.line["status"] == ("journaled" if options else "committed")
    assert done.line["options"] == {"message": "a/b", "id": "x"}
    again = run(table, "once/x", text="2,b\n")
    assert (again.returncode, again.line["status"], ids(table)) == (0, "duplicate", [1, 2])


def test_a_refusal_is_1_and_changes_nothing(lake, mounter, tmp_path):
    table = new_table(mounter(lake))
    truncate = json.dumps({"actions": [{"action": "truncate"}]})
    (tmp_path / "good").write_text("id,s\n5,e\n")
    (tmp_path / "bad").write_text("id,s\nsix,f\n")
    for arguments, text, cause in [
        (["append"], "five,x\n", '"five"'),
        (["append"], "five,x", '"five"'),
        (["overwrite"], "", "the input is empty"),
        (["overwrite", "--", "sh", "-c", "echo id,s; exit 3"], "", "sh exited with status 3"),
        (["overwrite", "--", "sh", "-c", "echo id,s; kill -9 $$"], "", "killed by signal 9"),
        (["overwrite", "--", "no-such-program"], "", "cannot run no-such-program"),
        (["fix", "--", "sh", "-c", f"echo '{truncate}'; false"], "", "status 1"),
        (["rollback", "--", "sh", "-c", "echo 1; false"], "", "status 1"),
        (["overwrite", tmp_path / "good", tmp_path / "missing"], "", "missing: No such file"),
        (["overwrite", tmp_path / "good", tmp_path / "bad"], "", '"six"'),
        (["results"], "2,b\n", "names no transaction"),
        ([".staged"], "2,b\n", "names no transaction"),
    ]:
        done = run(table, *arguments, text=text)
        assert (done.returncode, done.line["status"]) == (1, "failed"), arguments
        assert cause in done.line["error"] and done.stderr.count(cause) == 1, done.stderr
    assert "unknown option" in run("-o", "colour", table, "append", text="2,b\n").stderr
    assert (head(table), ids(table)) == (1, [1])

    (tmp_path / "commit").mkdir()
    assert run(tmp_path, "append", text="2,b\n").returncode == 1
    assert not os.listdir(tmp_path / "commit")


def test_wrong_usage_is_2():
    for arguments in ["", "t", "-x t append", "-o", "t append --", "t append a -- b", "t -- a"]:
        done = run(*arguments.split())
        assert (done.returncode, done.stdout) == (2, "") and "--help" in done.stderr, arguments


def test_a_conflict_is_3(lake, mounter):
    table = new_table(mounter(lake))
    slow = start(table, "overwrite")
    send_and_wait(slow, table, "id,s\n")
    wait_until(lambda: "pipe" in open(f"/proc/{slow.pid}/wchan").read(), "its read")
    commit(table, "2,b\n")
    assert ids(table) == [1, 2]
    slow.communicate("9,z\n")
    assert slow.returncode == 3
    assert run("-o", "expect-snapshot=1", table, "append", text="3,c\n").returncode == 3
    assert ids(table) == [1, 2]


def test_a_killed_client_commits_nothing(lake, mounter):
    table = new_table(mounter(lake))
    client = start(table, "overwrite")
    send_and_wait(client, table, "id,s\n7,g\n")
    client.kill()
    client.communicate()
    wait_until(lambda: results(table)[-1]["status"] == "failed", "the verdict")
    assert ids(table) == [1] and not os.listdir(table / "commit/failed")


def test_files_of_any_format_make_one_snapshot(lake, tmp_path):
    table = new_table(lake.mount())
    (tmp_path / "a.csv").write_text("s,id\nb,2")
    (tmp_path / "empty").touch()
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    pq.write_table(pa.table({"id": [3], "s": ["c"]}), tmp_path / "c.parquet")
    files = [tmp_path / name for name in ("a.csv", "empty", "c.parquet")]
    assert run(table, "overwrite", *files, "-", text='{"id": 4}').returncode == 0
    assert (head(table), ids(table)) == (2, [2, 3, 4])
    delete = json.dumps({"actions": [{"action": "delete", "where": "id = 3"}]})
    assert run(table, "fix", text=delete + "\n").returncode == 0 and ids(table) == [2, 4]
    assert run(table, "rollback", text="1\n").returncode == 0 and ids(table) == [1]


def test_a_terminal_gets_progress_and_the_cause_once(lake):
    table = new_table(lake.mount())
    with Terminal() as terminal:
        shown = terminal.run(f"echo five,x | {PROGRAM} . append > /dev/null", table)
        assert shown.count("five") == 1 and "bergfs-commit: " in shown
        client = subprocess.Popen(
            [PROGRAM, table, "append"], **{**PIPES, "stderr": terminal.slave}, text=True
        )
        send_and_wait(client, table, "2,b\n")
        wait_until(lambda: "MB sent" in terminal.shown(), "progress")
        client.communicate()
    assert client.returncode == 0


@pytest.mark.parametrize("options", [(), ("-o", "every=3600")])
def test_an_unknown_outcome_is_4(proxied_lake, proxy, mounter, options):
    table = new_table(mounter(proxied_lake, "commit_timeout=1"))
    lost = proxy.inject("lost", when=publishes)
    proxy.inject("reset", when=lambda _: lost.fired, times=float("inf"))
    done = run(*options, table, "append", text="2,b\n")
    assert (done.returncode, done.line["status"]) == (4, "unknown")
    proxy.clear()
    wait_until(lambda: results(table)[-1]["status"] == "committed", "the outcome")
    assert [line["status"] for line in results(table)] == ["committed"] * 2


def test_a_stalled_table_holds_up_no_other_and_a_crash_is_4(proxied_lake, proxy):
    mount = proxied_lake.mount()
    stalled, other = new_table(mount, "stalled"), new_table(mount, "other")
    stall = proxy.inject("stall", when=lambda r: publishes(r) and "/stalled/" in r.path)
    client = start(stalled, "append", "--", "echo", "2,b")
    wait_until(lambda: stall.fired, "the stall")
    assert run(other, "append", text="2,b\n").returncode == 0
    assert run(other, "overwrite", text="3,c\n").returncode == 0 and client.poll() is None
    mount.kill()
    assert "unknown" in client.communicate()[1] and client.returncode == 4


def test_many_at_once_share_metadata_writes(proxied_lake, proxy):
    table, count = new_table(proxied_lake.mount()), 100
    proxy.latency = 0.03
    clients = [start(table, "append") for _ in range(count)]
    wait_until(lambda: len(results(table)) == count + 1, "all to begin")
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(lambda i: clients[i].communicate(f"{i + 2},x\n"), range(count)))
    proxy.latency = 0
    assert [client.returncode for client in clients] == [0] * count
    assert ids(table) == list(range(1, count + 2))
    version = int(proxied_lake.metadata_file().rsplit("/v", 1)[1].split(".")[0])
    assert version <= count / scale(3, 5)


def test_completion_offers_the_options_that_there_are(lake):
    refusal = run("-o", "x", new_table(lake.mount()), "append").line["error"]
    known = set(refusal.split("the options are ")[1].split(", "))
    complete = ". contrib/completion/bergfs-commit; COMP_WORDS=(x {}); COMP_CWORD=2; "
    complete += "_bergfs_commit x '{}' {}; echo ${{COMPREPLY[*]}}"
    offered = shell(complete.format("-o", "", "-o"), ROOT).stdout.split()
    assert {name.rstrip("=") for name in offered} >= known
    assert shell(complete.format("t ov", "ov", "t"), ROOT).stdout == "overwrite\n"


@pytest.mark.parametrize("options", [(), ("journal",)])
def test_once_lists_the_ids_that_are_taken(lake, options):
    table = new_table(lake.mount(*options))
    shell("echo 2,b > commit/once/b.csv; echo 3,c > commit,id=c/append", table)
    assert shell("ls commit/once", table).stdout.split() == ["b.csv", "c"]
    assert shell("ls -l commit/once; grep -r x commit/once || [ $? = 1 ]", table).stderr == ""
    shell("set -C; echo 2,b > commit/once/b.csv; ! test -e commit/once/c", table)
    assert results(table)[-1]["status"] == "duplicate"
    assert "c" in os.listdir(table / "commit/once")
    commit(table, "3,c\n", "once/c")
    assert results(table)[-1]["status"] == "duplicate"
    act(table, {"action": "rollback", "snapshot": 1})
    assert os.listdir(table / "commit/once") == []
