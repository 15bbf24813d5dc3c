"""Many writers, on more than one mount."""

import errno
import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.machine import scale, wait_until
from harness.mounts import commit, head, json_lines, results, shell, snapshot_ids
from harness.orders import ids, last_result, make_orders, parquet_bytes


def in_parallel(calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: shell(*call, check=False, timeout=600), calls))


@pytest.fixture
def tables(lake):
    """One table through two mounts."""
    return [make_orders(lake, "refresh=0"), lake.mount("refresh=0") / "t"]


def test_sixteen_shells_on_two_mounts(tables, tmp_path):
    each = scale(5, 50)
    ways = [
        "echo $i,eu > commit/append",
        f"echo $i,eu > {tmp_path}/$i; cp {tmp_path}/$i commit/append",
    ]
    calls = [
        (
            f"set -e; for i in $(seq {n * each + 1} {n * each + each}); do {ways[n // 8]}; done",
            tables[n % 2],
        )
        for n in range(16)
    ]
    assert [done.stderr for done in in_parallel(calls) if done.returncode] == []

    total = 16 * each + 1
    assert {r["status"] for table in tables for r in results(table)} == {"committed"}
    assert snapshot_ids(tables[1]) == list(range(1, total + 1))
    assert ids(tables[0]) == list(range(total))
    assert len({file["path"] for file in json_lines(tables[0] / "current/files.jsonl")}) == total


def test_one_of_two_racing_add_files_wins(lake, tables):
    rounds = scale(3, 50)
    for key in range(1, rounds + 1):
        path = lake.path / f"t/data/{key}.parquet"
        path.write_bytes(parquet_bytes([key]))
        document = {"actions": [{"action": "add-files", "files": [{"path": str(path)}]}]}
        done = in_parallel([(f"echo '{json.dumps(document)}' > commit/add", t) for t in tables])
        (loser,) = (d for d in done if d.returncode)
        assert os.strerror(errno.EEXIST) in loser.stderr
    assert ids(tables[0]) == list(range(rounds + 1))


@pytest.mark.parametrize("options", [[], ["journal"]])
def test_a_load_into_once_can_be_killed_and_run_again(lake, tmp_path, options):
    count, size = scale(12, 200), 5000
    for number in range(count):
        lines = (f"{key},eu\n" for key in range(number * size + 1, number * size + size + 1))
        (tmp_path / f"{number:03}.csv").write_text("id,region\n" + "".join(lines))
    tables = [make_orders(lake, "refresh=0", *options), lake.mount("refresh=0", *options) / "t"]
    load = f"exec cp {tmp_path}/*.csv commit/once/"

    with subprocess.Popen(["sh", "-c", load], cwd=tables[0]) as first:
        wait_until(lambda: len(results(tables[0])) > 3, "some files")
        first.send_signal(signal.SIGKILL)
    assert [done.stderr for done in in_parallel([(load, t) for t in tables])] == ["", ""]

    head(tables[1])
    assert ids(tables[0]) == list(range(count * size + 1))


def test_a_broken_manifest_fails_the_commit_that_needs_it(lake):
    make_orders(lake)
    (manifest,) = (lake.path / "t/metadata").glob("*-m0.avro")
    manifest.write_bytes(manifest.read_bytes()[:-30])
    table = lake.mount() / "t"
    with pytest.raises(OSError) as caught:
        commit(table, "1,eu\n", "overwrite")
    assert caught.value.errno == errno.EIO
    assert manifest.name in last_result(table)["error"]
    assert head(table) == 1
