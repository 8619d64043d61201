"""qemu-user, which runs the programs of the other architecture."""

import errno
import hashlib
import json
import os
import platform
import shutil
import socket
import tempfile
from pathlib import Path

from motley.lab import proxy
from motley.lab.places import CACHE, STATE, sole_builder
from motley.lab.process import attempt, execute
from motley.model.errors import Failure
from motley.model.units import Arch

PACKAGE = "qemu-user"
REGISTRY = STATE / "binfmt"


def is_foreign(arch: Arch) -> bool:
    return arch != platform.machine()


def variables(arch: Arch) -> dict[str, str]:
    # ARMv8.2, as the Kunpeng 920 is.
    return {"QEMU_CPU": "neoverse-n1"} if arch == "aarch64" and is_foreign(arch) else {}


def register(arch: Arch, proxy_url: str, registry: Path = REGISTRY, owner: str = "motley") -> None:
    """Under a name of the owner's. The newest entry wins, so the machine's own stay as they are."""
    program = CACHE / f"qemu-{arch}"
    with sole_builder(program.name):
        if not program.exists():
            _fetch(program, proxy_url, registry.parent)
    registry.mkdir(exist_ok=True)
    if not os.path.ismount(registry) and attempt("mount", "-t", "binfmt_misc", "none", registry).returncode:
        raise Failure(f"this kernel has no binfmt_misc, so it cannot run the lab's {arch} node")
    if not (registry / f"{owner}-{arch}").exists():
        # A container that was the first to mount it has made it read-only for all.
        execute("mount", "-o", "remount,rw", registry)
        _, _, *match, _, _ = program.with_suffix(".conf").read_text().strip().split(":")
        # F opens the program now, so that containers need no copy of it.
        (registry / "register").write_text(":".join(["", f"{owner}-{arch}", *match, str(program), "OPF"]))


def system_call_filter() -> Path:
    """Podman's seccomp profile, with errors in place of two calls that go wrong under emulation.

    slurmd starts a prolog through a descriptor that closes on exec, which the kernel refuses for an
    emulated program. Where execveat does not exist, glibc falls back to a call that works.

    qemu-user 10.0.13 reports success for getsockopt(SO_RCVTIMEO), and writes no value. Open MPI then
    fails to set that value back, and never answers the rank that has connected. It can do without the option.
    """
    profile = json.loads(Path("/usr/share/containers/seccomp.json").read_text())
    for rule in profile["syscalls"]:
        rule["names"] = [name for name in rule["names"] if name not in ("execveat", "getsockopt")]
    option = {1: socket.SOL_SOCKET, 2: socket.SO_RCVTIMEO}
    same, others = (
        [{"index": index, "value": value, "op": f"SCMP_CMP_{test}"} for index, value in option.items()]
        for test in ("EQ", "NE")
    )
    profile["syscalls"] += [
        {"names": ["execveat"], "action": "SCMP_ACT_ERRNO", "errnoRet": errno.ENOSYS},
        {"names": ["getsockopt"], "action": "SCMP_ACT_ERRNO", "errnoRet": errno.ENOPROTOOPT, "args": same},
        *({"names": ["getsockopt"], "action": "SCMP_ACT_ALLOW", "args": [other]} for other in others),
    ]
    text = json.dumps(profile)
    # A container keeps the filter that it was made with, and is made again if this name changes.
    file = STATE / f"emulated-seccomp-{hashlib.sha256(text.encode()).hexdigest()[:8]}.json"
    file.write_text(text)
    return file


def unregister(registry: Path = REGISTRY, owner: str = "motley") -> None:
    if os.path.ismount(registry):
        for entry in registry.glob(f"{owner}-*"):
            entry.write_text("-1")
        execute("umount", registry)


def _fetch(program: Path, proxy_url: str, scratch: Path) -> None:
    """Debian 13's is static, and new enough to run Debian 13's systemd. Debian 12's is not."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        command = ("mmdebstrap", "--variant=extract", f"--include={PACKAGE}", proxy.OLD_LISTS, "trixie")
        execute("unshare", "--mount", *command, folder, variables={"http_proxy": proxy_url})
        shutil.copy(f"{folder}/usr/share/qemu/binfmt.d/{program.name}.conf", program.with_suffix(".conf"))
        shutil.copy(f"{folder}/usr/bin/{program.name}", program.with_suffix(".new"))
    program.with_suffix(".new").rename(program)
