"""The results of the last `verify`, which `report` shows."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from motley.model.discovered import store
from motley.model.errors import BadInput
from motley.model.site import Site
from motley.runs import usual_logs


def _file(site: Site) -> Path:
    return usual_logs(site) / "verify.json"


def remember(site: Site, report: dict[str, Any], hosts: str | None) -> None:
    _file(site).parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    ended = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    store(_file(site), json.dumps(report | {"hosts": hosts, "ended": ended}))


def recall(site: Site) -> dict[str, Any] | None:
    if not _file(site).is_file():
        return None
    try:
        return dict(json.loads(_file(site).read_bytes()))
    except (ValueError, TypeError):
        raise BadInput(f"{_file(site)} is damaged; run `verify` again, or remove the file") from None
