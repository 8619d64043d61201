"""Installing blank machines over the network, and their BMCs."""

from typing import Annotated, Literal

from pydantic import Field

from motley.model import units
from motley.model import values as v
from motley.model.errors import BadValue, quoted
from motley.model.keys.section import Section

REST = 0


def _share_of_disk(text: str) -> int:
    return REST if text.lower() == "rest" else units.parse_size(text)


def _mount_point(text: str) -> str:
    if text in ("/", "swap"):
        return text
    if not text.startswith("/") or text.startswith("/boot/efi"):
        raise BadValue(f"{quoted(text)} cannot be laid out", "write swap or a path; EFI's partition is added")
    return v.host_path(text)


SourceUrl = Annotated[
    str, v.matching(r"http://([\w.:/~%+-]|\{arch\})+", "a URL", "write http://host/path; iPXE has no TLS")
]
Disk = Annotated[
    str, v.matching(r"smallest|/dev/[\w.:/+-]+", "a disk", "write smallest, or a path under /dev")
]
KernelOption = Annotated[
    str, v.matching(r"(\w[\w.,:=/+ -]*)?", "a kernel's options", "write them like console=ttyS0,115200")
]


class Provisioning(Section):
    network: v.Name | None = None
    """The one network that DHCP, TFTP and HTTP are served on. Default: the one that Slurm uses."""
    gateway: v.Address | None = None
    """The default route of installed hosts. Default: none."""
    dns: v.Words[v.Address] = ()
    """The name servers of installed hosts."""
    port: Annotated[v.Port, Field(ge=1024)] = 8069
    """The port of the HTTP server."""
    uid: v.Id = 64034
    """The uid and gid of motley-install, the user that runs the HTTP server."""


class Install(Section):
    os: v.System | None = None
    """The OS to install. Default: the host's `os`. Only an unmanaged host may get another."""
    source: SourceUrl | None = None
    """The install tree on your mirror, or Ubuntu's server ISO. `{arch}` stands for the architecture."""
    netboot: SourceUrl | None = None
    """For Ubuntu: the folder that has that ISO's `linux` and `initrd`."""
    disk: Disk | None = None
    """The disk to wipe: a path under /dev, or smallest. Default: the only disk; with several, it stops."""
    layout: dict[Annotated[str, v.parsed(_mount_point)], Annotated[int, v.parsed(_share_of_disk)]] = {
        "/": REST
    }
    """Sizes by mount point, like {/: 50G, swap: 4G, /tmp: rest}. Default: all for /."""
    filesystem: v.Choice[Literal["ext4", "xfs"]] = "ext4"
    """ext4 or xfs."""
    firmware: v.Choice[Literal["uefi", "bios"]] | None = None
    """uefi or bios. Default: uefi, but a Redfish BMC keeps the boot mode that it shows."""
    keys: v.Several[v.PublicKey] = ()
    """SSH public keys of `ssh.user`. Default: those that your ssh offers to the host."""
    kernel_options: KernelOption = ""
    """Kernel options for the installer and the installed system, like console=ttyS0,115200."""
    timezone: Annotated[str, v.matching(r"\w[\w/+-]*", "a time zone", "write it like Europe/Paris")] = (
        "Etc/UTC"
    )
    """The time zone, as named in /usr/share/zoneinfo."""


class Bmc(Section):
    protocol: v.Choice[Literal["redfish", "ipmi"]] = "redfish"
    """redfish or ipmi."""
    network: v.Name | None = None
    """The BMCs' network: each host's interface there gives its BMC's address."""
    address: v.Server | None = None
    """One BMC's address, in an override, in place of `network` or the vendor's CSV."""
    port: v.Port | None = None
    """The BMC's port. Default: 443, or for IPMI 623."""
    user: Annotated[v.Text, v.matching(r"\w[\w .@-]*", "a user's name", "use letters and digits")] = "admin"
    """The BMC's user. The password is the secret bmc_password, or the host's own from the vendor's CSV."""
    via: v.Name | None = None
    """A host through which the BMCs are reached. Default: your machine reaches them directly."""
    stagger: Annotated[v.Number, Field(le=600)] = 1
    """Seconds from switching one machine on to the next."""
    ca_file: v.Text | None = None
    """For Redfish: the certificate of the BMCs or their CA, in the site folder. Default: the system's."""
    verify: bool = True
    """False: any certificate is accepted, as BMCs come with self-signed ones."""
    system: v.Name | None = None
    """For Redfish, where one BMC has several machines: the Id of this one."""
    cipher: Annotated[v.Number, Field(ge=1, le=17)] | None = None
    """IPMI's cipher suite. Default: the best that the BMC has."""
