"""Format v3 gives each row an id, which it keeps however it is moved or changed."""

import pytest

from harness.actions import action, append, create, do, metadata, overtaken
from harness.lineage import MERGE_ON_READ, V3, java_lineage, lineage
from harness.mounts import act, commit, head

MODES = {"copy-on-write": V3, "merge-on-read": V3 | MERGE_ON_READ}
START = {1: (0, 1), 2: (1, 1), 3: (2, 1), 4: (3, 2), 5: (4, 2)}


@pytest.fixture(params=MODES)
def properties(request):
    return MODES[request.param]


def five_rows(lake, properties, *options):
    table = create(lake.new_table("t", *options), append(1, 2, 3), properties=properties)
    act(table, append(4, 5))
    return table


@pytest.fixture
def table(lake, properties):
    return five_rows(lake, properties)


@pytest.fixture
def check(lake, java, table):
    def both_show(expected):
        assert lineage(table) == java_lineage(java, lake.path / "t") == expected

    return both_show


def without(keys, rows):
    return {key: value for key, value in rows.items() if key not in keys}


def test_a_row_that_is_only_moved_keeps_both(table, check):
    check(START)
    do(table, "delete", where="id = 2")
    check(without([2], START))
    act(table, action("set-spec", partition_by=["bucket(2, id)"]), action("compact"))
    check(without([2], START))
    do(table, "delete", where="id = 4")
    check(without([2, 4], START))


def test_an_upsert_keeps_the_id_and_renews_the_sequence_number(table, check):
    commit(table, "9,us,1\n4,us,1\n2,us,1\n", "upsert")
    new_id = lineage(table)[9][0]
    assert 5 <= new_id < metadata(table)["next-row-id"]
    expected = START | {2: (1, 3), 4: (3, 3), 9: (new_id, 3)}
    check(expected)
    upserts = [action("upsert", rows=[{"id": 2, "n": n}, {"id": 9}]) for n in (2, 3)]
    act(table, *upserts, action("compact"))
    check(expected | {2: (1, 4), 9: (new_id, 4)})


def test_a_revert_brings_the_ids_back_as_changes(table, check):
    act(table, action("delete", where="id = 2"), action("upsert", rows=[{"id": 4, "n": 1}]))
    do(table, "revert", snapshot=head(table))
    check(START | {2: (1, 4), 4: (3, 4)})


def test_a_rollback_brings_back_both_and_frees_no_id(table, check):
    commit(table, "6,eu,\n", "overwrite")
    taken = metadata(table)["next-row-id"]
    do(table, "rollback", snapshot=2)
    check(START)
    act(table, append(7))
    check(START | {7: (taken, 5)})


def test_a_cherry_pick_keeps_the_ids_of_changed_rows_and_gives_new_rows_new_ones(table, check):
    do(table, "set-ref", name="fix", type="branch")
    act(table, action("update", set={"n": 1}, where="id = 2"), append(6), branch="fix")
    act(table, append(7))
    taken = metadata(table)["next-row-id"]
    do(table, "cherry-pick", **{"from": "fix"})
    found = lineage(table)
    assert found[6][0] >= taken
    check(START | {2: (1, 5), 6: (found[6][0], 5), 7: (taken - 1, 4)})


def test_rows_that_come_back_by_two_ways_have_two_ids(table):
    do(table, "rollback", snapshot=1)
    do(table, "cherry-pick", **{"from": 2})
    do(table, "revert", snapshot=3)
    assert len(set((table / "current/select/_row_id/rows.jsonl").read_text().split())) == 7


def test_merged_manifests_keep_the_ids(table, check):
    do(table, "set-properties", properties={"commit.manifest.min-count-to-merge": 2})
    expected = dict(START)
    for key in range(6, 12):
        first = metadata(table)["next-row-id"]
        act(table, append(key))
        expected[key] = first, key - 3
    check(expected)


def test_the_journal_gives_ids_at_its_checkpoint(lake, java):
    table = five_rows(lake, V3, "journal", "checkpoint=3600")
    commit(table, "6,eu,\n")
    commit(table, "id,n\n" + "\n" * 1_100_000 + "7,\n")
    found = lineage(table)
    assert found == java_lineage(java, lake.path / "t")
    assert sorted(row_id for row_id, _ in found.values()) == list(range(7))


def test_an_upgraded_table_gets_its_ids_at_the_next_commit(lake, java):
    table = five_rows(lake, {})
    do(table, "set-properties", properties=V3)
    assert (metadata(table)["next-row-id"], head(table)) == (0, 2)
    assert lineage(table) == dict.fromkeys(START, (None, None))
    do(table, "delete", where="id = 2")
    found = lineage(table)
    assert found == java_lineage(java, lake.path / "t")
    assert sorted(row_id for row_id, _ in found.values()) == [0, 1, 2, 3]
    assert (found[4][1], lineage(table, "snapshots/2")[4]) == (2, (None, None))


def test_a_lost_race_draws_its_ids_again(proxied_lake, proxy, properties):
    table = five_rows(proxied_lake, properties)
    other = proxied_lake.mount() / "t"
    with overtaken(proxy, lambda: act(other, append(6, 7))):
        commit(table, "8,eu,\n7,eu,\n1,eu,\n", "upsert")
    found = lineage(table)
    assert without([8], found) == START | {1: (0, 4), 6: (5, 3), 7: (6, 4)}
    assert found[8][0] >= 7


def test_a_compaction_keeps_the_ids_that_were_given_while_it_ran(proxied_lake, proxy):
    table = five_rows(proxied_lake, {})
    other = proxied_lake.mount() / "t"
    with overtaken(proxy, lambda: act(other, action("set-properties", properties=V3), append(6))):
        do(table, "compact")
    assert lineage(table) == lineage(table, "snapshots/3")
