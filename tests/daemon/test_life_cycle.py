"""Starting and stopping: the command line, the daemon, signals, and the ways to mount."""

import os
import re
import shutil
import signal
import socket
import tempfile
from pathlib import Path

import pytest

from harness.machine import (
    BERGFS,
    ROOT,
    need_fuse,
    need_mount_table,
    need_program,
    need_root,
    wait_until,
)
from harness.mounts import commit, detach, is_mounted, rows, shell

NOBODY = 65534
AS_NOBODY = f"setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups --inh-caps=-all"


@pytest.fixture
def run(mount, tmp_path):
    """Runs bergfs in a directory that has an empty `lake` and the mount point `m`."""
    need_fuse()
    for name in ["lake", "m"]:
        (tmp_path / name).mkdir(exist_ok=True)
    yield lambda words: shell(f"{BERGFS} {words}", tmp_path, check=False, env=mount.environment())
    if is_mounted(tmp_path / "m"):
        detach(tmp_path / "m")


def mount_line(path):
    with open("/proc/self/mounts") as mounts:
        [line] = [line.split() for line in mounts if line.split()[1] == str(path)]
    return line


def test_the_manual_has_every_option_of_the_help(run):
    assert re.fullmatch(r"bergfs \d+\.\d+\.\d+ \(libfuse 3\..*\)\n", run("--version").stdout)
    options = re.findall(r"^  ([a-z_]+)", run("--help").stdout, re.MULTILINE)
    assert {"snapshot", "journal", "umask"} < set(options)
    for page, pattern in [("mounting.md", "`{}[=`]"), ("bergfs.1", r"\.BI? {}\b")]:
        text = (ROOT / "docs" / page).read_text()
        assert [name for name in options if not re.search(pattern.format(name), text)] == []


@pytest.mark.parametrize(
    "words, cause",
    [
        ("lake", "expected a source and a mount point"),
        ("-x lake m", "unknown flag -x"),
        ("-o password=hunter2 lake m", "unknown option password\n"),
        ("-o journal=yes lake m", "journal takes no value"),
        ("-o refresh lake m", "refresh needs a value"),
        ("-o refresh=-1 lake m", "refresh=-1: expected seconds"),
        ("-o refresh=nan lake m", "expected seconds"),
        ("-o cache_size=99999999999T lake m", "expected a size"),
        ("-o ro,state_dir=~/state lake m", "write $HOME"),
        ("-o umask=8 lake m", "expected octal"),
        ("-o uid=root lake m", "expected a number"),
        ("-o at=soon lake m", "soon"),
        ("-o ref=a,snapshot=1 lake m", "only one of"),
        ("-o allow_prefix=data lake m", "expected an absolute path"),
        ("-o table=a.b lake m", "table=a.b"),
        ("nothing m", "nothing"),
        ("lake nothing", "cannot mount on nothing: No such file"),
        ("lake /dev/null", "not a directory"),
        ("lake /dev/fd/77", "/dev/fd/77"),
        ("m m", "would cover its source"),
        (". m", "lies inside the source"),
        ("-o cache_dir=m/cache lake m", "would cover its cache_dir"),
    ],
)
def test_a_mount_that_cannot_start_says_why(run, tmp_path, words, cause):
    done = run(words)
    assert done.returncode in (1, 2) and cause in done.stderr, done.stderr
    assert not is_mounted(tmp_path / "m")


def test_the_command_returns_once_the_mount_answers(run, tmp_path):
    (tmp_path / "a,b").mkdir()
    done = run(r"a,b m -o 'rw,noauto,nofail,_netdev,x-systemd.automount,noexec,state_dir=s\,t'")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    source, _, kind, options, *_ = mount_line(tmp_path / "m")
    assert (source, kind) == (str(tmp_path / "a,b"), "fuse.bergfs") and "noexec" in options
    commit(tmp_path / "m", [{"id": 1}])
    assert rows(tmp_path / "m") == [{"id": 1}]
    assert os.statvfs(tmp_path / "m").f_bavail > 0
    shell("fusermount3 -u m", tmp_path)


def test_fstab_mounts_it(run, mount, tmp_path):
    need_root()
    need_program("mount.fuse3")
    (tmp_path / "fstab").write_text(
        f"{tmp_path}/lake {tmp_path}/m fuse.bergfs noauto,ro,uid=7 0 0\n"
    )
    # mount(8) gives its helper no PATH, so the program has to be where `make install` puts it.
    script = f"""set -e
        mount -t tmpfs none /usr/local/bin && ln -s {BERGFS} /usr/local/bin/bergfs
        mount --fstab fstab {tmp_path}/m && trap 'umount m' EXIT
        stat -c %u m; findmnt -no FSTYPE m"""
    (tmp_path / "script").write_text(script)
    done = shell("unshare -m bash script", tmp_path, env=mount.environment())
    assert done.stdout.split() == ["7", "fuse.bergfs"]


