"""What a builder needs to make an application's image."""

import functools
import re
from pathlib import Path
from typing import Any

from motley.derive.repositories import sources
from motley.model.catalogue import Listed
from motley.model.errors import Failure
from motley.model.keys.software import Application, Supplied
from motley.model.site import Site
from motley.model.systems import RELEASES
from motley.model.units import DEBIAN_ARCHES, Arch
from motley.software.apptainer import pull
from motley.software.fetching import checked, digest, wheels
from motley.software.jobs import Job

# A stage's header, up to its first section.
PULLED_BASE = re.compile(r"(?im)^bootstrap:[ \t]*(docker|oras)[ \t]*(?:#.*)?$(?:\n(?![ \t]*%|bootstrap:).*)*")
HEADER_KEY = re.compile(r"(?m)^[ \t]*(\w+)[ \t]*:([^#\n]*)")


def variables(entry: Listed) -> dict[str, str]:
    """As Apptainer takes them."""
    folder = f"/opt/{entry.name}"
    path = {"PREPEND_PATH": f"{folder}:{folder}/bin"} if entry.application.archive else {}
    return {f"APPTAINERENV_{key}": value for key, value in (path | entry.application.environment).items()}


def image_job(site: Site, entry: Listed, arch: Arch) -> Job:
    application = entry.application
    assert application.check
    recipe = _recipe(application, arch)
    own = [site.path(name).read_bytes() for name in application.files]
    inputs = digest(recipe, own, _definition(site, application))
    check = application.check.model_dump() | {"commands": application.commands, "variables": variables(entry)}
    request = {"action": "image", "name": entry.name, "recipe": recipe, "test": check}
    request["mirror"] = sources(site, application.os, None)["mirror"]
    fetch = functools.partial(_fetch, site, application, arch)
    return Job(entry.module, arch, inputs, digest(check), request, fetch)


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
        "packages": sorted({*application.packages, *(["python3"] if application.pip else [])}),
        "suite": RELEASES[application.os].suite,
        "python": RELEASES[application.os].python,
        "pip": application.pip,
        "unpack_only": application.unpack_only,
    }


def _definition(site: Site, application: Application) -> str:
    return site.path(application.definition).read_text(encoding="utf-8-sig") if application.definition else ""


def _fetch(site: Site, application: Application, arch: Arch, scratch: Path) -> dict[str, Path]:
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
    if application.pip:
        target = found["wheels"] = scratch / "wheels"
        wheels(application.pip, arch, RELEASES[application.os].python, "--target", target)
    for name, supplied in (("image.sif", application.sif), ("archive", application.archive)):
        if chosen := _for(arch, supplied):
            found[name] = checked(site, chosen).resolve()
    return found
