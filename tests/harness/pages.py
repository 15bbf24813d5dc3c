"""Runs the shell examples of the manual."""

import re
import subprocess

from harness.machine import BERGFS, PEERS, ROOT, need_fuse, wait_until
from harness.mounts import detach


def shell_blocks(page, marked="sh"):
    return re.findall(
        rf"^```{marked}\n(.*?)^```$", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE
    )


def mounts_under(directory):
    with open("/proc/self/mountinfo") as table:
        points = [line.split()[4] for line in table]
    return [point for point in points if point.startswith(f"{directory}/")]


def run_page(page, mounter, bin_directory=BERGFS.parent):
    """
    Runs the `sh` blocks in order, in one shell that stops at the first failure, in a scratch home.
    Returns their output.
    """
    blocks = shell_blocks(page)
    assert blocks
    return run_script("".join(blocks), mounter, bin_directory)


def run_script(script, mounter, bin_directory=BERGFS.parent, shell=("bash",)):
    need_fuse()
    env = mounter.environment()
    env["PATH"] = f"{bin_directory}:{env['PATH']}:{PEERS}/python/bin"
    output_path = mounter.directory / "output"
    with open(output_path, "w") as output:
        try:
            done = subprocess.run(
                [*shell, "-e", "-c", script],
                cwd=mounter.home,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=120,
            )
        finally:
            for point in mounts_under(mounter.home):
                detach(point)
    wait_until(lambda: not mounts_under(mounter.home), "the page's mounts to end")
    assert done.returncode == 0, output_path.read_text()
    return output_path.read_text()
