"""Backups of the controllers and the database."""

import re
from typing import Annotated

from motley.model import values as v
from motley.model.errors import BadValue, quoted
from motley.model.keys.section import Section


def _clock(text: str) -> str:
    if not (match := re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::00)?", text)):
        raise BadValue(f"{quoted(text)} is not a time of day", "write it like 02:30")
    return f"{match[1]:0>2}:{match[2]}"


class Backup(Section):
    # No country's clocks skip this hour for summer time.
    at: v.Words[Annotated[str, v.parsed(_clock)]] = ("04:15",)
    """Times of day, by each host's clock, like 02:30. Default: 04:15. `[]`: only when `backup` is run."""
    folder: v.HostPath = "/var/backups/motley"
    """Where the controllers and the database host keep backups. Use a share, to survive losing a host."""
    keep: v.Count = 14
    """How many backups of each host are kept."""
    managed: bool = True
    """False: Motley makes no backups, and leaves them to the site."""
