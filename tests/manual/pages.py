"""The pages of the manual, read as examples, links and anchors."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("docs/**/*.md"))]


@dataclass(frozen=True)
class Example:
    """A fenced block with the marker above it, or Python that is hidden in a comment."""

    page: str
    line: int
    language: str
    text: str
    marker: dict[str, str]

    def __str__(self) -> str:
        return f"{self.page}:{self.line}"

    @property
    def file(self) -> str | None:
        """The name to save it under, from its marker or from a first line such as `# coin.yaml`."""
        named = re.match(r"# ([\w/]+\.(?:yaml|model|py))\n", self.text)
        return named[1] if named else self.marker.get("file")


@cache
def _tokens(page: str) -> list:
    return MarkdownIt("commonmark").enable("table").parse((ROOT / page).read_text(encoding="utf-8"))


def examples(page: str) -> Iterator[Example]:
    marker = {}
    for token in _tokens(page):
        if token.type in ("fence", "code_block"):
            yield Example(page, token.map[0] + 1, token.info, token.content, marker)
        comment = token.content.strip() if token.type == "html_block" else ""
        if hidden := re.fullmatch(r"<!-- python\s(.*)-->", comment, re.DOTALL):
            yield Example(page, token.map[0] + 1, "python", hidden[1], {})
        marker = dict(re.findall(r"^<!-- (not run|needs|file|exit status): (.*) -->$", comment))


def links(page: str) -> list[str]:
    """The targets of its links and images, except those on the web."""
    inline = [child for token in _tokens(page) for child in token.children or ()]
    targets = [child.attrs.get("href") or child.attrs.get("src") for child in inline]
    return [target for target in targets if target and "://" not in target]


def anchors(page: str) -> set[str]:
    """The anchors that GitHub gives its headings."""
    tokens = _tokens(page)
    headings = [
        tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open"
    ]
    names = [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]
    return {f"{name}-{n}" if (n := names[:index].count(name)) else name for index, name in enumerate(names)}
