"""What AWS and its like demand and MinIO does not, played by a proxy in front of MinIO."""

import base64
import errno
import hashlib
import json
import math
import subprocess
import time

import pytest

from harness.buckets import is_data, large_parquet, table_of
from harness.catalogs import RestLake, settings_env, sql_catalog
from harness.machine import ACCESS_KEY, REGION, SECRET_KEY, wait_until
from harness.mounts import MountError, commit, results, rows, shell
from harness.proxy import Proxy, s3_error
from harness.servers import Minio, s3_properties

ROW = [{"id": 1}]
NO_KEYS = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}
KEYS = f"aws_access_key_id = {ACCESS_KEY}\naws_secret_access_key = {SECRET_KEY}\n"


def test_a_bucket_with_object_lock_gets_its_checksums_and_equal_parts(proxy, proxied_lake):
    sizes = {}

    def demand_checksum(request):
        sizes[request.query.get("partNumber")] = len(request.body)
        digest = base64.b64encode(hashlib.md5(request.body).digest()).decode()
        return None if request.headers["Content-MD5"] == digest else s3_error(400, "InvalidRequest")

    proxy.inject(demand_checksum, lambda request: request.method == "PUT", times=math.inf)
    proxied_lake.env["BERGFS_S3_PART_BYTES"] = 5 << 20
    table_of(proxied_lake, large_parquet(11))
    assert sizes["1"] == sizes["2"] == 5 << 20 > sizes["3"]


class EncryptingMinio(Minio):
    env = {**Minio.env, "MINIO_KMS_SECRET_KEY": f"k1:{base64.b64encode(bytes(32)).decode()}"}


@pytest.fixture(scope="module")
def encrypting(tmp_path_factory):
    with EncryptingMinio(tmp_path_factory.mktemp("kms")) as server:
        yield server


def mount_catalog(mount, tmp_path, **settings):
    sql_catalog(tmp_path / "catalog.db").create_namespace_if_not_exists("ns")
    return mount(f"sqlite:{tmp_path}/catalog.db", env=settings_env(**settings)) / "ns"


@pytest.mark.parametrize(
    ("settings", "algorithm"),
    [
        ({"s3__sse__type": "s3"}, "AES256"),
        ({"s3__sse__type": "kms", "s3__sse__key": "k1"}, "aws:kms"),
        ({"s3__server_side_encryption": "aws:kms", "s3__sse_kms_key_id": "k1"}, "aws:kms"),
    ],
)
def test_every_object_is_encrypted_as_asked(encrypting, mount, tmp_path, settings, algorithm):
    bucket, large = encrypting.new_bucket(), large_parquet(6)
    with Proxy(encrypting.endpoint) as proxy:
        table = (
            mount_catalog(
                mount,
                tmp_path,
                warehouse=f"s3://{bucket}",
                s3__endpoint=f"http://localhost:{proxy.port}",
                s3__path_style_access="false",
                s3__acl="private",
                s3__requester_pays="true",
                s3__multipart__part_size_bytes=5 << 20,
                s3__write__tags__team="a b",
                **settings,
            )
            / "t"
        )
        table.mkdir()
        commit(table, large)
        assert next((table / "current/data").iterdir()).read_bytes() == large
    for entry in encrypting.client.list_objects_v2(Bucket=bucket)["Contents"]:
        found = encrypting.client.head_object(Bucket=bucket, Key=entry["Key"])
        assert found["ServerSideEncryption"] == algorithm
        assert found.get("SSEKMSKeyId", "").endswith("k1") == (algorithm == "aws:kms")
        tags = encrypting.client.get_object_tagging(Bucket=bucket, Key=entry["Key"])
        assert tags["TagSet"] == [{"Key": "team", "Value": "a b"}]
    for request in proxy.log:
        begins = "uploads" in request.query or (request.method == "PUT" and not request.query)
        assert request.headers["x-amz-acl"] == ("private" if begins else None)
        assert request.headers["x-amz-request-payer"] == "requester"
        assert request.headers["Host"] == f"{bucket}.localhost:{proxy.port}"


def test_a_security_setting_that_is_not_honoured_fails_the_mount(mount, tmp_path):
    for settings, words in [
        ({"s3__sse__type": "custom", "s3__sse__key": "hunter2"}, "s3.sse.type=custom"),
        ({"s3__sse__key": "hunter2"}, "s3.sse.key names a key"),
        ({"s3__sse__type": "s3", "s3__server_side_encryption": "aws:kms"}, "disagree"),
        ({"s3__acl": "mine"}, "s3.acl=mine"),
        ({"s3__access_grants__enabled": "true"}, "s3.access-grants.enabled"),
        ({"gcs__encryption_key": "hunter2"}, "gcs.encryption-key"),
        ({"adls__credential": "hunter2"}, "adls.credential"),
    ]:
        with pytest.raises(MountError, match=words) as failure:
            mount_catalog(mount, tmp_path, warehouse="s3://b", **settings)
        assert "hunter2" not in str(failure.value)


