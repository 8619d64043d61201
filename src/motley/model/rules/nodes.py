"""Groups, and the hardware of their nodes."""

import re
from collections import Counter

from motley.model.errors import BadValue, Errors, KeyPath
from motley.model.gpus import are_whole_sockets, core_indices, device_files
from motley.model.hostlist import brief
from motley.model.keys.gpus import Gpu
from motley.model.keys.nodes import Cpu
from motley.model.resolve import check_name
from motley.model.site import Profile, Site
from motley.model.systems import uses_rpm
from motley.model.units import DEBIAN_ARCHES, format_size


def check(site: Site, errors: Errors) -> None:
    _check_group_names(site, errors)
    for path, layer in site.description.layers:
        if layer.hardware:
            check_name(layer.hardware, ("hardware",), site.description.hardware, (*path, "hardware"), errors)
    for profile in site.profiles:
        _check_kernel(site, profile, errors)
        if profile.has("compute") and not (site.is_sketch and profile.unstated):
            _check_complete(site, profile, errors)
            _check_limits(profile, errors)
            if gpus := profile.settings.gpus:
                with errors.catching(profile.origins["gpus"]):
                    _check_gpus(gpus, profile.settings.cpu)
    spellings = Counter(name.lower() for name in site.hosts)
    if twins := [name for name in site.hosts if spellings[name.lower()] > 1]:
        errors.add(("groups",), f"{brief(twins)} differ only in letter case", "DNS takes them for one host")


def _check_group_names(site: Site, errors: Errors) -> None:
    for name in site.description.groups:
        path = ("groups", name)
        if name in ("all", "ungrouped", "localhost") or name.startswith("motley_"):
            errors.add(path, "this name is reserved", "rename the group")
        elif name in site.hosts:
            errors.add(path, "a host has the same name", f'rename the group, say to "{name}_group"')
        elif not name.isidentifier():
            valid = re.sub(r"^(?=\d)", "g", re.sub(r"\W", "_", name))
            errors.add(path, "Ansible does not take this as a group's name", f'write "{valid}"')


def _check_kernel(site: Site, profile: Profile, errors: Errors) -> None:
    arch, words = site.arch(profile), re.split("[-.+]", profile.settings.pinned_kernel or "")
    names = {each: each for each in DEBIAN_ARCHES} if uses_rpm(profile.os) else DEBIAN_ARCHES
    for other, name in names.items():
        if arch and arch != other and name in words and not site.is_sketch:
            problem = f'is for {other}, and "{profile.group_name}" is {arch}'
            errors.add(profile.origins["pinned_kernel"], problem, f"name the one for {names[arch]}")


def _check_complete(site: Site, profile: Profile, errors: Errors) -> None:
    settings, path = profile.settings, ("groups", profile.group_name)
    if settings.hardware and settings.hardware not in site.description.hardware:
        return
    places = [path, ("hardware", settings.hardware)] if settings.hardware else [path]
    if any(errors.is_lost(*place, "hardware") for place in places):
        return
    stated = {"arch": settings.arch, "cpu": settings.cpu, "memory": settings.memory or settings.real_memory}
    missing = [
        key
        for key, value in stated.items()
        if not value and not any(errors.is_lost(*place, key) for place in places)
    ]
    if missing:
        problem, hint = (
            f"compute nodes need {', '.join(missing)}",
            "run `discover`, name an entry of `hardware`, or state them",
        )
        errors.add(places[-1], problem, "add it here" if settings.hardware else hint)


def _origin(profile: Profile, *keys: str) -> KeyPath:
    """The most specific place that set one of these keys."""
    order = ("hardware", "groups", "overrides")
    return max((profile.origins[key] for key in keys), key=lambda path: order.index(str(path[0])))


def _check_limits(profile: Profile, errors: Errors) -> None:
    settings = profile.settings
    if settings.memory and settings.real_memory and settings.real_memory > settings.memory:
        problem = f"real_memory is more than the {format_size(settings.memory)} fitted"
        errors.add(_origin(profile, "real_memory", "memory"), problem, "lower it, or Slurm drains the node")
    if not (cpu := settings.cpu):
        return
    cores = cpu.sockets * cpu.cores
    if settings.cpus and settings.cpus not in (cores, cores * cpu.threads):
        hint = f"give {cores * cpu.threads} (every thread) or {cores} (every core)"
        errors.add(_origin(profile, "cpus", "cpu"), f"{settings.cpus} CPUs do not fit the layout", hint)
    if (settings.reserved_cores or 0) >= cores:
        path = _origin(profile, "reserved_cores", "cpu")
        errors.add(path, "no core is left for jobs", f"reserve fewer than {cores}")


def _check_gpus(gpus: tuple[Gpu, ...], cpu: Cpu | None) -> None:
    """Raises BadValue."""
    device_files(gpus)
    for gpu in (gpu for gpu in gpus if gpu.vendor):
        if gpu.vendor == "amd" and gpu.mig:
            raise BadValue("MIG is only for NVIDIA's GPUs", "remove `mig`")
        stem = "/dev/dri/renderD" if gpu.vendor == "amd" else "/dev/nvidia"
        if not all(file.startswith(stem) for file in gpu.files):
            raise BadValue(f"the device files of a GPU of {gpu.vendor} are named {stem}N", "correct `files`")
    if not all(gpu.type for gpu in gpus) and any(gpu.type or gpu.mig for gpu in gpus):
        raise BadValue("GPUs need a type beside others that have one, and for MIG", "add `type`")
    if not cpu:
        return
    for gpu in gpus:
        cores = core_indices(gpu.cores, cpu.sockets * cpu.cores)
        if not are_whole_sockets(cores, cpu.cores):
            hint = f"Slurm needs whole sockets: the first is 0-{cpu.cores - 1}"
            raise BadValue(f"cores {gpu.cores} cover part of a socket", hint)
