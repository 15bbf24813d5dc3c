"""Readers of follow/."""

import json
import subprocess
from collections import Counter

from harness.mounts import json_lines


def row_key(row):
    """A row from before a column was added lacks its key, which is as good as null."""
    return json.dumps({name: v for name, v in row.items() if v is not None}, sort_keys=True)


def row_counts(path):
    return Counter(map(row_key, json_lines(path)))


def assert_since_adds_up(point, snapshot):
    """For two snapshots' directories, or the same selection in each, with the same columns."""
    name = next(part for part in reversed(point.resolve().parts) if part.split("@")[0].isdigit())
    since = snapshot / "since" / name.split("@")[0]
    before, after = row_counts(point / "rows.jsonl"), row_counts(snapshot / "rows.jsonl")
    assert row_counts(since / "added.jsonl") == after - before
    assert row_counts(since / "removed.jsonl") == before - after


class FeedEnded(AssertionError):
    """The text is what the reader printed."""


class Follower:
    """A `cat` of a feed, and the rows that replaying its lines gives."""

    def __init__(self, feed, start=None, command=("cat",)):
        self.command = command
        self.begin(feed, start)

    def begin(self, feed, start):
        self.rows = row_counts(start / "rows.jsonl") if start else Counter()
        self.process = subprocess.Popen(
            [*self.command, feed], stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        self.head = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.end()

    def end(self):
        self.process.kill()
        self.process.communicate()

    def next_commit(self):
        """Replays one commit, and returns its id and its changes."""
        lines = []
        for text in self.process.stdout:
            line = json.loads(text)
            if line["change"] == "commit":
                self.head = line["snapshot-id"]
                assert line == {"snapshot-id": self.head, "change": "commit"}
                assert {line["snapshot-id"] for line in lines} <= {self.head}
                kinds = [line["change"] for line in lines]
                assert kinds == sorted(kinds, reverse=True), "removed comes before added"
                return self.head, [(line["change"], line["row"]) for line in lines]
            key = row_key(line["row"])
            self.rows[key] += {"added": 1, "removed": -1}[line["change"]]
            assert self.rows[key] >= 0, f"{line} removes a row that was not there"
            lines.append(line)
        raise FeedEnded(self.process.stderr.read().decode())

    def catch_up(self, head):
        while self.head != head:
            self.next_commit()
        return +self.rows
