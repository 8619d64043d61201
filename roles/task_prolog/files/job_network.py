#!/usr/bin/python3 -IS
# Managed by Motley. Changes made here are lost.
"""Prints, for Slurm's TaskProlog, the variables that keep a job on the networks that all its nodes share.

Usage: job-network SLURM_CONF, with the output of the site's own task prolog as input.

Each library would otherwise take every node's fastest card, without asking where it leads. The networks
are comments in slurm.conf, so every node learns of a new node when Slurm does. This runs before each
task, so it imports little.
"""

from __future__ import annotations

import _socket
import fcntl
import os
import sys

LINE_START = "# Network "
# What was set for an earlier step or job, whose environment this task may have inherited.
RECORD = "MOTLEY_NETWORK_SET"
# The user's choice: a network's name, or `none`.
WISH = "MOTLEY_NETWORK"
SIOCGIFADDR = 0x8915
CARDS = "/sys/class/net"
# A variable wins over these files, so what they set is left alone. Each has its variables' prefix.
FILES = {
    "~/.openmpi/mca-params.conf": "OMPI_MCA_",
    "/etc/openmpi/openmpi-mca-params.conf": "OMPI_MCA_",
    f"/etc/openmpi-{os.uname().machine}/openmpi-mca-params.conf": "OMPI_MCA_",
    "~/.prte/mca-params.conf": "PRTE_MCA_",
    "~/.nccl.conf": "",
    "/etc/nccl.conf": "",
    "~/ucx.conf": "",
    "/etc/ucx/ucx.conf": "",
}
# Other ways to say the same. Open MPI refuses an include beside an exclude.
RIVALS = {
    "OMPI_MCA_btl_tcp_if_include": ("OMPI_MCA_btl_tcp_if_exclude",),
    "OMPI_MCA_btl_tcp_if_exclude": ("OMPI_MCA_btl_tcp_if_include",),
    "OMPI_MCA_oob_tcp_if_include": (
        "OMPI_MCA_oob_tcp_if_exclude",
        *(f"PRTE_MCA_{part}_if_{way}" for part in ("oob_tcp", "prte") for way in ("include", "exclude")),
    ),
    "FI_PROVIDER": ("I_MPI_OFI_PROVIDER",),
    "NCCL_IB_DISABLE": ("NCCL_IB_HCA", "NCCL_NET"),
    "UCX_TLS": ("UCX_NET_DEVICES",),
    "UCX_NET_DEVICES": ("UCX_TLS",),
}
# Intel's mpirun would pass this node's card on to the others, in place of what their own prologs set.
ONLY_IN_STEPS = ("FI_TCP_IFACE", "FI_VERBS_IFACE", "GLOO_SOCKET_IFNAME")
NO_UCX = {
    "OMPI_MCA_pml": "^ucx",
    "OMPI_MCA_osc": "^ucx",
    "OMPI_MCA_btl": "^ofi,openib,uct",
    "OMPI_MCA_coll_hcoll_enable": "0",
}
NO_RDMA = {**NO_UCX, "OMPI_MCA_pml": "ob1", "FI_PROVIDER": "tcp", "UCX_TLS": "^ib", "NCCL_IB_DISABLE": "1"}
# By the kind of the shared fabric, where some nodes also have the other kind.
ONE_KIND = {
    "infiniband": {"OMPI_MCA_mtl": "^ofi,psm2", "OMPI_MCA_btl": "^ofi,openib,uct", "FI_PROVIDER": "verbs"},
    "omnipath": {**NO_UCX, "FI_PROVIDER": "psm2"},
}


class Network:
    def __init__(self, line: str) -> None:
        self.name, self.kind, self.subnet, nodes = line[len(LINE_START) :].split()
        self.nodes = expand(nodes)
        self.is_fabric = self.kind != "ethernet"

    def holds(self, address: bytes) -> bool:
        first, length = self.subnet.split("/")
        difference = int.from_bytes(_socket.inet_aton(first), "big") ^ int.from_bytes(address, "big")
        return not difference >> (32 - int(length))


