"""The folders that Motley gives an owner, mounts something on, or keeps data in."""

from collections.abc import Iterator

from motley.model.errors import Errors, KeyPath
from motley.model.folders import CLEANED, COMMON_FOLDERS, is_cleaned, is_systems, is_within
from motley.model.site import Site

SPOOL = "/var/lib/slurm/slurmd"
# These already belong to root with mode 0755, and Slurm's own build defaults to one of them.
CONF_FOLDERS = ("/etc", "/usr/local/etc")


def check(site: Site, errors: Errors) -> None:
    description, owned = site.description, list(_owned(site))
    for path, folder, owner in owned:
        if owner == "root" and folder in CONF_FOLDERS:
            continue
        if is_systems(folder) or folder in (*COMMON_FOLDERS, *CLEANED):
            problem = f"{folder} is the system's, and would be given to {owner}"
            errors.add(path, problem, "name a folder of its own")
        elif owner != "slurmd":
            _check_lasts(folder, path, errors)
    if backup := site.backups:
        _check_lasts(backup.folder, ("backup", "folder"), errors)
    for name, share in description.shares.items():
        _check_mount_point(site, share.path, ("shares", name, "path"), errors)
        if share.server and (share.export or not is_systems(share.path)):
            key = "export" if share.export else "path"
            _check_lasts(share.export or share.path, ("shares", name, key), errors)
    for name, filesystem in site.filesystems.items():
        _check_mount_point(site, filesystem.mount, ("lustre", "filesystems", name, "mount"), errors)
    if not errors.has_errors:
        _check_state_is_alone(site, errors)


def _owned(site: Site) -> Iterator[tuple[KeyPath, str, str]]:
    """Yields each key, its folder, and the folder's future owner."""
    description = site.description
    yield ("scheduler", "state_dir"), description.scheduler.state_dir, "slurm"
    yield ("scheduler", "conf_dir"), description.scheduler.conf_dir, "root"
    if description.software:
        yield ("software", "path"), description.software.path, "motley-software"
    for key, value in description.slurm.items():
        # slurmd sets its mode. Nothing in it has to outlive a reboot.
        if key.lower() == "slurmdspooldir" and value.rstrip("/"):
            yield ("slurm", key), value.rstrip("/"), "slurmd"


def _check_lasts(folder: str, path: KeyPath, errors: Errors) -> None:
    if is_cleaned(folder):
        errors.add(path, f"the system deletes what is in {folder}", "name a folder that lasts, as in /srv")
    elif is_systems(folder):
        errors.add(path, f"{folder} is the system's", "name a folder of its own, as in /srv")


def _check_mount_point(site: Site, folder: str, path: KeyPath, errors: Errors) -> None:
    if is_within(site.description.scheduler.conf_dir, folder):
        errors.add(path, "holds scheduler.conf_dir", "keep that folder local to each host")
    if is_systems(folder) or folder in ("/run", "/var/run"):
        errors.add(path, f"it would hide the system's {folder}", "mount it on a folder of its own")


def _check_state_is_alone(site: Site, errors: Errors) -> None:
    """Only the slurm user can enter the state folder, so nothing else may lie in it."""
    description, state = site.description, site.description.scheduler.state_dir
    others = {folder: ".".join(map(str, path)) for path, folder, owner in _owned(site) if owner != "slurm"}
    others |= {
        user.home or f"/home/{name}": f"{name}'s home" for name, user in description.users.local.items()
    }
    others |= {
        each.path: f'the share "{name}"' for name, each in description.shares.items() if each.path != state
    }
    others |= {each.export: f'the share "{name}"' for name, each in description.shares.items() if each.export}
    has_spool = "slurmdspooldir" in map(str.lower, description.slurm)
    if any(host.profile.has("compute") for host in site.controllers) and not has_spool:
        others[SPOOL] = "slurmd's spool"
    for folder, what in others.items():
        if is_within(folder, state):
            problem = f"only slurm can enter {state}, and {what} lies in it"
            errors.add(("scheduler", "state_dir"), problem, f"name a folder of its own: {state}/slurmctld")
    if (backup := site.backups) and is_within(backup.folder, state):
        errors.add(("backup", "folder"), "lies in the state folder that it is to save", "name one outside")
