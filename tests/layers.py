"""Checks the layout of src/ and fs/: folders depend one way, and headers declare only their own."""

import re
import sys
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# Each may use only those before it. Folders inside one layer must not form a circle.
LAYERS = [
    *(f"src/{name}" for name in "base store model format catalog scan view".split()),
    *(f"src/{name}" for name in "write txn/draft txn/commit txn/actions txn".split()),
    *(f"src/{name}" for name in "journal table_writer".split()),
    *(f"fs/{name}" for name in "core proc render commit tree kernel".split()),
    "fs",
]
# Users, what they must not include, and why.
BANS = [
    ("src/model/", "src/store/", "the model does no I/O"),
    ("fs/", "src/format/", "fs knows no file format"),
]

INCLUDE = re.compile(r'^#include "(.+)"', re.M)
COMMENT = re.compile(r"/\*.*?\*/", re.S)
PROTOTYPE = re.compile(r"^(?!static|typedef)[a-z][\w *]*?[ *](\w+)\((?!\*)[^{;]*;", re.M)
VARIABLE = re.compile(r"^extern [\w *]*?[ *](\w+)(?:\[\w*\])?[;,]", re.M)


def layer_of(path):
    holders = [layer for layer in LAYERS if str(path).startswith(layer + "/")]
    return LAYERS.index(max(holders, key=len)) if holders else None


def check_includes(sources):
    uses = defaultdict(set)
    for path, text in sources.items():
        if layer_of(path) is None:
            yield f"{path} lies in no layer"
            continue
        if "#include <fuse" in text and path.parent != Path("fs/kernel"):
            yield f"{path}: only fs/kernel knows libfuse"
        for name in INCLUDE.findall(text):
            used = Path(name if name.startswith("fs/") else f"src/{name}")
            if used not in sources or layer_of(used) > layer_of(path):
                yield f"{path} includes {used}, which is in no earlier layer"
            for user, banned, reason in BANS:
                if str(path).startswith(user) and str(used).startswith(banned):
                    yield f"{path} includes {used}, but {reason}"
            if used.parent != path.parent:
                uses[path.parent].add(used.parent)
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as error:
        yield "folders include each other: " + " <- ".join(map(str, error.args[1]))


def check_declarations(sources):
    code = defaultdict(str)
    for path, text in sources.items():
        if path.suffix == ".c":
            code[path.parent] += text
    for path, text in sources.items():
        if path.suffix != ".h":
            continue
        for name in PROTOTYPE.findall(text) + VARIABLE.findall(text):
            if not re.search(rf"^(?!static)(\w[\w *]*[ *])?{name}\b", code[path.parent], re.M):
                yield f"{path} declares {name}, which {path.parent} does not define"


def problems(root):
    paths = sorted(path for top in ("src", "fs") for path in (root / top).rglob("*.[ch]"))
    sources = {path.relative_to(root): COMMENT.sub("", path.read_text()) for path in paths}
    return [*check_includes(sources), *check_declarations(sources)]


if __name__ == "__main__":
    sys.exit("\n".join(problems(Path(__file__).resolve().parents[1])) or 0)
