"""Looking at a large table: its first rows, and what `du` and `ls -l` say."""

import os
import pty
import subprocess
import time

import duckdb
import pyarrow.parquet as pq

from bench.measure import medians, megabytes, row, shell_time, timed
from bench.tables import MIXED_ROWS, create_mixed
from harness.mounts import commit, shell


def fifty_million_rows(bench):
    def generate(path):
        path.mkdir()
        source = bench.scratch / "rows.parquet"
        duckdb.sql(f"copy ({MIXED_ROWS.format(count=50_000_000)}) to '{source}'")
        mount = bench.mount(path)
        (mount / "t").mkdir()
        commit(mount / "t", create_mixed(), "create")
        shell(f"cat {source} > t/commit/append", mount.path, timeout=900)
        mount.unmount()

    return bench.generated("fifty-million", generate) / "t"


def first_screen_time(command, cwd):
    """How long a program takes to put the first rows on a terminal."""
    keyboard, terminal = pty.openpty()
    env = {"PATH": os.environ["PATH"], "TERM": "vt100", "LESSHISTFILE": "-"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    began, screen = time.perf_counter(), b""
    with subprocess.Popen(["setsid", "--ctty", *command], cwd=cwd, env=env, **streams) as program:
        os.close(terminal)
        while screen.count(b"\n") < 10:
            screen += os.read(keyboard, 4096)
        spent = time.perf_counter() - began
        program.kill()
    os.close(keyboard)
    return spent


def head(bench):
    table = fifty_million_rows(bench)
    file = min(table.glob("data/*.parquet"))

    def on_new_mount(command):
        return lambda: shell_time(command, bench.mount(table) / "current")

    first, sample, theirs = medians(
        on_new_mount("head rows.csv"),
        on_new_mount("cat sample.csv"),
        lambda: timed(lambda: pq.ParquetFile(file).read_row_group(0)),
    )
    yield row("`head rows.csv`, 50 million rows", first, theirs, "PyArrow, one row group:")
    yield row("`cat sample.csv`", sample, theirs, "PyArrow, one row group:")
    for command in ("cat rows.csv | head", "grep -m1 eu rows.csv"):
        times = medians(on_new_mount(command), on_new_mount("head rows.csv"), runs=7)
        yield row(f"`{command}`".replace("|", "\\|"), *times, "`head`", at_most=1.5)

    def on_terminal(program):
        return lambda: first_screen_time([program, "rows.csv"], bench.mount(table) / "current")

    times = medians(on_terminal("less"), on_terminal("head"), runs=7)
    yield row("the first screen of `less rows.csv`", *times, "`head`", at_most=1.5)


def sizes(bench):
    def number(command, cwd):
        return int(shell(command, cwd, timeout=900).stdout.split()[0])

    table = fifty_million_rows(bench)
    shown = bench.mount(table).path
    used = number("du -sB1", shown), number("du -sB1", table)
    yield row("`du` of that table", *used, "as stored", megabytes, at_most=2)
    listed = number("ls -l rows.csv | awk '{ print $5 }'", shown / "current")
    true = number("wc -c rows.csv", shown / "current")
    yield row("its `rows.csv` in `ls -l`", listed, true, "in truth", megabytes, at_most=4)

    lake = bench.new_directory()
    table = bench.new_table(lake).table
    shell("for i in $(seq 999); do echo $i,x > commit/append; done", table)
    spent = shell_time("du -s", bench.mount(lake) / table.name)
    yield row("`du` of 1,000 snapshots with up to 1,000 files", spent, 10, "limit", at_most=1)
