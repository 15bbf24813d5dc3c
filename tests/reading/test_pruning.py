"""Conditions get DuckDB's answer, with and without statistics, and read no more than they need."""

import errno
import io
import json
import os
import random
import re

import pytest

from harness import machine
from harness.actions import action, create, do, document, live_files, refused
from harness.conditions import Conditions, Subject, path_name, subjects_of
from harness.handmade import EQUALITY_DELETES, HandmadeTable
from harness.machine import scale
from harness.mounts import commit, json_lines, rows
from harness.random_rows import PRIMITIVES, arrow_type, random_fields, random_value
from harness.values import arrow_rows, canonical
from harness.views import data_rows

pa, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
fastavro = pytest.importorskip("fastavro")
transforms = pytest.importorskip("pyiceberg.transforms")

PROMOTIONS = {"int": "long", "float": "double", "decimal(9, 2)": "decimal(20, 2)"}
SMALL_PAGES = {"write.parquet.row-group-limit": "40", "write.parquet.page-row-limit": "8"}


def corpus_tables():
    """Those with readable rows, and not too many."""
    for path in sorted(machine.CORPUS.glob("iceberg/*.expected.json")):
        current = json.loads(path.read_text())["current"] or {}
        if 0 < current.get("row-count", 0) <= scale(2000, 100_000):
            yield path.name.removesuffix(".expected.json")


def assert_answers(snapshots, conditions, shown, count):
    """`shown` has the live rows by number. Returns how many conditions took some but not all."""
    telling = 0
    for _ in range(count):
        condition, numbers = conditions.pick()
        expected = canonical(shown[number] for number in numbers if number in shown)
        telling += 0 < len(expected) < len(shown)
        for snapshot in snapshots:
            selection = snapshot / "where" / path_name(condition)
            assert canonical(json_lines(selection / "rows.jsonl")) == expected, condition
            assert int((selection / "count").read_text()) == len(expected), condition
            assert canonical(data_rows(selection)) == expected, condition
    return telling


def terms_for(name, kind):
    terms = [name]
    if kind not in ("boolean", "float", "double"):
        terms.append(f"bucket(3, {name})")
    if kind in ("string", "binary", "int", "long"):
        terms.append(f"truncate(2, {name})")
    if kind in ("date", "timestamp", "timestamptz"):
        terms += [f"{unit}({name})" for unit in ("year", "month", "day")]
    return terms


def with_uuids(kind):
    """add-files takes 16 bytes for a UUID only if the file says that they are one."""
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, with_uuids(field.type)) for field in kind])
    return pa.uuid() if kind == pa.binary(16) else kind


class Continued(HandmadeTable):
    """Commits global equality deletes to a table that bergfs wrote, whose spec 0 has no fields."""

    def __init__(self, lake):
        self.file = lake.metadata_file()
        self.path, self.codec = self.file.parents[1], "deflate"
        self.metadata = json.loads(self.file.read_text())
        self.spec_id, self.partition_types = 0, []

    def delete_equal(self, keys, field_id):
        metadata, head = self.metadata, self.metadata["snapshots"][-1]
        number = metadata["last-sequence-number"] + 1
        path = self.path / "data" / f"equal-{number}.parquet"
        field = keys.field(0).with_metadata({"PARQUET:field_id": str(field_id)})
        parquet.write_table(keys.cast(pa.schema([field])), path)
        entry = self.entry(path, len(keys), content=EQUALITY_DELETES, equality_ids=[field_id])
        added = {**self.list_entries([entry], number), "added_snapshot_id": 1000 + number}
        with open(head["manifest-list"].removeprefix("file://"), "rb") as file:
            old = fastavro.reader(file)
            listed = self.write_avro("snap", old.writer_schema, [added, *old])
        snapshot = {
            **head,
            "snapshot-id": 1000 + number,
            "parent-snapshot-id": head["snapshot-id"],
            "sequence-number": number,
            "schema-id": metadata["current-schema-id"],
            "manifest-list": str(listed),
            "summary": {"operation": "delete"},
        }
        metadata["snapshots"].append(snapshot)
        metadata["refs"]["main"]["snapshot-id"] = snapshot["snapshot-id"]
        metadata["current-snapshot-id"] = snapshot["snapshot-id"]
        metadata["last-sequence-number"] = number
        version = int(re.match(r"v(\d+)", self.file.name)[1]) + 1
        self.file.with_name(f"v{version}.metadata.json").write_text(json.dumps(metadata))


