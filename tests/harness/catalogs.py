"""Lakes behind a catalog: SQLite, our own REST server, and SeaweedFS."""

import json
import sys
import urllib.request
import uuid
from pathlib import Path

import pytest

from harness.java import JAVA, LIBRARY
from harness.lakes import Lake
from harness.machine import ACCESS_KEY, REGION, SECRET_KEY, free_port, need_program
from harness.servers import Server, answers, listens, s3_properties

CATALOGS = ["sqlite", "rest", "postgres", "glue", "hive"]


def settings_env(name="default", **settings):
    """PyIceberg's variables for one catalog; `s3__endpoint` stands for `s3.endpoint`."""
    prefix = f"PYICEBERG_CATALOG__{name.upper()}__"
    return {prefix + key.upper(): str(value) for key, value in settings.items()}


class CatalogLake(Lake):
    """`catalog` is PyIceberg's client, and has made the namespace."""

    namespace = "ns"

    def __init__(self, mounter, source, catalog, env=None):
        super().__init__(mounter, source, env)
        self.catalog = catalog
        catalog.create_namespace(self.namespace)

    def pyiceberg(self, name="t"):
        return self.catalog.load_table((self.namespace, *name.split("/")))

    def metadata_file(self, name="t"):
        return self.pyiceberg(name).metadata_location


def sql_catalog(database, name="default", **properties):
    sql = pytest.importorskip("pyiceberg.catalog.sql")
    return sql.SqlCatalog(name, uri=f"sqlite:///{database}?timeout=60", **properties)


class SqliteLake(CatalogLake):
    kind = "sqlite"

    def __init__(self, mounter, path):
        path.mkdir(exist_ok=True)
        self.path, self.database = path, path / "catalog.db"
        catalog = sql_catalog(self.database, warehouse=str(path))
        super().__init__(mounter, f"sqlite:{self.database}", catalog)


def post(url, document):
    request = urllib.request.Request(url, json.dumps(document).encode())
    with urllib.request.urlopen(request, timeout=120) as reply:
        return json.load(reply)


class RestServer(Server):
    """The process of rest_server.py."""

    def __init__(self, directory):
        pytest.importorskip("pyiceberg")
        super().__init__(directory)
        self.port = free_port()
        script = Path(__file__).with_name("rest_server.py")
        self.command = [sys.executable, "-P", script, str(self.port)]

    def is_ready(self):
        return listens(self.port)

    def open_catalog(self, options):
        return f"http://127.0.0.1:{post(f'http://127.0.0.1:{self.port}/control/open', options)}"


def rest_catalog(uri, **properties):
    return pytest.importorskip("pyiceberg.catalog.rest").RestCatalog("test", uri=uri, **properties)


class RestLake(CatalogLake):
    """`options` are those of rest_server.py, and `client_settings` are for PyIceberg."""

    kind = "rest"

    def __init__(self, mounter, server, path, client_settings=None, **options):
        self.path = path
        uri = server.open_catalog({"location": str(path), **options})
        super().__init__(mounter, uri, rest_catalog(uri, **(client_settings or {})))

    def control(self, command, **arguments):
        return post(f"{self.source}/control/{command}", arguments)

    def requests(self):
        """The routes of all requests so far."""
        return self.control("requests")

    def inject(self, route, times=1, apply=0, **fault):
        self.control("inject", route=route, times=times, apply=apply, **fault)


class JavaRestServer(Server):
    """Its tables' files lie in its directory, and their metadata only in its memory."""

    def __init__(self, directory):
        if not LIBRARY.is_dir():
            pytest.skip("Iceberg's Java library is not installed")
        super().__init__(directory)
        self.port = free_port()
        self.uri = f"http://127.0.0.1:{self.port}"
        self.command = [JAVA, "-XX:TieredStopAtLevel=1", "-cp", f"{LIBRARY}/*"]
        self.command += [Path(__file__).with_name("JavaRestServer.java"), str(self.port), directory]

    def is_ready(self):
        return listens(self.port)


class JavaRestLake(CatalogLake):
    def __init__(self, mounter, server):
        self.namespace = f"ns{uuid.uuid4().hex[:8]}"
        super().__init__(mounter, server.uri, rest_catalog(server.uri))


class Seaweed(Server):
    """It holds back its first write for about 15 seconds."""

    env = {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}

    def __init__(self, directory):
        super().__init__(directory)
        names = ["master.port", "volume.port", "filer.port", "s3.port"]
        names += [*(f"{name}.grpc" for name in names), "s3.port.iceberg"]
        ports = {name: free_port() for name in names}
        self.endpoint = f"http://127.0.0.1:{ports['s3.port']}"
        self.uri = f"http://127.0.0.1:{ports['s3.port.iceberg']}"
        self.command = [need_program("weed"), "server", f"-dir={directory}", "-filer", "-s3"]
        self.command += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
        self.command += ["-master.peers=none", "-master.volumeSizeLimitMB=64", "-volume.max=2000"]
        self.command += [f"-{name}={port}" for name, port in ports.items()]

    def is_ready(self):
        return answers(f"{self.uri}/v1/config") and answers(f"{self.endpoint}/status")

    def new_table_bucket(self):
        auth = pytest.importorskip("botocore.auth")
        from botocore.awsrequest import AWSRequest
        from botocore.credentials import Credentials

        name, url = f"b{uuid.uuid4().hex[:12]}", f"{self.endpoint}/buckets"
        body = json.dumps({"name": name}).encode()
        signed = AWSRequest("PUT", url, {"Content-Type": "application/json"}, body)
        auth.SigV4Auth(Credentials(ACCESS_KEY, SECRET_KEY), "s3tables", REGION).add_auth(signed)
        request = urllib.request.Request(url, body, dict(signed.headers), method="PUT")
        urllib.request.urlopen(request, timeout=120).close()
        return name


class SeaweedLake(CatalogLake):
    kind = "seaweed"
    keeps_races = False

    def __init__(self, mounter, server):
        bucket = server.new_table_bucket()
        catalog = rest_catalog(server.uri, prefix=bucket, **s3_properties(server.endpoint))
        env = {"AWS_ENDPOINT_URL": server.endpoint, **settings_env(prefix=bucket)}
        super().__init__(mounter, server.uri, catalog, env)
