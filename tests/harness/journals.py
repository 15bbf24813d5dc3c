"""A small table to journal into, and what its journals leave on disk and in its properties."""

import json

from harness.mounts import commit

MARK_PREFIX = "bergfs.journal."


def journal_table(lake, *options, env=None):
    """Mounts, and makes the table `t` with the row (id 0, note "first")."""
    mount = lake.mount(*options, env=env)
    table = mount.folder / "t"
    table.mkdir()
    commit(table, "id,note\n0,first\n")
    return mount, table


def segments(lake):
    return sorted(lake.mounter.home.glob("state/**/journal/*/*.log"))


def journal_marks(table):
    """The last record folded, by journal UUID."""
    properties = json.loads((table / "properties.json").read_text())
    marks = {k: v for k, v in properties.items() if k.startswith(MARK_PREFIX)}
    return {key.removeprefix(MARK_PREFIX): value for key, value in marks.items()}
