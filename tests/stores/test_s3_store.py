"""Tables on MinIO: racing mounts, which requests are sent, and what a wrong setting is told."""

import errno
import math
import signal
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.buckets import is_data, table_of
from harness.machine import ACCESS_KEY, SECRET_KEY, free_port, need_program, scale, wait_until
from harness.mounts import MountError, act, commit, results, rows, shell, snapshot_ids
from harness.proxy import Proxy, s3_error
from harness.servers import Minio
from harness.values import pyiceberg_rows

ROW = [{"id": 1}]


def test_four_mounts_lose_and_double_nothing(s3_lake):
    each = scale(12, 100)
    table_of(s3_lake, [{"id": -1}])
    tables = [s3_lake.mount().folder / "t" for _ in range(4)]

    def write(index):
        for number in range(index * each, (index + 1) * each):
            commit(tables[index], [{"id": number}])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    table = s3_lake.mount().folder / "t"
    assert snapshot_ids(table) == list(range(1, 4 * each + 2))
    for seen in rows(table), pyiceberg_rows(s3_lake.pyiceberg()):
        assert sorted(row["id"] for row in seen) == list(range(-1, 4 * each))
    assert len(s3_lake.keys("t/data/")) == 4 * each + 1


def test_a_store_that_ignores_if_none_match_is_not_written(proxy, proxied_lake):
    table_of(proxied_lake, ROW)
    before = proxied_lake.keys()
    proxy.inject("unconditional", times=math.inf)
    table = proxied_lake.mount().folder / "t"
    with pytest.raises(OSError, match="does not honour If-None-Match") as failure:
        commit(table, ROW)
    assert failure.value.errno == errno.EROFS
    assert rows(table) == ROW
    assert proxied_lake.keys() == before


def test_opening_a_table_with_a_good_hint_lists_nothing(proxy, proxied_lake, mount):
    table_of(proxied_lake, ROW)
    with proxy.recording() as requests:
        daemon = mount(f"{proxied_lake.source}/t", env=proxied_lake.env)
        assert rows(daemon.path) == ROW
        commit(daemon.path, ROW)
    assert not [request for request in requests if request.kind == "LIST"]
    assert daemon.metric("requests", "s3") == len(requests)
    assert daemon.metric("errors", "s3") == 0


def test_listing_a_namespace_loads_no_table(proxy, proxied_lake, minio):
    names = [f"t {number:04}+é" for number in range(scale(1010, 2000))]

    def put_hint(name):
        key = f"lake/{name}/metadata/version-hint.text"
        minio.client.put_object(Bucket=proxied_lake.bucket, Key=key, Body=b"1")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(put_hint, names))
    daemon = proxied_lake.mount()
    with proxy.recording() as requests:
        listing = shell("ls -l", cwd=daemon.folder).stdout
    assert all(name in listing for name in names)
    assert not [r for r in requests if "lake/t " in r.path + r.query.get("prefix", "")]
    assert any("continuation-token" in request.query for request in requests)
    assert len(requests) < 20


def test_listing_a_snapshot_asks_nothing_per_data_file(proxy, proxied_lake):
    table = proxied_lake.new_table("t", "cache_size=0")
    columns = [{"name": "id", "type": "long"}]
    act(table, {"action": "create", "columns": columns, "partition-by": ["id"]})
    commit(table, [{"id": number} for number in range(30)])
    table = proxied_lake.mount().folder / "t"
    with proxy.recording() as requests:
        listing = shell("ls -lR current/", cwd=table).stdout
    assert listing.count(".parquet") == 60
    assert not [request for request in requests if is_data(request)]
    assert len(requests) < 30


def test_an_idle_mount_and_a_read_only_one_stay_quiet(proxy, proxied_lake):
    table = proxied_lake.new_table("t", "refresh=0.05")
    commit(table, ROW)
    assert rows(table) == ROW
    with proxy.recording() as requests:
        shell(f"sleep {scale(0.5, 12)}")
    assert requests == []
    with proxy.recording() as requests:
        daemon = proxied_lake.mount("ro")
        assert rows(daemon.folder / "t") == ROW
        daemon.unmount()
    assert {request.kind for request in requests} <= {"GET", "HEAD", "LIST"}


@pytest.mark.parametrize("script", ["exec cat current/rows.csv", "echo 2 > commit/append"])
def test_an_interrupt_ends_the_wait_for_a_stalled_store(proxy, proxied_lake, script):
    table_of(proxied_lake, ROW)
    table = proxied_lake.mount(env={"BERGFS_S3_REQUEST_TIMEOUT": 600}).folder / "t"
    rule = proxy.inject("stall", lambda r: is_data(r) and r.method != "DELETE", times=math.inf)
    with subprocess.Popen(["bash", "-c", script], cwd=table, stdout=subprocess.DEVNULL) as user:
        try:
            wait_until(lambda: rule.fired, "the request")
            user.send_signal(signal.SIGINT)
            assert user.wait(30) != 0
        finally:
            proxy.clear()
    assert rows(table) == ROW


def test_a_full_store_is_enospc(proxy, proxied_lake):
    table = proxied_lake.new_table()
    proxy.inject("full", lambda request: request.method == "PUT", times=math.inf)
    with pytest.raises(OSError, match="the store is full") as failure:
        commit(table, ROW)
    assert failure.value.errno == errno.ENOSPC
    assert results(table)[-1]["status"] == "failed"


