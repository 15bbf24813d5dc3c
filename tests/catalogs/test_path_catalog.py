"""Tables found by path: hints, refresh, read-only reasons, folders and old metadata files."""

import errno
import gzip
import json
import os
import shutil
import uuid

import pytest

from harness.machine import scale, wait_until
from harness.mounts import MountError, act, commit, head, results, rows, snapshot_ids

HINT = "version-hint.text"


@pytest.fixture
def metadata(lake):
    """The metadata folder of table t, at v3."""
    table = lake.new_table()
    for number in (1, 2, 3):
        commit(table, [{"id": number}])
    return lake.path / "t/metadata"


def listings(mount):
    return mount.metric("store_requests", '"list"')


def rewrite(path, **changes):
    document = json.loads(path.read_bytes())
    path.write_text(
        json.dumps({**document, **{k.replace("_", "-"): v for k, v in changes.items()}})
    )


def name_as_a_catalog_does(metadata):
    (metadata / HINT).unlink()
    files = [metadata / f"{n:05d}-{uuid.uuid4()}.metadata.json" for n in range(3)]
    for number, file in enumerate(files, 1):
        (metadata / f"v{number}.metadata.json").rename(file)
        rewrite(file, last_updated_ms=1_800_000_000_000 + number)
    return files


def assert_read_only(mount, table, words):
    assert "commit" not in os.listdir(table)
    with pytest.raises(OSError):
        commit(table, [{"id": 9}])
    assert words in mount.errors()


def test_any_hint_leads_to_the_newest_version(mount, metadata):
    good = ["3", "3\n", " 1\r\n", "v2", "v2.metadata.json"]
    useless = ["", "9", "-1", "9" * 30, "x" * 5000, "../v1", "\0", "gone", None]
    for hint in good + useless:
        (metadata / HINT).unlink() if hint is None else (metadata / HINT).write_text(hint)
        opened = mount(metadata.parent)
        assert head(opened.path) == 3, hint
        assert (listings(opened) == 0) == (hint in good), hint
        opened.unmount()


def test_commits_list_nothing_and_mend_the_hint(mount, metadata):
    (metadata / HINT).write_text("1")
    opened = mount(metadata.parent, "refresh=0")
    commit(opened.path, [{"id": 4}])
    assert (metadata / HINT).read_text() == "4"
    assert head(opened.path) == 4
    assert listings(opened) == 0


def test_gzip_names_mix_with_plain_ones(mount, metadata):
    for number, suffix in ((2, "metadata.json.gz"), (3, "gz.metadata.json")):
        plain = metadata / f"v{number}.metadata.json"
        (metadata / f"v{number}.{suffix}").write_bytes(gzip.compress(plain.read_bytes()))
        plain.unlink()
    (metadata / HINT).write_text("2")
    table = mount(metadata.parent).path
    properties = {"write.metadata.compression-codec": "gzip"}
    act(table, {"action": "set-properties", "properties": properties})
    written = json.loads(gzip.decompress((metadata / "v4.gz.metadata.json").read_bytes()))
    assert written == json.loads((table / "metadata.json").read_bytes())
    assert written["current-snapshot-id"] == 3


def test_another_writers_commit_shows_within_refresh(any_lake):
    table = any_lake.new_table()
    commit(table, [{"id": 1}])
    eager, patient = (any_lake.mount(f"refresh={s}").folder / "t" for s in (0, 3600))
    assert head(eager) == head(patient) == 1
    commit(table, [{"id": 2}])
    assert (head(eager), head(patient)) == (2, 1)
    commit(patient, [{"id": 3}])
    assert snapshot_ids(patient) == [1, 2, 3]
    wait_until(lambda: head(table) == 3, "the default refresh")


def test_a_catalogs_table_is_read_only_and_follows_the_newest_file(mount, metadata):
    files = name_as_a_catalog_does(metadata)
    opened = mount(metadata.parent, "refresh=0")
    assert head(opened.path) == 3
    assert_read_only(opened, opened.path, "mount the catalog")

    later = metadata / f"00000-{uuid.uuid4()}.metadata.json"
    shutil.copy(files[1], later)
    rewrite(later, last_updated_ms=1_800_000_000_009)
    os.utime(later, (1_800_000_001, 1_800_000_001))
    assert head(opened.path) == 2

    (metadata / HINT).write_text(files[0].name.removesuffix(".metadata.json"))
    assert head(opened.path) == 1


