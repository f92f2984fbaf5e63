"""A YAML file as plain values, with the place of each key."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.scanner import Scanner
from ruamel.yaml.tokens import ScalarToken

from workbench import limits
from workbench.data.spellings import INVISIBLE, MINUS
from workbench.errors import InputError, Key, Place, Source
from workbench.files import read_text
from workbench.foreign.reference import python_file_in

# YAML 1.2's numbers, of which ruamel.yaml takes some, such as -.5e3, for strings.
NUMBER = re.compile(r"[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?", re.ASCII)
_TAG = "tag:yaml.org,2002:"
_TOO_MANY = f"This holds more than the limit of {limits.CONFIG_VALUES:,} values. Put the data in a file."
_TOO_DEEP = f"This is nested more deeply than the limit of {limits.CONFIG_DEPTH}."
_DEEPEST_PLACE = 6
_OTHER_SPACE = re.compile("[\u00a0\u2000-\u200a\u202f\u3000]")
_CURLY = re.compile("[\u201c\u201d\u201e]([^\u201c\u201d]*)[\u201c\u201d]|\u2018([^\u2018]*)\u2019")
_UNCLOSED = re.compile("[\u201c\u201e][^\u201c\u201d]*|\u2018[^\u2019]*")
# Between double quotes, YAML would take the \n of "data\new.csv" for the end of a line.
_WINDOWS_PATH = re.compile(
    r"""(?<=[\s\[])"((?:[^"'\\\n~=]++|\\(?![\\"]|[uU][0-9A-Fa-f]{4}|x[0-9A-Fa-f]{2}))++)"""
    r"""(?:(?<=\.(?:csv|tsv|txt|npz|zip))|(?<=\.(?:xlsx|json))|(?<=\.model)|(?<=\.parquet))\""""
)
_IDENTIFIER = re.compile(r"0\d+")
_JSON_NUMBER = r"-?(?:0|[1-9]\d{0,17})(?:\.\d++)?(?:[eE][-+]?\d++)?"
_ROW = rf"\[\s*+{_JSON_NUMBER}(?:\s*+,\s*+{_JSON_NUMBER})*+\s*+\]"
_ARRAY = re.compile(rf"{_ROW}|\[\s*+{_ROW}(?:\s*+,\s*+{_ROW})*+\s*+\]".replace(r"\s", r"[ \n]"), re.ASCII)
_GROUPED = r"-?\d{1,3}(?:,\d{3})++(?:\.\d++)?"
# A list whose numbers stand apart, but for commas that could each set off thousands.
_SPACED_ROW = re.compile(rf"\[\s*+(?:(?:{_GROUPED}|[-+.\w]++)(?:,\s++|\s*+(?=\]))){{2,}}+\]")
_NO_COMMAS = "A comma ends a value here. Write numbers without commas, as in 1000."
_ARRAY_STYLE = "["
_LONG_ARRAY = 200  # characters


@dataclass
class Document:
    """Settings, and where each was written. `folder` is what their paths count from."""

    values: Any
    folder: Path = Path()
    places: dict[Key, Place] = field(default_factory=dict)
    typed: set[Key] = field(default_factory=set)
    lines: list[str] = field(default_factory=list)
    texts: dict[Key, ScalarNode] = field(default_factory=dict)
    """How each string but those of the data is written."""
    sources: dict[Key, Source] = field(default_factory=dict)
    """The strings that have been read as model text."""

    def place(self, key: Key) -> Place | None:
        """Where `key` is written, or else the nearest key that encloses it."""
        return next((self.places[key[:n]] for n in range(len(key), -1, -1) if key[:n] in self.places), None)

    def base(self, key: Key) -> Path:
        """The folder from which a path at `key` counts: the current one if it was typed in a command."""
        return Path() if any(key[: len(typed)] == typed for typed in self.typed) else self.folder


def read_document(path: Path) -> Document:
    document = parse_document(_as_meant(read_text(path, limits.CONFIG_BYTES)), str(path))
    document.folder = path.parent
    return document


def _as_meant(text: str) -> str:
    """Without what editors and web pages put in, and YAML refuses or takes otherwise."""
    text = _WINDOWS_PATH.sub(r"'\1'", _OTHER_SPACE.sub(" ", text).translate(INVISIBLE))
    if "\t" not in text:
        return text
    level = min(map(len, re.findall(r"^ +(?=[^\s#])", text, re.MULTILINE)), default=4)
    return re.sub(r"(?m)^[ \t]+", lambda indent: indent[0].expandtabs(level), text).replace("\t", " ")


