"""Deletes, odd layouts and damage, in tables put together by hand."""

import errno
import functools
import itertools
import json
import os
import random
import shutil
from pathlib import Path

import pytest

from harness.handmade import HandmadeTable, column
from harness.machine import scale
from harness.mounts import act, commit, json_lines, rows
from harness.views import NEVER_WAITING, assert_changes_add_up, assert_rows, csv_rows

PARQUET_OPENS = ("opens_total", '"parquet"')
MANIFEST_OPENS = ("opens_total", '"manifest"')


@pytest.fixture
def table(tmp_path):
    return HandmadeTable(tmp_path / "t", {"id": "long", "region": "string", "note": "string"})


def numbered(ids, region="eu"):
    return [{"id": i, "region": region, "note": f"n{i}"} for i in ids]


def assert_fails(mounted, name, code, words):
    with pytest.raises(OSError) as failure:
        (mounted / name).read_bytes()
    assert failure.value.errno == code
    assert words in mounted.errors()


def only_data_file(mounted):
    (name,) = os.listdir(mounted / "current/data")
    return f"current/data/{name}"


class Model:
    """Random commits, with the live rows worked out by the specification's rules."""

    def __init__(self, table, seed):
        self.table, self.random = table, random.Random(seed)
        self.files = []  # (entry, spec id, {position: row})

    def partition(self):
        region = self.random.choice(["eu", "us", None])
        return {"region": region} if self.table.partition_types else {}

    def row(self, partition):
        pick = self.random.choice
        row = {"id": pick([*range(6), None]), "region": pick(["eu", None]), "note": pick("ab")}
        return {**row, **partition}

    def in_partition(self, partition):
        scope = (self.table.spec_id, partition)
        return [file for file in self.files if (file[1], file[0]["partition"]) == scope]

    def delete_equal(self, partition):
        ids = self.random.choice([[1], [1, 3], [3, 1], [2, 1]])
        names = [self.table.fields[i - 1]["name"] for i in ids]
        keys = [self.row(partition) for _ in range(self.random.randint(1, 3))]
        for _, _, live in self.in_partition(partition) if partition else self.files:
            for position, row in list(live.items()):
                if any(all(row[name] == key[name] for name in names) for key in keys):
                    del live[position]
        return self.table.equality_deletes(keys, ids, partition=partition)

    def append(self, partition):
        added = [self.row(partition) for _ in range(self.random.randint(1, 9))]
        entry = self.table.data_file(added, partition=partition)
        self.files.append((entry, self.table.spec_id, dict(enumerate(added))))
        return entry

    def delete_positions(self, partition):
        """Also names files of other partitions, to which it must not apply."""
        pairs = [(file[0], self.random.randrange(10)) for file in self.files]
        for (entry, position), file in zip(pairs, self.files, strict=True):
            if any(entry is other[0] for other in self.in_partition(partition)):
                file[2].pop(position, None)
        return self.table.position_deletes(pairs, partition=partition)

    def commit(self):
        if self.random.random() < 0.25:
            self.table.set_spec(*self.random.choice([[], ["region"]]))
        # In this order, since only position deletes apply to the data of their own commit.
        steps = [self.delete_equal, self.append, self.append, self.delete_positions]
        self.table.commit([s(self.partition()) for s in steps if self.random.random() < 0.6])
        return [row for _, _, live in self.files for row in live.values()]


@pytest.mark.parametrize("seed", range(scale(3, 60)))
def test_deletes_apply_by_sequence_number_partition_and_spec(table, mount, seed):
    model = Model(table, seed)
    states = [model.commit() for _ in range(10)]
    snapshots = mount(table.path) / "snapshots"
    for number, expected in enumerate(states, 1):
        assert_rows(snapshots / str(number), expected)
        before = snapshots / str(number - 1) if number > 1 else None
        assert_changes_add_up(before, snapshots / str(number))


