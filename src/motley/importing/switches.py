"""topology.conf."""

import re
from collections.abc import Callable, Mapping

from motley.derive.topology import topology_lines
from motley.importing.conversion import Conversion, Record
from motley.importing.side_files import carry
from motley.model.discovered import fabric_text
from motley.model.errors import find_cycle
from motley.model.hostlist import Hostlist, brief, fold
from motley.model.keys.networks import Switch
from motley.model.site import Site
from motley.model.slurm_conf import Line
from motley.model.values import NAME

# A site that declares no fabric keeps its switches under this name, and needs no subnet for them.
STORED = "discovered/fabric-infiniband.yml"
HEADING = "# The switches of topology.conf, until `motley discover` reads them from the fabric.\n"
# The nodes and the switches below each switch.
Below = dict[str, tuple[set[str], set[str]]]


def read_topology(
    conversion: Conversion, general: Record, nodes: Mapping[str, object], draft: Callable[[], Site]
) -> None:
    """Stores the switches if the site then gives Slurm the same tree, and else copies topology.conf."""
    plugin = general["topologyplugin"].value.removeprefix("topology/") if "topologyplugin" in general else ""
    lines = conversion.beside("topology.conf") or []
    stated = [setting for line in lines for setting in line]
    if (conversion.folder / "topology.yaml").is_file():
        conversion.drop("Slurm reads topology.yaml in its place", *stated)
    elif plugin in ("", "none", "default", "flat"):
        conversion.drop("Slurm reads this file only with a TopologyPlugin", *stated)
    elif not lines:
        conversion.to_confirm("There is no topology.conf beside it, so the hosts keep their own.")
    elif plugin == "tree" and _stores_the_same(conversion, _switches(conversion, lines), nodes, draft):
        conversion.model(STORED, *stated)
    else:
        conversion.fates |= dict.fromkeys(stated, ("passed", "files"))
        carry(conversion, "topology.conf")
        conversion.to_confirm("topology.conf stays a file of the site, so add each new node to it yourself.")


def _switches(conversion: Conversion, lines: list[Line]) -> Below | None:
    """The tree of switches; None if it has a key that a site's switches lack."""
    records: dict[str, Record] = {}
    for record in conversion.records(lines, "switchname"):
        head = record["switchname"]
        if head.value in records:
            raise head.refusal(f"{head.value} is there twice", "keep one line")
        if "nodes" in record and "switches" in record:
            raise head.refusal("a switch has either Nodes or Switches", "give one of them")
        records[head.value] = record
    below: Below = {}
    for name, record in records.items():
        below[name] = {*conversion.names(record.get("nodes"))}, {*conversion.names(record.get("switches"))}
        if unknown := below[name][1] - records.keys():
            raise record["switches"].refusal(f"no SwitchName line has {brief(unknown)}", "add one")
    if circle := find_cycle({name: each[1] for name, each in below.items()}):
        raise records[circle[0]]["switches"].refusal(" above ".join(circle), "break the circle")
    return None if any("linkspeed" in record for record in records.values()) else below


def _stores_the_same(
    conversion: Conversion, below: Below | None, nodes: Mapping[str, object], draft: Callable[[], Site]
) -> bool:
    if not below or not all(
        re.fullmatch(NAME, name) and each[0] <= nodes.keys() for name, each in below.items()
    ):
        return False
    switches = {
        name: Switch.model_construct(hosts=Hostlist.parse(fold(hosts)), switches=Hostlist.parse(fold(lower)))
        for name, (hosts, lower) in below.items()
    }
    conversion.files[STORED] = fabric_text(switches, HEADING)
    derived = {
        line["SwitchName"]: tuple({*Hostlist.parse(line.get(key, ""))} for key in ("Nodes", "Switches"))
        for line in topology_lines(draft())
    }
    if derived != below:
        del conversion.files[STORED]
    return derived == below
