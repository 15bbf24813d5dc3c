"""Documents of many actions, and the files that a long history leaves."""

import random
from concurrent.futures import ThreadPoolExecutor
from errno import EEXIST, EINVAL, ENOENT

from harness.actions import action, append, create, do, document, keys_of, metadata, refused
from harness.mounts import act, commit, results, rows


def names(table):
    return [field["name"] for field in document(table, "schema.json")["fields"]]


def test_thousands_of_column_actions_store_one_schema(lake):
    table = create(lake.new_table(), append(1, n=7))
    act(table, *(action("add-column", name=f"c{n}", type="int") for n in range(10_000)))
    act(table, *(action("rename-column", name=f"c{n}", to=f"d{n}") for n in range(2_000)))
    assert names(table)[2001:2005] == ["d1998", "d1999", "c2000", "c2001"]
    act(table, *(action("drop-column", name=name) for name in names(table)[4:]))
    assert rows(table) == [{"id": 1, "region": "eu", "n": 7, "d0": None}]
    assert len(metadata(table)["schemas"]) == 4


def test_column_actions_in_one_document_do_what_they_do_one_by_one(lake):
    mount, chooser = lake.mount(), random.Random(20)
    for name in "ab":
        (mount / name).mkdir()
        create(mount / name, append(1, n=7))
    accepted = []
    for _ in range(200):
        name, other = chooser.choices(["n", "N", "p", "q", "region", "p.x", "q.x", "x"], k=2)
        struct = {"type": "struct", "fields": [{"name": "y", "type": "int"}]}
        step = chooser.choice(
            [
                action("add-column", name=name, type=chooser.choice(["int", struct])),
                action("drop-column", name=name),
                action("rename-column", name=name, to=other),
                action("alter-column", name=name, type="long"),
            ]
        )
        try:
            act(mount / "a", step)
            accepted.append(step)
        except OSError:
            assert results(mount / "a")[-1]["status"] == "failed"
    act(mount / "b", *accepted)
    one, other = (document(mount / name, "schema.json")["fields"] for name in "ab")
    assert len({step["action"] for step in accepted}) == 4
    assert (one, rows(mount / "a")) == (other, rows(mount / "b"))


def test_the_action_to_blame_is_named(lake):
    table = create(lake.new_table(), append(1))
    adds = [action("add-column", name=f"c{n}", type="int") for n in range(9)]
    deletes = [action("delete", where=f"id = {n}") for n in range(9)]
    for others, culprit, code in [
        (adds, action("drop-column", name="id"), EINVAL),
        (adds, action("add-column", name="C2", type="int"), EEXIST),
        (adds, action("drop-column", name="c8"), ENOENT),
        (deletes, action("delete", where="id = 'x'"), EINVAL),
    ]:
        with refused(table, code, f"action 6 ({culprit['action']})"):
            act(table, *others[:5], culprit, *others[5:])


def test_thousands_of_deletes_rewrite_a_file_once(lake):
    table = create(lake.new_table())
    commit(table, "".join(f"{n},r{n % 100},{n % 7 or ''}\n" for n in range(20_000)))
    others = ["region = 'r1'", "n in (3, null)", "n = 4 and id > 100", "id in (5, 7)", "n = null"]
    wheres = [*others, *(f"id = {2 * n}" for n in range(10_000 - len(others)))]
    act(table, *(action("delete", where=where) for where in wheres))
    assert keys_of(table) == [
        n
        for n in range(20_000)
        if (n % 2 or n >= 19_990)
        and n % 100 != 1
        and n % 7 != 3
        and not (n % 7 == 4 and n > 100)
        and n not in (5, 7)
    ]
    assert len(list((lake.path / "t/data").iterdir())) == 2


def test_a_large_expiry_takes_the_old_metadata_files_with_it(lake):
    table, folder = create(lake.new_table()), lake.path / "t/metadata"
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda n: commit(table, f"{n},eu,\n"), range(130)))
    do(table, "expire-snapshots", **{"older-than": "0s", "retain-last": 125})
    assert len(list(folder.glob("*.metadata.json"))) > 60
    do(table, "expire-snapshots", **{"older-than": "0s"})
    logged = [entry["metadata-file"].split("/")[-1] for entry in metadata(table)["metadata-log"]]
    stored = {path.name for path in folder.glob("*.metadata.json")}
    assert (len(stored) <= 3, len(stored - set(logged)), set(logged) < stored) == (True, 1, True)
    commit(table, "130,eu,\n")
    assert keys_of(table) == list(range(131))
    assert lake.pyiceberg().scan().count() == 131
