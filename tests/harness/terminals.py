"""A pseudo-terminal, as a command's standard error."""

import os
import select
import subprocess
import termios


class Terminal:
    def __init__(self, owner=None):
        self.master, self.slave = os.openpty()
        modes = termios.tcgetattr(self.slave)
        modes[1] &= ~termios.OPOST
        termios.tcsetattr(self.slave, termios.TCSANOW, modes)
        if owner is not None:
            os.fchown(self.slave, owner, -1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.master)
        os.close(self.slave)

    def shown(self):
        """What has been written since the last call."""
        mark, text = b"\0end\0", b""
        os.write(self.slave, mark)
        while not text.endswith(mark):
            assert select.select([self.master], [], [], 60)[0]
            text += os.read(self.master, 65536)
        return text.removesuffix(mark).decode(errors="surrogateescape")

    def run(self, script, cwd, program="bash"):
        subprocess.run([program, "-c", script], cwd=cwd, stderr=self.slave, timeout=60, check=False)
        return self.shown()
