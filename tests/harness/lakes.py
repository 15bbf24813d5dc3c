"""Places where tables live, behind one interface, so that a test runs on each."""

import re

import pytest

from harness.servers import s3_properties


class Lake:
    """
    A source, with the environment that reaches it. Tables live in the folder `namespace`, which is
    "" in a warehouse.
    """

    kind = None
    namespace = ""
    is_flat = False  # if so, folders do not nest, and an empty one exists only in its own mount
    keeps_races = True  # whether racing commits are safe there

    def __init__(self, mounter, source, env=None):
        self.mounter = mounter
        self.source = source
        self.env = env or {}

    def mount(self, *options, env=None):
        """A new mount; its `folder` is where tables go."""
        mount = self.mounter(self.source, *options, env={**self.env, **(env or {})})
        mount.folder = mount / self.namespace
        return mount

    def new_table(self, name="t", *options):
        """Mounts, makes an empty folder for a table, and returns its path."""
        table = self.mount(*options).folder / name
        table.mkdir()
        return table

    def pyiceberg(self, name="t"):
        """The table as PyIceberg loads it now."""
        raise NotImplementedError


def newest_metadata(names):
    versions = {int(m[1]): m[0] for n in names if (m := re.fullmatch(r"v(\d+)\..*json", n))}
    return versions[max(versions)]


def static_table(metadata_file, properties=None):
    table = pytest.importorskip("pyiceberg.table")
    return table.StaticTable.from_metadata(str(metadata_file), properties or {})


class LocalLake(Lake):
    kind = "local"

    def __init__(self, mounter, path):
        path.mkdir(exist_ok=True)
        super().__init__(mounter, path)
        self.path = path

    def metadata_file(self, name="t"):
        folder = self.path / name / "metadata"
        return folder / newest_metadata(path.name for path in folder.iterdir())

    def pyiceberg(self, name="t"):
        return static_table(self.metadata_file(name))


class BucketLake(Lake):
    """
    A warehouse in a new bucket, whose URL is `root`, on the server at `endpoint`. A subclass has
    PyIceberg's `properties`, and the names of the daemon's variables for attempts and silence.
    """

    refusals = {}  # a Proxy's, where the store words them in another way than S3

    def __init__(self, mounter, root, endpoint):
        self.root, self.endpoint = root, endpoint
        super().__init__(mounter, f"{root}/lake", self.env_for(endpoint))

    def fault(self, name):
        """What to give Proxy.inject for the fault of that name."""
        return (lambda _: self.refusals[name]) if name in self.refusals else name

    def keys(self, prefix=""):
        """The objects below the warehouse, relative to it."""
        return [key.removeprefix("lake/") for key in self.all_keys(f"lake/{prefix}")]

    def metadata_file(self, name="t"):
        names = (key.rsplit("/", 1)[-1] for key in self.keys(f"{name}/metadata/v"))
        return f"{self.source}/{name}/metadata/{newest_metadata(names)}"

    def pyiceberg(self, name="t"):
        return static_table(self.metadata_file(name), self.properties)


class S3Lake(BucketLake):
    kind = "s3"
    attempts_variable = "AWS_MAX_ATTEMPTS"
    timeout_variable = "BERGFS_S3_REQUEST_TIMEOUT"

    def __init__(self, mounter, minio):
        self.minio = minio
        self.bucket = minio.new_bucket()
        self.properties = s3_properties(minio.endpoint)
        super().__init__(mounter, f"s3://{self.bucket}", minio.endpoint)

    def env_for(self, endpoint):
        return {"AWS_ENDPOINT_URL": endpoint}

    def all_keys(self, prefix):
        pages = self.minio.client.get_paginator("list_objects_v2").paginate(
            Bucket=self.bucket, Prefix=prefix
        )
        return [found["Key"] for page in pages for found in page.get("Contents", [])]

    def put(self, key, content):
        self.minio.client.put_object(Bucket=self.bucket, Key=key, Body=content)
