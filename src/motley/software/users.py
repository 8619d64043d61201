"""Who still uses a module or a build."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from motley.model.hostlist import brief, in_order
from motley.model.site import Site
from motley.runs import in_service
from motley.slurm.client import Slurm
from motley.transport.connection import Connect
from motley.transport.fan_out import on_all

PROGRAM = Path(__file__).with_name("find_users.py")
# For each thing, by its name.
Patterns = Mapping[str, str]
Users = dict[str, set[str]]
MOST_NAMED = 5


def loading(module: str, is_default: bool) -> str:
    """Matches a script that loads the module, and variables in which it is loaded."""
    name, _, version = module.partition("/")
    # Lmod completes 2.1 to 2.1.4.
    starts = [f"{name}/{version[: dot.start()]}" for dot in re.finditer(r"\.", version)]
    spellings = "|".join(map(re.escape, (module, *starts, *[name, f"{name}/default"] * is_default)))
    in_script = rf"""\b(module|ml)\b[^\n\0]*[ \t'"]({spellings})(?![\w./+-])"""
    # As in `module load bwa/$VERSION`, or `module load $TOOL` after TOOL=bwa.
    by_variable = rf"\A#!(?=[^\0]*?\b(module|ml) [^\n;&|]*\$)[^\0]*?(?<![\w./-]){re.escape(name)}(?![\w.+-])"
    return rf"{in_script}|{by_variable}|\bLOADEDMODULES=([^\0]*:)?{re.escape(module)}[:\0]"


def naming(*paths: str) -> str:
    """Matches any of these paths of the tree, and what is in them."""
    return rf"/({'|'.join(map(re.escape, paths))})(?![\w.+-])"


def in_queue(site: Site, connect: Connect, patterns: Patterns) -> Users:
    """The batch jobs that wait or run. Raises Failure."""
    settings, slurm = site.description.scheduler, Slurm.on_controller(site, connect)
    request = {"patterns": patterns, "state_folder": settings.state_dir, "jobs": slurm.script_ids()}
    # As the owner of the state folder, which may be on a share that squashes root.
    words = (*slurm.host.python, "-Ic", PROGRAM.read_text())
    return _read(Slurm(site, slurm.host, settings.user).run(*words, stdin=json.dumps(request)))


def at_work(site: Site, connect: Connect, patterns: Patterns) -> Users:
    """The processes of login nodes, and of nodes that have jobs. Raises Failure if one does not answer."""
    busy = {*Slurm.on_controller(site, connect).jobs()}
    reachable = {*in_service(site.hosts[name] for name in busy if name in site.hosts)}
    names = {*in_service(site.with_role("login")), *reachable}
    unknown = (
        {f"perhaps the jobs on {brief(busy - reachable)}, out of Motley's reach"}
        if busy - reachable
        else set()
    )
    program, request = PROGRAM.read_text(), json.dumps({"patterns": patterns})
    said = on_all(map(connect, names), lambda host: host.run(*host.python, "-Ic", program, stdin=request))
    each_host = [_read(text) for text in said.values()]
    return {name: unknown.union(*(found[name] for found in each_host)) for name in patterns}


def _read(text: str) -> Users:
    return {name: {*users} for name, users in json.loads(text).items()}


def in_words(users: Iterable[str]) -> str:
    names = in_order(users)
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return f"in use by {', '.join(names[:MOST_NAMED])}{more}"
