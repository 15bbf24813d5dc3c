"""PostgreSQL, Glue and a Hive Metastore: lost answers, locks, settings and other engines."""

import contextlib
import errno
import itertools
import json
import math
import os
import re
import threading
import time
from pathlib import Path

import pytest

from harness.catalogs import settings_env
from harness.machine import ACCESS_KEY, REGION, SECRET_KEY, free_port, scale, wait_until
from harness.metastores import PASSWORD, glue_error, glue_operation
from harness.mounts import MountError, act, commit, results, rows
from harness.pages import run_script, shell_blocks
from harness.relay import Relay

pa = pytest.importorskip("pyarrow")
KINDS = ["postgres", "glue", "hive"]


@pytest.fixture(params=KINDS)
def metastore_lake(request):
    return request.getfixturevalue(f"{request.param}_lake")


def ids(lake, name="t"):
    return sorted(lake.pyiceberg(name).scan().to_arrow()["id"].to_pylist())


def table_with_a_row(lake, *options, env=None):
    table = lake.mount(*options, env=env).folder / "t"
    table.mkdir()
    commit(table, [{"id": 0}])
    return table


def refusal(lake, **env):
    with pytest.raises(MountError) as error:
        lake.mount(env=env)
    return str(error.value)


def test_we_and_pyiceberg_take_turns_on_a_table_of_either(metastore_lake):
    lake = metastore_lake
    ours = table_with_a_row(lake, "refresh=0")
    schema = pa.schema({"id": pa.int64()})
    lake.catalog.create_table((lake.namespace, "theirs"), schema).append(pa.table({"id": [0]}))
    assert os.listdir(ours.parent) == ["t", "theirs"]
    for table in ours, ours.with_name("theirs"):
        lake.pyiceberg(table.name).append(pa.table({"id": [1]}))
        nested = {"a": "timestamptz", "b": "decimal(9,2)"}
        fields = [{"name": name, "type": kind} for name, kind in nested.items()]
        column = {"name": "more", "type": {"type": "struct", "fields": fields}}
        act(table, {"action": "add-column", **column}, {"action": "append", "rows": [{"id": 2}]})
        lake.pyiceberg(table.name).delete("id = 0")
        assert ids(lake, table.name) == sorted(row["id"] for row in rows(table)) == [1, 2]
    act(ours, {"action": "add-column", "name": "wordy", "type": "int", "doc": "a\nb" * 200})
    assert lake.pyiceberg().schema().find_field("wordy").doc == "a\nb" * 200


@pytest.mark.faults
@pytest.mark.parametrize("fault", ["reset", "lost"])
@pytest.mark.parametrize("creating", [False, True], ids=["append", "create"])
def test_a_broken_exchange_gives_the_true_outcome_or_unknown(metastore_lake, fault, creating):
    lake, verdicts = metastore_lake, set()
    with Relay(lake.port) as relay:
        lake.reroute(relay.port)
        env = settings_env(hive__lock_stale_seconds=1)
        table = table_with_a_row(lake, "commit_timeout=20", env=env)
        for nth in itertools.count(1, scale(2, 1) if creating else 1):
            if creating:
                (table := table.with_name(f"t{nth}")).mkdir()
            earlier = len(results(table))
            relay.inject(fault, nth)
            with contextlib.suppress(OSError):
                commit(table, [{"id": nth}])
            fired = relay.fired
            relay.inject(None)
            status = ([line["status"] for line in results(table)[earlier:]] or ["failed"])[-1]
            commit(table, [{"id": -nth}])
            allowed = {"committed": [1], "failed": [0], "unknown": [0, 1]}[status]
            assert ids(lake, table.name).count(nth) in allowed, (nth, status)
            verdicts.add((fired, status))
            if not fired:
                break
    assert {(True, "committed"), (False, "committed")} <= verdicts


def test_a_server_that_is_not_there_fails_the_mount_by_name(metastore_lake):
    metastore_lake.reroute(port := free_port())
    assert str(port) in refusal(metastore_lake)


def test_a_security_setting_that_is_not_honoured_fails_the_mount(metastore_lake):
    assert "s3.sse.type" in refusal(metastore_lake, **settings_env(s3__sse__type="rot13"))


def test_a_catalog_is_mounted_by_its_name_in_pyicebergs_settings(metastore_lake, mount):
    lake = metastore_lake
    table_with_a_row(lake)
    entry = {"type": "glue", "glue.endpoint": f"http://127.0.0.1:{lake.port}"}
    if lake.kind != "glue":
        entry = {"uri": lake.catalog.properties["uri"]}
    other = {"uri": "http://127.0.0.1:9"}
    settings = {"default-catalog": "other", "catalog": {"default": entry, "other": other}}
    (mount.home / ".pyiceberg.yaml").write_text(json.dumps(settings))
    commit(mount("catalog:default") / lake.namespace / "t", [{"id": 1}])
    assert ids(lake) == [0, 1]
    with pytest.raises(MountError, match="missing"):
        mount("catalog:missing")


