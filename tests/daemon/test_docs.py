"""The manual's examples work. Only `sh` blocks are run; those marked otherwise need a server."""

import re

import pytest

from harness.machine import ROOT
from harness.pages import run_page, shell_blocks

# Each page, with text that its output must hold, in this order.
PAGES = {
    "README.md": ["added-rows", "4,us,12.5", "4,us,12.5", ".parquet", "rolled back from 2"],
    "docs/loading.md": [
        "2026-04-03,Köln,12.5,\n2026-04-04,Bonn,7.0,true\n",
        "line 3",
        "Ulm,3.00,\n2026-04-05,Hof,,\n",
    ],
    "docs/selections.md": [
        "2,bo,25\nname\n",
        "added,2,bo,25\n3,",
        "refund\n3\n4\nid,name,amount\n",
        "4,di,40",
        "\n2\n1\n0\n0\nname\tnulls",
        "amount\t0\t10\t40\n3 small files\n0\nnone kept\n",
    ],
    "docs/containers.md": ["1 "],
    "docs/format-versions.md": ["0,ada,basic", "1,bo,gold\n1\n"],
    "docs/journal.md": ["1001 "],
    "docs/commits.md": ['"status":"committed"', "line 1", "3,us"],
    "docs/pipelines.md": [
        "2,2026-11-05,paid,21\n4,2026-11-05,new,40\n5,2026-11-06",
        '"added-rows":1,"deleted-rows":1',
        "4,2026-11-05,sent,40",
        "6,2026-11-07,late,60",
        "\n2\noops\n",
        "status 1\n",
        '"deleted-rows":2',
        '"dry-run":true,"added-rows":1,"deleted-rows":2',
        "meanwhile,100\n9,2026-11-08,audited,90\n5\norders\n",
    ],
    "docs/recipes.md": ["4\t", "5,eu,120000", "5,eu,12", '"status":"duplicate"', "8,us,55"],
}


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_of_a_page_run(page, mount):
    output = run_page(page, mount)
    assert re.search(".*".join(map(re.escape, PAGES[page])), output, re.DOTALL), output


def all_pages():
    return ["README.md", *(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]


def test_no_page_with_examples_is_left_out():
    assert {page for page in all_pages() if shell_blocks(page)} == set(PAGES)


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", sorted(all_pages()))
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([\w./]*)#?([\w-]*)\)", (ROOT / page).read_text()):
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists() and (not anchor or anchor in anchors(target)), (name, anchor)
