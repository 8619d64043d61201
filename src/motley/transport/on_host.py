"""Runs the collection's modules one after another on a host, from sources that come with the request."""

from __future__ import annotations

import gc
import importlib
import json
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class Sources:
    """An importer."""

    def __init__(self, texts: dict[str, str]) -> None:
        self._texts = texts

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader, is_package=not self._texts[name]) if name in self._texts else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(compile(self._texts[module.__name__], module.__name__, "exec"), vars(module))


def declared_units(steps: list[dict[str, Any]]) -> list[str]:
    states = [json.loads(step["arguments"]["state"]) for step in steps if step["module"] == "state"]
    mounts = [mount["service"] for state in states for mount in state["mounts"]]
    return [unit["name"] for unit in (*mounts, *(each for state in states for each in state["services"]))]


def main(request: dict[str, Any]) -> None:
    # The process is short, and mostly imports.
    gc.disable()
    sys.meta_path.insert(0, Sources(request["sources"]))
    host, module, services = (
        importlib.import_module(f"sent.module_utils.{name}") for name in ("host", "module", "state.services")
    )
    if request["check_mode"]:
        services.read_ahead(declared_units(request["steps"]))
    results: list[dict[str, Any]] = []
    rewritten: set[str] = set()
    foreseen: dict[str, Any] = {}
    for step in request["steps"]:
        if not step["module"]:
            results.append({"changes": [], "pending": [], "diff": []})
            continue
        ensure = importlib.import_module(f"sent.modules.{step['module']}").ensure
        run = host.Run(request["check_mode"], rewritten=rewritten)
        more = {"foreseen": foreseen} if "foreseen" in step["arguments"] else {}
        results.append(module.outcome(ensure, run, {**step["arguments"], **more}))
        foreseen.update(results[-1].pop("claims", {}))
    print(f"\n{json.dumps(results)}")
