"""More readers than there are seats for: they take turns, and get the same bytes."""

import contextlib
import os
import random

import pytest

from harness.actions import action, create, do
from harness.lakes import LocalLake
from harness.mounts import Mounter, act, commit, head, shell

ROWS = 60_000
COLUMNS = [
    {"name": "id", "type": "long", "required": True},
    {"name": "text", "type": "string"},
    {"name": "tags", "type": {"type": "list", "element": "int"}},
]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """Files with a page index and without, small ones, deletes that apply, and a rewrite."""
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    directory, noise = tmp_path_factory.mktemp("crowds"), random.Random(7)
    mounter = Mounter(directory)
    lake = LocalLake(mounter, directory / "lake")
    properties = {"write.delete.mode": "merge-on-read", "write.parquet.row-group-limit": 25_000}
    table = create(lake.new_table(), columns=COLUMNS, properties=properties)

    def make_rows(keys):
        return [
            {
                "id": key,
                "text": f"{noise.random():_<40}{noise.randbytes(10).hex()}",
                "tags": [key] * (key % 3) or None,
            }
            for key in keys
        ]

    commit(table, make_rows(range(ROWS)))
    for start in range(ROWS, ROWS + 30, 10):
        commit(table, make_rows(range(start, start + 10)))
    schema = arrow.schema(
        [
            arrow.field("id", "int64", False),
            ("text", "string"),
            ("tags", arrow.list_(arrow.int32())),
        ]
    )
    foreign = arrow.Table.from_pylist(make_rows(range(2 * ROWS, 3 * ROWS)), schema)
    parquet.write_table(foreign, directory / "foreign.parquet", row_group_size=32_768)
    do(table, "add-files", files=[str(directory / "foreign.parquet")])
    do(table, "delete", where="text like '0.1%'")
    act(table, action("set-ref", name="deleted", snapshot=head(table)))
    do(table, "compact")
    mounter.close()
    return lake.path / "t"


@contextlib.contextmanager
def crowded(mount):
    """Readers that have stalled hold the seats and the wide windows."""
    with contextlib.ExitStack() as readers:
        for snapshot in range(2, 6):
            path = mount / f"snapshots/{snapshot}/rows.jsonl"
            assert readers.enter_context(open(path, "rb", buffering=0)).read(100_000)
        yield


def cksum(mount, name):
    return shell(f"set -o pipefail; cat {name} | cksum", mount.path).stdout


NAMES = [
    "snapshots/6/rows.csv",
    "refs/deleted/rows.jsonl",
    "'refs/deleted/where/id>700 and text>0.3/select/tags,text/rows.csv'",
    "'refs/deleted/where/id>30000 and id<150000/count'",
    "refs/deleted/sample.csv",
    "current/since/3/added.csv",
    "refs/deleted/data/*",
]


@pytest.mark.parametrize("cache_size", ["0", "9M", "1G"])
def test_turns_give_the_bytes_that_a_seat_does(source, mount, cache_size):
    alone, busy = mount(source), mount(source, "memory=8M", f"cache_size={cache_size}")
    with crowded(busy):
        for name in NAMES:
            before = busy.metric("render_turns")
            assert cksum(busy, name) == cksum(alone, name), name
            assert busy.metric("render_turns") > before, name
    assert alone.metric("render_turns") == 0


def test_sizes_that_were_counted_in_turns_are_right(source, mount):
    busy = mount(source, "memory=8M")
    with crowded(busy):
        cksum(busy, "snapshots/5/rows.csv")
        size = (busy / "snapshots/3/rows.csv").stat().st_size
    assert size == len((mount(source) / "snapshots/3/rows.csv").read_bytes())


def test_readers_in_step_wait_for_nobody_and_render_once(source, mount):
    busy = mount(source, "memory=8M", "cache_size=0")
    script = "paste snapshots/[2-8]/rows.csv | cksum"
    assert shell(script, busy.path).stdout == shell(script, mount(source).path).stdout
    assert busy.metric("renders_total") == 7


def test_a_reader_in_a_crowd_may_jump_about(source, mount):
    busy, places = mount(source, "memory=8M", "cache_size=0"), random.Random(1)
    text = (mount(source) / "snapshots/2/rows.csv").read_bytes()
    with crowded(busy), open(busy / "snapshots/2/rows.csv", "rb", buffering=0) as file:
        before = busy.metric("renders_total")
        for offset in places.choices(range(len(text)), k=30):
            assert os.pread(file.fileno(), 9000, offset) == text[offset : offset + 9000]
        assert busy.metric("renders_total") - before <= 3