def parse_document(text: str, file: str) -> Document:
    # Counting what parts the values is thousands of times quicker than reading them.
    if text.count(",") + text.count("- ") > limits.CONFIG_VALUES:
        raise InputError(_TOO_MANY, Place(file))
    reader = _Reader(text, file)
    root = reader.compose(text)
    if root is None:
        return Document(None, places=reader.places)
    reader.models = list(_models(root))
    values = reader.value(root, ())
    return Document(values, places=reader.places, lines=reader.lines, texts=reader.texts)


def _models(node: Node, is_model: bool = False) -> Iterator[str]:
    """The value of `model`, and each that a sweep gives it."""
    if isinstance(node, MappingNode):
        for name, value in (pair for pair in node.value if pair[0].value not in ("data", "predict")):
            yield from _models(value, is_model or name.value == "model")
    elif isinstance(node, SequenceNode):
        for item in node.value:
            yield from _models(item, is_model)
    elif is_model:
        yield node.value


class _Scanner(Scanner):
    def fetch_flow_sequence_start(self) -> None:
        """A long array of numbers is one token, for JSON's reader, which is a hundred times quicker."""
        found = _ARRAY.match(self.reader.buffer, self.reader.pointer)
        if not found or len(found[0]) < _LONG_ARRAY:
            super().fetch_flow_sequence_start()
            return
        self.save_possible_simple_key()
        self.allow_simple_key = False
        start = self.reader.get_mark()
        self.reader.forward(len(found[0]))
        self.tokens.append(ScalarToken(found[0], False, start, self.reader.get_mark(), _ARRAY_STYLE))


