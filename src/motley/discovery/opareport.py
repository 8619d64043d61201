"""Parses the output of `opareport -o topology`."""

import re
from xml.etree import ElementTree

from motley.discovery.scan import End, Fabric, Node, Rate
from motley.model.errors import Unreadable


def read_opareport(text: str) -> Fabric:
    """Raises Unreadable."""
    # If standard error was saved too, progress messages come first.
    start = text.find("<Report")
    if start < 0:
        raise Unreadable("it has no <Report>; save what `opareport -o topology` prints")
    try:
        report = ElementTree.fromstring(text[start:])
    except ElementTree.ParseError as error:
        raise Unreadable(f"its XML is broken or cut short ({error}); scan again") from None
    fabric = Fabric()
    for link in report.iterfind("LinkSummary/Link"):
        ends = [_add_port(fabric, port) for port in link.iterfind("Port")]
        if len(ends) != 2:
            raise Unreadable(f"a <Link> has {len(ends)} ports, not two")
        speed = re.fullmatch(r"(\d+(\.\d+)?)g", link.findtext("Rate", "").strip())
        fabric.connect(ends[0], ends[1], Rate(float(speed[1]), speed[0]) if speed else Rate())
    if not fabric.links:
        raise Unreadable("it has no link; save what `opareport -o topology` prints")
    fabric.require_switch()
    return fabric


def _add_port(fabric: Fabric, port: ElementTree.Element) -> End:
    guid, number, kind, description = (
        port.findtext(key, "").strip() for key in ("NodeGUID", "PortNum", "NodeType", "NodeDesc")
    )
    if not re.fullmatch(r"0x[0-9a-f]{1,16} \d{1,3} \w+", f"{guid} {number} {kind}", re.ASCII | re.IGNORECASE):
        raise Unreadable("a <Port> lacks its NodeGUID, PortNum or NodeType")
    fabric.nodes[guid[2:]] = Node(kind == "SW", description)
    return End(guid[2:], int(number))
