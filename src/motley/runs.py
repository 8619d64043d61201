"""What every run on a site's hosts starts from."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from motley.model.errors import BadInput
from motley.model.site import Host, Site

# Prints a line of progress.
Say = Callable[[str], None]


def in_service(hosts: Iterable[Host]) -> list[str]:
    """The names of those that are managed and not marked offline."""
    return [host.name for host in hosts if host.profile.is_in_service]


def require_real(site: Site) -> None:
    if site.description.example:
        raise BadInput(
            f"{site.name} is an example, and is never connected to; "
            "remove `example: true` once its hosts are yours"
        )
    ssh = site.description.ssh
    for key, written in (("config", ssh.config), ("key", ssh.key)):
        if written and not site.path(written).is_file():
            hint = "start the lab with `lab.up`" if "motley-lab" in written else "correct the path"
            raise BadInput(f"ssh.{key}: no file {site.path(written)}; {hint}")


def usual_logs(site: Site) -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser() / "motley" / site.name
