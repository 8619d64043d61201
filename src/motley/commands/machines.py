"""Commands for the machines themselves: installing them, and their power."""

import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from motley.commands.common import command, finish, say, site_file, waiting_seconds
from motley.commands.views import print_by_hosts
from motley.model.discovered import addresses_file
from motley.model.errors import BadInput, parse_flag, suggest
from motley.model.hostlist import Hostlist, brief, fold
from motley.model.load import load_site
from motley.model.site import Site
from motley.model.units import counted

NONE_BOOTED = "No new machine tried to boot from the network."


def _may_wipe(named: Hostlist | None, alive: list[str]) -> bool:
    if named is None and sys.stdin.isatty():
        say(f"{fold(alive)} answers SSH. To wipe its disk, type those names:")
        named = parse_flag("wipe", Hostlist.parse, sys.stdin.readline().strip())
    return {*alive} <= {*(named or ())}


def _print_named(site: Site, named: dict[str, Any], free: list[str], is_json: bool) -> None:
    file, left = addresses_file(site.folder), f"; still free: {brief(free)}" if free else ""
    stored = f"Stored {counted(len(named), 'machine')} in {file}{left}."
    text = f"{stored}\nTo install: provision --hosts '{fold(named)}'"
    report = {"ok": bool(named), "file": str(file), "named": named, "free": free}
    finish(report, is_json, text if named else NONE_BOOTED)


@command(
    hosts="The hosts to install; with --learn or --csv, the names to give. A hostlist or a group.",
    wipe="By name, those of them that answer SSH and may lose their disks. Default: ask on the terminal.",
    accept="Store their hardware as it is, even where it has changed or lacks a part.",
    wait="How long to wait for the installs, or with --learn for new machines. Default: 2h.",
    learn="Install nothing: give the free names to new machines, in the order in which they are switched on.",
    csv="Install nothing: store the MAC addresses, BMC addresses and BMC passwords of a vendor's list.",
    mac_column="With --csv: the heading of the card that boots, where there are several.",
    disarm="Install nothing: make the hosts boot from their own disks again.",
)
def provision(
    site: str = ".",
    hosts: str | None = None,
    wipe: str | None = None,
    accept: bool = False,
    wait: str = "2h",
    learn: bool = False,
    csv: str | None = None,
    mac_column: str | None = None,
    disarm: bool = False,
    json: bool = False,
) -> None:
    """Install blank machines over the network, and bring them into service."""
    from motley.provisioning import name_machines
    from motley.provisioning.provision import Provision

    if sum(map(bool, (learn, csv, disarm, wipe or accept))) > 1 or (mac_column and not csv):
        raise BadInput(
            "give only one of --learn, --csv (with --mac-column), --disarm, and an install's flags"
        )
    seconds, loaded = waiting_seconds(wait), load_site(site_file(site), is_sketch=True)
    chosen = loaded.select(hosts)
    if csv:
        named = name_machines.from_list(loaded, Path(csv), chosen if hosts else None, mac_column or "")
        _print_named(loaded, named, [], json)
    elif learn:
        _print_named(loaded, *name_machines.learn(loaded, chosen, seconds, say), json)
    elif disarm:
        names = Provision(loaded, say).disarm(chosen)
        finish({"ok": True, "disarmed": names}, json, f"Disarmed: {brief(names) or 'none'}")
    elif not hosts:
        raise BadInput("--hosts is missing; name the hosts whose disks are to be wiped")
    else:
        may_wipe = partial(_may_wipe, parse_flag("wipe", Hostlist.parse, wipe) if wipe else None)
        results = Provision(loaded, say).run(chosen, may_wipe, accept, seconds)
        rows = [(each.status, name, each.message) for name, each in results.items()]
        is_ok = all(each.status != "failed" for each in results.values())
        report = {"ok": is_ok, "hosts": {name: asdict(each) for name, each in results.items()}}
        finish(report, json, lambda _: print_by_hosts(rows))


@command(
    action="status, on, off or cycle. It may stand alone: `power status`.",
    hosts="A hostlist or a group. Only status has a default: all that have a BMC.",
    force="Also cut the power of hosts with jobs, the cluster's state or shared folders.",
)
def power(
    action: str | None = None,
    site: str = ".",
    hosts: str | None = None,
    force: bool = False,
    json: bool = False,
) -> None:
    """Read or switch machines' power through their BMCs."""
    from motley.provisioning import power as operation

    if not action or action not in operation.ACTIONS:
        raise BadInput(f"power: {suggest(action or '', operation.ACTIONS)}")
    if action != "status" and not hosts:
        raise BadInput("--hosts is missing; name the hosts to switch")
    loaded = load_site(site_file(site), is_sketch=True)
    states = operation.power(loaded, loaded.select(hosts), action, force, say)
    is_ok = not any(each["message"] for each in states.values())
    rows = [(each["state"], name, each["message"]) for name, each in states.items()]
    finish({"ok": is_ok, "hosts": states}, json, lambda _: print_by_hosts(rows))
