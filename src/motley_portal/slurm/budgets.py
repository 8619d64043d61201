"""What is left of the accounts' budgets, as the command `budget` gives it."""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Any

from motley_portal.gate_client import survey
from motley_portal.settings import settings
from motley_portal.slurm.cache import Shared


def _fetch() -> list[dict[str, Any]]:
    return list(json.loads(survey("budget"))) if settings().has_budgets else []


_budgets = Shared(_fetch, 30)


def budgets_of(accounts: Collection[str]) -> list[dict[str, Any]]:
    """Theirs, and those of the accounts above them."""
    return [each for each in _budgets.latest([]) if not set(accounts).isdisjoint(each["covers"])]
