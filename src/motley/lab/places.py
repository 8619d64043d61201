"""Names of all that the lab makes on this machine."""

import os
from contextlib import AbstractContextManager
from pathlib import Path

from motley.files import file_lock

# Removed by lab.down.
STATE = Path("/var/lib/motley-lab")
# Kept: packages, and the emulator. Images are kept in Podman's store.
CACHE = Path("/var/cache/motley-lab")
LABEL = "motley.lab"
NETWORK = "motley-lab"
IMAGE = "localhost/motley-lab"
SHARED = "/srv/shared"
STAND_INS = Path(__file__).with_name("standins")
# A link to the folder of the site that the lab runs.
RUNNING_SITE = STATE / "running"
# The copy that `lab.up --full` runs.
FULL_SITE = STATE / "full-site"
# It exists once a test has changed the lab so that `apply` cannot restore it.
DIRTY = STATE / "dirty"


def container(host_name: str) -> str:
    return f"motley-{host_name}"


def running_site() -> Path | None:
    # Not Path.is_dir, which raises for a user who may not look.
    return RUNNING_SITE.resolve() if os.path.isdir(RUNNING_SITE) else None


def sole_builder(name: str) -> AbstractContextManager[None]:
    """Waits while another process builds this part of the cache."""
    return file_lock(CACHE / name)
