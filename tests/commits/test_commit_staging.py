"""Staged files and directories, failed/, and the limits on both."""

import contextlib
import errno
import os
import resource

import pytest

from harness.mounts import act, commit, head, results, shell
from harness.orders import create_orders, ids, kept, last_result, make_orders, parquet_bytes, reason


@pytest.fixture
def table(lake):
    return make_orders(lake)


@contextlib.contextmanager
def fails_with(code):
    with pytest.raises(OSError) as caught:
        yield
    assert caught.value.errno == code


def stage(table, name, **files):
    directory = table / "commit" / name
    directory.mkdir()
    for file, text in files.items():
        (directory / file).write_text(text)
    return directory


def test_a_staged_file_is_an_ordinary_file_until_it_is_renamed(table):
    names = [".hidden", "tmp_a.csv", "b.tmp", "c.csv.part"]
    for key, name in enumerate(names, 1):
        (table / "commit" / name).write_text(f"{key},eu\n")
    assert set(names) < set(os.listdir(table / "commit"))
    shell("rm commit/b.tmp; mv commit/tmp_a.csv commit/.b", table)
    assert (table / "commit/.b").read_text() == "2,eu\n"
    shell("mv commit/.b commit/append; mv commit/c.csv.part commit/once/c.csv", table)
    assert ids(table) == [0, 2, 4]
    assert last_result(table)["name"] == "once/c.csv"


def test_mv_hears_the_verdict_and_keeps_the_file(table):
    staged = table / "commit/.t"
    staged.write_text("x,eu\n")
    assert shell("mv commit/.t commit/append", table, check=False).returncode != 0
    assert [r["status"] for r in results(table)] == ["committed", "failed"]
    assert kept(table) == []
    with fails_with(errno.EPERM):
        staged.rename(table / "commit/results")

    staged.write_text("1,eu\n")
    with open(staged, "ab", buffering=0) as late:
        staged.rename(table / "commit/append")
        with fails_with(errno.EINVAL):
            late.write(b"2,eu\n")
    staged.touch()
    staged.rename(table / "commit/overwrite")
    assert ids(table) == [0, 1]


@pytest.mark.parametrize("options", [[], ["journal", "checkpoint=600"]])
def test_a_staged_overwrite_conflicts_with_a_change_since_it_was_made(lake, options):
    table = make_orders(lake, *options)
    shell("echo 1,eu > commit/append; sed s/^1/2/ current/rows.csv > commit/.t", table)
    shell("mv commit/.t commit/overwrite", table)
    shell("echo 3,eu > commit/append; touch commit/.t; cat current/rows.csv > commit/.t", table)
    shell("mv commit/.t commit/overwrite; cat current/rows.csv > commit/.t", table)
    commit(table, "4,eu\n")
    with fails_with(errno.EBUSY):
        (table / "commit/.t").rename(table / "commit/overwrite")
    assert ids(table) == [0, 2, 3, 4]


def test_a_staged_directory_commits_all_or_nothing(table):
    directory = stage(table, ".d", a="1,eu\n", b="x,eu\n", empty="")
    with fails_with(errno.EINVAL):
        directory.rename(table / "commit/batch")
    assert head(table) == 1
    with fails_with(errno.EPERM):
        (directory / "region=eu").mkdir()
    with fails_with(errno.ENOTEMPTY):
        directory.rmdir()

    (directory / "b").rename(directory / ".b")
    with fails_with(errno.EINVAL):
        directory.rename(table / "commit/batch")
    assert ".b still has a temporary name" in last_result(table)["error"]
    (directory / ".b").unlink()
    (directory / "b").write_text("2,eu\n")
    directory.rename(table / "commit/batch")
    assert (head(table), ids(table)) == (2, [0, 1, 2])


