"""What gmetad knows of the hosts."""

from xml.etree import ElementTree

DUMP_GANGLIA = "cat </dev/tcp/127.0.0.1/8651"
# Four of gmond's heartbeats.
STALE_SECONDS = 80


def read_ganglia(xml: str) -> dict[str, dict[str, str]]:
    """The metrics of each host that still reports."""
    return {
        host.attrib["NAME"]: {each.attrib["NAME"]: each.attrib["VAL"] for each in host.iter("METRIC")}
        for host in ElementTree.fromstring(xml).iter("HOST")
        if int(host.attrib["TN"]) <= STALE_SECONDS
    }
