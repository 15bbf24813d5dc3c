"""Ordinary programs get every row of files whose size is not known until they are rendered."""

import errno
import hashlib
import mmap
import os
import random
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness.lakes import LocalLake
from harness.machine import need_program, scale, wait_until
from harness.mounts import Mounter, commit, json_lines, shell
from harness.views import NEVER_WAITING

MIB = 1024 * 1024


@pytest.fixture(scope="module")
def big(tmp_path_factory, java):
    """A table of two files of over 1 MiB each, one of them with deletes, and its rows as CSV."""
    directory = tmp_path_factory.mktemp("readers")
    per_file, noise = scale(40_000, 1_000_000), random.Random(3)
    lines = [f"{n},x{noise.randbytes(32).hex()}\n" for n in range(2 * per_file)]
    mounter = Mounter(directory)
    lake = LocalLake(mounter, directory / "lake")
    table = lake.new_table()
    for part in [lines[:per_file], lines[per_file:]]:
        commit(table, "id,text\n" + "".join(part))
    [first] = json_lines(table / "snapshots/1/files.jsonl")
    mounter.close()
    assert first["file-size"] > MIB

    deleted = set(range(0, per_file, 1000))
    java(
        "delete-positions", lake.path / "t", positions=[[first["path"], n] for n in sorted(deleted)]
    )
    kept = [n for n in range(len(lines)) if n not in deleted]
    csv = directory / "expected.csv"
    csv.write_text("id,text\n" + "".join(lines[n] for n in kept))
    return SimpleNamespace(source=lake.path / "t", csv=csv, totals=(len(kept), sum(kept)))


def totals_of_parquet(directory):
    ids = pytest.importorskip("pyarrow.parquet").read_table(directory)["id"].to_pylist()
    return len(ids), sum(ids)


# Each leaves the file in $OUT/rows.csv, and those of data/ in $OUT/data.
COPIES = {
    "cat": "for f in rows.csv data/*; do cat $f > $OUT/$f; done",
    "busybox cat": "for f in rows.csv data/*; do busybox cat $f > $OUT/$f; done",
    "busybox cat to a pipe": "for f in rows.csv data/*; do busybox cat $f | cat > $OUT/$f; done",
    "tail": "for f in rows.csv data/*; do tail -c 1000000000 $f > $OUT/$f; done",
    "dd": "for f in rows.csv data/*; do dd bs=70001 if=$f of=$OUT/$f; done",
    "cp": "cp -r rows.csv data $OUT",
    "busybox cp": "busybox cp -r rows.csv data $OUT",
    "bash redirection": 'echo "$(< rows.csv)" > $OUT/rows.csv; cp -a data $OUT',
    "rsync": "rsync -r rows.csv data $OUT",
    "tar": "set -o pipefail; tar -c rows.csv data | tar -xC $OUT",
    "tar --sparse": "set -o pipefail; tar -cS rows.csv data | tar -xC $OUT",
    "busybox tar": "set -o pipefail; busybox tar -c rows.csv data | tar -xC $OUT",
}


@pytest.mark.parametrize("program", COPIES)
def test_copies_are_whole(big, mount, tmp_path, program):
    need_program(program.split()[0])
    out = tmp_path / "out"
    (out / "data").mkdir(parents=True)
    shell(f"set -e; OUT={out}; {COPIES[program]}", mount(big.source) / "current")
    assert (out / "rows.csv").read_bytes() == big.csv.read_bytes()
    assert totals_of_parquet(out / "data") == big.totals


@pytest.mark.parametrize(
    "command",
    [
        *["wc -c <", "wc -l <", "tail -n 3", "tac", "head -n -2", "head -c -9", "sort", "less"],
        *["grep 00", "sed -n '$p'", "awk 'END { print }'", "cut -c 3", "jq -R length"],
        *["busybox tail -n 3", "busybox wc -c <", "split -n 2/3"],
    ],
)
def test_filters_see_the_same_as_in_a_plain_file(big, mount, command):
    done = shell(f"{command} {mount(big.source) / 'current/rows.csv'} | sha256sum")
    assert done.stdout == shell(f"{command} {big.csv} | sha256sum").stdout


