"""What a builder needs to make an application's image."""

import functools
import re
from pathlib import Path
from typing import Any

from motley.derive.repositories import sources
from motley.model.catalogue import Listed, catalogue
from motley.model.errors import Failure
from motley.model.keys.software import Application, Supplied, Wanted
from motley.model.site import Site
from motley.model.systems import RELEASES
from motley.model.units import DEBIAN_ARCHES, Arch
from motley.software.apptainer import pull
from motley.software.fetching import checked, conda, digest, wheels
from motley.software.jobs import Job
from motley.software.locks import Pins, pins

# A stage's header, up to its first section.
PULLED_BASE = re.compile(r"(?im)^bootstrap:[ \t]*(docker|oras)[ \t]*(?:#.*)?$(?:\n(?![ \t]*%|bootstrap:).*)*")
CONDA_PREFIX = "/opt/conda"
# The recipe's key for the packages of each source.
LOCKED = {"pypi": "locked", "conda": "conda"}
HEADER_KEY = re.compile(r"(?m)^[ \t]*(\w+)[ \t]*:([^#\n]*)")


def variables(entry: Listed) -> dict[str, str]:
    """As Apptainer takes them."""
    folder = f"/opt/{entry.name}"
    folders = [folder, f"{folder}/bin"] * bool(entry.application.archive)
    folders += [f"{CONDA_PREFIX}/bin"] * bool(entry.application.conda)
    path = {"PREPEND_PATH": ":".join(folders)} if folders else {}
    return {f"APPTAINERENV_{key}": value for key, value in (path | entry.application.environment).items()}


def image_job(site: Site, entry: Listed, arch: Arch) -> Job:
    application = entry.application
    assert application.check
    is_cuda = site.takes_cuda_build(application, arch)
    wanted = wanted_packages(application, arch, is_cuda)
    locked: dict[str, Pins] = {each.source: pins(site.folder, each) or () for each in wanted}
    recipe = _recipe(application, arch) | {LOCKED[source]: each for source, each in locked.items() if each}
    own = [site.path(name).read_bytes() for name in application.files]
    inputs = digest(recipe, own, _definition(site, application))
    check = application.check.model_dump() | {"commands": application.commands, "variables": variables(entry)}
    request: dict[str, Any] = {"action": "image", "name": entry.name, "recipe": recipe, "test": check}
    request["version_of"] = _version_of(entry)
    # The catalogue's may not fit the packages that a site puts in place of its own.
    inherited = catalogue()[entry.name].version_of if entry.name in catalogue() else ()
    request["needs_version_of"] = application.version_of not in ((), ("none",), inherited)
    request["mirror"] = sources(site, application.os, None)["mirror"]
    fetch = functools.partial(_fetch, site, application, arch, locked)
    return Job(entry.module, arch, inputs, digest(check), request, fetch, wanted, is_cuda)


def wanted_packages(application: Application, arch: Arch, is_cuda: bool) -> tuple[Wanted, ...]:
    requirements = (is_cuda and application.cuda and application.cuda.pip) or application.pip
    both = (
        Wanted(source="pypi", arch=arch, python=RELEASES[application.os].python, requirements=requirements),
        Wanted(source="conda", arch=arch, requirements=application.conda),
    )
    return tuple(each for each in both if each.requirements)


def debian_packages(application: Application) -> list[str]:
    has_pip = application.is_python and not application.unpack_only
    more = ["python3-pip", "python3-venv"] * has_pip + ["python3"] * bool(application.pip)
    return sorted({*application.packages, *more})


def _version_of(entry: Listed) -> list[str]:
    """The names of packages, the likeliest first. The first that the image has must have the version."""
    application = entry.application
    if application.version_of:
        return [name for name in application.version_of if name != "none"]
    if application.archive or not application.packages:
        return [entry.name]
    sole = (
        application.packages
        if len(application.packages) == 1 and not (application.pip or application.conda)
        else ()
    )
    return [name for name in (entry.name, *application.commands, *sole) if not name.startswith("python")]


def _for(arch: Arch, supplied: tuple[Supplied, ...]) -> Supplied | None:
    return next((each for wanted in (arch, None) for each in supplied if each.arch == wanted), None)


def _recipe(application: Application, arch: Arch) -> dict[str, Any]:
    supplied = _for(arch, application.sif or application.archive)
    recipe = {
        "arch": DEBIAN_ARCHES[arch],
        "registry": application.registry,
        "sha256": supplied and supplied.sha256,
    }
    if not application.packages:
        return recipe
    return recipe | {
        "packages": debian_packages(application),
        "suite": RELEASES[application.os].suite,
        "python": RELEASES[application.os].python,
        "pip": application.pip,
        "unpack_only": application.unpack_only,
    }


def _definition(site: Site, application: Application) -> str:
    return site.path(application.definition).read_text(encoding="utf-8-sig") if application.definition else ""


def _fetch(
    site: Site, application: Application, arch: Arch, locked: dict[str, Pins], scratch: Path
) -> dict[str, Path]:
    assert site.description.software
    version = site.description.software.apptainer.version
    found = {f"context/{name}": site.path(name).resolve() for name in application.files}

    def pulled_base(header: re.Match[str]) -> str:
        keys = {key.lower(): value.strip() for key, value in HEADER_KEY.findall(header[0])}
        source = "/".join(filter(None, [keys.pop(key, "") for key in ("registry", "namespace", "from")]))
        if "{{" in source:
            raise Failure(f"{application.definition}: write its base without a build argument")
        name = f"base{len(found)}.sif"
        pull(f"{header[1].lower()}://{source}", arch, version, found.setdefault(name, scratch / name))
        keys |= {"bootstrap": "localimage", "from": f"../{name}"}
        return "".join(f"{key}: {value}\n" for key, value in keys.items())

    if application.definition:
        # Builders have no internet.
        text = PULLED_BASE.sub(pulled_base, _definition(site, application))
        found.setdefault("image.def", scratch / "image.def").write_bytes(text.encode())
    if application.registry:
        pull(application.registry, arch, version, found.setdefault("image.sif", scratch / "image.sif"))
    if locked.get("pypi"):
        target = found["wheels"] = scratch / "wheels"
        wheels(locked["pypi"], arch, RELEASES[application.os].python, "--no-deps", "--target", target)
    if locked.get("conda"):
        conda(locked["conda"], arch, found.setdefault("conda", scratch / "conda"), CONDA_PREFIX)
    for name, supplied in (("image.sif", application.sif), ("archive", application.archive)):
        if chosen := _for(arch, supplied):
            found[name] = checked(site, chosen).resolve()
    return found