def test_a_damaged_newest_file_is_an_error_and_not_an_older_table(lake, metadata):
    shutil.copytree(metadata.parent, lake.path / "named")
    shutil.copytree(metadata.parent, lake.path / "whole")
    damaged = [
        metadata / "v3.metadata.json",
        name_as_a_catalog_does(lake.path / "named/metadata")[2],
    ]
    for file in damaged:
        file.write_bytes(file.read_bytes()[:-40])
    opened = lake.mount()
    assert {"named", "t", "whole"} <= {e.name for e in os.scandir(opened.path) if e.stat()}
    for file in damaged:
        with pytest.raises(OSError) as error:
            (opened / file.parents[1].name / "log").read_text()
        assert error.value.errno == errno.EIO
        assert file.name in opened.errors()
    assert len(rows(opened / "whole")) == 3


def test_a_metadata_file_is_that_version_for_good(mount, metadata):
    opened = mount(metadata / "v2.metadata.json", "refresh=0")
    assert rows(opened.path) == [{"id": 1}, {"id": 2}]
    assert_read_only(opened, opened.path, "one metadata file")


def test_a_wrong_source_says_what_is_wrong(mount, metadata):
    for source, words in (
        (metadata / "gone", "No such file"),
        (metadata / "v9.metadata.json", "No such file"),
        (metadata / HINT, "neither a directory nor"),
        ("ftp://127.0.0.1/t", "not ftp://"),
    ):
        with pytest.raises(MountError, match=words):
            mount(source)


def test_what_a_failed_first_transaction_leaves_is_an_empty_folder(lake):
    for name in ("t", "bare"):
        (lake.path / name / "data").mkdir(parents=True)
        (lake.path / name / "metadata").mkdir()
    (lake.path / "t/data/region=eu").mkdir()
    (lake.path / "t/metadata/x-m0.avro").touch()
    opened = lake.mount()
    assert os.listdir(opened / "t") == []
    commit(opened / "t", [{"id": 1}])
    assert rows(opened / "t") == [{"id": 1}]
    (opened / "bare").rmdir()
    assert not (lake.path / "bare").exists()


def test_folders_nest_and_become_tables(any_lake):
    if any_lake.is_flat:
        with pytest.raises(OSError):
            (any_lake.mount().folder / "top/data").mkdir(parents=True)
        return
    top = any_lake.mount().folder / "top"
    for name in ("data", "metadata", "a_b"):
        (top / name).mkdir(parents=True)
    other = any_lake.mount("refresh=0").folder / "top"
    assert os.listdir(other) == ["a_b", "data", "metadata"]
    assert not (other / ".Not there").exists()
    commit(top / "data", [{"id": 1}])
    assert rows(other / "data") == [{"id": 1}]
    with pytest.raises(FileExistsError):
        (other / "metadata").mkdir()
    for name in ("metadata", "a_b"):
        (other / name).rmdir()
    assert os.listdir(other) == ["data"]
    for full in (other, other / "data"):
        with pytest.raises(OSError) as error:
            full.rmdir()
        assert error.value.errno == errno.ENOTEMPTY


def test_a_shared_warehouse_does_not_follow_links_out_of_it(mount, metadata, tmp_path):
    warehouse = tmp_path / "warehouse"
    shutil.copytree(metadata.parent, warehouse / "own")
    (warehouse / "alias").symlink_to("own")
    (warehouse / "away").symlink_to(metadata.parent)
    (warehouse / "half").mkdir()
    (warehouse / "half/metadata").symlink_to(metadata)
    assert head(mount(warehouse) / "away") == 3

    shared = mount(warehouse, "allow_other")
    assert "away" not in os.listdir(shared.path)
    assert head(shared / "alias") == 3
    for name in ("away", "half"):
        with pytest.raises(OSError):
            (shared / name / "log").read_text()


def keep_versions(table, count):
    properties = {
        "write.metadata.delete-after-commit.enabled": "true",
        "write.metadata.previous-versions-max": str(count),
    }
    act(table, {"action": "set-properties", "properties": properties})


def test_a_writer_that_fell_behind_deleted_versions_commits_on_the_newest(lake, metadata):
    table, stalled = (lake.mount(f"refresh={s}") / "t" for s in (1, 3600))
    keep_versions(table, 2)
    count = scale(20, 200)
    with open(stalled / "commit/append", "w") as file:
        print('{"id": 0}', file=file, flush=True)
        for number in range(count):
            commit(table, [{"id": 4 + number}])
    assert results(stalled)[-1]["snapshot-id"] == count + 4
    assert sorted(row["id"] for row in rows(stalled)) == list(range(count + 4))
    names = {path.name for path in metadata.glob("*.json")}
    assert names == {f"v{count + n}.metadata.json" for n in (3, 4, 5)}


def test_a_table_that_is_made_again_shows_its_own_rows(lake, metadata):
    watcher = lake.mount("refresh=0") / "t"
    assert rows(watcher, "snapshots/1") == [{"id": 1}]
    shutil.rmtree(metadata.parent)
    commit(lake.new_table(), [{"name": "new"}])
    assert rows(watcher) == rows(watcher, "snapshots/1") == [{"name": "new"}]
