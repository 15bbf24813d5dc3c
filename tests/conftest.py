"""Fixtures for all Python tests. With BERGFS_STRICT set, only the corpus may be missing."""

import os
import signal
import subprocess

import pytest

pytest.register_assert_rewrite("harness")

from harness import machine  # noqa: E402
from harness.catalogs import (  # noqa: E402
    JavaRestLake,
    JavaRestServer,
    RestLake,
    RestServer,
    Seaweed,
    SeaweedLake,
    SqliteLake,
)
from harness.clouds import AzureLake, Azurite, FakeGcs, GcsLake  # noqa: E402
from harness.faults import build_interposer  # noqa: E402
from harness.java import Java  # noqa: E402
from harness.lakes import LocalLake, S3Lake  # noqa: E402
from harness.metastores import (  # noqa: E402
    GlueGate,
    GlueLake,
    HiveLake,
    HiveServer,
    Moto,
    Postgres,
    PostgresLake,
)
from harness.mounts import Mounter  # noqa: E402
from harness.proxy import Proxy  # noqa: E402
from harness.servers import Minio  # noqa: E402
from harness.spark import Spark  # noqa: E402

# Each kind has a fixture named <kind>_lake.
LAKE_KINDS = [
    "local",
    "s3",
    "gcs",
    "azure",
    "sqlite",
    "rest",
    "seaweed",
    "postgres",
    "glue",
    "hive",
]
# Of the tests that run on every kind of lake, only the sample runs on these kinds without --full.
SAMPLED_KINDS = {"gcs", "azure", "postgres", "glue", "hive"}
SAMPLE = {
    "test_first_rows_make_a_table",
    "test_folders_nest_and_become_tables",
    "test_upkeep_on_every_store",
}
# A test gets the marker of each of these fixtures that it uses.
MARKERS = {
    "corpus": "corpus",
    "java": "jvm",
    "java_lake": "jvm",
    "hive_lake": "jvm",
    "spark": "jvm",
}
# One worker runs all the tests of such a server.
SLOW_STARTERS = {
    "spark": "spark",
    "java": "java",
    "seaweed_lake": "seaweed",
    "hive_lake": "hive",
    "glue_lake": "glue",
    "postgres_lake": "postgres",
}


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run every test at its full size")


def pytest_configure(config):
    machine.isolate_environment()
    # A background job ignores SIGINT, and so would the programs that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if config.getoption("--full"):
        os.environ["BERGFS_FULL"] = "1"


def fixtures_of(item):
    """Those that it names, and the lakes that its parameters stand for."""
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    return {*item.fixturenames, *(f"{kind}_lake" for kind in parameters if isinstance(kind, str))}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        used = fixtures_of(item)
        for fixture, marker in MARKERS.items():
            if fixture in used:
                item.add_marker(marker)
        kind = item.callspec.params.get("any_lake") if hasattr(item, "callspec") else None
        if kind in SAMPLED_KINDS and item.originalname not in SAMPLE:
            item.add_marker(pytest.mark.full)
        if groups := [group for fixture, group in SLOW_STARTERS.items() if fixture in used]:
            item.add_marker(pytest.mark.xdist_group(groups[0]))
    if not config.getoption("--full"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("full")])
        items[:] = [item for item in items if not item.get_closest_marker("full")]


def refuse_skip(outcome):
    report = outcome.get_result()
    excused = "corpus" in getattr(report, "keywords", ()) and not machine.CORPUS.is_dir()
    if report.skipped and os.environ.get("BERGFS_STRICT") and not excused:
        report.outcome = "failed"
        report.longrepr = f"nothing may be skipped: {report.longrepr}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    refuse_skip((yield))


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    refuse_skip((yield))


@pytest.fixture
def mount(tmp_path):
    """`mount(source, "option", ..., env={})` gives a Mount, which ends with the test."""
    mounter = Mounter(tmp_path)
    yield mounter
    mounter.close()


@pytest.fixture
def small_disk(tmp_path):
    """`small_disk(name, size)` mounts one in memory. Name it before `mount`, to outlive mounts."""
    machine.need_root()
    made = []

    def make(name, size, kind="tmpfs"):
        (path := tmp_path / name).mkdir()
        subprocess.run(["mount", "-t", kind, "-o", f"size={size}", "none", path], check=True)
        made.append(path)
        return path

    yield make
    for path in made:
        subprocess.run(["umount", "-l", path], check=True)


