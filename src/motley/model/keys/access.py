"""Who and what may reach the hosts."""

import re
from ipaddress import IPv4Network
from typing import Annotated

from motley.model import values as v
from motley.model.errors import BadValue, quoted
from motley.model.keys.section import Section

LAST_PORT = 65_535


def _ports(text: str) -> str:
    match = re.fullmatch(r"([0-9]{1,5})(?: ?[-:] ?([0-9]{1,5}))?(?:/(tcp|udp))?", text.lower())
    if not match or not 0 < (first := int(match[1])) <= (last := int(match[2] or first)) <= LAST_PORT:
        raise BadValue(f"{quoted(text)} is not a port", "write it like 443, 8000-8010 or 53/udp")
    return f"{first if first == last else f'{first}-{last}'}/{match[3] or 'tcp'}"


def _network_or_subnet(text: str) -> str | IPv4Network:
    if not re.fullmatch(r"[0-9.]+|.*/.*", text):
        return text
    try:
        return IPv4Network(text)
    except ValueError:
        raise BadValue(f"{quoted(text)} is not a subnet", "write it like 10.5.0.0/24") from None


class Access(Section):
    only_with_job: bool | None = None
    """True: a user can ssh to a node only while they have a job there. Default: true with `users.ad`."""
    ssh_to_nodes: bool = True
    """False: users need keys and known hosts of their own to ssh from a login node or a job to a node."""
    admins: v.Words[v.Account] = ()
    """Users and Unix groups who can log in even without a job, as root and `ssh.user` can."""
    firewall: bool = False
    """True: each host accepts connections only on the ports that its roles need."""
    ports: dict[v.Name, v.Words[Annotated[str, v.parsed(_ports), v.SCALAR]]] = {}
    """By group: further ports, open to all, like 443, 8000-8010 or 53/udp."""
    trusted: v.Words[Annotated[str | IPv4Network, v.parsed(_network_or_subnet)]] = ()
    """Names of `networks`, or subnets, that may reach the cluster's own ports, as Slurm's network may."""
    tokens: bool = False
    """True: Slurm also accepts the JSON Web Tokens of `scontrol token`."""
