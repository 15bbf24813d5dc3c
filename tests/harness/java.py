"""Iceberg's Java library, driven through JavaPeer.java."""

import json
import subprocess
from pathlib import Path

import pytest

from harness.machine import PEERS

JAVA = PEERS / "trino/bin/java"
LIBRARY = PEERS / "java/lib"


class JavaError(Exception):
    pass


class Java:
    """`java("rows", table, snapshot=3)` runs a command of JavaPeer on a local table directory."""

    def __init__(self, directory, *jvm_options):
        if not LIBRARY.is_dir():
            pytest.skip("Iceberg's Java library is not installed")
        self.log_path = Path(directory) / "java.log"
        source = Path(__file__).with_name("JavaPeer.java")
        with open(self.log_path, "w") as log:
            self.process = subprocess.Popen(
                [JAVA, *jvm_options, "-cp", f"{LIBRARY}/*", source],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                encoding="utf-8",
            )

    def __call__(self, command, table, **arguments):
        request = {"command": command, "table": str(table), **arguments}
        print(json.dumps(request), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        assert line, self.log_path.read_text()[-4000:]
        reply = json.loads(line)
        if "error" in reply:
            raise JavaError(reply["error"])
        return reply["result"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()
