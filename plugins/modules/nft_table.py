#!/usr/bin/python
from __future__ import annotations

from pathlib import Path
from typing import Any

from ..module_utils.host import Run, attempt, execute
from ..module_utils.module import argument_spec, serve

DOCUMENTATION = """
module: nft_table
short_description: Reloads an nftables table that differs from what its unit loaded
description: The unit keeps a listing of the table in /run/UNIT.loaded. Other tables are left alone.
options:
  table: {description: Its name in the family inet., type: str, required: true}
  unit: {description: The service that loads it., type: str, required: true}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)


def ensure(run: Run, params: dict[str, Any]) -> None:
    table, unit = params["table"], params["unit"]
    loaded = Path(f"/run/{unit}.loaded")
    is_changed = (
        loaded.exists() and attempt("nft", "list", "table", "inet", table).stdout != loaded.read_text()
    )
    if is_changed and run.change(f"put the rules of {unit} back"):
        execute("systemctl", "reload-or-restart", unit)


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
