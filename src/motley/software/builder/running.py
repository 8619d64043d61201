"""Commands on the builder, and reports to the admin's machine."""

from __future__ import annotations

import json
import os
import pwd
import re
import subprocess
from pathlib import Path
from typing import Any

OWNER = "motley-software"
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
CHECK_SECONDS = 3600
# qemu's default CPU is three times slower. This one is ARMv8.2, as the Kunpeng 920 is.
BASE = {"PATH": PATH, "LC_ALL": "C.UTF-8", "QEMU_CPU": "neoverse-n1"}


class BuildError(Exception):
    pass


def report(**event: Any) -> None:
    print(json.dumps(event), flush=True)


def execute(*words: str | Path, **variables: str) -> str:
    result = subprocess.run(
        words,
        env={**BASE, "HOME": os.getcwd(), **variables},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if result.returncode:
        said = [*result.stdout.splitlines()[-10:], *result.stderr.splitlines()[-15:]]
        raise BuildError("\n".join([f"exit status {result.returncode}", *said]))
    return result.stdout


def as_owner(*words: str | Path, **variables: str) -> str:
    """In an empty folder, which is its home too."""
    user = pwd.getpwnam(OWNER)
    home = Path(f"home{len(list(Path().glob('home*')))}").absolute()
    home.mkdir()
    os.chown(home, user.pw_uid, user.pw_gid)
    become = ("setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups")
    own = {"HOME": str(home), "APPTAINER_HOME": str(home), "USER": OWNER}
    return execute("env", f"--chdir={home}", *become, *words, **own, **variables)


def require_output(words: list[str], expected: str, **variables: str) -> None:
    try:
        output = as_owner("timeout", str(CHECK_SECONDS), *words, **variables)
    except BuildError as error:
        raise BuildError(f"its check failed: {error}") from None
    if expected not in output:
        said = "\n".join(output.splitlines()[-15:])
        raise BuildError(f"its check did not print {expected!r}, but:\n{said}")


def has_apt() -> bool:
    return Path("/etc/debian_version").exists()


def package_proxy() -> dict[str, str]:
    """The host's own, as variables."""
    if has_apt():
        proxy = execute("apt-config", "dump", "--format=%v", "Acquire::http::Proxy")
    else:
        proxy = "".join(re.findall(r"(?m)^proxy\s*=\s*(\S+)", Path("/etc/dnf/dnf.conf").read_text())[:1])
    return {"http_proxy": proxy} if proxy.startswith("http") else {}