@pytest.mark.parametrize("command", ["diff", "cmp -s", "diff -q"])
def test_comparing_finds_no_difference(big, mount, command):
    shell(f"{command} {mount(big.source) / 'current/rows.csv'} {big.csv}")


def test_read_ahead_past_the_end_adds_no_bytes(big, mount):
    """sendfile never asks for the size, so only a short read tells it where the file ends."""
    expected = shell(f"cksum < {big.csv}").stdout
    for _ in range(scale(3, 10)):
        fresh = mount(big.source)
        assert shell("busybox cat current/rows.csv | cksum", fresh.path).stdout == expected
        fresh.unmount()


def read_with_duckdb(path):
    duckdb = pytest.importorskip("duckdb")
    return duckdb.connect().sql(f"select count(*), sum(id) from '{path}'").fetchall()[0]


def read_with_polars(path):
    polars = pytest.importorskip("polars")
    scans = {".csv": polars.scan_csv, ".jsonl": polars.scan_ndjson, ".parquet": polars.scan_parquet}
    ids = scans[path.suffix](path).collect()["id"]
    return len(ids), ids.sum()


def read_with_pyarrow(path):
    dataset = pytest.importorskip("pyarrow.dataset")
    kind = {".csv": "csv", ".jsonl": "json", ".parquet": "parquet"}[path.suffix]
    source = path.parent if kind == "parquet" else path
    ids = dataset.dataset(source, format=kind).to_table()["id"].to_pylist()
    return len(ids), sum(ids)


@pytest.mark.parametrize("options", [[], ["cache_size=0"]], ids=["cached", "no room"])
@pytest.mark.parametrize("read", [read_with_duckdb, read_with_polars, read_with_pyarrow])
def test_libraries_get_every_row(big, mount, read, options):
    current = mount(big.source, *options) / "current"
    for name in ["rows.csv", "rows.jsonl", "data/*.parquet"]:
        assert read(current / name) == big.totals, name


def test_sizes_are_generous_until_they_are_true(big, mount):
    fresh, size = mount(big.source, NEVER_WAITING), big.csv.stat().st_size
    path = fresh / "current/rows.csv"
    assert path.stat().st_size > size
    estimates = {file: file.stat().st_size for file in (fresh / "current/data").iterdir()}
    assert fresh.metric("renders_total") == 0
    with open(path, "rb", buffering=0) as file:
        assert os.fstat(file.fileno()).st_size > size
        assert shell(f"stat -c %s {path}").stdout == f"{size}\n"
    assert path.stat().st_size == size
    assert path.read_bytes() == big.csv.read_bytes()
    assert fresh.metric("renders_total") == 1
    true_sizes = {file: len(file.read_bytes()) for file in estimates}
    assert sorted(estimates[file] > true_sizes[file] for file in estimates) == [False, True]
    assert true_sizes == {file: file.stat().st_size for file in estimates}

    exact = mount(big.source, "exact_sizes") / "current"
    assert (exact / "rows.csv").stat().st_size == size
    assert {f.stat().st_size for f in (exact / "data").iterdir()} == set(true_sizes.values())


def test_diff_can_allocate_the_size_of_many_short_rows(lake, tmp_path):
    content = "id,note\n" + "".join(f"{n},note {n * 7919}\n" for n in range(1_000_000))
    commit(lake.new_table(), content)
    (tmp_path / "rows.csv").write_text(content)
    shell(f"ulimit -v 500000; diff t/current/rows.csv {tmp_path}/rows.csv", lake.mount().path)


def test_head_stops_the_rendering(big, mount):
    fresh = mount(big.source)
    assert shell("head -n 2 current/rows.csv", fresh.path).stdout.startswith("id,text\n1,x")
    wait_until(lambda: fresh.metric("open_files") == 0, "the release")
    assert 0 < fresh.metric("rendered_bytes") < 4 * MIB < big.csv.stat().st_size
    assert fresh.metric("render_cache_bytes") == 0