def test_a_wrong_setting_is_named(s3_lake, mount):
    with Proxy() as website:
        website.inject(lambda request: (404, {}, b"<html>Not here</html>"), times=math.inf)
        cases = [
            ({"AWS_ACCESS_KEY_ID": "stranger"}, "does not know the access key"),
            ({"AWS_SECRET_ACCESS_KEY": "hunter2"}, "the secret key is wrong"),
            ({"AWS_SECRET_ACCESS_KEY": None}, "no secret key"),
            ({"AWS_SESSION_TOKEN": "hunter2"}, "session token"),
            ({"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}, "without credentials"),
            ({"AWS_PROFILE": "absent"}, "profile absent"),
            ({"AWS_REGION": "a/b"}, "not the name of a region"),
            ({"AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}"}, "cannot connect to the URL"),
            ({"AWS_ENDPOINT_URL": website.endpoint}, "check the endpoint URL"),
            ({"AWS_ENDPOINT_URL": "127.0.0.1:9"}, "endpoint URL"),
            ({"AWS_ENDPOINT_URL": "http://me:hunter2@127.0.0.1:9"}, "endpoint URL"),
        ]
        for env, words in cases:
            with pytest.raises(MountError, match=words) as failure:
                s3_lake.mount(env=env)
            assert "hunter2" not in str(failure.value) and SECRET_KEY not in str(failure.value)
    with pytest.raises(MountError, match="s3://absent.*the bucket does not exist"):
        mount("s3://absent/lake", env=s3_lake.env)


class ParisMinio(Minio):
    env = {**Minio.env, "MINIO_SITE_REGION": "eu-west-3"}


def test_a_bucket_is_followed_to_its_own_region(mount, tmp_path):
    with ParisMinio(tmp_path) as minio:
        boto3 = pytest.importorskip("boto3")
        client = boto3.client("s3", endpoint_url=minio.endpoint, region_name="eu-west-3")
        client.create_bucket(Bucket="paris")
        env = {"AWS_ENDPOINT_URL": minio.endpoint}
        daemon = mount("s3://paris", env={**env, "AWS_REGION": None, "AWS_DEFAULT_REGION": None})
        (daemon / "t").mkdir()
        commit(daemon / "t", ROW)
        daemon.unmount()
        daemon = mount("s3://paris", env={**env, "AWS_REGION": "us-east-1"})
        commit(daemon / "t", ROW)
        assert rows(daemon / "t") == ROW + ROW
        daemon.unmount()


def test_the_bucket_may_be_in_the_host_name(proxy, proxied_lake, tmp_path):
    (tmp_path / "config").write_text("[default]\ns3 =\n  addressing_style = virtual\n")
    server = f"localhost:{proxy.port}"
    proxied_lake.env.update(
        AWS_CONFIG_FILE=tmp_path / "config", AWS_ENDPOINT_URL=f"http://{server}"
    )
    table_of(proxied_lake, ROW)
    assert rows(proxied_lake.mount().folder / "t") == ROW
    assert {request.headers["Host"] for request in proxy.log} == {f"{proxied_lake.bucket}.{server}"}


def test_tls_is_verified(s3_lake, minio, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    shell(
        f"{need_program('openssl')} req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
        f" -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout {key} -out {certificate}"
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with Proxy(minio.endpoint, tls=context) as secure:
        trusting = {"AWS_ENDPOINT_URL": secure.endpoint, "AWS_CA_BUNDLE": certificate}
        other_name = {"AWS_ENDPOINT_URL": f"https://localhost:{secure.port}"}
        for change in {"AWS_CA_BUNDLE": None}, other_name:
            with pytest.raises(MountError, match="TLS certificate"):
                s3_lake.mount(env={**trusting, **change})
        assert secure.log == []
        s3_lake.env = trusting
        table_of(s3_lake, ROW)
    assert pyiceberg_rows(s3_lake.pyiceberg()) == ROW


def test_a_redirect_is_not_followed(proxy, proxied_lake):
    with Proxy() as elsewhere:
        proxy.inject(lambda _: (307, {"Location": elsewhere.endpoint}, b""), times=math.inf)
        with pytest.raises(MountError, match="HTTP 307"):
            proxied_lake.mount()
        assert elsewhere.log == []


def test_no_secret_is_shown(proxy, proxied_lake, mount):
    daemon = proxied_lake.mount("cache_size=0")
    table = daemon.folder / "t"
    table.mkdir()
    commit(table, ROW)

    def echo_keys(request):
        status, headers, body = s3_error(400, "Odd")
        return status, headers, body.replace(b"injected", f"{ACCESS_KEY} {SECRET_KEY}".encode())

    proxy.inject(echo_keys, is_data, times=math.inf)
    for attempt in lambda: commit(table, ROW), lambda: rows(table):
        with pytest.raises(OSError):
            attempt()
    proxy.clear()
    assert "HTTP 400 Odd" in daemon.errors()
    places = f"{daemon.path} {mount.home} {daemon.log_path} /proc/{daemon.pid}/cmdline"
    assert "results" in shell(f"grep -rsl Odd {places}", check=False).stdout
    assert shell(f"grep -rsl -e {ACCESS_KEY} -e {SECRET_KEY} {places}", check=False).stdout == ""
