"""Bonds, VLANs and their undoing, in a QEMU guest whose three cards are on one switch. It needs no lab."""

import json
import subprocess

import pytest
import yaml

from in_lab import run
from motley.derive import ethernet
from motley.waiting import wait_until
from newcomer import LOOPBACK, SSH_OPTIONS, build_disk, free_ports, over_ssh, qemu_words
from sites import load, tiny_with

pytestmark = pytest.mark.long
PACKAGES = "linux-image-amd64,systemd-sysv,udev,dbus,openssh-server,iproute2,python3,ifupdown,network-manager"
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


class Guest:
    def __init__(self, folder):
        self._folder, self.port = folder, next(free_ports())

    def run(self, script):
        return over_ssh(self._folder, self.port, script)

    def wait(self):
        wait_until(lambda: not self.run("true").returncode, "the guest's sshd", 600)

    def reboot(self):
        self.run("touch /run/before; systemctl reboot")
        wait_until(lambda: not self.run("! test -e /run/before").returncode, "the reboot", 600)

    def addresses(self):
        links = json.loads(self.run("ip -json -4 address show scope global").stdout)
        return {link["ifname"]: e["local"] for link in links for e in link["addr_info"] if "local" in e}

    def apply(self, mgmt=""):
        """With no `mgmt`, Motley gives the cards back."""
        links = []
        if mgmt is not None:
            site = load(self._folder / "site", tiny_with(SITE % mgmt))
            links = ethernet.links(site, site.hosts["head1"])
        settings = {"ansible_port": self.port, "ansible_ssh_common_args": " ".join(SSH_OPTIONS)}
        settings |= {"ansible_ssh_private_key_file": f"{self._folder}/key", "ethernet_seconds": 60}
        play = {
            "hosts": "all",
            "vars": settings | {"ethernet_links": links},
            "roles": ["motley.hpc.ethernet"],
        }
        (self._folder / "play.yml").write_text(yaml.safe_dump([play]))
        return run("ansible-playbook", "-uroot", f"-i{LOOPBACK},", self._folder / "play.yml").stdout


@pytest.fixture(scope="module")
def disk(tmp_path_factory):
    build_disk(folder := tmp_path_factory.mktemp("guest"), PACKAGES, EQUIP)
    return folder


@pytest.fixture(params=["ifupdown", "networkd", "NetworkManager"])
def guest(request, disk):
    guest = Guest(disk)
    words = [*qemu_words(disk, f"net.ifnames=0 manager={request.param}"), "-snapshot"]
    words += ["-netdev", f"user,id=n,restrict=on,ipv6=off,hostfwd=tcp:{LOOPBACK}:{guest.port}-10.0.2.15:22"]
    words += ["-netdev", "hubport,id=up,hubid=0,netdev=n"]
    for card in range(3):
        words += ["-netdev", f"hubport,id=p{card},hubid=0", "-device", f"virtio-net-pci,netdev=p{card}"]
    with subprocess.Popen(words, stdin=subprocess.DEVNULL) as process:
        try:
            guest.wait()
            yield guest
        finally:
            process.kill()


def test_change_that_cuts_the_admin_off_is_undone_and_a_sound_one_lasts(guest):
    plain, bonded = {"eth0": "10.0.2.15"}, {"bond0": "10.0.2.15", "bond0.20": "10.20.0.5"}
    assert "so the host has undone it" in guest.apply(", vlan: 30")
    assert guest.addresses() == plain
    assert "via 10.0.2.2" in guest.run("ip route show default").stdout

    assert "failed=0" in (output := guest.apply()), output
    assert guest.addresses() == bonded
    assert "changed=0" in guest.apply()
    assert "so the host has undone it" in guest.apply(", vlan: 30")
    assert guest.addresses() == bonded

    guest.reboot()
    assert guest.addresses() == bonded
    assert guest.run(ROUTER + BEYOND).returncode == 0
    active = "$(cat /sys/class/net/bond0/bonding/active_slave)"
    assert (
        guest.run(f"card={active}; ip link set $card down; {BEYOND} && ip link set $card up").returncode == 0
    )

    assert "failed=0" in (output := guest.apply(None)), output
    assert guest.addresses() == plain
    guest.reboot()
    assert guest.addresses() == plain
