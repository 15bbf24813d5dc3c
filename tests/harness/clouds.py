"""Emulators of Google Cloud Storage and Azure on loopback, and lakes on them."""

import base64
import json
import re
import time
import urllib.error
import urllib.request
import uuid
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import pytest

from harness.lakes import BucketLake
from harness.machine import PEERS, SECRET_KEY, free_port
from harness.servers import Server, answers, listens

ACCOUNT = "testaccount"
ACCOUNT_KEY = base64.b64encode(SECRET_KEY.encode()).decode()
AZURE_HOST = f"{ACCOUNT}.dfs.core.windows.net"


def need_peer(path):
    return PEERS / path if (PEERS / path).exists() else pytest.skip(f"{path} is not installed")


class FakeGcs(Server):
    """It asks for no credentials."""

    def __init__(self, directory):
        super().__init__(directory)
        port = free_port()
        self.endpoint = f"http://127.0.0.1:{port}"
        self.command = [need_peer("gcs/bin/fake-gcs-server"), "-scheme=http", "-host=127.0.0.1"]
        self.command += [f"-port={port}", "-backend=memory", "-log-level=error"]
        self.command += [f"-external-url={self.endpoint}"]

    def is_ready(self):
        return answers(f"{self.endpoint}/_internal/healthcheck")

    def ask(self, path, body=None, **query):
        url = f"{self.endpoint}{path}?{urlencode(query)}"
        with urllib.request.urlopen(url, body, timeout=120) as reply:
            return json.load(reply)


class Azurite(Server):
    """It checks shared keys and signatures. The account is in the path."""

    env = {"AZURITE_ACCOUNTS": f"{ACCOUNT}:{ACCOUNT_KEY}"}

    def __init__(self, directory):
        super().__init__(directory)
        self.port = free_port()
        self.endpoint = f"http://127.0.0.1:{self.port}"
        script = need_peer("azurite/node_modules/azurite/dist/src/blob/main.js")
        self.command = [need_peer("node/bin/node"), script, "--blobHost", "127.0.0.1"]
        self.command += ["--blobPort", str(self.port), "--inMemoryPersistence", "--silent"]
        self.command += ["--disableTelemetry", "--skipApiVersionCheck"]
        self.started = time.monotonic()

    def renew(self):
        """Each blob slows it down, and after ten minutes it answers nobody, to collect garbage."""
        if time.monotonic() - self.started > 20:
            self.stop()
            self.start()
            self.started = time.monotonic()

    def is_ready(self):
        return listens(self.port)


def connection_string(endpoint, secret=f"AccountKey={ACCOUNT_KEY}"):
    return f"AccountName={ACCOUNT};{secret};BlobEndpoint={endpoint}/{ACCOUNT}"


def gcs_error(status, reason, message="injected"):
    error = {"code": status, "message": message, "errors": [{"reason": reason}]}
    return status, {}, json.dumps({"error": error}).encode()


def azure_error(status, code, message="injected"):
    body = f"<Error><Code>{code}</Code><Message>{message}\nRequestId:1</Message></Error>"
    return status, {"x-ms-error-code": code}, body.encode()


class GcsLake(BucketLake):
    kind = "gcs"
    attempts_variable = "BERGFS_GCS_MAX_ATTEMPTS"
    timeout_variable = "BERGFS_GCS_REQUEST_TIMEOUT"
    refusals = {
        "503": gcs_error(429, "rateLimitExceeded"),
        "409": gcs_error(409, "conflict"),
        "403": gcs_error(403, "forbidden"),
        "full": gcs_error(403, "quotaExceeded"),
        "expired": gcs_error(401, "authError"),
    }

    def __init__(self, mounter, server):
        self.server, self.bucket = server, f"b{uuid.uuid4().hex[:12]}"
        server.ask("/storage/v1/b", json.dumps({"name": self.bucket}).encode())
        # With a token of its own, a peer does not look for one.
        self.properties = {
            "gcs.service.host": server.endpoint,
            "gcs.oauth2.token": "token-of-a-peer",
            "gcs.oauth2.token-expires-at": "4102444800000",
        }
        super().__init__(mounter, f"gs://{self.bucket}", server.endpoint)

    def env_for(self, endpoint):
        return {"STORAGE_EMULATOR_HOST": endpoint}

    def all_keys(self, prefix):
        page = self.server.ask(f"/storage/v1/b/{self.bucket}/o", prefix=prefix)
        return [item["name"] for item in page.get("items", [])]

    def put(self, key, content, if_absent=False):
        condition = {"ifGenerationMatch": 0} if if_absent else {}
        path = f"/upload/storage/v1/b/{self.bucket}/o"
        try:
            self.server.ask(path, content, uploadType="media", name=key, **condition)
        except urllib.error.HTTPError as error:
            raise FileExistsError(key) if error.code == 412 else error from None

    def drop_conditions(self, request):
        request.target = re.sub(r"&ifGenerationMatch=\d+", "", request.target)


class AzureLake(BucketLake):
    kind = "azure"
    attempts_variable = "BERGFS_AZURE_MAX_ATTEMPTS"
    timeout_variable = "BERGFS_AZURE_REQUEST_TIMEOUT"
    refusals = {
        "503": azure_error(503, "ServerBusy"),
        "409": azure_error(409, "PendingCopyOperation"),
        "403": azure_error(403, "AuthorizationPermissionMismatch"),
        "full": azure_error(507, "InsufficientStorage"),
        "expired": azure_error(403, "AuthenticationFailed"),
    }

    def __init__(self, mounter, server):
        self.sdk = pytest.importorskip("azure.storage.blob")
        self.bucket = f"b{uuid.uuid4().hex[:12]}"
        direct = connection_string(server.endpoint)
        self.container = self.sdk.ContainerClient.from_connection_string(direct, self.bucket)
        self.container.create_container()
        self.properties = {
            "adls.connection-string": direct,
            "py-io-impl": "pyiceberg.io.fsspec.FsspecFileIO",
        }
        super().__init__(mounter, f"abfss://{self.bucket}@{AZURE_HOST}", server.endpoint)

    def env_for(self, endpoint):
        return {"AZURE_STORAGE_CONNECTION_STRING": connection_string(endpoint)}

    def signature(self, permission="racwdl", hours=1):
        """A shared access signature for the container."""
        expiry = datetime.now(UTC) + timedelta(hours=hours)
        return self.sdk.generate_container_sas(
            ACCOUNT, self.bucket, ACCOUNT_KEY, permission=permission, expiry=expiry
        )

    def all_keys(self, prefix):
        return list(self.container.list_blob_names(name_starts_with=prefix))

    def put(self, key, content, if_absent=False):
        from azure.core.exceptions import ResourceExistsError

        try:
            self.container.upload_blob(key, content, overwrite=not if_absent)
        except ResourceExistsError:
            raise FileExistsError(key) from None

    def drop_conditions(self, request):
        """A shared key signs them, so a signature takes its place."""
        for name in "If-None-Match", "If-Match", "Authorization":
            del request.headers[name]
        request.target += ("&" if "?" in request.target else "?") + self.signature()
