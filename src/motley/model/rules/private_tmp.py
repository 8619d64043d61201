"""Each job's own /tmp, and the disk that holds it."""

from motley.model.errors import Errors, KeyPath
from motley.model.folders import is_cleaned, is_systems, is_within
from motley.model.site import Profile, Site
from motley.model.units import LIVE_RECONFIGURE

AT: KeyPath = ("scheduler", "private_tmp")
OWN_FILES = ("job_container.conf", "namespace.yaml")
HIDDEN = ("/tmp", "/dev/shm")


def check(site: Site, errors: Errors) -> None:
    description = site.description
    if errors.is_lost(*AT):
        return
    for profile in site.profiles:
        if not errors.is_damaged("groups", profile.group_name):
            _check_nodes(site, profile, errors)
    if not description.scheduler.private_tmp:
        return
    for key in description.slurm:
        if key.lower() in ("jobcontainertype", "namespacetype"):
            errors.add(("slurm", key), "`scheduler.private_tmp` sets this too", "remove one")
    names = {file.path.rpartition("/")[2] for profile in site.profiles for file in profile.settings.files}
    for name in names.intersection(OWN_FILES):
        errors.add(AT, f"`files` has a {name} of the site's own", "remove one of the two")
    for folder in (
        share.path for share in site.shares if any(is_within(share.path, each) for each in HIDDEN)
    ):
        errors.add(AT, f"jobs would not see the share {folder}", "mount that elsewhere")


def _check_nodes(site: Site, profile: Profile, errors: Errors) -> None:
    settings, origins = profile.settings, profile.origins
    if settings.private_tmp and not site.description.scheduler.private_tmp:
        errors.add(origins["private_tmp"], "has no effect alone", "set `scheduler.private_tmp: true`")
    is_exempt = site.description.scheduler.private_tmp and settings.private_tmp is False
    if is_exempt and site.slurm_version < LIVE_RECONFIGURE:
        problem = f"Slurm {site.slurm_version} cannot leave out single nodes"
        errors.add(origins["private_tmp"], problem, f"remove it, or use Slurm {LIVE_RECONFIGURE} or newer")
    if not (scratch := settings.scratch) or errors.is_damaged(*(at := origins["scratch"])):
        return
    if not profile.has("compute"):
        errors.add(at, f'the group "{profile.group_name}" runs no jobs', "set it on compute nodes only")
    elif not site.has_private_tmp(profile):
        errors.add(
            at, "it holds each job's own /tmp, and jobs have none", "set `scheduler.private_tmp: true`"
        )
    elif bool(scratch.disk) == bool(scratch.path):
        errors.add(at, "needs either `disk` or `path`", "give one of them")
    elif scratch.disk and scratch.disk == settings.install.disk:
        errors.add((*at, "disk"), "is the disk that the system is installed on", "name another")
    elif scratch.path and (is_systems(scratch.path) or is_cleaned(scratch.path)):
        errors.add((*at, "path"), f"{scratch.path} is the system's", "name a folder on the local disk")
    elif scratch.path and (share := site.share_holding(scratch.path)) and profile.mounts(share):
        errors.add((*at, "path"), f"lies on the share {share.path}", "name a folder on a local disk")
