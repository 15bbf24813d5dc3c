"""A table in memory that knows nothing of files: what each action should do to rows and refs."""

import copy
import itertools
from collections import Counter
from dataclasses import dataclass, field, replace


class Impossible(Exception):
    """The action cannot have succeeded on this state."""


def require(condition):
    if not condition:
        raise Impossible


@dataclass(frozen=True)
class Column:
    identity: str  # the name that it was added under
    name: str
    type: str


@dataclass(frozen=True)
class State:
    """Each row ever written has a serial number, in its column `v`."""

    rows: Counter
    columns: tuple
    spec: tuple = ()
    indexes: frozenset = frozenset()
    manifest_spec: tuple | None = None  # stands for `spec` in another engine's snapshot

    def shown_spec(self):
        return self.spec if self.manifest_spec is None else self.manifest_spec


@dataclass(frozen=True)
class Snapshot:
    state: State
    parent: int | None
    replaced: int | None
    ids: frozenset = frozenset()
    reverts: frozenset = frozenset()


@dataclass
class Model:
    values: dict  # serial -> {identity: value}
    snapshots: dict  # expired ones too
    retained: set
    refs: dict
    properties: dict = field(default_factory=dict)

    def fork(self):
        return Model(*(copy.copy(part) for part in vars(self).values()))

    def state(self, ref="main"):
        return self.snapshots[self.refs[ref]].state

    def shown_rows(self, serials, columns):
        return [
            {c.name: self.values[v].get(c.identity) for c in columns} for v in serials.elements()
        ]

    def ancestors(self, snapshot, link="parent"):
        while snapshot is not None:
            yield snapshot
            snapshot = getattr(self.snapshots[snapshot], link)

    def standing(self, head):
        """The ancestors that have not been reverted."""
        reverted = set()
        for snapshot in self.ancestors(head):
            if snapshot not in reverted:
                reverted |= self.snapshots[snapshot].reverts
                yield snapshot

    def holdings(self, head):
        """The transaction ids that are taken, each paired with its snapshot."""
        return {(name, s) for s in self.standing(head) for name in self.snapshots[s].ids}

    def next_number(self):
        """Other engines draw their snapshot ids at random."""
        return next(n for n in itertools.count(1) if n not in self.snapshots)

    def apply(self, document, made, file_rows):
        """`made` is the snapshot that the mount says it made; `file_rows` gives rows by path."""
        branch = document.get("branch", "main")
        require(branch in self.refs)
        for snapshot in self.standing(self.refs[branch]):
            if document.get("id") in self.snapshots[snapshot].ids:
                return require(made == snapshot)
        draft = Draft(self, branch, file_rows)
        before = draft.state
        for action in document["actions"]:
            getattr(draft, action["action"].replace("-", "_"))(action)
        if made is None:
            return require(draft.state == before)
        require("engine" in document or made == self.next_number())
        draft.change(manifest_spec=document.get("manifest-spec"))
        ids = frozenset({*draft.retaken, document.get("id")} - {None})
        self.snapshots[made] = Snapshot(
            draft.state, draft.parent, self.refs[branch], ids, frozenset(draft.reverts)
        )
        self.retained.add(made)
        self.refs[branch] = made


