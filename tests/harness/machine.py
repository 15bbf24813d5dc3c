"""What this machine offers to the tests, and how large they run."""

import fcntl
import os
import shutil
import socket
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BERGFS = Path(os.environ.get("BERGFS", ROOT / "build" / "bergfs")).resolve()
CORPUS = Path(os.environ.get("BERGFS_CORPUS", ROOT.parent / "shared" / "corpus"))
PEERS = Path(os.environ.get("BERGFS_PEERS", "/nonexistent"))

ACCESS_KEY = "testkey"
SECRET_KEY = "testsecret123"
REGION = "us-east-1"

CLOUD_PREFIXES = ("AWS_", "AZURE_", "IDENTITY_", "GOOGLE_", "GCE_", "CLOUDSDK_", "PYICEBERG_")
NOWHERE = "127.0.0.1:9"

PORT_CLAIMS = []  # open until the process ends


def scale(quick, full):
    """The size of a test: `full` under --full."""
    return full if os.environ.get("BERGFS_FULL") else quick


def need_program(name):
    """The path of a program, from the peers or PATH; skips the test if there is none."""
    search = f"{PEERS}/python/bin:{PEERS}/servers/bin:{os.environ['PATH']}:/usr/sbin:/sbin"
    return shutil.which(name, path=search) or pytest.skip(f"{name} is not installed")


def need_root():
    if os.geteuid() != 0:
        pytest.skip("needs root")


def need_fuse():
    if not os.access("/dev/fuse", os.R_OK | os.W_OK):
        pytest.skip("/dev/fuse is missing or closed to this user")


def need_mount_table():
    """A bare root file system has none until it boots."""
    if not os.path.exists("/etc/mtab"):
        pytest.skip("/etc/mtab is missing, so fusermount3 unmounts nothing for a plain user")


def has_direct_io(folder):
    with tempfile.TemporaryFile(dir=folder) as file:
        try:
            fcntl.fcntl(file, fcntl.F_SETFL, os.O_DIRECT)
        except OSError:
            return False
    return True


def free_port():
    """One that stays free while a server starts, or is stopped for a while.

    The kernel gives clients only higher ports, and the other test processes see the claim.
    """
    lowest_for_clients = int(Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split()[0])
    for port in range(lowest_for_clients - 1, 1023, -1):
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0bergfs-test-port-{port}")
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
            continue
        PORT_CLAIMS.append(claim)
        return port
    raise OSError(f"no port below {lowest_for_clients} is free")


def wait_until(condition, what, seconds=60):
    """Polls until `condition` gives something true, and returns that."""
    deadline, pause = time.monotonic() + seconds, 0.001
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return result


def isolate_environment():
    """Keeps every client, ours or a peer, away from the user's accounts and from other hosts."""
    for name in list(os.environ):
        if name.startswith(CLOUD_PREFIXES) or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ.update(
        AWS_EC2_METADATA_DISABLED="true",
        AWS_ACCESS_KEY_ID=ACCESS_KEY,
        AWS_SECRET_ACCESS_KEY=SECRET_KEY,
        AWS_REGION=REGION,
        AWS_DEFAULT_REGION=REGION,
        AWS_ENDPOINT_URL=f"http://{NOWHERE}",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        STORAGE_EMULATOR_HOST=f"http://{NOWHERE}",
        GCE_METADATA_HOST=NOWHERE,
        GCE_METADATA_ROOT=NOWHERE,
        NO_GCE_CHECK="true",
        AZURE_STORAGE_SERVICE_ENDPOINT=f"http://{NOWHERE}",
        AZURE_AUTHORITY_HOST=f"http://{NOWHERE}",
        AZURE_POD_IDENTITY_AUTHORITY_HOST=f"http://{NOWHERE}",
    )
