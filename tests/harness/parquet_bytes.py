"""Parquet files made byte by byte, for the layouts and statistics that no peer writes any more."""

import struct

BOOLEAN, INT32, INT64, INT96, FLOAT, DOUBLE, BYTES, FIXED = range(8)
REQUIRED, OPTIONAL, REPEATED = range(3)
UTF8, MAP, MAP_KEY_VALUE, LIST, ENUM, DECIMAL = range(6)
TIME_MILLIS, TIMESTAMP_MILLIS, UINT_32, UINT_64, BSON, INTERVAL = 7, 9, 13, 14, 20, 21
PLAIN, RLE, BIT_PACKED, ALP = 0, 3, 4, 10
LZO = 3


class Long(int):
    """A Thrift i64; a plain int is an i32."""


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def thrift(value):
    """The compact type and bytes of a value. A struct is a dict by field id, less what is None."""
    if isinstance(value, int):
        return 6 if isinstance(value, Long) else 5, varint(value << 1 ^ value >> 63)
    if isinstance(value, bytes):
        return 8, varint(len(value)) + value
    if isinstance(value, list):
        kinds, items = zip(*map(thrift, value), strict=True)
        return 9, bytes([0xF0 | kinds[0]]) + varint(len(items)) + b"".join(items)
    fields = ((number, *thrift(item)) for number, item in value.items() if item is not None)
    return 12, b"".join(bytes([kind]) + varint(n << 1) + body for n, kind, body in fields) + b"\0"


def arrays(*values):
    return b"".join(struct.pack("<I", len(value)) + value for value in values)


def numbers(code, *values):
    return struct.pack(f"<{len(values)}{code}", *values)


def run_levels(levels):
    return arrays(b"".join(bytes([2, level]) for level in levels)) if levels else b""


def group(repetition, name, *children, converted=None, logical=None):
    element = {3: repetition, 4: name.encode(), 5: len(children), 6: converted, 10: logical}
    return [(element, None), *(node for child in children for node in child)]


def leaf(repetition, name, physical, values, converted=None, element=None, **chunk):
    """
    One page. `chunk` may give `repetitions` and `definitions`, or else the `count` of entries and
    BIT_PACKED `packed_levels`; also `encoding`, `codec` and `statistics`.
    """
    details = {1: physical, 3: repetition, 4: name.encode(), 6: converted, **(element or {})}
    return [(details, {"values": values, **chunk})]


def page(chunk, count):
    levels = chunk.get("packed_levels") or (
        run_levels(chunk.get("repetitions")) + run_levels(chunk.get("definitions"))
    )
    body = levels + chunk["values"]
    level_encoding = BIT_PACKED if "packed_levels" in chunk else RLE
    details = {1: count, 2: chunk.get("encoding", PLAIN), 3: level_encoding, 4: level_encoding}
    return thrift({1: 0, 2: len(body), 3: len(body), 5: details})[1] + body


def parquet(rows, *columns, ordered=True, created_by=b"hand"):
    """A file of one row group. `ordered` says that its statistics follow each type's order."""
    nodes = group(None, "root", *columns)
    data, chunks = b"PAR1", []
    for element, chunk in nodes:
        if chunk is None:
            continue
        count = len(chunk.get("definitions", ())) or chunk.get("count", rows)
        stored = page(chunk, count)
        size, offset = Long(len(stored)), Long(len(data))
        metadata = {1: element[1], 2: [chunk.get("encoding", PLAIN)], 3: [element[4]]}
        metadata |= {4: chunk.get("codec", 0), 5: Long(count), 6: size, 7: size, 9: offset}
        chunks.append({2: offset, 3: {**metadata, 12: chunk.get("statistics")}})
        data += stored
    row_group = {1: chunks, 2: Long(len(data)), 3: Long(rows)}
    footer = {1: 1, 2: [element for element, _ in nodes], 3: Long(rows), 4: [row_group]}
    footer |= {6: created_by, 7: [{1: {}} for _ in chunks] if ordered else None}
    encoded = thrift(footer)[1]
    return data + encoded + struct.pack("<I", len(encoded)) + b"PAR1"