def test_equality_deletes_on_nested_promoted_and_dropped_columns(tmp_path, mount):
    def fields(kind, *more):
        inner = [column(3, "zip", kind), column(4, "city", "string")]
        return [
            column(1, "id", "long"),
            column(2, "at", {"type": "struct", "fields": inner}),
            *more,
        ]

    table = HandmadeTable(tmp_path / "t", fields("int", column(5, "tag", "string")))
    stored = [{"id": i, "at": {"zip": i, "city": "x"}, "tag": f"t{i}"} for i in range(5)]
    table.commit([table.data_file([*stored, {"id": 5, "at": None, "tag": "t5"}])])
    table.commit([table.equality_deletes([{"at": {"zip": 1}}], [3])])
    table.commit([table.equality_deletes([{"tag": "t2"}], [5])])
    table.set_schema(fields("long", column(6, "later", "int")))
    table.commit([table.equality_deletes([{"at": {"zip": 3}}, {"at": {"zip": None}}], [3])])
    table.commit(
        [table.equality_deletes([{"id": 4, "later": None}, {"id": 0, "later": 1}], [1, 6])]
    )
    mounted = mount(table.path)
    assert [row["id"] for row in rows(mounted.path, "snapshots/4")] == [0, 4]
    assert_rows(mounted / "current", [{"id": 0, "at": {"zip": 0, "city": "x"}, "later": None}])


@pytest.mark.parametrize("count", [20_000, pytest.param(3_000_000, marks=pytest.mark.full)])
def test_an_equality_delete_file_of_any_size(tmp_path, mount, count):
    table = HandmadeTable(tmp_path / "t", {"id": "long"})
    table.commit([table.data_file({"id": range(count)})])
    table.commit([table.equality_deletes({"id": range(1, count - 1)}, [1])])
    assert rows(mount(table.path).path) == [{"id": 0}, {"id": count - 1}]


def test_a_deletion_vector_with_every_container_replaces_position_deletes(tmp_path, mount):
    table = HandmadeTable(tmp_path / "t", {"id": "long"}, version=3)
    data = table.data_file({"id": range(300_000)})
    table.commit([data])
    table.commit([table.position_deletes([(data, 0)])])
    runs, bits, array = range(2, 140_000), range(140_000, 262_144, 2), [262_145, 299_999, 2**40]
    table.commit([table.vector(data, [*runs, *bits, *array])])
    kept = sorted(set(range(300_000)).difference(runs, bits, array))
    assert (mount(table.path) / "current/rows.csv").read_text().split() == ["id", *map(str, kept)]


def test_a_damaged_deletion_vector_is_an_error(table, mount):
    data = table.data_file(numbered(range(3)))
    vector = table.vector(data, [1])
    table.commit([data, vector])
    table.commit([data, {**table.vector(data, [1]), "record_count": 2}], replace=True)
    table.commit([data, {**vector, "content_offset": 400}], replace=True)
    blob = bytearray(Path(vector["file_path"]).read_bytes())
    blob[-10] ^= 2
    Path(vector["file_path"]).write_bytes(blob)
    mounted = mount(table.path)
    for number, words in enumerate(["checksum", "manifest says 2", "lies outside"], 1):
        assert_fails(mounted, f"snapshots/{number}/rows.csv", errno.EIO, words)


def test_a_moved_table_keeps_its_deletes_names_and_digest(table, mount, tmp_path):
    data = table.data_file(numbered(range(3)))
    other_spelling = {"file_path": f"file://{data['file_path']}"}
    table.commit([data, table.position_deletes([(data, 0), (other_spelling, 2)])])
    before = mount(table.path)
    seen = (before / "current/digest").read_text(), only_data_file(before)
    before.unmount()
    after = mount(shutil.move(table.path, tmp_path / "elsewhere"))
    assert_rows(after / "current", numbered([1]))
    assert ((after / "current/digest").read_text(), only_data_file(after)) == seen


def test_the_digest_follows_the_state_and_not_its_history(table, mount):
    a, b = table.data_file(numbered([1])), table.data_file(numbered([2]))
    delete = table.equality_deletes(numbered([1]), [1])
    table.commit([a, b])
    table.commit([delete])
    table.commit([b], replace=True)
    table.commit([a])
    table.commit([a, b, delete], replace=True)  # the files of snapshot 2, but nothing is deleted
    table.set_schema({"id": "long", "area": "string", "note": "string"})
    table.commit([])
    mounted = mount(table.path)
    digests = [(mounted / f"snapshots/{n}/digest").read_text() for n in range(1, 7)]
    assert [digests.index(digest) + 1 for digest in digests] == [1, 2, 3, 1, 1, 6]


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        ({"file_format": "lance"}, errno.ENOTSUP, "only Parquet, ORC and Avro"),
        ({"file_format": "ORC"}, errno.EIO, "not ORC"),
        ({"file_format": "avro"}, errno.EIO, "not an Avro file"),
        ({"key_metadata": b"key"}, errno.ENOTSUP, "encrypted"),
    ],
)
def test_a_file_that_cannot_be_read_is_listed_but_gives_no_rows(table, mount, change, code, words):
    table.commit([{**table.data_file(numbered([1, 2])), **change}])
    mounted = mount(table.path)
    assert len(json_lines(mounted / "current/files.jsonl")) == 1
    for name in ("current/rows.csv", only_data_file(mounted)):
        assert_fails(mounted, name, code, words)