def test_throttling_is_waited_out(proxy, proxied_lake):
    table_of(proxied_lake, ROW)
    table = proxied_lake.mount().folder / "t"
    asked = []

    def slow_down(request):
        asked.append(time.monotonic())
        status, _, body = s3_error(503, "SlowDown")
        return status, {"Retry-After": "1"} if len(asked) == 1 else {}, body

    proxy.inject(slow_down, is_data, times=2)
    assert rows(table) == ROW
    assert asked[1] - asked[0] >= 1
    rule = proxy.inject(lambda _: (429, {"Retry-After": "0"}, b""), is_data, times=3)
    commit(table, ROW)
    assert rule.fired == 3


@pytest.mark.full
def test_throttling_may_outlast_the_usual_attempts(proxy, proxied_lake):
    table = proxied_lake.new_table()
    rule = proxy.inject("503", is_data, times=12)
    commit(table, ROW)
    assert rule.fired == 12


def test_throttling_past_commit_timeout_fails_the_commit(proxy, proxied_lake):
    table = proxied_lake.new_table("t", "commit_timeout=30")
    rule = proxy.inject(lambda _: (503, {"Retry-After": "3600"}, b""), is_data, times=math.inf)
    with pytest.raises(OSError, match="unavailable") as failure:
        commit(table, ROW)
    assert (failure.value.errno, results(table)[-1]["status"]) == (errno.EIO, "failed")
    assert rule.fired <= 3


def test_a_long_transfer_that_is_cut_is_tried_again(proxy, proxied_lake):
    table_of(proxied_lake, ROW)
    rule = proxy.inject("trickle", lambda request: is_data(request) and request.method == "GET")
    table = proxied_lake.mount(env={"BERGFS_S3_REQUEST_TIMEOUT": 1}).folder / "t"
    assert rows(table) == ROW
    assert rule.fired


@pytest.mark.parametrize("code", ["Throttling", "IDPCommunicationError"])
def test_sts_is_asked_again(s3_lake, tmp_path, code):
    keys = f"<AccessKeyId>{ACCESS_KEY}</AccessKeyId><SecretAccessKey>{SECRET_KEY}</SecretAccessKey>"
    result = "AssumeRoleWithWebIdentityResult"
    granted = f"<R><{result}><Credentials>{keys}</Credentials></{result}></R>"
    (tmp_path / "token").write_text("jwt")
    with Proxy() as sts:
        refused = f"<ErrorResponse><Error><Code>{code}</Code></Error></ErrorResponse>"
        sts.inject(lambda _: (400, {}, refused.encode()), times=3)
        sts.inject(lambda _: (200, {}, granted.encode()))
        env = {"AWS_WEB_IDENTITY_TOKEN_FILE": tmp_path / "token", "AWS_ROLE_ARN": "role"}
        s3_lake.mount(env={**NO_KEYS, **env, "AWS_ENDPOINT_URL_STS": sts.endpoint})
        assert len(sts.log) == 4


@pytest.mark.parametrize(
    "text",
    [
        KEYS + "region = eu-west-1\n",
        KEYS.replace("aws_access_key_id ", "AWS_ACCESS_KEY_ID"),
        KEYS.replace(" =", ":"),
    ],
)
def test_profiles_that_the_aws_tools_take(proxy, s3_lake, tmp_path, text):
    redirect = (301, {"x-amz-bucket-region": REGION}, s3_error(301, "PermanentRedirect")[2])
    elsewhere = lambda r: f"/{REGION}/" not in r.headers["Authorization"]  # noqa: E731
    proxy.inject(lambda _: redirect, elsewhere, times=math.inf)
    (tmp_path / "config").write_text(
        f"[default]\n{text}services = here\nendpoint_url = http://127.0.0.1:9\n"
        f"[services here]\ns3 =\n  endpoint_url = {proxy.endpoint}\n"
    )
    unset = dict.fromkeys(["AWS_ENDPOINT_URL", "AWS_REGION", "AWS_DEFAULT_REGION"])
    s3_lake.env = {**NO_KEYS, **unset, "AWS_CONFIG_FILE": tmp_path / "config"}
    table_of(s3_lake, ROW)
    assert any(map(elsewhere, proxy.log)) == ("eu-west-1" in text)