def test_a_staged_directory_follows_its_new_name(table):
    stage(table, ".d", a="1,eu\n", b="2,eu\n").rename(table / "commit/overwrite")
    stage(table, ".d", a="2,us\n", b="3,us\n").rename(table / "commit/upsert")
    for _ in range(2):
        stage(table, ".d", a="4,eu\n", b="5,eu\n").rename(table / "commit/once/load")
    assert (head(table), ids(table)) == (4, [1, 2, 3, 4, 5])
    with fails_with(errno.EPERM):
        (table / "commit/plain").mkdir()


def test_a_staged_file_reaches_another_table_as_a_copy(table):
    other = table.parent / "other"
    other.mkdir()
    create_orders(other)
    shell("echo 1,eu > t/commit/.t && mv t/commit/.t other/commit/append", table.parent)
    assert (ids(table), ids(other)) == ([0], [0, 1])


def test_failed_inputs_outlast_the_mount(lake):
    first = lake.mount()
    table = first / "t"
    table.mkdir()
    create_orders(table)
    with fails_with(errno.EINVAL):
        commit(table, parquet_bytes([1], note=["a"]), "once/a.parquet")
    shell("printf x,eu > commit/append", table, check=False)
    assert [r["kept"] for r in results(table)[1:]] == ["000001-a.parquet", "000002-append"]
    first.kill()

    table = lake.mount() / "t"
    entry, hopeless = kept(table)
    assert "note" in reason(entry)
    assert shell(f"mv {entry} commit/", table, check=False).returncode != 0
    assert kept(table) == [entry, hopeless]
    with fails_with(errno.EPERM):
        os.unlink(f"{entry}.error")

    shell("rm commit/failed/000002-*", table)
    act(table, {"action": "add-column", "name": "note", "type": "string"})
    shell("mv commit/failed/* commit/", table)
    assert os.listdir(table / "commit/failed") == []
    assert (last_result(table)["name"], ids(table)) == ("once/a.parquet", [0, 1])


def test_an_incomplete_input_commits_only_when_asked_by_name(table):
    shell("sh -c 'echo 1,eu; exit 1' > commit/append", table, check=False)
    (entry,) = kept(table)
    assert entry.name == "000001-append.incomplete"
    with fails_with(errno.EPERM):
        entry.rename(table / "commit" / entry.name)
    shell(f"mv {entry} commit/.edit && echo 2,eu >> commit/.edit", table)
    shell("mv commit/.edit commit/append", table)
    assert (ids(table), kept(table)) == ([0, 1, 2], [])


def test_a_failure_says_when_its_input_could_not_be_kept(lake, tmp_path):
    (tmp_path / "file").touch()
    table = make_orders(lake, f"state_dir={tmp_path}/file/state")
    with fails_with(errno.EINVAL):
        commit(table, "x,eu")
    assert "could not be kept" in last_result(table)["error"]
    assert kept(table) == []


def test_the_limit_on_open_transactions(table):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65536), most))
    with contextlib.ExitStack() as stack:
        opened = []
        with fails_with(errno.EFBIG):
            for _ in range(1025):
                opened.append(stack.enter_context(open(table / "commit/append", "w")))
        assert len(opened) >= 1023  # the last commit's release may still be on its way
        assert "1024 open transactions" in last_result(table)["error"]
        opened[0].write("1,eu\n")
    assert ids(table) == [0, 1]


def test_the_limit_on_staged_bytes(table):
    staged = table / "commit/.big"
    with open(staged, "wb", buffering=0) as file:
        file.write(b"1,eu\n")
        with fails_with(errno.EFBIG):
            file.truncate(2**40)
        with fails_with(errno.EFBIG):
            os.pwrite(file.fileno(), b"2,eu\n", 2**40)
    with fails_with(errno.EFBIG):
        staged.rename(table / "commit/append")
    assert head(table) == 1


def test_the_limit_on_a_document(table):
    with fails_with(errno.EFBIG):
        commit(table, b'{"actions": [' + b" " * 2**26, "x")
    assert "64 MiB" in last_result(table)["error"]
