"""Who still uses a module or a build."""

import functools
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from motley.model.errors import Failure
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


class Queue:
    """The jobs that wait or run, read once when first needed. Its methods raise Failure."""

    def __init__(self, site: Site, connect: Connect, is_ignored: bool = False) -> None:
        self._ids = functools.cache(
            lambda: [] if is_ignored else Slurm.on_controller(site, connect).job_ids()
        )

    def last(self) -> int:
        return max(self._ids(), default=0)

    def up_to(self, last: int) -> list[int]:
        return [job for job in self._ids() if job <= last] if last else []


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
    if busy - reachable:
        raise Failure(f"jobs run on {brief(busy - reachable)}, which Motley cannot reach")
    program, request = PROGRAM.read_text(), json.dumps({"patterns": patterns})
    said = on_all(map(connect, names), lambda host: host.run(*host.python, "-Ic", program, stdin=request))
    each_host = [_read(text) for text in said.values()]
    return {name: {who for found in each_host for who in found[name]} for name in patterns}


def _read(text: str) -> Users:
    return {name: {*users} for name, users in json.loads(text).items()}


def in_words(users: Iterable[str]) -> str:
    names = in_order(users)
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more
