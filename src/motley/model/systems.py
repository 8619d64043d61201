"""The operating systems that hosts can run, and what each of them packages."""

import re
from dataclasses import dataclass
from typing import Literal, get_args

from motley.model.errors import BadValue, quoted
from motley.model.units import OLDEST_SLURM, SlurmVersion

Debian = Literal["debian12", "debian13"]
System = Literal[Debian, "ubuntu24.04", "rocky9", "alma9", "rhel9", "openeuler24.03"]

# The key under which a role keeps what the distributions of one family share.
FAMILIES = {"debian": "debian", "ubuntu": "debian"} | dict.fromkeys(
    ("rocky", "alma", "rhel", "openeuler"), "el"
)


@dataclass(frozen=True)
class SlurmFlaw:
    """A way to become root that a system's own Slurm is known to have, or may have."""

    effect: str
    # Nobody updates the package, so `check` can refuse it.
    is_final: bool = False
    # Otherwise `apply` installs it only once the host is offered a later version than this.
    last_known: str = ""


@dataclass(frozen=True)
class Release:
    slurm: SlurmVersion | None
    kernel: str
    python: str
    # The major version that it packages.
    pmix: int
    suite: str = ""
    # The packages that the system lacks, so that a site needs another source for them.
    lacks: tuple[str, ...] = ()
    slurm_flaw: SlurmFlaw | None = None
    # The plugins of its Slurm release that its packages lack, or that do not load.
    missing_plugins: tuple[str, ...] = ()


_EPEL_FLAW = SlurmFlaw("is EPEL's 22.05.9, in which a user can take over any file (CVE-2023-41914)", True)
_UBUNTU_FLAW = SlurmFlaw(
    "lets a job overflow a buffer that root runs on (CVE-2026-65108)",
    last_known="23.11.4-1.2ubuntu5+esm1",
)
_DEBIAN12_FLAW = SlurmFlaw("has had no fix since July 2025, and may be open to CVE-2026-65108")
_NOT_IN_DEBIAN = ("acct_gather_interconnect/ofed", "proctrack/cray_aries", "switch/hpe_slingshot", "tls/s2n")
_EL9 = Release(
    OLDEST_SLURM, "5.14", "3.9", 3, lacks=("python3-wsproto", "qemu-user-static"), slurm_flaw=_EPEL_FLAW
)
RELEASES: dict[System, Release] = {
    "debian12": Release(
        OLDEST_SLURM,
        "6.1",
        "3.11",
        4,
        "bookworm",
        ("apptainer",),
        _DEBIAN12_FLAW,
        (*_NOT_IN_DEBIAN, "acct_gather_energy/gpu"),
    ),
    "debian13": Release(
        SlurmVersion(24, 11), "6.12", "3.13", 5, "trixie", ("apptainer",), None, _NOT_IN_DEBIAN
    ),
    "ubuntu24.04": Release(
        SlurmVersion(23, 11),
        "6.8",
        "3.12",
        5,
        "noble",
        ("apptainer", "ganglia-webfrontend 3.7.6"),
        _UBUNTU_FLAW,
    ),
    "rocky9": _EL9,
    "alma9": _EL9,
    "rhel9": _EL9,
    "openeuler24.03": Release(
        None, "6.6", "3.11", 5, lacks=("age", "opa-basic-tools", "prometheus", "python3-flask-wtf")
    ),
}
SPELLINGS: dict[str, System] = {
    **{name: name for name in RELEASES},
    **{release.suite: name for name, release in RELEASES.items() if release.suite},
    **dict.fromkeys(("ubuntu2404", "ubuntu24"), "ubuntu24.04"),
    "openeuler2403": "openeuler24.03",
    "rockylinux9": "rocky9",
    "almalinux9": "alma9",
    "redhat9": "rhel9",
}


def distribution(system: str) -> str:
    return system.rstrip("0123456789.")


def uses_rpm(system: System) -> bool:
    return FAMILIES[distribution(system)] == "el"


def parse_system(text: str) -> System:
    name = re.sub(r"[\s_-]", "", text.lower())
    # A point release, a service pack.
    name = re.sub(r"(?<=[a-z]9)\.\d+$|(?<=debian\d\d)\.\d+$|(\.\d)?lts(sp\d)?$", "", name)
    if name not in SPELLINGS:
        raise BadValue(f"unsupported OS {quoted(text)}", f"use one of {', '.join(RELEASES)}")
    return SPELLINGS[name]


def parse_debian(text: str) -> System:
    if (system := parse_system(text)) not in get_args(Debian):
        raise BadValue("images are made of Debian's packages", "use debian13 or debian12, or a `definition`")
    return system
