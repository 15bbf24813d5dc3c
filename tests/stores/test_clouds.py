"""Tables on GCS and Azure: races, large files, listings, and what a wrong setting is told."""

import errno
import math
import os
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from harness.buckets import large_parquet, table_of
from harness.catalogs import settings_env, sql_catalog
from harness.clouds import (
    ACCOUNT,
    ACCOUNT_KEY,
    AZURE_HOST,
    azure_error,
    connection_string,
    gcs_error,
)
from harness.machine import free_port, scale
from harness.mounts import MountError, act, commit, rows, shell, snapshot_ids
from harness.pages import run_script, shell_blocks
from harness.path_peer import append_with_pyiceberg, sorted_ids
from harness.proxy import Proxy
from harness.values import pyiceberg_rows

ROW = [{"id": 1}]


@pytest.fixture(params=["gcs", "azure"])
def cloud(request):
    return request.getfixturevalue(f"{request.param}_lake")


@pytest.fixture
def front(cloud):
    """A Proxy that the cloud's mounts go through."""
    with Proxy(cloud.endpoint) as proxy:
        cloud.env = cloud.env_for(proxy.endpoint)
        yield proxy


def is_data(request):
    return ".parquet" in request.target


def is_part(request):
    return "upload_id" in request.query or request.query.get("comp") == "block"


def data_bytes(table):
    (file,) = (table / "current/data").iterdir()
    return file.read_bytes()


def test_four_mounts_and_pyiceberg_lose_and_double_nothing(cloud):
    each = scale(3, 40)
    table_of(cloud, [{"id": -1}])
    tables = [cloud.mount().folder / "t" for _ in range(4)]

    def write(index):
        for number in range(index * each, (index + 1) * each):
            if index < 4:
                commit(tables[index], [{"id": number}])
            else:
                append_with_pyiceberg(cloud, [{"id": number}])

    cloud.pyiceberg()
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(write, range(5)))
    table = cloud.mount().folder / "t"
    assert len(snapshot_ids(table)) == 5 * each + 1
    theirs = sorted(row["id"] for row in pyiceberg_rows(cloud.pyiceberg()))
    assert sorted_ids(table) == theirs == list(range(-1, 5 * each))


def test_a_store_that_ignores_the_condition_is_not_written(cloud, front):
    table_of(cloud, ROW)
    before = cloud.keys()
    front.inject(cloud.drop_conditions, times=math.inf)
    with pytest.raises(OSError, match="does not honour") as failure:
        commit(cloud.mount().folder / "t", ROW)
    assert failure.value.errno == errno.EROFS
    assert cloud.keys() == before


def test_a_large_file_goes_up_in_parts_and_is_read_in_ranges_once(cloud, front):
    large = large_parquet(17)
    faults = [front.inject(fault, is_part) for fault in ("reset", cloud.fault("503"))]
    table_of(cloud, large)
    assert all(rule.fired for rule in faults)
    assert len([r for r in front.log if is_part(r) and r.status]) == 3
    first = cloud.mount()
    assert data_bytes(first.folder / "t") == large
    ranges = [r.headers["Range"] for r in front.log if r.method == "GET" and is_data(r)]
    assert len(set(ranges) - {None}) > 3
    assert first.metric("bytes", cloud.kind, "read") > len(large)
    assert first.metric("errors", cloud.kind) == 0
    first.unmount()
    with front.recording() as requests:
        assert data_bytes(cloud.mount().folder / "t") == large
    assert not [r for r in requests if is_data(r)]

    front.inject(cloud.fault("403"), is_part, nth=2, times=math.inf)
    with pytest.raises(PermissionError):
        commit(cloud.new_table("refused"), large)
    assert cloud.keys("refused/data/") == []


def test_gcs_may_keep_less_of_a_part_than_it_was_sent(gcs_lake):
    large, kept = large_parquet(9), 1 << 18

    def shorten(request):
        request.body = request.body[:kept]
        request.headers.replace_header("Content-Length", str(kept))
        request.headers.replace_header("Content-Range", f"bytes 0-{kept - 1}/*")

    with Proxy(gcs_lake.endpoint) as proxy:
        gcs_lake.env = gcs_lake.env_for(proxy.endpoint)
        proxy.inject(shorten, is_part)
        lost = proxy.inject("lost", lambda r: is_part(r) and "*" not in r.headers["Content-Range"])
        table_of(gcs_lake, large)
        assert lost.fired
        assert data_bytes(gcs_lake.mount().folder / "t") == large


