"""Hosts from a registry's image, for systems that the lab cannot bootstrap."""

import hashlib

from motley.lab.places import IMAGE, container
from motley.lab.process import attempt, execute, limits
from motley.model.errors import BadInput, parse_flag
from motley.model.systems import System, parse_system

# What a freshly installed server has.
BASE = ("systemd", "systemd-sysv", "dbus", "python3", "openssh-server", "procps", "iproute2", "sudo")
EQUIP = f"""set -e
if command -v apt-get >/dev/null; then
  apt-get update
  DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends {" ".join(BASE)}
  rm -f /usr/sbin/policy-rc.d
else
  dnf --assumeyes install systemd dbus python3 openssh-server procps-ng iproute sudo \\
    util-linux hostname findutils
  systemctl enable sshd
  systemctl unmask systemd-logind
fi
mkdir -p /etc/ssh/sshd_config.d
rm -f /etc/ssh/ssh_host_*
"""


def _run(reference: str, script: str, *options: str) -> str:
    words = ("podman", "--runtime=runc", "run", *limits(), *options, "--entrypoint=sh")
    return execute(*words, "--", reference, "-c", script)


def system_of(reference: str) -> System:
    is_missing = attempt("podman", "image", "exists", "--", reference).returncode
    if is_missing and (pulling := attempt("podman", "pull", "--quiet", "--", reference)).returncode:
        # The lines before the last are about retries.
        raise BadInput("--image: " + pulling.stderr.strip().rpartition("\n")[2])
    name = _run(reference, '. /etc/os-release; echo "$ID$VERSION_ID"', "--rm", "--network=none")
    return parse_flag("image", parse_system, name.strip())


def equipped_name(reference: str) -> str:
    identity = execute("podman", "image", "inspect", "--format={{.Id}}", "--", reference)
    return f"{IMAGE}:pulled-{hashlib.sha256((identity + EQUIP).encode()).hexdigest()[:12]}"


def equip(reference: str, proxy_url: str) -> None:
    draft = container("image-draft")
    try:
        options = ("--replace", f"--name={draft}", "--network=host")
        _run(reference, f"export http_proxy={proxy_url}\n{EQUIP}", *options)
        execute("podman", "commit", "--quiet", "--change=ENTRYPOINT=[]", draft, equipped_name(reference))
    finally:
        attempt("podman", "rm", "--force", draft)
