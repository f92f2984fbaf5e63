"""The JSON Schema of a config, in draft 7, which editors know best.

Nothing at the top level is required, since a sweep or `--set` may supply it. There is no title, which
yaml-language-server would repeat in every hover.
"""

from typing import Any

from tools.reference.keys import (
    FILES,
    KINDS,
    PLOTS,
    RANGES,
    SECTIONS,
    Group,
    Section,
    Setting,
    Swept,
    settings,
)

type Json = dict[str, Any]

KIND_MEANING = "The kind of experiment, which decides the other keys."


def schema() -> Json:
    def when(kind: str) -> Json:
        test: Json = {"properties": {"kind": {"const": kind}}}
        group: Json = _object(KINDS[kind], kind) | {"required": []}
        group["properties"] |= {"kind": {}} | _object(Swept)["properties"]
        return {"if": test if kind == "posterior" else test | {"required": ["kind"]}, "then": group}

    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$comment": "An experiment of the MCMC workbench",
        "type": "object",
        "properties": {"kind": {"enum": list(KINDS), "default": "posterior"} | _described(KIND_MEANING)},
        "allOf": [when(kind) for kind in KINDS],
        "definitions": {section.anchor: _section(section) for section in SECTIONS},
    }


def _object(group: Group, kind: str = "") -> Json:
    found = settings(group, kind)
    return {
        "type": "object",
        "properties": {each.name: _value(each) | _described(each.meaning) for each in found},
        "required": [each.name for each in found if each.is_required],
        "additionalProperties": False,
    }


def _described(meaning: str) -> Json:
    """An editor shows the backticks of a plain `description` as they are."""
    return {"description": meaning} | ({"markdownDescription": meaning} if "`" in meaning else {})


def _value(setting: Setting) -> Json:
    if setting.within is None:
        # An editor would offer a default of null as a value.
        return {key: each for key, each in _lenient(setting.schema).items() if each is not None}
    return _any_of(_reference(setting.within), {"type": "null"})


def _lenient(schema: Any) -> Any:
    """As the readers are: one item does for a list, and a number for text."""
    if isinstance(schema, list):
        return list(map(_lenient, schema))
    if not isinstance(schema, dict):
        return schema
    schema = {key: each if key == "default" else _lenient(each) for key, each in schema.items()}
    if schema.get("type") == "array":
        return _any_of(schema, schema.get("items", {}))
    if schema.get("type") == "string" and "enum" not in schema:
        return schema | {"type": ["string", "number"]}
    return schema


def _section(section: Section) -> Json:
    if section.entries is not None:
        options = {
            name: _object(group) | {"type": ["object", "null"]} for name, group in section.entries.items()
        }
        named = {"type": "object", "properties": options, "additionalProperties": False, "maxProperties": 1}
        return _one_or_more(section, _any_of({"enum": list(options)}, named))
    assert section.group is not None
    keys = _object(section.group)
    if section is FILES:
        # Any other mapping is inline values. `file` is named outside the test so that an editor offers it.
        offered = {"properties": {"file": _described(keys["properties"]["file"]["description"])}}
        return _one_or_more(section, offered | {"if": _having("file", {"type": "string"}), "then": keys})
    if section is RANGES:
        return {"type": "object", "additionalProperties": {"if": _having("from", {}), "then": keys}}
    return _any_of(keys, {"type": ["string", "array"]}) if section is PLOTS else keys


def _having(key: str, value: Json) -> Json:
    return {"type": "object", "required": [key], "properties": {key: value}}


def _one_or_more(section: Section, item: Json) -> Json:
    return {"if": {"type": "array"}, "then": {"items": _reference(section)}, "else": item}


def _reference(section: Section) -> Json:
    return {"$ref": f"#/definitions/{section.anchor}"}


def _any_of(*schemas: Json) -> Json:
    return {"anyOf": list(schemas)}