def test_a_column_of_a_type_that_is_not_known_is_not_shown_as_null(table, mount):
    data = table.data_file(numbered([1]))
    table.set_schema([*table.fields, column(9, "payload", "tensor")])
    table.metadata["format-version"] = 3
    table.commit([data])
    assert_fails(mount(table.path), "current/rows.jsonl", errno.ENOTSUP, '"payload"')


def test_a_file_without_ids_is_read_by_the_name_mapping_alone(table, mount):
    pa, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    path = table.path / "data/plain.parquet"
    parquet.write_table(pa.Table.from_pylist(numbered([1])), path)
    table.commit([table.entry(path, 1)])
    mapping = [{"field-id": f["id"], "names": [f["name"]]} for f in table.fields]

    # `note` was dropped and added again: the stored values belong to the old column.
    table.set_schema([*table.fields[:2], column(4, "note", "string")])
    table.commit([])
    assert_fails(mount(table.path), "current/rows.csv", errno.EIO, "no field ids")
    table.metadata["properties"]["schema.name-mapping.default"] = json.dumps(mapping)
    table.commit([])
    assert_rows(mount(table.path) / "current", [{"id": 1, "region": "eu", "note": None}])


def test_columns_without_ids_beside_columns_with_ids_go_by_the_name_mapping(tmp_path, mount):
    pa, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    place = column(2, "place", {"type": "struct", "fields": [column(4, "city", "string")]})
    table = HandmadeTable(tmp_path / "t", [column(1, "id", "long"), place, column(3, "n", "long")])
    names = {1: ["id"], 2: ["place"], 3: ["n"]}
    mapping = [{"field-id": key, "names": value} for key, value in names.items()]
    mapping[1]["fields"] = [{"field-id": 4, "names": ["city"]}]
    table.metadata["properties"]["schema.name-mapping.default"] = json.dumps(mapping)
    fields = [
        pa.field("id", "int64"),  # not the column 1, which the file has under another name
        pa.field("key", "int64", metadata={"PARQUET:field_id": "1"}),
        pa.field("at", pa.struct([("city", "string")]), metadata={"PARQUET:field_id": "2"}),
        pa.field("n", "int64"),
    ]
    path = table.path / "data/mixed.parquet"
    parquet.write_table(pa.table([[9], [1], [{"city": "Oslo"}], [3]], pa.schema(fields)), path)
    table.commit([table.entry(path, 1)])
    assert_rows(mount(table.path) / "current", [{"id": 1, "place": {"city": "Oslo"}, "n": 3}])


def without_ids(schema):
    if isinstance(schema, dict):
        return {key: without_ids(value) for key, value in schema.items() if key != "field-id"}
    return [without_ids(item) for item in schema] if isinstance(schema, list) else schema


def test_manifests_without_avro_field_ids_are_read_by_name(table, mount, monkeypatch):
    write = table.write_avro
    monkeypatch.setattr(
        table, "write_avro", lambda n, schema, r, **keys: write(n, without_ids(schema), r, **keys)
    )
    table.set_spec("region")
    eu = {"partition": {"region": "eu"}}
    data = table.data_file(numbered(range(4)), table.fields[::2], **eu)
    table.commit([data])
    table.commit([table.equality_deletes([{"id": 1}], [1], **eu), table.vector(data, [2])])
    table.commit([table.data_file(numbered([1]), **eu)])
    assert b"field-id" not in Path(table.manifests[0]["manifest_path"]).read_bytes()
    assert rows(mount(table.path).path) == numbered([0, 3, 1])


def cut_after_block(path, blocks):
    content = Path(path).read_bytes()
    sync = content[-16:]
    Path(path).write_bytes(sync.join(content.split(sync)[: blocks + 1]) + sync)


