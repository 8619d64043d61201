"""Certificates for a host's own SSH key, and the hosts whose word sshd takes for who a user is."""

from __future__ import annotations

import base64
import hashlib
import re
import socket
import tempfile
from pathlib import Path

from ..host import HostError, Run, attempt, execute
from ..records import replace_file
from ..state.hosts_file import BEGIN, BLOCK, END
from ..state.selinux import relabel
from ..state.state_file import StateFile

FOLDER = Path("/etc/ssh")
# ssh finds a certificate for host-based authentication only beside one of these.
HOST_KEYS = [FOLDER / f"ssh_host_{kind}_key" for kind in ("ed25519", "ecdsa", "rsa")]
SERVED, EQUIVALENT = FOLDER / "motley-host-cert.pub", FOLDER / "shosts.equiv"
IDENTITY = "motley"


def with_own_domain(names: list[str]) -> list[str]:
    """Where the site states no domain, DNS may still give the hosts one."""
    domain = socket.getfqdn().partition(".")[2].lower()
    is_needed = domain and domain != "localdomain" and not any(re.search(r"\.[a-z]", name) for name in names)
    return names + [f"{name}.{domain}" for name in names if is_needed and "." not in name]


def _certificate_of(key: Path) -> Path:
    return key.with_name(f"{key.name}-cert.pub")


def _is_ours(certificate: Path) -> bool:
    return certificate.read_text(errors="replace").split()[-1:] == [IDENTITY]


def own_key() -> tuple[str, Path]:
    """The public half of a host key that has no certificate of the site's own, and where one would go."""
    for key in filter(Path.exists, HOST_KEYS):
        if not (file := _certificate_of(key)).exists() or _is_ours(file):
            return execute("ssh-keygen", "-y", "-f", str(key)), file
    raise HostError("it has no SSH host key without a certificate; set `access.ssh_to_nodes: false`")


def _fingerprint(public: str) -> str:
    return base64.b64encode(hashlib.sha256(base64.b64decode(public.split()[1])).digest()).decode().rstrip("=")


def ensure_certificate(
    run: Run, file: Path, public: str, names: list[str], authority: tuple[str, str]
) -> None:
    """`authority` has the public and the private key. The second is on the host only while it signs."""
    shown = attempt("ssh-keygen", "-L", "-f", str(file)).stdout if file.exists() else ""
    principals = shown.partition("Principals:")[2].partition("Critical Options:")[0].split()
    keys = re.findall(r"SHA256:(\S+)", shown)
    if keys == [*map(_fingerprint, (public, authority[0]))] and {*principals} == {*names}:
        return
    run.rewritten.add(str(file))
    if not run.change(f"sign the SSH host key in {file}"):
        return
    with tempfile.TemporaryDirectory(dir="/run") as folder:
        (signer := Path(folder, "authority")).touch(mode=0o600)
        signer.write_text(authority[1].strip() + "\n")
        (key := Path(folder, "key.pub")).write_text(" ".join([*public.split()[:2], IDENTITY]))
        execute("ssh-keygen", "-s", str(signer), "-h", "-I", IDENTITY, "-n", ",".join(names), str(key))
        _write(file, Path(folder, "key-cert.pub").read_text())


def ensure_clients(run: Run, names: list[str]) -> None:
    """The file's other lines are the site's."""
    before = EQUIVALENT.read_text(errors="surrogateescape") if EQUIVALENT.exists() else ""
    own = BLOCK.sub("", before)
    block = "".join(f"{line}\n" for line in (BEGIN, *names, END)) if names else ""
    after = own + "\n" * bool(block and own and not own.endswith("\n")) + block
    if after != before and run.change(f"{'write' if after else 'remove'} {EQUIVALENT}"):
        _write(EQUIVALENT, after) if after else EQUIVALENT.unlink()


def _write(file: Path, text: str) -> None:
    replace_file(file, text.encode(errors="surrogateescape"), lambda draft: draft.chmod(0o644))
    relabel([str(file)])


def remove_trust(run: Run, state_file: StateFile | None = None) -> None:
    ensure_clients(run, [])
    for file in filter(Path.exists, (SERVED, *map(_certificate_of, HOST_KEYS))):
        if _is_ours(file) and run.change(f"remove {file}"):
            file.unlink()
