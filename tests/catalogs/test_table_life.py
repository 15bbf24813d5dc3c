"""Renaming, cloning and dropping tables."""

import os
from errno import EBUSY, EEXIST, EINVAL, ENOENT, EPERM

import pytest

from harness.actions import (
    action,
    append,
    create,
    do,
    document,
    keys_of,
    live_files,
    metadata,
    refused,
    stored_files,
)
from harness.catalogs import CATALOGS
from harness.lineage import FORMATS, lineage
from harness.mounts import act, commit, results, rows, shell
from harness.orders import parquet_bytes
from harness.values import canonical, pyiceberg_rows


def kept(table):
    return sorted(n for n in os.listdir(table / "commit/failed") if not n.endswith(".error"))


def keep_an_input(table):
    with pytest.raises(OSError, match="twice"):
        commit(table, "7,eu,1\n7,eu,2\n", "upsert")


def new_table(folder, name, *keys):
    (folder / name).mkdir()
    return create(folder / name, append(*keys))


@pytest.mark.parametrize("kind", CATALOGS)
def test_a_renamed_table_takes_its_journal_and_kept_inputs_along(request, kind):
    lake = request.getfixturevalue(f"{kind}_lake")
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
    assert shell("rm -r t", folder, check=False).returncode != 0
    assert (keys_of(table), keys_of(by_path)) == ([1, 3], [1])


def clone(folder, name, source, **keys):
    (folder / name).mkdir(exist_ok=True)
    return do(folder / name, "clone", **{"from": source}, **keys)


def drop(table, **keys):
    act(table, action("drop-table", **{"name": table.name, **keys}))


@pytest.mark.parametrize("kind", ["local", "s3", "sqlite"])
def test_a_clone_outlives_its_source(request, kind):
    lake = request.getfixturevalue(f"{kind}_lake")
    folder = lake.mount("journal", "checkpoint=3600", "refresh=0").folder
    (source := folder / "t").mkdir()
    shape = {"partition_by": ["region"], "sort_by": ["id desc"], "properties": {"owner": "me"}}
    create(source, append(1, 2), append(3, region="us"), **shape)
    act(source, action("drop-column", name="n"), action("add-column", name="n", type="string"))
    commit(source, "4,af,x\n")
    assert clone(folder, "copy", "t")["added-rows"] == 4
    copy, expected = folder / "copy", canonical(rows(source))
    for key in ("fields", "identifier-field-ids"):
        assert document(copy, "schema.json")[key] == document(source, "schema.json")[key]
    assert document(copy, "spec.json")["fields"] == document(source, "spec.json")["fields"]
    assert metadata(copy)["sort-orders"][-1] == metadata(source)["sort-orders"][-1]
    assert metadata(copy)["properties"]["owner"] == "me"
    drop(source, purge=True)
    assert set(os.listdir(folder)) - {".bergfs"} == {"copy"}
    assert canonical(rows(copy)) == canonical(pyiceberg_rows(lake.pyiceberg("copy"))) == expected
    assert keys_of(new_table(folder, "t", 9)) == [9]


@pytest.mark.parametrize("mode", FORMATS)
def test_a_clone_has_the_live_rows_of_any_snapshot(lake, mode):
    folder = lake.mount().folder
    (folder / "a").mkdir(), (folder / "a/t").mkdir(), (folder / "b").mkdir()
    source = create(folder / "a/t", append(1, 2, 3), properties=FORMATS[mode])
    commit(source, parquet_bytes([4, 5]))
    do(source, "update", set={"n": 1}, where="id in (2, 4)")
    do(source, "rename-column", name="n", to="m")
    for name, path, where in [("a/x", "t", "4"), ("b/x", "a/t", "3"), ("b/y", "../../a/t", "1")]:
        clone(folder, name, path, snapshot=where)
        assert canonical(rows(folder / name)) == canonical(rows(source, f"snapshots/{where}"))
        assert canonical(pyiceberg_rows(lake.pyiceberg(name))) == canonical(rows(folder / name))
        assert all(f"/{name}/data/" in file["path"] for file in live_files(folder / name))
        assert metadata(folder / name)["format-version"] == metadata(source)["format-version"]
        if "v3" in mode:
            commit(folder / name, "6,eu,\n")
            ids = sorted(row_id for row_id, _ in lineage(folder / name).values())
            assert ids == list(range(len(ids)))


def test_what_cannot_be_cloned(lake):
    folder = lake.mount().folder
    table = new_table(folder, "t", 1)
    with refused(table, EEXIST):
        clone(folder, "t", "t")
    for source, keys in [("nope", {}), ("../../lake/t", {}), ("/", {}), ("t", {"snapshot": 9})]:
        with pytest.raises(OSError, match="no table|no snapshot") as failure:
            clone(folder, "u", source, **keys)
        assert failure.value.errno == ENOENT
    with pytest.raises(OSError, match="no table"):
        clone(lake.mount("table=u").path, ".", "t")
    assert stored_files(lake.path / "u") == set()


def test_a_drop_is_refused_while_anything_speaks_against_it(lake):
    table = new_table(lake.mount().folder, "t", 1)
    with refused(table, EINVAL, "this table is"):
        drop(table, name="u", purge=True)
    with refused(table, EINVAL, "purge"):
        drop(table)
    with refused(table, EINVAL, "only action"):
        act(table, append(2), action("drop-table", name="t", purge=True))
    keep_an_input(table)
    with refused(table, EBUSY, "failed/"):
        drop(table, purge=True)
    (table / "commit/failed" / kept(table)[0]).unlink()
    act(table, action("drop-table", name="t", purge=True), dry_run=True)
    assert results(table)[-1]["removed-files"] == len(stored_files(lake.path))
    do(table, "set-properties", properties={"gc.enabled": False})
    with refused(table, EINVAL, "gc.enabled"):
        drop(table, purge=True)
    assert keys_of(table) == [1]


def test_a_purge_removes_nothing_outside_the_table(lake, tmp_path):
    table = new_table(lake.mount().folder, "t", 1)
    (outside := tmp_path / "outside").mkdir()
    for name in ("a", "b"):
        (outside / f"{name}.parquet").write_bytes(parquet_bytes([2]))
    (lake.path / "t/data/link").symlink_to(outside)
    (lake.path / "t/notes.txt").write_text("mine")
    do(table, "add-files", files=[str(outside / "a.parquet"), "data/link/b.parquet"])
    drop(table, purge=True)
    assert stored_files(outside) == {"a.parquet", "b.parquet"}
    assert stored_files(lake.path) == {"t/notes.txt"}


@pytest.mark.parametrize("kind", CATALOGS)
def test_a_table_leaves_a_catalog_with_or_without_its_files(request, kind):
    folder = request.getfixturevalue(f"{kind}_lake").mount().folder
    for name, purge in [("stays", False), ("goes", True)]:
        table = new_table(folder, name, 1)
        location = metadata(table)["location"].removeprefix("file:")
        drop(table, purge=purge)
        assert (os.listdir(folder), os.path.exists(location)) == ([], not purge)