def test_avro_files_cut_between_blocks_are_errors(table, mount):
    data = table.data_file(numbered([1]))
    table.commit([{**data, "file_path": f"{data['file_path']}{i}"} for i in range(400)])
    cut_after_block(table.manifests[0]["manifest_path"], 1)
    cut_after_block(table.commit([data], replace=True)["manifest-list"], 0)
    Path(table.commit([data], replace=True)["manifest-list"]).write_bytes(b"PAR1")
    table.commit([data], replace=True)
    mounted = mount(table.path)
    for number, words in enumerate(["of the 400 entries", "it is empty", "not an Avro file"], 1):
        assert_fails(mounted, f"snapshots/{number}/files.jsonl", errno.EIO, words)
        with pytest.raises(OSError):
            os.listdir(mounted / f"snapshots/{number}/data")
    assert rows(mounted.path) == numbered([1])


@pytest.mark.parametrize(("lost", "block_size"), [("data", 16000), ("delete", 64000)])
def test_a_long_manifest_list_cut_between_blocks_is_an_error(
    table, mount, monkeypatch, lost, block_size
):
    write = functools.partial(pytest.importorskip("fastavro").writer, sync_interval=block_size)
    monkeypatch.setattr("fastavro.writer", write)
    table.commit([table.data_file(numbered([1])), table.equality_deletes(numbered([1]), [1])])
    data, deletes = table.manifests
    table.manifests = [data, *[{"data": data, "delete": deletes}[lost]] * 1000]
    totals = {"total-delete-files": str(table.manifests.count(deletes))}
    cut_after_block(table.commit([], **totals)["manifest-list"], 1)
    assert_fails(mount(table.path), "current/rows.csv", errno.EIO, f"{lost} files of snapshot 2")


def test_wrong_counts_alone_do_not_make_a_table_unreadable(table, mount):
    table.commit([table.data_file(numbered([1]))])
    table.manifests *= 307  # a prime: at no length of path does the last record fill its block
    table.commit([], **{"total-data-files": "999", "total-delete-files": "5"})
    table.manifests = [{**table.manifests[0], "existing_files_count": 7}]
    table.commit([])
    mounted = mount(table.path)
    assert len(json_lines(mounted / "snapshots/2/files.jsonl")) == 307
    assert rows(mounted.path) == numbered([1])


def test_one_manifest_listed_with_two_sequence_numbers(table, mount):
    table.commit([table.data_file(numbered([1, 2]))])
    table.commit([table.equality_deletes(numbered([1]), [1])])
    table.manifests[-1]["sequence_number"] = 3
    table.commit([])
    mounted = mount(table.path)
    assert rows(mounted.path, "snapshots/2") == numbered([2])
    assert rows(mounted.path, "snapshots/3") == numbered([1, 2])
    assert_changes_add_up(mounted / "snapshots/2", mounted / "snapshots/3")


def test_tables_that_record_the_same_paths_are_kept_apart(table, mount, tmp_path):
    table.commit([table.data_file(numbered([1]), name="a.parquet")])
    lake = tmp_path / "lake"
    shutil.copytree(table.path, lake / "first")
    entries = [table.data_file(numbered([2]), name="b.parquet")]
    table.write_manifest(entries, 0, []).rename(table.manifests[0]["manifest_path"])
    shutil.move(table.path, lake / "second")
    mounted = mount(lake)
    assert (rows(mounted / "first"), rows(mounted / "second")) == (numbered([1]), numbered([2]))


def test_only_what_changed_is_read(table, mount):
    for first in range(0, 40, 10):
        table.commit([table.data_file(numbered([i])) for i in range(first, first + 10)])
    table.commit([table.data_file(numbered([40]))])
    mounted = mount(table.path)
    assert len(os.listdir(mounted / "snapshots/4/data")) == 40
    manifests, files = mounted.metric(*MANIFEST_OPENS), mounted.metric(*PARQUET_OPENS)
    assert (mounted / "snapshots/5/added.csv").read_text().split() == [
        "id,region,note",
        "40,eu,n40",
    ]
    assert mounted.metric(*PARQUET_OPENS) == files + 1
    assert len(os.listdir(mounted / "snapshots/5/data")) == 41
    assert (manifests, mounted.metric(*MANIFEST_OPENS)) == (4, 5)
    assert rows(mounted.path) == numbered(range(41))


