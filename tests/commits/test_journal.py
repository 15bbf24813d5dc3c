"""The journal as users see it: appends, checkpoints, recovery and its limits."""

import errno
import gzip
import json
import os
import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.faults import FaultyDisk
from harness.journals import journal_marks, journal_table, segments
from harness.lakes import S3Lake
from harness.machine import has_direct_io, scale, wait_until
from harness.mounts import act, commit, head, results, rows, shell, snapshot_ids
from harness.servers import Minio
from harness.values import pyiceberg_rows

JOURNAL = ("journal", "checkpoint=3600")


def ids(table):
    return [row["id"] for row in rows(table)]


def failed_reasons(table):
    return [path.read_text() for path in sorted((table / "commit/failed").glob("*.error"))]


def crashed_with(lake, *lines, options=(), env=None):
    """Leaves a table whose appends are only in a journal."""
    mount, table = journal_table(lake, *JOURNAL, *options, env=env)
    for line in lines:
        commit(table, line)
    assert mount.metric("journal_waiting_records") == len(lines)
    mount.kill()


def test_appends_are_journaled_and_a_read_publishes_them(any_lake):
    _, table = journal_table(any_lake, *JOURNAL)
    shell("for i in $(seq 50); do echo $i,x > commit/append; done", cwd=table)
    assert {line["status"] for line in results(table)[-50:]} == {"journaled"}
    other = any_lake.mount("refresh=0").folder / "t"
    assert ids(other) == [0]

    assert ids(table) == list(range(51))
    assert ids(other) == list(range(51))
    assert len(os.listdir(table / "current/data")) == 2
    assert "append (50 appends)" in (table / "log").read_text()
    assert list(journal_marks(table).values()) == ["50"]


def test_pyiceberg_reads_a_checkpoint(lake):
    _, table = journal_table(lake, *JOURNAL)
    act(table, {"action": "set-spec", "partition-by": ["note"]})
    for number in range(1, 9):
        commit(table, f"{number},{'ab'[number % 2]}\n")
    assert len(rows(table)) == 9
    found = pyiceberg_rows(lake.pyiceberg(), row_filter="note = 'a'")
    assert sorted(row["id"] for row in found) == [2, 4, 6, 8]


def test_checkpoints_run_on_time_at_unmount_and_before_other_transactions(lake):
    mount, table = journal_table(lake, *JOURNAL)
    other = lake.mount("refresh=0").folder / "t"
    commit(table, "1,x\n")
    act(table, {"action": "delete", "where": "id = 1"})
    assert ids(other) == [0]
    commit(table, "2,x\n")
    mount.unmount()
    assert ids(other) == [0, 2]
    assert segments(lake) == []

    commit(lake.mount("journal", "checkpoint=0.05").folder / "t", "3,x\n")
    wait_until(lambda: ids(other) == [0, 2, 3], "a timed checkpoint")


def test_many_appends_make_few_snapshots(lake):
    _, table = journal_table(lake, *JOURNAL)
    each = scale(100, 1250)
    script = f"for i in $(seq {each}); do echo $((w * 10000 + i)),x > commit/append; done"
    shell(f"for w in 1 2 3 4 5 6 7 8; do ({script}) & done; wait", cwd=table, timeout=900)
    assert len(set(ids(table))) == len(ids(table)) == 8 * each + 1
    assert len(snapshot_ids(table)) == len(os.listdir(table / "current/data")) == 2


def test_writers_that_wait_together_share_a_sync(lake, interposer):
    disk = FaultyDisk(interposer, lake.mounter.home)
    mount, table = journal_table(lake, *JOURNAL, env=disk.env)
    commit(table, "1,x\n")
    with ThreadPoolExecutor(8) as pool, disk.failing("hang"):
        for number in range(2, 10):
            pool.submit(commit, table, f"{number},x\n")
        wait_until(lambda: mount.metric("journal_waiting_records") == 9, "all writers to wait")
    assert mount.metric("journal_syncs") < mount.metric("journal_appends") == 9
    assert sorted(ids(table)) == list(range(10))


def test_a_bad_row_is_refused_before_it_is_journaled(lake):
    _, table = journal_table(lake, *JOURNAL)
    assert shell("echo one,x > commit/append", cwd=table, check=False).returncode != 0
    with pytest.raises(OSError, match="colour") as caught:
        act(table, {"action": "append", "rows": [{"id": 1}, {"colour": "red"}]})
    assert caught.value.errno == errno.EINVAL
    assert segments(lake) == []


