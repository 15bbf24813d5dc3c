"""Containers under runc, with no engine."""

import json
import subprocess
import uuid
from pathlib import Path

from harness.machine import need_program, need_root

HOST_DIRECTORIES = ["/usr", "/bin", "/lib", "/lib64"]
FUSE_DEVICE = {"type": "c", "major": 10, "minor": 229}


def bind(source, destination, access="ro"):
    options = ["rbind", access]
    return {"type": "bind", "source": str(source), "destination": destination, "options": options}


def host_root(directory):
    """An empty root file system, and the mounts that lend it the host's programs."""
    root = Path(directory) / "root"
    root.mkdir(exist_ok=True)
    return root, [bind(path, path) for path in HOST_DIRECTORIES if Path(path).exists()]


def run_container(directory, root, script, mounts=(), uid=0, fuse=False):
    """Runs a shell script under a read-only root with no network, and returns what it printed."""
    need_root()
    runc = need_program("runc")
    name = f"bergfs-{uuid.uuid4().hex[:8]}"
    bundle = Path(directory) / name
    bundle.mkdir()
    capabilities = ["CAP_SYS_ADMIN"] if fuse else []
    config = {
        "ociVersion": "1.0.2",
        "root": {"path": str(root), "readonly": True},
        "process": {
            "user": {"uid": uid, "gid": uid},
            "args": ["/bin/bash", "-ec", script],
            "env": ["PATH=/usr/local/bin:/usr/bin:/bin", "HOME=/root"],
            "cwd": "/",
            "capabilities": dict.fromkeys(["bounding", "effective", "permitted"], capabilities),
        },
        "mounts": [
            {"type": "proc", "source": "proc", "destination": "/proc"},
            {"type": "tmpfs", "source": "tmpfs", "destination": "/dev"},
            *mounts,
        ],
        "linux": {
            "namespaces": [{"type": kind} for kind in ("pid", "mount", "ipc", "network")],
            "devices": [{**FUSE_DEVICE, "path": "/dev/fuse", "fileMode": 0o666}] if fuse else [],
            "resources": {"devices": [{**FUSE_DEVICE, "allow": fuse, "access": "rw"}]},
        },
    }
    (bundle / "config.json").write_text(json.dumps(config))
    command = [runc, "--root", bundle / "state"]
    try:
        done = subprocess.run(
            [*command, "run", "--bundle", bundle, name],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
    finally:
        subprocess.run([*command, "delete", "--force", name], capture_output=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