class RandomTable:
    """A table in a mount, and the rows that it has ever had. A row's `id` is its number."""

    def __init__(self, lake, rng):
        self.lake, self.rng, self.rows, self.live = lake, rng, [], set()
        kinds = [rng.choice(list(PROMOTIONS)), "string", "double", *rng.sample(PRIMITIVES, 3)]
        self.fields = [{"name": "id", "type": "long", "required": True}]
        self.fields += [{"name": f"p{i}", "type": kind} for i, kind in enumerate(kinds)]
        inner = [{**field, "required": False} for field in random_fields(rng, 2, 0)]
        inner.append(
            {"name": "deep", "required": False, "type": {"type": "struct", "fields": inner[:]}}
        )
        inner.append(
            {"name": "list", "required": False, "type": {"type": "list", "element": "int"}}
        )
        self.fields.append({"name": "s", "type": {"type": "struct", "fields": inner}})
        self.pools = {field["name"]: self.new_pool(field) for field in self.fields[1:]}
        blooms = {
            f"write.parquet.bloom-filter-enabled.column.{field['name']}": "true"
            for field in rng.sample(self.fields, 4)
        }
        properties = {**SMALL_PAGES, **blooms, "write.delete.mode": "merge-on-read"}
        self.path = lake.new_table("t", "refresh=0")
        create(self.path, columns=self.fields, properties=properties)

    def new_pool(self, field):
        return [random_value(self.rng, field["type"]) for _ in range(12)]

    def arrow(self, some_rows):
        schema = pa.schema(arrow_type({"type": "struct", "fields": self.fields}))
        marked = pa.schema((field.name, with_uuids(field.type)) for field in schema)
        return pa.Table.from_pylist(some_rows, schema).cast(marked)

    def primitives(self):
        return [field for field in self.fields[1:] if isinstance(field["type"], str)]

    def random_terms(self, count):
        fields = self.rng.sample(self.primitives(), count)
        return [self.rng.choice(terms_for(field["name"], field["type"])) for field in fields]

    def new_rows(self, count):
        """Each column keeps a value for a while, and takes only a few, so that bounds differ."""
        pools = {name: self.rng.sample(pool, 3) for name, pool in self.pools.items()}
        row = {}
        for _ in range(count):
            for name, pool in pools.items():
                if name not in row or self.rng.random() < 0.1:
                    row[name] = self.rng.choice(pool)
            self.rows.append({**row, "id": len(self.rows)})
            self.live.add(len(self.rows) - 1)
        return self.arrow(self.rows[-count:])

    def append(self):
        content = io.BytesIO()
        parquet.write_table(self.new_rows(100), content)
        commit(self.path, content.getvalue(), "rows.parquet")

    def add_pyarrow_file(self):
        path = self.lake.path / "t" / "pyarrow.parquet"
        pages = {"data_page_size": 1, "write_batch_size": 8, "write_page_index": True}
        parquet.write_table(self.new_rows(100), path, row_group_size=40, **pages)
        do(self.path, "add-files", files=[str(path)])

    def set_spec(self):
        do(self.path, "set-spec", partition_by=self.random_terms(self.rng.randint(1, 2)))
        self.append()

    def set_sort_order(self):
        terms = [term + self.rng.choice(["", " desc"]) for term in self.random_terms(2)]
        do(self.path, "set-sort-order", sort_by=terms)
        self.append()

    def add_column(self):
        field = {"name": "added", "type": self.rng.choice(PRIMITIVES)}
        do(self.path, "add-column", **field)
        self.fields.append(field)
        self.pools["added"] = self.new_pool(field)
        self.append()

    def promote(self):
        field = self.fields[1]
        for row, value in zip(self.rows, self.arrow(self.rows)["p0"].to_pylist(), strict=True):
            row["p0"] = value  # as rounded to the narrow type
        field["type"] = PROMOTIONS[field["type"]]
        do(self.path, "alter-column", name="p0", type=field["type"])
        self.pools["p0"] = self.pools["p0"][:6] + self.new_pool(field)[:6]
        self.append()

    def delete_where(self):
        """Of the matching rows only some go, so that files stay and get deletes."""
        conditions, chosen = self.conditions(), set(sorted(self.live)[::3])
        condition, numbers = conditions.pick()
        while len(numbers & self.live) < 30:
            condition, numbers = conditions.pick()
        do(self.path, "delete", where=f"{condition} and id in ({str(chosen)[1:-1]})")
        self.live -= numbers & chosen

    def delete_equal(self):
        field = self.rng.choice(
            [f for f in self.primitives() if f["type"] not in ("float", "double")]
        )
        name, value = field["name"], self.rng.choice(self.rows).get(field["name"])
        columns = document(self.path, "schema.json")["fields"]
        field_id = next(column["id"] for column in columns if column["name"] == name)
        Continued(self.lake).delete_equal(self.arrow([{name: value}]).select([name]), field_id)
        self.live -= {row["id"] for row in self.rows if row.get(name) == value}

    def partition_subjects(self):
        """With the values and the texts that PyIceberg gives them."""
        table = self.lake.pyiceberg()
        fields = {field.name: field for spec in table.specs().values() for field in spec.fields}
        for field in fields.values():
            source, transform = table.schema().find_field(field.source_id), field.transform
            if str(transform) == "identity" or str(transform).startswith("truncate"):
                continue
            apply = transform.transform(source.field_type)
            values = pa.array([apply(row.get(source.name)) for row in self.rows], pa.int32())

            def spell(scalar, transform=transform, kind=source.field_type):
                return transform.to_human_string(kind, scalar.as_py())

            yield Subject(field.name, values, spell)

    def conditions(self):
        subjects = subjects_of(self.arrow(self.rows))
        return Conditions(self.rng, [*subjects, *self.partition_subjects()])

    def shown(self):
        every = arrow_rows(self.arrow(self.rows))
        return {number: every[number] for number in self.live}


