"""Makes up the transactions of the model test."""

import itertools
import random

import pytest

from harness.actions import action
from harness.lineage import files_of
from harness.table_model import Column

FIXED = (Column("id", "id", "long"), Column("v", "v", "long"), Column("region", "region", "string"))
REGIONS = ["eu", "us", "af"]
TERMS = {"region": "identity", "bucket(2, id)": "bucket[2]", "truncate(20, id)": "truncate[20]"}


def as_json(columns):
    return [{"name": c.name, "type": c.type, "required": c.name == "id"} for c in columns]


def as_file(options, name, meaning, rows):
    return {"file": (options, name), "actions": [action(meaning, rows=rows)]}


class Author:
    """Makes up documents that are valid on the model's state. `draw_*` give actions, or nothing."""

    def __init__(self, seed, folder=None, spark_writer=None):
        self.random, self.folder, self.spark_writer = random.Random(seed), folder, spark_writer
        self.serials = itertools.count(1)
        self.file_rows, self.sent_with_ids = {}, []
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

    def single_rows(self):
        """Up to three whose keys the table has once."""
        serials = sorted(self.model.state().rows.elements())
        keys = [self.model.values[serial]["id"] for serial in serials]
        single = [(key, v) for key, v in zip(keys, serials, strict=True) if keys.count(key) == 1]
        return self.random.sample(single, min(len(single), 3))

    def draw_update(self):
        changes = {"v": next(self.serials), "region": self.random.choice(REGIONS)}
        return [action("update", set=changes, where=f"v = {v}") for _, v in self.single_rows()[:1]]

    def draw_cherry_pick(self):
        if self.racing or "branch" not in self.model.refs:
            return []
        return [action("cherry-pick", **{"from": "branch"}), action("drop-ref", name="branch")]

    def draw_set_sort_order(self):
        terms = self.random.sample(["region", "id desc", "v"], self.random.randrange(3))
        return [action("set-sort-order", sort_by=terms)]

    def draw_rewrite_column(self):
        columns = [] if self.racing else self.pick(self.added_columns())
        return [
            action("alter-column", name=c.name, type="int", rewrite=True)
            for c in columns
            if c.type == "long"
        ]

    # `with_*` give a transaction that has options. Its action is the model's name for it.

    def with_where(self):
        region = self.random.choice(REGIONS)
        rows = [row | {"region": region} for row in self.rows(2)]
        return as_file(f"where=region={region}", "overwrite", "replace-regions", rows)

    def with_partitions(self):
        if self.model.state().spec == ("region",) and not self.racing:
            return as_file("partitions", "overwrite", "replace-regions", self.rows(2))

    def with_key(self):
        return as_file("key=id", "delete", "delete-keys", [{"id": r["id"]} for r in self.rows(4)])

    def with_patch(self):
        rows = [{"id": key, "v": next(self.serials)} for key, _ in self.single_rows()]
        return as_file("patch", "upsert", "patch", rows) if rows and not self.racing else None

    def with_op_column(self):
        rows = [row | {"op": self.random.choice("cud")} for row in self.rows(4) + self.rows(4)]
        return as_file("op-column=op", "upsert", "feed", rows)

    def with_every(self):
        return as_file("every=3600", "append", "append", self.rows(3))

    def with_dry_run(self):
        return as_file("dry-run", "overwrite", "keep-rows", self.rows(2))

    def with_evolve(self):
        if not self.racing and "branch" not in self.model.refs:
            name = self.name()
            return as_file("evolve", "append", "evolve", [r | {name: 1} for r in self.rows(2)])

    def draw_add_files(self):
        if not self.folder:
            return []
        path, content = str(self.folder / f"{self.name()}.parquet"), self.rows(1, fixed_only=True)
        arrow = pytest.importorskip("pyarrow")
        pytest.importorskip("pyarrow.parquet").write_table(arrow.Table.from_pylist(content), path)
        self.file_rows[path] = content
        return [action("add-files", files=[path])]

    def draw_remove_files(self):
        if not self.spark_writer:
            return []
        files = [file["path"] for file in files_of(self.table, "data")]
        paths = self.random.sample(files, min(len(files), 1))
        for path in paths:
            self.file_rows[path] = self.spark_writer.live_rows_in(path)
        return [action("remove-files", paths=[path]) for path in paths]

    def draw_revert(self):
        standing = list(self.model.standing(self.model.refs["main"]))
        return [action("revert", snapshot=s) for s in self.pick(standing[:-1][:2])]

    def draw_rollback(self):
        """Which spec another engine's snapshot brings back depends on its files."""
        states = {s: snapshot.state for s, snapshot in self.model.snapshots.items()}
        has_one_spec = len({state.spec for state in states.values()}) == 1
        targets = [
            s
            for s, state in states.items()
            if s in self.model.retained and (has_one_spec or state.manifest_spec is None)
        ]
        return [action("rollback", snapshot=s) for s in self.pick(targets[-4:])]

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
        if kind.startswith("with_"):
            return getattr(self, kind)()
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
            if self.sent_with_ids and self.random.randrange(2):
                return self.random.choice(self.sent_with_ids[-2:])
            made = {
                "id": self.name(),
                "actions": [action("append", rows=self.rows(2, fixed_only=True))],
            }
            self.sent_with_ids.append(made)
        elif (
            kind.endswith(("column", "schema")) or kind == "rollback"
        ) and "branch" in self.model.refs:
            # Whether a branch gets back the values of a dropped column depends on its files.
            actions.insert(0, action("drop-ref", name="branch"))
        return made

    def kinds(self):
        """All kinds in random order, again and again, with enough rows coming in."""
        kinds = [name[5:] for name in dir(self) if name.startswith("draw_")]
        kinds += [name for name in dir(self) if name.startswith("with_")]
        kinds += ["append"] * 8 + ["upsert", "delete", "revert", "fast_forward"] * 2
        while True:
            yield from self.random.sample(kinds, len(kinds))
