"""What slurmctld needs on its host beside slurm.conf: the site's own files, plugins' packages and logs."""

from collections.abc import Mapping
from pathlib import PurePosixPath

from motley.model.description import SiteFile
from motley.model.site import Profile, Site
from motley.model.slurm_values import listed, named_plugins, plugin_names, stated_value

# Slurm reads these from the folder of slurm.conf.
SIDE_FILES = (
    "acct_gather.conf",
    "burst_buffer.conf",
    "burst_buffer.lua",
    "cli_filter.lua",
    "ext_sensors.conf",
    "helpers.conf",
    "job_container.conf",
    "jobcomp.lua",
    "knl_cray.conf",
    "knl_generic.conf",
    "mpi.conf",
    "namespace.yaml",
    "nonstop.conf",
    "oci.conf",
    "plugstack.conf",
    "resources.yaml",
    "scrun.lua",
    "topology.conf",
    "topology.yaml",
)
SPANK_FOLDER = "plugstack.conf.d"
LOG_FOLDER = "/var/log/slurm"


def brings(site: Site, *names: str) -> bool:
    """Whether `files` gives the controllers one of these, beside slurm.conf."""
    wanted = {f"{site.description.scheduler.conf_dir}/{name}" for name in names}
    return all(wanted & {file.path for file in host.profile.settings.files} for host in site.controllers)


def slurms_files(site: Site, profile: Profile) -> list[SiteFile]:
    """The entries of `files` that Slurm reads or runs. They must be there before its daemons start."""
    description, folder = site.description, PurePosixPath(site.description.scheduler.conf_dir)
    named = {word for value in description.slurm.values() for word in listed(value.replace("=", ","))}
    named |= {str(folder / name) for name in SIDE_FILES}
    if "lua" in plugins_of(description.slurm, "JobSubmitPlugins") and not description.scheduler.submit_filter:
        named.add(str(folder / "job_submit.lua"))
    return [
        file
        for file in profile.settings.files
        if profile.uses_slurm
        and (file.path in named or PurePosixPath(file.path).parent == folder / SPANK_FOLDER)
        # Another account may come with one of the site's packages, which are installed later.
        and {file.owner, file.group} <= {"root", "slurm"}
    ]


def plugins_of(settings: Mapping[str, str], key: str) -> list[str]:
    return [name for name in plugin_names(key, stated_value(settings, key)) if name != "none"]


def stated_plugins(site: Site) -> list[str]:
    """Like jobcomp/kafka. Debian packages some apart."""
    return [name for key, value in site.description.slurm.items() for name in named_plugins(key, value)]


def foreign_logs(settings: Mapping[str, str]) -> list[str]:
    """The files that slurmctld writes in a folder which may not be its own."""
    logs = [stated_value(settings, key) for key in ("SlurmctldLogFile", "SlurmSchedLogFile")]
    if plugins_of(settings, "JobCompType") == ["filetxt"]:
        logs.append(stated_value(settings, "JobCompLoc") or "/var/log/slurm_jobcomp.log")
    files = (log for log in dict.fromkeys(logs) if log.startswith("/") and not log.startswith("/dev/"))
    return [log for log in files if str(PurePosixPath(log).parent) != LOG_FOLDER]
