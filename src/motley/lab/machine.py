"""Whether this machine can hold the lab, and the programs that it needs for that."""

import os
import platform
import shutil
import tempfile
from collections.abc import Callable

from motley.lab.process import attempt, execute
from motley.model.errors import Failure

PACKAGES = (
    "apt-cacher-ng",
    "bubblewrap",
    "debian-archive-keyring",
    "iproute2",
    "iptables",
    "mmdebstrap",
    "netavark",
    "nftables",
    "openssh-client",
    "podman",
    "runc",
    "socat",
)
NEEDS_ROOT = "the lab needs root, to run containers with systemd"
OFFLINE = "These work offline: check, show and render (try `show --site campus`), and `test --quick`."


def obstacle() -> str | None:
    """Why containers cannot start here. Takes no time, and installs nothing."""
    if platform.system() != "Linux":
        return "the lab needs Linux"
    if os.geteuid() != 0:
        return NEEDS_ROOT
    if not shutil.which("apt-get") or not shutil.which("unshare"):
        return "the lab needs Debian or a relative of it, to bootstrap its images"
    with tempfile.TemporaryDirectory() as folder:
        namespaces = ("--mount", "--net", "--pid", "--uts", "--ipc", "--cgroup", "--fork")
        if (probe := attempt("unshare", *namespaces, "mount", "-t", "proc", "proc", folder)).returncode:
            return f"containers cannot start here: no right to make namespaces ({probe.stderr.strip()})"
    if not any(
        os.access(place, os.W_OK) for place in ("/sys/fs/cgroup/memory", "/sys/fs/cgroup/cgroup.procs")
    ):
        return "containers cannot start here: /sys/fs/cgroup is not writable"
    return None


def require_root() -> None:
    if os.geteuid() != 0:
        raise Failure(f"{NEEDS_ROOT}.\n{OFFLINE}")


def require_containers() -> None:
    if reason := obstacle():
        raise Failure(f"{reason}.\n{OFFLINE}")


def install_programs(say: Callable[[str], None], wanted: tuple[str, ...] = PACKAGES) -> None:
    listing = attempt("dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n", *wanted)
    missing = [name for name in wanted if f"{name} installed" not in listing.stdout.splitlines()]
    if not missing:
        return
    say(f"Installing the Debian packages {', '.join(missing)}")
    # Offline, systemctl starts nothing: the lab runs a proxy of its own, on its own address only.
    variables = {"DEBIAN_FRONTEND": "noninteractive", "SYSTEMD_OFFLINE": "1"}
    apt = ("apt-get", "--quiet", "--yes", "-o", "DPkg::Lock::Timeout=300")
    attempt("dpkg", "--configure", "--pending", variables=variables)
    # One of the machine's other sources may be broken; the install shows whether that matters.
    attempt(*apt, "update")
    execute(*apt, "install", "--no-install-recommends", *missing, variables=variables)
    if "apt-cacher-ng" in missing and shutil.which("systemctl"):
        attempt("systemctl", "disable", "apt-cacher-ng", variables=variables)


if __name__ == "__main__":
    # The launcher runs this before it has installed anything, so this module needs only the standard library.
    if found := obstacle():
        raise SystemExit(f"{found}.\n{OFFLINE}")
