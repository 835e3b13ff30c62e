"""Validate JSON-RPC messages against the schema embedded in the installed Kodi executable."""

import json
import re
from functools import cache

from benchmarks.harness.kodi import find_kodi_executable

PYTHON_TYPES = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "null": (type(None),),
}


@cache
def load_schema():
    """Return the definitions of methods and types, by name."""
    entries = {}
    for text in re.findall(rb'\0("[A-Z][\w.]+": ?\{[^\0]*)', find_kodi_executable().read_bytes()):
        entries |= json.loads(b"{" + text + b"}")
    return entries


def validate_request(method, params):
    if load_schema().get(method, {}).get("type") != "method":
        return [f"no method {method}"]
    properties = {parameter["name"]: parameter for parameter in load_schema()[method]["params"]}
    return _validate_value(params, {"properties": properties, "additionalProperties": False}, method)


def validate_result(method, result):
    returns = load_schema()[method]["returns"]
    return _validate_value(
        result, returns if isinstance(returns, dict) else {"type": returns}, f"{method} result"
    )


def _validate_value(value, rule, location):
    """Return the errors in `value`, for the subset of JSON Schema draft 3 that player methods use."""
    errors = []
    for parent in _as_list(rule.get("extends", [])) + _as_list(rule.get("$ref", [])):
        errors += _validate_value(value, load_schema().get(parent, {}), location)
    if "type" in rule and not any(
        _has_type(value, expected_type, location) for expected_type in _as_list(rule["type"])
    ):
        errors.append(f"{location}: {value!r} has the wrong type")
    if "enum" in rule and value not in rule["enum"]:
        errors.append(f"{location}: {value!r} is not allowed")
    if type(value) in (int, float) and not rule.get("minimum", value) <= value <= rule.get("maximum", value):
        errors.append(f"{location}: {value} is out of range")
    if isinstance(value, list) and isinstance(rule.get("items"), dict):
        errors += [error for item in value for error in _validate_value(item, rule["items"], location)]
    if isinstance(value, dict):
        properties = rule.get("properties", {})
        for name, property_rule in properties.items():
            if name in value:
                errors += _validate_value(value[name], property_rule, f"{location}.{name}")
            elif property_rule.get("required"):
                errors.append(f"{location} lacks {name}")
        if rule.get("additionalProperties") is False:
            errors += [f"{location} has no {name}" for name in value.keys() - properties.keys()]
    return errors


def _as_list(value):
    return value if isinstance(value, list) else [value]


def _has_type(value, expected_type, location):
    if isinstance(expected_type, dict):
        return not _validate_value(value, expected_type, location)
    return expected_type == "any" or type(value) in PYTHON_TYPES[expected_type]
