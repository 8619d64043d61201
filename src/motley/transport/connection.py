"""Runs commands and the collection's modules on one host, as root."""

import functools
import json
import os
import shlex
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

from motley.model.errors import Failure
from motley.paths import COLLECTION

SECONDS = 180
LONGEST_MODULE_SECONDS = 24 * 3600
# The exit status of ssh, and of the carrier, for a host that cannot be reached.
UNREACHABLE = 255
# Printed just before the command runs, because a login script may print first.
BEGIN = "motley-output-begins"
SETTINGS_VARIABLE = "MOTLEY_CONNECTION"
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"
BOOT = "import json,sys;r=json.load(sys.stdin);exec(r['program']);main(r)"
Pipe = Callable[[IO[bytes]], object]


class RemoteError(Failure):
    def __init__(self, why: str, is_unreachable: bool = False) -> None:
        super().__init__(why)
        self.is_unreachable = is_unreachable


@dataclass(frozen=True)
class Step:
    """One call of a module."""

    # Empty for a task that only Ansible can run.
    module: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Result:
    rc: int
    stdout_bytes: bytes
    stderr: str

    @property
    def stdout(self) -> str:
        return self.stdout_bytes.decode(errors="replace")

    @property
    def error(self) -> str:
        """Why it failed, on one line."""
        return " ".join(self.stderr.split())[-300:] or f"exit status {self.rc}"


@dataclass(frozen=True)
class Connection:
    """`motley.engine.connections` makes it from the host's Ansible settings."""

    name: str
    # The program, its options and the address. Empty for a connection plugin other than ssh.
    ssh: tuple[str, ...]
    sudo: tuple[str, ...] = ()
    python: tuple[str, ...] = ("python3",)
    # Where ssh and sudo are not enough: a program that has Ansible's plugins run a shell command as root.
    carrier: tuple[str, ...] = ()
    # The carrier's settings. They may hold passwords, so they stay off its command line.
    settings: str = field(default="", repr=False)

    @property
    def unshared(self) -> "Connection":
        """Logs in anew for each call, in place of using the SSH connection that stays open."""
        return replace(self, ssh=(*self.ssh[:1], "-oControlPath=none", *self.ssh[1:]))

    @property
    def environment(self) -> dict[str, str] | None:
        return os.environ | {SETTINGS_VARIABLE: self.settings} if self.carrier else None

    def command(self, *words: str) -> list[str]:
        """What to start on this machine, in `environment`. The command's output follows the line BEGIN."""
        return [*(self.carrier or self.ssh), f"echo {BEGIN}; {shlex.join([*self.sudo, *words])}"]

    def interactive(self, *words: str) -> list[str]:
        """What to start on this machine, for a command that needs the terminal. Only over plain SSH."""
        program, *options = self.unshared.ssh
        return [program, "-tt", "-oLogLevel=error", *options, shlex.join([*self.sudo, *words])]

    def run(self, *words: str, stdin: str = "", seconds: float = SECONDS) -> str:
        """Returns the command's output. Raises RemoteError if it fails."""
        if (result := self._execute(words, stdin, seconds)).rc:
            raise RemoteError(result.error, result.rc == UNREACHABLE)
        return result.stdout

    def attempt(self, *words: str, seconds: int = 240) -> Result:
        """For a command that may fail or hang. Raises RemoteError only if the host is unreachable."""
        limited = ("env", "LC_ALL=C", f"PATH={SYSTEM_PATH}", "timeout", "--kill-after=5", str(seconds))
        script = f'"$@" || exit $(($? < {UNREACHABLE} ? $? : 1))'
        result = self._execute(("sh", "-c", script, "-", *limited, *words), "", seconds + SECONDS)
        if result.rc == UNREACHABLE:
            raise RemoteError(result.error, True)
        return result

    def stream(self, *words: str, send: Pipe = lambda _: None, receive: Pipe = list) -> None:
        """With no limit on time or size: `send` writes the input, then `receive` reads the output."""
        # Not over Ansible's open connection, whose compression would slow down an archive.
        command, pipe = self.unshared.command(*words), subprocess.PIPE
        with (
            tempfile.TemporaryFile("w+", errors="replace") as errors,
            subprocess.Popen(command, env=self.environment, stdin=pipe, stdout=pipe, stderr=errors) as child,
        ):
            assert child.stdin
            assert child.stdout
            # If the command ends early, its own message says why.
            with suppress(BrokenPipeError), child.stdin:
                send(child.stdin)
            if any(line.endswith(f"{BEGIN}\n".encode()) for line in child.stdout):
                receive(child.stdout)
            if rc := child.wait():
                errors.seek(0)
                raise RemoteError(errors.read()[-2000:].strip() or f"exit status {rc}", rc == UNREACHABLE)

    def run_steps(
        self, steps: Sequence[Step], check_mode: bool, seconds: float = SECONDS
    ) -> list[dict[str, Any]]:
        """Returns each step's result. In check mode a step knows which files the earlier ones would write."""
        calls = [{"module": step.module, "arguments": step.arguments} for step in steps]
        request = json.dumps(_program() | {"check_mode": check_mode, "steps": calls})
        output = self.run(*self.python, "-ISc", BOOT, stdin=request, seconds=seconds)
        return list(json.loads(output.splitlines()[-1]))

    def run_module(self, module: str, arguments: dict[str, Any], check_mode: bool = False) -> dict[str, Any]:
        """Raises a RemoteError that names the host, also if the module fails."""
        try:
            (result,) = self.run_steps([Step(module, arguments)], check_mode, LONGEST_MODULE_SECONDS)
        except RemoteError as why:
            raise RemoteError(f"{self.name}: {why}", why.is_unreachable) from None
        if result.get("failed"):
            raise RemoteError(f"{self.name}: {result['msg']}")
        return result

    def _execute(self, words: Sequence[str], stdin: str, seconds: float) -> Result:
        command, data = self.command(*words), stdin.encode(errors="replace")
        try:
            done = subprocess.run(
                command, env=self.environment, input=data, capture_output=True, timeout=seconds
            )
        except subprocess.TimeoutExpired:
            raise RemoteError(f"no answer in {seconds:.0f} s") from None
        output = done.stdout.partition(f"{BEGIN}\n".encode())[2]
        return Result(done.returncode, output, done.stderr.decode(errors="replace").strip())


# Gives the connection to the host of that name.
Connect = Callable[[str], Connection]


@functools.cache
def _program() -> dict[str, Any]:
    sources = {"sent": ""}
    for file in COLLECTION.glob("plugins/module*/**/*.py"):
        package = ".".join(("sent", *file.parent.relative_to(COLLECTION / "plugins").parts))
        sources |= {package: "", f"{package}.{file.stem}": file.read_text()}
    return {"program": Path(__file__).with_name("on_host.py").read_text(), "sources": sources}
