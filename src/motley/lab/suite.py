"""The project's own tests, as `motley test` runs them."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from rich.text import Text

from motley.engine.paths import COLLECTIONS
from motley.engine.playbook import ansible_environment
from motley.lab import machine
from motley.lab.places import running_site
from motley.model.mistakes import BadInput

CHECKOUT = COLLECTIONS.parent
LONG_VARIABLE = "MOTLEY_LONG_TESTS"
# The slowest first, as they run side by side.
QUICK = {
    "unit tests": "pytest -q",
    "ansible-lint": "ansiblelint --offline",
    "mypy": "mypy",
    "ruff": "ruff check .",
    "formatting": "ruff format --check .",
}
WITH_CONTAINERS = {
    "scenario debian13": "molecule test --no-command-borders --scenario-name default",
    "scenario debian12": "molecule test --no-command-borders --scenario-name debian12",
    "scenario lustre": "molecule test --no-command-borders --scenario-name lustre",
    "scenario recovery": "molecule test --no-command-borders --scenario-name recovery",
    "installs": "pytest -q tests/install",
}
ON_AN_IMAGE = {"scenario image": "molecule test --no-command-borders --scenario-name image"}
TELLS_CAUSE = re.compile(r"E  |_+ .+ _+$|\S+\.py:\d+: |FAILED |ERROR|CRITICAL|fatal: |\[ERROR\]")
MOST_CAUSE_LINES = 40


@dataclass(frozen=True)
class Step:
    name: str
    has_passed: bool
    seconds: float
    lines: list[str]

    def __str__(self) -> str:
        return f"== {self.name}: {'passed' if self.has_passed else 'FAILED'} in {self.seconds:.0f} s"


def run_suite(
    is_quick: bool, say: Callable[[str], None], is_long: bool = False, image: str | None = None
) -> bool:
    if not (CHECKOUT / "tests/molecule").is_dir():
        raise BadInput("the tests are not installed with Motley; run `./motley test` in a checkout")
    with tempfile.TemporaryDirectory() as scratch:
        environment = ansible_environment() | {
            # ansible-lint would copy the whole checkout into the user's own, where it shadows the real one.
            "ANSIBLE_HOME": scratch,
            "MOLECULE_GLOB": "tests/molecule/*/molecule.yml",
            "MOTLEY_CHECKOUT": str(CHECKOUT),
            # Hundreds of commands are run, and each would compile Motley anew.
            "PYTHONDONTWRITEBYTECODE": "",
            "XDG_STATE_HOME": scratch,
            LONG_VARIABLE: "1" * is_long,
            "LAB_IMAGE": image or "",
        }
        obstacle = None if is_quick else machine.obstacle()
        beside, scenarios = ({}, ON_AN_IMAGE) if image else (QUICK, WITH_CONTAINERS)
        names = [] if is_quick or obstacle else list(scenarios)
        if names and running_site():
            say("The scenarios need the lab, so the one that is up is taken down; `lab.up` brings it back.")
        # The first scenario begins with minutes of work for one core.
        with ThreadPoolExecutor(max(1, (os.cpu_count() or 1) - bool(names))) as pool:
            quick = pool.map(lambda name: _step(name, QUICK[name], environment, say, True), beside)
            slow = [_step(name, scenarios[name], environment, say, False) for name in names]
            has_passed = _sum_up([*quick, *slow], say)
    if obstacle:
        say(f"\n{'!' * 78}\nSKIPPED: {', '.join(scenarios)}. No job was run: {obstacle}.\n{'!' * 78}")
    return has_passed and not (obstacle and os.environ.get("CI", "").lower() in ("true", "1"))


def _step(
    name: str, words: str, environment: dict[str, str], say: Callable[[str], None], is_held: bool
) -> Step:
    """A step that runs beside others has its output held until it ends."""
    started, lines = time.monotonic(), []
    say(f"== {name}")
    with subprocess.Popen(
        [sys.executable, "-m", *words.split()],
        cwd=CHECKOUT,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        for line in process.stdout or ():
            lines.append(line)
            print("" if is_held else line, end="", flush=True)
    print("".join(lines) if is_held else "", end="")
    step = Step(name, process.returncode == 0, time.monotonic() - started, lines)
    say(str(step))
    return step


def causes(lines: list[str]) -> list[str]:
    """Of a failed step: what pytest and Ansible said of the failures, or else its last lines."""
    plain = [Text.from_ansi(line).plain.rstrip()[:300] for line in lines]
    return [*filter(TELLS_CAUSE.match, plain)][-MOST_CAUSE_LINES:] or plain[-MOST_CAUSE_LINES:]


def _sum_up(steps: list[Step], say: Callable[[str], None]) -> bool:
    """A CI may show only the end of its log."""
    for step in (step for step in steps if not step.has_passed):
        say("\n".join([f"\n== why {step.name} failed", *causes(step.lines)]))
    say("\n".join(["", *map(str, steps)]))
    return all(step.has_passed for step in steps)
