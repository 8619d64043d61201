"""Reads the switches of each fabric into the site, from the hosts or from a saved scan."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from motley.discovery.ibnetdiscover import read_ibnetdiscover
from motley.discovery.opareport import read_opareport
from motley.discovery.scan import Fabric
from motley.discovery.survey import Survey, survey
from motley.model.discovered import fabric_file, fabric_names, fabric_text, store
from motley.model.errors import BadInput, Failure, Unreadable, quoted, suggest
from motley.model.hostlist import brief
from motley.model.saved import read_saved
from motley.model.site import Host, Site
from motley.runs import Say, require_real
from motley.transport.connection import Connection, RemoteError

LARGEST_DUMP_MIB = 256
MOST_IDLE_SCANS = 3
SCAN_SECONDS = 600
# Without a device that the kernel knows, the program takes the first port that is up.
FIND_CARD = 'net=/sys/class/net/$0; card=$(ls "$net/device/infiniband" 2>/dev/null | head -n1); '


@dataclass(frozen=True)
class Scanner:
    program: str
    arguments: str
    read: Callable[[str], Fabric]


SCANNERS = {
    "infiniband": Scanner(
        "ibnetdiscover", '${card:+-C $card -P $(($(cat "$net/dev_port") + 1))}', read_ibnetdiscover
    ),
    "omnipath": Scanner("opareport", "-o topology ${card:+-h $((${card##*_} + 1))}", read_opareport),
}


def discover(
    site: Site, chosen: list[Host], network: str | None, dumps: dict[str, Path], say: Say
) -> dict[str, Any]:
    """By network. With `dumps`, by kind of network, no host is queried. It stores all or nothing."""
    names = _networks(site, network)
    if dumps:
        scans = {_network_of(site, names, kind): _read_dump(file, kind) for kind, file in dumps.items()}
    elif not names:
        raise BadInput(
            f"{site.name} has no network of kind infiniband or omnipath; add one, or give a saved scan"
        )
    else:
        reachable = {name: hosts for name in names if (hosts := _scanning_hosts(chosen, name))}
        if not reachable:
            raise BadInput(f"no chosen host that is in service is on {' or '.join(names)}; give a saved scan")
        scans = {name: _scan(site, name, hosts, say) for name, hosts in reachable.items()}
    surveys = {name: survey(site, name, fabric) for name, fabric in scans.items()}
    for name, found in surveys.items():
        if not found.found:
            seen = ", ".join(map(quoted, list(dict.fromkeys(found.other_adapters))[:3])) or "none"
            raise (BadInput if dumps else Failure)(
                f'no adapter bears the name of a host on "{name}" (it has {seen}); check --network, '
                "or run rdma-ndd on the hosts, which names their adapters"
            )
    return {name: _store(site, name, found, scans[name]) for name, found in surveys.items()}


def can_scan(site: Site, chosen: list[Host]) -> bool:
    return any(_scanning_hosts(chosen, name) for name in _networks(site, None))


def _networks(site: Site, network: str | None) -> list[str]:
    fabrics = [name for name, each in site.description.networks.items() if each.is_fabric]
    if network and network not in fabrics:
        hint = suggest(network, fabrics, "it has none")
        raise BadInput(f"--network: {quoted(network)} is no fabric of {site.name}; {hint}")
    return [network] if network else fabrics


def _network_of(site: Site, names: list[str], kind: str) -> str:
    fitting = [name for name in names if site.description.networks[name].kind == kind]
    flag = f"--{SCANNERS[kind].program}"
    if not fitting and kind in {*fabric_names(site.description.networks)} - {*site.description.networks}:
        return kind
    if not fitting:
        raise BadInput(f"{flag} is for a network of kind {kind}; check --network")
    if len(fitting) > 1:
        raise BadInput(f"{flag}: add --network, to say whether it is of {' or '.join(fitting)}")
    return fitting[0]


def _read_dump(file: Path, kind: str) -> Fabric:
    try:
        return SCANNERS[kind].read(read_saved(file, LARGEST_DUMP_MIB))
    except Unreadable as why:
        raise BadInput(f"{file}: {why}") from None


def _scanning_hosts(chosen: list[Host], network: str) -> list[Host]:
    """Compute nodes last: they have jobs to run, and no opareport."""
    hosts = (host for host in chosen if host.profile.is_in_service and network in host.addresses)
    return sorted(hosts, key=lambda host: host.profile.has("compute"))


def _scan(site: Site, network: str, hosts: list[Host], say: Say) -> Fabric:
    """A host that one scan does not see may be on a fabric of its own, so it scans next."""
    from motley.engine.evaluate import Evaluator

    require_real(site)
    evaluator, scanner = Evaluator(site), SCANNERS[site.description.networks[network].kind]
    whole, seen, idle_scans, faults = Fabric(), set[str](), 0, dict[str, list[str]]()
    for host in (host for host in hosts if host.name not in seen and idle_scans < MOST_IDLE_SCANS):
        say(f"Running {scanner.program} on {host.name}")
        known = len(whole.nodes)
        device = host.profile.group.interfaces[network].device or "-"
        try:
            whole.add(_scan_from(evaluator.connect(host.name), device, scanner))
            seen.update(survey(site, network, whole).found)
        except (RemoteError, Unreadable) as why:
            faults.setdefault(str(why), []).append(host.name)
        idle_scans += len(whole.nodes) == known
    if not whole.nodes:
        lines = (f"{scanner.program} on {brief(names)}: {why}" for why, names in faults.items())
        raise Failure(
            "\n".join([*lines, "Run `apply` first, name another host in --hosts, or give a saved scan."])
        )
    return whole


def _scan_from(host: Connection, device: str, scanner: Scanner) -> Fabric:
    script = f"{FIND_CARD}exec {scanner.program} {scanner.arguments}"
    result = host.attempt("sh", "-c", script, device, seconds=SCAN_SECONDS)
    errors = result.stderr.splitlines()
    if result.rc:
        raise Unreadable(" ".join(errors[-3:]) or result.error)
    fabric = scanner.read(result.stdout)
    fabric.errors += [line for line in errors if "bad status" in line or "ibwarn" in line]
    return fabric


def _store(site: Site, network: str, found: Survey, fabric: Fabric) -> dict[str, Any]:
    is_changed = store(file := fabric_file(site.folder, network), fabric_text(found.switches))
    report = asdict(found) | {"switches": sorted(found.switches)}
    return {"file": str(file), "changed": is_changed, **report, "errors": fabric.errors}
