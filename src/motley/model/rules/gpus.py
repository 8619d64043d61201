"""MIG layouts, and whether NVIDIA's software fits the system and the GPUs."""

from motley.model.errors import Errors
from motley.model.generations import (
    FIRST_OPEN_BRANCH,
    LAST_CLOSED_BRANCH,
    Generation,
    by_type,
    generations_of,
)
from motley.model.site import Profile, Site
from motley.model.systems import distribution, uses_rpm

MOST_MIG_UNITS = 7
WITHOUT_MIG = ("Kepler", "Maxwell", "Pascal", "Volta", "Turing", "Ada")
# By a slice's compute units: the eighths of the GPU's memory that it takes at least.
MIG_EIGHTHS = {3: 4, 7: 8}
DEBIAN_BRANCHES = {"debian12": 535, "debian13": 550}
# By the toolkit's major version.
FIRST_BRANCHES = {11: 450, 12: 525, 13: 580}


def check(site: Site, errors: Errors) -> None:
    for profile in site.profiles:
        _check_mig(profile, errors)
        _check_sources(site, profile, errors)
        origin = profile.origins.get("nvidia", ("nvidia",))
        is_damaged = errors.is_damaged("nvidia") or errors.is_damaged(*origin)
        # `discover` must be able to correct what the site believes of its GPUs.
        if not profile.has_nvidia_gpus or site.is_sketch or is_damaged:
            continue
        _check_fabric_manager(profile, errors)
        _check_toolkit(profile, errors)
        if profile.settings.nvidia.driver != "none":
            _check_branch(profile, errors)
            _check_modules(profile, errors)


def _check_mig(profile: Profile, errors: Errors) -> None:
    for gpu in profile.settings.gpus or ():
        if gpu.mig and (generation := by_type(gpu.type)) and generation.name in WITHOUT_MIG:
            errors.add(profile.origins["gpus"], f"{gpu.type} has no MIG", "remove `mig`")
        elif (units := sum(int(each[0]) for each in gpu.mig)) > MOST_MIG_UNITS:
            problem = f"the MIG slices of {gpu.type} take {units} compute units"
            errors.add(profile.origins["gpus"], problem, f"a GPU has at most {MOST_MIG_UNITS}")
        elif (eighths := sum(MIG_EIGHTHS.get(int(each[0]), int(each[0])) for each in gpu.mig)) > 8:
            problem = f"the MIG slices of {gpu.type} take {eighths} eighths of its memory"
            errors.add(profile.origins["gpus"], problem, "a 3g slice takes half; leave one out")


def _check_sources(site: Site, profile: Profile, errors: Errors) -> None:
    nvidia = profile.settings.nvidia
    is_ubuntu = distribution(profile.os) == "ubuntu"
    for key in (key for key in ("driver", "cuda") if getattr(nvidia, key) == "distribution"):
        if uses_rpm(profile.os) and (key == "cuda" or profile.has_nvidia_gpus):
            errors.add(profile.origins[f"nvidia.{key}"], f"{profile.os} does not package it", "use NVIDIA's")
    if is_ubuntu and nvidia.driver != "none" and not nvidia.branch and profile.has_nvidia_gpus:
        hint = "add `branch`, like 580"
        errors.add(profile.origins["nvidia.driver"], "Ubuntu's packages are named by branch", hint)
    if nvidia.branch and nvidia.driver == "distribution" and not is_ubuntu:
        path = profile.origins["nvidia.branch"]
        errors.add(path, "the distribution has one branch", "remove it, or set `driver: nvidia`")
    if nvidia.cuda == "distribution" and nvidia.driver == "nvidia":
        hint = "give NVIDIA's version, like 12.8"
        errors.add(profile.origins["nvidia.cuda"], "it would bring the distribution's driver", hint)
    for key, is_nvidias in (("driver", nvidia.driver == "nvidia"), ("cuda", nvidia.cuda[0].isdigit())):
        if is_nvidias and not site.extra_sources(profile.os, site.arch(profile)):
            hint = "add NVIDIA's to `repositories.extra`, unless the hosts have it"
            errors.warn(profile.origins[f"nvidia.{key}"], "the site names no source for it", hint)


