"""The SQL catalog on SQLite, beside PyIceberg."""

import errno
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from harness.catalogs import settings_env, sql_catalog
from harness.machine import wait_until
from harness.mounts import MountError, act, commit, head, results, rows, shell
from harness.servers import s3_properties

pa = pytest.importorskip("pyarrow")

ONE_ROW = pa.table({"id": [1]})


def query(database, sql, *arguments):
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        return connection.execute(sql, arguments).fetchall()


def make_table(catalog, *name):
    catalog.create_namespace_if_not_exists(name[:-1])
    catalog.create_table(name, ONE_ROW.schema).append(ONE_ROW)


def visible(folder):
    return [name for name in os.listdir(folder) if name != ".bergfs"]


def test_namespaces_nest_and_any_table_name_is_shown(sqlite_lake):
    for name in (("a", "b", "c", "t"), ("a_b", "x.y"), ("a", "50%/x")):
        make_table(sqlite_lake.catalog, *name)
    mount = sqlite_lake.mount()
    assert visible(mount.path) == ["a", "a_b", "ns"]
    assert visible(mount / "a") == ["50%25%2Fx", "b"]
    for path in ("a/b/c/t", "a_b/x.y", "a/50%25%2Fx"):
        assert rows(mount / path) == [{"id": 1}]
    assert not (mount / "a.b").exists()
    with pytest.raises(OSError) as error:
        (mount / "ns/x.y").mkdir()
    assert error.value.errno == errno.EINVAL
    assert rows(sqlite_lake.mount("table=a.b.c.t").path) == [{"id": 1}]


def test_a_folder_is_a_namespace_until_it_is_a_table(sqlite_lake):
    table = sqlite_lake.new_table()
    assert sqlite_lake.catalog.list_namespaces("ns") == [("ns", "t")]
    commit(table, [{"id": 1}])
    assert sqlite_lake.catalog.list_namespaces("ns") == []
    first = sqlite_lake.metadata_file()
    commit(table, [{"id": 2}])
    ((second, previous),) = query(
        sqlite_lake.database,
        "SELECT metadata_location, previous_metadata_location FROM iceberg_tables",
    )
    assert previous == first
    assert second.startswith(f"{sqlite_lake.path}/ns/t/metadata/00001-")


def test_javas_layout_is_taken_up_live_and_views_are_left_out(sqlite_lake):
    make_table(sqlite_lake.catalog, "ns", "old")
    query(sqlite_lake.database, "ALTER TABLE iceberg_tables DROP COLUMN iceberg_type")
    folder, database = sqlite_lake.mount("refresh=0").folder, sqlite_lake.database
    assert visible(folder) == ["old"]
    query(database, "ALTER TABLE iceberg_tables ADD COLUMN iceberg_type VARCHAR(5)")
    for namespace in ("ns", "ns.views"):
        view = ("default", namespace, "view", "/nowhere", None, "VIEW")
        query(database, "INSERT INTO iceberg_tables VALUES (?, ?, ?, ?, ?, ?)", *view)
    (folder / "t").mkdir()
    commit(folder / "t", [{"id": 1}])
    commit(folder / "old", [{"id": 2}])
    assert visible(folder) == ["old", "t", "views"]
    assert not (folder / "view").exists()
    with pytest.raises(OSError):
        (folder / "views").rmdir()
    types = query(database, "SELECT iceberg_type FROM iceberg_tables WHERE table_name = 't'")
    assert types == [("TABLE",)]
    (folder / "view").mkdir()
    with pytest.raises(FileExistsError, match="is a view"):
        commit(folder / "view", [{"id": 1}])


def test_one_of_several_catalogs_must_be_named(mount, tmp_path):
    database = tmp_path / "shared.db"
    source = f"sqlite:{database}"
    make_table(sql_catalog(database, "Prod", warehouse=str(tmp_path / "p")), "in_prod", "t")
    assert visible(mount(source).path) == ["in_prod"]
    make_table(sql_catalog(database, "test", warehouse=str(tmp_path / "t")), "in_test", "t")
    with pytest.raises(MountError, match=r"several catalogs \(Prod, test\)"):
        mount(source)
    assert visible(mount(source, env={"PYICEBERG_DEFAULT_CATALOG": "test"}).path) == ["in_test"]
    (mount.home / ".pyiceberg.yaml").write_text(
        f"catalog:\n  prod:\n    uri: sqlite:///{database}\n"
    )
    assert visible(mount(f"sqlite:///{database}").path) == ["in_prod"]


