"""Real mounts, and reading and writing through them."""

import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

from harness.machine import BERGFS, need_fuse, need_root, wait_until


class MountError(Exception):
    """The daemon refused to mount; the text is what it printed."""


def is_mounted(path):
    with open("/proc/self/mountinfo") as mounts:
        return any(line.split()[4] == str(path) for line in mounts)


def detach(path):
    subprocess.run(["fusermount3", "-uzq", path], check=False)


class Mount:
    """One daemon in the foreground. `mount / "a/b"` is a path inside it."""

    def __init__(self, source, path, options, env, prefix=()):
        need_fuse()
        self.path = Path(path)
        self.path.mkdir(exist_ok=True)
        self.log_path = self.path.with_suffix(".log")
        command = [BERGFS, "-f", *(f"-o{option}" for option in options), source, self.path]
        with open(self.log_path, "w") as log:
            self.process = subprocess.Popen(
                [*prefix, *command], env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self.pid = self.process.pid
        wait_until(lambda: self.process.poll() is not None or is_mounted(self.path), "the mount")
        if self.process.poll() is not None:
            detach(self.path)
            assert "Sanitizer" not in self.log(), self.log()
            raise MountError(self.log())
        with contextlib.suppress(OSError):
            os.statvfs(self.path)  # a mount is listed before its daemon has answered the kernel

    def __truediv__(self, name):
        return self.path / name

    def log(self):
        return self.log_path.read_text(errors="replace")

    def errors(self):
        return (self / ".bergfs/errors").read_text(errors="replace")

    def metrics(self):
        lines = (self / ".bergfs/metrics").read_text().splitlines()
        pairs = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {series: int(value) for series, value in pairs}

    def metric(self, *words):
        """The sum of the series whose names hold all the words."""
        return sum(n for name, n in self.metrics().items() if all(w in name for w in words))

    def unmount(self):
        """Ends the daemon, which must exit cleanly: sanitizers report through its status."""
        if self.process.returncode is not None:
            return
        if subprocess.run(["fusermount3", "-uq", self.path], check=False).returncode != 0:
            self.process.send_signal(signal.SIGTERM)
        try:
            status = self.process.wait(90)
        finally:
            self.kill()
        assert status == 0, f"bergfs exited with {status}:\n{self.log()[-8000:]}"

    def kill(self):
        """kill -9, then clears the dead mount."""
        self.process.kill()
        self.process.wait()
        if is_mounted(self.path):
            detach(self.path)


class Mounter:
    """Makes the mounts of one test. They share a home, so state and cache survive a remount."""

    def __init__(self, directory):
        self.directory = Path(directory)
        self.home = self.directory / "home"
        self.home.mkdir(parents=True, exist_ok=True)
        self.mounts = []

    def environment(self, extra=None):
        """The daemon's environment; None in `extra` removes a variable."""
        env = {
            **os.environ,
            "HOME": self.home,
            "XDG_STATE_HOME": self.home / "state",
            "XDG_CACHE_HOME": self.home / "cache",
            **(extra or {}),
        }
        return {name: str(value) for name, value in env.items() if value is not None}

    def __call__(self, source, *options, env=None, prefix=()):
        path = self.directory / f"mnt{len(self.mounts)}"
        self.mounts.append(Mount(source, path, options, self.environment(env), prefix))
        return self.mounts[-1]

    def close(self):
        try:
            for mount in reversed(self.mounts):
                mount.unmount()
        finally:
            for mount in self.mounts:
                mount.kill()


def mount_unseeing(lake, *options):
    """A mount whose daemon has a PID namespace of its own, so it sees none of its callers."""
    need_root()
    env = {**lake.env, "LSAN_OPTIONS": "detect_leaks=0"}  # which needs its own /proc
    return lake.mounter(lake.source, *options, env=env, prefix=["unshare", "-pf", "--kill-child"])


def shell(script, cwd=None, program="bash", check=True, env=None, timeout=120):
    """Runs a script in a real shell: "bash", "dash", "zsh" or "busybox"."""
    command = ["busybox", "sh"] if program == "busybox" else [program]
    done = subprocess.run(
        [*command, "-c", script],
        cwd=cwd,
        env=env,
        timeout=timeout,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert not check or done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
    return done


def json_lines(path):
    return [json.loads(line) for line in Path(path).read_bytes().split(b"\n") if line]


def results(table):
    return json_lines(table / "commit/results")


def commit(table, content, name="append"):
    """Writes text, bytes or a list of rows under commit/. An OSError carries the reason."""
    if isinstance(content, list):
        content = "".join(json.dumps(row) + "\n" for row in content)
    try:
        with open(table / "commit" / name, "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
    except OSError as error:
        try:
            reason = results(table)[-1]["error"]
        except (OSError, LookupError):
            raise error from None
        raise OSError(error.errno, reason) from None


def send(table, options, name, content):
    """As `commit`, to commit,OPTIONS/. Returns its line of `results`."""
    commit(table, content, f"../commit,{options}/{name}")
    return results(table)[-1]


def act(table, *actions, **keys):
    """Commits an action document; `expect_snapshot=1` is its "expect-snapshot"."""
    document = {key.replace("_", "-"): value for key, value in keys.items()}
    commit(table, json.dumps({**document, "actions": list(actions)}) + "\n", "actions.json")


def rows(table, where="current"):
    return json_lines(table / where / "rows.jsonl")


def head(table):
    """The id of the current snapshot."""
    return int(os.readlink(table / "current").split("/")[-1].split("@")[0])


def snapshot_ids(table):
    return [int(name) for name in os.listdir(table / "snapshots")]
