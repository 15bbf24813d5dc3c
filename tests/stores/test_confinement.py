"""Under allow_other, no table and no add-files reaches a file outside the table."""

import shutil

import pytest

from harness.machine import need_root
from harness.mounts import act, commit, rows, shell

SECRET = [{"word": "swordfish"}]
OPEN = [{"word": "hello"}]


@pytest.fixture
def outside(lake, tmp_path):
    """A Parquet file that would fit the table `t`, which holds other rows."""
    need_root()
    daemon = lake.mount()
    for name, content in ("t", OPEN), ("source", SECRET):
        (daemon / name).mkdir()
        commit(daemon / name, content)
    daemon.unmount()
    (tmp_path / "private").mkdir()
    (file,) = lake.path.glob("source/data/*")
    file = file.rename(tmp_path / "private/secret.parquet")
    shutil.rmtree(lake.path / "source")
    return file


def add_file(table, path):
    act(table, {"action": "add-files", "files": [{"path": str(path)}]})


def assert_hidden(daemon):
    with pytest.raises(OSError):
        rows(daemon / "t")
    assert "outside the table" in daemon.errors()
    shown = shell("cat current/*.csv current/data/* | cat -v", daemon / "t", check=False)
    assert "swordfish" not in shown.stdout


def test_add_files_cannot_name_it(lake, outside):
    (lake.path / "t/data/link.parquet").symlink_to(outside)
    (lake.path / "t/data/door").symlink_to(outside.parent)
    daemon = lake.mount("allow_other")
    for path in (
        outside,
        f"file://{outside}",
        f"{lake.path}/t/../../private/secret.parquet",
        f"{lake.path}/t/data/link.parquet",
        f"{lake.path}/t/data/door/secret.parquet",
    ):
        with pytest.raises(PermissionError, match="outside the table"):
            add_file(daemon / "t", path)
    assert rows(daemon / "t") == OPEN
    allowed = lake.mount("allow_other", f"allow_prefix={outside.parent}") / "t"
    add_file(allowed, outside)
    assert rows(allowed) == OPEN + SECRET


def test_a_table_that_names_it_does_not_show_it(lake, outside):
    own = lake.mount() / "t"
    add_file(own, outside)
    assert rows(own) == OPEN + SECRET
    assert_hidden(lake.mount("allow_other"))


@pytest.mark.parametrize("swapped", ["file", "folder"])
def test_a_link_in_its_place_does_not_show_it(lake, outside, swapped):
    (file,) = lake.path.glob("t/data/*")
    file.unlink()
    if swapped == "file":
        file.symlink_to(outside)
    else:
        outside.rename(outside.with_name(file.name))
        file.parent.rmdir()
        file.parent.symlink_to(outside.parent)
    assert rows(lake.mount() / "t") == SECRET
    assert_hidden(lake.mount("allow_other"))


def test_metadata_that_is_a_link_is_not_shown(lake, outside):
    (lake.path / "t/metadata").rename(outside.parent / "metadata")
    (lake.path / "t/metadata").symlink_to(outside.parent / "metadata")
    assert rows(lake.mount() / "t") == OPEN
    with pytest.raises(OSError):
        (lake.mount("allow_other") / "t/metadata.json").read_text()


@pytest.mark.parametrize("options", [(), ("allow_other",)])
def test_upkeep_never_deletes_it(lake, outside, options):
    (lake.path / "t/data/door").symlink_to(outside.parent)
    twin = shutil.copy(outside, outside.with_name("twin.parquet"))
    (own,) = lake.path.glob("t/data/*.parquet")
    writer = lake.mount() / "t"
    add_file(writer, outside)
    add_file(writer, lake.path / "t/data/door/twin.parquet")
    act(writer, {"action": "truncate"})
    shell(f"touch -d 2001-01-01 {outside} {twin}")

    table = lake.mount(*options) / "t"
    act(table, {"action": "expire-snapshots", "older-than": "0s-ago", "retain-last": 1})
    act(table, {"action": "remove-orphans"})
    assert not own.exists()
    assert outside.exists() and twin.exists()
