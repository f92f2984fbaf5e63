"""Links lead somewhere, and the contents page leads everywhere."""

import os
import re
from pathlib import Path

import pytest

from tests.manual.pages import PAGES, ROOT, anchors, links


def leads_somewhere(page: str, link: str) -> bool:
    path, _, anchor = link.partition("#")
    target = os.path.normpath(Path(page).parent / path) if path else page
    return (ROOT / target).exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_every_link_and_anchor_resolves(page):
    assert [link for link in links(page) if not leads_somewhere(page, link)] == []


def test_the_contents_page_lists_every_page():
    listed = {f"docs/{link}" for link in links("docs/README.md")}
    assert set(PAGES) - listed == {"README.md", "docs/README.md"}


def test_the_pages_that_the_source_names_exist():
    folders = ("workbench", "cython_kernels", "configs", "models", "benchmarks", "tools")
    files = [
        path
        for folder in folders
        for end in ("py", "pyx", "yaml")
        for path in ROOT.glob(f"{folder}/**/*.{end}")
    ]
    named = {
        link for path in files for link in re.findall(r"docs/[\w/]+\.md[#\w-]*", path.read_text("utf-8"))
    }
    assert [link for link in named if not leads_somewhere("README.md", link)] == []


@pytest.mark.parametrize("page", ["docs/architecture.md", "docs/contributing.md"])
def test_the_source_files_that_a_page_names_exist(page):
    named = re.findall(r"`(\w+/[\w/.]*)`", (ROOT / page).read_text(encoding="utf-8"))
    folders = [ROOT, ROOT / "workbench", ROOT / "workbench/compiler", ROOT / "cython_kernels"]
    assert {path for path in named if not any((folder / path).exists() for folder in folders)} <= {"build/"}
