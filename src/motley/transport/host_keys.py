"""SSH keys on the admin's machine: those of hosts that were swapped or reinstalled, and the admin's own."""

import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from motley.model.errors import Failure
from motley.transport.connection import Connection


def _run(*words: str | Path, stdin: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(words, input=stdin, capture_output=True, text=True)


def fingerprints(keys: str) -> list[str]:
    return [line.split()[1] for line in _run("ssh-keygen", "-lf", "-", stdin=keys).stdout.splitlines()]


def identity_files(config: Path | None, address: str) -> list[Path]:
    """The private keys that ssh would offer there. It does not connect."""
    settings = _run("ssh", "-G", *(["-F", str(config)] if config else []), "--", address).stdout
    return [Path(name).expanduser() for name in re.findall(r"(?m)^identityfile (.*)", settings)]


def renew_host_key(host: Connection, trusts: Callable[[str], bool]) -> str:
    """Stores the host's key if it is new and `trusts` accepts its fingerprint. Returns that, or nothing."""
    if not host.ssh:
        return ""
    program, *arguments, address = host.unshared.ssh

    def try_login(*options: str) -> str:
        return _run(program, *(f"-o{option}" for option in options), *arguments, address, "true").stderr

    if "Host key verification failed" not in try_login("StrictHostKeyChecking=yes"):
        return ""
    with tempfile.NamedTemporaryFile("r") as seen:
        # It only reads the key: the machine gets no login before it is trusted.
        unknown = (f"UserKnownHostsFile={seen.name}", "GlobalKnownHostsFile=/dev/null", "HashKnownHosts=no")
        error = try_login(*unknown, "StrictHostKeyChecking=accept-new", "PreferredAuthentications=none")
        if not (line := seen.readline()):
            raise Failure(f"{address} gave no host key: {error.strip()}")
    if not trusts(fingerprint := fingerprints(line)[0]):
        raise Failure(f"{address} has the host key {fingerprint}; if it is right, give it as --fingerprint")
    (files,) = re.findall(r"(?m)^userknownhostsfile (.*)", _run(program, "-G", *arguments, address).stdout)
    # ssh prints them unquoted, so a name may hold a space.
    first, *others = (Path(each).expanduser() for each in re.split(r" (?=[/~])", files))
    for file in filter(Path.exists, (first, *others)):
        _run("ssh-keygen", "-R", line.split()[0].split(",")[0], "-f", file)
    first.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with first.open("a") as known:
        known.write(f"\n{line}")
    return fingerprint
