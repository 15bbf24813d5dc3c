"""Timing from a shell, the daemon's memory, scratch space, and the rows of the report."""

import os
import re
import shutil
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from harness.java import Java
from harness.machine import BERGFS
from harness.mounts import Mounter, detach, shell

RUNS = 5


def seconds(value):
    return f"{value:.2f} s" if value >= 1 else f"{value * 1000:.3g} ms"


def megabytes(value):
    return f"{value / 1e6:.{1 if value < 1e8 else 0}f} MB"


def row(work, ours, theirs, peer, unit=seconds, at_most=None, at_least=None):
    """A line of the report. With neither bound it is for information."""
    ratio, target, holds = ours / theirs, "", ""
    if at_most or at_least:
        target = f"at most {at_most}" if at_most else f"at least {at_least}"
        holds = "yes" if (ratio <= at_most if at_most else ratio >= at_least) else "**no**"
    return f"| {work} | {unit(ours)} | {peer} {unit(theirs)} | {ratio:.3g} | {target} | {holds} |"


def memory_row(work, size, limit):
    return row(work, size, limit, "limit", megabytes, at_most=1)


def timed(function):
    began = time.perf_counter()
    function()
    return time.perf_counter() - began


def medians(*measurements, runs=RUNS):
    """Takes turns, so that a slow moment of the machine hits each side alike."""
    samples = [[measure() for measure in measurements] for _ in range(runs)]
    return [median(column) for column in zip(*samples, strict=True)]


def shell_time(script, cwd=None, env=None):
    """How long a script takes, leaving out the start of the shell."""
    timing = f"began=$EPOCHREALTIME\n{{ {script}\n}} >/dev/null\necho $began $EPOCHREALTIME"
    began, ended = shell(f"set -e\n{timing}", cwd, env=env, timeout=1800).stdout.split()
    return float(ended) - float(began)


def shell_times(command, count, cwd):
    """How long each of `count` runs of a command takes; it can use $i."""
    loop = f"for ((i = 1; i <= {count}; i++)); do {command}; at+=($EPOCHREALTIME); done"
    output = shell(
        f"set -e; at=($EPOCHREALTIME); {loop}; echo ${{at[*]}}", cwd, timeout=1800
    ).stdout
    moments = [float(word) for word in output.split()]
    return [after - before for before, after in zip(moments, moments[1:], strict=False)]


def memory_of(mount, field="VmHWM"):
    """The daemon's peak resident memory, or another field of its status."""
    status = Path(f"/proc/{mount.pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+) kB", status)[1]) * 1024


class Bench(ExitStack):
    """The scratch directories, mounts and peers of one group; all end with it."""

    def __init__(self, directory):
        super().__init__()
        self.kept = Path(directory)
        self.kept.mkdir(parents=True, exist_ok=True)
        self.scratch = self.new_directory()
        self.mount = Mounter(self.scratch)
        self.callback(self.mount.close)

    def new_directory(self, parent=None):
        return Path(self.enter_context(tempfile.TemporaryDirectory(dir=parent or self.kept)))

    def generated(self, name, generate):
        """A path that `generate` fills the first time."""
        path, done = self.kept / name, self.kept / f"{name}.done"
        if not done.exists():
            shutil.rmtree(path, ignore_errors=True)
            generate(path)
            os.sync()
            done.touch()
        return path

    def java(self):
        return self.enter_context(Java(self.scratch, "-Xmx8g"))

    def fresh_mount_time(self, source, script, env=None):
        """Times `bergfs SOURCE DIR` and a script in DIR, with an empty cache."""
        point = self.new_directory()
        cache = {"XDG_CACHE_HOME": self.new_directory(), **(env or {})}
        try:
            return shell_time(
                f"{BERGFS} {source} {point}; cd {point}; {script}",
                env=self.mount.environment(cache),
            )
        finally:
            detach(point)
            time.sleep(0.2)  # for the daemon to exit

    def new_table(self, source, *options, env=None, first="id,note\n0,first\n"):
        mount = self.mount(source, *options, env=env)
        mount.table = mount / f"t{len(self.mount.mounts)}"
        mount.table.mkdir()
        (mount.table / "commit/first").write_text(first)
        return mount