def items(repetition=REQUIRED, name="x", definitions=(2, 2, 0, 1), repetitions=(0, 1, 0, 0)):
    """The numbers 1 and 2; by default in a list, then a null list, then an empty one."""
    levels = {"definitions": definitions, "repetitions": repetitions}
    return leaf(repetition, name, INT32, numbers("i", 1, 2), **levels)


def list_of(*children):
    return group(OPTIONAL, "a", *children, converted=LIST)


def map_of(converted, *children):
    return group(OPTIONAL, "a", group(REPEATED, "map", *children), converted=converted)


def alp(code, exponent, factor, base, width, deltas, exceptions):
    packed = sum(delta << i * width for i, delta in enumerate(deltas))
    vector = struct.pack(
        f"<BBH{'q' if code == 'd' else 'i'}B", exponent, factor, len(exceptions), base, width
    )
    vector += packed.to_bytes((len(deltas) * width + 7) // 8, "little")
    vector += numbers("H", *exceptions) + numbers(code, *exceptions.values())
    return struct.pack("<BBBiI", 0, 0, 10, len(deltas), 4) + vector


def column(physical, values, converted=None, **details):
    return leaf(REQUIRED, "a", physical, values, converted, **details)


STRUCTS = [[{"x": 1}, {"x": 2}], None, []]
NUMBERS = [[1, 2], None, []]

# Each is a column named a, and its values as rows.jsonl shows them.
ODD_COLUMNS = {
    "list of a repeated primitive": (list_of(items(REPEATED)), NUMBERS),
    "list with other names": (list_of(group(REPEATED, "bag", items())), NUMBERS),
    "list of array": (list_of(group(REPEATED, "array", items())), STRUCTS),
    "list of tuple": (list_of(group(REPEATED, "a_tuple", items())), STRUCTS),
    "list of pairs": (
        list_of(group(REPEATED, "element", items(), items(name="y"))),
        [[{"x": 1, "y": 1}, {"x": 2, "y": 2}], None, []],
    ),
    "bare repeated primitive": (items(REPEATED, "a", (1, 1, 0), (0, 1, 0)), [[1, 2], []]),
    "bare repeated group": (
        group(REPEATED, "a", items(definitions=(1, 0, 1), repetitions=(0, 0, 0))),
        [[{"x": 1}], [], [{"x": 2}]],
    ),
    "map marked as its entries": (
        map_of(MAP_KEY_VALUE, items(), items(name="y")),
        [{"1": 1, "2": 2}, None, {}],
    ),
    "map with optional keys": (
        map_of(MAP, items(OPTIONAL, definitions=(3, 3, 0, 1)), items(name="y")),
        [{"1": 1, "2": 2}, None, {}],
    ),
    "map without values": (map_of(MAP, items()), NUMBERS),
    "bit-packed levels": (
        leaf(OPTIONAL, "a", INT32, numbers("i", 5, 6), packed_levels=bytes([0b10100000])),
        [5, None, 6],
    ),
    "ALP doubles": (
        column(
            DOUBLE,
            alp("d", 4, 3, 3335, 15, [11665, 11665, 21665, 0], {1: float("nan")}),
            encoding=ALP,
        ),
        [1500.0, "NaN", 2500.0, 333.5],
    ),
    "ALP floats": (column(FLOAT, alp("f", 1, 0, -5, 5, [0, 30], {}), encoding=ALP), [-0.5, 2.5]),
    "enum": (column(BYTES, arrays(b"RED"), ENUM), ["RED"]),
    "BSON": (column(BYTES, arrays(b"\5\0\0\0\0"), BSON), ["0500000000"]),
    "interval": (
        column(FIXED, bytes(range(12)), INTERVAL, element={2: 12}),
        [bytes(range(12)).hex()],
    ),
    "unknown annotation": (column(BYTES, arrays(b"\1"), element={10: {2555: {}}}), ["01"]),
    "converted time": (column(INT32, numbers("i", 1500), TIME_MILLIS), ["00:00:01.500000"]),
    "converted timestamp": (
        column(INT64, numbers("q", -1), TIMESTAMP_MILLIS),
        ["1969-12-31T23:59:59.999000+00:00"],
    ),
    "decimal in a long array": (
        column(BYTES, arrays(b"\xff" * 20, b"\1\0"), DECIMAL, element={7: 1, 8: 9}),
        ["-0.1", "25.6"],
    ),
}
