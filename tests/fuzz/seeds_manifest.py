"""Manifests and manifest lists in each codec, for the specs of sample_table.h."""

import tempfile
from pathlib import Path

from harness.handmade import HandmadeTable

COLUMNS = {"i": "int", "l": "long", "s": "string", "d": "double", "b": "boolean"}
PARTITION = {
    "i": ("int", 3),
    "l": ("long", -10),
    "s": ("string", "eu"),
    "d": ("double", 1.5),
    "b": ("boolean", True),
    "price": ("bytes", b"\x01\x02"),
    "month": ("int", 600),
    "ts_day": ("int", None),
    "f": ("float", 0.5),
    "u": ({"type": "fixed", "name": "uuid", "size": 16}, bytes(range(16))),
}


def seeds():
    for codec in ("null", "deflate", "zstandard"):
        with tempfile.TemporaryDirectory() as folder:
            table = HandmadeTable(folder, COLUMNS, codec=codec)
            data = table.data_file([{"i": 1, "s": "x"}])
            table.commit([data, table.vector(data, [0]), table.equality_deletes([{"i": 2}], [1])])
            types = [(name, kind) for name, (kind, _) in PARTITION.items()]
            values = {name: value for name, (_, value) in PARTITION.items()}
            table.write_manifest([{**data, "partition": values}] * 3, 1, types)
            yield from (path.read_bytes() for path in sorted(Path(folder).glob("metadata/*.avro")))
