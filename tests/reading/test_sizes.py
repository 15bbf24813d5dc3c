"""Which size a program is told, and who waits for a rendering."""

import os
import pty
import random
import select
import subprocess
import tarfile
from types import SimpleNamespace

import pytest

from harness.actions import append, create, do, live_files
from harness.lakes import LocalLake
from harness.machine import need_program, scale, wait_until
from harness.mounts import Mounter, MountError, act, commit, shell

MIB = 1024 * 1024
PARTS = 4


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Too large to be rendered in passing. Each commit adds a file, and the last a column."""
    directory = tmp_path_factory.mktemp("sizes")
    per_file, noise = scale(30_000, 300_000), random.Random(5)
    mounter = Mounter(directory)
    lake = LocalLake(mounter, directory / "lake")
    table, text = lake.new_table(), "id,text\n"
    for start in range(0, PARTS * per_file, per_file):
        lines = "".join(
            f"{start + n},x{noise.randbytes(48).hex():_<128}\n" for n in range(per_file)
        )
        commit(table, "id,text\n" + lines)
        text += lines
    do(table, "add-column", name="more", type="int")
    mounter.close()
    (csv := directory / "expected.csv").write_text(text)
    return SimpleNamespace(source=lake.path / "t", csv=csv, size=len(text), text=text)


ROWS = f"snapshots/{PARTS}/rows.csv"


def rendered_bytes(mount):
    wait_until(lambda: mount.metric("open_files") == 0, "the release")
    return mount.metric("rendered_bytes")


def listed_size(path):
    return int(shell(f"ls -lnL '{path}'").stdout.split()[4])


@pytest.mark.parametrize(
    "command",
    [
        *["cat {} | head -n 2", "cat < {} | head -n 2", "busybox cat {} | head -n 2"],
        *["grep -m1 ^0, {}", "sed 2q {}", "awk 'NR == 2 { print; exit }' {}"],
        *["cut -d, -f 1,2 {} | head -n 2", "jq -rR . {} | head -n 2", "less {} | head -n 2"],
    ],
)
def test_a_stream_waits_for_no_rendering(large, mount, command):
    need_program("busybox"), need_program("less"), need_program("jq")
    fresh = mount(large.source)
    output = shell(command.replace("{}", ROWS), fresh.path).stdout
    assert output.splitlines()[-1] == large.text.split("\n", 2)[1]
    assert rendered_bytes(fresh) < 6 * MIB < large.size / 2


def test_less_shows_the_start_at_once_and_finds_the_end(large, mount):
    fresh = mount(large.source)
    keyboard, terminal = pty.openpty()
    pager = subprocess.Popen(
        ["setsid", "--ctty", need_program("less"), "-S", fresh / ROWS],
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
        env={"TERM": "vt100", "LINES": "10", "COLUMNS": "80", "LESSHISTFILE": "-"},
    )
    screen = bytearray()

    def shows(line):
        while select.select([keyboard], [], [], 0)[0]:
            screen.extend(os.read(keyboard, 4096))
        return line[:60].encode() in screen

    try:
        wait_until(lambda: shows(large.text.split("\n", 2)[1]), "the first row")
        assert fresh.metric("render_cache_bytes") < 6 * MIB
        os.write(keyboard, b"G")
        wait_until(lambda: shows(large.text.rsplit("\n", 2)[1]), "the last row", 30)
    finally:
        pager.kill()
        pager.wait()
        os.close(keyboard), os.close(terminal)


def test_a_listing_gets_a_guess_that_nobody_else_is_told(large, mount):
    fresh = mount(large.source)
    shell(f"ls -lR snapshots; du snapshots; find snapshots -size +1; test -s {ROWS}", fresh.path)
    assert large.size / 4 < listed_size(fresh / ROWS) < large.size, "too small, for what follows"
    assert rendered_bytes(fresh) < MIB
    with (
        open(fresh / ROWS, "rb", buffering=0) as file,
        open(fresh.log_path.parent / "o", "wb") as o,
    ):
        sent = 0
        while listed_size(fresh / ROWS) and (
            n := os.sendfile(o.fileno(), file.fileno(), sent, MIB)
        ):
            sent += n
    assert sent == listed_size(fresh / ROWS) == large.size


def test_a_listing_is_exact_for_a_small_table(lake):
    create(lake.new_table(), append(1, 2))
    current = lake.mount() / "t/current"
    sizes = {path: listed_size(path) for path in current.iterdir() if path.is_file()}
    assert sizes == {path: len(path.read_bytes()) for path in sizes}


def test_wc_of_several_files_is_exact(large, mount):
    fresh = mount(large.source)
    names = [ROWS, "current/sample.csv", "current/rows.jsonl", "current/added.csv"]
    lines = shell(f"wc -c {' '.join(names)} current/data/*", fresh.path).stdout.splitlines()
    assert len(lines) == len(names) + PARTS + 1
    for size, name in map(str.split, lines[:-1]):
        assert int(size) == len((fresh / name).read_bytes()), name


def test_git_add_takes_whole_files(large, mount, tmp_path):
    fresh = mount(large.source)
    git = f"{need_program('git')} --git-dir={tmp_path}/git -c core.compression=0"
    shell(f"{git} init -q && {git} --work-tree=. add rows.csv data", fresh / "current")
    shell(f"mkdir out && {git} --work-tree=out checkout-index -a", tmp_path)
    shell(f"cmp current/rows.csv {tmp_path}/out/rows.csv", fresh.path)
    shell(f"diff -r current/data {tmp_path}/out/data", fresh.path)


def test_tarfile_takes_whole_files(large, mount, tmp_path):
    fresh = mount(large.source)
    with tarfile.open(tmp_path / "out.tar", "w") as archive:
        archive.add(fresh / ROWS, "rows.csv")
        archive.add(fresh / "current/data", "data")
    shell(
        f"tar -xf out.tar; cmp rows.csv {large.csv} && diff -r data {fresh.path}/current/data",
        tmp_path,
    )


def test_boto3_uploads_whole_files(large, mount, minio):
    bucket = minio.new_bucket()
    minio.client.upload_file(str(mount(large.source) / ROWS), bucket, "rows.csv")
    assert (
        minio.client.get_object(Bucket=bucket, Key="rows.csv")["Body"].read() == large.text.encode()
    )


def test_past_the_bound_an_unknown_program_is_told_too_much_until_it_opens(lake, tmp_path):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    stored = tmp_path / "numbers.parquet"
    # Unused bytes in its footer make it large, and yet quick to render.
    columns = arrow.table({"id": [1, 2]}).replace_schema_metadata({"padding": "x" * 28 * MIB})
    parquet.write_table(columns, stored)
    assert stored.stat().st_size > 64 * MIB
    table = create(lake.new_table(), columns=[{"name": "id", "type": "long"}], primary_key=[])
    do(table, "add-files", files=[str(stored)])
    fresh = lake.mount()
    path = fresh / "t/current/rows.csv"
    assert path.stat().st_size > 64 * MIB and fresh.metric("renders_total") == 0
    with open(path, "rb") as file:
        assert os.fstat(file.fileno()).st_size == len("id\n1\n2\n")


@pytest.mark.parametrize("kind, waits", [("stream", False), ("list", False), ("exact", True)])
def test_an_option_says_what_a_program_does_with_sizes(large, mount, kind, waits):
    fresh = mount(large.source, "sizes=ls:list", "sizes=other:exact", f"sizes=ls:{kind}")
    size = listed_size(fresh / ROWS)
    assert (size > 4 * large.size, size == large.size) == (kind == "stream", waits)


@pytest.mark.parametrize("rule", ["ls", "ls:fast", ":list", "/bin/ls:list"])
def test_a_bad_rule_is_refused(large, mount, rule):
    with pytest.raises(MountError, match="expected a program's name"):
        mount(large.source, f"sizes={rule}")


def test_the_next_snapshot_and_tail_render_only_what_is_new(large, mount):
    fresh = mount(large.source)
    shell(f"cat snapshots/{PARTS - 1}/rows.csv > /dev/null", fresh.path)
    before = rendered_bytes(fresh)
    assert shell(f"stat -c %s {ROWS}", fresh.path).stdout == f"{large.size}\n"
    assert shell(f"tail -n 2 {ROWS}", fresh.path).stdout == shell(f"tail -n 2 {large.csv}").stdout
    assert rendered_bytes(fresh) - before < 7 * MIB < large.size / 2
    assert (fresh / ROWS).read_text() == large.text


def test_du_counts_each_stored_file_once(large, mount):
    fresh = mount(large.source)
    stored = sum(file["file-size"] for file in live_files(fresh.path))
    counted = int(shell("du -sB1 .", fresh.path).stdout.split()[0])
    assert stored <= counted < stored * 1.1


def test_a_remote_file_has_its_true_size_before_it_is_opened(proxied_lake, proxy):
    table = create(proxied_lake.new_table(), append(1, 2))
    act(table, append(3))
    sizes = sorted(file["file-size"] for file in live_files(table))
    fresh = proxied_lake.mount("cache_size=0")
    reads = proxy.inject(lambda _: None, when=lambda request: ".parquet" in request.path)
    assert sorted(map(listed_size, (fresh / "t/current/data").iterdir())) == sizes
    assert reads.fired == 0
    assert sorted(path.stat().st_size for path in (fresh / "t/current/data").iterdir()) == sizes
    assert reads.fired > 0