@pytest.mark.parametrize("seed", range(scale(4, 60)))
def test_random_tables(lake, seed):
    rng = random.Random(seed)
    table = RandomTable(lake, rng)
    table.append()
    table.add_pyarrow_file()
    steps = [table.set_spec, table.set_spec, table.set_sort_order, table.add_column, table.promote]
    for step in rng.sample([*steps, table.delete_equal, table.delete_where], 7):
        step()
    snapshots = [table.path / "current", lake.mount("no_pruning", "refresh=0") / "t/current"]
    telling, kinds = 0, set()
    for version in (2, 3):
        do(table.path, "set-properties", properties={"format-version": str(version)})
        table.delete_where()
        kinds |= {(file["content"], file["format"]) for file in live_files(table.path)}
        telling += assert_answers(snapshots, table.conditions(), table.shown(), scale(8, 30))
    assert len(kinds) == 4 and telling >= 4


@pytest.mark.parametrize("name", list(corpus_tables()) or ["absent"])
def test_corpus_tables(corpus, mount, name):
    """test_corpus.py holds all of their rows to the stated ones."""
    source = corpus / "iceberg" / name
    snapshots = [mount(source, "ro", *more) / "current" for more in ([], ["no_pruning"])]
    parts = [parquet.read_table(file) for file in sorted((snapshots[0] / "data").iterdir())]
    whole = pa.concat_tables(parts, promote_options="permissive")
    shown = dict(enumerate(arrow_rows(whole, nanoseconds=True)))
    conditions = Conditions(random.Random(name), subjects_of(whole))
    assert_answers(snapshots, conditions, shown, scale(5, 60))


def numbered(lake, count, **keys):
    """Ids in order, and notes that compress badly. Leaves nothing in the cache."""
    writer = lake.mount("cache_size=0")
    (writer.folder / "t").mkdir()
    columns = [{"name": "id", "type": "long", "required": True}, {"name": "note", "type": "long"}]
    table = create(writer.folder / "t", columns=columns, **keys)
    notes = pa.py_buffer(random.Random(1).randbytes(8 * count))
    values = [pa.array(range(count)), pa.Array.from_buffers(pa.int64(), count, [None, notes])]
    content = io.BytesIO()
    parquet.write_table(pa.table(values, ["id", "note"]), content)
    commit(table, content.getvalue(), "rows.parquet")
    (file,) = live_files(table)
    writer.unmount()
    return values[1], file


