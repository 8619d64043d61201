"""The files that an armed machine is served. None holds a secret."""

from pathlib import Path
from urllib.parse import urlsplit

from motley.derive.names import full_name
from motley.model.site import Host, Site
from motley.model.systems import RELEASES
from motley.model.units import DEBIAN_ARCHES, Arch
from motley.printing import templates_in
from motley.provisioning.cloud_init import autoinstall, cloud_init_files
from motley.provisioning.install_settings import Blank

TEMPLATES = templates_in(Path(__file__).with_name("templates"))
# What iPXE calls itself. Under a BIOS it is a 32-bit program.
IPXE_BUILDS: dict[Arch, tuple[str, ...]] = {"x86_64": ("x86_64", "i386"), "aarch64": ("arm64",)}
SAVED_AS = {"preseed": "preseed.cfg", "kickstart": "kickstart.cfg", "autoinstall": "autoinstall.yml"}


def suite_of(blank: Blank) -> str:
    return RELEASES[blank.system].suite if blank.family == "preseed" else ""


def installer_packages(blank: Blank) -> dict[Arch, str]:
    """The provisioner unpacks Debian's. The others come from the site's mirror."""
    release = blank.system.removeprefix("debian")
    wanted = blank.architectures if blank.family == "preseed" else ()
    return {arch: f"debian-installer-{release}-netboot-{DEBIAN_ARCHES[arch]}" for arch in wanted}


def served_files(blank: Blank) -> dict[str, str]:
    description = blank.site.description
    values = {
        "blank": blank,
        "install": blank.install,
        "url": f"http://{blank.server}",
        "name": blank.host.name,
        "full_name": full_name(blank.site, blank.host),
        "dns": list(map(str, blank.network.dns)),
        "suite": suite_of(blank),
        "site": description,
        "mirror": urlsplit(blank.site.mirrors(blank.system).mirror or ""),
        "security": urlsplit(blank.site.mirrors(blank.system).security_mirror or ""),
        "boots": {arch: _boot(blank, arch) for arch in blank.architectures},
        "builds": IPXE_BUILDS,
    }

    def printed(template: str) -> str:
        return TEMPLATES.get_template(f"{template}.j2").render(values)

    script = autoinstall(blank) if blank.family == "autoinstall" else printed(blank.family)
    return {"answers": script} | {name: printed(name) for name in ("boot.ipxe", "disk.sh", "finish.sh")}


def rendered_files(site: Site, host: Host) -> dict[str, str]:
    """For `render`, by path. A site that says nothing of installs gets none."""
    if not site.provisioner and "install" not in host.profile.origins:
        return {}
    blank = Blank(site, host)
    files = {f"cloud-init/{name}": text for name, text in cloud_init_files(blank).items()}
    if site.provisioner and blank.mac and blank.address:
        served = served_files(blank)
        served[SAVED_AS[blank.family]] = served.pop("answers")
        files |= {f"install/{name}": text for name, text in served.items()}
    return files


def _boot(blank: Blank, arch: Arch) -> tuple[str, str, str]:
    """The kernel, the initrd, and the kernel's command line."""
    install, url, address = blank.install, f"http://{blank.server}", blank.address
    assert address
    card = f"BOOTIF=01-{blank.mac.replace(':', '-')}"
    if blank.family == "preseed":
        # The preseed file comes over the network, so it cannot set it up.
        network = {
            "choose_interface": "auto",
            "link_wait_timeout": 60,
            "disable_autoconfig": "true",
            "get_ipaddress": address.ip,
            "get_netmask": address.netmask,
            "get_gateway": blank.network.gateway or "none",
            "get_nameservers": f'"{" ".join(map(str, blank.network.dns))}"' if blank.network.dns else "",
            "confirm_static": "true",
            "hostname": blank.host.name,
            "get_hostname": blank.host.name,
            "get_domain": blank.site.description.names.domain or "",
        }
        netcfg = " ".join(f"netcfg/{key}={value}" for key, value in network.items())
        options = f"auto=true priority=critical url={url}/answers {card} {netcfg} ---"
        return f"{url}/{arch}/linux", f"{url}/{arch}/initrd.gz", options
    word = arch if blank.family == "kickstart" else DEBIAN_ARCHES[arch]
    source, netboot = (
        (each or "").replace("{arch}", word).rstrip("/") for each in (install.source, install.netboot)
    )
    if blank.family == "kickstart":
        options = f"ip=dhcp {card} inst.repo={source} inst.ks={url}/answers inst.text"
        return f"{source}/images/pxeboot/vmlinuz", f"{source}/images/pxeboot/initrd.img", options
    options = f"ip=dhcp {card} url={source} autoinstall cloud-config-url={url}/answers ---"
    return f"{netboot}/linux", f"{netboot}/initrd", options