def test_every_kind_of_append_is_recovered_in_order(lake):
    mount, table = journal_table(lake, *JOURNAL)
    commit(table, "1,x\n")
    commit(table, "id,note\n" + "".join(f"{n},{'x' * 200}\n" for n in range(2, 9000)))
    act(table, {"action": "append", "rows": [{"id": 9000}]}, message="by hand")
    commit(table, gzip.compress(b"id\n9001\n"))
    stored = next((lake.path / "t/data").rglob("*.parquet"))
    first = min((lake.path / "t/data").rglob("*.parquet"), key=os.path.getsize)
    outside = shutil.copy(first, stored.with_name("imported.parquet"))
    add_files = {"action": "add-files", "files": [{"path": str(outside)}]}
    act(table, add_files)
    with pytest.raises(FileExistsError):
        act(table, add_files)
    assert [line["status"] for line in results(table)[1:6]] == ["journaled"] * 5
    assert sum(path.stat().st_size for path in segments(lake)) < 1 << 20
    mount.kill()

    table = lake.mount().folder / "t"
    assert ids(table) == [*range(9002), 0]
    assert snapshot_ids(table) == [1, 2]
    assert "by hand" in (table / "log").read_text()


def test_a_mount_without_the_option_publishes_unasked_or_says_so(lake):
    crashed_with(lake, "1,x\n")
    read_only = lake.mount("ro", "refresh=0")
    assert "journal" in read_only.errors()
    assert ids(read_only.folder / "t") == [0]
    lake.mount()
    wait_until(lambda: ids(read_only.folder / "t") == [0, 1], "recovery")


def test_one_daemon_owns_a_journal_until_it_dies(lake):
    owner, table = journal_table(lake, *JOURNAL)
    commit(table, "1,x\n")
    other = lake.mount(*JOURNAL).folder / "t"
    commit(other, "2,x\n")
    assert ids(other) == [0, 2]
    owner.kill()
    assert ids(other) == [0, 2, 1]
    assert len(journal_marks(other)) == 2


def test_the_next_mount_waits_for_the_last_checkpoint(proxy, proxied_lake):
    first, table = journal_table(proxied_lake, *JOURNAL)
    commit(table, "1,x\n")
    before, proxy.latency = len(proxy.log), 0.05
    shell(f"fusermount3 -u {first.path}")
    wait_until(lambda: len(proxy.log) > before, "the last checkpoint to begin")
    second = proxied_lake.mount("ro", env={"AWS_ENDPOINT_URL": proxied_lake.minio.endpoint})
    assert ids(second.folder / "t") == [0, 1]


def test_transaction_ids_hold_across_the_fold(lake):
    mount, table = journal_table(lake, *JOURNAL)

    def check_repeats(table):
        commit(table, "1,x\n", "once/a.csv")
        assert results(table)[-1]["status"] == "duplicate"
        with pytest.raises(FileExistsError):
            commit(table, "2,x\n", "once/a.csv")

    commit(table, "1,x\n", "once/a.csv")
    check_repeats(table)
    mount.kill()
    table = lake.mount(*JOURNAL).folder / "t"
    check_repeats(table)
    assert ids(table) == [0, 1]
    check_repeats(table)

    commit(table, "1\n", "rollback")
    commit(table, "2,x\n", "once/a.csv")
    assert ids(table) == [0, 2]


def test_an_id_that_another_mount_has_just_freed_loads_again(lake):
    _, table = journal_table(lake, *JOURNAL, "refresh=3600")
    commit(table, "1,x\n", "once/a.csv")
    assert ids(table) == [0, 1]
    commit(lake.mount().folder / "t", "1\n", "rollback")
    commit(table, "1,x\n", "once/a.csv")
    assert (results(table)[-1]["status"], ids(table)) == ("journaled", [0, 1])


def test_two_journals_with_one_id_load_it_once(lake):
    _, first = journal_table(lake, *JOURNAL)
    second = lake.mount(*JOURNAL).folder / "t"
    for table, clash in ((first, "3,x\n"), (second, "4,x\n")):
        commit(table, "1,x\n", "once/same.csv")
        commit(table, clash, "once/clash.csv")
    commit(second, "5,x\n")
    assert ids(first) == [0, 1, 3]
    assert ids(second) == [0, 1, 3, 5]
    (reason,) = failed_reasons(second)
    assert "clash.csv" in reason


