"""Trino on loopback, with an Iceberg catalog, `ice`, that reaches a test store."""

import json
import urllib.request

import pytest

from harness.java import JAVA
from harness.machine import ACCESS_KEY, PEERS, REGION, SECRET_KEY, free_port
from harness.servers import Server

PLUGIN = PEERS / "trino/opt/trino-server/plugin/iceberg"
LIBRARIES = PEERS / "trino/opt/trino-server/lib/*"
JVM_OPTIONS = [
    "-Xmx2G",
    "-XX:TieredStopAtLevel=1",
    "-Djdk.attach.allowAttachSelf=true",
    "-Dconfig=etc/config.properties",
]


class TrinoError(Exception):
    pass


class Trino(Server):
    """`more_catalogs` has the settings of others, by name."""

    def __init__(self, directory, s3_endpoint, **more_catalogs):
        super().__init__(directory)
        if not PLUGIN.is_dir():
            pytest.skip("Trino is not installed")
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        for folder in "etc/catalog", "plugins", "metastore":
            (self.directory / folder).mkdir(parents=True)
        (self.directory / "plugins/iceberg").symlink_to(PLUGIN)
        self.write_properties("etc/config.properties", self.server_settings())
        for name, settings in {"ice": self.own_metastore(), **more_catalogs}.items():
            settings = settings | self.catalog_settings(s3_endpoint)
            self.write_properties(f"etc/catalog/{name}.properties", settings)
        self.command = [JAVA, *JVM_OPTIONS, "-cp", LIBRARIES, "io.trino.server.TrinoServer"]

    def write_properties(self, name, settings):
        (self.directory / name).write_text("".join(f"{k}={v}\n" for k, v in settings.items()))

    def server_settings(self):
        return {
            "node.environment": "test",
            "node.bind-ip": "127.0.0.1",
            "node.internal-address": "127.0.0.1",
            "coordinator": "true",
            "http-server.http.port": self.port,
            "discovery.uri": self.url,
            "plugin.dir": self.directory / "plugins",
        }

    def own_metastore(self):
        return {
            "iceberg.catalog.type": "TESTING_FILE_METASTORE",
            "hive.metastore.catalog.dir": f"file://{self.directory}/metastore",
        }

    def catalog_settings(self, s3_endpoint):
        return {
            "connector.name": "iceberg",
            "iceberg.register-table-procedure.enabled": "true",
            "fs.native-s3.enabled": "true",
            "s3.endpoint": s3_endpoint,
            "s3.region": REGION,
            "s3.path-style-access": "true",
            "s3.aws-access-key": ACCESS_KEY,
            "s3.aws-secret-key": SECRET_KEY,
        }

    def is_ready(self):
        """It takes queries up to five seconds before it has a node to scan a catalog with."""
        if "SERVER STARTED" not in self.log_path.read_text():
            return False
        try:
            self.sql("CREATE SCHEMA IF NOT EXISTS ice.probe")
            self.sql("CREATE TABLE IF NOT EXISTS ice.probe.t AS SELECT 1 AS n")
            return self.sql("SELECT n FROM ice.probe.t") == [[1]]
        except TrinoError as error:
            print(f"Trino is not ready: {error}")
            return False

    def sql(self, statement):
        """The rows of its result, as lists."""
        url, body, found = f"{self.url}/v1/statement", statement.encode(), []
        while url:
            request = urllib.request.Request(url, body, {"X-Trino-User": "test"})
            with urllib.request.urlopen(request, timeout=120) as response:
                page = json.load(response)
            if "error" in page:
                raise TrinoError(page["error"]["message"])
            found += page.get("data", [])
            url, body = page.get("nextUri"), None
        return found
