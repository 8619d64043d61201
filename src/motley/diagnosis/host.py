"""Why a host is out of service, or what has lately gone wrong there."""

import math
import time
from typing import Any

from motley.applying.history import read_history
from motley.derive.roles import ansible_roles
from motley.diagnosis import events
from motley.diagnosis.events import Event, plain
from motley.engine.evaluate import Evaluator
from motley.model.errors import Failure
from motley.model.site import Host, Site
from motley.runs import require_real
from motley.slurm.client import Slurm
from motley.slurm.job_records import failed_on
from motley.slurm.job_runs import NODE_PROGRAM
from motley.transport.connection import Connect, Connection, RemoteError


def why_host(site: Site, host: Host, seconds: float) -> dict[str, Any]:
    """A source that does not answer is named in `unread`, and the others still count."""
    require_real(site)
    connect, end = Evaluator(site).connect, time.time()
    start, name = max(end - seconds, 86400), host.name
    report: dict[str, Any] = {"ok": True, "host": name, "state": "", "reason": "", "faults": None}
    report |= {"running": [], "ended_jobs": 0, "failed_jobs": 0, "unread": {}}
    found: list[Event] = []
    try:
        found += _from_slurm(site, connect, host, start, end, report) if host.profile.has("compute") else ()
    except RemoteError as why:
        report["unread"]["Slurm"] = str(why)
    try:
        changes = [*events.of_history(read_history(site, connect), {name}, -math.inf, end)]
        # The last one counts however long ago it was.
        found += [each for each in changes if each.time >= start] or changes[-1:]
    except Failure as why:
        report["unread"]["the history"] = str(why)
    try:
        if host.profile.group.managed:
            # An open connection would hang if its host has died.
            own = connect(name).unshared
            found += events.of_journal(own, start, end)
            report["faults"] = _faults(site, host, own)
    except RemoteError as why:
        report["unread"][name] = str(why)
    return report | {"events": events.timeline(found)}


def _from_slurm(
    site: Site, connect: Connect, host: Host, start: float, end: float, report: dict[str, Any]
) -> list[Event]:
    slurm, name = Slurm.on_any_controller(site, connect), host.name
    if node := slurm.nodes().get(name):
        state = node.state.rstrip("*") + ", and does not respond" * (not node.responds)
        report |= {"state": state, "reason": plain(node.reason) if node.is_out else ""}
    failed, ended = failed_on(slurm, name, start, end)
    report |= {"running": slurm.jobs().get(name, []), "ended_jobs": ended, "failed_jobs": len(failed)}
    jobs = (
        Event(
            int(each.end),
            name,
            "job",
            f"{each.label} of {each.user} ({each.name}): {each.kind}, exit code {each.exit_code}",
        )
        for each in failed
    )
    return [*events.of_slurm(slurm, [name], start, end), *jobs]


def _faults(site: Site, host: Host, own: Connection) -> list[str]:
    """What the health check finds now, and the services of Motley's that have stopped."""
    checked = own.attempt(NODE_PROGRAM, "faults") if ansible_roles(site, host)["agent"] else None
    faults = (checked.stdout.splitlines() or [checked.error]) if checked and checked.rc else []
    servers = own.run_module("server_faults", {"slurm": None, "has_database": False}, check_mode=True)
    return [*faults, *(reason for _, _, reason in servers["faults"])]