def fetched_bytes(requests, name):
    asked = [r.headers["Range"] for r in requests if r.method == "GET" and name in r.target]
    ranges = [re.findall(r"\d+", header) for header in asked]
    return sum(int(last) - int(first) + 1 for first, last in ranges)


def test_only_the_ranges_that_can_match_are_fetched(proxy, proxied_lake):
    properties = {
        "write.parquet.bloom-filter-enabled.column.note": "true",
        "write.delete.mode": "merge-on-read",
        "write.merge.mode": "merge-on-read",
    }
    notes, file = numbered(proxied_lake, 1_000_000, properties=properties)
    name, size = file["path"].rsplit("/", 1)[1], file["file-size"]
    row = {"id": 654321, "note": notes[654321].as_py()}
    works = [
        (lambda table: rows(table, "current/where/id=654321") == [row], 0.1),
        (lambda table: (table / "current/where/id<5/count").read_text() == "5\n", 0.1),
        (lambda table: rows(table, f"current/where/note={row['note']}") == [row], 0.5),
        (lambda table: do(table, "delete", where="id = 7")["deleted-rows"] == 1, 0.1),
        (lambda table: do(table, "upsert", rows=[{"id": 300_000}])["deleted-rows"] == 1, 0.1),
    ]
    for number, (work, share) in enumerate(works):
        table = proxied_lake.mount("cache_size=0").folder / "t"
        with proxy.recording() as requests:
            assert work(table), number
        assert 0 < fetched_bytes(requests, name) < share * size, number


def test_only_the_manifests_that_can_match_are_read(lake):
    table = create(lake.new_table(), partition_by=["truncate(10, id)"])
    for first in range(0, 60, 10):
        commit(table, [{"id": first}, {"id": first + 1}])
    works = [
        lambda table: len(rows(table, "current/where/id=31")) == 1,
        lambda table: (table / "current/where/id_trunc=30/count").read_text() == "2\n",
        lambda table: do(table, "delete", where="id = 11")["deleted-rows"] == 1,
        lambda table: do(table, "upsert", rows=[{"id": 40}])["deleted-rows"] == 1,
    ]
    for number, work in enumerate(works):
        mount = lake.mount()
        assert work(mount.folder / "t"), number
        assert mount.metric('opens_total{kind="manifest"') == 1, number
    assert len(rows(lake.mount() / "t")) == 11


@pytest.mark.parametrize(
    "condition, code, words",
    [
        ("(" * 100_000 + "id = 1", errno.EFBIG, "position 257: the condition nests too deeply"),
        ("not " * 100_000 + "id = 1", errno.EFBIG, "nests too deeply"),
        ("id in (" + "1," * 600_000 + "1)", errno.EFBIG, "the condition is too long"),
        ("region like '" + "%a" * 10_000 + "'", errno.EFBIG, "the pattern is longer"),
        ("id = " + "9" * 1_000_000, errno.EINVAL, "position 6"),
        ("x" * 1_000_000 + " = 1", errno.EINVAL, "position 1"),
        ("region = n", errno.EINVAL, 'position 10: "n" is ambiguous'),
        ("id like 1%", errno.EINVAL, "like needs a column of type string"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_or_huge_condition_is_refused(lake, condition, code, words):
    table = create(lake.new_table(), action("append", rows=[{"id": 1}]))
    with refused(table, code, words):
        do(table, "delete", where=condition)
    if len(condition) < 255:
        with pytest.raises(OSError, match="Invalid argument"):
            os.stat(table / "current/where" / condition)


def test_a_pattern_cannot_take_exponential_time(lake):
    table = create(lake.new_table(), action("append", rows=[{"id": 1, "region": "a" * 5000}]))
    assert rows(table, "current/where/region like " + "%a" * 100 + "b") == []
