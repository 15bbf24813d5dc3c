"""A shell's next redirection to a name gets the inode of its last. That costs only IN_CREATE."""

import ctypes
import json
import os
import struct

import pytest

from harness.machine import need_program
from harness.mounts import results, shell
from harness.orders import ids, make_orders

# So that the daemon has seen the release, with no other process started.
PAUSE = "n=0; while [ $n -lt 3000 ]; do n=$((n + 1)); done"
EXCLUSIVE = "dd of=commit/append conv=excl status=none"
IN_CLOSE_WRITE, IN_OPEN = 0x08, 0x20


@pytest.fixture(params=["bash", "dash", "busybox", "zsh"])
def program(request):
    need_program(request.param)
    return request.param


@pytest.mark.parametrize("program", ["bash", "dash"])
def test_a_loop_uses_one_inode_for_many_transactions(lake, program):
    table = make_orders(lake)
    inode = "while read -r key n; do [ $key != ino: ] || echo $n >&3; done < /proc/$$/fdinfo/1"
    step = f"{{ {inode}; echo $i,eu; }} > commit/append; {PAUSE}"
    loop = f"exec 3>&1; for i in {' '.join(map(str, range(1, 31)))}; do {step}; done"
    inodes = shell(loop, table, program).stdout.split()
    assert len(set(inodes)) < len(inodes) == 30
    assert ids(table) == list(range(31))
    assert [line["rows"] for line in results(table)[-30:]] == [1] * 30


def test_a_watcher_sees_each_redirection_open_and_close(lake, program):
    table = make_orders(lake)
    libc = ctypes.CDLL(None)
    with open(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC), "rb") as events:
        watched = bytes(table / "commit")
        assert libc.inotify_add_watch(events.fileno(), watched, IN_OPEN | IN_CLOSE_WRITE) > 0
        steps = [f"echo {n},eu > commit/append; {PAUSE}" for n in range(1, 11)]
        shell("\n".join(steps), table, program)
        # The kernel pads a name to a multiple of 16 bytes.
        seen = [
            (mask, name) for _, mask, _, _, name in struct.iter_unpack("iIII16s", events.read())
        ]
    name = b"append".ljust(16, b"\0")
    assert seen == [(IN_OPEN, name), (IN_CLOSE_WRITE, name)] * 10


@pytest.mark.parametrize("options", [(), ("journal",), ("default_permissions",)])
def test_the_name_is_gone_after_each_redirection(lake, program, options):
    table = make_orders(lake, *options)
    steps = [
        *(f"if [ {test} commit/append ]; then exit 1; fi" for test in "-e -f -w -r -h".split()),
        "if (: < commit/append); then exit 1; fi",
        "if true < commit/append; then exit 1; fi",
        "set -C",
        "set +C",
    ]
    lines = [f"echo {n},eu > commit/append; {PAUSE}; {step}" for n, step in enumerate(steps, 1)]
    last = len(steps) + 2
    lines += [f"echo {last - 1},eu >> commit/append; {PAUSE}", f"exec {EXCLUSIVE} <&4"]
    (row := lake.path.with_name("row.csv")).write_text(f"{last},eu\n")
    shell("\n".join([f"set -e; exec 4< {row}", *lines]), table, program)
    assert ids(table) == list(range(last + 1))


def test_a_refusal_or_a_document_leaves_nothing_for_the_next_redirection(lake, program):
    table = make_orders(lake)
    document = json.dumps({"actions": [{"action": "append", "rows": [{"id": 2}]}]})
    steps = [
        "echo 1,eu > commit/x",
        "if echo x,eu > commit/x; then exit 1; fi",
        f"echo '{document}' > commit/x",
        ": > commit/x",
        "{ echo 3,eu; echo 4,eu; } >> commit/x",
    ]
    shell(f"; {PAUSE}; ".join(["set -e", *steps]), table, program)
    assert ids(table) == [0, 1, 2, 3, 4]
    outcomes = [(line["status"], line["rows"]) for line in results(table)[-4:]]
    assert outcomes == [("committed", 1), ("failed", 0), ("committed", 1), ("committed", 2)]


def test_shells_that_loop_side_by_side_never_share_a_transaction(lake):
    table = make_orders(lake, "journal")
    step = "{ echo $((w * 1000 + i)),eu; echo $((w * 1000 + i + 100)),eu; } > commit/append"
    shell(f"for w in 1 2 3 4; do for i in {{0..99}}; do {step}; done & done; wait", table)
    assert {line["rows"] for line in results(table)[-50:]} == {2}
    assert sorted(ids(table)) == [0, *(w * 1000 + i for w in (1, 2, 3, 4) for i in range(200))]


@pytest.mark.parametrize("holder", [0, 2, 7, 11, 255])
def test_a_copy_of_the_descriptor_is_seen_after_many_alike_redirections(lake, holder):
    """With 0 closed, the shell has as many descriptors as in the redirections before."""
    table = make_orders(lake, "journal")
    alike = f"for i in 1 2 3 4; do echo $((w + i)),eu > commit/append; {PAUSE}; done"
    held = (
        f"exec 3> commit/append; echo $((w + 5)),eu >&3; exec 0<&-; exec {holder}>&3 3>&-; "
        f"echo $((w + 6)),eu >&{holder}; exec {holder}>&-; exec 0< /dev/null 2> /dev/null"
    )
    shell(f"set -e; for w in 0 6 12 18 24; do {alike}; {held}; done", table)
    assert ids(table) == list(range(31))
    assert [line["rows"] for line in results(table)[-25:]] == [1, 1, 1, 1, 2] * 5
