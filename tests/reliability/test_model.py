"""Random actions from racing writers on two mounts, against a model and other engines."""

import csv
import itertools
import json
import os
import re
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from errno import EBUSY, EEXIST, EINVAL, ENOENT

import pytest

from harness.actions import backdate, create, document, refs
from harness.followers import FeedEnded, Follower, row_counts
from harness.lineage import FORMATS, LineageWatch, row_versions
from harness.model_author import FIXED, TERMS, Author, as_json
from harness.mounts import commit, head, results, rows, snapshot_ids
from harness.spark_writer import SparkWriter
from harness.table_model import Impossible, Model, Snapshot, State
from harness.values import canonical, pyiceberg_rows

# The model knows no files, so it cannot tell when these are refused.
MAY_FAIL = {
    "revert": {EBUSY, EINVAL, ENOENT},
    "drop-partition": {EINVAL, ENOENT},
    "cherry-pick": {EBUSY, EINVAL, ENOENT},
    "add-partition": {EEXIST},
}
# Rows that lose a race to the rollback of a promotion.
NARROWED = re.compile("the schema has changed .* is int, but the rows have long")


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
            [TERMS[term] for term in state.shown_spec()],
            state.indexes,
        )
    return shown


def send(table, name, sent, racing):
    """The snapshot that it made or duplicated, in a list that is empty if it was refused."""
    try:
        if "file" in sent:
            options, verb = sent["file"]
            commit(table, sent["actions"][0]["rows"], f"../commit,message={name},{options}/{verb}")
        else:
            commit(table, json.dumps(sent), name)
    except OSError as error:
        kinds = [item["action"] for item in sent["actions"]]
        allowed = {code for kind in kinds for code in MAY_FAIL.get(kind, ())}
        if racing and (
            "branch" in sent or kinds[-1] not in ("append", "upsert", "delete", "compact")
        ):
            allowed |= {EBUSY, EEXIST, EINVAL, ENOENT}
        is_safe = "once belonged" in error.strerror or (racing and NARROWED.search(error.strerror))
        assert error.errno in allowed or is_safe, (sent, error)
        return []
    (line,) = (
        x for x in results(table) if name in (x["name"], x.get("options", {}).get("message"))
    )
    return [head(table) if line["status"] == "journaled" else line["snapshot-id"]]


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
    for key in shown.keys() & {"main", "branch"}:  # part by part, for a message that can be read
        for part, predicted in zip(shown[key], predictions[0][key], strict=True):
            assert part == predicted, (key, outcomes)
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


def check_since(table, model, rng):
    """Between any two snapshots, whatever lies between them."""
    point, snapshot = (rng.choice(sorted(model.retained)) for _ in range(2))
    before, after = (model.snapshots[s].state for s in (point, snapshot))
    added, removed = (
        serials_in(table / f"snapshots/{snapshot}/since/{point}/{name}.csv")
        for name in ("added", "removed")
    )
    assert removed <= before.rows and before.rows - removed + added == after.rows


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
    # Spark records no spec for its snapshot, and the model knows no manifests.
    terms = {transform: term for term, transform in TERMS.items()}
    spec = tuple(terms[f["transform"]] for f in document(author.table, "spec.json")["fields"])
    assert spec in {snapshot.state.spec for snapshot in author.model.snapshots.values()}
    sent = {"engine": "spark", "actions": [drawn], "manifest-spec": spec}
    return [(sent, made if made != before else None)]


def cases(quick, full):
    return [*quick, *(pytest.param(*case, marks=pytest.mark.full) for case in full)]


