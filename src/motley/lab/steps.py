"""The steps of `motley test`: running one, and summing them up."""

import re
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.text import Text

from motley.paths import COLLECTIONS

CHECKOUT = COLLECTIONS.parent
TESTS = CHECKOUT / "tests"
ERROR_LINE = re.compile(r"E  |_+ .+ _+$|\S+\.py:\d+: |FAILED |ERROR|CRITICAL|fatal: |\[ERROR\]")
MOST_ERROR_LINES = 40


@dataclass(frozen=True)
class Step:
    name: str
    has_passed: bool
    seconds: float
    lines: list[str]

    def __str__(self) -> str:
        return f"== {self.name}: {'passed' if self.has_passed else 'FAILED'} in {self.seconds:.0f} s"


def python(words: str, *more: object) -> list[str]:
    return [sys.executable, "-m", *words.split(), *map(str, more)]


def motley(*words: object) -> list[str]:
    return [str(word) for word in (Path(sys.executable).with_name("motley"), *words)]


def molecule(action: str, scenario: str, *options: object) -> list[str]:
    return python("molecule", *options, action, "--no-command-borders", "--scenario-name", scenario)


@dataclass(frozen=True)
class Runner:
    environment: Mapping[str, str]
    say: Callable[[str], None]

    def run(self, name: str, command: Sequence[str], is_buffered: bool = False) -> Step:
        """A step that runs in parallel with others prints its output when it ends."""
        started, lines = time.monotonic(), []
        self.say(f"== {name}")
        with subprocess.Popen(
            command,
            cwd=CHECKOUT,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        ) as process:
            for line in process.stdout or ():
                lines.append(line)
                print("" if is_buffered else line, end="", flush=True)
        print("".join(lines) if is_buffered else "", end="")
        step = Step(name, process.returncode == 0, time.monotonic() - started, lines)
        self.say(str(step))
        return step


def error_lines(lines: list[str]) -> list[str]:
    """The error lines of pytest and Ansible in a failed step's output, or else its last lines."""
    plain = [Text.from_ansi(line).plain.rstrip()[:300] for line in lines]
    return [*filter(ERROR_LINE.match, plain)][-MOST_ERROR_LINES:] or plain[-MOST_ERROR_LINES:]


def sum_up(steps: list[Step], seconds: float, say: Callable[[str], None]) -> bool:
    """Repeats the errors, as a CI may show only the end of its log. Returns whether all steps passed."""
    for step in (step for step in steps if not step.has_passed):
        say("\n".join([f"\n== why {step.name} failed", *error_lines(step.lines)]))
    whole = Step("in all", all(step.has_passed for step in steps), seconds, [])
    say("\n".join(["", *map(str, [*steps, whole])]))
    return whole.has_passed
