"""The SSH host key of a machine that has been swapped or installed anew."""

import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from motley.model.errors import Failure
from motley.transport.remote import OPTIONS, Login


def _run(*words: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def renew_host_key(login: Login, trusts: Callable[[str], bool]) -> str:
    """The new key's fingerprint; empty if it has the known one."""
    user, address, arguments = login

    def ssh(*options: str) -> subprocess.CompletedProcess[str]:
        first = (f"-o{option}" for option in ("ControlPath=none", *options))
        return _run("ssh", *first, *arguments, *OPTIONS, "-l", user, "--", address, "true")

    if "Host key verification failed" not in ssh("StrictHostKeyChecking=yes").stderr:
        return ""
    with tempfile.NamedTemporaryFile("r") as seen:
        # It only hears the key: the machine gets no login before it is trusted.
        unknown = (f"UserKnownHostsFile={seen.name}", "GlobalKnownHostsFile=/dev/null", "HashKnownHosts=no")
        said = ssh(*unknown, "StrictHostKeyChecking=accept-new", "PreferredAuthentications=none").stderr
        if not (line := seen.readline()):
            raise Failure(f"{address} gave no host key: {said.strip()}")
        fingerprint = _run("ssh-keygen", "-lf", seen.name).stdout.split()[1]
    if not trusts(fingerprint):
        raise Failure(f"{address} has the host key {fingerprint}; if it is right, give it as --fingerprint")
    settings = _run("ssh", "-G", *arguments, "-l", user, "--", address).stdout.splitlines()
    files = next(each for each in settings if each.startswith("userknownhostsfile ")).partition(" ")[2]
    # ssh prints them unquoted, so a name may hold a space.
    first, *others = (Path(each).expanduser() for each in re.split(r" (?=[/~])", files))
    for file in filter(Path.exists, (first, *others)):
        _run("ssh-keygen", "-R", line.split()[0].split(",")[0], "-f", file)
    first.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with first.open("a") as known:
        known.write(f"\n{line}")
    return fingerprint