class Run:
    """Two mounts of one table, the model of it, and a follower."""

    def __init__(self, lake, form, author, *options):
        self.lake, self.author, self.is_journaled = lake, author, "journal" in options
        properties = {"commit.manifest.min-count-to-merge": 5, **FORMATS.get(form, {})}
        self.first = lake.new_table("t", "refresh=0", *options)
        create(self.first, columns=as_json(FIXED), properties=properties)
        self.tables = [self.first, lake.mount("refresh=0", *options).folder / "t"]
        self.model = Model({}, {1: Snapshot(State(Counter(), FIXED), None, None)}, {1}, {"main": 1})
        self.kinds, self.digests = author.kinds(), {}
        self.follower = Follower(self.first / "follow/1")
        self.follower.head = 1
        author.table = self.first

    def commit(self, step):
        """A journaled append does not learn its snapshot, so it cannot be placed in a race."""
        author = self.author
        writers = 1 if self.is_journaled else author.random.choice([1, 1, 2, 3])
        author.model, author.racing = self.model, writers > 1
        documents = [sent for _ in range(writers) if (sent := author.document(next(self.kinds)))]
        if "remove-orphans" in str(documents):
            if author.racing or self.lake.kind != "local":
                return []
            backdate(self.lake.path)
        return commit_racing(author, documents, self.tables, step)

    def check(self, outcomes):
        """Gives what a mount shows."""
        table = self.author.random.choice(self.tables)
        shown = observe(table)
        model = self.model = explain(self.model, outcomes, self.author.file_rows, shown)
        for snapshot, digest in digests(table).items():
            if snapshot not in self.digests:
                check_changes(table, model, snapshot)
            assert self.digests.setdefault(snapshot, digest) == digest
        check_since(table, model, self.author.random)
        check_pyiceberg(self.lake.pyiceberg(), model, shown)
        assert head(self.first) == model.refs["main"]
        self.check_feed(table, outcomes)
        return shown

    def check_feed(self, table, outcomes):
        """An expiry that races with a commit may take a snapshot that is still to be read."""
        main = self.model.refs["main"]
        try:
            assert self.follower.catch_up(main) == row_counts(table / "current/rows.jsonl")
        except FeedEnded as ended:
            needed = {self.follower.head, *(made for _, made in outcomes if made)}
            assert len(outcomes) > 1 and needed - self.model.retained, (ended, outcomes)
            assert "Input/output error" in str(ended)
            self.follower.end()
            self.follower.begin(self.first / f"follow/{main}", self.first / "current")
            self.follower.head = main

    def check_history(self):
        """Through a new mount. Gives the rows of each snapshot."""
        model, uncached, expected = self.model, self.lake.mount().folder / "t", {}
        assert digests(uncached) == {
            snapshot: self.digests[snapshot] for snapshot in model.retained
        }
        for snapshot in model.retained:
            state = model.snapshots[snapshot].state
            expected[snapshot] = canonical(model.shown_rows(state.rows, state.columns))
            assert canonical(rows(uncached, f"snapshots/{snapshot}")) == expected[snapshot]
        return expected


FORMS = ["v2-copy-on-write", *FORMATS]
QUICK = [("v2-copy-on-write", 0, 50), ("v3-copy-on-write", 1, 20), ("v3-merge-on-read", 2, 25)]


@pytest.mark.parametrize(
    "form, seed, steps", cases(QUICK, [(FORMS[seed % 4], seed, 150) for seed in range(16)])
)
def test_the_mount_a_model_and_other_engines_agree(lake, java, spark, tmp_path, form, seed, steps):
    folder = lake.path / "t"
    run = Run(lake, form, Author(seed, tmp_path, SparkWriter(spark, folder)))
    watch = LineageWatch() if form.startswith("v3") else None
    spark_kinds = itertools.cycle(SparkWriter.KINDS)
    with run.follower:
        for step in range(steps):
            if step % 5 == 3 and form in FORMATS:
                run.author.model = run.model
                outcomes = commit_with_spark(run.author, next(spark_kinds))
            else:
                outcomes = run.commit(step)
            shown, model = run.check(outcomes), run.model
            for snapshot in model.snapshots if watch else ():
                if snapshot in model.retained and snapshot not in watch.versions:
                    causes = [sent["actions"] for sent, made in outcomes if made == snapshot]
                    watch.check(
                        run.first, model, snapshot, {a["action"] for c in causes for a in c}
                    )
            if watch:
                theirs = row_versions(java("rows", folder, lineage=True))
                assert theirs == watch.versions[model.refs["main"]]
            assert canonical(java("rows", folder)) == shown["main"][0]
            if step % 5 == 4:
                assert canonical(spark.rows(folder)) == shown["main"][0]
    for snapshot, expected in run.check_history().items():
        assert canonical(java("rows", folder, snapshot=snapshot)) == expected
        assert canonical(spark.rows(folder, snapshot)) == expected


def test_a_follower_that_an_expiry_overtakes_fails_and_can_begin_again(lake):
    run = Run(lake, "v2-copy-on-write", Author(0))

    def commit_one(kind, step):
        run.author.model, run.author.racing = run.model, False
        sent = run.author.document(kind)
        if kind == "expire_snapshots":
            sent["actions"][0]["retain-last"] = 1
        return commit_racing(run.author, [sent], run.tables, step)

    with run.follower:
        run.check(commit_one("append", 0))
        overtaken = run.follower.process
        overtaken.send_signal(signal.SIGSTOP)
        os.waitpid(overtaken.pid, os.WUNTRACED)
        outcomes = commit_one("truncate", 1) + commit_one("expire_snapshots", 2)
        overtaken.send_signal(signal.SIGCONT)
        run.check(outcomes)
        assert overtaken.returncode is not None
        run.check(commit_one("append", 3))


PLACES = list(itertools.product(["local", "s3", "sqlite", "rest"], ["journal", "rw"]))


@pytest.mark.parametrize(
    "kind, option, steps",
    cases([("s3", "journal", 25), ("rest", "rw", 25)], [(*place, 150) for place in PLACES]),
)
def test_the_model_holds_on_each_store_and_catalog(request, kind, option, steps):
    seed = PLACES.index((kind, option))
    run = Run(request.getfixturevalue(f"{kind}_lake"), FORMS[seed // 2 % 2], Author(seed), option)
    with run.follower:
        for step in range(steps):
            run.check(run.commit(step))
    run.check_history()