def expand(hostlist: str) -> set[str]:
    found: set[str] = set()
    names = [""]
    # Text and ranges take turns.
    for position, part in enumerate(hostlist.replace("]", "[").split("[")):
        if position % 2:
            spans = (span.partition("-") for span in part.split(","))
            numbers = [str(n).zfill(len(a)) for a, _, b in spans for n in range(int(a), int(b or a) + 1)]
            names = [name + number for name in names for number in numbers]
            continue
        end, *starts = part.split(",")
        names = [name + end for name in names] if end else names
        for start in starts:
            found.update(names)
            names = [start]
    return found.union(names) - {""}


def job_nodes(environment: dict[str, str]) -> set[str]:
    """Not the step's: mpirun's own step leaves out the node that it runs on."""
    nodes = expand(environment.get("SLURM_JOB_NODELIST", ""))
    for group in ("HET_GROUP_", "PACK_GROUP_"):
        start = f"SLURM_JOB_ID_{group}"
        ids = {name[len(start) :]: job for name, job in environment.items() if name.startswith(start)}
        # A job that is submitted from a heterogeneous one inherits these.
        if environment.get("SLURM_JOB_ID") in ids.values():
            nodes.update(*(expand(environment.get(f"SLURM_JOB_NODELIST_{group}{n}", "")) for n in ids))
    return nodes


def own_addresses() -> dict[str, bytes]:
    """By card."""
    found, probe = {}, _socket.socket(_socket.AF_INET, _socket.SOCK_DGRAM)
    for _, card in _socket.if_nameindex():
        try:
            found[card] = fcntl.ioctl(probe.fileno(), SIOCGIFADDR, card.encode().ljust(40, b"\0"))[20:24]
        except OSError:
            continue
    probe.close()
    return {card: address for card, address in found.items() if card != "lo"}


def lines_of(path: str) -> list[str]:
    try:
        with open(path, errors="replace") as file:
            return file.read().splitlines()
    except OSError:
        return []


def rdma_ports(cards: list[str]) -> str:
    """Like mlx5_0:1."""
    ports = []
    for card in cards:
        if os.path.isdir(folder := f"{CARDS}/{card}/device/infiniband"):
            port = int("".join(lines_of(f"{CARDS}/{card}/dev_port")) or 0) + 1
            ports += [f"{device}:{port}" for device in sorted(os.listdir(folder))]
    return ",".join(ports)


def cards_on(networks: list[Network], addresses: dict[str, bytes]) -> list[str]:
    return [card for network in networks for card, address in addresses.items() if network.holds(address)]


def for_tcp(shared: list[Network], apart: list[Network], addresses: dict[str, bytes]) -> dict[str, str]:
    # A site may leave a fabric without IP addresses.
    shared = [each for each in shared if cards_on([each], addresses)]
    ethernets = [each for each in shared if not each.is_fabric]
    if not (best := [each for each in shared if each.is_fabric] or ethernets):
        # Only a router joins the nodes.
        avoided = ",".join(each.subnet for each in apart)
        return {"OMPI_MCA_btl_tcp_if_exclude": f"127.0.0.0/8,{avoided}"} if apart else {}
    if len(cards := cards_on(best, addresses)) == len(addresses):
        return {}
    return {
        # Subnets, because mpirun passes them to nodes whose cards have other names.
        "OMPI_MCA_btl_tcp_if_include": ",".join(each.subnet for each in best),
        # mpirun may run on a login node that is on no fabric.
        "OMPI_MCA_oob_tcp_if_include": (ethernets or best)[0].subnet,
        "FI_TCP_IFACE": cards[0],
        "GLOO_SOCKET_IFNAME": cards[0],
        "NCCL_SOCKET_IFNAME": "=" + ",".join(cards),
    }


def for_rdma(shared: list[Network], apart: list[Network], addresses: dict[str, bytes]) -> dict[str, str]:
    """Nothing unless a fabric is in the way: the nodes may have RoCE, or a fabric that the site omits."""
    fabrics = [each for each in shared if each.is_fabric]
    if not apart:
        return {}
    if not fabrics:
        devices = ",".join(cards_on(shared, addresses))
        return {**NO_RDMA, "UCX_NET_DEVICES": devices} if devices else NO_RDMA
    kinds = {each.kind for each in fabrics}
    found = {} if kinds >= {each.kind for each in apart} else dict(ONE_KIND[fabrics[0].kind])
    if cards_on(apart, addresses) and (ports := rdma_ports(cards := cards_on(fabrics, addresses))):
        found |= {"UCX_NET_DEVICES": ports, "NCCL_IB_HCA": f"={ports}", "FI_VERBS_IFACE": cards[0]}
    return found


