"""The software tree, and what is built into it."""

from collections import Counter

from motley.model.catalogue import NEED_ARCHIVE, ORIGINS, WITH_PACKAGES, Listed, catalogue, listed
from motley.model.errors import Errors, KeyPath, nearest, quoted
from motley.model.hostlist import brief
from motley.model.keys.software import Oneapi, Software, Supplied
from motley.model.resolve import check_name, known_hosts
from motley.model.rules.site_files import existing, text_in_site
from motley.model.site import Site

OWN_MODULES = frozenset(
    {"gnu", "mpi", "openmp", "oneapi", "dpcpp", "ifx", "mkl", "intel-mpi", "intel-openmp", "tbb"}
)


def check(site: Site, errors: Errors) -> None:
    if (named := site.description.benchmarks.partition) and not errors.is_damaged("partitions"):
        check_name(named, ("partitions",), site.partitions, ("benchmarks", "partition"), errors)
    if not (software := site.description.software):
        return
    _check_tree(site, software, errors)
    for builder in known_hosts(software.builders, site.hosts, ("software", "builders"), errors):
        if not site.hosts[builder].profile.runs_software or not site.hosts[builder].profile.group.managed:
            errors.add(("software", "builders"), f"{builder} has no Apptainer", "name login or compute nodes")
    entries = [each for each in listed(software) if not errors.is_damaged(*each.path[:3])]
    for entry in entries:
        _check_application(site, entry, errors)
    at = ("software", "applications")
    for module, count in Counter(each.module for each in entries if each.application.version).items():
        if count > 1:
            errors.add((*at, module.partition("/")[0]), f"{module} is listed twice", "keep one")
    for name, count in Counter(each.name for each in entries if each.application.default).items():
        if count > 1:
            errors.add((*at, name), "has two defaults", "keep one")
    for name in OWN_MODULES.intersection(software.applications):
        errors.add((*at, name), "is the name of one of Motley's own modules", "rename it")
    if software.oneapi and not errors.is_damaged("software", "oneapi"):
        _check_oneapi(site, software.oneapi, errors)


def _check_tree(site: Site, software: Software, errors: Errors) -> None:
    path = ("software", "path")
    if any(errors.is_damaged(key) for key in ("shares", "lustre", "groups")):
        return
    users = [profile for profile in site.profiles if profile.runs_software]
    share = site.share_holding(software.path)
    if not share:
        if sum(len(site.profiles[profile]) for profile in users) > 1:
            hint = "see that every login and compute node mounts it"
            errors.warn(path, "is on no share of the site's", hint)
    elif left_out := [host.name for each in users if not each.mounts(share) for host in site.profiles[each]]:
        problem = f"{brief(left_out)} does not mount {share.path}"
        errors.add(path, problem, "add their groups to its `clients`")
    elif "ro" in share.options.split(","):
        errors.add(path, f"{share.path} is mounted read-only", "builders write there; remove `ro`")


def _check_application(site: Site, entry: Listed, errors: Errors) -> None:
    application, path = entry.application, entry.path
    origins = [key for key in ORIGINS if getattr(application, key)]
    if not origins:
        meant = nearest(entry.name, catalogue())
        hint = f'did you mean "{meant}"?' if meant else f"give one of {', '.join(ORIGINS)}"
        errors.add(path, "is not in the catalogue, and nothing says how to build it", hint)
        return
    if len(origins) > 1:
        errors.add(path, f"has both `{origins[0]}` and `{origins[1]}`", "keep one")
    for needed, keys in (("packages", WITH_PACKAGES), ("definition", ("files",))):
        for key in application.model_fields_set.intersection(keys) if needed not in origins else ():
            errors.add((*path, key), f"has no effect without `{needed}`", "remove it")
    if entry.name in NEED_ARCHIVE and "packages" in origins and not application.archive:
        hint = "fetch it from its makers, and add `version` and `archive: {file: ..., sha256: ...}`"
        errors.add(path, "needs an archive that the site supplies", hint)
    elif not application.version:
        errors.add(path, "has no version", "add `version`")
    if not application.check or not application.check.expect:
        errors.add(path, "has no check", "add `check: {run: a command, expect: what it prints}`")
    if application.definition:
        text_in_site(site, application.definition, (*path, "definition"), errors)
    for file in application.files:
        existing(site, file, (*path, "files"), errors)
    for key, supplied in (("sif", application.sif), ("archive", application.archive)):
        _check_supplied(site, supplied, (*path, key), errors)
        if len({each.arch for each in supplied}) < len(supplied):
            errors.add((*path, key), "has two for one architecture", "give each its own `arch`")
    if any(not each.arch for each in application.sif):
        errors.add((*path, "sif"), "does not say what it runs on", "add `arch`")
    elif not site.image_architectures(application):
        errors.warn(path, "is for no architecture that the cluster has", "it is not built")
    if cuda := application.cuda:
        with_gpus = {each.settings.arch for each in site.profiles if each.has_nvidia_gpus}
        for arch in (each for each in site.image_architectures(application) if each in with_gpus):
            if arch not in cuda.architectures:
                hint = "give it your own `pip` or `registry`, if it is to use their GPUs"
                errors.warn(path, f"{entry.name} has no CUDA build for the {arch} nodes", hint)


def _check_supplied(site: Site, supplied: tuple[Supplied, ...], path: KeyPath, errors: Errors) -> None:
    """Checksums are left to the build: these files are large."""
    for each in supplied:
        if len(each.file) > 255 or not site.path(each.file).is_file():
            errors.warn(path, f"no file {quoted(each.file)}", "`software.build` needs it, unless it is built")


def _check_oneapi(site: Site, oneapi: Oneapi, errors: Errors) -> None:
    path = ("software", "oneapi")
    if not oneapi.accept_licence:
        errors.add(path, "Intel's licences are not accepted", "read them, and add `accept_licence: true`")
    if "x86_64" not in site.architectures and not errors.is_damaged("hardware"):
        hint = "remove it; `environments: [mpi]` gives GCC and MPI"
        errors.add(path, "is for x86_64, and no node is", hint)
    needed = {"repository": ("version",), "installer": ("version", "installers")}.get(oneapi.source, ())
    for key in (key for key in needed if not getattr(oneapi, key)):
        errors.add(path, f"`source: {oneapi.source}` needs `{key}`", "add it")
    allowed = {*needed, "source", "accept_licence", *(["packages"] if oneapi.source == "repository" else [])}
    for key in oneapi.model_fields_set - allowed:
        errors.add((*path, key), f"has no effect with `source: {oneapi.source}`", "remove it")
    _check_supplied(site, oneapi.installers, (*path, "installers"), errors)
