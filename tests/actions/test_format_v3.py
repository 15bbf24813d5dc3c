"""Creating and upgrading to format v3, and the types and default values that it brings."""

from harness.actions import append, create, do, document, keys_of, metadata

V3 = {"format-version": "3"}


def row_id_range(table):
    snapshot = document(table, "snapshot.json")
    return snapshot["first-row-id"], snapshot["added-rows"], metadata(table)["next-row-id"]


def test_a_new_table_hands_out_row_ids(any_lake):
    table = create(any_lake.new_table(), append(1, 2, 3), properties=V3)
    assert metadata(table)["format-version"] == 3
    assert "format-version" not in metadata(table)["properties"]
    assert row_id_range(table) == (0, 3, 3)
    do(table, "append", rows=[{"id": 4}, {"id": 5}])
    assert row_id_range(table) == (3, 2, 5)
    assert keys_of(table) == [1, 2, 3, 4, 5]
