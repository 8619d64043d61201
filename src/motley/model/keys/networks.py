"""Networks, their switches, and the interfaces on them."""

from typing import Annotated, Literal

from pydantic import Field

from motley.model import values as v
from motley.model.hostlist import Hostlist
from motley.model.keys.section import Section


class Switch(Section):
    hosts: v.Hosts = Hostlist()
    """The hosts or groups that are cabled to it."""
    switches: v.Hosts = Hostlist()
    """The switches below it."""
    links: v.Hosts = Hostlist()
    """Switches that it is cabled to; Motley works out which is above."""


class Network(Section):
    kind: v.Choice[Literal["ethernet", "infiniband", "omnipath"]] = "ethernet"
    """ethernet, infiniband or omnipath. The last two become a Slurm feature of the nodes on them."""
    subnet: v.Subnet
    """The IPv4 subnet, like 10.1.0.0/16."""
    managed: bool = True
    """False: the interfaces on it, and on a fabric the RDMA stack, are left to the site."""
    vlan: Annotated[v.Number, Field(ge=1, le=4094)] | None = None
    """On Ethernet: the VLAN's id. Each interface with a `device` gets a tagged device on top of that."""
    gateway: v.Address | None = None
    """On Ethernet: the default route of the hosts whose interface here has a `device`."""
    mode: v.Choice[Literal["datagram", "connected"]] | None = None
    """IPoIB's mode: datagram or connected. Default: the driver's."""
    mtu: Annotated[v.Number, Field(ge=1280, le=65_520)] | None = None
    """The MTU of the interfaces that Motley sets up on it. Default: the driver's."""
    subnet_managers: v.Hosts = Hostlist()
    """Hosts that run opensm or opa-fm; opensm prefers the first. Default: none, as a switch runs one."""
    reaches: v.Words[v.Name] = ()
    """Networks that IP routing joins to this one, so that one LNet may span them."""
    switches: dict[v.Name, Switch] = {}
    """Switches by name, for Slurm's topology. They win over what `discover` stored."""

    @property
    def is_fabric(self) -> bool:
        return self.kind != "ethernet"


class Interface(Section):
    network: v.Name | None = None
    """The interface's network. Needed only for a second interface there, which has a name of its own."""
    base: v.Address | None = None
    """Each host's address is this plus the number that ends its name."""
    ip: v.Addresses | None = None
    """A list in the hosts' order (ranges allowed), or a map from host to address."""
    mac: v.Macs | None = None
    """MAC addresses for `provision`, as a list or a map like `ip`. A map may leave hosts out."""
    device: v.Device | None = None
    """The device's name, like ib0. On a fabric, Motley then gives the interface that name and its address."""
    bond: v.Words[v.Device] = ()
    """On Ethernet: the cards that Motley bonds into `device`."""
    bond_mode: v.Choice[Literal["active-backup", "lacp"]] = "active-backup"
    """active-backup works with any switch. lacp (802.3ad) uses all cards, and the switch must too."""
    pci: v.PciAddress | None = None
    """The card's PCI address, on a host with several cards of one kind."""
    port: Annotated[v.Count, Field(le=8)] | None = None
    """The card's port, counted from 1."""
    lnet: v.Words[v.LnetName] = ()
    """The LNets that it is on, like o2ib11 or tcp."""


class Rdma(Section):
    stack: v.Choice[Literal["kernel", "vendor"]] = "kernel"
    """kernel, or vendor for an OFED in place of the kernel's drivers and the distribution's tools."""
    packages: v.Words[v.Package] = ()
    """With `vendor`: the OFED's packages, unless the site installs them itself."""
