"""Options on the directory's name, and strict names."""

import json
import os
from errno import EBUSY, EEXIST, EINVAL, ENOENT, EPERM

import pytest

from harness.actions import action, append, create, do, keys_of, refused, summary
from harness.mounts import act, commit, head, results, send, shell


def kept(table):
    return sorted(n for n in os.listdir(table / "commit/failed") if not n.endswith(".error"))


@pytest.fixture(params=[(), ("journal",)], ids=["direct", "journal"])
def table(request, lake):
    return create(lake.new_table("t", *request.param), append(1))


def test_options_mean_what_a_documents_keys_mean(table):
    line = send(table, "message=a%2Cb%2Fc 100%,id=job-7", "append", "2,eu,\n")
    assert line["options"] == {"message": "a,b/c 100%", "id": "job-7"}
    assert "a,b/c 100%" in (table / "log").read_text()
    assert send(table, "id=job-7", "append", "2,eu,\n")["status"] == "duplicate"
    with refused(table, EEXIST):
        send(table, "id=job-7", "append", "3,eu,\n")

    do(table, "set-ref", name="audit", type="branch")
    send(table, "branch=audit", "append", "4,eu,\n")
    assert (keys_of(table), keys_of(table, "refs/audit")) == ([1, 2], [1, 2, 4])
    with refused(table, ENOENT, "no branch"):
        send(table, "branch=absent", "append", "5,eu,\n")

    send(table, f"expect-snapshot={head(table)}", "append", "6,eu,\n")
    with refused(table, EBUSY, "expect-snapshot"):
        send(table, "expect-snapshot=1", "append", "7,eu,\n")
    assert keys_of(table) == [1, 2, 6]


def test_a_document_and_its_directory_must_agree(table):
    document = {"message": "second", "actions": [action("truncate")]}
    with refused(table, EINVAL, "already has"):
        send(table, "id=a", "do.json", json.dumps({**document, "id": "b"}))
    send(table, "message=first", "do.json", json.dumps(document))
    assert "first; second" in summary(table).values()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("colour=red", "unknown option"),
        ("branch", "must be given"),
        ("id=", "empty"),
        ("id=a,id=b", "twice"),
        ("every=soon", "seconds"),
        ("expect-snapshot=two", "snapshot id"),
    ],
)
def test_a_bad_option_is_refused_at_the_lookup(lake, options, words):
    table = create(lake.new_table())
    with pytest.raises(OSError) as failure:
        os.stat(table / f"commit,{options}")
    assert failure.value.errno == EINVAL
    assert words in (table.parent / ".bergfs/errors").read_text()


def test_the_directory_is_unlisted_and_shares_all_with_commit(lake):
    table = lake.new_table()
    send(table, "message=made", "append", "id,region\n1,eu\n")
    assert [name for name in os.listdir(table) if name.startswith("commit")] == ["commit"]
    shell("echo 2,eu > commit/.t && ls -A commit,id=x | grep -x .t", cwd=table)
    shell("mv commit/.t commit,message=staged/append", cwd=table)
    shell("echo 3,eu > commit,message=once/once/three", cwd=table)
    shell("cmp commit/results commit,id=x/results", cwd=table)
    assert [line["options"]["message"] for line in results(table)] == ["made", "staged", "once"]
    assert keys_of(table) == [1, 2, 3]


def test_names_are_strict_beside_options(table):
    send(table, "message=m", "upsert.csv", "1,us,\n")
    send(table, "message=m", "day.csv", "2,us,\n")
    assert keys_of(table) == [1, 2]
    for name in ("append@audit", "notes", "update"):
        with refused(table, EPERM, "means nothing here"):
            send(table, "message=m", name, "3,us,\n")
    send(table, "", "overwrite.jsonl", '{"id": 4}\n')
    assert keys_of(table) == [4]


def test_plain_commit_appends_with_a_warning_until_the_table_says_otherwise(table):
    for key, name in enumerate(("delete", "upsert.csv", "append@audit"), 2):
        commit(table, f"{key},eu,\n", name)
        assert name in results(table)[-1]["warning"]
    commit(table, "5,eu,\n", "append.csv")
    assert "warning" not in results(table)[-1]
    act(table, action("set-properties", properties={"commit.strict-names": "true"}))
    commit(table, "5,us,\n", "upsert.csv")
    with refused(table, EPERM):
        commit(table, "6,eu,\n", "append@audit")
    assert keys_of(table) == [1, 2, 3, 4, 5]


def test_a_kept_input_remembers_its_options(lake):
    table = create(lake.new_table(), append(1), action("set-ref", name="audit", type="branch"))
    with pytest.raises(OSError):
        send(table, "branch=audit,expect-snapshot=null", "upsert.csv", "1,us,\n")
    lake.mounter.close()
    table = lake.mount() / "t"
    (entry,) = kept(table)
    assert shell(f"mv commit/failed/{entry} commit/", cwd=table, check=False).returncode
    shell(f"mv commit/failed/{entry} commit,expect-snapshot=1/", cwd=table)
    assert (kept(table), head(table)) == ([], 1)
    assert (table / "refs/audit/rows.csv").read_text() == "id,region,n\n1,us,\n"
