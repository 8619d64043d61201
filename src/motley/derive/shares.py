"""Who exports and who mounts each shared folder."""

from typing import Any

from motley.derive.lnet import lustre_mount, lustre_mounts
from motley.derive.names import cluster_address
from motley.derive.private_tmp import scratch_mounts
from motley.model.keys.shares import Share
from motley.model.site import Host, Site

RIGHTS = ("suid", "dev")


def servers(site: Site) -> set[str]:
    return {share.server for share in site.description.shares.values() if share.server}


def mounts(site: Site, host: Host) -> list[dict[str, Any]]:
    """With Lustre's, and the scratch disk. Outer folders first."""
    found = lustre_mounts(site, host.profile) + scratch_mounts(host.profile)
    for share in site.description.shares.values():
        export = share.export or share.path
        if not host.profile.mounts(share) or (share.server == host.name and export == share.path):
            continue
        if share.server == host.name:
            options = ",".join(["bind", *(word for word in share.options.split(",") if word in RIGHTS)])
            found.append({"path": share.path, "source": export, "type": "none", "options": options})
        elif share.type == "lustre":
            found.append(lustre_mount(site, host.profile, share.path, share.source or "", share.options))
        else:
            source = share.source or f"{cluster_address(site, site.hosts[share.server or ''])}:{export}"
            mount = {"path": share.path, "source": source, "type": share.type, "options": share.options}
            found.append(mount | ({"exported": True} if share.server else {}))
    confined = (mount | {"options": _confined(mount["options"])} for mount in found)
    return sorted(confined, key=lambda mount: mount["path"])


def _confined(options: str) -> str:
    """Else whoever is root on one client could leave a setuid program or a device file for all others."""
    stated = options.split(",")
    added = [f"no{right}" for right in RIGHTS if {right, f"no{right}"}.isdisjoint(stated)]
    return ",".join(word for word in (*stated, *added) if word != "defaults")


def exports(site: Site, server: Host) -> list[dict[str, Any]]:
    return [
        {
            "path": share.export or share.path,
            "options": share.export_options,
            "clients": [
                cluster_address(site, host)
                for host in site.hosts.values()
                if host.profile.mounts(share) and host is not server
            ],
        }
        for share in site.description.shares.values()
        if share.server == server.name
    ]


def place_on(host: str, share: Share, path: str) -> str:
    """Where a host has this path of a share. Its server has it in the exported folder."""
    return (share.export or share.path) + path.removeprefix(share.path) if share.server == host else path


def writer(site: Site, share: Share) -> str | None:
    """The one host that makes folders in a share: its server if it can, since clients' root is squashed."""
    clients = (
        host.name
        for profile, hosts in site.profiles.items()
        if profile.mounts(share) and profile.uses_slurm and profile.is_in_service
        for host in hosts
    )
    is_served_here = share.server and site.hosts[share.server].profile.group.managed
    return share.server if is_served_here else next(clients, None)
