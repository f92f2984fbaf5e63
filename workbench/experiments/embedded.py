"""A model written inside a config, and the config's lines to which its errors point."""

import re
from dataclasses import replace

from ruamel.yaml.nodes import ScalarNode

from workbench.errors import Place, Source
from workbench.experiments.document import Document

_STATEMENT = re.compile(r"\s*\w+(\[.*\])?\s*(~|\+=|=\s)")


def embedded_source(document: Document, text: str) -> Source:
    node, place = document.model_node, document.place(("model",))
    if node is None or place is None:
        return Source(text, "model" if place is None else "--set model")
    written = _written(document, node)
    # Without `|`, YAML joins the lines. Where they are whole statements, that was not what was meant.
    if node.style in (None, ">") and any(map(_STATEMENT.match, written[1:])):
        text = "\n".join(line.strip() for line in written)
    return Source(text, place.file, _first_line(node))


def in_config(document: Document, source: Source, place: Place) -> Place:
    """Correct a place in the model for the line breaks that YAML adds or removes in quoted text."""
    node = document.model_node
    lines = source.text.split("\n")
    if node is None or node.style == "|" or place.line is None:
        return place
    if not place.file == source.file == document.places[()].file:
        return place
    position = place.line - source.first_line
    if not 0 <= position < len(lines) or lines[position].strip() != place.text.strip():
        return place
    written, row, column = _written(document, node), 0, 0
    for line in lines[: position + 1]:
        opening = re.split(r"""["'\\]""", line.strip())[0][:20]
        for later in range(row, len(written)):
            found = written[later].find(opening, column if later == row else 0)
            if found >= 0:
                row, column = later, found + len(opening)
                break
    return replace(place, line=_first_line(node) + row)


def _first_line(node: ScalarNode) -> int:
    return int(node.start_mark.line) + (2 if node.style in ("|", ">") else 1)


def _written(document: Document, node: ScalarNode) -> list[str]:
    """The scalar's lines as they stand in the file."""
    lines = document.lines[node.start_mark.line : node.end_mark.line + 1]
    lines[-1] = lines[-1][: node.end_mark.column]
    lines[0] = lines[0][node.start_mark.column :]
    return lines[1:] if node.style in ("|", ">") else lines
