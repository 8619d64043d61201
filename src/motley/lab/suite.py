"""The project's own tests, as `motley test` runs them."""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from motley.engine.playbook import ansible_environment
from motley.lab import machine
from motley.lab.chosen import run_chosen
from motley.lab.places import running_site
from motley.lab.role_tests import TAKEN_DOWN, choose_roles, run_roles
from motley.lab.spare_time import spare_time
from motley.lab.steps import CHECKOUT, TESTS, Runner, Step, molecule, motley, python, sum_up
from motley.lab.subjects import NO_LAB, QUICK_SUBJECTS, SCENARIOS, choose
from motley.model.errors import BadInput

Commands = dict[str, list[str]]
LONG_VARIABLE = "MOTLEY_LONG_TESTS"
# The slowest first, as they run side by side.
QUICK = {
    "unit tests": python("pytest -q --durations=10"),
    "ansible-lint": python("ansiblelint --offline"),
    "mypy": python("mypy"),
    "ruff": python("ruff check ."),
    "formatting": python("ruff format --check ."),
}
GIT_INSTALL = "tests/install/test_from_git.py"
# What later scenarios need, made while the earlier ones wait for their clusters.
PREBUILT = {
    "the tests' programs": [sys.executable, "tests/support/programs.py"],
    "images": ["unshare", "--mount", sys.executable, "tests/support/images.py", "debian12", "default"],
}
# It needs root, as the labs do, and no lab.
REAL_SLURM = {"slurmctld as the judge": python("pytest -q tests/slurm")}
FROM_GIT = {"install from git": python("pytest -q", GIT_INSTALL)}
# Outside `--long`, the README's commands take the place of molecule's converge.
BUILT_FROM_README = ("debian12", "default")
# Outside `--long`. They are quick, and real programs judge them all.
ROLES_IN_CI = "alerts,budgets,mail,members,munge,sssd,user_scratch"


def run_suite(
    is_quick: bool,
    say: Callable[[str], None],
    is_long: bool = False,
    image: str | None = None,
    only: Sequence[str] = (),
    roles: Sequence[str] = (),
) -> bool:
    if not (TESTS / "molecule").is_dir():
        raise BadInput("the tests are not installed with Motley; run `./motley test` in a checkout")
    started, chosen, roles = time.monotonic(), choose(list(only)), choose_roles(roles)
    on_labs = {name: subject for name, subject in chosen.items() if subject.lab != NO_LAB}
    if on_labs or roles:
        machine.require_containers()
    scenarios = {} if is_quick or only or roles else _scenarios(is_long, image)
    obstacle = machine.obstacle() if scenarios else None
    quick = {} if image or roles else QUICK
    if only:
        quick = {step: QUICK[step] for name in chosen for step in QUICK_SUBJECTS.get(name, ())}
        apart = {name: each.path for name, each in chosen.items() if each.lab == NO_LAB and each.path}
        quick |= {name: python("pytest -q", path) for name, path in apart.items()}
    with tempfile.TemporaryDirectory() as scratch:
        runner = Runner(_environment(scratch, is_long, image), say)
        on_lab = run_roles(roles, runner) if roles else run_chosen(on_labs, runner) if on_labs else iter(())
        if scenarios and not obstacle:
            machine.install_programs(say)
            quick = {} if image else PREBUILT | quick | REAL_SLURM | FROM_GIT
            on_lab = _run_scenarios(scenarios, runner)
        steps = _with_background(quick, on_lab, runner)
    has_passed = sum_up(steps, time.monotonic() - started, say)
    if obstacle:
        say(f"\n{'!' * 78}\nSKIPPED: {', '.join(scenarios)}. No job was run: {obstacle}.\n{'!' * 78}")
    return has_passed and not (obstacle and os.environ.get("CI", "").lower() in ("true", "1"))


def _environment(scratch: str, is_long: bool, image: str | None) -> dict[str, str]:
    return ansible_environment() | {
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


def _sequence(name: str) -> list[str]:
    return [f"--base-config={CHECKOUT}/.config/molecule/{each}.yml" for each in ("config", name)]


def _scenarios(is_long: bool, image: str | None) -> Commands:
    if image:
        return {"scenario image": molecule("test", "image", *_sequence("long"))}
    commands = {"installs": python("pytest -q --durations=5 tests/install --deselect", GIT_INSTALL)}
    commands["roles"] = motley("test", "--role", "all" if is_long else ROLES_IN_CI)
    for name in SCENARIOS:
        options = _sequence("long") if is_long else _sequence("unconverged") * (name in BUILT_FROM_README)
        commands[f"scenario {name}"] = molecule("test", name, *options)
    return commands


def _run_scenarios(scenarios: Commands, runner: Runner) -> Iterator[Step]:
    if running_site():
        runner.say(f"The scenarios need the lab, {TAKEN_DOWN}")
    for name, command in (scenarios | {"lab.down": motley("lab.down")}).items():
        yield runner.run(name, command)


def _with_background(commands: Commands, main: Iterator[Step], runner: Runner) -> list[Step]:
    """The commands get only the processor time that the main steps leave."""
    pool = ThreadPoolExecutor(os.cpu_count())
    with spare_time() as prefix:
        try:
            background = pool.map(lambda name: runner.run(name, [*prefix, *commands[name]], True), commands)
            foreground = list(main)
            return [*background, *foreground]
        finally:
            pool.shutdown(cancel_futures=True)
