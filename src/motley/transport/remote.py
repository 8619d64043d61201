"""Commands and modules on a host over SSH, for work that is not a playbook."""

import functools
import hashlib
import json
import os
import shlex
import subprocess
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from motley.model.errors import BadInput, Failure
from motley.paths import COLLECTION

# The user, the address, and ssh's arguments.
Login = tuple[str, str, list[str]]
OPTIONS = ("-o", "BatchMode=yes", "-o", "ConnectTimeout=20", "-o", "ServerAliveInterval=20")
AT_ONCE = 32
SECONDS = 180
LONGEST_MODULE_SECONDS = 24 * 3600
SSH_FAILED = 255
# A login script may print before the command does.
BEGIN = "motley-output-begins"
BOOT = "import json,sys;r=json.load(sys.stdin);exec(r['program']);main(r)"


class RemoteError(Failure):
    def __init__(self, why: str, is_unreachable: bool) -> None:
        super().__init__(why)
        self.is_unreachable = is_unreachable


@dataclass(frozen=True)
class Step:
    """One call of a module."""

    # Empty for work that cannot be asked whether it would change anything.
    module: str
    arguments: dict[str, Any]


def login_from(variable: Callable[[str], Any], is_shared: bool = False) -> Login:
    """As Ansible connects. A shared connection stays open for a minute, and Ansible uses it too."""
    if variable("ansible_connection") == "motley.hpc.refuse":
        raise BadInput("this site is an example (`example: true`), and is never connected to")
    names = ("user", "host", "port", "ssh_private_key_file", "ssh_args", "ssh_common_args", "ssh_extra_args")
    user, address, port, key, first, *more = (str(variable(f"ansible_{name}") or "") for name in names)
    first = first or os.environ.get("ANSIBLE_SSH_ARGS", "")
    arguments = [*shlex.split(first), *shlex.split(" ".join(more))]
    arguments += [word for pair in (("-p", port), ("-i", key)) if pair[1] for word in pair]
    if is_shared and not first:
        (sockets := Path("~/.ansible/cp").expanduser()).mkdir(mode=0o700, parents=True, exist_ok=True)
        name = hashlib.sha1(f"{address}-{port or None}-{user}".encode()).hexdigest()[:10]
        arguments += ["-o", "ControlMaster=auto", "-o", "ControlPersist=60s", "-S", f"{sockets}/{name}"]
    return user, address, arguments


def as_root(login: Login, *words: str) -> list[str]:
    """The ssh command. Its own output follows the line BEGIN."""
    user, address, arguments = login
    remote = shlex.join([*([] if user == "root" else ["sudo", "-n"]), *words])
    return ["ssh", *arguments, *OPTIONS, "-l", user, "--", address, f"echo {BEGIN}; {remote}"]


def own_output(printed: str) -> str:
    return printed.partition(f"{BEGIN}\n")[2]


def ask(login: Login, *words: str, stdin: str = "", seconds: float = SECONDS) -> str:
    """Raises RemoteError."""
    try:
        result = subprocess.run(
            as_root(login, *words),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        raise RemoteError(f"no answer in {seconds:.0f} s", False) from None
    if result.returncode:
        why = " ".join(result.stderr.split())[-300:] or f"exit status {result.returncode}"
        raise RemoteError(why, result.returncode == SSH_FAILED)
    return own_output(result.stdout)


@functools.cache
def _program() -> dict[str, Any]:
    sources = {"sent": ""}
    for file in COLLECTION.glob("plugins/module*/**/*.py"):
        package = ".".join(("sent", *file.parent.relative_to(COLLECTION / "plugins").parts))
        sources |= {package: "", f"{package}.{file.stem}": file.read_text()}
    return {"program": Path(__file__).with_name("on_host.py").read_text(), "sources": sources}


def run_steps(
    login: Login, steps: Sequence[Step], check_mode: bool, seconds: float = SECONDS
) -> list[dict[str, Any]]:
    """Each one's result, in one call. In check mode a step knows which files the earlier ones would write."""
    calls = [{"module": step.module, "arguments": step.arguments} for step in steps]
    request = json.dumps(_program() | {"check_mode": check_mode, "steps": calls})
    return list(
        json.loads(ask(login, "python3", "-ISc", BOOT, stdin=request, seconds=seconds).splitlines()[-1])
    )


def run_module(
    module: str, calls: Mapping[str, tuple[Login, dict[str, Any]]], check_mode: bool = False
) -> dict[str, dict[str, Any]]:
    """On these hosts side by side, each with its arguments. Raises Failure once all have ended."""

    def call(login: Login, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            return run_steps(login, [Step(module, arguments)], check_mode, LONGEST_MODULE_SECONDS)[0]
        except RemoteError as why:
            return {"failed": True, "msg": str(why)}

    with ThreadPoolExecutor(AT_ONCE) as pool:
        results = dict(zip(calls, pool.map(lambda each: call(*each), calls.values()), strict=True))
    if failures := [f"{name}: {each['msg']}" for name, each in results.items() if each.get("failed")]:
        raise Failure("\n".join(failures))
    return results
