"""Blank machines under QEMU's emulation, on the lab's bridge, each with a simulated BMC on loopback."""

import shlex
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

from motley.engine.secrets import SecretStore
from motley.lab.machine import install_programs
from motley.lab.network import LabNetwork
from motley.lab.process import attempt, execute
from motley.waiting import wait_until
from programs import GUESTS

CHASSIS = Path(__file__).parents[1] / "standins/chassis"
PASSWORD = "known-to-the-test"
# The machine, its firmware, and that one's variables.
KINDS = {
    "uefi": ("qemu-system-x86_64 -M q35 -cpu Nehalem", "OVMF/OVMF_CODE_4M.fd", "OVMF/OVMF_VARS_4M.fd"),
    "bios": ("qemu-system-x86_64 -M q35 -cpu Nehalem", "", ""),
    "arm": ("qemu-system-aarch64 -M virt -cpu cortex-a72", "AAVMF/AAVMF_CODE.fd", "AAVMF/AAVMF_VARS.fd"),
}
SIMULATOR = """\
name "{name}"
set_working_mc 0x20
startlan 1
  addr 127.0.0.1 {port}
  priv_limit admin
  allowed_auths_admin md5
  guid 0123456789abcdef0123456789abcdef
endlan
chassis_control "{chassis} {folder}"
user 2 true "admin" "{password}" admin 10 md5
"""
CONTROLLER = "mc_setbmc 0x20\nmc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02\nmc_enable 0x20\n"


class Guest:
    """It always tries the network first, so only the provisioner decides whether it boots from its disk."""

    def __init__(self, folder, number, kind):
        self.folder, self.name, self.kind = folder, folder.name, kind
        self.mac, self.tap = f"52:54:00:4d:00:{number:02x}", f"motley-vm{number}"
        self.address = str(LabNetwork.find().subnet[200 + number])
        with socket.socket(type=socket.SOCK_DGRAM) as trial:
            trial.bind(("127.0.0.1", 0))
            self.port = trial.getsockname()[1]

    @property
    def settings(self):
        """Its override."""
        console = "ttyAMA0" if self.kind == "arm" else "ttyS0"
        return {
            "bmc": {"protocol": "ipmi", "address": "127.0.0.1", "port": self.port, "cipher": 3},
            "install": {
                "firmware": "bios" if self.kind == "bios" else "uefi",
                "kernel_options": f"console={console} ipv6.disable=1 mitigations=off",
            },
        }

    def fit(self, disks=("8G",)):
        machine, code, variables = KINDS[self.kind]
        words = [*machine.split(), "-m", "1536", "-nodefaults", "-display", "none", "-daemonize"]
        words += ["-pidfile", "pid", "-name", str(self.folder), "-serial", "file:console"]
        words += [
            "-device",
            "virtio-rng-pci",
            "-netdev",
            f"tap,id=lab,ifname={self.tap},script=no,downscript=no",
        ]
        # Without the card's own iPXE, UEFI fetches the provisioner's.
        words += [
            "-device",
            f"virtio-net-pci,netdev=lab,mac={self.mac},bootindex=0" + ",romfile=" * bool(code),
        ]
        if code:
            shutil.copy(f"/usr/share/{variables}", self.folder / "variables")
            words += ["-drive", f"if=pflash,format=raw,readonly=on,file=/usr/share/{code}"]
            words += ["-drive", "if=pflash,format=raw,file=variables"]
            words += ["-fw_cfg", "name=opt/org.tianocore/IPv6PXESupport,string=n"]
        else:
            words += ["-machine", "graphics=off"]
        for number, size in enumerate(disks, 1):
            execute("truncate", "--size", size, self.folder / f"disk{number}")
            words += ["-drive", f"if=none,id=disk{number},format=raw,cache=unsafe,file=disk{number}"]
            words += ["-device", f"virtio-blk-pci,drive=disk{number},bootindex={number}"]
        (self.folder / "start").write_text(f"#!/bin/sh\nexec {shlex.join(words)}\n")
        (self.folder / "start").chmod(0o755)

    def switch(self, is_on):
        execute(CHASSIS, self.folder, "set", "power", int(is_on))
        wait_until(lambda: self.is_on == is_on, f"{self.name}'s power")

    @property
    def is_on(self):
        return "power:1" in execute(CHASSIS, self.folder, "get", "power")

    def read(self, name):
        file = self.folder / name
        return file.read_text(errors="replace") if file.exists() else ""


@contextmanager
def simulator(folder, port, chassis=CHASSIS, more=""):
    values = {"name": folder.name, "folder": folder, "port": port, "chassis": chassis, "password": PASSWORD}
    (folder / "lan.conf").write_text(SIMULATOR.format_map(values) + more)
    (folder / "controller").write_text(CONTROLLER)
    words = ["ipmi_sim", "-n", "-c", "lan.conf", "-f", "controller", "-s", "."]
    with subprocess.Popen(words, cwd=folder, stdin=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: execute("ss", "-Hlun", f"sport = {port}"), "its BMC")
            yield
        finally:
            process.kill()


@contextmanager
def _plugged_in(guest):
    guest.folder.mkdir()
    guest.fit()
    attempt("ip", "link", "delete", guest.tap)
    execute("ip", "tuntap", "add", guest.tap, "mode", "tap")
    execute("ip", "link", "set", guest.tap, "addrgenmode", "none")
    execute("ip", "link", "set", guest.tap, "master", LabNetwork.find().bridge, "up")
    try:
        with simulator(guest.folder, guest.port):
            yield guest
    finally:
        guest.switch(False)
        execute("ip", "link", "delete", guest.tap)


@contextmanager
def guests(folder, **kinds):
    install_programs(print, GUESTS)
    made = [Guest(folder / name, number, kind) for number, (name, kind) in enumerate(kinds.items(), 1)]
    LabNetwork.find().require_routes(guest.address for guest in made)
    with ExitStack() as stack:
        yield [stack.enter_context(_plugged_in(guest)) for guest in made]


def add_guests(draft, machines, has_macs=True, **group):
    """As the group `blank`."""
    interface = {"ip": [guest.address for guest in machines]}
    interface |= {"mac": [guest.mac for guest in machines]} if has_macs else {}
    names = [guest.name for guest in machines]
    draft.data["groups"]["blank"] = {"hosts": names, "interfaces": {"mgmt": interface}} | group
    draft.data.setdefault("overrides", {}).update({guest.name: guest.settings for guest in machines})
    draft.data["provisioning"] = {"network": "mgmt"}
    SecretStore.of(draft.site).write("bmc_password", PASSWORD.encode())
