"""Who is in the directory's groups, also through other groups."""

from __future__ import annotations

import functools
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from ..host import HostError
from ..records import read_record
from .ldap import SETTINGS, Entry, any_of, escaped, search

# A filter is one word of a command line, which Linux limits to 128 KiB.
DNS_A_QUERY = 400
LARGE_GROUP = 1000
# Any other name could not be written to sacctmgr, or as a home's folder.
USER_NAME = re.compile(r"\w[\w.@-]{0,63}", re.ASCII)
DISABLED = 2
# Active Directory counts tenths of microseconds since 1601.
TICKS, YEARS_BEFORE_1970 = 10**7, 11_644_473_600
LDAP_GROUPS = "(|(objectClass=posixGroup)(objectClass=groupOfNames)(objectClass=groupOfUniqueNames))"


@dataclass(frozen=True)
class Answer:
    # By name in lower case, each wanted group that exists: its members who may use the cluster.
    members: dict[str, set[str]]
    # Everyone who may use the cluster. With LDAP that is every user.
    admitted: set[str]
    # By group: the user who manages it.
    managers: dict[str, str] = field(default_factory=dict)


@functools.lru_cache(maxsize=1)
def query(names: tuple[str, ...], patterns: tuple[str, ...]) -> Answer:
    """Raises HostError if the directory fails, or names nobody."""
    if not (settings := read_record(SETTINGS)):
        raise HostError("this host is not set up to query the directory yet")
    read = _from_active_directory if settings["domain"] else _from_ldap
    answer = read(settings, {name.lower() for name in names}, patterns)
    if not answer.admitted:
        raise HostError("the directory names no user who may use the cluster")
    return answer


def _first(entry: Entry, attribute: str) -> str:
    return entry.get(attribute, [""])[0]


def _is_wanted(name: str, names: set[str], patterns: Iterable[str]) -> bool:
    return name in names or any(fnmatchcase(name, pattern) for pattern in patterns)


def _closure(start: Iterable[str], edges: Mapping[str, Iterable[str]]) -> set[str]:
    found, waiting = set[str](), list(start)
    while waiting:
        if (each := waiting.pop()) not in found:
            found.add(each)
            waiting += edges.get(each, ())
    return found


def _chunks(items: Iterable[str]) -> Iterator[list[str]]:
    ordered = sorted(items)
    return (ordered[start : start + DNS_A_QUERY] for start in range(0, len(ordered), DNS_A_QUERY))


def _from_active_directory(settings: dict[str, Any], names: set[str], patterns: tuple[str, ...]) -> Answer:
    allowed = {name.lower() for name in settings["allow"]}
    groups = _ad_groups(settings, [*map(escaped, sorted(names | allowed)), *patterns])
    name_of = {dn: _first(entry, "samaccountname").lower() for dn, entry in groups.items()}
    parents = {
        dn: {*map(str.lower, entry.get("memberof", ()))} & groups.keys() for dn, entry in groups.items()
    }
    above = {dn: {name_of[each] for each in _closure([dn], parents)} for dn in groups}
    by_id = {_first(entry, "objectsid"): dn for dn, entry in groups.items()}
    users = _ad_users(settings, allowed, {dn: groups[dn] for dn in groups if above[dn] & allowed})
    members = {name: set[str]() for name in name_of.values() if _is_wanted(name, names, patterns)}
    logins = {}
    for dn, entry in users.items():
        if USER_NAME.fullmatch(login := _first(entry, "samaccountname").lower()) and _is_active(entry):
            logins[dn] = login
            own = {*map(str.lower, entry.get("memberof", ())), by_id.get(_first(entry, "primarygroupid"), "")}
            for name in {name for each in own & above.keys() for name in above[each]} & members.keys():
                members[name].add(login)
    managers = {name_of[dn]: logins.get(_first(entry, "managedby").lower()) for dn, entry in groups.items()}
    return Answer(members, {*logins.values()}, {name: user for name, user in managers.items() if user})


def _ad_groups(settings: dict[str, Any], names: list[str]) -> dict[str, Entry]:
    """Those groups, and the groups within them."""

    def matching(attribute: str, values: Iterable[str]) -> dict[str, Entry]:
        filters = (f"(&(objectClass=group)(|{any_of(attribute, chunk)}))" for chunk in _chunks(values))
        attributes = ("sAMAccountName", "objectSid", "managedBy", "memberOf", "member")
        return {dn: entry for each in filters for dn, entry in search(settings, each, *attributes).items()}

    found, level = dict[str, Entry](), matching("sAMAccountName", names)
    while level:
        found |= level
        level = {
            dn: entry for dn, entry in matching("memberOf", map(escaped, level)).items() if dn not in found
        }
    return found


def _ad_users(settings: dict[str, Any], names: set[str], groups: dict[str, Entry]) -> dict[str, Entry]:
    """Samba has no index of memberOf, so that is only for a large group, whose own list comes in pieces."""
    large = {dn for dn, entry in groups.items() if _is_large(entry)}
    listed = {each.lower() for dn in groups.keys() - large for each in groups[dn].get("member", ())}
    wanted = {
        "sAMAccountName": names,
        "primaryGroupID": {_first(entry, "objectsid") for entry in groups.values()},
        "distinguishedName": listed - groups.keys(),
        "memberOf": large,
    }
    attributes = ("sAMAccountName", "memberOf", "primaryGroupID", "userAccountControl", "accountExpires")
    terms = (any_of(key, chunk) for key, values in wanted.items() for chunk in _chunks(map(escaped, values)))
    found = (search(settings, f"(&(objectClass=user)(|{each}))", *attributes) for each in terms)
    return {dn: entry for each in found for dn, entry in each.items()}


def _is_large(group: Entry) -> bool:
    return len(group.get("member", ())) > LARGE_GROUP or any(key.startswith("member;range=") for key in group)


def _is_active(entry: Entry) -> bool:
    end = int(_first(entry, "accountexpires") or 0)
    has_expired = 0 < end < (time.time() + YEARS_BEFORE_1970) * TICKS
    return not (has_expired or int(_first(entry, "useraccountcontrol") or 0) & DISABLED)


def _from_ldap(settings: dict[str, Any], names: set[str], patterns: tuple[str, ...]) -> Answer:
    """Takes members by name, as in RFC 2307, by DN, and by primary group."""
    groups = search(settings, LDAP_GROUPS, "cn", "gidNumber", "memberUid", "member", "uniqueMember", "owner")
    users = search(settings, "(objectClass=posixAccount)", "uid", "gidNumber")
    logins = {dn: login for dn, entry in users.items() if USER_NAME.fullmatch(login := _first(entry, "uid"))}
    admitted, by_gid = {*logins.values()}, dict[str, set[str]]()
    for dn, login in logins.items():
        by_gid.setdefault(_first(users[dn], "gidnumber"), set()).add(login)
    inside = {
        dn: [*map(str.lower, e.get("member", []) + e.get("uniquemember", []))] for dn, e in groups.items()
    }
    members, managers = dict[str, set[str]](), {}
    for dn, entry in groups.items():
        if not _is_wanted(name := _first(entry, "cn").lower(), names, patterns):
            continue
        within = _closure([dn], inside)
        found = members.setdefault(name, set())
        found |= {logins[each] for each in within & logins.keys()}
        for group in map(groups.__getitem__, within & groups.keys()):
            found |= admitted.intersection(group.get("memberuid", ()))
            found |= by_gid.get(_first(group, "gidnumber") or "none", set())
        if owner := logins.get(_first(entry, "owner").lower()):
            managers[name] = owner
    return Answer(members, admitted, managers)
