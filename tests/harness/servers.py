"""Real servers on loopback."""

import os
import socket
import subprocess
import urllib.request
import uuid
from pathlib import Path

import pytest

from harness.machine import ACCESS_KEY, REGION, SECRET_KEY, free_port, need_program, wait_until


def answers(url):
    """Whether a GET succeeds."""
    try:
        with urllib.request.urlopen(url, timeout=5):
            return True
    except OSError:
        return False


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Server:
    """A child process with a log. Subclasses set `command` and `env` and define `is_ready`."""

    env = {}

    def __init__(self, directory):
        self.directory = Path(directory)
        self.log_path = self.directory / "server.log"
        self.process = None

    def start(self):
        with open(self.log_path, "a") as log:
            self.process = subprocess.Popen(
                self.command,
                env={**os.environ, **self.env},
                cwd=self.directory,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            wait_until(lambda: self.process.poll() is not None or self.is_ready(), "a server", 240)
            assert self.process.poll() is None, self.log_path.read_text()[-4000:]
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


def s3_client(endpoint):
    return pytest.importorskip("boto3").client("s3", endpoint_url=endpoint)


def s3_properties(endpoint):
    """PyIceberg's settings for a test store."""
    return {
        "s3.endpoint": endpoint,
        "s3.access-key-id": ACCESS_KEY,
        "s3.secret-access-key": SECRET_KEY,
        "s3.region": REGION,
    }


class Minio(Server):
    """It can be stopped and started again with its data and port."""

    env = {
        "MINIO_ROOT_USER": ACCESS_KEY,
        "MINIO_ROOT_PASSWORD": SECRET_KEY,
        "MINIO_DOMAIN": "localhost",  # for buckets addressed as <bucket>.localhost
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_CALLHOME_ENABLE": "off",
        "MINIO_SCANNER_SPEED": "slowest",  # else it keeps walking the objects of earlier tests
    }

    def __init__(self, directory):
        super().__init__(directory)
        self.port = free_port()
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.command = [need_program("minio"), "server", "--address", f"127.0.0.1:{self.port}"]
        self.command += ["--certs-dir", self.directory / "certs", self.directory / "data"]
        self.client = s3_client(self.endpoint)

    def is_ready(self):
        return answers(f"{self.endpoint}/minio/health/cluster")

    def new_bucket(self):
        name = f"b{uuid.uuid4().hex[:12]}"
        self.client.create_bucket(Bucket=name)
        return name
