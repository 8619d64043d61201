"""What the role `portal` writes for both processes."""

import functools
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

FILE_VARIABLE = "MOTLEY_PORTAL_SETTINGS"


@dataclass(frozen=True)
class Settings:
    cluster: str
    gate: str
    slurm_prefix: str
    slurm_conf: str
    slurm_version: str
    has_accounting: bool
    has_budgets: bool
    # A node's reason, where cluster.yml keeps it out of service.
    offline: dict[str, str]
    software: str
    folders: list[str]
    upload_mib: int
    least_uid: int
    threads: int
    has_job_usage: bool
    apps: list[dict[str, Any]]
    # The portal's own port, and then that of the applications.
    apps_ports: list[int]
    app_sockets: str
    # `passwords`, and `oidc`, which is empty without a provider.
    sign_in: dict[str, Any]
    desktops: dict[str, dict[str, Any]]
    # The site's forms, by name.
    templates: dict[str, dict[str, Any]] = field(default_factory=dict)


def settings() -> Settings:
    """Reread when the file changes, as a restart would cut transfers and desktops."""
    file = Path(os.environ.get(FILE_VARIABLE, "/etc/motley/portal.json"))
    return _read(file, file.stat().st_mtime_ns)


@functools.lru_cache(maxsize=1)
def _read(file: Path, changed: int) -> Settings:
    return Settings(**json.loads(file.read_bytes()))
