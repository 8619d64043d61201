"""The hosts as the controller last knew them, since the site no longer names a removed one."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ..jobs.guards import MUNGE_KEY
from ..records import read_record, remove_record, write_record
from ..state.services import file_digest
from ..state.state_file import HOME

MEMBERS = Path("/etc/motley/members.json")
# Removed hosts that still have to be cleaned, each with the digest of the munge key that it has.
UNCLEANED = HOME / "uncleaned.json"


def known_members() -> dict[str, Any]:
    """A damaged file counts as empty: the run is about to rewrite it."""
    try:
        return dict(json.loads(MEMBERS.read_text()))
    except (FileNotFoundError, ValueError):
        return {}


def uncleaned() -> dict[str, Any]:
    """The removed hosts that still have the current munge key."""
    key = file_digest(MUNGE_KEY)
    return {name: each for name, each in read_record(UNCLEANED).items() if each["key"] == key}


def note_uncleaned(hosts: dict[str, Any]) -> None:
    if hosts:
        write_record(
            UNCLEANED, {name: {"key": file_digest(MUNGE_KEY), **each} for name, each in hosts.items()}
        )
    else:
        remove_record(UNCLEANED)