def test_a_file_replaced_while_open_is_not_mixed(cloud):
    large = large_parquet(10)
    table_of(cloud, large)
    daemon = cloud.mount()
    (path,) = (daemon.folder / "t/current/data").iterdir()
    with path.open("rb") as file:
        cloud.put(f"lake/{cloud.keys('t/data/')[0]}", bytes(len(large)))
        with pytest.raises(OSError):
            os.pread(file.fileno(), 100, 7 << 20)
    assert "was replaced while it was being read" in daemon.errors()


def test_a_listing_follows_its_pages(cloud, front):
    names = [f"t {number}+é&%2F" for number in range(7)]
    for name in names:
        cloud.put(f"lake/{name}/metadata/version-hint.text", b"1")
        cloud.put(f"lake/{name}.txt", b"")  # the emulator of GCS counts only files

    def shrink_pages(request):
        request.target = request.target.replace("esults=1000", "esults=3")
        if cloud.kind == "azure":
            cloud.drop_conditions(request)

    shown = [name.replace("%", "%25") for name in names]
    front.inject(shrink_pages, lambda r: "esults=1000" in r.target, times=math.inf)
    assert sorted(os.listdir(cloud.mount().folder)) == [".bergfs", *shown]
    assert [r for r in front.log if {"pageToken", "marker"} & r.query.keys()]


def test_an_empty_folder_stays_until_it_is_removed(cloud):
    folder = cloud.mount().folder
    shell("mkdir -p a/b 'a/c d'; echo '{\"id\": 1}' > a/b/commit/append", folder)
    other = cloud.mount().folder
    assert sorted(os.listdir(other / "a")) == ["b", "c d"]
    (other / "a/c d").rmdir()
    assert os.listdir(cloud.mount().folder / "a") == ["b"]


def test_mkdir_does_not_replace_an_azure_file(azure_lake):
    azure_lake.put("lake/notes", b"keep")
    with pytest.raises(FileExistsError):
        (azure_lake.mount().folder / "notes").mkdir()
    assert azure_lake.container.download_blob("lake/notes").readall() == b"keep"


def test_each_spelling_of_an_azure_source_is_the_same_place(azure_lake, mount):
    container = azure_lake.bucket
    table = mount(f"az://{container}/lake", env=azure_lake.env) / "t"
    table.mkdir()
    commit(table, ROW)
    assert azure_lake.pyiceberg().location() == f"{azure_lake.source}/t"
    blob_host = AZURE_HOST.replace(".dfs.", ".blob.")
    for root in f"abfs://{container}@{AZURE_HOST}", f"wasbs://{container}@{blob_host}":
        assert rows(mount(f"{root}/lake/t", env=azure_lake.env).path) == ROW


def test_a_catalog_keeps_its_tables_there(cloud, mount, tmp_path):
    pa = pytest.importorskip("pyarrow")
    settings = {"warehouse": cloud.source, **cloud.properties}
    catalog = sql_catalog(tmp_path / "catalog.db", **settings)
    catalog.create_namespace("ns")
    theirs = catalog.create_table("ns.t", pa.schema([("id", pa.int64()), ("at", pa.string())]))
    theirs.update_spec().add_identity("at").commit()
    theirs.append(pa.Table.from_pylist([{"id": 1, "at": "a b/c=%"}]))
    names = {key.replace(".", "__").replace("-", "_"): value for key, value in settings.items()}
    table = mount(f"sqlite:{tmp_path}/catalog.db", env=settings_env(**names)) / "ns/t"
    commit(table, [{"id": 2, "at": "é+&"}])
    assert sorted_ids(table) == [1, 2]
    assert sorted(catalog.load_table("ns.t").scan().to_arrow()["id"].to_pylist()) == [1, 2]
    act(table, {"action": "delete", "where": "id = 1"})
    assert pyiceberg_rows(catalog.load_table("ns.t")) == [{"id": 2, "at": "é+&"}]


def assert_named(lake, cases):
    for env, words in cases:
        with pytest.raises(MountError, match=words) as failure:
            lake.mount(env=env)
        assert "hunter2" not in str(failure.value)


