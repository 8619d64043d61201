"""What a new slurm.conf means for nodes, partitions and settings."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from motley.grouping import grouped
from motley.model.errors import BadValue
from motley.model.hostlist import Hostlist, fold

Entries = dict[str, dict[str, str]]


def slurm_changes(before: str, after: str) -> dict[str, Any]:
    old, new = _read(before), _read(after)
    return {
        "nodes": _compared(old["NodeName"], new["NodeName"]),
        "partitions": _compared(old["PartitionName"], new["PartitionName"]),
        "settings": list(_differences(old[""][""], new[""][""])) if before else [],
    }


def _read(text: str) -> dict[str, Entries]:
    """As Motley writes it. A line that someone else's hand has made unreadable shows in the diff."""
    found: dict[str, Entries] = {"NodeName": {}, "PartitionName": {}, "": {"": {}}}
    for line in text.splitlines():
        with suppress(ValueError, BadValue):
            words = shlex.shlex(line, posix=True)
            words.whitespace_split, words.quotes = True, '"'
            settings = dict(word.split("=", 1) for word in words)
            if names := settings.pop("NodeName", ""):
                addresses = list(Hostlist.parse(settings.pop("NodeAddr", names)))
                for name, address in zip(Hostlist.parse(names), addresses, strict=True):
                    found["NodeName"][name] = settings | {"NodeAddr": address}
            elif name := settings.pop("PartitionName", ""):
                found["PartitionName"][name] = settings
            elif kind := next(filter(settings.get, ("NodeSet", "PowerAction")), ""):
                name = settings.pop(kind)
                found[""][""][f"{kind} {name}"] = " ".join(map("=".join, settings.items()))
            else:
                general = found[""][""]
                general |= {k: f"{general[k]},{v}" if k in general else v for k, v in settings.items()}
    return found


def _differences(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[str]:
    for key in {**old, **new}:
        if old.get(key) != new.get(key):
            yield f"{key}: {old.get(key, 'unset')} -> {new.get(key, 'unset')}"


def _compared(old: Entries, new: Entries) -> dict[str, Any]:
    changed = (name for name in new if name in old and old[name] != new[name])
    alike = grouped(changed, lambda name: tuple(_differences(old[name], new[name])))
    return {
        "added": fold(new.keys() - old.keys()),
        "removed": fold(old.keys() - new.keys()),
        "changed": [{"names": fold(names), "differences": list(each)} for each, names in alike.items()],
    }