def test_where_new_tables_go(mount, tmp_path):
    database = tmp_path / "new.db"
    database.touch()

    def place_of_new(path, **settings):
        table = mount(f"sqlite:{database}", env=settings_env(**settings)) / path
        table.mkdir(parents=True)
        commit(table, [{"id": 1}])
        loaded = sql_catalog(database).load_table(tuple(path.split("/")))
        assert loaded.scan().to_arrow().num_rows == 1
        return loaded.location().replace(str(tmp_path), "")

    assert place_of_new("a/first") == "/a/first"
    assert place_of_new("b/first", warehouse=f"file://{tmp_path}/w/") == "file:///w/b/first"
    assert place_of_new("b/second") == "file:///w/b/second"
    sql_catalog(database).create_namespace("c", {"location": f"{tmp_path}/own"})
    assert place_of_new("c/first", warehouse="/unused") == "/own/first"
    sql_catalog(database).rename_table("c.first", "c.renamed")
    assert place_of_new("c/first") == "/own/first-2"


def test_tables_on_s3_take_the_catalogs_settings(sqlite_lake, minio):
    warehouse = f"s3://{minio.new_bucket()}/w"
    settings = settings_env(warehouse=warehouse, s3__endpoint=minio.endpoint)
    table = sqlite_lake.mount(env=settings).folder / "t"
    table.mkdir()
    commit(table, [{"id": 1}])
    catalog = sql_catalog(sqlite_lake.database, **s3_properties(minio.endpoint))
    assert catalog.load_table("ns.t").location() == f"{warehouse}/ns/t"
    catalog.load_table("ns.t").append(ONE_ROW)
    wait_until(lambda: len(rows(table)) == 2, "PyIceberg's row")


def test_a_commit_waits_for_a_locked_database(sqlite_lake):
    make_table(sqlite_lake.catalog, "ns", "t")
    table = sqlite_lake.mount().folder / "t"
    written = sqlite_lake.path / "ns/t/metadata"
    with closing(sqlite3.connect(sqlite_lake.database)) as holder, ThreadPoolExecutor() as pool:
        holder.execute("BEGIN IMMEDIATE")
        writer = pool.submit(shell, "echo 2 > commit/append", table)
        wait_until(lambda: list(written.glob("00002-*")), "the next metadata file")
        assert len(rows(table)) == 1
        assert not writer.done()
        holder.rollback()
        writer.result()
    assert results(table)[-1]["status"] == "committed"
    assert sqlite_lake.pyiceberg().scan().to_arrow().num_rows == 2


def test_old_metadata_files_are_deleted(sqlite_lake):
    table = sqlite_lake.new_table()
    commit(table, [{"id": 0}])
    properties = {
        "write.metadata.delete-after-commit.enabled": "true",
        "write.metadata.previous-versions-max": "2",
    }
    act(table, {"action": "set-properties", "properties": properties})
    for number in range(4):
        commit(table, [{"id": number}])
    files = sorted((sqlite_lake.path / "ns/t/metadata").glob("*.json"))
    assert [file.name[:5] for file in files] == ["00003", "00004", "00005"]


def test_a_read_only_mount_leaves_the_database_alone(sqlite_lake):
    make_table(sqlite_lake.catalog, "ns", "t")
    before = sqlite_lake.database.read_bytes()
    folder = sqlite_lake.mount("ro").folder
    assert head(folder / "t") == sqlite_lake.pyiceberg().current_snapshot().snapshot_id
    with pytest.raises(OSError) as error:
        (folder / "new").mkdir()
    assert error.value.errno == errno.EROFS
    assert sqlite_lake.database.read_bytes() == before


def test_a_missing_metadata_file_breaks_only_its_table(sqlite_lake):
    for name in ("broken", "t"):
        make_table(sqlite_lake.catalog, "ns", name)
    file = Path(sqlite_lake.metadata_file("broken"))
    file.unlink()
    mount = sqlite_lake.mount()
    with pytest.raises(OSError) as error:
        (mount.folder / "broken/log").read_text()
    assert error.value.errno == errno.EIO
    assert file.name in mount.errors()
    assert rows(mount.folder / "t") == [{"id": 1}]


def test_a_wrong_file_says_what_is_wrong(mount, tmp_path):
    (tmp_path / "text").write_text("not a database, but long enough to be looked at\n" * 9)
    query(tmp_path / "other", "CREATE TABLE other (x)")
    for name, words in (
        ("gone", "No such"),
        ("text", "not a database"),
        ("other", "iceberg_tables"),
    ):
        with pytest.raises(MountError, match=words):
            mount(f"sqlite:{tmp_path / name}")
    assert not (tmp_path / "gone").exists()
