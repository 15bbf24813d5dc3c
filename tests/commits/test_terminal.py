"""The sentence that a failure or a warning puts on the caller's terminal."""

import os
import subprocess
import sys
import termios

import pytest

from harness.machine import need_root
from harness.mounts import commit, results, shell
from harness.terminals import Terminal

BAD_ID = 'bergfs: line 1, column 1 (id): "five" is not'


def new_table(lake, *options):
    table = lake.new_table("t", *options)
    commit(table, "id,s\n1,a\n")
    return table


def ours(text):
    return [line for line in text.splitlines() if line.startswith("bergfs: ")]


@pytest.mark.parametrize("program", ["bash", "dash"])
def test_each_kind_of_failure_shows_its_sentence_once(lake, program):
    table = new_table(lake)
    leaves_it_open = f"{sys.executable} -c 'import os; os.write(1, b\"five,x\"); os._exit(0)'"
    for script, sentence in [
        ("printf five,x > commit/append", BAD_ID),
        ("echo five,x > commit/append", BAD_ID),
        ("printf five,x | cat > commit/append", BAD_ID),
        (f"exec {leaves_it_open} > commit/append", BAD_ID),
        ("echo five,x > commit/.s; mv commit/.s commit/append", BAD_ID),
        ("echo 2,b > commit/delete", "bergfs: the rows sent to 'delete' were appended"),
        ("ls commit,colour=red", "bergfs: unknown option"),
        ("cat current/where/nothing=1/rows.csv", "nothing"),
    ]:
        with Terminal() as terminal:
            lines = ours(terminal.run(script, table, program))
        assert len(lines) == 1 and sentence in lines[0], (script, lines)


def test_the_same_mistake_twice_is_told_twice_and_success_is_silent(lake):
    table = new_table(lake)
    with Terminal() as terminal:
        assert len(ours(terminal.run("printf five,x > commit/append; " * 2, table))) == 2
        assert terminal.run("echo 2,b > commit/append; ls -lR . > /dev/null", table) == ""


def test_escape_sequences_come_out_as_text(lake):
    table = new_table(lake)
    with Terminal() as terminal:
        shown = terminal.run(r"printf '\033[2J\302\233x\a,x' > commit/append", table)
        shown += terminal.run(r"{ echo 1 > $'commit,id=x/\e]0;title\a\xff\r'; } 2>&2", table)
    assert len(ours(shown)) == 2 and r"\x1b]0;title\x07\xff\x0d" in shown
    assert all(line.isprintable() for line in ours(shown)), shown


def test_nothing_goes_to_a_file_a_pipe_or_with_quiet(lake, tmp_path):
    table = new_table(lake)
    assert shell("printf five,x > commit/append", table).stderr == ""
    with Terminal() as terminal:
        assert terminal.run(f"exec 2> {tmp_path}/said; printf five,x > commit/append", table) == ""
        assert (tmp_path / "said").read_text() == ""
        quiet = lake.mount("quiet").folder / "t"
        assert terminal.run("printf five,x > commit/append; test -d commit,x", quiet) == ""
    assert [line["status"] for line in results(table)[1:] + results(quiet)] == ["failed"] * 3


def test_nothing_goes_to_another_users_terminal(lake):
    need_root()
    table = new_table(lake)
    with Terminal(owner=65534) as terminal:
        assert terminal.run("printf five,x > commit/append; test -d commit,x", table) == ""
    assert results(table)[-1]["status"] == "failed"


def test_a_stopped_terminal_holds_nothing_up(lake):
    table = new_table(lake)
    with Terminal() as terminal:
        termios.tcflow(terminal.slave, termios.TCOOFF)
        script = "printf five,x > commit/append; echo 2,b > commit/append"
        subprocess.run(["bash", "-c", script], cwd=table, stderr=terminal.slave, timeout=60)
    assert [line["status"] for line in results(table)[1:]] == ["failed", "committed"]
    assert os.listdir(table / "commit/failed")
