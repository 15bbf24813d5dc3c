"""What close() answers while there are processes that the daemon may not look into."""

import errno
import sys

import pytest

from harness.machine import BERGFS, need_fuse, need_program, need_root
from harness.mounts import shell

# The first process of a PID namespace. The daemon may not trace, so it sees into no process that
# has more capabilities than itself or has called hide(). All of them are in one session.
SCENE = """
import ctypes, os, pathlib, subprocess, sys, time
bergfs, scene = sys.argv[1:]
LAST_PID = pathlib.Path("/proc/sys/kernel/ns_last_pid")
PID_MAX = int(pathlib.Path("/proc/sys/kernel/pid_max").read_text())
PR_SET_DUMPABLE = 4

def hide():
    ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)

def fork(work):
    if not (pid := os.fork()):
        work()
        os._exit(0)
    return pid

def let_init(work):
    print(work, flush=True)
    input()

def close_answers(fd):
    try:
        os.close(fd)
    except OSError as error:
        return error.errno
    return 0

def hidden_holder(fd):
    hide()
    os.write(hidden[1], b".")
    os.read(gate[0], 1)
    os.write(fd, b"2\\n")
    os.close(fd)
    os.write(hidden[1], b".")

if os.getpid() == 1:
    unprivileged = ["setpriv", "--bounding-set=-sys_ptrace"]
    daemon = subprocess.Popen([*unprivileged, bergfs, "-f", "lake", "m"])
    while not os.path.exists("m/.bergfs"):
        assert daemon.poll() is None
        time.sleep(0.01)
    LAST_PID.write_text(str(PID_MAX - 200))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    writer = subprocess.Popen([*unprivileged, sys.executable, "-SI", *sys.argv], **pipes)
    for work in writer.stdout:
        subprocess.run(work, shell=True, check=True)
        print(file=writer.stdin, flush=True)
    subprocess.run(["fusermount3", "-u", "m"], check=True)
    sys.exit(writer.wait() or daemon.wait())

hidden, gate = os.pipe(), os.pipe()
pathlib.Path("m/commit/append").write_text("id\\n0\\n")
fd = os.open("m/commit/append", os.O_WRONLY | os.O_CREAT)
if scene.endswith("holds"):
    os.write(fd, b"1\\n")
    if scene == "child-holds":
        fork(lambda: hidden_holder(fd))
    else:
        os.waitpid(fork(lambda: fork(lambda: hidden_holder(fd))), 0)
    os.read(hidden[0], 1)
    os.close(fd)
    os.write(gate[1], b".")
    os.read(hidden[0], 1)
    answer = pathlib.Path("m/current/rows.csv").read_text().split()
else:
    os.write(fd, b"bad")
    if scene == "ids-pass-older":
        os.waitpid(fork(lambda: None), 0)
        let_init(f"echo {PID_MAX - 1} > {LAST_PID}; /bin/true")
    else:
        let_init("sleep 600 >/dev/null 2>&1 &")
    answer = close_answers(fd)
pathlib.Path("answer").write_text(repr(answer))
"""


def play(scene, directory, mount):
    need_root()
    need_fuse()
    need_program("setpriv")
    (directory / "scene.py").write_text(SCENE)
    command = f"unshare -pf --mount-proc --kill-child {sys.executable} -SI scene.py"
    shell(f"mkdir lake m && {command} {BERGFS} {scene}", directory, env=mount.environment())
    return (directory / "answer").read_text()


@pytest.mark.parametrize("scene", ["ids-pass-older", "orphan-starts"])
def test_one_that_cannot_have_inherited_the_file_changes_no_answer(scene, tmp_path, mount):
    assert play(scene, tmp_path, mount) == repr(errno.EINVAL)


@pytest.mark.parametrize("scene", ["child-holds", "orphan-holds"])
def test_one_that_has_inherited_the_file_is_waited_for(scene, tmp_path, mount):
    assert play(scene, tmp_path, mount) == repr(["id", "0", "1", "2"])
