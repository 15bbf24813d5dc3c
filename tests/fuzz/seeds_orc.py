"""Small files of every type, encoding and codec, and those of the corpus."""

from harness import machine
from harness.orc_avro import ORC_OPTIONS, orc_table, to_orc


def seeds():
    table = orc_table(12)
    for name in table.column_names:
        yield to_orc(table.select([name]), row_index_stride=5)
    few = table.select(["boolean", "int32", "double", "string", "list"])
    for options in ORC_OPTIONS.values():
        yield to_orc(few, **options)
    runs = [
        *range(30),
        *[7] * 5,
        *(n * n for n in range(30)),
        *(n * 7 % 13 for n in range(90)),
        2**40,
    ]
    yield to_orc({"n": runs}, compression_strategy="compression")
    for path in machine.CORPUS.glob("v3/*/data/*.orc"):
        yield path.read_bytes()
