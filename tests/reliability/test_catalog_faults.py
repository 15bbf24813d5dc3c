"""Each kind of transaction, when its commit to a catalog is refused, cut off or not answered."""

import errno
import itertools

import pytest

from harness.catalogs import settings_env
from harness.mounts import results
from harness.proxy import Proxy
from harness.relay import Relay
from harness.scenarios import TRANSACTIONS, make_start, state_of

pytestmark = pytest.mark.faults

# Our own server cannot write format v3, and cannot fail a drop.
JAVA_KINDS = ["upgrade", "vectors", "compact-vectors", "drop"]
REST_KINDS = [kind for kind in TRANSACTIONS if kind not in JAVA_KINDS]
REST_FAULTS = [{"status": 503}, {"status": 0}, {"status": 0, "apply": 1}, {"status": 409}]


def expected_states(folder, witness, kind):
    make_start(table := folder / "model", kind)
    old = state_of(table)
    TRANSACTIONS[kind](table)
    (table / "log").exists()  # which publishes its journal
    return old, state_of(witness / table.name)


@pytest.mark.parametrize("options", [(), pytest.param(("journal",), marks=pytest.mark.full)])
@pytest.mark.parametrize("kind", REST_KINDS)
def test_a_rest_commit_lands_once_whatever_the_answer(rest_lake, kind, options):
    folder, witness = rest_lake.mount(*options).folder, rest_lake.mount("refresh=0").folder
    _, new = expected_states(folder, witness, kind)
    for number, fault in enumerate(REST_FAULTS):
        make_start(table := folder / f"t{number}", kind)
        (table / "log").exists()  # which publishes its journal
        rest_lake.inject("commit", **fault)
        TRANSACTIONS[kind](table)
        assert state_of(table) == new == state_of(witness / table.name), fault


@pytest.mark.parametrize("options", [(), pytest.param(("journal",), marks=pytest.mark.full)])
@pytest.mark.parametrize("kind", JAVA_KINDS)
def test_a_commit_to_javas_server_lands_once_whatever_the_answer(java_lake, kind, options):
    witness = java_lake.mount("refresh=0").folder
    with Proxy(java_lake.source) as proxy:
        mount = java_lake.mounter(proxy.endpoint, *options)
        folder = mount / java_lake.namespace
        _, new = expected_states(folder, witness, kind)
        for fault in ("503", "reset", "lost", "lost-503"):
            make_start(table := folder / fault, kind)
            (table / "log").exists()  # which publishes its journal
            rule = proxy.inject(fault, when=lambda request: request.method in ("POST", "DELETE"))
            try:
                TRANSACTIONS[kind](table)
            except TimeoutError as error:
                assert kind == "drop" and "safe to send this again" in error.strerror
                if state_of(witness / table.name):
                    TRANSACTIONS[kind](table)
            assert rule.fired and state_of(witness / table.name) == new, fault
        mount.unmount()


@pytest.mark.parametrize("catalog", ["postgres", "glue", "hive"])
@pytest.mark.parametrize(
    "kind", [pytest.param(k, marks=() if k == "drop" else pytest.mark.full) for k in TRANSACTIONS]
)
def test_a_metastores_answer_may_be_lost(request, catalog, kind):
    lake = request.getfixturevalue(f"{catalog}_lake")
    witness = lake.mount("refresh=0").folder
    with Relay(lake.port) as relay:
        lake.reroute(relay.port)
        folder = lake.mount(
            "commit_timeout=20", env=settings_env(hive__lock_stale_seconds=1)
        ).folder
        old, new = expected_states(folder, witness, kind)
        for nth in itertools.count(1):
            make_start(table := folder / f"t{nth}", kind)
            earlier, status = len(results(table)), "committed"
            relay.inject("lost", nth)
            try:
                TRANSACTIONS[kind](table)
            except OSError as error:
                status = "unknown" if error.errno == errno.ETIMEDOUT else "failed"
            fired = relay.fired
            relay.inject(None)
            if status != "committed" and table.exists() and results(table)[earlier:]:
                status = results(table)[-1]["status"]
            possible = {"committed": [new], "failed": [old], "unknown": [old, new]}[status]
            assert state_of(witness / table.name) in possible, (nth, status)
            if not fired:
                break
    assert nth > 1