RESOLVER = r"""
#include <dlfcn.h>
#include <fcntl.h>
#include <netdb.h>
#include <unistd.h>
int getaddrinfo(const char *name, const char *port, const struct addrinfo *hints,
                struct addrinfo **found)
{
    while (access(FOLDER "/hang", F_OK) == 0) {
        close(creat(FOLDER "/hangs", 0600));
        usleep(10000);
    }
    typeof(getaddrinfo) *real = dlsym(RTLD_NEXT, "getaddrinfo");
    return real("127.0.0.1", port, hints, found);
}
"""


def test_a_resolver_that_hangs_holds_nobody(proxy, s3_lake, tmp_path):
    (tmp_path / "resolver.c").write_text(RESOLVER)
    shell(f"cc -D_GNU_SOURCE '-DFOLDER=\"{tmp_path}\"' -shared -fPIC resolver.c -o r.so", tmp_path)
    s3_lake.env = {
        "LD_PRELOAD": tmp_path / "r.so",
        "ASAN_OPTIONS": "verify_asan_link_order=0",
        "AWS_ENDPOINT_URL": f"http://store.test:{proxy.port}",
        "BERGFS_S3_REQUEST_TIMEOUT": 600,
    }
    folder = s3_lake.mount(env={"BERGFS_S3_CONNECT_TIMEOUT": 600}).folder
    (tmp_path / "hang").touch()
    proxy.inject("stall", times=math.inf)
    readers = [subprocess.Popen(["stat", folder / f"t{number}"]) for number in range(4)]
    try:
        wait_until((tmp_path / "hangs").exists, "the resolver")
        for reader in readers:
            reader.kill()
        for reader in readers:
            reader.wait(60)
        with pytest.raises(MountError, match="cannot connect to the URL .* within 0.1 s"):
            s3_lake.mount(env={"BERGFS_S3_CONNECT_TIMEOUT": 0.1})
    finally:
        (tmp_path / "hang").unlink()
        proxy.clear()


def sign_remotely(request):
    """Follows the OpenAPI document of Iceberg's S3 signer; botocore signs."""
    from botocore.auth import S3SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    class Signer(S3SigV4Auth):
        def payload(self, request):
            return "UNSIGNED-PAYLOAD"

    if request.headers["Authorization"] != "Bearer open":
        return 401, {}, b"{}"
    asked = json.loads(request.body)
    headers = {name: ",".join(values) for name, values in asked["headers"].items()}
    headers.pop("Range", None)
    signed = AWSRequest(asked["method"], asked["uri"], headers)
    Signer(Credentials(ACCESS_KEY, SECRET_KEY), "s3", asked["region"]).add_auth(signed)
    reply = {"uri": signed.url, "headers": {k: [v] for k, v in signed.headers.items()}}
    return 200, {"Cache-Control": "no-cache"}, json.dumps(reply).encode()


@pytest.mark.parametrize(
    ("settings", "path"),
    [
        ({"s3.remote-signing-enabled": "true"}, "/v1/aws/s3/sign"),
        ({"s3.signer": "S3V4RestSigner", "s3.signer.endpoint": "v1/t/sign"}, "/v1/t/sign"),
    ],
)
def test_a_rest_catalog_signs_the_requests(minio, rest_server, mount, tmp_path, settings, path):
    keys, large = s3_properties(minio.endpoint), large_parquet(9)
    with Proxy() as signer:
        signer.inject(lambda _: (503, {}, b"{}"))
        signer.inject(sign_remotely, lambda r: (r.method, r.path) == ("POST", path), times=math.inf)
        vend = {"s3.endpoint": minio.endpoint, "s3.signer.uri": f"{signer.endpoint}/", **settings}
        location = f"s3://{minio.new_bucket()}"
        lake = RestLake(mount, rest_server, tmp_path, location=location, io=keys, vend=vend)
        lake.env = {**NO_KEYS, **settings_env(token="open")}
        table_of(lake, large)
        daemon = lake.mount("cache_size=0")
        (file,) = (daemon.folder / "t/current/data").iterdir()
        assert file.read_bytes() == large

        for status, code in (403, errno.EACCES), (404, errno.EIO):
            signer.clear()
            signer.inject(lambda _, status=status: (status, {}, b"{}"), times=math.inf)
            with pytest.raises(OSError, match="refused sign") as failure:
                commit(daemon.folder / "t", [{"n": 1}])
            assert failure.value.errno == code
