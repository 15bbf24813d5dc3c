"""Disk faults under a real daemon, by way of interpose.c."""

import ctypes
import mmap
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

MODES = {"error": 1, "short": 2, "full": 3, "lost": 4, "kill": 5, "hang": 6, "slow": 7, "coarse": 8}
MODE, NTH, SEEN, HITS = range(4)


def build_interposer(directory):
    library = Path(directory) / "interpose.so"
    source = Path(__file__).with_name("interpose.c")
    flags = "-std=c11 -D_GNU_SOURCE -U_FORTIFY_SOURCE -O1 -Wall -Wextra -Werror -shared -fPIC"
    subprocess.run(["cc", *flags.split(), "-o", library, source, "-ldl"], check=True)
    return library


class FaultyDisk:
    """Mount with `env`; then the daemon's calls on paths under `root` can be failed or traced."""

    def __init__(self, library, root, traced=False):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)
        control_path = self.root.parent / f".{self.root.name}.control"
        control_path.write_bytes(bytes(32))
        with open(control_path, "r+b") as file:
            self.control = (ctypes.c_int64 * 4).from_buffer(mmap.mmap(file.fileno(), 32))
        self.env = {
            "LD_PRELOAD": library,
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
            "FAULT_ROOT": f"{self.root}/",
            "FAULT_CONTROL": control_path,
        }
        if traced:
            self.trace_path = self.root.parent / f".{self.root.name}.trace"
            self.trace_path.write_bytes(b"")
            self.env["FAULT_TRACE"] = self.trace_path

    @contextmanager
    def failing(self, mode, nth=1):
        """
        "error" fails the nth call, "short" halves the nth write, "full" gives ENOSPC from the nth
        on, "lost" makes the nth but reports EIO, "kill" kills the daemon before it, and "hang"
        stalls calls until the block ends. Only "error" and "hang" count reads. "slow" adds `nth`
        milliseconds to each sync, and "coarse" takes direct writes only in blocks of `nth` bytes.
        """
        self.control[:] = [0, nth, 0, 0]
        self.control[MODE] = MODES[mode]
        try:
            yield
        finally:
            self.control[MODE] = 0

    @property
    def calls(self):
        """How many calls the last `failing` block counted."""
        return self.control[SEEN]

    @property
    def hits(self):
        return self.control[HITS]

    def note(self, text):
        """Puts a note of the test's into the trace."""
        with open(self.trace_path, "a") as trace:
            trace.write(f"note\t\t{text}\t0\n")

    def trace(self):
        """Gives (operation, path, detail, bytes), in the order in which they took effect."""
        with open(self.trace_path, "rb") as trace:
            while line := trace.readline():
                operation, path, detail, size = line.decode().split("\t")
                yield operation, path, detail, trace.read(int(size))