def test_the_cache_evicts_and_renders_again(big, mount):
    size = big.csv.stat().st_size
    fresh = mount(big.source, f"cache_size={3 * size}")  # half of it is for rendered files
    for name in ["current/rows.csv", "snapshots/2/rows.csv", "current/rows.csv"]:
        with open(fresh / name, "rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            content = file.read()
        wait_until(lambda: fresh.metric("open_files") == 0, "the release")
        assert fresh.metric("render_cache_bytes") == len(content)
    assert content == big.csv.read_bytes()
    assert fresh.metric("renders_total") == 3


@pytest.mark.parametrize("cache_size", ["0", "10M"])
def test_with_no_room_any_range_can_be_read(lake, cache_size):
    """The file is larger than the window in memory, and than its own estimate."""
    text = ("text\n" + "".join(f"{'abc'[n % 3] * 9999}\n" for n in range(4000))).encode()
    commit(lake.new_table(), text)
    path = lake.mount(f"cache_size={cache_size}") / "t/current/rows.csv"
    assert shell(f"busybox cat {path} | sha256sum").stdout[:64] == hashlib.sha256(text).hexdigest()
    places = random.Random(1)
    with open(path, "rb", buffering=0) as file:
        assert os.fstat(file.fileno()).st_size == len(text)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        for offset in [len(text) - 5, 5 * MIB - 7, *places.choices(range(len(text)), k=6), 0]:
            assert os.pread(file.fileno(), 20_000, offset) == text[offset : offset + 20_000]


def test_a_failure_half_way_is_an_error_and_not_an_end(big, mount, tmp_path):
    source = shutil.copytree(big.source, tmp_path / "t")
    fresh = mount(source)
    [added] = json_lines(fresh / "snapshots/2/changes.jsonl")
    [stored] = source.rglob(Path(added["path"]).name)
    hidden = stored.rename(tmp_path / "hidden")

    for program in ["cat", "busybox cat", "wc -l", "tail -n 1", "dd status=none <"]:
        done = shell(f"{program} current/rows.csv > /dev/null", fresh.path, check=False)
        assert done.returncode != 0 and os.strerror(errno.EIO) in done.stderr, program
    assert stored.name in fresh.errors()
    hidden.rename(stored)
    assert (fresh / "current/rows.csv").read_bytes() == big.csv.read_bytes()


def test_csv_guard_changes_only_csv(lake):
    commit(lake.new_table(), [{"text": "=1+1", "n": -1}])
    guarded = lake.mount("csv_guard") / "t/current"
    assert (guarded / "rows.csv").read_text() == "text,n\n'=1+1,-1\n"
    assert json_lines(guarded / "rows.jsonl") == [{"text": "=1+1", "n": -1}]


def test_a_large_stored_file_streams_whole(lake):
    noise = random.Random(1)
    commit(lake.new_table(), [{"text": noise.randbytes(50_000).hex()} for _ in range(400)])
    [stored] = lake.path.glob("t/data/*.parquet")
    shown = lake.mount("no_passthrough") / "t/current/data" / stored.name
    assert shown.stat().st_blksize == MIB
    shell(f"cat {shown} | cmp - {stored} && cmp {shown} {stored}")


@pytest.mark.parametrize("options", [[], ["no_passthrough"]], ids=["direct", "by the daemon"])
def test_a_stored_file_reads_the_same_through_every_handle(big, mount, options):
    fresh = mount(big.source, *options)
    [added] = json_lines(fresh / "snapshots/2/changes.jsonl")
    [stored] = big.source.rglob(Path(added["path"]).name)
    for _ in range(2):
        with (
            open(fresh / "snapshots/2/data" / stored.name, "rb") as first,
            open(fresh / "current/data" / stored.name, "rb") as second,
            mmap.mmap(second.fileno(), 0, prot=mmap.PROT_READ) as mapped,
        ):
            assert first.read() == second.read() == mapped[:] == stored.read_bytes()
    assert fresh.metric("renders_total") == 1, "only changes.jsonl"
    assert fresh.metric("passthrough_opens") in ([0] if options else [0, 4])