def test_a_dead_mount_is_cleared(lake):
    commit(lake.new_table(), [{"id": 1}])
    [dead] = lake.mounter.mounts
    dead.process.kill()
    dead.process.wait()
    assert is_mounted(dead.path)
    shell(f"{BERGFS} {lake.path} {dead.path}", env=lake.mounter.environment())
    assert mount_line(dead.path) and rows(dead / "t") == [{"id": 1}]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_unmounts_and_commits_nothing_unfinished(lake, number):
    table = lake.new_table()
    [mount] = lake.mounter.mounts
    commit(table, [{"id": 1}])
    files = [
        os.open(table / "commit/append", os.O_WRONLY | os.O_CREAT),
        os.open(table / "current/rows.csv", os.O_RDONLY),
        os.open(table / "snapshots", os.O_RDONLY),
    ]
    os.write(files[0], b'{"id": 2}\n')
    mount.process.send_signal(number)
    assert mount.process.wait(60) == 0, mount.log()
    assert not is_mounted(mount.path)
    for file in files:
        os.closerange(file, file + 1)
    assert rows(lake.mount() / "t") == [{"id": 1}]


def test_sigterm_finishes_a_commit_under_way(proxy, proxied_lake):
    table = proxied_lake.new_table()
    [mount] = proxied_lake.mounter.mounts
    commit(table, [{"id": 1}])

    def stop_the_daemon(_):
        mount.process.terminate()
        wait_until(lambda: "stopping" in mount.log(), "the daemon to hear")

    rule = proxy.inject(stop_the_daemon, lambda r: r.method == "PUT" and r.path.endswith(".avro"))
    shell("""echo '{"actions": [{"action": "append", "rows": [{"id": 2}]}]}' > commit/a""", table)
    assert rule.fired and mount.process.wait(60) == 0
    assert rows(proxied_lake.mount() / "t") == [{"id": 1}, {"id": 2}]


def test_a_daemon_logs_to_syslog(run, mount, tmp_path):
    need_root()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as log:
        log.bind(str(tmp_path / "log"))
        log.settimeout(30)
        script = f"""set -e
            mkdir dev && mount -t tmpfs none dev && cp -a /dev/null /dev/fuse dev
            ln -s $PWD/log dev/log && mount --move dev /dev
            {BERGFS} lake m
            ! touch m/x; umount m"""
        (tmp_path / "script").write_text(script)
        shell("unshare -m bash script", tmp_path, env=mount.environment())
        assert re.search(rb"bergfs\[\d+\]: /x: .*commit/", log.recv(4096))


# Each mounts `lake` on `m`, as a plain user, and runs ./use.
PLAIN_MOUNTS = {
    "fusermount3": f"{AS_NOBODY} sh -ec './bergfs lake m; sh use; fusermount3 -u m'",
    "user namespace": f"{AS_NOBODY} unshare -Urm sh -ec './bergfs lake m; sh use; umount m'",
    "descriptor": f"""exec 3<> /dev/fuse
        mount -i -t fuse.bergfs -o fd=3,rootmode=40000,user_id={NOBODY},group_id={NOBODY} lake m
        {AS_NOBODY} --bounding-set=-all --no-new-privs ./bergfs lake /dev/fd/3
        exec 3>&-
        {AS_NOBODY} sh use; umount m""",
}


@pytest.mark.parametrize("way", PLAIN_MOUNTS)
def test_a_plain_user_mounts(way):
    need_root()
    need_fuse()
    need_program("setpriv")
    if way == "fusermount3":
        need_mount_table()
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        shutil.copy(BERGFS, home / "bergfs")
        (home / "use").write_text(
            "set -e; printf 'id\\n1\\n' > m/commit/append; echo 2 > m/commit/append\n"
            "cat m/current/rows.csv\n"
        )
        # The machine's own device may be closed to users, so this namespace gets one that is not.
        (home / "script").write_text(
            f"""set -e
            mkdir lake m dev && chown {NOBODY}:{NOBODY} . lake m
            mount -t tmpfs none dev && mknod -m 666 dev/fuse c 10 229
            mount --bind dev/fuse /dev/fuse
            {PLAIN_MOUNTS[way]}"""
        )
        env = {"PATH": os.environ["PATH"], "HOME": name}
        assert shell("unshare -m bash script", home, env=env).stdout == "id\n1\n2\n"
        assert (home / "lake/metadata").stat().st_uid == NOBODY
