"""Sort orders: in the metadata, in the rows of every file, and in what the files record."""

import errno
import os
import random

import pytest

from harness.actions import action, create, do, live_files, metadata, overtaken, refused
from harness.machine import scale, wait_until
from harness.mounts import act, commit, results, rows

parquet = pytest.importorskip("pyarrow.parquet")


def shuffled(count, first=0):
    keys = random.Random(first).sample(range(first, first + count), count)
    return [{"id": k, "region": ["eu", "us", None][k % 3], "n": k * 7 % 10} for k in keys]


def ids_by_file(table):
    paths = sorted((table / "current/data").iterdir())
    return [parquet.read_table(path)["id"].to_pylist() for path in paths]


def recorded_orders(lake):
    return [task.file.sort_order_id for task in lake.pyiceberg().scan().plan_files()]


def test_orders_are_kept_in_every_catalog(any_lake):
    table = create(any_lake.new_table(), sort_by=["region DESC", "bucket(4, id) nulls last"])
    first = "[\n  2 DESC NULLS LAST\n  bucket[4](1) ASC NULLS LAST\n]"
    assert str(any_lake.pyiceberg().sort_order()) == first
    for terms, order_id in ((["id"], 2), ([], 0), (["id asc nulls first"], 2), (["id"], 2)):
        do(table, "set-sort-order", sort_by=terms)
        assert any_lake.pyiceberg().sort_order().order_id == order_id
    commit(table, shuffled(50))
    assert (ids_by_file(table), recorded_orders(any_lake)) == ([list(range(50))], [2])


def test_rows_follow_directions_and_nulls_and_the_footer_says_so(lake):
    table = create(lake.new_table(), sort_by=["region desc nulls first", "n", "truncate(50, id)"])
    given = shuffled(500)
    commit(table, given)
    rank = {None: 0, "us": 1, "eu": 2}
    assert rows(table) == sorted(given, key=lambda r: (rank[r["region"]], r["n"], r["id"] // 50))
    (path,) = (lake.path / "t/data").iterdir()
    assert parquet.read_metadata(path).row_group(0).sorting_columns == (
        parquet.SortingColumn(1, descending=True, nulls_first=True),
        parquet.SortingColumn(2, descending=False, nulls_first=True),
    )


def test_each_way_of_writing_sorts_each_partition(lake):
    table = lake.new_table("t", "journal", "checkpoint=1")
    create(table, action("append", rows=shuffled(30)), partition_by=["region"], sort_by=["id desc"])
    commit(table, shuffled(30, 100))
    wait_until(lambda: len(rows(table)) == 60, "the checkpoint")
    commit(table, shuffled(30, 15), "upsert")
    do(table, "delete", where="n = 3")
    files = ids_by_file(table)
    assert files == [sorted(ids, reverse=True) for ids in files]
    assert recorded_orders(lake) == [1] * 9


def test_input_larger_than_the_memory_gives_files_that_do_not_overlap(lake):
    count = scale(60_000, 2_000_000)
    columns = [{"name": "id", "type": "long"}, {"name": "note", "type": "string"}]
    properties = {"write.target-file-size-bytes": str(count)}
    table = lake.new_table()
    create(table, columns=columns, primary_key=[], sort_by=["id"], properties=properties)
    keys = random.Random(1).sample(range(count), count)
    commit(table, "id,note\n" + "".join(f"{key},{key:0900}\n" for key in keys))
    files = ids_by_file(table)
    assert len(files) > 1 and [key for ids in sorted(files) for key in ids] == list(range(count))
    assert rows(table, "current/where/id=777") == [{"id": 777, "note": f"{777:0900}"}]
    assert len(os.listdir(table / "current/where/id=777/data")) == 1


def test_a_rival_takes_the_id_of_a_new_order(proxy, proxied_lake):
    table = create(proxied_lake.new_table())
    other = proxied_lake.mount().folder / "t"
    with overtaken(proxy, lambda: do(other, "set-sort-order", sort_by=["n"])):
        act(table, action("set-sort-order", sort_by=["id"]), action("append", rows=shuffled(9)))
    assert metadata(table)["default-sort-order-id"] == 2
    assert (ids_by_file(table), recorded_orders(proxied_lake)) == ([list(range(9))], [2])


def test_an_order_that_is_not_understood_is_left_alone(lake):
    create(lake.new_table(), sort_by=["id"])
    file = lake.metadata_file()
    file.write_text(file.read_text().replace('"identity"', '"zorder"'))
    table = lake.mount().folder / "t"
    commit(table, shuffled(9))
    assert rows(table) == shuffled(9)
    assert do(table, "compact")["compacted-files"] == 0 and len(live_files(table)) == 1
    do(table, "set-sort-order", sort_by=[])
    assert metadata(table)["default-sort-order-id"] == 0


def test_bad_terms_are_refused(lake):
    tags = {"name": "tags", "type": {"type": "list", "element": "int"}}
    table = create(lake.new_table(), action("add-column", **tags), sort_by=["n"])
    for terms, code, words in [
        (["nope desc"], errno.ENOENT, "nope"),
        (["id sideways"], errno.ENOENT, "id sideways"),
        (["day(id)"], errno.EINVAL, "day does not apply to long"),
        (["tags"], errno.EINVAL, "does not apply"),
        (["tags.element"], errno.EINVAL, "inside a list"),
        (["id", "id desc"], errno.EINVAL, "twice"),
        ([f"bucket({n}, id)" for n in range(1, 34)], errno.EFBIG, "32 sort fields"),
    ]:
        with refused(table, code, words):
            do(table, "set-sort-order", sort_by=terms)
    with refused(table, errno.EINVAL, "the sort order"):
        do(table, "drop-column", name="n")
    act(table, action("set-sort-order", sort_by=[]), action("drop-column", name="n"))
    assert results(table)[-1]["status"] == "committed"


def test_java_reads_the_order_and_the_rows(lake, java):
    table = create(lake.new_table(), sort_by=["truncate(1, region)", "id desc"])
    commit(table, shuffled(20))
    assert [row["id"] for row in java("rows", lake.path / "t")] == [r["id"] for r in rows(table)]