def _branch(profile: Profile) -> int | None:
    """The driver's branch; None for the newest."""
    nvidia = profile.settings.nvidia
    if nvidia.driver == "distribution" and profile.os in DEBIAN_BRANCHES:
        return DEBIAN_BRANCHES[profile.os]
    return int(nvidia.branch) if nvidia.branch else None


def _gpus(profile: Profile, generation: Generation) -> str:
    return f'the {generation.name} GPUs of "{profile.group_name}"'


def _check_branch(profile: Profile, errors: Errors) -> None:
    nvidia, branch, generations = profile.settings.nvidia, _branch(profile), generations_of(profile)
    is_fixed = nvidia.driver == "distribution" and profile.os in DEBIAN_BRANCHES
    if not branch and (nvidia.driver == "distribution" or distribution(profile.os) == "ubuntu"):
        return
    path = profile.origins["nvidia.branch" if nvidia.branch and not is_fixed else "nvidia.driver"]
    driver, write = f"branch {branch}" if branch else "the newest branch", "set"
    if is_fixed:
        driver, write = f"{profile.os}'s driver {branch}", "set `driver: nvidia` and"
    for each in generations:
        if branch and branch < each.first_branch:
            hint = f"{write} `branch: {each.first_branch}` or a newer one"
        elif each.last_branch and (not branch or branch > each.last_branch):
            hint = f"{write} `branch: {each.last_branch}` or an older one for that group"
        else:
            continue
        errors.add(path, f"{driver} cannot drive {_gpus(profile, each)}", hint)


def _check_modules(profile: Profile, errors: Errors) -> None:
    stated, branch = profile.settings.nvidia.open_modules, _branch(profile)
    needs = {each.open_modules: each for each in generations_of(profile)}
    if True in needs and False in needs:
        problem = f"no kernel module drives both {needs[False].name} and {_gpus(profile, needs[True])}"
        errors.add(profile.origins["nvidia.driver"], problem, "put them in different machines")
    elif stated is not None:
        path, modules = profile.origins["nvidia.open_modules"], "open modules" if stated else "closed modules"
        if other := needs.get(not stated):
            hint = f"remove it, or set it to {str(not stated).lower()} for that group"
            errors.add(path, f"the {modules} cannot drive {_gpus(profile, other)}", hint)
        elif branch and (branch < FIRST_OPEN_BRANCH if stated else branch > LAST_CLOSED_BRANCH):
            errors.add(path, f"branch {branch} has no {modules}", "remove it")


def _check_fabric_manager(profile: Profile, errors: Errors) -> None:
    nvidia = profile.settings.nvidia
    if nvidia.fabric_manager and nvidia.driver == "none":
        hint = "set `driver`, or remove this and install it with the site's own driver"
        errors.add(profile.origins["nvidia.fabric_manager"], "it comes only with Motley's driver", hint)
    elif profile.has_fabric_manager and nvidia.driver == "distribution" and profile.os in DEBIAN_BRANCHES:
        problem = f'{profile.os} has no Fabric Manager, which "{profile.group_name}" is to get'
        hint = "set `driver: nvidia`; or install it yourself, and set `fabric_manager: false`"
        errors.add(profile.origins["nvidia.driver"], problem, hint)


def _check_toolkit(profile: Profile, errors: Errors) -> None:
    """These are only warnings, as jobs may bring a toolkit of their own."""
    nvidia, branch = profile.settings.nvidia, _branch(profile)
    if not nvidia.cuda[0].isdigit():
        return
    major, path = int(nvidia.cuda[:2]), profile.origins["nvidia.cuda"]
    if nvidia.driver != "none" and branch and branch < (first := FIRST_BRANCHES.get(major, 0)):
        problem = f'its programs need driver {first} or newer, and "{profile.group_name}" has {branch}'
        errors.warn(path, problem, "take an older toolkit, or a newer driver")
    for each in generations_of(profile):
        if each.last_toolkit and major > each.last_toolkit:
            hint = f"give that group a toolkit {each.last_toolkit}"
            errors.warn(path, f"it cannot compile for {_gpus(profile, each)}", hint)
