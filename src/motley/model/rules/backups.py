"""What must survive the loss of a host: backups, and the state that controllers share."""

import re
from collections.abc import Sequence

from motley.model.errors import Errors, KeyPath
from motley.model.folders import is_within
from motley.model.hostlist import brief
from motley.model.keys.shares import Share
from motley.model.site import Host, Site

LOCAL_TYPES = ("btrfs", "ext2", "ext3", "ext4", "overlay", "ramfs", "tmpfs", "xfs", "zfs")
ELSEWHERE = "use a share that another host serves"
# A site that states one of these relies on its backups.
STATED = {"at", "folder"}


def check(site: Site, errors: Errors) -> None:
    if any(errors.is_damaged(key) for key in ("shares", "lustre", "groups")):
        return
    if site.controllers[1:] and not errors.is_lost("scheduler", "state_dir"):
        _check_state(site, errors)
    _check_squash(
        site, site.description.scheduler.state_dir, site.controllers, ("scheduler", "state_dir"), errors
    )
    if not (backup := site.backups) or errors.is_damaged("backup"):
        return
    if site.share_holding(backup.folder):
        for host in _backed_up(site):
            _check_share(site, backup.folder, [host], "its backups", ("backup", "folder"), errors)
        _check_squash(site, backup.folder, _backed_up(site), ("backup", "folder"), errors)
    elif not _check_exports(site, backup.folder, errors) and backup.at and backup.model_fields_set & STATED:
        problem = f"{backup.folder} is on no share, and is lost with its host"
        errors.warn(("backup", "folder"), problem, "give a folder on one, or copy the files elsewhere")


def _check_state(site: Site, errors: Errors) -> None:
    scheduler, path = site.description.scheduler, ("scheduler", "state_dir")
    if site.share_holding(scheduler.state_dir):
        shares = _check_share(site, scheduler.state_dir, site.controllers, "the state", path, errors)
        if len({(each.server, each.export, each.source) for each in shares}) > 1:
            errors.add(path, "the controllers mount different shares there", "let all mount the same")
    elif "state_dir" not in scheduler.model_fields_set:
        errors.add(
            ("groups", site.controllers[-1].profile.group_name),
            "the controllers do not share their state, so a takeover would lose every job",
            "set `scheduler.state_dir` to a folder that all of them mount",
            # An example is never applied, and a rehearsal of it shares the folder.
            "warning" if site.description.example else "error",
        )


def _check_exports(site: Site, folder: str, errors: Errors) -> bool:
    """Reports a backup folder inside an export of a backed-up host. Returns whether it is one."""
    names = {host.name for host in _backed_up(site)}
    own = [
        each for each in site.shares if each.server in names and is_within(folder, each.export or each.path)
    ]
    for share in own[:1]:
        problem = f"{share.server} serves {share.export}, and would take its backups with it"
        errors.add(("backup", "folder"), problem, ELSEWHERE)
    return bool(own)


def _backed_up(site: Site) -> list[Host]:
    database = [site.database_host] if site.database_host and site.description.accounting.managed else []
    return [*site.controllers, *database]


def _check_share(
    site: Site, folder: str, hosts: list[Host], what: str, path: KeyPath, errors: Errors
) -> list[Share]:
    """Checks that each host can write to the folder's share, and none serves it. Returns their shares."""
    mounted = {host.name: site.share_holding(folder, host) for host in hosts if host.profile.group.managed}
    if without := [name for name, share in mounted.items() if not share]:
        problem = f"{brief(without)} does not mount the share that holds {folder}"
        errors.add(path, problem, "add its group to the share's `clients`")
    shares = [share for share in mounted.values() if share]
    for share in shares:
        if serving := [host.name for host in hosts if _serves(site, host, share)]:
            errors.add(path, f"{serving[0]} serves {share.path}, and would take {what} with it", ELSEWHERE)
        elif share.type in LOCAL_TYPES:
            errors.add(path, f"{share.path} is {share.type}, which is one host's own", ELSEWHERE)
        elif "ro" in f"{share.options},{share.export_options}".split(","):
            errors.add(path, f"{share.path} is read-only", "remove `ro`")
    return shares


def _check_squash(site: Site, folder: str, hosts: Sequence[Host], path: KeyPath, errors: Errors) -> None:
    """Only a warning, as the site may have made the folder by hand."""
    for host in hosts:
        share = site.share_holding(folder, host)
        if share and share.squashes_root and share.server != host.name:
            problem = (
                f"{share.path} is exported with root_squash, so root on {host.name} cannot create {folder}"
            )
            errors.warn(
                path, problem, "use a share for these hosts alone, with `no_root_squash` in `export_options`"
            )
            return


def _serves(site: Site, host: Host, share: Share) -> bool:
    # As in nas:/home or //nas/home.
    match = re.match(r"//([^/]+)|([^/:]+):", (share.source or "").lower())
    server = (match[1] or match[2]) if match else ""
    is_local = server == "localhost" or server.startswith("127.")
    is_named = not site.names_of(host).isdisjoint((server, server.partition(".")[0]))
    return share.server == host.name or is_local or is_named
