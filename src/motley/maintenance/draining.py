"""Takes nodes out of service, and back."""

from typing import Any

from motley.applying.history import recording
from motley.engine.evaluate import Evaluator
from motley.maintenance.roll import REASON as ROLLING
from motley.model.errors import BadInput
from motley.model.hostlist import brief
from motley.model.site import Host, Site
from motley.runs import Say, in_service, require_real
from motley.slurm.client import Slurm
from motley.slurm.job_runs import NODE_PROGRAM
from motley.slurm.nodes import AUTOMATIC, Node
from motley.transport.connection import Connection
from motley.transport.fan_out import on_each
from motley.waiting import is_met_within

LONGEST_REASON, POLL_SECONDS, RETURN_SECONDS = 200, 3, 60


def _known_nodes(chosen: list[Host], states: dict[str, Node]) -> list[str]:
    if others := [host.name for host in chosen if not host.profile.has("compute")]:
        raise BadInput(f"--hosts: {brief(others)} runs no jobs; name only compute nodes")
    if unknown := [host.name for host in chosen if host.name not in states]:
        raise BadInput(f"--hosts: Slurm does not know {brief(unknown)} yet; run `apply` first")
    return [host.name for host in chosen]


def plain_reason(text: str) -> str:
    """scontrol drops a quote at the end."""
    reason = " ".join(text.split()).replace('"', "'")
    if not reason.isprintable() or len(reason) > LONGEST_REASON:
        raise BadInput(f"--reason: give one line of up to {LONGEST_REASON} characters")
    if reason.startswith(AUTOMATIC) or reason == "none":
        raise BadInput(
            "--reason: Motley would take that for its own or Slurm's, and resume the node; reword it"
        )
    return reason + " " * reason.endswith("'")


def drain(site: Site, chosen: list[Host], reason: str, wait: int, say: Say) -> dict[str, Any]:
    """Running jobs go on. `wait` is the seconds to wait for them."""
    require_real(site)
    reason, connect = plain_reason(reason), Evaluator(site).connect
    slurm = Slurm.on_any_controller(site, connect)
    names = _known_nodes(chosen, states := slurm.nodes())
    with recording(site, connect, "drain", say) as recorder:
        slurm.drain(names, reason)
        recorder.note(names, f"drain: {reason}")

    def jobs() -> dict[str, list[str]]:
        return {name: ids for name, ids in slurm.jobs().items() if name in names}

    if wait and (busy := jobs()):
        say(f"Waiting for the jobs on {brief(busy)}")
    is_empty = is_met_within(lambda: not jobs(), wait, POLL_SECONDS)
    replaced = {
        name: states[name].reason for name in names if states[name].is_out and states[name].reason != reason
    }
    return {"ok": is_empty or not wait, "drained": names, "jobs": jobs(), "earlier_reasons": replaced}


def resume(site: Site, chosen: list[Host], is_forced: bool, say: Say) -> dict[str, Any]:
    """Only the nodes that pass their health check, as jobs would otherwise fail there until the next one."""
    require_real(site)
    connect = Evaluator(site).connect
    slurm = Slurm.on_any_controller(site, connect)
    states = slurm.nodes()
    out = [name for name in _known_nodes(chosen, states) if states[name].is_out]
    kept = {
        name: "cluster.yml marks it offline; change it there"
        for name in out
        if site.hosts[name].profile.settings.offline
    }
    if not is_forced:
        kept |= {
            name: "a roll has not finished with it; run `roll`"
            for name in out
            if states[name].reason == ROLLING
        }

    def faults(node: Connection) -> str:
        # Slurm takes a node's word for its memory and GPUs only when its slurmd starts.
        if states[node.name].state.startswith("inval"):
            node.attempt("systemctl", "restart", "slurmd")
        result = node.attempt(NODE_PROGRAM, "faults")
        return "; ".join(result.stdout.splitlines()) or result.error if result.rc else ""

    reachable = in_service(site.hosts[name] for name in out if name not in kept)
    found, errors = on_each((connect(name).unshared for name in reachable), faults)
    if not is_forced:
        kept |= {
            name: f"{why}; --force resumes it all the same"
            for name, why in {**found, **errors}.items()
            if why
        }
    names = [name for name in out if name not in kept]
    is_met_within(lambda: not _invalid(slurm, names), 15, 1)
    kept |= {name: f"Slurm finds it unlike slurm.conf: {why}" for name, why in _invalid(slurm, names).items()}
    names = [name for name in names if name not in kept]
    with recording(site, connect, "resume", say) as recorder:
        slurm.resume(names)
        for name in names:
            recorder.note([name], f"resume, after: {states[name].reason}")
    is_met_within(lambda: not _absent(slurm, names), RETURN_SECONDS, 1)
    kept |= dict.fromkeys(
        _absent(slurm, names), "it is resumed, and takes no jobs yet; `why --host` says more"
    )
    unchanged = [host.name for host in chosen if host.name not in out]
    return {
        "ok": not kept,
        "resumed": [name for name in names if name not in kept],
        "kept": kept,
        "in_service": unchanged,
    }


def _invalid(slurm: Slurm, names: list[str]) -> dict[str, str]:
    return {
        name: node.reason
        for name, node in slurm.nodes().items()
        if name in names and node.state.startswith("inval")
    }


def _absent(slurm: Slurm, names: list[str]) -> list[str]:
    return [name for name, node in slurm.nodes().items() if name in names and not node.takes_jobs]