def test_rows_that_a_rewrite_carries_over_are_neither_added_nor_removed(table, mount):
    old = [table.data_file(numbered([1, 1, 2])), table.data_file(numbered([1, 3]))]
    table.commit(old)
    new = table.data_file(numbered([3, 1, 4, 4, 1]))
    table.commit([new], replace=True)
    current = mount(table.path) / "current"
    assert (current / "added.csv").read_text().split()[1:] == ["4,eu,n4", "4,eu,n4"]
    assert (current / "removed.csv").read_text().split()[1:] == ["2,eu,n2", "1,eu,n1"]
    changes = [(line["change"], line["path"]) for line in json_lines(current / "changes.jsonl")]
    assert changes == [*(("removed", e["file_path"]) for e in old), ("added", new["file_path"])]


def test_removed_rows_may_be_wider_than_the_schema_that_came_back(tmp_path, mount):
    table = HandmadeTable(tmp_path / "t", {"n": "int"})
    narrow = table.data_file([{"n": 1}])
    table.set_schema({"n": "long"})
    table.commit([table.data_file([{"n": 1}, {"n": 2**40}])])
    table.set_schema({"n": "int"})
    table.commit([narrow], replace=True)
    current = mount(table.path) / "current"
    assert (current / "removed.csv").read_text().split() == ["n", str(2**40)]
    assert (current / "added.csv").read_text().split() == ["n"]


@pytest.mark.parametrize("later", ["string", "date"])
def test_history_outlives_a_replacement_that_gave_a_field_id_another_type(tmp_path, mount, later):
    """CREATE OR REPLACE TABLE keeps the ids of columns by name, whatever their new types."""
    table = HandmadeTable(tmp_path / "t", {"id": "int", "day": "int"})
    table.set_spec("day")
    day = {"partition": {"day": 7}}
    table.commit([table.data_file([{"id": 1, "day": 7}, {"id": 2, "day": 7}], **day)])
    table.commit([table.equality_deletes([{"id": 1}], [1], **day)])
    table.set_schema({"id": "string", "day": later})
    table.set_spec()
    table.commit([table.data_file([{"id": "a"}], table.fields[:1])], replace=True)
    mounted = mount(table.path)
    old = mounted / "snapshots/2"
    assert os.listdir(old / "partitions") == ["day=7"]
    assert [line["partition"] for line in json_lines(old / "files.jsonl")] == [{"day": 7}] * 2
    assert_rows(old, [{"id": 2, "day": 7}])
    assert (old / "removed.csv").read_text().split() == ["id,day", "1,7"]
    assert rows(mounted.path) == [{"id": "a", "day": None}]
    stored = [Path(line["path"]) for line in json_lines(old / "files.jsonl")]
    act(mounted.path, {"action": "remove-orphans"})
    assert all(path.exists() for path in stored)
    act(mounted.path, {"action": "expire-snapshots", "retain-last": 1})
    assert not any(path.exists() for path in stored)


def test_a_file_that_is_listed_twice_changes_twice(table, mount):
    data = table.data_file(numbered([1]))
    table.commit([data, data])
    table.commit([table.data_file(numbered([2]))], replace=True)
    changes = json_lines(mount(table.path) / "current/changes.jsonl")
    assert [line["change"] for line in changes] == ["removed", "removed", "added"]


def test_equal_base_names_and_odd_partition_values(table, mount):
    table.set_spec("region")
    regions = ["a/b", "", None, "é" * 200, "é" * 201]
    stored = [field for field in table.fields if field["name"] != "region"]
    table.commit(
        [
            table.data_file(
                numbered([i]), stored, f"{i}/part-0.parquet", partition={"region": name}
            )
            for i, name in enumerate(regions)
        ]
    )
    current = mount(table.path) / "current"
    assert_rows(current, [numbered([i], name)[0] for i, name in enumerate(regions)])
    folders = sorted((current / "partitions").iterdir())
    assert [folder.name for folder in folders[:3]] == ["region=", "region=a%2Fb", "region=null"]
    names = [os.listdir(folder) for folder in folders]
    assert len(names) == 5
    assert sorted(itertools.chain(*names)) == sorted(os.listdir(current / "data"))


def test_a_snapshot_without_files_still_has_columns(table, mount):
    table.commit([])
    current = mount(table.path) / "current"
    result = pytest.importorskip("duckdb").sql(f"from '{current}/data/*.parquet'")
    assert (result.columns, result.fetchall()) == (["id", "region", "note"], [])
    assert (current / "rows.csv").read_text().split() == ["id,region,note"]
    assert (current / "rows.jsonl").read_bytes() == (current / "files.jsonl").read_bytes() == b""


