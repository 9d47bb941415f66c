# SPDX-License-Identifier: BSD-2-Clause
"""proto/schema.json, made strict.

The published schema leaves room for later fields, states and error names.
Today's daemon must send only those that it describes.
"""

import functools
import json

import jsonschema
from harness import ROOT

PUBLISHED = json.loads((ROOT / "proto/schema.json").read_text())


def closed(node):
    """Forbid unlisted fields of objects, and unlisted values of names."""
    if isinstance(node, list):
        return [closed(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: closed(value) for key, value in node.items()}
    if node.get("type") == "object" and "properties" in node:
        node.setdefault("additionalProperties", False)
    if node.get("type") == "string" and "examples" in node:
        node["enum"] = node["examples"]
    return node


@functools.cache
def validator(name, strict=True):
    definitions = closed(PUBLISHED["definitions"]) if strict else PUBLISHED["definitions"]
    return jsonschema.Draft7Validator({**definitions[name], "definitions": definitions})


def check(name, message):
    """Fail unless message fits the named definition."""
    error = jsonschema.exceptions.best_match(validator(name).iter_errors(message))
    assert error is None, f"not a valid {name}: {error.message[:500]}\nin {str(message)[:2000]}"
