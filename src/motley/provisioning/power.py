"""Reads and switches machines' power, from the admin's machine or through a host."""

import json
from collections import defaultdict
from typing import Any

from motley.applying.history import recording
from motley.derive.provisioning import bmc_address, what_it_holds
from motley.engine.evaluate import Evaluator
from motley.engine.secrets import SecretStore
from motley.model.errors import BadInput, Failure
from motley.model.hostlist import brief
from motley.model.site import Host, Site
from motley.runs import Say, in_service, require_real
from motley.slurm.client import Slurm

ACTIONS = ("status", "on", "off", "cycle")
States = dict[str, dict[str, str]]


def own_passwords(site: Site) -> dict[str, str]:
    return dict(json.loads(SecretStore.of(site).read("bmc_passwords") or b"{}"))


def bmc_passwords(site: Site, hosts: list[Host]) -> dict[str, str]:
    own, usual = own_passwords(site), (SecretStore.of(site).read("bmc_password") or b"").decode()
    if lacking := [host.name for host in hosts if not own.get(host.name, usual)]:
        raise BadInput(f"no password for the BMC of {brief(lacking)}; run `secret.set --name bmc_password`")
    return {host.name: own.get(host.name, usual) for host in hosts}


def drive(site: Site, evaluator: Evaluator, hosts: list[Host], action: str) -> States:
    """Acts without checking for jobs. Returns each host's `state`, and a `message` if that is unknown."""
    # Ansible must load the collection, and the evaluator has started it.
    from ansible_collections.motley.hpc.plugins.module_utils.host import Run
    from ansible_collections.motley.hpc.plugins.modules import power as module

    passwords = bmc_passwords(site, hosts)
    by_way: dict[str | None, dict[str, Any]] = defaultdict(dict)
    for host in hosts:
        bmc = (settings := host.profile.settings).bmc
        by_way[bmc.via][host.name] = bmc.model_dump() | {
            "address": bmc_address(site, host),
            "password": passwords[host.name],
            "certificate": site.path(bmc.ca_file).read_text("ascii", "ignore") if bmc.ca_file else "",
            "firmware": "uefi" if settings.arch == "aarch64" else settings.install.firmware,
        }
    states: States = {}
    for via, bmcs in by_way.items():
        arguments = {"action": action, "bmcs": bmcs}
        if via:
            states |= evaluator.connect(via).run_module("power", arguments)["hosts"]
        else:
            states |= module.ensure(Run(check_mode=False), arguments)["hosts"]
    return {host.name: states[host.name] for host in hosts}


def power(site: Site, chosen: list[Host], action: str, is_forced: bool, say: Say) -> States:
    require_real(site)
    hosts = [host for host in chosen if bmc_address(site, host)]
    if len(hosts) < len(chosen) and (action != "status" or not hosts):
        lacking = brief(host.name for host in chosen if not bmc_address(site, host))
        raise BadInput(f"{lacking} has no BMC; give `bmc.network` or `bmc.address`, or run `provision --csv`")
    evaluator = Evaluator(site)
    if action in ("off", "cycle") and not is_forced:
        _require_idle(site, evaluator, hosts)
    if action == "status":
        return drive(site, evaluator, hosts, action)
    say(f"Power {action}: {brief(host.name for host in hosts)}")
    # A controller that is off would hold up its own start.
    keepers = in_service(host for host in site.controllers if host not in hosts)
    with recording(site, evaluator.connect, "power", say, keepers) as recorder:
        states = drive(site, evaluator, hosts, action)
        recorder.note((name for name, each in states.items() if not each["message"]), f"power {action}")
    return states


def _require_idle(site: Site, evaluator: Evaluator, hosts: list[Host]) -> None:
    reasons = [f"{host.name} holds {held}" for host in hosts if (held := what_it_holds(site, host))]
    if routers := [host.name for host in hosts if host.profile.has("lnet_router")]:
        reasons.append(f"{brief(routers)} routes Lustre")
    try:
        reasons = reasons or Slurm.on_controller(site, evaluator.connect).busy(hosts)
    except Failure as failure:
        reasons = [f"Slurm cannot be queried for jobs ({failure})"]
    if reasons:
        raise Failure(f"{'; '.join(reasons)}. Nothing was switched; --force does it all the same")
