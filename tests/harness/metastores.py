"""Lakes behind PostgreSQL, Glue (moto) and a Hive Metastore."""

import glob
import http.client
import json
import math
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import uuid
from pathlib import Path

import pytest

from harness.catalogs import CatalogLake, settings_env
from harness.java import JAVA
from harness.machine import free_port, need_program
from harness.proxy import Proxy
from harness.servers import Server, listens

PASSWORD = "pg s3cr3t'"


def unique_name():
    return f"n{uuid.uuid4().hex[:12]}"


class Postgres(Server):
    """The user `test` needs no password, and `guarded` needs PASSWORD."""

    def __init__(self, directory):
        super().__init__(directory)
        self.driver = pytest.importorskip("psycopg2")
        programs = max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
        programs = Path(programs or pytest.skip("PostgreSQL is not installed")).parent
        self.port = free_port()
        # It refuses to run as root, and no other user can enter pytest's folders.
        self.data = Path(tempfile.mkdtemp(prefix="bergfs-postgres-"))
        launcher = []
        if os.geteuid() == 0:
            shutil.chown(self.data, "nobody")
            launcher = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
        setup = [programs / "initdb", "-D", self.data, "-U", "test", "-E", "UTF8", "-N"]
        subprocess.run([*launcher, *setup], check=True, capture_output=True, cwd="/")
        rules = "host all guarded 127.0.0.1/32 scram-sha-256\nhost all test 127.0.0.1/32 trust\n"
        (self.data / "pg_hba.conf").write_text(rules)
        self.command = [*launcher, programs / "postgres", "-D", self.data, "-F", "-k", ""]
        self.command += ["-h", "127.0.0.1", "-p", str(self.port)]

    def sql(self, statement, *values, database="postgres"):
        connection = self.driver.connect(
            host="127.0.0.1", port=self.port, user="test", dbname=database
        )
        connection.autocommit = True
        try:
            connection.cursor().execute(statement, values)
        finally:
            connection.close()

    def is_ready(self):
        try:
            self.sql("CREATE ROLE guarded SUPERUSER LOGIN PASSWORD %s", PASSWORD)
        except self.driver.OperationalError:
            return False
        return True

    def stop(self):
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()
        shutil.rmtree(self.data)


class MetastoreLake(CatalogLake):
    """`port` is the server's. A mount reaches it on another port after `reroute`."""

    def reroute(self, port):
        self.source = self.source.replace(f":{self.port}", f":{port}")
        self.env = {k: v.replace(f":{self.port}", f":{port}") for k, v in self.env.items()}


class PostgresLake(MetastoreLake):
    kind = "postgres"

    def __init__(self, mounter, server, path):
        path.mkdir()
        self.path, self.server, self.port, self.database = path, server, server.port, unique_name()
        server.sql(f"CREATE DATABASE {self.database}")
        place = f"://test@127.0.0.1:{server.port}/{self.database}"
        catalog = pytest.importorskip("pyiceberg.catalog.sql").SqlCatalog(
            "default", uri=f"postgresql+psycopg2{place}", warehouse=str(path)
        )
        super().__init__(mounter, f"postgresql{place}", catalog, settings_env(warehouse=path))


class Moto(Server):
    def __init__(self, directory):
        super().__init__(directory)
        self.port = free_port()
        self.command = [need_program("moto_server"), "-H", "127.0.0.1", "-p", str(self.port)]

    def is_ready(self):
        return listens(self.port)


def glue_error(name, message="injected", status=400):
    body = json.dumps({"__type": name, "Message": message}).encode()
    return status, {"Content-Type": "application/x-amz-json-1.1"}, body


def glue_operation(request):
    return request.headers["X-Amz-Target"].removeprefix("AWSGlue.")


class GlueGate(Proxy):
    """
    Adds to moto what Glue's documentation says: an update with a stale VersionId is refused, and
    listings come in pages. Faults that are injected later come first.
    """

    PAGED = {"GetDatabases": "DatabaseList", "GetTables": "TableList"}
    PAGE_SIZE = 3

    def __init__(self, moto):
        super().__init__()
        self.moto, self.turn = moto, threading.Lock()
        self.clear()

    def clear(self):
        super().clear()
        self.inject(self.serve, times=math.inf)

    def inject(self, *arguments, **keywords):
        rule = super().inject(*arguments, **keywords)
        self.rules.insert(0, self.rules.pop())
        return rule

    def ask_moto(self, request, operation, arguments):
        connection = http.client.HTTPConnection("127.0.0.1", self.moto.port)
        headers = {name: request.headers[name] for name in ("Authorization", "Content-Type")}
        headers["X-Amz-Target"] = f"AWSGlue.{operation}"
        connection.request("POST", "/", json.dumps(arguments), headers)
        with connection.getresponse() as reply:
            return reply.status, dict(reply.headers), reply.read()

    def serve(self, request):
        operation, arguments = glue_operation(request), json.loads(request.body)
        with self.turn:
            if operation == "UpdateTable" and "VersionId" in arguments:
                name = {"DatabaseName": arguments["DatabaseName"]}
                name["Name"] = arguments["TableInput"]["Name"]
                status, _, body = self.ask_moto(request, "GetTable", name)
                seen = json.loads(body)["Table"]["VersionId"] if status == 200 else None
                if seen and seen != arguments["VersionId"]:
                    return glue_error("ConcurrentModificationException", "a stale VersionId")
            start = int(arguments.pop("NextToken", 0))
            status, headers, body = self.ask_moto(request, operation, arguments)
        if status == 200 and (key := self.PAGED.get(operation)):
            items, end = json.loads(body)[key], start + self.PAGE_SIZE
            more = {"NextToken": str(end)} if end < len(items) else {}
            body = json.dumps({key: items[start:end], **more}).encode()
        return status, headers, body


class GlueLake(MetastoreLake):
    kind = "glue"
    is_flat = True

    def __init__(self, mounter, gate, path):
        path.mkdir()
        self.path, self.gate, self.port = path, gate, gate.port
        self.namespace = unique_name()
        catalog = pytest.importorskip("pyiceberg.catalog.glue").GlueCatalog(
            "test", **{"glue.endpoint": gate.endpoint, "warehouse": str(path)}
        )
        env = {"AWS_ENDPOINT_URL_GLUE": gate.endpoint, **settings_env(warehouse=path)}
        super().__init__(mounter, "glue:", catalog, env)


class HiveServer(Server):
    """Hive 2.3's Metastore, from the libraries that come with Spark."""

    def __init__(self, directory):
        super().__init__(directory)
        libraries = Path(pytest.importorskip("pyspark").__file__).with_name("jars")
        self.port = free_port()
        self.uri = f"thrift://127.0.0.1:{self.port}"
        self.command = [JAVA, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
        self.command += ["--add-opens=java.base/java.net=ALL-UNNAMED", "-cp", f"{libraries}/*"]
        self.command += [Path(__file__).with_name("HiveServer.java"), str(self.port), directory]

    def is_ready(self):
        return listens(self.port)


class HiveLake(MetastoreLake):
    kind = "hive"
    is_flat = True

    def __init__(self, mounter, server):
        self.port, self.namespace = server.port, unique_name()
        settings = {"hive.hive2-compatible": "true", "lock-check-retries": "1000"}
        settings |= {"lock-check-min-wait-time": "0.01", "lock-check-max-wait-time": "0.05"}
        catalog = pytest.importorskip("pyiceberg.catalog.hive").HiveCatalog(
            "test", uri=server.uri, **settings
        )
        super().__init__(mounter, server.uri, catalog)
