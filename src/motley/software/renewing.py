"""Renews locks: a site's, or those that Motley ships."""

import re
from pathlib import Path
from typing import Any

from motley.model.catalogue import catalogue
from motley.model.errors import Failure
from motley.model.keys.software import Apptainer, Wanted
from motley.model.site import Site
from motley.model.units import DEBIAN_ARCHES
from motley.software.apptainer import wanted_for
from motley.software.images import wanted_packages
from motley.software.jobs import is_named, require_known
from motley.software.locks import LOCK_FILE, SHIPPED, Pins, load_locks, pins, resolve, write_locks
from motley.software.oneapi import CONDA, PINNED
from motley.software.recipes import jobs_of, software_of

# The module that wants each.
Wants = dict[Wanted, str]


def shipped_wants() -> Wants:
    wants = {
        wanted: f"{name}/{entry.version}"
        for name, entry in catalogue().items()
        for arch in entry.architectures or DEBIAN_ARCHES
        for is_cuda in (False, bool(entry.cuda and arch in entry.cuda.architectures))
        for wanted in wanted_packages(entry, arch, is_cuda)
    }
    wants |= dict.fromkeys(CONDA.values(), f"oneapi/{PINNED['dpcpp']}")
    return wants | {wanted_for(Apptainer().version, "x86_64"): f"apptainer/{Apptainer().version}"}


def renew_shipped(names: list[str]) -> dict[str, Any]:
    return _renew(SHIPPED, shipped_wants(), names)


def renew_site(site: Site, names: list[str]) -> dict[str, Any]:
    software_of(site)
    return _renew(site.folder, {each: job.module for job in jobs_of(site) for each in job.wanted}, names)


def _renew(folder: Path, wants: Wants, names: list[str]) -> dict[str, Any]:
    """Writes nothing unless all can be resolved."""
    require_known(names, wants.values(), " with PyPI or conda packages")
    renewed = {
        wanted: _resolved(wanted, module) for wanted, module in wants.items() if is_named(module, names)
    }
    changes = [
        {"module": wants[wanted], "arch": wanted.arch, **change}
        for wanted, after in renewed.items()
        for change in _changes(pins(folder, wanted) or _before_edit(folder, wants, wanted, after), after)
    ]
    if renewed or (folder / LOCK_FILE).exists():
        write_locks(
            folder, {each: old for each, old in load_locks(folder).items() if each in wants} | renewed
        )
    return {"ok": True, "file": str(folder / LOCK_FILE), "changes": changes}


def _resolved(wanted: Wanted, module: str) -> Pins:
    try:
        return resolve(wanted)
    except Failure as failure:
        raise Failure(f"{module} for {wanted.arch}: {failure}") from None


def _before_edit(folder: Path, wants: Wants, wanted: Wanted, after: Pins) -> Pins:
    """The lock that a recipe had before its requirements were edited: the most alike of those left over."""
    left = (old for each, old in load_locks(folder).items() if each not in wants and each.arch == wanted.arch)
    shared = {old: len(_versions(old).keys() & _versions(after).keys()) for old in left}
    return max(filter(shared.get, shared), key=shared.__getitem__, default=())


def _versions(locked: Pins) -> dict[str, str]:
    return dict(re.split("=+", pin, maxsplit=1) for pin in locked)


def _changes(before: Pins, after: Pins) -> list[dict[str, str | None]]:
    old, new = _versions(before), _versions(after)
    return [
        {"package": name, "before": old.get(name), "after": new.get(name)}
        for name in sorted({*old, *new})
        if old.get(name) != new.get(name)
    ]
