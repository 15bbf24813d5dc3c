"""libcurl, libpq and Snappy are loaded only by a mount that needs them."""

import errno
import json
from pathlib import Path

import pytest

from harness.machine import BERGFS, need_fuse
from harness.mounts import commit, shell
from harness.orders import ids, make_orders


@pytest.fixture
def unloadable(tmp_path):
    """An environment in which the loader finds empty files in their place."""
    (folder := tmp_path / "libraries").mkdir()
    for name in ("libcurl.so.4", "libpq.so.5", "libsnappy.so.1"):
        (folder / name).touch()
    return {"LD_LIBRARY_PATH": str(folder)}


def test_a_local_table_needs_none(lake, unloadable):
    table = lake.mount(env=unloadable).folder / make_orders(lake).name
    commit(table, "1,eu\n")
    assert ids(table) == [0, 1]


def test_snappy_is_named_while_it_is_missing_and_found_once_it_is_there(lake, unloadable):
    table = make_orders(lake)
    codec = {"write.parquet.compression-codec": "snappy"}
    commit(table, json.dumps({"actions": [{"action": "set-properties", "properties": codec}]}), "x")
    commit(table, "1,eu\n")
    mount = lake.mount(env=unloadable)
    with pytest.raises(OSError) as failure:
        ids(mount.folder / table.name)
    assert failure.value.errno == errno.EIO
    assert "cannot load libsnappy.so.1" in mount.log()
    Path(unloadable["LD_LIBRARY_PATH"], "libsnappy.so.1").unlink()
    assert ids(mount.folder / table.name) == [0, 1]


@pytest.mark.parametrize(
    "source, library",
    [
        ("http://127.0.0.1:9", "libcurl.so.4"),
        ("s3://bucket/lake", "libcurl.so.4"),
        ("thrift://127.0.0.1:9", "libcurl.so.4"),
        ("postgresql://127.0.0.1:9/lake", "libpq.so.5"),
    ],
)
def test_a_source_that_needs_one_names_it(mount, tmp_path, unloadable, source, library):
    need_fuse()
    (tmp_path / "m").mkdir()
    store = {"AWS_ENDPOINT_URL": "http://127.0.0.1:9", "AWS_REGION": "us-east-1"}
    keys = {"AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret"}
    env = mount.environment({**unloadable, **store, **keys})
    done = shell(f"{BERGFS} {source} m", tmp_path, check=False, env=env)
    assert done.returncode == 1
    assert f"cannot load {library}" in done.stderr