class Draft:
    """A method for each action."""

    def __init__(self, model, branch, file_rows):
        self.model, self.file_rows = model, file_rows
        self.branch, self.parent = branch, model.refs[branch]
        self.reverts, self.retaken = set(), set()
        self.state = replace(
            model.state(branch),
            columns=model.state().columns,
            spec=model.state().spec,
            manifest_spec=None,
        )

    def change(self, **parts):
        self.state = replace(self.state, **parts)

    def column(self, name):
        found = [column for column in self.state.columns if column.name == name]
        require(found)
        return found[0]

    def remove_where(self, test):
        rows = self.state.rows
        self.change(rows=Counter({v: n for v, n in rows.items() if not test(self.model.values[v])}))

    def add_rows(self, rows):
        for row in rows:
            self.model.values[row["v"]] = {self.column(name).identity: x for name, x in row.items()}
        self.change(rows=self.state.rows + Counter(row["v"] for row in rows))

    def append(self, action):
        self.add_rows(action["rows"])

    def upsert(self, action):
        keys = {row["id"] for row in action["rows"]}
        self.remove_where(lambda row: row["id"] in keys)
        self.add_rows(action["rows"])

    def replace_regions(self, action):
        regions = {row["region"] for row in action["rows"]}
        self.remove_where(lambda row: row["region"] in regions)
        self.add_rows(action["rows"])

    def delete_keys(self, action):
        keys = {row["id"] for row in action["rows"]}
        self.remove_where(lambda row: row["id"] in keys)

    def feed(self, action):
        for change in action["rows"]:
            row = {name: value for name, value in change.items() if name != "op"}
            (self.delete_keys if change["op"] == "d" else self.upsert)({"rows": [row]})

    def set_values(self, test, changes):
        for serial, count in list(self.state.rows.items()):
            if test(old := self.model.values[serial]):
                self.model.values[changes["v"]] = old | changes
                moved = self.state.rows - Counter({serial: count}) + Counter({changes["v"]: count})
                self.change(rows=moved)

    def update(self, action):
        self.set_values(lambda row: f"v = {row['v']}" == action["where"], action["set"])

    def patch(self, action):
        for changes in action["rows"]:
            self.set_values(lambda row, key=changes["id"]: row["id"] == key, changes)

    def evolve(self, action):
        for name in action["rows"][0].keys() - {column.name for column in self.state.columns}:
            self.add_column({"name": name, "type": "long"})
        self.append(action)

    def cherry_pick(self, action):
        model, own = self.model, set(self.model.ancestors(self.parent))
        source = model.refs[action["from"]]
        fork = next(snapshot for snapshot in model.ancestors(source) if snapshot in own)
        before, after = (model.snapshots[s].state.rows for s in (fork, source))
        require(before - after <= self.state.rows)
        self.change(rows=self.state.rows - (before - after) + (after - before))
        self.retaken |= {name for name, _ in model.holdings(source) - model.holdings(fork)}

    def truncate(self, _):
        self.remove_where(lambda _: True)

    def delete(self, action):
        """The conditions of the test read the same in Python, once `=` is doubled."""
        condition = action["where"].replace(" = ", " == ")
        self.remove_where(lambda row: eval(condition, {}, row))

    def drop_partition(self, action):
        self.remove_where(lambda row: row["region"] == action["partition"]["region"])

    def add_files(self, action):
        self.add_rows(self.file_rows[action["files"][0]])

    def remove_files(self, action):
        gone = Counter(row["v"] for row in self.file_rows[action["paths"][0]])
        require(gone <= self.state.rows)
        self.change(rows=self.state.rows - gone)

    def revert(self, action):
        model, snapshot = self.model, action["snapshot"]
        require(snapshot in model.standing(self.parent))
        target = model.snapshots[snapshot]
        self.reverts.add(snapshot)
        if target.replaced != target.parent:
            earlier, later, now = map(model.holdings, (target.replaced, snapshot, self.parent))
            self.reverts |= {holder for _, holder in later - earlier}
            self.retaken |= {name for name, _ in earlier - later} - {
                name for name, _ in now - later
            }
        before, after = self.model.snapshots[target.replaced].state.rows, target.state.rows
        require(after - before <= self.state.rows)
        self.change(rows=self.state.rows - (after - before) + (before - after))

    def rollback(self, action):
        self.parent = action["snapshot"]
        require(self.parent in self.model.retained)
        self.state = replace(self.model.snapshots[self.parent].state, manifest_spec=None)

    def add_column(self, action):
        self.change(
            columns=(*self.state.columns, Column(action["name"], action["name"], action["type"]))
        )

    def change_column(self, old_name, **parts):
        old = self.column(old_name)
        self.change(
            columns=tuple(replace(c, **parts) if c == old else c for c in self.state.columns)
        )

    def drop_column(self, action):
        old = self.column(action["name"])
        self.change(columns=tuple(c for c in self.state.columns if c != old))

    def rename_column(self, action):
        self.change_column(action["name"], name=action["to"])

    def alter_column(self, action):
        self.change_column(action["name"], type=action["type"])

    def set_schema(self, action):
        known = {column.name: column.identity for column in self.state.columns}
        fresh = f"@{len(self.model.snapshots)}"
        self.change(
            columns=tuple(
                Column(known.get(c["name"], c["name"] + fresh), c["name"], c["type"])
                for c in action["columns"]
            )
        )

    def set_spec(self, action):
        self.change(spec=tuple(action["partition-by"]))

    def add_index(self, action):
        self.change(indexes=self.state.indexes | {action["name"]})

    def drop_index(self, action):
        require(action["name"] in self.state.indexes)
        self.change(indexes=self.state.indexes - {action["name"]})

    def set_properties(self, action):
        self.model.properties.update(action["properties"])

    def remove_properties(self, action):
        for key in action["keys"]:
            self.model.properties.pop(key, None)

    def set_ref(self, action):
        require(action["snapshot"] in self.model.retained)
        self.model.refs[action["name"]] = action["snapshot"]

    def drop_ref(self, action):
        require(self.model.refs.pop(action["name"], None))

    def fast_forward(self, action):
        refs = self.model.refs
        require(action["to"] in refs and refs["main"] in self.model.ancestors(refs[action["to"]]))
        refs["main"] = refs[action["to"]]

    def expire_snapshots(self, action):
        model, kept = self.model, set(self.model.refs.values())
        for name in {"main", "branch"} & set(model.refs):
            for snapshot in list(model.ancestors(model.refs[name]))[: action["retain-last"]]:
                if snapshot not in model.retained:
                    break
                kept.add(snapshot)
        model.retained = kept

    def keep_rows(self, _):
        pass

    compact = remove_orphans = add_partition = primary_key = set_sort_order = keep_rows
