"""Which installed packages can go without taking another with them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field


@dataclass
class Package:
    provides: set[str] = field(default_factory=set)
    # For each dependency: its alternatives, and whether any package that provides one will do.
    needs: list[tuple[list[str], bool]] = field(default_factory=list)
    # apt refuses to remove it, as a system may need it to boot.
    is_protected: bool = False


def removable(packages: Mapping[str, Package], candidates: Iterable[str], wanted: Iterable[str]) -> set[str]:
    """Those of the candidates that are not wanted, and that no package that stays depends on."""
    providers: dict[str, set[str]] = {}
    for name, package in packages.items():
        for provided in (name, *package.provides):
            providers.setdefault(provided, set()).add(name)
    going = packages.keys() & set(candidates)
    going -= {name for each in wanted for name in providers.get(each, ())}
    staying = sorted(packages.keys() - going)
    while staying:
        for names, any_will_do in packages[staying.pop()].needs:
            serving = {name for each in names for name in providers.get(each, ())}
            if not (any_will_do and serving - going):
                staying += sorted(serving & going)
                going -= serving
    return going
