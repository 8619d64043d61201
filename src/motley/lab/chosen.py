"""Runs the subjects of `motley test --only`, on the lab that is up if that one fits."""

from collections.abc import Generator, Iterator
from pathlib import Path

from motley.lab import containers
from motley.lab.places import DIRTY, FULL_SITE, RUNNING_SITE, container, running_site
from motley.lab.steps import TESTS, Runner, Step, molecule, motley, python
from motley.lab.subjects import FULL_LAB, OWN_LAB, SCENARIOS, Subject
from motley.model.includes import whole_data
from motley.model.load import find_site, load_site
from motley.model.site import SITE_FILE

PYTEST = "pytest --named --durations=25"


def site_of(scenario: str) -> Path:
    is_bundled = scenario in ("default", FULL_LAB)
    return find_site("lab").parent if is_bundled else TESTS / f"molecule/{scenario}/site"


def fits(lab: str) -> bool:
    """Whether the lab that is up has this one's name and hosts, all running, and no test has dirtied it."""
    if not (folder := running_site()) or DIRTY.exists():
        return False
    found, wanted = (whole_data(each / SITE_FILE) for each in (folder, site_of(lab)))
    if any(found.get(key) != wanted[key] for key in ("name", "os")):
        return False
    # A bundle lacks the packages that tests install.
    if list(found["groups"]) != list(wanted["groups"]) or "bundle" in found.get("repositories", {}):
        return False
    hosts = [host for host in load_site(folder / SITE_FILE).hosts.values() if host.profile.is_in_service]
    running = {name for name, each in containers.existing().items() if each["state"] == "running"}
    return running == {container(host.name) for host in hosts}


def run_chosen(chosen: dict[str, Subject], runner: Runner) -> Iterator[Step]:
    """The lab that is up is used first, and the last one stays up."""
    for lab in sorted((*SCENARIOS, FULL_LAB), key=lambda lab: not fits(lab)):
        here = {name: subject for name, subject in chosen.items() if subject.lab == lab}
        for name, command in _batches(lab, here):
            if (yield from _ensure_lab(lab, runner)):
                yield runner.run(name, command)
    for name, subject in chosen.items():
        if subject.lab == OWN_LAB:
            if running_site():
                runner.say(f"{name} may replace the lab that is up.")
            yield runner.run(name, python(PYTEST, subject.path))


def _batches(lab: str, here: dict[str, Subject]) -> Iterator[tuple[str, list[str]]]:
    files = {name: subject.path for name, subject in here.items() if subject.path}
    heavy = {name: path for name, path in files.items() if path.parent.name == "full"}
    if lab in here:
        yield f"scenario {lab}", molecule("verify", lab)
    elif light := {name: path for name, path in files.items() if name not in heavy}:
        plugin = ("-p", "motley.checks.plugin", f"--motley-site={RUNNING_SITE}")
        yield ", ".join(light), python(PYTEST, *plugin, *light.values())
    if heavy:
        yield ", ".join(heavy), python(PYTEST, *heavy.values())


def _ensure_lab(lab: str, runner: Runner) -> Generator[Step, None, bool]:
    """Returns whether the lab is ready."""
    if is_reused := fits(lab):
        runner.say("The lab that is up fits, so it is used, after an `apply` of this checkout's roles.")
        commands = {"apply": motley("apply", "--site", RUNNING_SITE, "--allow", "older-site")}
        if lab in ("default", FULL_LAB):
            commands["software.build"] = motley("software.build", "--site", RUNNING_SITE)
    else:
        if running_site():
            runner.say("The lab that is up does not fit, so it is replaced.")
        converge = {f"lab {lab}": molecule("converge", lab)}
        commands = {"lab.down": motley("lab.down")} if lab == FULL_LAB else converge
    if lab == FULL_LAB and not (is_reused and running_site() == FULL_SITE):
        runner.say("This needs `lab.up --full`, which accepts Intel's licences.")
        commands["lab.up --full"] = motley("lab.up", "--full")
    for name, command in commands.items():
        yield (step := runner.run(name, command))
        if not step.has_passed:
            return False
    return True
