"""Stand-ins for the hosts' further cards, and for Lustre."""

import platform
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor

from motley.engine.state import unit_name
from motley.lab.containers import run_script
from motley.lab.places import SHARED, STAND_INS, STATE
from motley.lab.process import execute
from motley.model.site import Host, Site

FOLDER, INSIDE = STATE / "shared/standin", f"{SHARED}/standin"
PACKAGES_URL = f"file:{INSIDE}/packages"
# What the stand-in lnetctl needs.
NEEDED_PACKAGES = ("python3-yaml",)
AT_ONCE = 8
# So that only the card limits a frame. IP splits what the lab's network cannot carry.
CABLE_MTU = 65_000
CARDS_UNIT = """\
[Unit]
Description=Stand-ins for cards, which appear late

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStartPre=sleep 3
ExecStart=sh -e /etc/standin-cards

[Install]
WantedBy=multi-user.target
"""


def equip(site: Site, hosts: list[Host], proxy_url: str) -> None:
    """Installs the stand-ins on hosts that are running. It is idempotent."""
    if versions := {_version(host) for host in hosts if site.runs_lnet(host.profile)}:
        (FOLDER / "lnet").mkdir(parents=True, exist_ok=True)
        # A subdirectory that the site mounts exists on its real file system.
        for name in site.filesystems:
            (FOLDER / "files" / name).mkdir(parents=True, exist_ok=True)
        shutil.copytree(STAND_INS / "lustre", FOLDER / "lustre", dirs_exist_ok=True)
        script, packages = FOLDER / "lustre/make-packages", FOLDER / "packages"
        for version in versions:
            execute("sh", script, version, platform.release(), "yes", packages)
        # Ansible must load the collection, and the evaluator has started it.
        from ansible_collections.motley.hpc.plugins.module_utils.packages.apt import write_index

        write_index(packages)

    def run(host: Host) -> None:
        if script := "\n".join([*_cards(site, host), *_lustre(site, host)]):
            run_script(host.name, script, http_proxy=proxy_url)

    with ThreadPoolExecutor(AT_ONCE) as pool:
        list(pool.map(run, hosts))


def _version(host: Host) -> str:
    return (host.profile.settings.lustre.version or "").replace("_", "-")


def _switch(site: Site, host: Host, network: str) -> tuple[str, list[str]]:
    """A bridge for one network, which VXLAN joins to that network's bridges on the other hosts."""
    number = [*site.description.networks].index(network) + 1
    switch, trunk = f"switch{number}", f"trunk{number}"
    others = (each for each in site.hosts.values() if each is not host and network in each.addresses)
    return switch, [
        f"ip link show {switch} || ip link add {switch} type bridge",
        f"ip link show {trunk} || ip link add {trunk} type vxlan id {number} dstport 4789",
        f"ip link set {trunk} mtu {CABLE_MTU} master {switch} up; ip link set {switch} up",
        *(
            f"bridge fdb append 00:00:00:00:00:00 dev {trunk} dst {address}"
            for address in map(site.address, others)
            if address
        ),
    ]


def card_commands(site: Site, host: Host) -> list[str]:
    networks, group, commands = site.description.networks, host.profile.group, []
    for number, (key, interface) in enumerate(group.interfaces.items()):
        network = networks[group.network_of[key]]
        if (interface.device or network.is_fabric) and key != site.network:
            device = interface.device or f"unnamed{number}"
            switch, making = _switch(site, host, group.network_of[key])
            commands += [
                *making,
                f"ip link show {device} || ip link add {device} type veth peer name cable{number}",
                f"ip link set cable{number} mtu {CABLE_MTU} master {switch} up",
            ]
            if not (network.is_fabric and network.managed and interface.device):
                address = f"{host.addresses[key]}/{network.subnet.prefixlen}"
                commands.append(f"ip address replace {address} dev {device}; ip link set {device} up")
    return commands


def _cards(site: Site, host: Host) -> list[str]:
    if not (commands := card_commands(site, host)):
        return []
    return [
        f"printf '%s\\n' {shlex.join(commands)} >/etc/standin-cards",
        f"printf %s {shlex.quote(CARDS_UNIT)} >/etc/systemd/system/standin-cards.service",
        "systemctl enable standin-cards; systemctl restart --no-block standin-cards",
    ]


def _lustre(site: Site, host: Host) -> list[str]:
    if not site.runs_lnet(host.profile):
        return []
    script = [f"cd {INSIDE}/lustre; install -t /usr/local/sbin modprobe modinfo rmmod"]
    if any(network.kind == "omnipath" for network in site.fabrics_of(host.profile).values()):
        script.append("touch /etc/standin-hfi")
    for share in (each for each in site.shares if each.type == "lustre" and host.profile.mounts(each)):
        drop_ins = shlex.quote(f"/etc/systemd/system/{unit_name(share.path)}.d")
        script.append(f"install -D -m 644 -t {drop_ins} {INSIDE}/lustre/netdev.conf")
    # A server's software is the site's business, so no role installs it.
    if host.profile.has("lustre_server"):
        apt = "apt-get -qq -y --no-install-recommends"
        package = f"{INSIDE}/packages/lustre-client-{{}}_{_version(host)}-1_all.deb"
        files = " ".join(map(package.format, ("utils", "modules-$(uname -r)")))
        script.append(f"{apt} update; {apt} --allow-downgrades install {files}")
    return script
