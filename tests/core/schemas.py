"""Validators for the published formats."""

import json
from importlib.resources import files

from jsonschema import Draft202012Validator
from referencing import Registry


def validator(name):
    schema = json.loads((files("frisk_core") / "schemas" / f"{name}.schema.json").read_bytes())
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema, registry=Registry())
