"""Shared folders."""

from motley.model import values as v
from motley.model.keys.section import Section


class Share(Section):
    needs_value = ("clients",)

    path: v.HostPath
    """Where the share is mounted."""
    server: v.Name | None = None
    """A host of this site, which Motley makes an NFS server."""
    export: v.HostPath | None = None
    """The folder on `server`. Default: `path`."""
    export_options: v.Options = "rw,sync,root_squash,no_subtree_check"
    """Export options, as in exports(5)."""
    source: v.MountSource | None = None
    """In place of `server`: a file system that the site serves itself, like nas:/export/home."""
    type: v.Name = "nfs"
    """The file system type of `source`."""
    options: v.Options = "defaults"
    """Mount options. nosuid and nodev are added, unless the options include `suid` or `dev`."""
    clients: v.Words[v.Name] | None = None
    """Groups that mount it. Default: controllers, login and compute nodes."""
    user_scratch: bool = False
    """True: each user gets a private folder in it, named after them, and `$SCRATCH` points there."""

    @property
    def squashes_root(self) -> bool:
        """Known only of a share that Motley exports."""
        return bool(self.server) and "no_root_squash" not in self.export_options.split(",")
