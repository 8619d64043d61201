"""Stores which machine is which host: from a vendor's list, or as the machines are switched on."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from motley.applying.admission import cluster_lock
from motley.applying.probe import probing_evaluator
from motley.derive.provisioning import bmc_address, what_it_holds
from motley.engine.secrets import SecretStore
from motley.grouping import by_key
from motley.model.discovered import HostAddresses, addresses_file, addresses_text, store
from motley.model.errors import BadInput, Unreadable, quoted, suggest
from motley.model.hostlist import brief
from motley.model.saved import read_saved
from motley.model.site import Host, Site
from motley.provisioning.install_settings import Blank
from motley.provisioning.power import own_passwords
from motley.provisioning.provisioner import Provisioner
from motley.provisioning.vendor_csv import MOST_ERRORS, Row, read_machines
from motley.runs import Say, require_real
from motley.waiting import is_met_within

LARGEST_LIST_MIB = 16
Named = dict[str, dict[str, str]]


def _store(site: Site, named: Named) -> None:
    hosts = dict(site.stored_addresses)
    for name, addresses in named.items():
        hosts[name] = hosts.get(name, HostAddresses()).model_copy(update=addresses)
    store(addresses_file(site.folder), addresses_text(hosts))


def from_list(site: Site, file: Path, chosen: list[Host] | None, mac_column: str) -> Named:
    """Lines without names go to the chosen hosts, in order."""
    try:
        rows = _by_host(site, read_machines(read_saved(file, LARGEST_LIST_MIB), mac_column), chosen)
        _refuse_clashes(site, rows)
    except Unreadable as why:
        raise BadInput("\n".join(f"{file}: {line}" for line in str(why).splitlines())) from None
    if passwords := {name: row.password for name, row in rows.items() if row.password}:
        SecretStore.of(site).write("bmc_passwords", json.dumps(own_passwords(site) | passwords).encode())
    named = {
        name: {key: value for key in ("mac", "bmc") if (value := getattr(row, key))}
        for name, row in rows.items()
    }
    _store(site, named)
    return named


def _by_host(site: Site, rows: list[Row], chosen: list[Host] | None) -> dict[str, Row]:
    if not any(row.name for row in rows):
        if len(chosen or ()) != len(rows):
            raise Unreadable(
                f"it has no column of host names; give --hosts for its {len(rows)} lines, in order"
            )
        return dict(zip((host.name for host in chosen or ()), rows, strict=True))
    spelt, found, faults = {name.lower(): name for name in site.hosts}, dict[str, Row](), list[str]()
    for row in rows:
        name = spelt.get(row.name.lower().partition(".")[0])
        if len(faults) == MOST_ERRORS:
            break
        if not name:
            faults.append(f"line {row.line}: no host {quoted(row.name)}; {suggest(row.name, site.hosts)}")
        elif found.setdefault(name, row) is not row:
            faults.append(f"line {row.line}: {name} is on line {found[name].line} too; keep one")
    if faults:
        raise Unreadable("\n".join(faults))
    wanted = {host.name for host in chosen} if chosen else found.keys()
    if missing := wanted - found.keys():
        raise Unreadable(f"it has no line for {brief(missing)}")
    return {name: row for name, row in found.items() if name in wanted}


def _refuse_clashes(site: Site, rows: Mapping[str, Row]) -> None:
    faults = []
    bmcs = {name: address for name, host in site.hosts.items() if (address := bmc_address(site, host))}
    hosts = {address: name for name, host in site.hosts.items() for address in site.names_of(host)}
    for row in (row for row in rows.values() if row.bmc in hosts):
        faults.append(f"line {row.line}: {row.bmc} is the host {hosts[row.bmc]} itself, and not a BMC")
    for key, present in (("mac", site.macs), ("bmc", bmcs)):
        given = {name: value for name, row in rows.items() if (value := getattr(row, key))}
        owners = by_key((value, name) for name, value in {**present, **given}.items())
        for name, value in given.items():
            stored, line = getattr(site.stored_addresses.get(name), key, None), rows[name].line
            if present.get(name) not in (None, value, stored):
                faults.append(f"line {line}: cluster.yml gives {name} {present[name]}, not {value}")
            elif owners[value][1:]:
                faults.append(f"line {line}: {value} would belong to {brief(owners[value])}")
    if faults:
        raise Unreadable("\n".join(faults[:MOST_ERRORS]))


def learn(site: Site, chosen: list[Host], seconds: int, say: Say) -> tuple[Named, list[str]]:
    """Returns the named hosts, and those still free. It only listens: no machine gets a reply."""
    require_real(site)
    evaluator = probing_evaluator(site)
    server = Provisioner(evaluator)
    blanks = [Blank(site, host) for host in chosen if host is not site.provisioner]
    free = [each for each in blanks if each.address and not each.mac and not what_it_holds(site, each.host)]
    free = [each for each in free if not each.host.profile.settings.offline]
    alive = server.listening([each.host for each in free])
    if not (free := [each for each in free if each.host.name not in alive]):
        raise BadInput("no name is free: each has a MAC address or answers SSH; add hosts to cluster.yml")
    with cluster_lock(evaluator, "motley provision --learn", say):
        server.set_up(say)
    since, seen, named = server.clock(), set(site.macs.values()), Named()

    def is_all_named() -> bool:
        for mac, arch in server.strangers(since).items():
            if mac in seen:
                continue
            seen.add(mac)
            if not (taken := next((each for each in free if arch in each.architectures), None)):
                say(f"  {mac} is {arch}, for which no name is free")
                continue
            free.remove(taken)
            named[taken.host.name] = {"mac": mac}
            _store(site, named)
            say(f"  {taken.host.name} is {mac} ({arch})")
        return not free

    say(f"Switch on {brief(each.host.name for each in free)} one at a time. Ctrl-C keeps what is learned.")
    with suppress(KeyboardInterrupt):
        is_met_within(is_all_named, seconds, 1)
    return named, [each.host.name for each in free]
