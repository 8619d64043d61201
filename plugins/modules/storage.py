#!/usr/bin/python
from __future__ import annotations

from typing import Any

from ..module_utils.host import Run
from ..module_utils.module import argument_spec, serve
from ..module_utils.storage.location import place_of

DOCUMENTATION = """
module: storage
short_description: Reports which storage a folder is on
description: Changes nothing. Returns C(place), whose C(identity) is equal on hosts that share the folder.
options:
  folder: {description: The folder; it need not exist., type: str, required: true}
  mounts: {description: Folders that are to be mounted., type: list, elements: dict, default: []}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)


def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    return {"place": place_of(params["folder"], params["mounts"])}


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
