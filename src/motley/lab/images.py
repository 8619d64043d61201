"""Container images, bootstrapped on this machine and kept by their inputs."""

import hashlib
import platform
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from motley.lab import emulator, proxy, pulled
from motley.lab.places import IMAGE, STATE, sole_builder
from motley.lab.process import attempt, execute
from motley.lab.pulled import BASE
from motley.model.systems import RELEASES, System
from motley.model.units import DEBIAN_ARCHES, Arch, parse_arch

NATIVE_ARCH = parse_arch(platform.machine())
NATIVE = DEBIAN_ARCHES[NATIVE_ARCH]
# No key may be shared by the hosts of one image.
REMOVE_KEYS = 'rm -f "$1"/etc/ssh/ssh_host_* "$1"/etc/munge/munge.key'
# They would take a domain controller's ports, and nmbd broadcasts.
MASK_FILE_SERVER = 'systemctl --quiet --root="$1" mask nmbd smbd winbind'


@dataclass(frozen=True)
class Image:
    system: System
    arch: Arch
    # An emulated host has the roles' packages beforehand, since installing them there takes minutes.
    packages: tuple[str, ...] = ()
    # A registry's image to start from.
    reference: str = ""
    # Those of the packages that come from another release, each with its suite.
    suites: tuple[tuple[str, str], ...] = ()

    @property
    def name(self) -> str:
        if self.reference:
            return pulled.equipped_name(self.reference)
        inputs = f"{BASE}{self.packages}{REMOVE_KEYS}{self._native_packages or ''}{self.suites or ''}"
        inputs += "".join(self._samba_hooks)
        return f"{IMAGE}:{self.system}-{self.arch}-{hashlib.sha256(inputs.encode()).hexdigest()[:12]}"

    @property
    def _native_packages(self) -> list[str]:
        """qemu-user cannot start Apptainer, so an emulated host runs the machine's build of it."""
        return [f"libc6:{NATIVE}"] if emulator.is_foreign(self.arch) else []

    @property
    def _samba_hooks(self) -> list[str]:
        return [f"--customize-hook={MASK_FILE_SERVER}"] if "samba-ad-dc" in self.packages else []

    @property
    def _other_release_hooks(self) -> list[str]:
        """Hooks that offer those packages, and no others of their release, while the image is built."""
        own, apt, hooks = RELEASES[self.system].suite, '"$1"/etc/apt', []
        for suite in sorted({suite for _, suite in self.suites}):
            names = " ".join(name for name, origin in self.suites if origin == suite)
            source, pins = f"{apt}/sources.list.d/{suite}.list", f"{apt}/preferences.d/{suite}"
            pin = rf"Package: %s\nPin: release n={suite}\nPin-Priority: %s\n\n"
            hooks += [
                f"--setup-hook=sed -n '1s/ {own} / {suite} /p' {apt}/sources.list >{source}",
                f"--setup-hook=printf '{pin}' '{names}' 990 '*' -1 >{pins}",
                f"--customize-hook=rm {source} {pins}",
            ]
        return hooks

    def ensure(self, proxy_url: str, say: Callable[[str], None], scratch: Path = STATE) -> None:
        with sole_builder(f"{self.system}-{self.arch}"):
            if attempt("podman", "image", "exists", self.name).returncode == 0:
                return
            pace = "about five minutes, emulated" if emulator.is_foreign(self.arch) else "under a minute"
            say(f"Bootstrapping {self.system} for {self.arch} ({pace}; kept for next time)")
            if self.reference:
                pulled.equip(self.reference, proxy_url)
            else:
                self._bootstrap(proxy_url, scratch)

    def _bootstrap(self, proxy_url: str, scratch: Path) -> None:
        variables = emulator.variables(self.arch)
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            # In a mount namespace, so that an interrupted build leaves no /dev or /proc mounted.
            execute(
                *("unshare", "--mount", "mmdebstrap", "--variant=apt", "--skip=check/qemu"),
                f"--architectures={','.join(dict.fromkeys((DEBIAN_ARCHES[self.arch], NATIVE)))}",
                f"--include={','.join((*BASE, *self.packages, *self._native_packages))}",
                "--dpkgopt=force-unsafe-io",
                '--aptopt=Acquire::Languages "none"',
                proxy.OLD_LISTS,
                f"--customize-hook={REMOVE_KEYS}",
                *self._samba_hooks,
                *self._other_release_hooks,
                *(RELEASES[self.system].suite, f"{folder}/root.tar"),
                variables={"http_proxy": proxy_url, "TMPDIR": folder, **variables},
            )
            settings = [f"--change=ENV={name}={value}" for name, value in variables.items()]
            execute("podman", "import", "--quiet", *settings, f"{folder}/root.tar", self.name)
