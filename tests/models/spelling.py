"""How a model could write a value under a lowered schema, worked out from that schema alone."""

import json
from itertools import product

from jsonschema import Draft202012Validator

from tests.models.rules import resolve


def spellings(value, schema):
    """Every candidate that the lowered schema allows."""
    return _spell(value, schema, schema)


def _valid(value, node, root):
    return Draft202012Validator(node | {"$defs": root.get("$defs", {})}).is_valid(value)


def _spell(value, node, root):
    if node is True:
        return iter([value])
    return (candidate for candidate in _candidates(value, node, root) if _valid(candidate, node, root))


def _candidates(value, node, root):
    properties = node.get("properties", {})
    if "$ref" in node:
        yield from _spell(value, resolve(node, root), root)
    elif "anyOf" in node:
        for branch in node["anyOf"]:
            yield from _spell(value, branch, root)
    elif "_json" in properties:
        yield {"_json": json.dumps(value)}
    elif "_case" in properties:
        for inner in _spell(value, properties["value"], root):
            yield {"_case": properties["_case"]["enum"][0], "value": inner}
    elif isinstance(value, dict) and "properties" in node:
        yield from _objects(value, node, root)
    elif isinstance(value, list) and "items" in node:
        yield from map(list, product(*(_spell(item, node["items"], root) for item in value)))
    else:
        yield value


def _objects(value, node, root):
    properties = node["properties"]
    if "_entries" in properties:
        entries = [{"key": key, "value": item} for key, item in value.items() if key not in properties]
        value = {key: item for key, item in value.items() if key in properties} | {"_entries": entries}
    if node["additionalProperties"] is False and not value.keys() <= properties.keys():
        return
    choices = {
        key: _spell(item, properties.get(key, node["additionalProperties"]), root)
        for key, item in value.items()
    }
    for key in node["required"]:
        if key not in value:
            choices[key] = [
                filler for filler in ({"_omit": True}, None) if _valid(filler, properties[key], root)
            ]
    for chosen in product(*choices.values()):
        yield dict(zip(choices, chosen, strict=True))
