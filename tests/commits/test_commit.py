"""What each name under commit/ does, on every store and catalog."""

import errno
import json
import os

import pytest

from harness.mounts import act, commit, head, results, rows, shell, snapshot_ids
from harness.orders import ids, kept, last_result, make_orders, parquet_bytes, reason


def test_first_rows_make_a_table(any_lake):
    table = any_lake.new_table()
    shell("printf 'id,zip\\n1,007\\n2,10115\\n' > commit/append; echo 3,x > commit/append", table)

    assert rows(table) == [
        {"id": 1, "zip": "007"},
        {"id": 2, "zip": "10115"},
        {"id": 3, "zip": "x"},
    ]
    assert [(r["name"], r["status"], r["snapshot-id"], r["rows"]) for r in results(table)] == [
        ("append", "committed", 1, 2),
        ("append", "committed", 2, 1),
    ]
    assert sorted(os.listdir(table / "commit")) == ["failed", "help", "once", "results"]
    assert any_lake.pyiceberg().scan().to_arrow().num_rows == 3


def test_names_and_content_decide_what_an_input_is(any_lake):
    table = make_orders(any_lake)
    document = {
        "message": "keys in any order",
        "actions": [{"rows": [{"id": 6}], "action": "append"}],
    }
    commit(table, "id,region\n1,eu\n", "a.csv")
    commit(table, "id\tregion\n2\teu\n", "b.tsv")
    commit(table, parquet_bytes([3]), "misnamed.csv")
    commit(table, [{"id": 4, "region": "actions"}], "rows.json")
    commit(table, '[{"id": 5}]', "anything")
    commit(table, json.dumps(document, indent=1), "anything")
    assert ids(table) == [0, 1, 2, 3, 4, 5, 6]

    commit(table, "1,asia\n7,asia\n", "upsert")
    assert sorted(r["id"] for r in rows(table) if r["region"] == "asia") == [1, 7]
    commit(table, "8,eu\n", "overwrite")
    assert ids(table) == [8]
    commit(table, "3\n", "rollback")
    assert ids(table) == [0, 1, 2]
    assert snapshot_ids(table) == list(range(1, 11))
    assert "keys in any order" in (table / "log").read_text()
    assert "b.tsv" in (table / "log").read_text()


def test_an_overwrite_conflicts_with_a_change_since_its_open(any_lake):
    table = make_orders(any_lake)
    with pytest.raises(OSError) as caught, open(table / "commit/overwrite", "w") as file:
        commit(table, "1,eu\n")
        file.write("2,eu\n")
    assert caught.value.errno == errno.EBUSY
    assert ids(table) == [0, 1]

    for name, code in [("overwrite@1", errno.EBUSY), ("overwrite@9", errno.ENOENT)]:
        with pytest.raises(OSError) as caught:
            commit(table, "3,eu\n", name)
        assert caught.value.errno == code
    commit(table, "4,eu\n", "overwrite@2")
    assert ids(table) == [4]

    entry = kept(table)[0]
    assert entry.read_text() == "2,eu\n"
    assert reason(entry).strip() == next(r["error"] for r in results(table) if "error" in r)
    shell(f"mv {entry} commit/", table)
    assert ids(table) == [2]


def test_once_commits_a_name_once(any_lake, tmp_path):
    table = make_orders(any_lake)
    for key in (1, 2):
        (tmp_path / f"{key}.csv").write_text(f"id,region\n{key},eu\n")
    shell(f"cp {tmp_path}/*.csv commit/once/ && cp {tmp_path}/*.csv commit/once/", table)

    assert ids(table) == [0, 1, 2]
    assert [(r["name"], r["status"], r["snapshot-id"]) for r in results(table)[-2:]] == [
        ("once/1.csv", "duplicate", 2),
        ("once/2.csv", "duplicate", 3),
    ]
    with pytest.raises(FileExistsError):
        commit(table, "id,region\n9,eu\n", "once/2.csv")
    commit(table, "2\n", "rollback")
    commit(table, "id,region\n9,eu\n", "once/2.csv")
    assert ids(table) == [0, 1, 9]


def test_staged_files_and_directories_run_in_the_rename(any_lake):
    table = make_orders(any_lake)
    shell(
        """set -e
        t=$(mktemp commit/.XXXXXX); echo 1,eu > $t; echo 2,eu >> $t
        test "$(readlink current)" = snapshots/1
        mv $t commit/append
        d=$(mktemp -d commit/.XXXXXX)
        echo '{"id": 3, "note": "new"}' > $d/2.jsonl
        echo '{"actions": [{"action": "add-column", "name": "note", "type": "string"}]}' > $d/1.json
        mv $d commit/batch
        """,
        table,
    )
    assert snapshot_ids(table) == [1, 2, 3]
    assert [(r["id"], r["note"]) for r in rows(table)] == [
        (0, None),
        (1, None),
        (2, None),
        (3, "new"),
    ]
    assert sorted(os.listdir(table / "commit")) == ["failed", "help", "once", "results"]


def test_bad_input_gets_its_errno_and_its_cause(any_lake):
    table = make_orders(any_lake)
    parquet = parquet_bytes(range(100))
    cases = [
        ("x", '{"actions": [{"action": "append", "rows": [', errno.EINVAL, "ends"),
        ("x", '{"actions": [{"action" "append"}]}\n', errno.EINVAL, "line 1, column 24"),
        ("x", '{"actions": []} {"actions": []}\n', errno.EINVAL, "line 1, column 17"),
        ("x", '{"actions": [{"action": "explode"}]}\n', errno.EINVAL, "explode"),
        ("x", '{"mesage": "", "actions": [{"action": "truncate"}]}', errno.EINVAL, "mesage"),
        ("x", '{"expect-snapshot": 5, "actions": [{"action": "truncate"}]}', errno.EBUSY, "5"),
        ("append", parquet[: len(parquet) // 2], errno.EINVAL, "Parquet"),
        ("append", parquet_bytes([1], colour=["red"]), errno.EINVAL, "colour"),
        ("append", "id,region\n1,eu\nx,eu\n", errno.EINVAL, "line 3"),
        ("append", '{"region": "eu"}\n', errno.EINVAL, "id"),
        ("rollback", "77\n", errno.ENOENT, "77"),
        ("rollback", "1\n1\n", errno.EINVAL, "one line"),
        ("overwrite@last", "1,eu\n", errno.EINVAL, "snapshot id"),
    ]
    for name, content, code, words in cases:
        with pytest.raises(OSError) as caught:
            commit(table, content, name)
        result = last_result(table)
        assert (caught.value.errno, result["status"]) == (code, "failed"), result
        assert words in result["error"]
    assert (head(table), ids(table)) == (1, [0])
    commit(table, "1,eu\n")
    assert ids(table) == [0, 1]


def test_a_link_makes_a_tag_to_roll_back_to(any_lake):
    table = make_orders(any_lake)
    os.symlink("../snapshots/1", table / "refs/good")
    act(table, {"action": "truncate"})
    shell("printf good > commit/rollback", table)
    assert (head(table), ids(table)) == (3, [0])
