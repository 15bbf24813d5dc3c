"""Random actions from racing writers on two mounts, against a model and other engines."""

import csv
import itertools
import json
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from errno import EBUSY, EEXIST, EINVAL, ENOENT

import pytest

from harness.actions import action, backdate, create, document, refs
from harness.lineage import FORMATS, LineageWatch, files_of, row_versions
from harness.machine import scale
from harness.mounts import commit, head, results, rows, snapshot_ids
from harness.spark_writer import SparkWriter
from harness.table_model import Column, Impossible, Model, Snapshot, State
from harness.values import canonical, pyiceberg_rows

FIXED = (Column("id", "id", "long"), Column("v", "v", "long"), Column("region", "region", "string"))
REGIONS = ["eu", "us", "af"]
TERMS = {"region": "identity", "bucket(2, id)": "bucket[2]", "truncate(20, id)": "truncate[20]"}
# The model knows no files, so it cannot tell when these are refused.
MAY_FAIL = {
    "revert": {EBUSY, EINVAL, ENOENT},
    "drop-partition": {EINVAL, ENOENT},
    "add-partition": {EEXIST},
}


def as_json(columns):
    return [{"name": c.name, "type": c.type, "required": c.name == "id"} for c in columns]


class Author:
    """Makes up documents that are valid on the model's state. `draw_*` give actions, or nothing."""

    def __init__(self, seed, folder, spark_writer):
        self.random, self.folder, self.spark_writer = random.Random(seed), folder, spark_writer
        self.serials = itertools.count(1)
        self.file_rows, self.with_ids = {}, []
        self.model = self.table = self.racing = None

    def pick(self, choices):
        choices = sorted(choices, key=str)
        return [self.random.choice(choices)] if choices else []

    def added_columns(self):
        return [column for column in self.model.state().columns if column not in FIXED]

    def name(self):
        return f"c{next(self.serials)}"

    def rows(self, count, fixed_only=False):
        extra = [] if fixed_only or self.racing else self.added_columns()
        return [
            {"id": key, "v": next(self.serials), "region": self.random.choice(REGIONS)}
            | {c.name: self.random.choice([None, key]) for c in extra}
            for key in self.random.sample(range(40), count)
        ]

    def draw_append(self):
        return [action("append", rows=self.rows(self.random.randint(1, 5)))]

    def draw_upsert(self):
        return [action("upsert", rows=self.rows(self.random.randint(1, 5)))]

    def draw_delete(self):
        low, region = self.random.randrange(40), self.random.choice(REGIONS)
        conditions = [
            f"id >= {low} and id < {low + 8}",
            f"region = '{region}' and not id in ({low}, 1)",
        ]
        return [action("delete", where=self.random.choice(conditions))]

    def draw_truncate(self):
        return [action("truncate"), *self.draw_append()]

    def draw_compact(self):
        return [action("compact")]

    def draw_add_files(self):
        path, content = str(self.folder / f"{self.name()}.parquet"), self.rows(1, fixed_only=True)
        arrow = pytest.importorskip("pyarrow")
        pytest.importorskip("pyarrow.parquet").write_table(arrow.Table.from_pylist(content), path)
        self.file_rows[path] = content
        return [action("add-files", files=[path])]

    def draw_remove_files(self):
        files = [file["path"] for file in files_of(self.table, "data")]
        paths = self.random.sample(files, min(len(files), 1))
        for path in paths:
            self.file_rows[path] = self.spark_writer.live_rows_in(path)
        return [action("remove-files", paths=[path]) for path in paths]

    def draw_revert(self):
        standing = list(self.model.standing(self.model.refs["main"]))
        return [action("revert", snapshot=s) for s in self.pick(standing[:-1][:2])]

    def draw_rollback(self):
        retained = [s for s in self.model.snapshots if s in self.model.retained]
        return [action("rollback", snapshot=self.random.choice(retained[-4:]))]

    def draw_add_column(self):
        return [action("add-column", name=self.name(), type="int")]

    def draw_drop_column(self):
        return [action("drop-column", name=c.name) for c in self.pick(self.added_columns())]

    def draw_rename_column(self):
        return [
            action("rename-column", name=c.name, to=self.name())
            for c in self.pick(self.added_columns())
        ]

    def draw_alter_column(self):
        return [
            action("alter-column", name=c.name, type="long")
            for c in self.pick(self.added_columns())
        ]

    def draw_set_schema(self):
        columns = [*FIXED, *self.added_columns()[1:], Column("", self.name(), "int")]
        return [action("set-schema", columns=as_json(self.random.sample(columns, len(columns))))]

    def draw_primary_key(self):
        return [action("primary-key", columns=[]), action("primary-key", columns=["id"])]

    def draw_set_spec(self):
        return [
            action(
                "set-spec", partition_by=self.random.sample(list(TERMS), self.random.randrange(3))
            )
        ]

    def partition_action(self, name):
        return [action(name, partition={"region": self.random.choice(REGIONS)})]

    def draw_add_partition(self):
        if self.model.state().spec == ("region",):
            return self.partition_action("add-partition")
        return [
            action("set-spec", partition_by=["region"]),
            *self.partition_action("add-partition"),
        ]

    def draw_drop_partition(self):
        return (
            self.partition_action("drop-partition") if "region" in self.model.state().spec else []
        )

    def draw_add_index(self):
        return [action("add-index", name=self.name(), column="v")]

    def draw_drop_index(self):
        return [action("drop-index", name=name) for name in self.pick(self.model.state().indexes)]

    def draw_set_properties(self):
        return [action("set-properties", properties={f"p{self.random.randrange(3)}": self.name()})]

    def draw_remove_properties(self):
        return [action("remove-properties", keys=[key]) for key in self.pick(self.model.properties)]

    def draw_set_ref(self):
        name = f"tag{self.random.randrange(2)}"
        return [action("set-ref", name=name, snapshot=s) for s in self.pick(self.model.retained)]

    def draw_drop_ref(self):
        return [
            action("drop-ref", name=name) for name in self.pick(set(self.model.refs) - {"main"})
        ]

    def draw_fast_forward(self):
        model = self.model
        if model.refs["main"] in model.ancestors(model.refs.get("branch")):
            return [action("fast-forward", name="main", to="branch")]
        branch = action("set-ref", name="branch", type="branch", snapshot=model.refs["main"])
        return [] if self.racing else [branch]

    def draw_expire_snapshots(self):
        return [
            action("expire-snapshots", older_than="2999", retain_last=self.random.randint(1, 6))
        ]

    def draw_remove_orphans(self):
        return [action("remove-orphans")]

    def document(self, kind):
        actions = getattr(self, f"draw_{kind}")()
        if not actions:
            return None
        made = {"actions": actions}
        if (
            kind in ("append", "upsert", "delete")
            and "branch" in self.model.refs
            and self.random.randrange(2)
        ):
            made["branch"] = "branch"
        elif kind == "append" and self.random.randrange(2):
            if self.with_ids and self.random.randrange(2):
                return self.random.choice(self.with_ids[-2:])
            made = {
                "id": self.name(),
                "actions": [action("append", rows=self.rows(2, fixed_only=True))],
            }
            self.with_ids.append(made)
        elif (
            kind.endswith(("column", "schema")) or kind == "rollback"
        ) and "branch" in self.model.refs:
            # Whether a branch gets back the values of a dropped column depends on its files.
            actions.insert(0, action("drop-ref", name="branch"))
        return made

    def kinds(self):
        """All kinds in random order, again and again, with enough rows coming in."""
        kinds = [name[5:] for name in dir(self) if name.startswith("draw_")]
        kinds += ["append"] * 8 + ["upsert", "delete", "revert", "fast_forward"] * 2
        while True:
            yield from self.random.sample(kinds, len(kinds))