@pytest.mark.parametrize("kind", ["glue", "hive"])
def test_databases_hold_tables_with_names_in_lower_case(request, kind):
    lake = request.getfixturevalue(f"{kind}_lake")
    mount = lake.mount()
    (database := mount / f"{lake.namespace}_2").mkdir()
    assert (database.name,) in lake.catalog.list_namespaces()
    for name in "abcde":
        (database / name).mkdir()
        commit(database / name, [{"id": 1}])
    assert os.listdir(lake.mount() / database.name) == list("abcde")
    assert not (database / "A").exists()
    (database / "f").mkdir()
    for path, code in (database / "Big", errno.EINVAL), (database / "f/g", errno.EPERM):
        with pytest.raises(OSError) as error:
            path.mkdir()
        assert error.value.errno == code
    mount.folder.rmdir()
    assert (lake.namespace,) not in lake.catalog.list_namespaces()


def test_postgres_takes_its_password_from_anywhere_but_the_command_line(postgres_lake):
    lake = postgres_lake
    table_with_a_row(lake)
    lake.source = lake.source.replace("test@", "guarded@")
    assert "password" in refusal(lake)
    assert "wr0ng" not in refusal(lake, PGPASSWORD="wr0ng")
    uri = lake.source.replace("guarded@", "guarded:pg%20s3cr3t%27@")
    for number, env in enumerate([{"PGPASSWORD": PASSWORD}, settings_env(uri=uri)], 1):
        mount = lake.mount(env=env)
        commit(mount.folder / "t", [{"id": number}])
        kept = [path for path in lake.mounter.home.rglob("*") if path.is_file()]
        texts = [mount.log(), mount.errors(), Path("/proc/mounts").read_text(), str(kept)]
        texts += [path.read_text(errors="replace") for path in kept]
        assert not [text for text in texts if "s3cr3t" in text]
    assert ids(lake) == [0, 1, 2]
    lake.source = uri
    assert "s3cr3t" not in (words := refusal(lake)) and "password" in words


def test_postgres_takes_names_as_text_and_outlives_its_connections(postgres_lake):
    lake, name = postgres_lake, "t'); DROP TABLE iceberg_tables; -- $1 ?"
    table = lake.new_table(name)
    commit(table, [{"id": 1}])
    ending = "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = %s"
    lake.server.sql(ending, lake.database)
    lake.catalog.engine.dispose()
    commit(table, [{"id": 2}])
    assert ids(lake, name) == [1, 2]


def test_glue_is_asked_with_a_signature_the_catalog_id_and_the_version(glue_lake):
    from harness.rest_server import check_signature

    table_with_a_row(glue_lake)
    keys = settings_env(glue__access_key_id="own", glue__secret_access_key="other")
    env = {**keys, **settings_env(glue__id="123456789012")}
    with glue_lake.gate.recording() as requests:
        commit(glue_lake.mount(env=env).folder / "t", [{"id": 1}])
    for request in requests:
        request.command = request.method
        check_signature(request, "own", "other", "glue", REGION)
        assert json.loads(request.body)["CatalogId"] == "123456789012"
    (update,) = (json.loads(r.body) for r in requests if glue_operation(r) == "UpdateTable")
    assert update["VersionId"] and update["SkipArchive"]


def test_glue_keeps_what_others_have_set_and_hides_their_other_tables(glue_lake):
    lake, glue = glue_lake, glue_lake.catalog.glue
    table = table_with_a_row(lake)
    place = {"DatabaseName": lake.namespace}
    entry = glue.get_table(**place, Name="t")["Table"]
    entry["Parameters"]["team"] = "sales"
    entry["StorageDescriptor"]["Columns"][0]["Comment"] = "the key"
    kept = {key: entry[key] for key in ("Name", "Parameters", "StorageDescriptor", "TableType")}
    glue.update_table(**place, TableInput={**kept, "Description": "orders"})
    act(table, {"action": "add-column", "name": "tags", "type": "decimal(9,2)"})
    entry = glue.get_table(**place, Name="t")["Table"]
    assert (entry["Description"], entry["Parameters"]["team"]) == ("orders", "sales")
    columns = [(c["Type"], c.get("Comment")) for c in entry["StorageDescriptor"]["Columns"]]
    assert columns == [("bigint", "the key"), ("decimal(9,2)", None)]

    glue.delete_table(**place, Name="t")
    glue.create_table(**place, TableInput={"Name": "plain", "TableType": "EXTERNAL_TABLE"})
    folder = lake.mount().folder
    assert os.listdir(folder) == []
    with pytest.raises(OSError, match="not empty"):
        folder.rmdir()
    (folder / "plain").mkdir()
    with pytest.raises(FileExistsError, match="not Iceberg's"):
        commit(folder / "plain", [{"id": 1}])


def is_update(request):
    return glue_operation(request) == "UpdateTable"


