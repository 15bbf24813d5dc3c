"""Large files on MinIO: uploads in parts, ranged reads, the cache, and never a wrong byte."""

import errno
import math
import os
import shutil

import pytest

from harness.buckets import is_data, large_parquet, table_of
from harness.mounts import act, commit, shell

CREATE = {"action": "create", "columns": [{"name": "n", "type": "long"}]}


def data_bytes(table):
    (file,) = (table / "current/data").iterdir()
    return file.read_bytes()


def adding(path):
    return {"action": "add-files", "files": [{"path": path}]}


@pytest.fixture(scope="module")
def large():
    return large_parquet(17)


def test_a_large_file_goes_up_in_parts_and_is_read_once(proxy, proxied_lake, large, mount):
    table_of(proxied_lake, large)
    assert {r.query["partNumber"] for r in proxy.log if "partNumber" in r.query} == {"1", "2", "3"}
    first = proxied_lake.mount()
    assert data_bytes(first.folder / "t") == large
    ranges = [r.headers["Range"] for r in proxy.log if r.method == "GET" and is_data(r)]
    assert len(set(ranges)) == len(ranges) == 6
    first.unmount()

    with proxy.recording() as requests:
        second = proxied_lake.mount()
        assert data_bytes(second.folder / "t") == large
    assert not [r for r in requests if r.path.endswith((".parquet", ".avro"))]
    assert second.metric("cache_hits") >= 6

    for piece in mount.home.glob("cache/**/objects/*"):
        with piece.open("r+b") as file:
            file.seek(piece.stat().st_size // 2)
            file.write(b"damage")
    assert data_bytes(proxied_lake.mount().folder / "t") == large


def completes(request):
    return request.method == "POST" and "uploadId" in request.query


@pytest.mark.faults
def test_an_upload_in_parts_survives_faults_or_leaves_nothing(proxy, proxied_lake, large, minio):
    table = proxied_lake.new_table()
    proxy.inject("403", lambda request: request.query.get("partNumber") == "2", times=math.inf)
    with pytest.raises(PermissionError):
        commit(table, large)
    assert "Uploads" not in minio.client.list_multipart_uploads(Bucket=proxied_lake.bucket)
    assert proxied_lake.keys("t/data/") == []

    proxy.clear()
    late_error = (200, {}, b"  <Error><Code>InternalError</Code></Error>")
    rules = [proxy.inject(f, lambda r: "partNumber" in r.query) for f in ("reset", "lost", "503")]
    rules += [proxy.inject(fault, completes) for fault in (lambda _: late_error, "lost")]
    commit(table, large)
    assert all(rule.fired for rule in rules)
    assert data_bytes(table) == large


def test_the_cache_keeps_its_size_and_is_not_needed(s3_lake, large, tmp_path):
    table_of(s3_lake, large)
    cache = tmp_path / "small"
    daemon = s3_lake.mount(f"cache_dir={cache}", "cache_size=10M")
    assert data_bytes(daemon.folder / "t") == large
    assert 0 < sum(piece.stat().st_size for piece in cache.glob("**/objects/*")) <= 10 << 20
    cache.rename(tmp_path / "gone")  # in one step, as blocks read ahead may still arrive
    assert len((daemon.folder / "t/current/sample.csv").read_text().splitlines()) == 101
    assert data_bytes(s3_lake.mount("cache_dir=/dev/null/cache").folder / "t") == large


def test_a_full_or_read_only_cache_disk_does_no_harm(small_disk, s3_lake, large):
    table_of(s3_lake, large)
    disk = small_disk("disk", "6m")
    full = s3_lake.mount(f"cache_dir={disk}")
    assert data_bytes(full.folder / "t") == large
    assert "No space left" in full.errors()
    full.unmount()
    shell(f"mount -o remount,ro {disk}")
    frozen = s3_lake.mount(f"cache_dir={disk}")
    assert data_bytes(frozen.folder / "t") == large
    assert frozen.metric("cache_hits") > 0


def test_no_read_gives_wrong_bytes(proxy, proxied_lake, large):
    table_of(proxied_lake, large)
    quick = {"BERGFS_S3_REQUEST_TIMEOUT": "1"}
    faults = ["503", "reset", "cut", "stall", "expired", "lost"]
    rules = [proxy.inject(fault, is_data, nth=1 + (i > 0)) for i, fault in enumerate(faults)]
    assert data_bytes(proxied_lake.mount("cache_size=0", env=quick).folder / "t") == large
    assert all(rule.fired for rule in rules)

    other_range = (206, {"Content-Range": f"bytes 0-99/{len(large)}"}, large[:100])
    for fault in "cut", lambda _: other_range, lambda _: (200, {}, large[:1000]):
        proxy.clear()
        proxy.inject(fault, is_data, nth=4, times=math.inf)
        daemon = proxied_lake.mount(env={"AWS_MAX_ATTEMPTS": 2})
        table = daemon.folder / "t"
        with pytest.raises(OSError) as failure:
            data_bytes(table)
        assert failure.value.errno == errno.EIO
        proxy.clear()
        assert data_bytes(table) == large
        daemon.unmount()
        shutil.rmtree(proxied_lake.mounter.home / "cache")


@pytest.mark.parametrize("honours_if_match", [True, False])
def test_a_file_replaced_while_open_is_not_mixed(proxy, proxied_lake, large, honours_if_match):
    table_of(proxied_lake, large)
    if not honours_if_match:
        proxy.inject("unconditional", lambda r: "If-Match" in r.headers, times=math.inf)
    daemon = proxied_lake.mount()
    (path,) = (daemon.folder / "t/current/data").iterdir()
    (key,) = proxied_lake.keys("t/data/")
    with path.open("rb") as file:
        proxied_lake.minio.client.put_object(
            Bucket=proxied_lake.bucket, Key=f"lake/{key}", Body=bytes(len(large))
        )
        with pytest.raises(OSError):
            os.pread(file.fileno(), 100, 7 << 20)
    assert "was replaced while it was being read" in daemon.errors()


def test_a_reused_name_is_not_served_from_the_cache(s3_lake):
    for seed in 1, 2:
        content = large_parquet(2, seed)
        s3_lake.minio.client.put_object(Bucket=s3_lake.bucket, Key="in/a.parquet", Body=content)
        table = s3_lake.new_table(f"t{seed}")
        act(table, CREATE, adding(f"s3a://{s3_lake.bucket}/in/a.parquet"))
        assert data_bytes(table) == content


def test_another_bucket_needs_allow_prefix(proxy, proxied_lake, minio):
    other = minio.new_bucket()
    minio.client.put_object(Bucket=other, Key="in/a.parquet", Body=large_parquet(1))
    actions = CREATE, adding(f"s3://{other}/in/a.parquet")
    with pytest.raises(PermissionError, match="allow_prefix"):
        act(proxied_lake.new_table(), *actions)
    assert not [request for request in proxy.log if other in request.path]
    table = proxied_lake.mount(f"allow_prefix=s3://{other}/in").folder / "t"
    act(table, *actions)
    assert data_bytes(table) == large_parquet(1)


def test_a_local_table_reaches_s3_only_under_allow_prefix(proxy, lake, minio):
    bucket = minio.new_bucket()
    minio.client.put_object(Bucket=bucket, Key="a.parquet", Body=large_parquet(1))
    lake.env["AWS_ENDPOINT_URL"] = proxy.endpoint
    table = lake.new_table("t", f"allow_prefix=s3://{bucket}")
    act(table, CREATE, adding(f"s3://{bucket}/a.parquet"))
    assert data_bytes(table) == large_parquet(1)
    with proxy.recording() as requests, pytest.raises(OSError):
        data_bytes(lake.mount().folder / "t")
    assert requests == []