def test_a_wrong_place_is_named(cloud, mount):
    with Proxy() as website:
        website.inject(lambda request: (404, {}, b"<html>Not here</html>"), times=math.inf)
        cases = [
            (cloud.env_for(f"http://127.0.0.1:{free_port()}"), "cannot connect to the URL"),
            (cloud.env_for(website.endpoint), "check the endpoint URL"),
            (cloud.env_for("http://me:hunter2@127.0.0.1:9"), next(iter(cloud.env))),
            ({cloud.timeout_variable: "soon"}, cloud.timeout_variable),
        ]
        assert_named(cloud, cases)
    with pytest.raises(MountError, match="absent.*(bucket|container) does not exist"):
        mount(cloud.source.replace(cloud.bucket, "absent"), env=cloud.env)


def test_wrong_azure_credentials_are_named(azure_lake, mount):
    def given(secret):
        return {"AZURE_STORAGE_CONNECTION_STRING": connection_string(azure_lake.endpoint, secret)}

    stranger = connection_string(azure_lake.endpoint).replace(ACCOUNT, "other")
    expired = azure_lake.signature(hours=-1)
    cases = [
        (given("AccountKey=hunter2A"), "credentials from AZURE_STORAGE_CONNECTION_STRING"),
        (given("AccountKey=hunter2!"), "AZURE_STORAGE_CONNECTION_STRING is not base64"),
        (given(f"SharedAccessSignature={expired}"), "credentials from AZURE_STORAGE_CONN"),
        (given(""), "without credentials; set AZURE"),
        ({"AZURE_STORAGE_CONNECTION_STRING": "hunter2"}, "neither AccountName nor BlobEndpoint"),
        ({"AZURE_STORAGE_CONNECTION_STRING": stranger}, "is for another account than testaccount"),
        ({"AZURE_STORAGE_SAS_TOKEN": "hunter2"}, "AZURE_STORAGE_SAS_TOKEN is not a shared access"),
        ({**given(""), "AZURE_CLIENT_SECRET": "hunter2"}, "needs a valid AZURE_TENANT_ID"),
    ]
    assert_named(azure_lake, cases)
    with pytest.raises(MountError, match="names no account"):
        mount("az://container/lake")
    with pytest.raises(MountError, match="a.localhost is not a host of Azure's"):
        mount("abfss://container@a.localhost", env={"AZURE_STORAGE_SERVICE_ENDPOINT": None})


def test_no_secret_is_shown(cloud, front, mount):
    if cloud.kind == "gcs":
        secret, refuse = "hunter2", gcs_error
        env = {"BERGFS_GCS_ENDPOINT": front.endpoint, "GOOGLE_OAUTH_ACCESS_TOKEN": secret}
    else:
        env, refuse = {"AZURE_STORAGE_SAS_TOKEN": cloud.signature()}, azure_error
        secret = env["AZURE_STORAGE_SAS_TOKEN"].split("sig=")[1].split("&")[0]
    daemon = cloud.mount("cache_size=0", env=env)
    table = daemon.folder / "t"
    table.mkdir()
    commit(table, ROW)

    def echo(request):
        words = f"{request.target.split('&sig')[-1]} sig= {request.headers['Authorization']}"
        return refuse(400, "Odd", words.replace("&", " "))

    for fault in echo, "reset":
        front.inject(fault, is_data, times=math.inf)
        for attempt in lambda: commit(table, ROW), lambda: rows(table):
            with pytest.raises(OSError):
                attempt()
        front.clear()
    assert [r for r in front.log if secret in r.target + str(r.headers)]
    places = f"{daemon.path} {mount.home} {daemon.log_path} /proc/{daemon.pid}/cmdline"
    assert "results" in shell(f"grep -rsl Odd {places}", check=False).stdout
    words = " ".join(f"-e '{word}'" for word in (secret, quote(secret), ACCOUNT_KEY))
    assert shell(f"grep -rslF {words} {places}", check=False).stdout == ""


def test_the_manuals_set_up_works(cloud, mount, monkeypatch):
    script = shell_blocks("docs/clouds.md", "bash")[cloud.kind == "azure"]
    script = re.sub(r"\w+://\S+", cloud.source, script)
    monkeypatch.setenv("STORAGE_KEY", ACCOUNT_KEY)
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", cloud.endpoint)
    monkeypatch.setenv("AZURE_STORAGE_SERVICE_ENDPOINT", f"{cloud.endpoint}/{ACCOUNT}")
    run_script(script, mount)
    assert pyiceberg_rows(cloud.pyiceberg("orders")) == ROW
