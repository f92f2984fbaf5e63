"""Filling the templates: `report.html`, which is one file that needs no network, and a notebook's output."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from workbench.report.paths import without_folders
from workbench.stored import replacing


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("workbench.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # a template is filled once, so folding its constants does not pay
    )
    environment.filters |= {
        "names_as_code": _names_as_code,
        "without_folders": without_folders,
        "headings": _headings,
        "scoped": _scoped,
    }
    return environment


def render(template: str, contents: Mapping[str, Any]) -> str:
    return _environment().get_template(template).render(contents)


def write_page(path: Path, template: str, contents: Mapping[str, Any]) -> Path:
    html = render(template, contents)
    with replacing(path) as temporary:
        temporary.write_text(html, encoding="utf-8", errors="replace")
    return path


def _names_as_code(sentence: str) -> Markup:
    parts = re.split(r"`([^`]+)`", without_folders(sentence))
    return Markup().join(Markup("<code>{}</code>").format(p) if i % 2 else p for i, p in enumerate(parts))


def _headings(html: str) -> list[tuple[str, str]]:
    """Each section's anchor and title. Users' text is escaped by now, so it cannot pass for either."""
    found = re.findall(
        r'<section id="([\w-]+)"(?: aria-label="(\w+)")?[^>]*>\s*<h2>(.*?)<(?:small|/h2)>', html, re.S
    )
    return [(anchor, label or Markup(title).striptags()) for anchor, label, title in found]


def _scoped(css: str, scope: str) -> Markup:
    """Rules, one to a line, that now apply only within `scope`."""
    rules = (line.partition(" {") for line in css.splitlines() if line)
    return Markup(
        "\n".join(f"{scope} {f', {scope} '.join(names.split(', '))} {{{rest}" for names, _, rest in rules)
    )