class _Reader:
    def __init__(self, text: str, file: str) -> None:
        self.yaml = YAML(typ="safe", pure=True)
        self.yaml.Scanner = _Scanner
        self.yaml.max_depth = limits.CONFIG_DEPTH
        self.file, self.text = file, text
        self.lines = text.split("\n")
        self.places: dict[Key, Place] = {(): Place(file)}
        self.sizes: dict[int, int] = {}
        self.texts: dict[Key, ScalarNode] = {}
        self.models: list[str] = []

    def at(self, line: int, start: int, end: int) -> Place:
        text = self.lines[min(line, len(self.lines) - 1)]
        return Place(self.file, line + 1, text, start, min(end, max(len(text), start + 1)))

    def place(self, node: Node) -> Place:
        start, end = node.start_mark, node.end_mark
        return self.at(start.line, start.column, end.column if end.line == start.line else start.column + 1)

    def compose(self, text: str) -> Node | None:
        try:
            root: Node | None = self.yaml.compose(text)
        except MarkedYAMLError as error:
            raise self.syntax_error(error) from None
        except ReaderError as error:
            line = text.count("\n", 0, error.position) + 1
            cause = f"YAML does not allow the character U+{error.character:04X}."
            raise InputError(cause, Place(self.file, line)) from None
        except AssertionError:
            raise InputError("This version of YAML is not known.", Place(self.file, 1)) from None
        if root is not None:
            self.size(root, 0)
        return root

    def syntax_error(self, error: MarkedYAMLError) -> InputError:
        mark, opened = error.problem_mark or error.context_mark, error.context_mark
        place = self.at(mark.line, mark.column, mark.column + 1)
        if type(error).__name__ == "MaxDepthExceededError":
            return InputError(_TOO_DEEP, place)
        cause = f"This is not valid YAML: {error.problem}"
        if opened is not None and opened.line != mark.line:
            cause += f" ({error.context} that starts on line {opened.line + 1})"
        return InputError(f"{cause}.", place)

    def size(self, node: Node, depth: int) -> int:
        """The number of values once aliases are expanded, without expanding them."""
        if depth > limits.CONFIG_DEPTH:
            raise InputError(_TOO_DEEP, self.place(node))
        if isinstance(node, ScalarNode):
            return 1 + (node.value.count(",") if node.style == _ARRAY_STYLE else 0)
        if id(node) not in self.sizes:
            children = node.value if isinstance(node, SequenceNode) else [pair[1] for pair in node.value]
            self.sizes[id(node)] = 1 + sum(self.size(child, depth + 1) for child in children)
        if self.sizes[id(node)] > limits.CONFIG_VALUES:
            raise InputError(_TOO_MANY, self.place(node))
        return self.sizes[id(node)]

    def value(self, node: Node, key: Key) -> Any:
        if len(key) > limits.CONFIG_DEPTH:
            raise InputError(_TOO_DEEP, self.place(node))
        if isinstance(node, MappingNode):
            return self.mapping(node, key)
        row = _SPACED_ROW.match(self.text, node.start_mark.index)
        if row and ", " in row[0] and re.search(_GROUPED, row[0]):
            raise InputError(_NO_COMMAS, self.place(node))
        if (
            key[:1] in (("data",), ("predict",))
            and isinstance(key[-1], str)
            and (labels := self.numbered_labels(node))
        ):
            return labels
        if isinstance(node, SequenceNode):
            return [self.entry(item, item, (*key, position)) for position, item in enumerate(node.value)]
        assert isinstance(node, ScalarNode)
        return self.scalar(node, key)

    def numbered_labels(self, node: Node) -> list[str]:
        """A list of numbers as it is typed, if it has both of two such as 1.1 and 1.10.

        Not for a model in Python, of which we cannot tell where it needs them as numbers again.
        """
        cells: list[str] = []
        if isinstance(node, SequenceNode):
            cells = [item.value if isinstance(item, ScalarNode) else "" for item in node.value]
        elif isinstance(node, ScalarNode) and node.style == _ARRAY_STYLE:
            cells = [cell.strip() for cell in node.value[1:-1].split(",")]
        decimals = {cell for cell in cells if "." in cell}
        is_merged = len({cell.rstrip("0") for cell in decimals}) < len(decimals)
        are_labels = is_merged and all(re.fullmatch(r"\d+(\.\d+)?", cell) for cell in cells)
        return cells if are_labels and not any(python_file_in(each, Path()) for each in self.models) else []

    def entry(self, marker: Node, node: Node, key: Key) -> Any:
        place = self.place(marker)
        if len(key) <= _DEEPEST_PLACE:
            self.places[key] = place
        split = re.search(r"\d,$", place.text[max(place.start - 2, 0) : place.start])
        if split and re.fullmatch(r"0\d\d(\.\d*)?", place.text[place.start : place.end]):
            raise InputError(_NO_COMMAS, place)
        return self.value(node, key)

    def mapping(self, node: MappingNode, key: Key) -> dict[str, Any]:
        values: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for name_node, value_node in node.value:
            name = name_node.value
            if not isinstance(name_node, ScalarNode):
                raise InputError("A key is a single name.", self.place(name_node))
            if name_node.tag == _TAG + "merge":
                for other in value_node.value if isinstance(value_node, SequenceNode) else [value_node]:
                    if not isinstance(other, MappingNode):
                        raise InputError("`<<` takes `key: value` settings.", self.place(name_node))
                    merged = self.mapping(other, key) | merged
            elif name in values:
                first = next(other for other, _ in node.value if other.value == name).start_mark.line + 1
                raise InputError(
                    f"`{name}` is given twice: it is also on line {first}.", self.place(name_node)
                )
            else:
                values[name] = self.entry(name_node, value_node, (*key, name))
        return merged | values

    def scalar(self, node: ScalarNode, key: Key) -> Any:
        if node.style == _ARRAY_STYLE:
            return json.loads(node.value)
        kind = str(node.tag).removeprefix(_TAG)
        is_label = key[:1] != ("data",) and len(key) > 2 and key[-1] == "label" and kind != "null"
        is_identifier = (
            key[:1] in (("data",), ("predict",)) and "steps" not in key and _IDENTIFIER.fullmatch(node.value)
        )
        if is_label or is_identifier or kind in ("timestamp", "value", "merge"):
            return node.value
        if kind == "str":
            if node.style is None and (quoted := _CURLY.fullmatch(node.value)):
                return quoted[1] or quoted[2] or ""
            if node.style is None and _UNCLOSED.fullmatch(node.value):
                raise InputError('This curly quote is not closed. Use straight ones: ".', self.place(node))
            if node.style is None and NUMBER.fullmatch(plain := re.sub(f"[{MINUS}]", "-", node.value)):
                return int(plain) if re.fullmatch(r"-\d{1,18}", plain) else float(plain)
            if key[:1] != ("data",):
                self.texts[key] = node
            return node.value
        if kind not in ("null", "bool", "int", "float"):
            raise InputError(f"The tag `{node.tag}` is not allowed. Put text in quotes.", self.place(node))
        try:
            return self.yaml.constructor.construct_object(node)
        except (ValueError, KeyError, IndexError):
            raise InputError("This is not a valid value. Put text in quotes.", self.place(node)) from None