def test_sizes_before_rendering_are_not_too_small(table, mount):
    count = 60_000
    noise = random.Random(1)
    columns = {"id": range(count), "region": ['"' * 200] * count}
    data = table.data_file({**columns, "note": [noise.randbytes(12).hex() for _ in range(count)]})
    assert data["file_size_in_bytes"] > 2**20
    table.commit([data, table.position_deletes([(data, 7)])])
    mounted = mount(table.path, NEVER_WAITING)
    paths = [p for p in (mounted / "current").iterdir() if p.is_file()]
    sizes = {path: path.stat().st_size for path in [*paths, mounted / only_data_file(mounted)]}
    for path, size in sizes.items():
        assert size >= len(path.read_bytes()) > 0, path
    assert csv_rows(mounted / "current/sample.csv")[1].total() == 100
    assert [row["id"] for row in rows(mounted.path)] == [i for i in range(count) if i != 7]


def test_the_size_allows_for_long_values_that_repeat(table, mount):
    count, noise = 12_000, random.Random(1)
    columns = {"id": range(count), "region": ["stack trace " * 1000] * count}
    data = table.data_file({**columns, "note": [noise.randbytes(48).hex() for _ in range(count)]})
    assert data["file_size_in_bytes"] > 2**20
    table.commit([data])
    mounted = mount(table.path, NEVER_WAITING)
    assert (mounted / "current/rows.jsonl").stat().st_size > count * 12_200
    assert mounted.metric(*PARQUET_OPENS) == 0


def test_the_log_has_a_line_for_each_snapshot(table, mount):
    table.commit([], **{"added-records": "5", "total-records": "5", "spark.app.id": "x"})
    table.metadata["refs"] = {name: {"snapshot-id": 1, "type": "tag"} for name in ("v2", "v1")}
    summary = {"added-position-deletes": "2", "bergfs.writer": "ann", "bergfs.message": "a\tb\n"}
    table.commit([], **summary)
    assert (mount(table.path) / "log").read_text().splitlines() == [
        "snapshot\ttime\toperation\tparent\tadded-rows\tdeleted-rows\ttotal-rows\t"
        "refs\twriter\tmessage",
        "2\t1970-01-01T00:00:02.000Z\toverwrite\t1\t\t2\t\tmain\tann\ta\\tb\\n",
        "1\t1970-01-01T00:00:01.000Z\toverwrite\t\t5\t0\t5\tv1,v2\tspark\t",
    ]


def test_many_files_on_s3_come_in_the_order_of_their_commits(s3_lake):
    table = s3_lake.new_table()
    columns = [{"name": "id", "type": "long"}, {"name": "part", "type": "int"}]
    act(table, {"action": "create", "columns": columns, "partition-by": ["part"]})
    commits = [[{"id": n, "part": part} for part in range(20)] for n in range(3)]
    for added in commits:
        commit(table, added)
    fresh = s3_lake.mount(env={"XDG_CACHE_HOME": s3_lake.mounter.home / "other-cache"}).folder / "t"
    assert_rows(fresh / "current", list(itertools.chain(*commits)))
    assert [row["id"] for row in rows(fresh)] == [0] * 20 + [1] * 20 + [2] * 20
    assert_changes_add_up((fresh / "current/parent").resolve(), fresh / "current")


@pytest.mark.parametrize("summary", [{"added-data-files": "1"}, {}, {"deleted-data-files": "1"}])
def test_a_parent_cleared_at_expiry_does_not_make_all_rows_added(table, mount, summary):
    table.commit([table.data_file(numbered([1]))])
    second = table.commit([table.data_file(numbered([2]))], **summary)
    del second["parent-snapshot-id"], table.metadata["snapshots"][0]
    (table.path / "metadata/v3.metadata.json").write_text(json.dumps(table.metadata))
    mounted = mount(table.path)
    assert not {"added.csv", "removed.csv", "changes.jsonl"} & set(os.listdir(mounted / "current"))
    with pytest.raises(FileNotFoundError, match="has expired"):
        act(mounted.path, {"action": "revert", "snapshot": 2})
    assert rows(mounted.path) == numbered([1, 2])
