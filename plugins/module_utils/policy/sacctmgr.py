"""Batches changes into few sacctmgr commands, as each command takes longer the more users there are."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass

from ..slurm.commands import Slurm
from .difference import Change
from .stored import DEFAULTS

# What sacctmgr takes as no value, where that is not -1.
CLEARED = {**DEFAULTS, "preempt": "", "qoslevel": "", "flags": ""}
ENTITIES = {"member": "user", "licence": "resource"}
NAMES_AT_ONCE = 200
LONGEST_SECONDS = 3600


@dataclass(frozen=True)
class Batch:
    verb: str
    kind: str
    # The account, for members and coordinators.
    account: str
    names: list[str]
    fields: tuple[tuple[str, str | None], ...]

    @property
    def is_loaded(self) -> bool:
        return self.verb == "add" and self.kind in ("account", "member")

    def sentence(self) -> str:
        noun = {"qos": "QOS", "member": "user"}.get(self.kind, self.kind)
        where = f" of {self.account}" if self.account else ""
        settings = [f"no {key}" if value is None else f"{key}={value}" for key, value in self.fields]
        verb = "change" if self.verb == "set" else self.verb
        return f"{verb} {noun} {','.join(self.names)}{where}{': ' * bool(settings)}{', '.join(settings)}"

    def commands(self, cluster: str) -> Iterator[str]:
        names, fields, entity = ",".join(self.names), dict(self.fields), ENTITIES.get(self.kind, self.kind)
        which = f"name={names}" + (f" account={self.account}" if self.account else "")
        here = f" cluster={cluster}" if self.kind in ("account", "member", "user") else ""
        if self.kind == "licence":
            which = "name={} server={}".format(*names.split("@"))
        if self.kind == "coordinator":
            yield f"{self.verb} coordinator {which}"
        elif self.verb == "remove":
            yield f"remove {entity} where {which}{here}"
        elif (self.verb, self.kind) == ("add", "licence"):
            offered = f"type=license servertype=flexlm cluster={cluster} allowed=100"
            yield f"add resource {which} {offered} {_words(fields)}"
        else:
            # These belong to the account or the user itself, or are a move.
            for key in fields.keys() & {"description", "parent", "adminlevel"}:
                value = fields.pop(key) or (names if key == "description" else None)
                yield f"modify {entity} where {which}{here * (key == 'parent')} set {_words({key: value})}"
            # One command cannot both add flags and take them away.
            dropped = [key for key, each in fields.items() if key.startswith("flag") and each is None]
            for keys in filter(None, (dropped, [key for key in fields if key not in dropped])):
                yield f"modify {entity} where {which}{here} set {_words({key: fields[key] for key in keys})}"

    def lines(self) -> Iterator[str]:
        """For `sacctmgr load`."""
        fields = dict(self.fields)
        yield f"Parent - '{fields.pop('parent', self.account)}'"
        options = "".join(f":{name}='{value}'" for name, value in _values(fields).items()).replace("#", "\\#")
        yield from (f"{'User' if self.account else 'Account'} - '{name}'{options}" for name in self.names)


def batches(changes: list[Change]) -> list[Batch]:
    """Merges consecutive changes that differ only in the name."""
    found: list[Batch] = []
    for change in changes:
        account, _, name = change.name.rpartition("/")
        batch = Batch(change.verb, change.kind, account, [name], change.fields)
        is_single = change.kind == "licence" or "description" in dict(change.fields)
        is_single |= (change.verb, change.kind) == ("remove", "account")
        is_like = found and vars(found[-1]) | {"names": [name]} == vars(batch)
        if is_like and not is_single and len(found[-1].names) < NAMES_AT_ONCE:
            found[-1].names.append(name)
        else:
            found.append(batch)
    return found


def additions(all_batches: list[Batch], cluster: str) -> str:
    """The file that `script` loads."""
    lines = [line for batch in all_batches if batch.is_loaded for line in batch.lines()]
    return "\n".join([f"Cluster - '{cluster}'", *lines, ""])


def script(all_batches: list[Batch], cluster: str, file: str) -> str:
    # Every new QOS comes first, as a QOS can preempt only one that exists.
    first = [
        f"add qos {','.join(each.names)}" for each in all_batches if (each.verb, each.kind) == ("add", "qos")
    ]
    first += [f"load file={file}"] * any(each.is_loaded for each in all_batches)
    rest = [command for each in all_batches if not each.is_loaded for command in each.commands(cluster)]
    return "".join(f"{command}\n" for command in (*first, *rest))


def carry_out(slurm: Slurm, changes: list[Change], cluster: str) -> list[str]:
    """Returns sacctmgr's error messages. The next comparison shows whether they matter."""
    if not (all_batches := batches(changes)):
        return []
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        print(additions(all_batches, cluster), file=file, flush=True)
        commands = script(all_batches, cluster, file.name)
        result = slurm.attempt("sacctmgr", "--immediate", "--quiet", feed=commands, timeout=LONGEST_SECONDS)
    # Its log goes there too, with lines like "Done adding cluster".
    return [
        line.strip() for line in result.stderr.splitlines() if not re.match("sacctmgr: (?!error|fatal)", line)
    ]


def _values(fields: dict[str, str | None]) -> dict[str, str]:
    values: dict[str, list[str]] = {}
    for key, stated in fields.items():
        name, _, resource = key.partition(" ")
        value = CLEARED.get(name, "-1") if stated is None else stated
        if name in ("flag", "flags"):
            name, value, resource = "flags-" if stated is None else "flags+", resource or "denyonlimit", ""
        values.setdefault(name, []).append(f"{resource}={value}" if resource else value)
    return {name: ",".join(each) for name, each in values.items()}


def _words(fields: dict[str, str | None]) -> str:
    pairs = _values(fields).items()
    return " ".join(
        f'{name}="{value}"' if name == "description" else f"{name}={value}" for name, value in pairs
    )
