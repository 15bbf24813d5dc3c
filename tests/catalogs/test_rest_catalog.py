"""The REST client, against our own server in each of its guises."""

import errno
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.catalogs import RestLake, settings_env
from harness.machine import ACCESS_KEY, REGION, SECRET_KEY, free_port, wait_until
from harness.mounts import MountError, act, commit, head, results, rows, shell, snapshot_ids
from harness.servers import s3_properties

SECRET = "s3cr3t/+&="
NO_AWS_KEYS = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}


@pytest.fixture
def make_lake(mount, rest_server, tmp_path):
    return lambda **options: RestLake(mount, rest_server, tmp_path / "lake", **options)


def table_with_a_row(lake, *options, env=None):
    table = lake.mount(*options, env=env).folder / "t"
    table.mkdir()
    commit(table, [{"id": 1}])
    return table


def ids(lake, name="t"):
    return sorted(lake.pyiceberg(name).scan().to_arrow()["id"].to_pylist())


def assert_keeps_secrets(mount, *secrets):
    texts = [mount.log(), mount.errors(), (mount / ".bergfs/metrics").read_text()]
    texts += [Path(f"/proc/{mount.pid}/cmdline").read_text(), Path("/proc/mounts").read_text()]
    for name in ("metadata.json", "properties.json", "log", "commit/results"):
        texts.append((mount.folder / "t" / name).read_text())
    assert not [secret for secret in secrets for text in texts if secret in text]


@pytest.mark.parametrize(
    "options",
    [
        {"exclusive_names": True, "prefix": "a/b%7Cc", "separator": "."},
        {"nested": False, "advertise": False},
        {"staging": "refused", "exclusive_names": True},
        {"staging": "ignored"},
        {"staging": "kept", "places": "by uuid"},
    ],
    ids=lambda options: "-".join(map(str, next(iter(options.items())))),
)
def test_a_new_folder_becomes_a_table(make_lake, options):
    lake = make_lake(**options)
    folder = lake.mount(env=settings_env(warehouse=lake.path)).folder
    shell("mkdir t gone; echo '{\"id\": 1}' > t/commit/append; echo 2 > t/commit/append", folder)
    (folder / "p").mkdir()
    columns = [{"name": "id", "type": "long"}, {"name": "at", "type": "date"}]
    act(folder / "p", {"action": "create", "columns": columns, "partition-by": ["month(at)"]})
    assert os.listdir(folder) == ["gone", "p", "t"]
    (folder / "gone").rmdir()
    assert ids(lake) == [1, 2]
    assert snapshot_ids(folder / "t") == [1, 2]
    assert [schema.column_names for schema in lake.pyiceberg().schemas().values()] == [["id"]]
    assert str(lake.pyiceberg("p").spec().fields[0].transform) == "month"
    assert lake.catalog.list_namespaces("ns") == []


@pytest.mark.parametrize("places", ["by name", "by uuid"])
@pytest.mark.parametrize("staging", ["refused", "kept"])
def test_a_first_snapshot_has_the_ids_and_the_place_that_the_server_gives(
    make_lake, staging, places
):
    lake = make_lake(staging=staging, places=places)
    table = lake.new_table()
    with pytest.raises(OSError):
        commit(table, '{"id": 1}\n{"id"')
    assert lake.catalog.list_tables("ns") == []
    columns = [{"name": "region", "type": "string"}, {"name": "id", "type": "int"}]
    create = {"action": "create", "columns": columns, "partition-by": ["region"]}
    first = [{"region": "eu", "id": 1}]
    act(table, create, {"action": "append", "rows": first})
    loaded = lake.pyiceberg()
    snapshot = loaded.current_snapshot()
    assert snapshot.schema_id == loaded.schema().schema_id
    assert [m.partition_spec_id for m in snapshot.manifests(loaded.io)] == [loaded.spec().spec_id]
    assert "bergfs.bare" not in loaded.properties
    with pytest.raises(FileExistsError):
        act(table, create)

    commit(table, [{"region": "us", "id": 2}])
    commit(table, "1\n", "rollback")
    assert rows(table) == lake.pyiceberg().scan().to_arrow().to_pylist() == first
    (stored,) = (file.file.file_path for file in lake.pyiceberg().scan().plan_files())
    assert stored.startswith(loaded.location())
    wait_until(lambda: not list(lake.mounter.home.rglob("*.parquet")), "the scratch files to go")