def choose(
    networks: list[Network], environment: dict[str, str], addresses: dict[str, bytes]
) -> dict[str, str]:
    nodes, wish = job_nodes(environment), environment.get(WISH)
    if len(nodes) < 2 or wish == "none":
        return {}
    shared = [each for each in networks if each.name == wish]
    shared = shared or [each for each in networks if nodes <= each.nodes]
    # The fabrics that only some of the nodes are on.
    apart = [each for each in networks if each.is_fabric and each not in shared and nodes & each.nodes]
    found = {**for_tcp(shared, apart, addresses), **for_rdma(shared, apart, addresses)}
    if not environment.get("SLURM_STEP_ID", "").isdecimal() or int(environment["SLURM_STEP_ID"]) >> 31:
        # This is the job's script or shell.
        return {name: value for name, value in found.items() if name not in ONLY_IN_STEPS}
    return found


def stated_in_files(home: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for path, prefix in FILES.items():
        for line in lines_of(path.replace("~", home)):
            name, has_value, value = line.partition("#")[0].partition("=")
            if has_value:
                found.setdefault(prefix + name.strip(), value.strip().strip('"'))
    return found


def without_stated(chosen: dict[str, str], variables: set[str], filed: dict[str, str]) -> dict[str, str]:
    # A file that only rules out components, as a distribution's may, has not chosen one.
    ruled_out = {name: value[1:] for name, value in filed.items() if name in chosen and value.startswith("^")}
    stated, found = variables | (filed.keys() - ruled_out.keys()), {}
    for name, value in chosen.items():
        if name in ruled_out and value.startswith("^"):
            value = "^" + ",".join(sorted({*f"{value[1:]},{ruled_out[name]}".replace(" ", "").split(",")}))
        if stated.isdisjoint((name, *RIVALS.get(name, ()))):
            found[name] = value
    return found


def batch_script(conf: list[str], environment: dict[str, str]) -> str:
    """Empty on a node that does not run it."""
    settings = {
        name.strip().lower(): value.strip() for name, _, value in (line.partition("=") for line in conf)
    }
    spool = settings.get("slurmdspooldir", "/var/spool/slurmd")
    for mark in ("%n", "%h"):
        spool = spool.replace(mark, environment.get("SLURMD_NODENAME", ""))
    return "\n".join(lines_of(f"{spool}/job{environment.get('SLURM_JOB_ID', '').zfill(5)}/slurm_script"))


def clashing(chosen: dict[str, str], script: str) -> dict[str, str]:
    """Those that Open MPI would refuse beside an option that the script gives it later."""
    return {
        name: value
        for name, value in chosen.items()
        if any("_MCA_" in rival and rival.partition("_MCA_")[2] in script for rival in RIVALS.get(name, ()))
    }


def commands(conf: list[str], environment: dict[str, str], addresses: dict[str, bytes]) -> list[str]:
    earlier = dict(word.partition("=")[::2] for word in environment.get(RECORD, "").split())
    ours = {name for name, value in earlier.items() if environment.get(name) == value}
    # To unset a variable is a choice too.
    dropped = {name: value for name, value in earlier.items() if name not in environment}
    chosen = choose([Network(line) for line in conf if line.startswith(LINE_START)], environment, addresses)
    filed = stated_in_files(environment.get("HOME", "")) if chosen else {}
    dropped |= clashing(chosen, batch_script(conf, environment)) if chosen else {}
    chosen = without_stated(chosen, (environment.keys() - ours) | dropped.keys(), filed)
    record = " ".join(f"{name}={value}" for name, value in {**dropped, **chosen}.items())
    return [
        *(f"unset {name}" for name in sorted(ours - chosen.keys())),
        *(f"export {name}={value}" for name, value in chosen.items()),
        f"export {RECORD}={record}" if record else f"unset {RECORD}",
    ]


def main() -> None:
    environment = dict(os.environ)
    for line in sys.stdin.buffer.read().decode(errors="replace").splitlines():
        verb, _, rest = line.partition(" ")
        name, _, value = rest.partition("=")
        if verb == "export":
            environment[name.strip()] = value
        elif verb == "unset":
            environment.pop(name.strip(), None)
    # All or nothing.
    print("\n".join(commands(lines_of(sys.argv[1]), environment, own_addresses())))


if __name__ == "__main__":
    main()
