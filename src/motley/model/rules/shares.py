"""Shared folders."""

from motley.model.errors import Errors, KeyPath
from motley.model.keys.shares import Share
from motley.model.lustre_shares import lustre_source
from motley.model.resolve import check_name
from motley.model.site import Site


def check(site: Site, errors: Errors) -> None:
    description = site.description
    mounted: dict[str, list[tuple[str, Share]]] = {}
    for name, share in description.shares.items():
        path = ("shares", name)
        _check_origin(site, share, path, errors)
        for group in share.clients or ():
            check_name(group, ("groups",), description.groups, (*path, "clients"), errors)
        for other_name, other in mounted.setdefault(share.path, []):
            if any(profile.mounts(share) and profile.mounts(other) for profile in site.profiles):
                errors.add((*path, "path"), f'"{other_name}" is mounted there too', "give each its own path")
        mounted[share.path].append((name, share))


def _check_origin(site: Site, share: Share, path: KeyPath, errors: Errors) -> None:
    if errors.is_damaged(*path):
        return
    if bool(share.server) == bool(share.source):
        hint = "give `server` for a host of this site, or `source` for what the site serves itself"
        errors.add(path, "needs either `server` or `source`", hint)
    elif share.source:
        for key in share.model_fields_set & {"export", "export_options"}:
            errors.add((*path, key), "has no effect with `source`", "remove it")
        if share.type.startswith("nfs") and ":/" not in share.source:
            errors.add((*path, "source"), "names no NFS server", "write it like nas:/export/home")
        if share.type == "lustre" and not lustre_source(share.source):
            hint = "write it like 10.2.0.101@o2ib:/tank/projects"
            errors.add((*path, "source"), "names no MGS and file system", hint)
    elif not share.type.startswith("nfs"):
        errors.add((*path, "type"), "a `server` serves NFS", "remove it, or give `source`")
    elif share.server not in site.hosts and not errors.lost_in("groups"):
        hint = f"for a server of the site's own, write `source: {share.server}:{share.export or share.path}`"
        errors.add((*path, "server"), f'no host "{share.server}" in any group', hint)
