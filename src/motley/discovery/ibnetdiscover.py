"""Parses ibnetdiscover's output, with or without --ports, and ibsim's net files, which are similar."""

import re

from motley.discovery.scan import End, Fabric, Node, Rate
from motley.model.errors import Unreadable

LANE_GBPS = {
    "SDR": 2.5,
    "DDR": 5,
    "QDR": 10,
    "FDR10": 10,
    "FDR": 14,
    "EDR": 25,
    "HDR": 50,
    "NDR": 100,
    "XDR": 200,
}
RATE = re.compile(rf"\b(\d{{1,2}})x ?({'|'.join(LANE_GBPS)})\b")
HEADER = re.compile(r'(Switch|Ca|Hca|Rt)\s+\d+\s+"([^"]+)"(?:\s*#\s*"(.*)")?')
# A chassis numbers its outer ports too, and an adapter's port has a GUID.
PORT = r"\[(\d{1,3})\](?:\[ext \d+\])?(?:\([0-9a-f]+\))?"
LINK = re.compile(rf'{PORT}\s*"([^"]+)"{PORT}(?:[^#]*#[^"]*"(.*)")?')
LISTED_PORT = r"(CA|SW|RT)\s+\d+\s+(\d{1,3})\s+0x([0-9a-f]+)"
LISTED_LINK = re.compile(rf"{LISTED_PORT}([^-']*)- {LISTED_PORT}\s+\( '(.*?)' - '(.*)' \)")
NOTHING_NEW = re.compile(rf"$|#|\w+=|(Non-)?Chassis |Hostname: |{LISTED_PORT}[^-']*'")


def read_ibnetdiscover(text: str) -> Fabric:
    """Raises Unreadable."""
    fabric, current = Fabric(), ""
    # The far ends of links. A dump that is cut short does not list them all.
    named: dict[str, Node] = {}
    for line in map(str.strip, text.splitlines()):
        if header := HEADER.match(line):
            current = _guid(header[2])
            fabric.nodes[current] = Node(header[1] == "Switch", header[3] or header[2])
        elif current and (link := LINK.match(line)):
            far = _guid(link[2])
            named[far] = Node(link[2].startswith("S-"), link[4] or link[2])
            rate = _rate(line.rpartition('"')[2])
            fabric.connect(End(current, int(link[1])), End(far, int(link[3])), rate)
        elif listed := LISTED_LINK.match(line):
            kind, port, guid, speed, far_kind, far_port, far, name, far_name = listed.groups()
            fabric.nodes[guid] = Node(kind == "SW", name)
            fabric.nodes[far] = Node(far_kind == "SW", far_name)
            fabric.connect(End(guid, int(port)), End(far, int(far_port)), _rate(speed))
        elif not NOTHING_NEW.match(line):
            fabric.errors.append(line)
    if not fabric.nodes:
        first = f', only "{fabric.errors[0][:160]}"' if fabric.errors else ""
        raise Unreadable(f"it has nothing that ibnetdiscover prints{first}")
    if unlisted := named.keys() - fabric.nodes.keys():
        example = named[min(unlisted)].description
        raise Unreadable(f'it is cut short: a link leads to "{example}", which it does not list; scan again')
    fabric.require_switch()
    return fabric


def _guid(name: str) -> str:
    return re.sub(r"^[SHR]-(?=[0-9a-f]{16}$)", "", name)


def _rate(text: str) -> Rate:
    found = RATE.search(text)
    return Rate(int(found[1]) * LANE_GBPS[found[2]], f"{found[1]}x{found[2]}") if found else Rate()
