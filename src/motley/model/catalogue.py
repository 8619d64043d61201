"""Motley's catalogue of applications, merged with the site's own entries."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

import yaml

from motley.model.errors import KeyPath
from motley.model.keys.software import Application, Software

ORIGINS = ("packages", "definition", "registry", "sif")
WITH_PACKAGES = ("os", "unpack_only", "pip", "conda", "cuda", "archive")
# Their licences keep them out of Debian.
NEED_ARCHIVE = frozenset({"gatk", "namd"})
# What the catalogue had in a release. Users' scripts name these, and the site never chose to drop them.
EARLIER = {
    "pytorch/2.6.0": Application.model_validate(
        {"version": "2.6.0", "summary": "Python with PyTorch, for CPUs", "commands": "python, python3"}
    )
}


@dataclass(frozen=True)
class Listed:
    """One version of an application."""

    name: str
    application: Application
    # Where the site lists it.
    path: KeyPath

    @property
    def module(self) -> str:
        return f"{self.name}/{self.application.version}"

    @property
    def kernel(self) -> str:
        """The command that runs it as a kernel of Jupyter, if it can be one."""
        has = self.application
        is_kernel = {"ipykernel", "python3-ipykernel"} & {
            *map(project_name, has.packages + has.pip + has.conda)
        }
        return next((name for name in ("python", "python3") if is_kernel and name in has.commands), "")


@functools.cache
def catalogue() -> dict[str, Application]:
    entries = yaml.load(Path(__file__).with_suffix(".yml").read_bytes(), yaml.CBaseLoader)
    return {name: Application.model_validate(entry) for name, entry in entries.items()}


def listed(software: Software) -> list[Listed]:
    """The site's applications, and those of its ready environments that are images."""
    found = [
        Listed(name, _over_catalogue(name, stated), ("software", "applications", name, *step))
        for name, versions in software.applications.items()
        for index, stated in enumerate(versions or (Application(),))
        for step in [(index,) if len(versions) > 1 else ()]
    ]
    return found + [
        Listed(name, catalogue()[name], ("software", "environments"))
        for name in dict.fromkeys(software.environments)
        if name in catalogue() and name not in software.applications
    ]


def _over_catalogue(name: str, stated: Application) -> Application:
    if name not in catalogue():
        return stated
    keys = stated.model_fields_set
    # An entry with the site's own image inherits the commands and the check, but no build keys.
    is_own = not keys.isdisjoint(ORIGINS[1:])
    dropped = (
        {"version", "version_of", "architectures", "environment", *ORIGINS, *WITH_PACKAGES}
        if is_own
        else set()
    )
    entry = catalogue()[name]
    merged = {key: getattr(entry, key) for key in entry.model_fields_set - dropped}
    merged |= {key: getattr(stated, key) for key in keys}
    if "pip" in keys and "pip" not in dropped:
        merged |= _with_wheels(entry, stated)
    return Application.model_construct(**merged)


def _with_wheels(entry: Application, stated: Application) -> dict[str, object]:
    """The site's wheels add to the catalogue's, unless they bring the application itself."""
    if not stated.pip or {*entry.version_of} & {*map(project_name, stated.pip)}:
        return {"cuda": stated.cuda}
    cuda = entry.cuda
    if cuda and cuda.pip:
        cuda = cuda.model_copy(update={"pip": (*cuda.pip, *stated.pip)})
    return {"pip": (*entry.pip, *stated.pip), "cuda": stated.cuda or cuda}


def project_name(requirement: str) -> str:
    """As PyPI compares names."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()
