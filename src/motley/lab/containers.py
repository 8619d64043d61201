"""One container for each host of the lab's site."""

import hashlib
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from ipaddress import IPv4Address
from pathlib import Path

from motley.lab import access, emulator
from motley.lab.gpus import LIBCUDA, NVIDIA_SMI, install_stand_ins
from motley.lab.images import Image
from motley.lab.places import LABEL, NETWORK, SHARED, STATE, container
from motley.lab.process import execute, limits, query
from motley.model.errors import BadInput, Failure
from motley.model.gpus import device_files
from motley.model.site import Host

CAPABILITIES = "SYS_ADMIN,NET_ADMIN,SYS_NICE,AUDIT_WRITE,MKNOD,SYS_PTRACE,NET_RAW,DAC_READ_SEARCH,SYS_BOOT"
# Slurm denies a device by its number, so these are devices that jobs can do without.
STAND_IN_GPUS = ("/dev/full", "/dev/random")
SETUP = Path(__file__).with_name("setup-host.sh")


@dataclass(frozen=True)
class Blueprint:
    name: str
    image: Image
    arguments: list[str]

    @property
    def digest(self) -> str:
        return hashlib.sha256(
            f"{self.arguments}{SETUP.read_text()}{NVIDIA_SMI.read_text()}{LIBCUDA.read_text()}".encode()
        ).hexdigest()[:16]


def existing() -> dict[str, dict[str, str]]:
    """The lab's containers, each with its `state` and the digest of its `settings`."""
    if not shutil.which("podman"):
        return {}
    found = query("podman", "ps", "--all", "--format=json", "--filter", f"label={LABEL}")
    return {each["Names"][0]: {"state": each["State"], "settings": each["Labels"][LABEL]} for each in found}


def blueprint(host: Host, address: IPv4Address, image: Image) -> Blueprint:
    gpus = [file for files in device_files(host.profile.settings.gpus or ()) for file in files]
    if len(gpus) > len(STAND_IN_GPUS):
        raise BadInput(
            f"{host.name} has {len(gpus)} GPUs, and the lab has stand-ins for {len(STAND_IN_GPUS)}"
        )
    arguments = [
        *("--hostname", host.name, "--network", NETWORK, "--ip", str(address), "--no-hosts", "--dns=none"),
        # Podman would draw another at each start, and neighbours keep the old one for half a minute.
        f"--mac-address=02:00:{address.packed.hex(':')}",
        *("--systemd=always", "--cgroupns=private", "--cap-add", CAPABILITIES, "--http-proxy=false"),
        *("--security-opt=unmask=/sys/fs/cgroup", "--security-opt=apparmor=unconfined"),
        *("--device=/dev/fuse", "--restart=always"),
        *(f"--device={stand_in}:{file}" for stand_in, file in zip(STAND_IN_GPUS, gpus, strict=False)),
        *(
            [f"--security-opt=seccomp={emulator.system_call_filter()}"]
            if emulator.is_foreign(image.arch)
            else []
        ),
        f"--volume={STATE}/shared:{SHARED}",
        f"--volume={access.key(host.name)}:/etc/ssh/ssh_host_ed25519_key:ro",
        f"--volume={access.public(access.admin_key())}:/root/.ssh/authorized_keys:ro",
        *(image.name, "/sbin/init"),
    ]
    return Blueprint(container(host.name), image, arguments)


def start(blueprints: list[Blueprint]) -> None:
    """Keeps each container that is as wanted. The others of the lab are replaced or removed."""
    digests = {each.name: each.digest for each in blueprints}
    remove([name for name, found in existing().items() if found["settings"] != digests.get(name)])
    present = existing()
    with _forwarding_kept():
        for each in blueprints:
            if each.name not in present:
                # crun refuses a machine with hybrid cgroups.
                label = f"--label={LABEL}={each.digest}"
                execute(
                    "podman",
                    "--runtime=runc",
                    "create",
                    "--name",
                    each.name,
                    label,
                    *limits(),
                    *each.arguments,
                )
            if present.get(each.name, {}).get("state") not in ("running", "exited"):
                _set_up(each)
            execute("podman", "start", each.name)


def _set_up(blueprint: Blueprint) -> None:
    root = execute("podman", "mount", blueprint.name).strip()
    kind = "emulated" if emulator.is_foreign(blueprint.image.arch) else "native"
    execute("sh", SETUP, root, kind, variables=emulator.variables(blueprint.image.arch))
    if any(":/dev/nvidia" in argument for argument in blueprint.arguments):
        install_stand_ins(Path(root), blueprint.image.arch)
    execute("podman", "unmount", blueprint.name)


@contextmanager
def _forwarding_kept() -> Iterator[None]:
    """Podman makes the machine a router even for an internal network, which has no use for that."""
    switch = Path("/proc/sys/net/ipv4/ip_forward")
    before = switch.read_text()
    try:
        yield
    finally:
        if switch.read_text() != before:
            switch.write_text(before)


def remove(names: list[str]) -> None:
    if names:
        execute("podman", "rm", "--force", "--time=0", "--volumes", *names)


def shell(host_name: str, user: str, command: str | None, is_interactive: bool = True) -> int:
    running = [name for name, found in existing().items() if found["state"] == "running"]
    if not running:
        raise Failure("the lab is down; start it with `lab.up`")
    if container(host_name) not in running:
        names = ", ".join(sorted(name.removeprefix(container("")) for name in running))
        raise BadInput(f'--host: "{host_name}" does not run in the lab; use one of {names}')
    has_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    flags = ["--interactive", f"--tty={has_terminal}"] if is_interactive else []
    login = ["runuser", "--login", *([] if command is None else [f"--command={command}"]), "--", user]
    return subprocess.call(["podman", "exec", *flags, container(host_name), *login])