def observe(table):
    shown = {"snapshots": set(snapshot_ids(table)), "refs": refs(table)}
    properties = document(table, "properties.json", ".")
    shown["properties"] = {key: value for key, value in properties.items() if key[0] == "p"}
    for name in {"main", "branch"} & set(shown["refs"]):
        where = f"refs/{name}"
        shown[name] = (
            canonical(rows(table, where)),
            [(f["name"], f["type"]) for f in document(table, "schema.json", where)["fields"]],
            [f["transform"] for f in document(table, "spec.json", where)["fields"]],
            {index["name"] for index in document(table, "indexes.json", where)},
        )
    return shown


def predict(model):
    shown = {"snapshots": model.retained, "refs": model.refs, "properties": model.properties}
    for name in {"main", "branch"} & set(model.refs):
        state = model.state(name)
        shown[name] = (
            canonical(model.shown_rows(state.rows, state.columns)),
            [(column.name, column.type) for column in state.columns],
            [TERMS[term] for term in state.spec],
            state.indexes,
        )
    return shown


def send(table, name, sent, racing):
    """The snapshot that it made or duplicated, in a list that is empty if it was refused."""
    try:
        commit(table, json.dumps(sent), name)
    except OSError as error:
        kinds = [item["action"] for item in sent["actions"]]
        allowed = {code for kind in kinds for code in MAY_FAIL.get(kind, ())}
        if racing and (
            "branch" in sent or kinds[-1] not in ("append", "upsert", "delete", "compact")
        ):
            allowed |= {EBUSY, EEXIST, EINVAL, ENOENT}
        assert error.errno in allowed, (sent, error)
        return []
    return [line["snapshot-id"] for line in results(table) if line["name"] == name]


def explain(model, outcomes, file_rows, shown):
    """The model after the commits, in an order that gives what the mount shows."""
    predictions = []
    for order in itertools.permutations(outcomes):
        candidate = model.fork()
        try:
            for sent, made in order:
                candidate.apply(sent, made, file_rows)
        except Impossible:
            continue
        predictions.append(predict(candidate))
        if predictions[-1] == shown:
            return candidate
    assert predictions, f"no order allows {outcomes}"
    assert shown == predictions[0], outcomes


def serials_in(path):
    with open(path, newline="") as file:
        return Counter(int(row["v"]) for row in csv.DictReader(file))


