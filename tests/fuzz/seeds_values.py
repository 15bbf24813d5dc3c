"""Variants as JSON and as bytes, and geometries as text and as bytes."""

import struct

from harness.variant_geometry import GEOMETRIES, VARIANTS

NO_KEYS = b"\1\0\0"


def seeds():
    yield from (text.encode() for text in [*VARIANTS, *GEOMETRIES])
    for primitive in range(21):
        yield NO_KEYS + bytes([primitive << 2, 2, 0, 0, 0]) + bytes(range(16))
    yield NO_KEYS + b"\3\2\0\1\3\4\5x"
    yield b"\1\2\0\1\2bc" + b"\2\2\0\1\0\1\3\0\x0c\7"
    point = struct.pack("<bIdd", 1, 1, 1, 2)
    yield point
    yield struct.pack(">bII6d", 0, 1002, 2, *range(6))
    yield struct.pack("<bIII8d", 1, 3, 1, 4, *range(8))
    for shape in [4, 7]:
        yield struct.pack("<bII", 1, shape, 2) + point * 2