@pytest.mark.parametrize("properties", [{}, {"nessie.commit.id": "2e1cfa82"}], ids=len)
def test_ids_stay_taken_where_only_the_head_is_shown(make_lake, properties):
    lake = make_lake(head_only=properties)
    table = table_with_a_row(lake)
    for number in 2, 3, 4:
        commit(table, [{"id": number}], f"once/day{number}")
    if properties:
        lake.pyiceberg().append(pytest.importorskip("pyarrow").table({"id": [5]}))
    before, table = ids(lake), lake.mount().folder / "t"
    for number in 2, 3, 4:
        commit(table, [{"id": number}], f"once/day{number}")
        assert results(table)[-1]["status"] == "duplicate"
    assert ids(lake) == before


def test_throttling_is_waited_out_within_the_commit_timeout(rest_lake):
    table = table_with_a_row(rest_lake)
    rest_lake.inject("commit", status=429, times=7, headers={"Retry-After": "0"})
    rest_lake.inject("commit", status=429, headers={"Retry-After": "1"})
    began = time.monotonic()
    commit(table, [{"id": 2}])
    assert time.monotonic() - began >= 1
    rest_lake.inject("commit", status=429, headers={"Retry-After": "3600"})
    with pytest.raises(OSError, match="HTTP 429"):
        commit(table, [{"id": 3}])
    assert ids(rest_lake) == [1, 2]


def test_a_listed_table_that_is_a_bad_request_shows_the_servers_words(rest_lake):
    table_with_a_row(rest_lake)
    refusal = {"error": {"message": "metadata.json is too large"}}
    for route in "table_exists", "load_table":
        rest_lake.inject(route, status=400, times=99, body=refusal)
    mount = rest_lake.mount()
    with pytest.raises(OSError) as error:
        rows(mount.folder / "t")
    assert error.value.errno == errno.EIO and "too large" in mount.errors()
    assert not (mount.folder / "u").exists()


def test_a_table_whose_scans_the_server_must_plan_is_refused(make_lake):
    lake = make_lake(table_config={"scan-planning-mode": "server"})
    table_with_a_row(lake)
    mount = lake.mount()
    with pytest.raises(OSError) as error:
        rows(mount.folder / "t")
    assert error.value.errno == errno.ENOTSUP and "scan-planning-mode" in mount.errors()


def test_listings_are_paged(make_lake):
    lake = make_lake(page_size=2)
    table = table_with_a_row(lake)
    lake.control("copy", namespace=["ns"], table="t", names=["u", "a/b?", ".."])
    for name in "xyz":
        lake.catalog.create_namespace(("ns", name))
    assert sorted(os.listdir(table.parent)) == ["%2E%2E", "a%2Fb?", "t", "u", "x", "y", "z"]
    assert head(table.parent / "a%2Fb?") == head(table.parent / "%2E%2E") == 1

    lake.inject("list_tables", apply=1)
    lake.inject("list_tables", status=404)
    with pytest.raises(OSError):
        os.listdir(lake.mount().folder)


def test_an_unchanged_table_is_not_read_again(rest_lake):
    table_with_a_row(rest_lake)
    mount = rest_lake.mount("refresh=0")
    for _ in range(3):
        assert head(mount.folder / "t") == 1
    assert mount.metric("metadata_reads") == 1
    assert mount.metric("catalog_requests", "load-table") >= 3


def test_a_failed_load_is_not_kept_for_the_whole_refresh_time(rest_lake):
    table_with_a_row(rest_lake)
    mount = rest_lake.mount("refresh=3600")
    rest_lake.inject("load_table", status=500, times=2)
    with pytest.raises(OSError):
        head(mount.folder / "t")
    assert "HTTP 500" in mount.errors()
    wait_until(lambda: os.access(mount.folder / "t/log", os.R_OK), "the table")


def test_a_bearer_token_goes_only_to_its_own_uri(make_lake, mount):
    lake = make_lake(
        token=SECRET, warehouse="w 1", client_settings={"token": SECRET, "warehouse": "w 1"}
    )
    settings = mount.home / ".pyiceberg.yaml"
    entry = "catalog:\n  Prod:\n    uri: {}\n    token: '{}'\n    warehouse: w 1\n"
    settings.write_text(entry.format(f"http://127.0.0.1:{free_port()}", SECRET))
    with pytest.raises(MountError, match="no token or credential is set for this URI"):
        lake.mount()
    settings.write_text(entry.format(lake.source + "/", SECRET))
    opened = lake.mount()
    (opened.folder / "t").mkdir()
    commit(opened.folder / "t", [{"id": 1}])
    assert_keeps_secrets(opened, SECRET)

    with pytest.raises(MountError, match="token or credential is wrong") as error:
        lake.mount(env=settings_env("prod", token="wrong-token"))
    assert "wrong-token" not in str(error.value)
    with pytest.raises(MountError, match="or the warehouse may be wrong"):
        lake.mount(env=settings_env("prod", warehouse="other"))
    settings.write_text(f"catalog:\n  prod:\n    token: '{SECRET}\n")
    with pytest.raises(MountError, match=r"pyiceberg.yaml: line \d") as error:
        lake.mount()
    assert SECRET not in str(error.value)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("section", [False, True], ids=["credential", "auth-section"])
