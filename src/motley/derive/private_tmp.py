"""Each job's own /tmp and /dev/shm."""

from typing import Any

from motley.model.hostlist import fold
from motley.model.site import Profile, Site
from motley.model.units import SlurmVersion

# The same on every node, as a running job could not follow a move. A scratch disk is mounted here.
BASE = "/var/lib/slurm/job-tmp"
LABEL = "motley-scratch"
SHARES_MOUNTS, RENAMED = SlurmVersion(23, 2), SlurmVersion(25, 11)


def container_settings(site: Site) -> dict[str, str]:
    if not site.description.scheduler.private_tmp:
        return {}
    is_renamed = site.slurm_version >= RENAMED
    plugin = (
        {"NamespaceType": "namespace/tmpfs"} if is_renamed else {"JobContainerType": "job_container/tmpfs"}
    )
    # Slurm's PMIx server runs outside the job's /tmp, and shares files with MPI's ranks in this folder.
    return plugin | {"TmpFS": "/var/tmp"}


def container_lines(site: Site) -> list[dict[str, str]]:
    """Of job_container.conf."""
    if not site.description.scheduler.private_tmp:
        return []
    # So that a job sees what is mounted after its start, as by autofs.
    shared = {"Shared": "true"} if site.slurm_version >= SHARES_MOUNTS else {}
    exempt = fold(node.name for node in site.with_role("compute") if not site.has_private_tmp(node.profile))
    own = [{"NodeName": exempt, "BasePath": "none"}] if exempt else []
    return [{"AutoBasePath": "true"}, {"BasePath": BASE, **shared}, *own]


def scratch_variables(profile: Profile) -> dict[str, Any]:
    scratch = profile.settings.scratch
    assert scratch
    # A folder of its own, as slurmd deletes what looks like the folder of an old job.
    return {
        "disk": scratch.disk or "",
        "label": LABEL,
        "folder": f"{scratch.path}/motley-jobs" if scratch.path else "",
    }


def scratch_mounts(profile: Profile) -> list[dict[str, Any]]:
    if not profile.settings.scratch:
        return []
    if folder := scratch_variables(profile)["folder"]:
        return [{"path": BASE, "source": folder, "type": "none", "options": "bind"}]
    # With nofail, a node whose disk has died still boots, and drains.
    return [
        {"path": BASE, "source": f"/dev/disk/by-label/{LABEL}", "type": "ext4", "options": "noatime,nofail"}
    ]
