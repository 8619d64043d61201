"""What `motley test --only` can name. Each test file of the lab is a subject, by its file's name."""

import textwrap
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from motley.lab.steps import CHECKOUT, TESTS
from motley.model.errors import BadInput, nearest, quoted

# In the order of a whole run. The default lab is last, as its ARM image is built meanwhile.
SCENARIOS = ("lustre", "debian12", "recovery", "default")
# What else a subject can need: `lab.up --full`, a lab that the test itself starts, and no containers.
FULL_LAB, OWN_LAB, NO_LAB = "full", "own", "none"
QUICK_SUBJECTS = {"unit": ("unit tests",), "lint": ("ansible-lint", "mypy", "ruff", "formatting")}
# Of two files with one name, the earlier folder's has it, and the other is FOLDER-NAME.
FOLDERS = {
    "molecule/common": "default",
    **{f"molecule/{name}": name for name in reversed(SCENARIOS)},
    "slurm": NO_LAB,
    "install": OWN_LAB,
    "full": OWN_LAB,
}
ON_FULL_LAB = (
    "benchmarks",
    "catalogue",
    "mixed_mpi",
    "oneapi",
    "oneapi_sources",
    "portal",
    "python",
    "stacks",
)
LAB_BY_FILE = {f"full/test_{name}.py": FULL_LAB for name in ON_FULL_LAB} | {"full/test_upgrade.py": "default"}


@dataclass(frozen=True)
class Subject:
    lab: str
    # A file, or a folder. None for a whole scenario, and for the quick steps.
    path: Path | None = None


def subjects() -> dict[str, Subject]:
    found = {name: Subject(NO_LAB) for name in QUICK_SUBJECTS}
    found |= {name: Subject(name) for name in SCENARIOS}
    found["install"] = Subject(OWN_LAB, TESTS / "install")
    found["slurm"] = Subject(NO_LAB, TESTS / "slurm")
    for folder, lab in FOLDERS.items():
        for file in sorted((TESTS / folder).glob("test_*.py")):
            name = file.stem.removeprefix("test_").replace("_", "-")
            needs = LAB_BY_FILE.get(f"{folder}/{file.name}", lab)
            found[f"{file.parent.name}-{name}" if name in found else name] = Subject(needs, file)
    return found


def choose(names: list[str]) -> dict[str, Subject]:
    known, wanted = subjects(), [name.replace("_", "-") for name in names]
    for name in (name for name in wanted if name not in known):
        guess = f' Did you mean "{near}"?' if (near := nearest(name, list(known))) else ""
        raise BadInput(f"--only: there is no subject {quoted(name)}.{guess}\n{_listing(known)}")
    return {name: known[name] for name in wanted}


def _listing(known: dict[str, Subject]) -> str:
    places = defaultdict(list)
    for name, subject in known.items():
        file = subject.path if subject.path and subject.path.is_file() else None
        places[file.parent.relative_to(CHECKOUT) if file else "whole steps"].append(name)
    return "\n".join(
        textwrap.fill(f"{place}: {', '.join(names)}", 110, subsequent_indent="    ", break_on_hyphens=False)
        for place, names in places.items()
    )
