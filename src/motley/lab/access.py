"""SSH keys for the lab. Host keys are made here, so they are known before the first connection."""

from collections.abc import Iterable, Mapping
from functools import partial
from ipaddress import IPv4Address
from pathlib import Path

from motley.lab.places import STATE
from motley.lab.process import attempt, execute
from motley.model.site import LAB_SSH_CONFIG
from motley.waiting import wait_until

KEYS = STATE / "keys"
SSH_CONFIG = Path(LAB_SSH_CONFIG)


def key(name: str) -> Path:
    """The private key; the public one has .pub added."""
    private = KEYS / f"{name}.key"
    if not public(private).exists():
        KEYS.mkdir(mode=0o700, exist_ok=True)
        private.unlink(missing_ok=True)
        execute("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "motley-lab", "-f", private)
    return private


def public(private: Path) -> Path:
    return private.with_suffix(".key.pub")


def admin_key() -> Path:
    # No host's name has a dot.
    return key("admin.login")


def open_access(addresses: Mapping[str, IPv4Address], bridge: str) -> None:
    """The lab's site names this ssh_config, so without a lab ssh stops before it connects."""
    known_hosts = STATE / "known_hosts"
    known_hosts.write_text(
        "".join(f"{address} {public(key(name)).read_text()}" for name, address in addresses.items())
    )
    settings = {
        "User": "root",
        "IdentityFile": admin_key(),
        "IdentitiesOnly": "yes",
        "UserKnownHostsFile": known_hosts,
        # It exists once login nodes share a key.
        "GlobalKnownHostsFile": STATE / "secrets/login_host_key.known_hosts",
        # Fails once the bridge is gone, as after a reboot, rather than follow the default route.
        "BindInterface": bridge,
    }
    aliases = "".join(f"Host {name}\n  HostName {address}\n" for name, address in addresses.items())
    SSH_CONFIG.write_text(
        aliases + "Host *\n" + "".join(f"  {name} {value}\n" for name, value in settings.items())
    )


def is_reachable(host_name: str) -> bool:
    options = ("-o", "BatchMode=yes", "-o", "ConnectTimeout=10")
    return attempt("ssh", "-F", SSH_CONFIG, *options, host_name, "true").returncode == 0


def wait_for_ssh(host_names: Iterable[str]) -> None:
    for name in host_names:
        wait_until(partial(is_reachable, name), f"SSH on {name}", 180)
