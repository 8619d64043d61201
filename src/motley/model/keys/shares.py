"""Shared folders."""

from motley.model import values as v
from motley.model.keys.section import Section


class Share(Section):
    needs_value = ("clients",)

    path: v.HostPath
    """Where it is mounted."""
    server: v.Name | None = None
    """A host of this site, which Motley makes an NFS server."""
    export: v.HostPath | None = None
    """The folder on `server`. Default: `path`."""
    export_options: v.Options = "rw,sync,root_squash,no_subtree_check"
    """As in exports(5)."""
    source: v.MountSource | None = None
    """In place of `server`: what the site serves itself, like nas:/export/home."""
    type: v.Name = "nfs"
    """The file system type of `source`."""
    options: v.Options = "defaults"
    """Mount options. nosuid and nodev are added, unless they have `suid` or `dev`."""
    clients: v.Words[v.Name] | None = None
    """Groups that mount it. Default: controllers, login and compute nodes."""
