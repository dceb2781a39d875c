"""JSON Schemas of the two files, from their types.

msgspec's own schemas would refuse what `boundary.schema` reads: one value for a list, a number for text.
"""

import json
import types
import typing
from typing import Any, Literal

import msgspec

from boundary.ownership import OwnershipSpec
from boundary.patterns import Pattern
from supervisor.config.spec import TasksSpec
from supervisor.config.units import Dollars, Duration, Tokens

Schema = dict[str, Any]

FILES: dict[str, type] = {"ownership": OwnershipSpec, "tasks": TasksSpec}

_NUMBER = r"[0-9]+(\.[0-9]+)?"


def _quantity(number: str, pattern: str, description: str) -> Schema:
    return {"description": description, "type": ["string", number], "pattern": f"^({pattern})$", "minimum": 0}


_SCALARS: dict[type, Schema] = {
    str: {"type": ["string", "number", "boolean"]},
    int: {"type": "integer", "minimum": 0},
    bool: {"enum": [True, False, "yes", "no", "on", "off"]},
}
_NAMED: dict[type, Schema] = {
    Pattern: {
        "description": "A path from the repository's root, and all below it. It may hold *, ? and **.",
        "type": ["string", "number"],
    },
    Duration: _quantity("number", f"{_NUMBER}|({_NUMBER} ?(ms|s|m|h|d) ?)+", "Like 90s, 30m or 1h30m."),
    Dollars: _quantity("number", rf"\$?{_NUMBER}", "Dollars, like 20 or 0.50."),
    Tokens: _quantity("integer", r"[0-9][0-9_]*((\.[0-9]+)?[kKmM])?", "Like 50000, 200k or 1.5M."),
}


def schema_text(name: str) -> str:
    definitions: dict[str, Schema] = {}
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",  # the draft that editors know best
        "title": f"{name}.yaml",
        **_struct(FILES[name], definitions),
        "definitions": definitions,
    }
    return json.dumps(schema, indent=2) + "\n"


def _describe(kind: Any, definitions: dict[str, Schema]) -> Schema:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Union, types.UnionType):
        # None stands for a key that was left out; it cannot be written.
        options = [_describe(option, definitions) for option in arguments if option is not types.NoneType]
        return options[0] if len(options) == 1 else {"anyOf": options}
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin is tuple:
        item = _describe(arguments[0], definitions)
        return {"anyOf": [{"type": ["array", "null"], "items": item}, item]}
    if origin is dict:
        return {"type": ["object", "null"], "additionalProperties": _describe(arguments[1], definitions)}
    if kind in _SCALARS:
        return _SCALARS[kind]
    if kind.__name__ not in definitions:
        definitions[kind.__name__] = _NAMED.get(kind) or _struct(kind, definitions)
    return {"$ref": f"#/definitions/{kind.__name__}"}


def _struct(kind: Any, definitions: dict[str, Schema]) -> Schema:
    properties = {}
    for field in msgspec.structs.fields(kind):
        schema = _describe(field.type, definitions)
        if type(field.default) in _SCALARS and field.default != "":
            schema = schema | {"default": field.default}
        properties[field.encode_name] = schema
    described = {"description": " ".join(kind.__doc__.split())} if kind.__doc__ else {}
    return described | {"type": ["object", "null"], "properties": properties, "additionalProperties": False}
