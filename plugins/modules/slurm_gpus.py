#!/usr/bin/python
from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from ..module_utils.host import HostError, Run
from ..module_utils.module import argument_spec, serve
from ..module_utils.slurm.commands import Slurm

DOCUMENTATION = """
module: slurm_gpus
short_description: Finds the nodes whose GPUs cannot change now, and drains those whose GPUs are about to
description:
  - Slurm ends a job whose GPUs change, and slurmd does not start without the device files in gres.conf.
  - Returns C(held), with the present C(gres) and gres.conf C(lines) of each node that is to keep them.
options:
  wanted: {description: Each has nodes and gres and lines., type: list, elements: dict, required: true}
  chosen: {description: The hosts of this run., type: list, elements: str, required: true}
  is_rolling: {description: The run is part of C(motley roll)., type: bool, default: false}
  controller: {description: The host that this runs on., type: str, required: true}
  prefix: {description: Slurm's install prefix., type: str, default: /usr}
  conf_dir: {description: The folder of slurm.conf., type: str, default: /etc/slurm}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)

Lines = list[dict[str, str]]


def by_node(slurm: Slurm, file: str, key: str) -> dict[str, Lines]:
    """By node, the lines that have this key. Empty unless Motley wrote the file."""
    path, found = Path(slurm.conf_dir, file), dict[str, Lines]()
    text = path.read_text(errors="replace") if path.exists() else ""
    for line in text.splitlines() if text.startswith("# Managed by Motley") else ():
        settings = dict(re.findall(r"(\w+)=(\S+)", line))
        for node in slurm.expand(settings.pop("NodeName", "") if key in settings else ""):
            found.setdefault(node, []).append(settings)
    return found


def gpus_in(gres: str, lines: Lines) -> set[str]:
    """The node's Gres entries for GPUs, and for the other resources in these lines of gres.conf."""
    names = {"gpu", *(line.get("Name") for line in lines)}
    return {each for each in re.sub(r"\([^)]*\)", "", gres).split(",") if each.partition(":")[0] in names}


def deferred_nodes(run: Run, slurm: Slurm, params: dict[str, Any]) -> dict[str, Any]:
    if not Path(slurm.conf_dir, "slurm.conf").exists() or not Path(slurm.program("scontrol")).exists():
        return {}
    old = by_node(slurm, "gres.conf", "NodeName")
    new = {node: each for each in params["wanted"] for node in slurm.expand(each["nodes"])}
    changing = {node for node in new if new[node]["lines"] != old.get(node, [])}
    if not changing:
        return {}
    if slurm.is_running():
        deferred = _not_free(run, slurm, {node: new[node] for node in changing}, old, params)
    else:
        # Jobs keep running while the controller is down, and their nodes cannot be listed.
        deferred = changing & old.keys()
    gres = by_node(slurm, "slurm.conf", "Gres")
    return {
        node: {"gres": gres[node][0]["Gres"] if node in gres else "", "lines": old.get(node, [])}
        for node in sorted(deferred)
    }


def _not_free(
    run: Run, slurm: Slurm, new: dict[str, Any], old: dict[str, Lines], params: dict[str, Any]
) -> set[str]:
    listing = slurm.listing("sinfo", "--Node", "--format=%N %G")
    rows = map(str.split, listing.splitlines())
    live = {node: gpus_in(gres, new[node]["lines"]) for node, gres in rows if node in new}
    wanted = {node: gpus_in(new[node]["gres"], new[node]["lines"]) for node in live}
    # Their gres.conf is gone or is someone else's, so there are no lines to keep.
    unknown = {node for node in live if live[node] and node not in old}
    if lost := {node for node in unknown & slurm.busy_nodes() if live[node] != wanted[node]}:
        raise HostError(
            f"jobs on {','.join(sorted(lost))} would end, as Slurm has other GPUs there than the site; "
            "state the same types and counts, or wait for the jobs"
        )
    changing = live.keys() - unknown
    # A MIG layout is made on the node and configured on the controller, so both must be in the run.
    together = {*params["chosen"]} if params["controller"] in params["chosen"] else set()
    has_mig = {node for node in changing if "MultipleFiles" in str([old.get(node), new[node]])}
    # One node of each type proves a new layout, and the others wait for `roll`.
    others = {node for each in params["wanted"] for node in sorted(slurm.expand(each["nodes"]))[1:]}
    apart = has_mig - together | (set() if params["is_rolling"] else has_mig & others & old.keys())
    slurm.drain_idle(run, changing & together - apart, "its GPUs are being changed")
    return apart | changing & slurm.busy_nodes()


def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    if deferred := deferred_nodes(run, Slurm.of(params), params):
        run.pending.append(
            f"Slurm keeps the old GPUs of {','.join(deferred)} until they have no jobs, "
            "or `motley roll` comes to them"
        )
    return {"held": deferred}


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
