"""Names of all that the lab makes on this machine."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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
# There once a test has left the lab unlike its site for good.
SPENT = STATE / "spent"


def container(host_name: str) -> str:
    return f"motley-{host_name}"


def running_site() -> Path | None:
    # Not Path.is_dir, which raises for a user who may not look.
    return RUNNING_SITE.resolve() if os.path.isdir(RUNNING_SITE) else None


@contextmanager
def sole_builder(name: str) -> Iterator[None]:
    """Waits while another process builds this part of the cache."""
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
