"""
The manual's examples work. The `sh` blocks of a page run in order, in one shell that stops at the
first failure, in a scratch home with bergfs on PATH. Blocks marked otherwise are not run.
"""

import re
import subprocess

import pytest

from harness.machine import BERGFS, PEERS, ROOT, need_fuse, wait_until
from harness.mounts import detach

# Each page, with text that its output must hold, in this order.
PAGES = {
    "docs/commits.md": ['"status":"committed"', "line 1", "3,us"],
    "docs/recipes.md": ["4\t", "5,eu,120000", "5,eu,12", '"status":"duplicate"', "8,us,55"],
}


def shell_blocks(page):
    return re.findall(r"^```sh\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


def mounts_under(directory):
    with open("/proc/self/mountinfo") as table:
        points = [line.split()[4] for line in table]
    return [point for point in points if point.startswith(f"{directory}/")]


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_of_a_page_run(page, mount, tmp_path):
    need_fuse()
    blocks = shell_blocks(ROOT / page)
    assert blocks
    env = mount.environment()
    env["PATH"] = f"{BERGFS.parent}:{env['PATH']}:{PEERS}/python/bin"
    with open(tmp_path / "output", "w") as output:
        try:
            done = subprocess.run(
                ["bash", "-e", "-c", "".join(blocks)],
                cwd=mount.home,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=120,
            )
        finally:
            for point in mounts_under(mount.home):
                detach(point)
    wait_until(lambda: not mounts_under(mount.home), "the page's mounts to end")
    text = (tmp_path / "output").read_text()
    assert done.returncode == 0, text
    assert re.search(".*".join(map(re.escape, PAGES[page])), text, re.DOTALL), text
