"""Bonds, VLANs and their undoing, in a QEMU guest whose three cards are on one switch. It needs no lab."""

import json

import pytest

from motley.derive import ethernet
from newcomer import build_disk
from plain_guest import BASE, booted
from sites import load, tiny_with

pytestmark = pytest.mark.long
# Each manager has eth0's address. At the first boot, the kernel's command line chooses one.
EQUIP = r"""
set -e
echo head1 >"$1/etc/hostname" && : >"$1/etc/resolv.conf"
mkdir "$1/managers" && cd "$1/managers"
printf 'auto eth0\niface eth0 inet static\naddress 10.0.2.15/24\ngateway 10.0.2.2\n' >ifupdown
printf '[Match]\nName=eth0\n[Network]\nAddress=10.0.2.15/24\nGateway=10.0.2.2\n' >networkd
cat >choose <<'END'
rm /managers/choose
case $(cat /proc/cmdline) in
*=ifupdown) cp ifupdown /etc/network/interfaces.d; systemctl enable --now networking;;
*=networkd) cp networkd /etc/systemd/network/card.network; systemctl enable --now systemd-networkd;;
*) printf '[main]\nno-auto-default=*\n' >/etc/NetworkManager/conf.d/static.conf
  systemctl enable --now NetworkManager
  nmcli connection add type ethernet ifname eth0 ip4 10.0.2.15/24 gw4 10.0.2.2;;
esac
END
printf '[Service]\nType=oneshot\nWorkingDirectory=/managers\nExecStart=-sh choose\n' \
  >"$1/etc/systemd/system/choose.service"
chroot "$1" systemctl disable networking NetworkManager
chroot "$1" systemctl add-wants multi-user.target choose.service
"""
# The campus's router, in a namespace of the guest, on the third card. The address beyond it is its own.
ROUTER = """
ip netns add router; ip link set eth2 netns router
ip netns exec router sh -c 'ip link set eth2 up; ip link add link eth2 tagged up type vlan id 20
  ip address add 10.20.0.1/24 dev tagged; ip link set lo up; ip address add 10.30.0.1/32 dev lo'
"""
SITE = """
networks:
  mgmt: {subnet: 10.0.2.0/24%s}
  campus: {subnet: 10.20.0.0/24, vlan: 20, gateway: 10.20.0.1}
network: mgmt
groups:
  head:
    interfaces:
      mgmt: {ip: 10.0.2.15, device: bond0, bond: [eth0, eth1]}
      campus: {ip: 10.20.0.5, device: bond0}
  nodes: {interfaces: {mgmt: {base: 10.0.2.100}}}
"""
BEYOND = "ping -c1 -w20 10.30.0.1"


def addresses(guest):
    links = json.loads(guest.run("ip -json -4 address show scope global").stdout)
    return {link["ifname"]: e["local"] for link in links for e in link["addr_info"] if "local" in e}


def apply(guest, mgmt=""):
    """With no `mgmt`, Motley gives the cards back."""
    links = []
    if mgmt is not None:
        site = load(guest.folder / "site", tiny_with(SITE % mgmt))
        links = ethernet.links(site, site.hosts["head1"])
    return guest.play("ethernet", ethernet_links=links, ethernet_seconds=60)


@pytest.fixture(scope="module")
def disk(tmp_path_factory):
    build_disk(folder := tmp_path_factory.mktemp("guest"), f"{BASE},network-manager", EQUIP)
    return folder


@pytest.fixture(params=["ifupdown", "networkd", "NetworkManager"])
def guest(request, disk):
    with booted(disk, f"manager={request.param}", cards=3) as guest:
        yield guest


def test_change_that_cuts_the_admin_off_is_undone_and_a_sound_one_lasts(guest):
    plain, bonded = {"eth0": "10.0.2.15"}, {"bond0": "10.0.2.15", "bond0.20": "10.20.0.5"}
    assert "so the host has undone it" in apply(guest, ", vlan: 30")
    assert addresses(guest) == plain
    assert "via 10.0.2.2" in guest.run("ip route show default").stdout

    assert "failed=0" in (output := apply(guest)), output
    assert addresses(guest) == bonded
    assert "changed=0" in apply(guest)
    assert "so the host has undone it" in apply(guest, ", vlan: 30")
    assert addresses(guest) == bonded

    guest.reboot()
    assert addresses(guest) == bonded
    assert guest.run(ROUTER + BEYOND).returncode == 0
    active = "$(cat /sys/class/net/bond0/bonding/active_slave)"
    assert (
        guest.run(f"card={active}; ip link set $card down; {BEYOND} && ip link set $card up").returncode == 0
    )

    assert "failed=0" in (output := apply(guest, None)), output
    assert addresses(guest) == plain
    guest.reboot()
    assert addresses(guest) == plain
