"""Renaming, cloning and dropping tables."""

import os
from errno import EBUSY, EEXIST, EPERM

import pytest

from harness.actions import append, create, keys_of
from harness.mounts import commit, shell


def kept(table):
    return sorted(n for n in os.listdir(table / "commit/failed") if not n.endswith(".error"))


def keep_an_input(table):
    with pytest.raises(OSError, match="twice"):
        commit(table, "7,eu,1\n7,eu,2\n", "upsert")


def new_table(folder, name, *keys):
    (folder / name).mkdir()
    return create(folder / name, append(*keys))


def test_a_renamed_table_takes_its_journal_and_kept_inputs_along(sqlite_lake):
    lake = sqlite_lake
    mount = lake.mount("journal", "checkpoint=3600", "refresh=3600")
    table, moved = new_table(mount.folder, "t", 1), mount.folder / "u"
    keep_an_input(table)
    commit(table, "2,eu,\n")
    shell("mv t u && echo 3,eu, > u/commit/append && ! test -e t", mount.folder)
    assert (os.listdir(mount.folder), keys_of(moved)) == (["u"], [1, 2, 3])
    assert lake.pyiceberg("u").scan().to_arrow().num_rows == 3
    mount.kill()
    moved = lake.mount("journal").folder / "u"
    (entry,) = kept(moved)
    os.rename(moved / "commit/failed" / entry, moved / "commit/append")
    assert keys_of(moved) == [1, 2, 3, 7, 7]


def test_two_tables_swap_names_while_the_kernel_remembers_them(sqlite_lake):
    folder = sqlite_lake.mount("refresh=3600").folder
    new_table(folder, "a", 1), new_table(folder, "b", 2)
    look = "cut -d, -f1 a/current/rows.csv b/current/rows.csv; ls a b/commit > /dev/null"
    assert shell(look, folder).stdout.split() == ["id", "1", "id", "2"]
    swap = "set -e; mv a c; mv b a; mv c b; echo 3,, > a/commit/append"
    assert shell(f"{swap}; {look}", folder).stdout.split() == ["id", "2", "3", "id", "1"]
    new_table(folder, "c", 4)
    assert [keys_of(folder / name) for name in "abc"] == [[2, 3], [1], [4]]


def test_what_cannot_be_renamed(sqlite_lake, lake):
    folder = sqlite_lake.mount().folder
    table, by_path = new_table(folder, "t", 1), new_table(lake.mount().folder, "t", 1)
    new_table(folder, "taken", 2)

    def code_of(old, new):
        with pytest.raises(OSError) as failure:
            os.rename(old, new)
        return failure.value.errno

    assert code_of(table, folder / "taken") == EEXIST
    assert code_of(table, folder / "taken/t") == EPERM
    assert code_of(table, folder / "taken/commit/append") == EPERM
    assert code_of(table / "snapshots", table / "other") == EPERM
    assert code_of(folder, folder.with_name("other")) == EPERM
    assert code_of(by_path, by_path.with_name("u")) == EPERM
    with open(table / "commit/append", "wb", buffering=0) as file:
        file.write(b"3,eu,\n")
        assert code_of(table, folder / "u") == EBUSY
    assert not shell("rm -r t", folder, check=False).returncode == 0
    assert (keys_of(table), keys_of(by_path)) == ([1, 3], [1])