def test_a_torn_last_record_is_dropped(lake):
    crashed_with(lake, "1,x\n", "2,torn\n")
    (segment,) = segments(lake)
    segment.write_bytes(segment.read_bytes().replace(b"torn\n", bytes(5)))
    mount = lake.mount()
    assert ids(mount.folder / "t") == [0, 1]
    assert "torn last record" in mount.errors()
    assert failed_reasons(mount.folder / "t") == []


def test_damage_in_the_middle_is_reported_and_the_file_kept(lake):
    crashed_with(lake, "1,x\n", "2,rot\n", "3,x\n")
    (segment,) = segments(lake)
    damaged = segment.read_bytes().replace(b"2,rot", b"7,rot")
    segment.write_bytes(damaged)
    mount = lake.mount()
    assert ids(mount.folder / "t") == [0, 1, 3]
    assert "records 2 to 2 are damaged" in mount.errors()
    assert "records 2 to 2 are damaged" in failed_reasons(mount.folder / "t")[0]
    mount.unmount()
    assert segment.with_suffix(".damaged").read_bytes() == damaged


def test_a_journal_with_a_damaged_header_is_left_alone(lake):
    crashed_with(lake, "1,x\n")
    (segment,) = segments(lake)
    intact = segment.read_bytes()
    segment.write_bytes(intact.replace(b"table-uuid", b"table-uuix"))
    mount = lake.mount()
    assert ids(mount.folder / "t") == [0]
    assert "NOT published" in mount.errors()
    mount.unmount()
    segment.write_bytes(intact)
    assert ids(lake.mount().folder / "t") == [0, 1]


def test_rows_keep_their_columns_through_a_rename(lake):
    crashed_with(lake, '{"id": 1, "note": "kept"}\n')
    other = lake.mount(env={"XDG_STATE_HOME": lake.path.parent / "elsewhere"}).folder / "t"
    rename = {"action": "rename-column", "name": "note", "to": "remark"}
    act(other, rename, {"action": "add-column", "name": "note", "type": "int"})
    assert rows(lake.mount().folder / "t")[1] == {"id": 1, "remark": "kept", "note": None}


def test_rows_from_before_a_required_column_end_up_in_failed(sqlite_lake):
    types = pytest.importorskip("pyiceberg.types")
    mount, table = journal_table(sqlite_lake, *JOURNAL)
    commit(table, "1,x\n")
    commit(table, "2,x\n")
    theirs = sqlite_lake.pyiceberg()
    theirs.delete()
    with theirs.update_schema(allow_incompatible_changes=True) as update:
        update.add_column("owner", types.StringType(), required=True)

    assert rows(table) == []
    assert ["owner" in reason for reason in failed_reasons(table)] == [True, True]
    kept = [p for p in sorted((table / "commit/failed").iterdir()) if p.suffix != ".error"]
    assert [path.read_text() for path in kept] == ["1,x\n", "2,x\n"]
    commit(table, "3,x,ann\n")
    mount.kill()
    table = sqlite_lake.mount().folder / "t"
    assert ids(table) == [3]
    assert len(failed_reasons(table)) == 2


def test_a_journal_is_bound_to_its_table(lake):
    crashed_with(lake, "1,x\n")
    shutil.rmtree(lake.path / "t")
    other = lake.mount(env={"XDG_STATE_HOME": lake.path.parent / "elsewhere"}).folder / "t"
    other.mkdir()
    commit(other, "id,note\n7,new\n")
    table = lake.mount().folder / "t"
    assert ids(table) == [7]
    assert "replaced" in failed_reasons(table)[0]


def test_records_of_a_dropped_table_do_not_block_a_new_one(lake):
    crashed_with(lake, "1,x\n")
    shutil.rmtree(lake.path / "t")
    _, table = journal_table(lake, *JOURNAL)
    commit(table, "2,x\n")
    assert ids(table) == [0, 2]
    assert ["replaced" in reason for reason in failed_reasons(table)] == [True]


def test_a_record_past_a_limit_does_not_hold_up_the_others(lake):
    _, table = journal_table(lake, *JOURNAL)
    act(table, {"action": "set-spec", "partition-by": ["id"]})
    commit(table, "1,x\n")
    commit(table, gzip.compress("".join(f"{i},x\n" for i in range(250_001)).encode(), 1))
    assert results(table)[-1]["status"] == "journaled"
    commit(table, "2,x\n")
    assert ids(table) == [0, 1, 2]
    assert ["250000 partitions" in reason for reason in failed_reasons(table)] == [True]


def test_an_input_name_need_not_be_utf8(lake):
    mount, table = journal_table(lake, *JOURNAL)
    commit(table, "1,x\n", os.fsdecode(b"caf\xe9.csv"))
    mount.kill()
    assert ids(lake.mount().folder / "t") == [0, 1]


