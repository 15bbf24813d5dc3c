"""Small files of every type and codec, and those of the corpus."""

from harness import machine
from harness.orc_avro import AVRO_COLUMNS, avro_sample, to_avro


def seeds():
    for name, (kind, value, *_) in AVRO_COLUMNS.items():
        if name != "again":
            yield to_avro({name: kind}, [{name: value}] * 3, sync_interval=4)
    for codec in ["null", "deflate"]:
        yield avro_sample(2, codec=codec)
    for path in machine.CORPUS.glob("v3/*/data/*.avro"):
        yield path.read_bytes()
