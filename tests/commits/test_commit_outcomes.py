"""Verdicts that come late: unknown outcomes, shutdown, and what an earlier mount left."""

import errno
import os
import signal
import subprocess
import sys

import pytest

from harness.machine import wait_until
from harness.mounts import commit, head, results
from harness.orders import create_orders, ids, kept, last_result, reason

IMPATIENT = {"AWS_MAX_ATTEMPTS": "1", "BERGFS_S3_REQUEST_TIMEOUT": "1"}


def publishes(request):
    return request.method == "PUT" and request.path.endswith(".metadata.json")


def orders_on(mount):
    (mount / "t").mkdir()
    create_orders(mount / "t")
    return mount / "t"


def commit_into_an_outage(proxy, table, fault, text="1,eu\n"):
    """The store goes down at the moment of the commit."""
    proxy.clear()
    rule = proxy.inject(fault, when=publishes)
    proxy.inject("reset", when=lambda _: rule.fired, times=float("inf"))
    with pytest.raises(OSError) as caught:
        commit(table, text)
    assert (caught.value.errno, last_result(table)["status"]) == (errno.ETIMEDOUT, "unknown")


def test_results_settles_a_commit_that_landed(proxy, proxied_lake):
    table = orders_on(proxied_lake.mount("commit_timeout=0.3", env=IMPATIENT))
    commit_into_an_outage(proxy, table, "lost")
    proxy.clear()
    wait_until(lambda: last_result(table)["status"] != "unknown", "the verdict")
    assert (last_result(table)["status"], last_result(table)["snapshot-id"]) == ("committed", 2)
    assert (ids(table), kept(table)) == ([0, 1], [])


def test_a_commit_that_never_landed_is_kept_once_that_is_certain(proxy, proxied_lake):
    table = orders_on(proxied_lake.mount("commit_timeout=0.3", env=IMPATIENT))
    commit_into_an_outage(proxy, table, "reset")
    proxy.clear()
    commit(table, "2,eu\n")
    (entry,) = wait_until(lambda: kept(table), "the input to be kept")
    assert entry.read_text() == "1,eu\n"
    assert [r["status"] for r in results(table)] == ["committed", "failed", "committed"]
    assert ids(table) == [0, 2]


def test_an_outcome_unknown_at_unmount_keeps_its_input(proxy, proxied_lake):
    mount = proxied_lake.mount("commit_timeout=0.3", env=IMPATIENT)
    commit_into_an_outage(proxy, orders_on(mount), "reset")
    mount.unmount()
    proxy.clear()
    (entry,) = kept(proxied_lake.mount() / "t")
    assert "still unknown" in reason(entry)


@pytest.mark.parametrize("exists", [True, False])
def test_results_can_be_reached_while_the_store_is_down(proxy, proxied_lake, exists):
    """With refresh=0 every step of the path is asked for again."""
    mount = proxied_lake.mount("commit_timeout=0.3", "refresh=0", env=IMPATIENT)
    for folder in "ns", "ns/t", "other":
        (mount / folder).mkdir()
    table = mount / "ns/t"
    if exists:
        create_orders(table)
    commit_into_an_outage(proxy, table, "reset", "id,region\n1,eu\n")
    assert kept(table) == []
    for unreachable in table / "log", mount / "other":
        with pytest.raises(OSError) as caught:
            unreachable.stat()
        assert caught.value.errno == errno.EIO


def test_sigterm_finishes_a_commit_under_way(proxy, proxied_lake):
    mount = proxied_lake.mount()
    table = orders_on(mount)

    def stop_the_daemon(_):
        mount.process.send_signal(signal.SIGTERM)
        wait_until(lambda: "stopping" in mount.log(), "the daemon to notice")

    proxy.inject(stop_the_daemon, when=lambda request: request.path.endswith(".avro"))
    subprocess.run(["sh", "-c", "echo 1,eu > commit/append"], cwd=table, check=True)
    assert mount.process.wait(60) == 0
    assert ids(proxied_lake.mount() / "t") == [0, 1]


def test_ctrl_c_gets_a_writer_out_of_a_stalled_commit(proxy, proxied_lake):
    table = orders_on(proxied_lake.mount())
    stall = proxy.inject("stall", when=lambda request: request.path.endswith(".parquet"))
    program = (
        "import signal; signal.signal(signal.SIGINT, lambda *_: None)\n"
        "with open('commit/append', 'w') as file: file.write('1,eu')"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program], cwd=table, stderr=subprocess.PIPE
    ) as writer:
        wait_until(lambda: stall.fired, "the commit to stall")
        writer.send_signal(signal.SIGINT)
        assert os.strerror(errno.ECANCELED).encode() in writer.stderr.read()
    assert (head(table), kept(table)[0].read_text()) == (1, "1,eu")


def test_a_mount_publishes_journals_that_nobody_visits(lake):
    first = lake.mount("journal", "checkpoint=600")
    table = orders_on(first)
    commit(table, "1,eu\n")
    assert last_result(table)["status"] == "journaled"
    first.kill()
    before = lake.metadata_file()

    reader = lake.mount("ro")
    assert "/t: rows wait in the journal" in reader.errors()
    assert (head(reader / "t"), lake.metadata_file()) == (1, before)

    writer = lake.mount()
    wait_until(lambda: lake.metadata_file() != before, "the checkpoint")
    assert ids(writer / "t") == [0, 1]
    assert os.listdir(writer / "t/commit/failed") == []
