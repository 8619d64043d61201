"""The text files of the tree, for what has been built."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from motley.derive.software import KIND_FILE
from motley.model.catalogue import EARLIER, Listed, listed
from motley.model.keys.benchmarks import THREADS
from motley.model.keys.software import Application, Software
from motley.model.site import Site
from motley.model.systems import RELEASES
from motley.software.builders import Contents
from motley.software.images import variables
from motley.software.oneapi import oneapi_files, versions
from motley.software.texts import examples, printed
from motley.software.tuned import Tunings


def tunable_modules(software: Software) -> set[str]:
    intels = versions(software.oneapi) if software.oneapi else {}
    return {*software.applications, *software.environments, *intels}


def tree_files(
    software: Software, built: Collection[tuple[str, str]], tuned: Tunings, site_folder: Path
) -> dict[str, str]:
    """By their paths in the tree. `built` has each module and architecture that is as the site says."""
    modules = {module for module, _ in built}
    entries = [entry for entry in listed(software) if entry.module in modules]
    files = examples(name for name in software.environments if name in {each.name for each in entries})
    earlier = modules.intersection(EARLIER) - {entry.module for entry in entries}
    entries += [Listed(module.partition("/")[0], EARLIER[module], ()) for module in earlier]
    for entry in entries:
        files |= _application_files(software.path, entry, tuned.get(entry.name, {}))
    if software.has_toolchain:
        native = [name for name in ("mpi", "openmp") if name in software.environments]
        files |= {f"modules/{name}.lua": printed("gnu.lua", name=name) for name in ("gnu", *native)}
        files |= examples(native)
    if software.oneapi and f"oneapi/{versions(software.oneapi)['oneapi']}" in modules:
        files |= oneapi_files(software.path, software.oneapi, site_folder)
        files |= dict(_default(f"{name}/{version}") for name, version in versions(software.oneapi).items())
    # An image's commands tune themselves, as only they know the node that they start on.
    for path in (path for path in files if path.startswith("modules/") and "/." not in path):
        name = module_of(path)
        if tuned.get(name) and not any(entry.name == name for entry in entries):
            files[path] = _tuned_module(files[path], tuned[name])
    return files


def _tuned_module(module: str, types: Mapping[str, Mapping[str, str]]) -> str:
    names = {"OMP_NUM_THREADS" if name == THREADS else name for each in types.values() for name in each}
    return printed("tuned.lua", module=module, types=types, names=sorted(names), kind_file=KIND_FILE)


def module_of(path: str) -> str:
    """Of a path under modules or commands."""
    return path.split("/")[1].removesuffix(".lua")


@dataclass(frozen=True)
class Defaults:
    files: dict[str, str]
    # Files to write only where there is none.
    first: dict[str, str]
    # Why each of these modules is not the default, though the site wants that.
    held: dict[str, str]


def defaults(site: Site, software: Software, built: Collection[tuple[str, str]], tree: Contents) -> Defaults:
    """A default moves only to a version that is built for its own architectures and the present one's."""
    found, in_use = Defaults({}, {}, {}), site.image_architectures(Application())
    for name in {entry.name for entry in listed(software)}:
        own = sorted((e for e in listed(software) if e.name == name), key=lambda e: not e.application.default)
        wanted, present = own[0].module, tree.defaults.get(name, "")
        if is_withdrawn := present in tree.last_jobs:
            present = ""
        needed = {*site.image_architectures(own[0].application)} | (tree.architectures(present) & {*in_use})
        if not (lacking := sorted(arch for arch in needed if (wanted, arch) not in built)) and needed:
            found.files.update([_default(wanted)])
            continue
        counts = {entry.module: sum((entry.module, arch) in built for arch in in_use) for entry in own}
        if counts[widest := max(counts, key=counts.__getitem__)]:
            (found.files if is_withdrawn else found.first).update([_default(widest)])
        if counts[wanted] and present not in ("", wanted):
            found.held[wanted] = f"it has no build for {', '.join(lacking)}, so {present} stays the default"
    return found


def default_file(module: str) -> str:
    return f"modules/{module.partition('/')[0]}/.modulerc.lua"


def _default(module: str) -> tuple[str, str]:
    return default_file(module), f'module_version("{module}", "default")\n'


def _application_files(tree: str, entry: Listed, types: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    is_python = entry.application.is_python
    names = [*entry.application.commands, *("pip", "pip3") * is_python]
    if is_python and entry.application.packages:
        # Else that name would give the node's own Python.
        names.append(f"python{RELEASES[entry.application.os].python}")
    commands = {f"{entry.name}-exec": ""} | {name: name for name in names}
    module = printed("image.lua", entry=entry, tree=tree, commands=commands)
    folder = f"{tree}/images/{entry.module}"
    values: dict[str, object] = {
        "folder": folder,
        "variables": variables(entry),
        "types": types,
        "kind_file": KIND_FILE,
    }
    values |= {"is_python": is_python, "commands": f"{tree}/commands/{entry.module}"}
    # The modulefile last, so that it never names commands that are not there yet.
    return {
        f"commands/{entry.module}/{name}": printed("image.sh", command=inside, **values)
        for name, inside in commands.items()
    } | {f"modules/{entry.module}.lua": module}
