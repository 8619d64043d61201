"""Brings a repaired or swapped machine back: host key, hardware, apply, verify, resume."""

from collections.abc import Callable
from typing import Any

from motley.applying.locking import cluster_lock
from motley.applying.probe import probing_evaluator
from motley.derive.provisioning import what_it_holds
from motley.maintenance.commission import commission, unverified
from motley.model.errors import BadInput, Failure
from motley.model.site import Host, Site
from motley.runs import Say, require_real
from motley.slurm.client import Slurm
from motley.transport.host_keys import renew_host_key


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
    with cluster_lock(site, evaluator, "motley replace", say):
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
