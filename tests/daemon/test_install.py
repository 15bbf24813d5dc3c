"""
Installing: `make install`, the demo, and under --full the Debian package, the container image and
the README's two commands on a bare system. Those install packages from this machine's mirror.
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.containers import bind, run_container
from harness.machine import BERGFS, ROOT, need_fuse, need_program, need_root
from harness.mounts import commit, detach, shell
from harness.pages import run_page, shell_blocks

README_OUTPUT = "4,us,12.5"


def run(*command, **options):
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )
    assert done.returncode == 0, done.stdout[-8000:]
    return done.stdout


def test_make_install_gives_a_program_that_runs_the_readme(mount, tmp_path):
    run("make", "-s", "-C", BERGFS.parent, "install", f"DESTDIR={tmp_path}/installed")
    installed = {path.name: path for path in (tmp_path / "installed").rglob("*") if path.is_file()}
    assert "ExecStart=/" in installed["bergfs@.service"].read_text()
    assert ".TH BERGFS 1" in installed["bergfs.1"].read_text()
    (program,) = (tmp_path / "installed").rglob("bin/bergfs")
    assert README_OUTPUT in run_page("README.md", mount, program.parent)


def test_completion_offers_the_options():
    script = f". contrib/completion/bergfs; _bergfs {BERGFS} ro,c -o; echo ${{COMPREPLY[*]}}"
    offered = shell(script, cwd=ROOT).stdout.split()
    assert {"ro,csv_guard", "ro,cache_dir=", "ro,checkpoint="} <= set(offered)


def test_the_demo_mounts_and_says_how_to_unmount(tmp_path):
    need_fuse()
    try:
        output = run(ROOT / "contrib/demo", tmp_path / "demo", env={**os.environ, "BERGFS": BERGFS})
        assert "rollback" in (tmp_path / "demo/mnt/orders/log").read_text()
        shell(output.splitlines()[-1])
        assert os.listdir(tmp_path / "demo/mnt") == []
    finally:
        detach(tmp_path / "demo/mnt")


def bootstrap(release, root):
    need_root()
    root.chmod(0o755)
    mirror = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()[0]
    run(need_program("debootstrap"), "--variant=minbase", release, root, mirror)
    return root


@pytest.fixture(scope="module")
def bare_debian(tmp_path_factory):
    """A minimal root file system; $BERGFS_DEBIAN_ROOT names one that was made before."""
    need_root()
    if "BERGFS_DEBIAN_ROOT" in os.environ:
        return Path(os.environ["BERGFS_DEBIAN_ROOT"])
    return bootstrap("bookworm", tmp_path_factory.mktemp("debian"))


def fresh_clone(directory):
    run("git", "clone", "-q", ROOT, directory)
    return directory


@pytest.mark.full
def test_the_image_mounts_a_pinned_table_and_its_package_runs_the_readme(
    bare_debian, lake, tmp_path
):
    storage = ["--storage-driver=vfs", f"--root={tmp_path}/images", f"--runroot={tmp_path}/run"]

    def buildah(*arguments):
        env = {**os.environ, "BUILDAH_ISOLATION": "chroot"}
        # Its namespaces must not keep the mounts of other tests alive.
        apart = ["unshare", "-m", "sh", "-c", 'umount -alct fuse.bergfs; exec "$@"', "sh"]
        return run(*apart, need_program("buildah"), *storage, *arguments, env=env).splitlines()[-1]

    base = buildah("from", "scratch")
    buildah("copy", base, bare_debian, "/")
    buildah("commit", "-q", "--rm", base, "bare")
    source = fresh_clone(tmp_path / "source")
    recipe = ["-f", source / "contrib/Containerfile", "--build-arg=BASE=localhost/bare"]
    buildah("build", "--pull-never", *recipe, "-t", "bergfs", source)
    root = Path(buildah("mount", buildah("from", "--pull-never", "localhost/bergfs")))
    assert not (root / "usr/bin/gcc").exists()

    table = lake.new_table()
    commit(table, "id\n1\n")
    commit(table, "2\n")
    digest = (table / "snapshots/1/digest").read_text().strip()
    script = (
        f"bergfs -o snapshot=1,digest={digest} /lake/t /mnt/table; cat /mnt/table/current/rows.csv"
    )
    assert run_container(tmp_path, root, script, [bind(lake.path, "/lake")], fuse=True) == "id\n1\n"

    (tmp_path / "root-home").mkdir()
    home = bind(tmp_path / "root-home", "/root", "rw")
    script = "cd; " + "".join(shell_blocks("README.md"))
    assert README_OUTPUT in run_container(tmp_path, root, script, [home], fuse=True)
    print(f"the image has {run('du', '-sm', root).split()[0]} MB")


def run_inside(root, script):
    """With a clone of the project in the home directory."""
    fresh_clone(root / "root/bergfs")
    for name in ("hosts", "resolv.conf"):
        shutil.copy(f"/etc/{name}", root / "etc")
    outside = f"""
        mount --bind {root} {root} && cd {root}
        mount -t proc proc proc && mount --rbind /dev dev
        mkdir old && pivot_root . old && umount -l /old
        exec env -i HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin sh -ec "$0"
    """
    return run("unshare", "--mount", "--pid", "--fork", "sh", "-ec", outside, script)


@pytest.mark.full
def test_the_two_commands_and_make_install_work_on_a_bare_system(bare_debian, tmp_path):
    root = tmp_path / "root"
    run("cp", "-a", bare_debian, root)
    (root / "example.sh").write_text("".join(shell_blocks("README.md")))
    script = """
        cd ~/bergfs
        contrib/demo | tee /demo.log
        sh -c "$(tail -n 1 /demo.log)"
        contrib/check
        make -s -C build install
        cd && rm -rf bergfs && bash -e /example.sh
    """
    output = run_inside(root, script)
    assert "SKIPPED" in output and README_OUTPUT in output.rsplit(" passed", 1)[1]
    print(next(line for line in reversed(output.splitlines()) if " passed" in line))


@pytest.mark.full
def test_it_mounts_with_libfuse_3_17_and_compiles_with_musl(tmp_path):
    """Debian's libraries are built for glibc, so with musl the programs are only linked."""
    script = """
        cd ~/bergfs && top=$PWD && . contrib/common.sh
        install_packages "$BUILD_PACKAGES" musl-tools
        configure_in "$top/glibc" --enable-werror CFLAGS=-O0 && make_in "$top/glibc"
        configure_in "$top/musl" --enable-werror CFLAGS=-O0 CC=musl-gcc \
            CPPFLAGS="-idirafter /usr/include -idirafter /usr/include/$(gcc -dumpmachine)" \
            LDFLAGS="-L/usr/lib/$(gcc -dumpmachine) -Wl,--allow-shlib-undefined"
        make_in "$top/musl"
        mkdir /lake && glibc/bergfs -V && glibc/bergfs -o noatime,atime /lake /mnt
        mkdir /mnt/t && printf 'id\\n1\\n' | glibc/bergfs-commit /mnt/t append
        cmp /mnt/t/current/data/* /lake/t/data/* && grep passthrough /mnt/.bergfs/metrics
    """
    output = run_inside(bootstrap("trixie", tmp_path), script)
    assert "(libfuse 3.17." in output and "bergfs_passthrough_opens_total 1" in output
