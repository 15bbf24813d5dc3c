import struct


def text(value):
    return struct.pack(">i", len(value)) + value


def seeds():
    parameters = b"\x0d\0\x09\x0b\x0b\0\0\0\x01" + text(b"table_type") + text(b"ICEBERG")
    columns = b"\x0f\0\x01\x0c\0\0\0\x01\x0b\0\x01" + text(b"id") + b"\0"
    numbers = b"\x08\0\x04\0\0\0\x07\x0a\0\x05" + bytes(8) + b"\x02\0\x06\x01"
    table = b"\x0c\0\0" + parameters + numbers + b"\x0c\0\x07" + columns + b"\0\0"
    for kind, body in (2, table), (2, b""), (3, b"\x0b\0\x01" + text(b"no such method")):
        yield b"\x80\x01\0" + bytes([kind]) + text(b"m") + bytes(4) + body + b"\0"
