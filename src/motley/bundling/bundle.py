"""Collects all that a site takes from the internet."""

import dataclasses
import json
import shutil
import tarfile
import tempfile
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from motley.bundling.debs import Debs
from motley.bundling.manifest import ABOUT, drop_damaged, write_sums
from motley.bundling.mirror import PACKAGES, Recorder
from motley.bundling.rpms import Rpms
from motley.bundling.signing import sign_unsigned
from motley.bundling.wants import Want, Wants, source_settings, wants_of
from motley.engine.building import checked_archive
from motley.engine.evaluate import Evaluator, explained
from motley.model.errors import BadInput, Failure
from motley.model.keys.repositories import BUNDLE_KEY
from motley.model.site import Site
from motley.model.systems import System, uses_rpm
from motley.model.units import Arch
from motley.runs import Say
from motley.software.apptainer import packed
from motley.software.jobs import Job
from motley.software.locks import LOCK_FILE, lock_missing
from motley.software.recipes import jobs_of

OWN_FOLDERS = (PACKAGES, "software", "sources")


def make_bundle(
    site: Site, out: Path, more: Mapping[tuple[System, Arch], tuple[str, ...]], say: Say
) -> dict[str, Any]:
    """A second run fetches only what is new, and drops what the site no longer needs."""
    if out.exists() and any(out.iterdir()) and not (out / ABOUT).is_file():
        raise BadInput(f"{out} holds other files; name an empty folder, or a bundle")
    evaluator = Evaluator(site := _online(site))
    wants = wants_of(site, evaluator)
    for target, names in more.items():
        wants.packages[target].add(Want(names))
    (out := out.resolve()).mkdir(parents=True, exist_ok=True)
    about = {"format": 1, "name": site.name, "made": datetime.now(UTC).isoformat(timespec="seconds")}
    (out / ABOUT).write_text(json.dumps(about, indent=2) + "\n")
    drop_damaged(out)

    archives = {}
    for sha256, source in wants.archives.items():
        say(source)
        with explained(source):
            archives[sha256] = checked_archive(source, sha256, out / "sources")
    # The site's own archives stay where they are.
    files = {out / ABOUT, *(file for file in archives.values() if file.is_relative_to(out))}
    files |= _packages(evaluator, wants, archives, out, say)
    for version, arch, prefix in sorted(wants.apptainers):
        say(f"Apptainer {version} for {arch}")
        (out / "software").mkdir(exist_ok=True)
        files.add(Path(shutil.copy(packed(version, arch, prefix), out / "software")))
    lock_missing(site.folder, (each for job in jobs_of(site) for each in job.wanted))
    if (site.folder / LOCK_FILE).is_file():
        (out / "software").mkdir(exist_ok=True)
        files.add(Path(shutil.copy(site.folder / LOCK_FILE, out / "software")))
    for job in jobs_of(site):
        say(f"What {job} is made of")
        files.add(_store(job, out))
    for file in {file for name in OWN_FOLDERS for file in (out / name).rglob("*") if file.is_file()} - files:
        file.unlink()
    write_sums(out, files)
    size, left_out = sum(file.stat().st_size for file in files), sorted(wants.left_out)
    return {"ok": True, "out": str(out), "files": len(files), "bytes": size, "left_out": left_out}


def _online(site: Site) -> Site:
    repositories = site.description.repositories.model_copy(update={"bundle": None})
    description = site.description.model_copy(update={"repositories": repositories})
    return dataclasses.replace(site, description=description)


def _store(job: Job, bundle: Path) -> Path:
    if not (file := bundle / job.bundled).exists():
        file.parent.mkdir(exist_ok=True)
        # Not /tmp, which may be in memory.
        with tempfile.TemporaryDirectory(prefix="motley-", dir="/var/tmp") as scratch:
            with tarfile.open(draft := file.with_suffix(".new"), "w") as archive:
                for name, part in job.fetch(Path(scratch)).items():
                    archive.add(part, name)
            draft.rename(file)
    return file


def _packages(
    evaluator: Evaluator, wants: Wants, archives: dict[str, Path], out: Path, say: Say
) -> set[Path]:
    recorder = Recorder(out)
    with recorder.listening():
        for (system, arch), each in sorted(wants.packages.items()):
            say(f"Packages of {system} for {arch}")
            sources = source_settings(evaluator.site, evaluator, system, arch)
            try:
                with tempfile.TemporaryDirectory(prefix="motley-", dir="/var/tmp") as scratch:
                    solver = Rpms if uses_rpm(system) else Debs
                    solver(recorder, system, arch, sources, Path(scratch)).collect(sorted(each), archives)
            except Failure as failure:
                raise Failure(f"{system} for {arch}: {failure}") from None
    sign_unsigned(recorder, out / BUNDLE_KEY)
    return recorder.files