def test_oauth2_tokens_are_fetched_and_replaced(make_lake, section):
    lake = make_lake(client=f"me:{SECRET}", client_settings={"credential": f"me:{SECRET}"})

    def env(secret):
        if not section:
            return settings_env(credential=f"me:{secret}")
        return settings_env(
            auth__type="oauth2",
            auth__oauth2__client_id="me",
            auth__oauth2__client_secret=secret,
            auth__oauth2__token_url=f"{lake.source}/v1/oauth/tokens",
        )

    with pytest.raises(MountError, match="no token for the client credentials") as error:
        lake.mount(env=env("wrong-secret"))
    assert "wrong-secret" not in str(error.value)

    mount = lake.mount("refresh=3600", env=env(SECRET))
    (mount.folder / "t").mkdir()
    commit(mount.folder / "t", [{"id": 1}])
    assert mount.metric("catalog_requests", "token") == 1
    lake.control("revoke")
    commit(mount.folder / "t", [{"id": 2}])
    assert mount.metric("catalog_requests", "token") == 2
    assert snapshot_ids(mount.folder / "t") == [1, 2]
    assert_keeps_secrets(mount, SECRET, "issued-")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_token_is_replaced_before_it_expires(make_lake):
    lake = make_lake(client="me:x1", token_seconds=1, client_settings={"credential": "me:x1"})
    mount = lake.mount(env=settings_env(credential="me:x1"))

    def renewed():
        assert os.listdir(mount.folder) == []
        return mount.metric("catalog_requests", "token") > 1

    wait_until(renewed, "a second token")


@pytest.mark.parametrize("advertise", [True, False], ids=["credentials-endpoint", "load"])
def test_vended_credentials_are_used_and_renewed(make_lake, minio, advertise):
    keys = s3_properties(minio.endpoint)
    location = f"s3://{minio.new_bucket()}"
    lake = make_lake(location=location, io=keys, vend=keys, vend_seconds=1, advertise=advertise)
    mount = lake.mount(env=NO_AWS_KEYS)
    table = mount.folder / "t"
    table.mkdir()

    def renewed():
        commit(table, [{"id": 1}])
        return mount.metric("catalog_requests", "credentials")

    wait_until(renewed, "new credentials")
    assert ("credentials" in lake.requests()) == advertise
    assert rows(lake.mount(env=NO_AWS_KEYS).folder / "t") == [{"id": 1}] * head(table)
    assert_keeps_secrets(mount, SECRET_KEY)


def test_requests_are_signed_as_botocore_signs_them(make_lake):
    signing = {"rest.sigv4-enabled": "true", "rest.signing-name": "glue"}
    lake = make_lake(signed=[ACCESS_KEY, SECRET_KEY, "glue", REGION], client_settings=signing)
    env = settings_env(rest__sigv4_enabled="true", rest__signing_name="glue")
    table = table_with_a_row(lake, env=env)
    (table.parent / "a b/c").mkdir(parents=True)
    assert os.listdir(table.parent / "a b") == ["c"]
    assert rows(table) == [{"id": 1}]
    with pytest.raises(MountError, match="signature"):
        lake.mount(env={**env, "AWS_SECRET_ACCESS_KEY": "wrong"})


def test_a_wrong_url_says_what_is_wrong(rest_lake, mount):
    host = rest_lake.source.removeprefix("http://")
    for source, words in (
        (f"http://127.0.0.1:{free_port()}", "did not answer"),
        (f"{rest_lake.source}/api", "the URL .*/api may be wrong"),
        (f"http://me:hunter2@{host}", "holds a user name or a password"),
        (f"http://me:hunter2/x@{host}", "holds a user name or a password"),
        (f"{rest_lake.source}?token=hunter2", "takes no query"),
    ):
        with pytest.raises(MountError, match=words) as error:
            mount(source)
        assert "hunter2" not in str(error.value)
    rest_lake.inject("config", status=200, body={"defaults": {"prefix": "other"}})
    with pytest.raises(MountError, match="prefix or the warehouse"):
        rest_lake.mount()


