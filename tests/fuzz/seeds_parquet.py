"""Small files of every type, encoding, codec and page version, and the legacy layouts."""

from harness.parquet_bytes import ODD_COLUMNS, parquet
from harness.parquet_samples import WRITE_OPTIONS, sample_table, to_parquet


def seeds():
    for column, values in ODD_COLUMNS.values():
        yield parquet(len(values), column)
    table = sample_table(12)
    for name in table.column_names:
        yield to_parquet(table.select([name]), compression="none")
    few = table.select(["boolean", "int32", "double", "string", "fixed", "list"])
    for options in WRITE_OPTIONS.values():
        without_checksums = {"compression": "none", **options, "write_page_checksum": False}
        yield to_parquet(few, store_schema=False, **without_checksums)
    yield to_parquet(table.select(["timestamp_us"]), use_deprecated_int96_timestamps=True)
