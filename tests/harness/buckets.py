"""Tables, files and access rules for the tests on MinIO."""

import io
import json
import random

import pytest

from harness.mounts import commit


def publish_bucket(minio, bucket):
    """Lets anybody read it."""
    statement = {
        "Effect": "Allow",
        "Principal": "*",
        "Action": ["s3:GetObject", "s3:ListBucket"],
        "Resource": [f"arn:aws:s3:::{bucket}", f"arn:aws:s3:::{bucket}/*"],
    }
    policy = {"Version": "2012-10-17", "Statement": [statement]}
    minio.client.put_bucket_policy(Bucket=bucket, Policy=json.dumps(policy))


def large_parquet(mebibytes, seed=1):
    """A file of about that size, with field ids, that a new table stores as it is."""
    pa, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    noise = pa.py_buffer(random.Random(seed).randbytes(mebibytes << 20))
    column = pa.Array.from_buffers(pa.int64(), noise.size // 8, [None, noise])
    schema = pa.schema([pa.field("n", pa.int64(), metadata={"PARQUET:field_id": "1"})])
    file = io.BytesIO()
    plain = {"compression": "none", "use_dictionary": False, "data_page_version": "1.0"}
    parquet.write_table(pa.table([column], schema), file, **plain)
    return file.getvalue()


def table_of(lake, content, name="t"):
    """Makes a table through a mount that is gone afterwards and leaves nothing in the cache."""
    writer = lake.mount("cache_size=0")
    (writer.folder / name).mkdir()
    commit(writer.folder / name, content)
    writer.unmount()


def is_data(request):
    return request.path.endswith(".parquet")