def test_the_mark_of_a_long_finished_journal_is_removed(lake):
    mount, table = journal_table(lake, *JOURNAL)
    commit(table, "1,x\n")
    folder = segments(lake)[0].parent
    mount.unmount()
    os.utime(folder, (time.time() - 8 * 86400,) * 2)
    table = lake.mount(*JOURNAL).folder / "t"
    assert list(journal_marks(table)) == [folder.name]
    commit(table, "2,x\n")
    assert ids(table) == [0, 1, 2]
    assert len(journal_marks(table)) == 1
    assert folder.name not in journal_marks(table)
    assert not folder.exists()


def test_while_the_store_is_down_appends_fill_the_journal_and_then_arrive(mount, tmp_path):
    (tmp_path / "minio").mkdir()
    with Minio(tmp_path / "minio") as minio:
        mounted, table = journal_table(S3Lake(mount, minio), "journal", "checkpoint=0.2")
        assert ids(table) == [0]
        before = head(table)
        minio.stop()

        padding, accepted = " " * 1_000_000, 0
        with pytest.raises(OSError, match="limit of 64 MiB") as caught:
            for accepted in range(100):
                commit(table, json.dumps({"id": accepted + 1}) + padding + "\n")
        assert caught.value.errno == errno.ENOSPC
        assert accepted == (64 << 20) // len(padding)
        assert head(table) == before

        minio.start()
        wait_until(lambda: mounted.metric("journal_waiting_records") == 0, "the checkpoint")
        assert ids(table) == list(range(accepted + 1))
        mounted.unmount()


def test_segments_roll_and_go_once_they_are_folded(lake):
    mount, table = journal_table(lake, *JOURNAL)
    generator = random.Random(1)
    notes = [generator.randbytes(450_000).hex() for _ in range(12)]
    for number, note in enumerate(notes, 1):
        commit(table, f"{number},{note}\n")
    assert len(segments(lake)) == 3
    mount.kill()
    assert [row["note"] for row in rows(lake.mount().folder / "t")[1:]] == notes
    assert len(segments(lake)) <= 1


def test_an_append_has_the_table_refreshed_for_the_next_one(proxied_lake, proxy):
    _, table = journal_table(proxied_lake, *JOURNAL, "refresh=2")

    def is_followed_by_a_refresh():
        commit(table, "1,a\n")
        with proxy.recording() as requests:
            time.sleep(2)
        return requests

    requests = wait_until(is_followed_by_a_refresh, "a refresh", 20)
    assert {request.method for request in requests} <= {"GET", "HEAD"}


def test_a_steady_writer_learns_of_another_mounts_column(lake):
    _, table = journal_table(lake, *JOURNAL, "refresh=0.4")
    commit(table, "1,a\n")
    act(lake.mount().folder / "t", {"action": "add-column", "name": "extra", "type": "int"})
    script = "echo 2,a,7 > commit/append"
    wait_until(lambda: shell(script, table, check=False).returncode == 0, "the new column")
    assert rows(table)[-1] == {"id": 2, "note": "a", "extra": 7}


def check_records_of_every_size(lake, *options, env=None):
    """They end before, at and after the ends of the blocks that are written, and fill a segment."""
    chance = random.Random(1)
    sizes = [*range(1, 300), *(chance.randrange(1, 9000) for _ in range(60))]
    sizes += [600_000, 1, 900_000, 1] * 3
    lines = (f"{number},{'x' * size}\n" for number, size in enumerate(sizes, 1))
    crashed_with(lake, *lines, options=options, env=env)
    assert [len(row["note"]) for row in rows(lake.mount(*options).folder / "t")[1:]] == sizes


def test_records_of_every_size_survive_a_crash(lake):
    check_records_of_every_size(lake)


def test_a_disk_with_larger_blocks_holds_a_journal(lake, interposer):
    disk = FaultyDisk(interposer, lake.mounter.home)
    if not has_direct_io(disk.root):
        pytest.skip("the temporary folder has no direct I/O")
    with disk.failing("coarse", 65536):
        check_records_of_every_size(lake, env=disk.env)
    assert disk.hits == 2  # one refusal for each segment


def test_a_file_system_without_direct_io_holds_a_journal(small_disk, lake):
    state = small_disk("state", "64m", "ramfs")
    assert not has_direct_io(state)
    check_records_of_every_size(lake, f"state_dir={state}")
    assert list(state.glob("**/journal"))
