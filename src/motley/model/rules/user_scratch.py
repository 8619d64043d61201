"""The file system on which each user has a scratch folder."""

import posixpath

from motley.model.errors import Errors, KeyPath
from motley.model.site import Site


def check(site: Site, errors: Errors) -> None:
    description = site.description
    # Each with its mount point and its mount options.
    marked: dict[KeyPath, tuple[str, str]] = {
        ("shares", name, "user_scratch"): (share.path, share.options)
        for name, share in description.shares.items()
        if share.user_scratch
    }
    marked |= {
        ("lustre", "filesystems", name, "user_scratch"): (each.mount, each.options)
        for name, each in site.filesystems.items()
        if each.user_scratch
    }
    homes = {
        "/home",
        *(posixpath.dirname(user.home) for user in description.users.local.values() if user.home),
    }
    for path, (folder, options) in marked.items():
        if folder != site.scratch_path:
            problem = f"users have their scratch folders in {site.scratch_path} already"
            errors.add(path, problem, "keep it on one file system, as jobs take SCRATCH from host to host")
        elif folder in homes:
            errors.add(path, f"{folder} holds the users' homes", "set it on another file system")
        elif "ro" in options.split(","):
            errors.add(path, f"{folder} is mounted read-only", "remove `ro` from its options")
    for name, share in description.shares.items():
        exported = share.export_options.split(",")
        if share.user_scratch and share.server and ("rw" not in exported or "all_squash" in exported):
            problem = "users could not write to scratch folders of their own"
            errors.add(("shares", name, "export_options"), problem, "give `rw`, and no `all_squash`")
    lacking = {
        each.group_name for each in site.profiles if each.has("compute") and not site.has_scratch(each)
    }
    if marked and lacking:
        problem = f"jobs in {', '.join(sorted(lacking))} will find no folder at SCRATCH"
        errors.warn(next(iter(marked)), problem, "list every group of compute nodes under `clients`")
