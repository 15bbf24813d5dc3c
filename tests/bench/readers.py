"""ClickHouse, Polars and DuckDB as readers of one local table. Each writes CSV to nowhere."""

import contextlib
import os

import duckdb
import polars
from chdb.session import Session

from bench.measure import timed
from harness.lakes import newest_metadata

# These would answer a repeated query from what the first one found out.
CLICKHOUSE_SETTINGS = "use_iceberg_metadata_files_cache = 0, use_query_condition_cache = 0"


class Readers:
    """Each method gives a function that runs `select COLUMNS ... where CONDITION` and times it."""

    def __init__(self, bench, table):
        self.table = table
        bench.enter_context(contextlib.chdir(bench.kept))  # ClickHouse reads only below it
        self.session = bench.enter_context(Session())
        self.session.query(f"set {CLICKHOUSE_SETTINGS}, engine_file_truncate_on_insert = 1")

    def clickhouse(self, columns="*", condition="true", output=os.devnull, source=None):
        source = source or f"icebergLocal('{self.table}')"
        rows = f"select {columns} from {source} where {condition}"
        query = f"insert into function file('{output}', 'CSVWithNames') {rows}"
        return lambda: timed(lambda: self.session.query(query))

    def polars(self, columns="*", condition="true", output=os.devnull):
        folder = self.table / "metadata"
        metadata = str(folder / newest_metadata(os.listdir(folder)))

        def run():
            rows = polars.scan_iceberg(metadata).filter(polars.sql_expr(condition))
            rows.select(columns.split(",")).collect().write_csv(output)

        return lambda: timed(run)

    def duckdb(self, columns="*", condition="true", output=os.devnull):
        """Given the data files, since its Iceberg extension is a download. It plans nothing."""
        rows = f"select {columns} from '{self.table}/data/*.parquet' where {condition}"
        query = f"copy ({rows}) to '{output}' (format csv, use_tmp_file false)"
        return lambda: timed(lambda: duckdb.sql(query))

    def all(self):
        return {"ClickHouse": self.clickhouse, "Polars": self.polars, "DuckDB": self.duckdb}
