"""The installers' files that are YAML: cloud-init's for a virtual machine, and Ubuntu's autoinstall."""

from typing import Any

import yaml

from motley.derive.names import full_name
from motley.model.keys.provisioning import REST
from motley.provisioning.install_settings import Blank

Data = dict[str, Any]
# The installer's first command puts the disk in its place.
CHOSEN_DISK = "/dev/not-chosen-yet"


def _text(data: Data, heading: str = "") -> str:
    return heading + yaml.safe_dump(data, sort_keys=False, width=2**20)


def _netplan(blank: Blank) -> Data:
    card: Data = {"match": {"macaddress": blank.mac}, "addresses": [str(blank.address)]}
    if gateway := blank.network.gateway:
        card["routes"] = [{"to": "0.0.0.0/0", "via": str(gateway)}]
    if servers := blank.network.dns:
        card["nameservers"] = {"addresses": list(map(str, servers))}
    return {"version": 2, "ethernets": {"cluster": card}}


def _identity(blank: Blank) -> Data:
    return {
        "hostname": blank.host.name,
        "fqdn": full_name(blank.site, blank.host),
        "prefer_fqdn_over_hostname": False,
        "timezone": blank.install.timezone,
        "disable_root": blank.user != "root",
        "ssh_pwauth": False,
    }


def cloud_init_files(blank: Blank) -> dict[str, str]:
    """A NoCloud seed. Without a MAC address, the network is left to the hypervisor."""
    user: Data = {"name": blank.user, "lock_passwd": True, "ssh_authorized_keys": list(blank.keys)}
    if blank.user != "root":
        user |= {"homedir": blank.home, "shell": "/bin/bash", "sudo": "ALL=(ALL) NOPASSWD:ALL"}
        user |= {"uid": blank.uid} if blank.uid else {}
    data = _identity(blank) | {"users": [user], "manage_etc_hosts": False}
    if port := blank.site.description.ssh.port:
        file = {"path": "/etc/ssh/sshd_config.d/motley-port.conf", "content": f"Port {port}\n"}
        data["write_files"] = [file]
    name = blank.host.name
    return {
        "user-data": _text(data, "#cloud-config\n"),
        "meta-data": _text({"instance-id": f"{blank.site.name}-{name}", "local-hostname": name}),
    } | ({"network-config": _text(_netplan(blank))} if blank.mac and blank.address else {})


def _storage(blank: Blank) -> list[Data]:
    is_bios = blank.install.firmware == "bios"
    disk = {"type": "disk", "id": "disk", "path": CHOSEN_DISK, "ptable": "gpt", "grub_device": is_bios}
    steps: list[Data] = [disk | {"wipe": "superblock-recursive"}]

    def add(size: int, fstype: str, path: str, **more: object) -> None:
        name, length = f"part{len(steps)}", -1 if size == REST else size * 2**20
        steps.append({"type": "partition", "id": name, "device": "disk", "size": length, **more})
        if fstype:
            steps.append({"type": "format", "id": f"{name}-format", "volume": name, "fstype": fstype})
            steps.append({"type": "mount", "id": f"{name}-mount", "device": f"{name}-format", "path": path})

    if is_bios:
        add(1, "", "", flag="bios_grub")
    else:
        add(538, "fat32", "/boot/efi", flag="boot", grub_device=True)
    for path, size in blank.layout:
        add(size, *(("swap", "") if path == "swap" else (blank.install.filesystem, path)))
    return steps


def autoinstall(blank: Blank) -> str:
    url, repositories = f"http://{blank.server}", blank.site.description.repositories
    fetch = "curl --noproxy '*' -fsS"
    # In two parts, or the command would edit itself.
    pattern = f"{CHOSEN_DISK[:-1]}[{CHOSEN_DISK[-1]}]"
    settings = {
        "version": 1,
        "early-commands": [
            f"{fetch} -o /tmp/disk.sh {url}/disk.sh && disk=$(sh /tmp/disk.sh) && "
            f'sed -i "s,{pattern},$disk," /autoinstall.yaml'
        ],
        "network": _netplan(blank),
        **({"proxy": repositories.proxy} if repositories.proxy else {}),
        "apt": {"geoip": False, "fallback": "offline-install"},
        "storage": {"swap": {"size": 0}, "config": _storage(blank)},
        "ssh": {"install-server": True, "allow-pw": False},
        # The key that the install hands in must be the one that the machine keeps.
        "user-data": _identity(blank) | {"users": [], "ssh_deletekeys": False},
        "late-commands": [
            f"{fetch} -o /target/tmp/finish.sh {url}/finish.sh",
            "curtin in-target -- sh /tmp/finish.sh",
        ],
        "error-commands": [f"{fetch} {url}/stopped/error"],
        "shutdown": "reboot",
    }
    return _text({"autoinstall": settings}, "#cloud-config\n")
