"""The JSON Schema of cluster.yml, for editors."""

import re
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from motley.model.description import Description
from motley.model.values import ALSO, ONE_OR_MANY

WITH_UNIT = re.compile(r" Default: (\d+[A-Za-z])\.$")


class _Generator(GenerateJsonSchema):
    ignored_warning_kinds = {"non-serializable-default"}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def encode_default(self, default: Any) -> Any:
        """Shows only scalar defaults that are not empty."""
        return default if isinstance(default, bool | int | str) and default != "" else None


def json_schema() -> dict[str, Any]:
    generated = Description.model_json_schema(schema_generator=_Generator)
    return {"$schema": _Generator.schema_dialect, **_as_typed(generated), "title": "Motley cluster.yml"}


def _as_typed(node: Any) -> Any:
    """Widens the schema to what the model reads: one item, or a comma string, may stand for a list."""
    if isinstance(node, list):
        return [_as_typed(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: _as_typed(value) for key, value in node.items() if (key, value) != ("default", None)}
    # A time or a size is held in seconds or MiB, and a user who typed that number would get something else.
    if type(node.get("default")) is int and (typed := WITH_UNIT.search(node.get("description", ""))):
        node |= {"default": typed[1], "description": node["description"][: typed.start()]}
    (marker,) = ONE_OR_MANY
    if node.pop(marker, False) and "items" in node:
        items = node.pop("items")
        one = items if "$ref" in items else {"type": "string"}
        node["anyOf"] = [{"type": node.pop("type"), "items": items}, one]
    if types := node.pop(ALSO, None):
        outer = {key: node.pop(key) for key in node.keys() & {"description"}}
        return {"anyOf": [node, {"type": types}], **outer}
    return node
