"""Brings new, repaired or swapped machines into service: host key, hardware, apply, verify, resume."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from motley.applying.admission import cluster_lock
from motley.applying.apply import apply
from motley.applying.outcome import Outcome
from motley.applying.probe import probing_evaluator
from motley.checks.runner import MODULES, Check, require_sound_hosts
from motley.derive.provisioning import what_it_holds
from motley.discovery.hardware import from_hosts
from motley.model.errors import BadInput, Failure
from motley.model.hostlist import brief
from motley.model.load import load_site
from motley.model.site import Host, Site
from motley.runs import Say, require_real
from motley.slurm.client import Slurm
from motley.transport.host_keys import renew_host_key


@dataclass(frozen=True)
class Commissioned:
    outcome: Outcome
    skipped: list[Check]
    # The reasons of nodes that a person has drained, and that stay so.
    held: dict[str, str]


def commission(
    site: Site, names: list[str], slurm: Slurm, command: str, accepts: bool, say: Say
) -> Commissioned:
    """For a caller that holds the lock, and has drained them with `unverified(command)`."""
    hardware = from_hosts(site, [site.hosts[name] for name in names], accepts, say)
    faults = [f"{name} {why}" for name, why in hardware["unread"].items()]
    faults += [f"{each['hosts']} {each['message']}" for each in hardware["findings"] if not accepts]
    if faults:
        raise Failure(f"{'; '.join(faults)}. If it is meant, run `{command}` with --accept")
    site = load_site(site.file)
    chosen = [site.hosts[name] for name in names]
    nodes = [host.name for host in chosen if host.profile.has("compute")]
    # A new host or other hardware is news to the controller, and to every host that holds slurm.conf.
    is_news = hardware["changed"] or not slurm.is_set_up() or not slurm.nodes().keys() >= {*nodes}
    outcome = apply(site, site.select(None) if is_news else chosen, say)
    _require_needed(outcome, {*names, site.serving_controller.name}, say)
    require_sound_hosts(site, chosen, say)
    states = slurm.nodes()
    held = {name: states[name].reason for name in nodes if states[name].is_held_by_person}
    nodes = [name for name in nodes if name not in held]
    slurm.resume([name for name in nodes if states[name].is_out])
    try:
        slurm.await_service(nodes)
        free = [host for host in chosen if host.name not in held]
        skipped = require_sound_hosts(site, free, say, MODULES) if free else []
    except Failure:
        slurm.drain(nodes, unverified(command))
        raise
    return Commissioned(outcome, skipped, held)


def replace(site: Site, host: Host, trusts: Callable[[str], bool], accepts: bool, say: Say) -> dict[str, Any]:
    """`trusts` decides on the fingerprint of an unknown host key."""
    require_real(site)
    name, evaluator = host.name, probing_evaluator(site)
    if not host.profile.is_in_service:
        raise BadInput(f"{name} is marked offline or unmanaged; change that in cluster.yml first")
    if what_it_holds(site, host):
        raise BadInput(
            f"{name} holds the cluster's state or files; use `restore`, or bring them back and `apply`"
        )
    with cluster_lock(evaluator, "motley replace", say):
        slurm = Slurm.on_controller(site, evaluator.connect)
        if busy := slurm.busy([host]):
            raise Failure(f"{busy[0]}; wait, or cancel it if the machine is gone")
        fingerprint = renew_host_key(evaluator.connect(name), trusts)
        slurm.drain([name] if name in slurm.nodes() else [], unverified("replace"))
        done = commission(site, [name], slurm, "replace", accepts, say)
    applied = done.outcome.hosts[name]
    return {
        "ok": True,
        "host": name,
        "new_key": fingerprint,
        "changes": applied.changes,
        "pending": applied.pending,
        "skipped_checks": [f"{each.name}: {each.message}" for each in done.skipped],
    }


def unverified(command: str) -> str:
    return f"motley {command}: it is not verified yet"


def _require_needed(outcome: Outcome, needed: set[str], say: Say) -> None:
    """Other machines may still be blank, or switched off."""
    lost = {name: each for name, each in outcome.hosts.items() if each.is_lost}
    absent = [name for name, each in lost.items() if each.status == "unreachable" and name not in needed]
    if failed := [f"{name}: {each.message}" for name, each in lost.items() if name not in absent]:
        raise Failure("\n".join(failed))
    if outcome.message:
        raise Failure(outcome.message)
    if absent:
        say(f"{brief(absent)} did not answer; `apply` there once it does")