@pytest.fixture(scope="session")
def corpus():
    if not machine.CORPUS.is_dir():
        pytest.skip("the corpus of public tables is not there")
    return machine.CORPUS


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with Minio(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture(scope="session")
def java(tmp_path_factory):
    with Java(
        tmp_path_factory.mktemp("java"), "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"
    ) as peer:
        yield peer


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    with Spark(tmp_path_factory.mktemp("spark")) as peer:
        yield peer


@pytest.fixture(scope="session")
def interposer(tmp_path_factory):
    """The library for a FaultyDisk."""
    return build_interposer(tmp_path_factory.mktemp("interposer"))


@pytest.fixture
def local_lake(mount, tmp_path):
    return LocalLake(mount, tmp_path / "lake")


@pytest.fixture
def s3_lake(minio, mount):
    return S3Lake(mount, minio)


@pytest.fixture
def proxy(minio):
    """A Proxy in front of MinIO. Name it before `mount`, so that it outlives the mounts."""
    with Proxy(minio.endpoint) as server:
        yield server


@pytest.fixture
def proxied_lake(proxy, s3_lake):
    """A warehouse on S3 whose mounts, but not its peers, go through `proxy`."""
    s3_lake.env["AWS_ENDPOINT_URL"] = proxy.endpoint
    yield s3_lake
    proxy.clear()


@pytest.fixture(scope="session")
def fake_gcs(tmp_path_factory):
    with FakeGcs(tmp_path_factory.mktemp("gcs")) as server:
        yield server


@pytest.fixture
def gcs_lake(fake_gcs, mount):
    return GcsLake(mount, fake_gcs)


@pytest.fixture(scope="session")
def azurite(tmp_path_factory):
    with Azurite(tmp_path_factory.mktemp("azurite")) as server:
        yield server


@pytest.fixture
def azure_lake(azurite, mount):
    azurite.renew()
    return AzureLake(mount, azurite)


@pytest.fixture(scope="module")
def java_rest_server(tmp_path_factory):
    with JavaRestServer(tmp_path_factory.mktemp("java-rest")) as server:
        yield server


@pytest.fixture
def java_lake(java_rest_server, mount):
    return JavaRestLake(mount, java_rest_server)


@pytest.fixture
def sqlite_lake(mount, tmp_path):
    return SqliteLake(mount, tmp_path / "sql-lake")


@pytest.fixture(scope="session")
def rest_server(tmp_path_factory):
    with RestServer(tmp_path_factory.mktemp("rest")) as server:
        yield server


@pytest.fixture
def rest_lake(rest_server, mount, tmp_path):
    return RestLake(mount, rest_server, tmp_path / "rest-lake")


@pytest.fixture(scope="session")
def seaweed(tmp_path_factory):
    with Seaweed(tmp_path_factory.mktemp("seaweed")) as server:
        yield server


@pytest.fixture
def seaweed_lake(seaweed, mount):
    return SeaweedLake(mount, seaweed)


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with Postgres(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture
def postgres_lake(postgres, mount, tmp_path):
    return PostgresLake(mount, postgres, tmp_path / "postgres-lake")


@pytest.fixture(scope="session")
def moto(tmp_path_factory):
    with Moto(tmp_path_factory.mktemp("moto")) as server:
        yield server


@pytest.fixture
def glue_lake(moto, mount, tmp_path):
    with GlueGate(moto) as gate:
        yield GlueLake(mount, gate, tmp_path / "glue-lake")
        mount.close()


@pytest.fixture(scope="session")
def hive(tmp_path_factory):
    with HiveServer(tmp_path_factory.mktemp("hive")) as server:
        yield server


@pytest.fixture
def hive_lake(hive, mount):
    return HiveLake(mount, hive)


@pytest.fixture
def lake(local_lake):
    """An empty warehouse on local disk."""
    return local_lake


@pytest.fixture(params=LAKE_KINDS)
def any_lake(request):
    """An empty place for tables, on each store and catalog in turn."""
    return request.getfixturevalue(f"{request.param}_lake")
