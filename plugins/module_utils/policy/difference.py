"""What must change in slurmdbd."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from .stored import DEFAULTS, Entities, Fields, ancestors

# By kind and name: the fields that the site has stated. All else was made by hand.
Record = dict[str, dict[str, list[str]]]
# In the order in which they must be added.
KINDS = ("licence", "qos", "account", "member", "user", "coordinator")
SLURMS_OWN = {("qos", "normal"), ("member", "root/root"), ("user", "root")}
NOT_INHERITED = ("description", "fairshare")


@dataclass(frozen=True)
class Change:
    # add, set or remove
    verb: str
    kind: str
    name: str
    # None clears a field.
    fields: tuple[tuple[str, str | None], ...] = ()


def recorded(wanted: Entities, earlier: Record) -> Record:
    found = {kind: dict(entities) for kind, entities in earlier.items()}
    for kind, entities in wanted.items():
        own = found.setdefault(kind, {})
        own |= {name: sorted({*fields, *own.get(name, ())}) for name, fields in entities.items()}
    return found


def differences(wanted: Entities, live: Entities, record: Record, pruned: set[str]) -> list[Change]:
    """The changes, in an order that Slurm accepts. Of the `pruned` kinds, hand-made entries go too."""
    changes, removals = [], []
    for kind in KINDS:
        ours, present = record.get(kind, {}), live[kind]
        for name in {**wanted[kind], **present}:
            is_ours, is_builtin = kind in pruned or name in ours, (kind, name) in SLURMS_OWN
            if name not in present:
                changes.append(
                    Change("set" if kind == "user" else "add", kind, name, tuple(wanted[kind][name].items()))
                )
            elif name in wanted[kind] or (is_ours and (is_builtin or kind == "user")):
                clearable = present[name] if kind in pruned and name != "root" else ours.get(name, ())
                fields = _changed(wanted[kind].get(name, {}), present[name], set(clearable))
                changes.append(Change("set", kind, name, fields))
            elif is_ours:
                removals.append(Change("remove", kind, name))
    removals.sort(key=lambda each: (-KINDS.index(each.kind), -_depth(each, live)))
    changes = [each for each in changes if each.fields or each.verb == "add"]
    return [*changes, *_new_defaults(wanted, live, removals), *removals]


def _changed(wanted: Fields, present: Fields, clearable: set[str]) -> tuple[tuple[str, str | None], ...]:
    differing = [
        (key, value) for key, value in wanted.items() if present.get(key, DEFAULTS.get(key)) != value
    ]
    # A user always has a default account.
    dropped = sorted(clearable & present.keys() - wanted.keys() - {"defaultaccount"})
    return (*differing, *((key, None) for key in dropped))


def _depth(change: Change, live: Entities) -> int:
    return len([*ancestors(live["account"], change.name)]) if change.kind == "account" else 0


def _new_defaults(wanted: Entities, live: Entities, removals: list[Change]) -> Iterator[Change]:
    """Slurm refuses to remove a user from their default account while they have another."""
    leaving = {each.name for each in removals if each.kind == "member"}
    staying = [name.split("/") for name in {**wanted["member"], **live["member"]} if name not in leaving]
    first = {user: account for account, user in reversed(staying)}
    for user, fields in live["user"].items():
        is_stated = "defaultaccount" in wanted["user"].get(user, {})
        if f"{fields.get('defaultaccount')}/{user}" in leaving and user in first and not is_stated:
            yield Change("set", "user", user, (("defaultaccount", first[user]),))


def reaches_sub_accounts(changes: list[Change], live: Entities) -> bool:
    """slurmdbd passes a change to an account and its users on to slurmctld, but not to sub-accounts."""
    parents = {fields.get("parent") for fields in live.get("account", {}).values()}
    parents |= {dict(each.fields).get("parent") for each in changes}
    return any(
        key == "parent" or (each.name in parents and key not in NOT_INHERITED and not key.startswith("grp"))
        for each in changes
        if (each.verb, each.kind) == ("set", "account")
        for key, _ in each.fields
    )


def left_behind(changes: list[Change], live: Entities) -> Iterator[str]:
    """Removing an account also removes everything below it, so hand-made entries there block it."""
    removed = {(each.kind, each.name) for each in changes if each.verb == "remove"}
    moved = {each.name for each in changes if "parent" in dict(each.fields)}
    below = [("member", name, name.partition("/")[0]) for name in live["member"]]
    below += [
        ("account", name, fields["parent"]) for name, fields in live["account"].items() if name not in moved
    ]
    for kind, name, account in below:
        if ("account", account) in removed and (kind, name) not in removed:
            child = name.rpartition("/")[2]
            yield f"the account {account} holds {child}, made by hand; remove that, or set `policy.prune`"
