"""The lab's containers, one for each host."""

import hashlib
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from ipaddress import IPv4Address
from pathlib import Path

from motley.lab import access, emulator
from motley.lab.gpus import LIBCUDA, NVIDIA_SMI, install_amd_stand_in, install_stand_ins
from motley.lab.images import Image
from motley.lab.network import LabNetwork, mac_of
from motley.lab.places import LABEL, NETWORK, SHARED, STATE, container
from motley.lab.process import execute, limits, query
from motley.model.errors import BadInput, Failure

CAPABILITIES = "SYS_ADMIN,NET_ADMIN,SYS_NICE,AUDIT_WRITE,MKNOD,SYS_PTRACE,NET_RAW,DAC_READ_SEARCH,SYS_BOOT"
# Slurm denies a device by its number, so these are devices that jobs can do without.
STAND_IN_GPUS = ("/dev/full", "/dev/random")
SETUP = Path(__file__).with_name("setup-host.sh")


@dataclass(frozen=True)
class ContainerSpec:
    # Unique in the lab: it names the container, the host key and the alias for SSH.
    name: str
    hostname: str
    address: IPv4Address
    image: Image
    gpus: Sequence[str] = ()
    shared: Path = STATE / "shared"

    @property
    def arguments(self) -> list[str]:
        if len(self.gpus) > (most := len(STAND_IN_GPUS)):
            raise BadInput(f"{self.name} has {len(self.gpus)} GPUs, and the lab has stand-ins for {most}")
        seccomp = [emulator.system_call_filter()] if emulator.is_foreign(self.image.arch) else []
        return [
            *("--hostname", self.hostname, "--no-hosts", "--dns=none", "--http-proxy=false"),
            *("--network", NETWORK, "--ip", str(self.address), "--mac-address", mac_of(self.address)),
            *("--systemd=always", "--cgroupns=private", "--cap-add", CAPABILITIES, "--restart=always"),
            *("--security-opt=unmask=/sys/fs/cgroup", "--security-opt=apparmor=unconfined"),
            *(f"--security-opt=seccomp={file}" for file in seccomp),
            *(f"--device={device}:{file}" for device, file in zip(STAND_IN_GPUS, self.gpus, strict=False)),
            *("--device=/dev/fuse", f"--volume={self.shared}:{SHARED}"),
            f"--volume={access.key(self.name)}:/etc/ssh/ssh_host_ed25519_key:ro",
            f"--volume={access.public(access.admin_key())}:/root/.ssh/authorized_keys:ro",
            *(self.image.name, "/sbin/init"),
        ]

    @property
    def digest(self) -> str:
        inputs = f"{self.arguments}{SETUP.read_text()}{NVIDIA_SMI.read_text()}{LIBCUDA.read_text()}"
        return hashlib.sha256(inputs.encode()).hexdigest()[:16]


def existing() -> dict[str, dict[str, str]]:
    """The lab's containers, each with its `state` and the digest of its `settings`."""
    if not shutil.which("podman"):
        return {}
    found = query("podman", "ps", "--all", "--format=json", "--filter", f"label={LABEL}")
    return {each["Names"][0]: {"state": each["State"], "settings": each["Labels"][LABEL]} for each in found}


def remove_outdated(specs: list[ContainerSpec]) -> None:
    """Removes each container of the lab that is not among these, or that has other settings."""
    digests = {container(spec.name): spec.digest for spec in specs}
    remove([name for name, found in existing().items() if found["settings"] != digests.get(name)])


def start(specs: list[ContainerSpec], lab: LabNetwork) -> None:
    """Creates those that do not exist yet."""
    states = {name: found["state"] for name, found in existing().items()}
    with _forwarding_kept():
        for spec in specs:
            if (name := container(spec.name)) not in states:
                options = ("--name", name, f"--label={LABEL}={spec.digest}", *limits())
                # crun refuses a machine with hybrid cgroups.
                execute("podman", "--runtime=runc", "create", *options, *spec.arguments)
            if states.get(name) not in ("running", "exited"):
                _set_up(spec)
            execute("podman", "start", name)
    # Podman removes the bridge with its last container.
    lab.attach()
    lab.require_routes(spec.address for spec in specs)


def _set_up(spec: ContainerSpec) -> None:
    root, arch = execute("podman", "mount", container(spec.name)).strip(), spec.image.arch
    mode = "emulated" if emulator.is_foreign(arch) else "native"
    execute("sh", SETUP, root, mode, variables=emulator.variables(arch))
    if any(file.startswith("/dev/nvidia") for file in spec.gpus):
        install_stand_ins(Path(root), arch)
    if amds := [file for file in spec.gpus if file.startswith("/dev/dri/")]:
        install_amd_stand_in(Path(root), amds)
    execute("podman", "unmount", container(spec.name))


def run_script(host_name: str, script: str, **variables: object) -> None:
    options = (f"--env={name}={value}" for name, value in variables.items())
    execute("podman", "exec", *options, container(host_name), "sh", "-ec", script)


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
