"""Input past a stated limit is refused by a daemon that has little memory and time to do it in."""

import errno
import gzip
import json
import resource
from pathlib import Path

import pytest

from harness.mounts import commit, head, rows

MIB = 1 << 20
MEMORY_CAP = 1536 * MIB
CPU_SECONDS_CAP = 60


def nested_type(depth):
    return {"type": "list", "element": nested_type(depth - 1)} if depth else "int"


def document(*actions, **keys):
    return json.dumps({"actions": actions, **keys}) + "\n"


def add_column(column_type):
    return document({"action": "add-column", "name": "more", "type": column_type})


def bomb(start, mebibytes):
    return gzip.compress(start) + gzip.compress(b"x" * MIB) * mebibytes


MANY_COLUMNS = [f"c{number}" for number in range(20_001)]
TRUNCATE = {"action": "truncate"}

# By limit: the table to write to ("new" is an empty folder), the name, and the input.
INPUTS = {
    "json-nesting": ("t", "a.json", lambda: '{"actions":' + "[" * 100_000 + "\n"),
    "row-nesting": ("new", "append", lambda: '{"a":' * 100 + "1" + "}" * 100 + "\n"),
    "type-nesting": ("t", "a.json", lambda: add_column(nested_type(70))),
    "fixed-length": ("t", "a.json", lambda: add_column("fixed[2000000000]")),
    "csv-columns": ("new", "append", lambda: ",".join(MANY_COLUMNS) + "\n" + "1," * 20_000 + "1\n"),
    "json-columns": ("new", "append", lambda: json.dumps(dict.fromkeys(MANY_COLUMNS, 1)) + "\n"),
    "csv-line": ("t", "append", lambda: "1," + "x" * 65 * MIB + "\n"),
    "open-quote": ("t", "append", lambda: bomb(b'1,"\n', 8192)),
    "json-line": ("t", "append", lambda: '{"note": "' + "x" * 65 * MIB + '"}\n'),
    "gzip-line": ("t", "append", lambda: bomb(b"1,", 8192)),
    "document": ("t", "a.json", lambda: document(TRUNCATE, message="x" * 65 * MIB)),
    "json-values": ("t", "a.json", lambda: document({"action": "append", "rows": [0] * 4_000_001})),
    "actions": ("t", "a.json", lambda: document(*[TRUNCATE] * 10_001)),
    "message": ("t", "a.json", lambda: document(TRUNCATE, message="x" * 70_000)),
    "id": ("t", "a.json", lambda: document(TRUNCATE, id="x" * 2000)),
    "where": ("t", "a.json", lambda: document({"action": "delete", "where": "(" * 100_000})),
}


def cap(mount):
    """A daemon that goes past either cap dies, and that fails the test."""
    resource.prlimit(mount.pid, resource.RLIMIT_CPU, (CPU_SECONDS_CAP,) * 2)
    if "san.so" not in Path(f"/proc/{mount.pid}/maps").read_text():  # sanitizers map terabytes
        resource.prlimit(mount.pid, resource.RLIMIT_DATA, (MEMORY_CAP,) * 2)
    return mount


@pytest.mark.parametrize("limit", INPUTS)
def test_input_past_a_limit_is_refused(lake, limit):
    mount = cap(lake.mount())
    for name in ("t", "new"):
        (mount / name).mkdir()
    commit(mount / "t", "id,note\n1,a\n")
    target, name, content = INPUTS[limit]
    with pytest.raises(OSError, match=r"\d") as caught:
        commit(mount / target, content(), name)
    assert caught.value.errno == errno.EFBIG, caught.value
    assert head(mount / "t") == 1 and not (mount / "new/current").exists()


def test_metadata_that_unpacks_past_its_limit_is_refused(lake):
    (lake.path / "t/metadata").mkdir(parents=True)
    (lake.path / "t/metadata/v1.gz.metadata.json").write_bytes(bomb(b'{"a": "', 8192))
    mount = cap(lake.mount())
    with pytest.raises(OSError) as caught:
        (mount / "t/log").read_text()
    assert caught.value.errno == errno.EFBIG
    assert "v1.gz.metadata.json" in mount.errors()


def test_a_page_that_unpacks_past_its_limit_is_refused(lake):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    out = pa.BufferOutputStream()
    huge = pa.table({"id": [2], "note": ["x" * 260 * MIB]})
    pq.write_table(huge, out, compression="zstd", use_dictionary=False, write_statistics=False)
    table = cap(lake.mount()) / "t"
    table.mkdir()
    commit(table, "id,note\n1,a\n")
    with pytest.raises(OSError) as caught:
        commit(table, out.getvalue().to_pybytes())
    assert caught.value.errno == errno.EFBIG, caught.value
    assert len(rows(table)) == 1
