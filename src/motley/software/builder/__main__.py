"""Carries out request.json, in the scratch folder that holds it. Each line printed is one JSON object."""

import json
import os
from pathlib import Path
from typing import Any

from .image import publish_image
from .oneapi import publish_oneapi
from .pruning import builds, remove
from .running import BuildError, report
from .tree import Tree


def carry_out(request: dict[str, Any]) -> Any:
    tree = Tree(request["tree"])
    if request["action"] == "list":
        return tree.contents()
    if request["action"] == "builds":
        return builds(tree)
    if request["action"] == "remove":
        return remove(tree, request["files"], request["builds"])
    if request["action"] == "files":
        return tree.write(request["files"], request["unless_present"])
    # Jobs and users may be running here.
    os.nice(10)
    return (publish_image if request["action"] == "image" else publish_oneapi)(tree, request)


os.umask(0o022)
os.chmod(".", 0o755)
try:
    report(result=carry_out(json.loads(Path("request.json").read_text())))
except (BuildError, OSError) as error:
    report(error=str(error))
