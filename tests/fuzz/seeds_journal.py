"""Segments built from the description in docs/journal.md."""

import json
import struct
import zlib

UUID = "00000000-0000-4000-8000-000000000000"


def record(kind, content, **more):
    line = {"kind": kind, "schema-id": 0, "spec-id": 0, "input-size": len(content), **more}
    return json.dumps(line).encode() + b"\n" + content


def frame(first, *records):
    body = b"".join(struct.pack("<I", len(item)) + item for item in records)
    start = struct.pack("<IqII", len(body), first, len(records), zlib.crc32(body))
    return struct.pack("<I", zlib.crc32(UUID.encode() + start)) + start + body


def seeds():
    identity = {"journal-uuid": UUID, "table-uuid": UUID, "created-ms": 1, "first-record": 1}
    text = json.dumps(identity).encode()
    header = b"BERGFSJL" + struct.pack("<II", 1, len(text)) + text
    header += struct.pack("<I", zlib.crc32(header))
    rows = record("rows", b"1,x\n", name="once/a.csv", id="a.csv", digest="0" * 64)
    document = record("document", b'{"actions":[{"action":"append","rows":[]}]}')
    yield from (rows, document, header)
    yield header + frame(1, rows, document) + frame(3, record("files", b"")) + bytes(64)