def test_glue_throttling_is_waited_out_and_a_repeated_update_commits_once(glue_lake):
    gate, table = glue_lake.gate, table_with_a_row(glue_lake)
    until = time.monotonic() + 1.5

    def throttle(request):
        return (
            glue_error("ThrottlingException") if time.monotonic() < until else gate.serve(request)
        )

    rule = gate.inject(throttle, is_update, times=math.inf)
    commit(table, [{"id": 1}])
    assert rule.fired > 2
    gate.inject(lambda request: gate.serve(request) and gate.serve(request), is_update)
    commit(table, [{"id": 2}])
    late = glue_error("OperationTimeoutException")
    gate.inject(lambda request: gate.serve(request) and late, is_update)
    commit(table, [{"id": 3}])
    assert ids(glue_lake) == [0, 1, 2, 3]


def test_wrong_glue_settings_fail_the_mount_and_show_no_secret(glue_lake):
    assert "AWS_REGION" in refusal(glue_lake, AWS_REGION=None, AWS_DEFAULT_REGION=None)
    assert "credentials" in refusal(glue_lake, AWS_ACCESS_KEY_ID=None, AWS_SECRET_ACCESS_KEY=None)
    assert "glue.endpoint" in refusal(glue_lake, **settings_env(glue__endpoint="ftp://x"))
    echo = glue_error("InvalidSignatureException", f"{ACCESS_KEY} with {SECRET_KEY} is wrong")
    glue_lake.gate.inject(lambda _: echo)
    assert "InvalidSignature" in (words := refusal(glue_lake)) and SECRET_KEY not in words


def test_a_user_who_may_not_list_glues_databases_can_name_a_table(glue_lake):
    table_with_a_row(glue_lake)
    denial = glue_error("AccessDeniedException")
    glue_lake.gate.inject(lambda _: denial, lambda r: glue_operation(r) == "GetDatabases", times=9)
    assert rows(glue_lake.mount().folder / "t") == [{"id": 0}]


def hive_locks(lake):
    from hive_metastore.ttypes import ShowLocksRequest

    with lake.catalog._client as client:
        return client.show_locks(ShowLocksRequest(dbname=lake.namespace)).locks


def commit_in_background(table, number):
    def run():
        with contextlib.suppress(OSError):
            commit(table, [{"id": number}])

    (thread := threading.Thread(target=run)).start()
    return thread


def test_a_live_daemon_keeps_its_hive_lock_and_a_crashed_one_loses_it(hive_lake):
    lake, env = hive_lake, settings_env(hive__lock_stale_seconds=2)
    rival = table_with_a_row(lake, env=env)
    with Relay(lake.port) as relay:
        lake.reroute(relay.port)
        mount = lake.mount(env=env)
        relay.inject("stall", holding=b"alter_table")
        doomed = commit_in_background(mount.folder / "t", 1)
        wait_until(lambda: relay.fired, "the change under the lock")
        (held,) = hive_locks(lake)
        waiting = commit_in_background(rival, 2)

        def beaten_for_long():
            (lock,) = (lock for lock in hive_locks(lake) if lock.lockid == held.lockid)
            return lock.lastheartbeat > held.lastheartbeat + 3000

        wait_until(beaten_for_long, "heartbeats")
        assert waiting.is_alive()
        mount.kill()
        doomed.join()
        waiting.join()
    assert ids(lake) == [0, 2]
    assert hive_locks(lake) == []


def test_a_commit_waits_for_another_engines_hive_lock(hive_lake):
    from hive_metastore.ttypes import UnlockRequest

    lake = hive_lake
    table = table_with_a_row(lake, env=settings_env(hive__lock_stale_seconds=1))
    with lake.catalog._client as client:
        lock = client.lock(lake.catalog._create_lock_request(lake.namespace, "t"))
    waiting = commit_in_background(table, 1)
    waiting.join(2)
    assert ids(lake) == [0]
    with lake.catalog._client as client:
        client.unlock(UnlockRequest(lockid=lock.lockid))
    waiting.join()
    assert ids(lake) == [0, 1]


def test_wrong_hive_settings_fail_the_mount(hive_lake):
    assert "Kerberos" in refusal(hive_lake, **settings_env(hive__kerberos_authentication="true"))
    assert "stale-seconds" in refusal(hive_lake, **settings_env(hive__lock_stale_seconds="x"))
    hive_lake.source += "/path"
    assert "thrift://host:port" in refusal(hive_lake)


def test_the_manuals_set_up_works(metastore_lake, mount, monkeypatch):
    lake = metastore_lake
    script = shell_blocks("docs/metastores.md", "bash")[KINDS.index(lake.kind)]
    script = re.sub(r"(postgresql|thrift)://\S+", lake.source.replace("test@", "guarded@"), script)
    script = script.replace("s3://example", str(mount.home)).replace("eu-west-1", REGION)
    monkeypatch.setenv("DATABASE_PASSWORD", PASSWORD)
    monkeypatch.setenv("AWS_ENDPOINT_URL_GLUE", f"http://127.0.0.1:{lake.port}")
    run_script(script, mount)
    assert lake.catalog.load_table("sales.orders").scan().to_arrow().to_pylist() == [{"id": 1}]
