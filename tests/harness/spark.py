"""Spark with Iceberg's runtime, on loopback, for tables in local directories."""

import os
import sys
from pathlib import Path

import pytest

from harness.java import JAVA, LIBRARY
from harness.machine import PEERS
from harness.values import arrow_rows

RUNTIME = PEERS / "java/spark"
# Spark's own snappy-java loads its build for musl wherever musl is installed beside glibc.
CLASS_PATH = [f"{RUNTIME}/*", *map(str, LIBRARY.glob("snappy-java-*.jar"))]
SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
    "spark.sql.catalog.disk": "org.apache.iceberg.spark.SparkCatalog",
    "spark.sql.catalog.disk.type": "hadoop",
    "spark.sql.catalog.disk.warehouse": "/.",
    "spark.sql.catalog.disk.cache-enabled": "false",
    # The default file system checks .crc files, which go stale when another engine writes.
    "spark.hadoop.fs.file.checksum.verify": "false",
}
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def spark_name(folder):
    """The name in SQL of the table in a directory."""
    return ".".join(["disk", *(f"`{part}`" for part in Path(folder).parts[1:])])


class Spark:
    """`spark.sql("DELETE FROM {t} WHERE id = 1", t=folder)` gives rows as in rows.jsonl."""

    def __init__(self, directory, jvm_options=QUICK_START):
        sql = pytest.importorskip("pyspark.sql")
        if not RUNTIME.is_dir():
            pytest.skip("Iceberg's runtime for Spark is not installed")
        os.environ.update(
            JAVA_HOME=str(JAVA.resolve().parents[1]),
            SPARK_LOCAL_IP="127.0.0.1",
            PYSPARK_PYTHON=sys.executable,
        )
        # Where the clouds' clients bring another version of a library, Spark's own must win.
        later = [f"{Path(sql.__file__).parents[1]}/jars/*", f"{PEERS}/java-clouds/lib/*"]
        settings = SETTINGS | {
            "spark.driver.extraClassPath": ":".join(CLASS_PATH + later),
            "spark.driver.extraJavaOptions": jvm_options,
            "spark.local.dir": str(directory),
            "spark.sql.warehouse.dir": str(directory),
        }
        self.session = (
            sql.SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
        )
        self.session.sparkContext.setLogLevel("ERROR")

    def sql(self, statement, **tables):
        for key, folder in tables.items():
            statement = statement.replace(f"{{{key}}}", spark_name(folder))
        frame = self.session.sql(statement)
        return arrow_rows(frame.toArrow()) if frame.columns else []

    def add_catalog(self, name, settings):
        """A REST catalog, for names such as `name.ns.t`."""
        key = f"spark.sql.catalog.{name}"
        self.session.conf.set(key, "org.apache.iceberg.spark.SparkCatalog")
        for setting, value in {"type": "rest", "cache-enabled": "false", **settings}.items():
            self.session.conf.set(f"{key}.{setting}", value)

    def rows(self, folder, snapshot=None):
        version = "" if snapshot is None else f" VERSION AS OF {snapshot}"
        return self.sql("SELECT * FROM {t}" + version, t=folder)

    def call(self, procedure, folder, arguments=""):
        listed = ", ".join(filter(None, ["table => '{t}'", arguments]))
        return self.sql(f"CALL disk.system.{procedure}({listed})", t=folder)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.session.stop()
