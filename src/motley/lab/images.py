"""Container images, bootstrapped on this machine and kept by their inputs."""

import hashlib
import platform
import tempfile
from dataclasses import dataclass

from motley.lab import emulator, proxy, pulled
from motley.lab.places import IMAGE, STATE
from motley.lab.process import attempt, execute
from motley.lab.pulled import BASE
from motley.model.systems import RELEASES, System
from motley.model.units import DEBIAN_ARCHES, Arch, parse_arch

NATIVE = DEBIAN_ARCHES[parse_arch(platform.machine())]
# No key may be shared by the hosts of one image.
REMOVE_KEYS = 'rm -f "$1"/etc/ssh/ssh_host_* "$1"/etc/munge/munge.key'


@dataclass(frozen=True)
class Image:
    system: System
    arch: Arch
    # An emulated host has the roles' packages beforehand, since installing them there takes minutes.
    packages: tuple[str, ...] = ()
    # A registry's image to start from.
    reference: str = ""

    @property
    def name(self) -> str:
        if self.reference:
            return pulled.equipped_name(self.reference)
        inputs = f"{BASE}{self.packages}{REMOVE_KEYS}{self._native_packages or ''}"
        return f"{IMAGE}:{self.system}-{self.arch}-{hashlib.sha256(inputs.encode()).hexdigest()[:12]}"

    @property
    def _native_packages(self) -> list[str]:
        """qemu-user cannot start Apptainer, so an emulated host runs the machine's build of it."""
        return [f"libc6:{NATIVE}"] if emulator.is_foreign(self.arch) else []

    def exists(self) -> bool:
        return attempt("podman", "image", "exists", self.name).returncode == 0

    def build(self, proxy_url: str) -> None:
        if self.reference:
            pulled.equip(self.reference, proxy_url)
            return
        variables = emulator.variables(self.arch)
        with tempfile.TemporaryDirectory(dir=STATE) as folder:
            # In a mount namespace, so that an interrupted build leaves no /dev or /proc mounted.
            execute(
                *("unshare", "--mount", "mmdebstrap", "--variant=apt", "--skip=check/qemu"),
                f"--architectures={','.join(dict.fromkeys((DEBIAN_ARCHES[self.arch], NATIVE)))}",
                f"--include={','.join((*BASE, *self.packages, *self._native_packages))}",
                "--dpkgopt=force-unsafe-io",
                '--aptopt=Acquire::Languages "none"',
                proxy.OLD_LISTS,
                f"--customize-hook={REMOVE_KEYS}",
                *(RELEASES[self.system].suite, f"{folder}/root.tar"),
                variables={"http_proxy": proxy_url, "TMPDIR": folder, **variables},
            )
            settings = [f"--change=ENV={name}={value}" for name, value in variables.items()]
            execute("podman", "import", "--quiet", *settings, f"{folder}/root.tar", self.name)