def check_changes(table, model, snapshot):
    made = model.snapshots[snapshot]
    if made.replaced in model.retained:
        before = model.snapshots[made.replaced].state.rows
        added, removed = (
            serials_in(table / f"snapshots/{snapshot}/{n}.csv") for n in ("added", "removed")
        )
        assert removed <= before and before - removed + added == made.state.rows
        if model.snapshots[made.replaced].state.columns == made.state.columns:
            assert not added & removed


def check_pyiceberg(peer, model, shown):
    assert {name: ref.snapshot_id for name, ref in peer.refs().items()} == model.refs
    assert {snapshot.snapshot_id for snapshot in peer.snapshots()} == model.retained
    assert [(f.name, str(f.field_type)) for f in peer.schema().fields] == shown["main"][1]
    assert canonical(pyiceberg_rows(peer)) == shown["main"][0]
    if "branch" in shown:
        assert (
            canonical(pyiceberg_rows(peer, snapshot_id=model.refs["branch"])) == shown["branch"][0]
        )


def digests(table):
    return {s: (table / f"snapshots/{s}/digest").read_text() for s in snapshot_ids(table)}


def commit_racing(author, documents, tables, step):
    """Each document that was not refused, with its snapshot."""
    with ThreadPoolExecutor(len(documents) or 1) as pool:
        futures = [
            pool.submit(send, tables[(step + i) % 2], f"{step}-{i}", sent, author.racing)
            for i, sent in enumerate(documents)
        ]
    return [(sent, made) for sent, f in zip(documents, futures, strict=True) for made in f.result()]


def commit_with_spark(author, kind):
    author.racing, before = False, head(author.table)
    (drawn,) = getattr(author, f"draw_{kind}")()
    author.spark_writer.commit(drawn, author.model)
    made = head(author.table)
    return [({"engine": "spark", "actions": [drawn]}, made if made != before else None)]


def pytest_generate_tests(metafunc):
    quick = [("v2-copy-on-write", 0, 50), ("v3-copy-on-write", 1, 20), ("v3-merge-on-read", 2, 25)]
    forms = itertools.cycle(["v2-copy-on-write", *FORMATS])
    full = [(next(forms), seed, 150) for seed in range(16)]
    metafunc.parametrize("form, seed, steps", scale(quick, full))


def test_the_mount_a_model_and_other_engines_agree(lake, java, spark, tmp_path, form, seed, steps):
    properties = {"commit.manifest.min-count-to-merge": 5, **FORMATS.get(form, {})}
    first = create(lake.new_table("t", "refresh=0"), columns=as_json(FIXED), properties=properties)
    tables = [first, lake.mount("refresh=0") / "t"]
    model = Model({}, {1: Snapshot(State(Counter(), FIXED), None, None)}, {1}, {"main": 1})
    author, known = Author(seed, tmp_path, SparkWriter(spark, lake.path / "t")), {}
    kinds, watch = author.kinds(), LineageWatch() if form.startswith("v3") else None
    spark_kinds = itertools.cycle(SparkWriter.KINDS)
    for step in range(steps):
        writers = author.random.choice([1, 1, 2, 3])
        author.model, author.table, author.racing = model, first, writers > 1
        if step % 5 == 3 and form in FORMATS:
            outcomes = commit_with_spark(author, next(spark_kinds))
        else:
            documents = [sent for _ in range(writers) if (sent := author.document(next(kinds)))]
            if not author.racing and "remove-orphans" in str(documents):
                backdate(lake.path)
            elif "remove-orphans" in str(documents):
                continue
            outcomes = commit_racing(author, documents, tables, step)
        table = author.random.choice(tables)
        shown = observe(table)
        model = explain(model, outcomes, author.file_rows, shown)
        for snapshot in model.snapshots if watch else ():
            if snapshot in model.retained and snapshot not in watch.versions:
                causes = [sent["actions"] for sent, made in outcomes if made == snapshot]
                watch.check(table, model, snapshot, {a["action"] for c in causes for a in c})
        if watch:
            theirs = row_versions(java("rows", lake.path / "t", lineage=True))
            assert theirs == watch.versions[model.refs["main"]]
        for snapshot, digest in digests(table).items():
            if snapshot not in known:
                check_changes(table, model, snapshot)
            assert known.setdefault(snapshot, digest) == digest
        check_pyiceberg(lake.pyiceberg(), model, shown)
        assert canonical(java("rows", lake.path / "t")) == shown["main"][0]
        if step % 5 == 4:
            assert canonical(spark.rows(lake.path / "t")) == shown["main"][0]

    uncached = lake.mount() / "t"
    assert digests(uncached) == {snapshot: known[snapshot] for snapshot in model.retained}
    for snapshot in model.retained:
        state = model.snapshots[snapshot].state
        expected = model.shown_rows(state.rows, state.columns)
        assert canonical(rows(uncached, f"snapshots/{snapshot}")) == canonical(expected)
        assert canonical(java("rows", lake.path / "t", snapshot=snapshot)) == canonical(expected)
        assert canonical(spark.rows(lake.path / "t", snapshot)) == canonical(expected)
