"""A disk that loses power: what a trace of changes and syncs may leave behind."""

import os
from pathlib import Path

SECTOR = 512


class File:
    def __init__(self):
        self.durable = b""
        self.unsynced = []  # (offset, bytes), a sector or less each

    def write(self, offset, data):
        while data:
            size = SECTOR - offset % SECTOR
            self.unsynced.append((offset, data[:size]))
            offset, data = offset + size, data[size:]

    def image(self, survives):
        content = bytearray(self.durable)
        for offset, data in self.unsynced:
            if survives("data"):
                content.extend(bytes(max(offset - len(content), 0)))
                content[offset : offset + len(data)] = data
        return bytes(content)

    def sync(self):
        self.durable, self.unsynced = self.image(lambda _: True), []


class Directory:
    def __init__(self):
        self.durable = {}
        self.unsynced = []  # changes that are each atomic: {name: node, or None to remove it}

    def entries(self, survives=lambda _: True):
        entries = dict(self.durable)
        for change in self.unsynced:
            if survives("name"):
                entries.update(change)
        return {name: node for name, node in entries.items() if node}

    def image(self, survives):
        return tuple(
            (n, node.image(survives)) for n, node in sorted(self.entries(survives).items())
        )

    def sync(self):
        self.durable, self.unsynced = self.entries(), []


class Disk:
    """
    Promises no more than POSIX does: a sync of a file covers its bytes, a sync of a directory its
    names, and whatever is not synced may survive or not, in any order.
    """

    def __init__(self, root, folders):
        self.root = Path(root)
        self.top = Directory()
        self.top.durable = {name: Directory() for name in folders}

    def find(self, path):
        node = self.top
        for name in Path(os.path.normpath(path)).relative_to(self.root).parts:
            node = node.entries().get(name) if node else None
        return node

    def apply(self, operation, path, detail, data):
        if path.endswith(" (deleted)"):
            return
        path = Path(os.path.normpath(path))
        node = self.find(path)
        if operation == "sync":
            node.sync()
        elif operation == "write":
            node.write(int(detail), data)
        elif operation == "rename" and Path(detail).parent == path.parent:
            self.find(path.parent).unsynced.append({path.name: None, Path(detail).name: node})
        elif operation == "rename":
            self.find(Path(detail).parent).unsynced.append({Path(detail).name: node})
            self.find(path.parent).unsynced.append({path.name: None})
        elif operation == "remove":
            self.find(path.parent).unsynced.append({path.name: None})
        elif not node:
            new = Directory() if operation == "mkdir" else File()
            self.find(path.parent).unsynced.append({path.name: new})

    def image(self, survives):
        """The disk after a loss of power. `survives("data" or "name")` decides each change."""
        return self.top.image(survives)


def write_image(path, image):
    if isinstance(image, bytes):
        path.write_bytes(image)
        return
    path.mkdir()
    for name, child in image:
        write_image(path / name, child)