def test_each_commit_lands_once_whatever_the_answer(rest_lake):
    table = table_with_a_row(rest_lake)
    faults = [
        {"status": 503},
        {"status": 500, "apply": 1},
        {"status": 0},
        {"status": 0, "apply": 1},
        {"status": 429, "times": 2},
        {"status": 409},
        {"apply": 2},
        {"status": 200, "apply": 1, "body": "not a table"},
    ]
    for number, fault in enumerate(faults, 2):
        rest_lake.inject("commit", **fault)
        commit(table, [{"id": number}])
        assert results(table)[-1]["snapshot-id"] == number, fault
    assert ids(rest_lake) == list(range(1, len(faults) + 2))


def test_a_conflict_with_our_own_commit_that_cannot_be_checked_deletes_nothing(rest_lake):
    table = table_with_a_row(rest_lake, "refresh=3600")
    rest_lake.inject("commit", apply=2)
    rest_lake.inject("load_table", status=500, times=2)
    commit(table, [{"id": 2}])
    assert ids(rest_lake) == [1, 2]


def test_expiry_removes_one_snapshot_with_each_update(rest_lake):
    table = table_with_a_row(rest_lake)
    for number in (2, 3):
        commit(table, [{"id": number}])
    act(table, {"action": "expire-snapshots", "older-than": "0s-ago", "retain-last": 1})
    assert snapshot_ids(table) == [3]
    assert ids(rest_lake) == [1, 2, 3]


def test_a_refusal_is_final_and_a_5xx_is_unknown(rest_lake):
    table = table_with_a_row(rest_lake, "commit_timeout=1")
    data = rest_lake.path / "ns/t/data"
    for status, code in ((400, errno.EIO), (403, errno.EACCES)):
        rest_lake.inject("commit", status=status)
        with pytest.raises(OSError, match="an injected fault") as error:
            commit(table, [{"id": 2}])
        assert error.value.errno == code
    assert len(list(data.iterdir())) == 1

    rest_lake.inject("commit", status=502, times=10_000)
    with pytest.raises(OSError) as error:
        commit(table, [{"id": 2}])
    assert error.value.errno == errno.ETIMEDOUT
    assert results(table)[-1]["status"] == "unknown"
    assert len(list(data.iterdir())) == 2


def overtaken(lake, slow, fast):
    """Runs `fast` while the request of `slow` is held at the server."""
    before = lake.requests().count("commit")
    lake.inject("commit", hold=True, apply=1)
    with ThreadPoolExecutor() as pool:
        held = pool.submit(slow)
        wait_until(lambda: lake.requests().count("commit") > before, "the held request")
        try:
            fast()
        finally:
            lake.control("release")
        held.result()


def test_a_snapshot_id_that_a_new_branch_took_is_a_lost_race(rest_lake):
    table, rival = table_with_a_row(rest_lake), rest_lake.mount().folder / "t"

    def commit_to_a_new_branch():
        act(rival, {"action": "set-ref", "name": "audit", "type": "branch", "snapshot": 1})
        act(rival, {"action": "append", "rows": [{"id": 2}]}, branch="audit")

    overtaken(rest_lake, lambda: commit(table, [{"id": 3}]), commit_to_a_new_branch)
    assert (head(table), results(table)[-1]["attempts"]) == (3, 2)
    assert ids(rest_lake) == [1, 3]
    assert rows(table, "refs/audit") == [{"id": 1}, {"id": 2}]


def test_a_rollback_does_not_land_on_a_snapshot_that_expired_meanwhile(rest_lake):
    table, rival = table_with_a_row(rest_lake), rest_lake.mount().folder / "t"
    commit(table, [{"id": 2}], "overwrite")
    expire = {"action": "expire-snapshots", "older-than": "0s-ago", "retain-last": 1}
    with pytest.raises(OSError, match="there is no snapshot 1"):
        overtaken(rest_lake, lambda: commit(table, "1\n", "rollback"), lambda: act(rival, expire))
    assert ids(rest_lake) == [2]


def test_properties_set_meanwhile_are_kept(rest_lake):
    table = table_with_a_row(rest_lake)

    def set_owner():
        with rest_lake.pyiceberg().transaction() as transaction:
            transaction.set_properties(owner="ann")

    overtaken(rest_lake, lambda: commit(table, [{"id": 2}]), set_owner)
    assert json.loads((table / "properties.json").read_text())["owner"] == "ann"
    assert ids(rest_lake) == [1, 2]
