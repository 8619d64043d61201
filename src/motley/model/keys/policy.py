"""Accounting, and who may run what and when."""

import re
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator

from motley.model import values as v
from motley.model.errors import BadValue, quoted
from motley.model.hostlist import Hostlist
from motley.model.keys.scheduling import Amount, Backfill, Licence, Preemption, PreemptMode, Priority
from motley.model.keys.section import Section

RepeatName = Literal["daily", "weekly", "weekdays", "weekends"]
LevelName = Literal["operator", "admin"]
DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
# The key of `gpus` that counts all types together.
ANY_GPU = "any"
NORMAL_QOS = "normal"


class Start(NamedTuple):
    # 0 is Monday.
    day: int | None
    clock: str


def _start(text: str) -> Start:
    match = re.fullmatch(r"(?:([a-z]{3,9}),? +)?([01]?[0-9]|2[0-3]):([0-5][0-9])(?::00)?", text.lower())
    days = [number for number, day in enumerate(DAYS) if match and match[1] and day.startswith(match[1])]
    if not match or (match[1] and not days):
        raise BadValue(f"{quoted(text)} is not a start", "write it like 09:00 or monday 18:30")
    return Start(days[0] if days else None, f"{match[2]:0>2}:{match[3]}")


def _short_for(key: str) -> BeforeValidator:
    """A single value stands for a mapping of this key."""
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


def _as_mapping(value: Any) -> Any:
    words = v.split_words(value)
    return {v.line_of(word): None for word in words} if isinstance(words, list) else value


Label = Annotated[
    str,
    v.matching(r"[a-z0-9][a-z0-9_.-]{0,62}", "a name that Slurm keeps", "use up to 63 of a-z, 0-9 and . _ -"),
    v.SCALAR,
]
UserName = Annotated[
    str, v.matching(r"\w[\w.@-]{0,63}", "a user's name", "use up to 64 letters, digits and . _ - @"), v.SCALAR
]
SqlName = Annotated[
    str, v.matching(r"\w{1,32}", "a plain name", "use up to 32 letters, digits and _"), v.STRING
]


class Resources(Section):
    cpus: Amount | None = None
    """Slurm's CPUs."""
    memory: v.Size | None = None
    """Like 512G."""
    nodes: Amount | None = None
    """Nodes."""
    gpus: Annotated[dict[v.Name, Amount], _short_for(ANY_GPU), v.schema("integer", "object")] = {}
    """A number, or numbers by type, like {a100: 2, any: 4}."""
    licences: dict[Label, Amount] = {}
    """By name."""


class Usage(Resources):
    """Also takes every key of `per_job`."""

    jobs: Amount | None = None
    """Running jobs."""
    submitted: Amount | None = None
    """Running and waiting jobs."""


class Limited(Section):
    max_time: v.Duration | None = None
    """The longest time limit of a job."""
    per_job: Resources = Resources()
    """The most that one job may ask for."""
    total: Usage = Usage()
    """The most that all its jobs may hold together."""


class Qos(Limited):
    priority: Amount | None = None
    """Counts by `policy.priority.qos`."""
    preempts: v.Words[Label] = ()
    """The QOS whose jobs give way to its own."""
    when_preempted: PreemptMode | None = None
    """requeue, suspend or cancel. Default: `policy.preemption.mode`."""
    grace_time: v.Duration | None = None
    """How long its jobs go on once preempted. Default: `policy.preemption.grace_time`."""
    per_user: Usage = Usage()
    """The most for each user."""
    per_account: Usage = Usage()
    """The most for each account."""


class Member(Limited):
    shares: Amount | None = None
    """Its part of the fair share, against its siblings'. Default: 1."""
    qos: v.Words[Label] = ()
    """What its jobs may ask for. Default: what the account above has, and at the top normal."""
    default_qos: Label | None = None
    """Default: the one above if it is in `qos`, or else the first of those."""


class Account(Member):
    """Also takes every key of one of its users."""

    parent: Label | None = None
    """The account above it."""
    description: Annotated[
        str,
        v.matching(
            r"""[^"'`\\|]{1,200}""", "a description", "use up to 200 characters, without quotes, \\ or |"
        ),
        v.SCALAR,
    ] = ""
    """Slurm keeps it in lower case."""
    users: Annotated[dict[UserName, Member], BeforeValidator(_as_mapping), v.also("array", "string")] = {}
    """A list of names, or each name with its own shares and limits."""
    coordinators: v.Words[UserName] = ()
    """Users who may manage it, and those below it, with sacctmgr."""


class SlurmUser(Section):
    default_account: Label | None = None
    """Default: the first that has the user, unless they have chosen another."""
    level: Annotated[LevelName, v.OneOf(LevelName)] | None = None
    """Slurm's rights of an operator or an admin."""


class Reservation(Section):
    hosts: v.Hosts = Hostlist()
    """Compute nodes, or groups of them."""
    users: v.Words[UserName] = ()
    """Who may use it."""
    accounts: v.Words[Label] = ()
    """In place of `users`: these accounts, and those below them."""
    start: Annotated[Start, v.parsed(_start), v.STRING] | None = None
    """Like 09:00 or monday 09:00, by the controller's clock. Default: it always holds."""
    duration: v.Duration | None = None
    """With `start`."""
    repeat: Annotated[RepeatName, v.OneOf(RepeatName)] | None = None
    """daily, weekly, weekdays or weekends. Default: weekly if `start` names a day, or else daily."""


class Policy(Section):
    accounts: dict[Label, Account] = {}
    """By name. With any, only their users may run jobs."""
    users: dict[UserName, SlurmUser] = {}
    """What holds for a user in all accounts."""
    qos: dict[Label, Qos] = {}
    """By name. Slurm always has normal."""
    priority: Priority | None = None
    """Weights. Default: those below where there are accounts, and else Slurm's own."""
    preemption: Preemption | None = None
    """Default: no job is preempted."""
    backfill: Backfill = Backfill()
    """Short jobs start early where they delay no other."""
    licences: dict[Label, Annotated[Licence, _short_for("count"), v.also("integer")]] = {}
    """By name: a count, or these keys."""
    reservations: dict[Label, Reservation] = {}
    """Standing reservations, by name."""
    prune: bool = False
    """True: also removes the accounts, users, QOS, limits and reservations that were made by hand."""

    @cached_property
    def members(self) -> frozenset[str]:
        return frozenset(user for account in self.accounts.values() for user in account.users)

    def ancestors(self, name: str) -> list[str]:
        """The nearest first. An account in a circle is among its own."""
        found: dict[str, None] = {}
        while (parent := self.accounts[name].parent) in self.accounts and parent not in found:
            found[name := str(parent)] = None
        return list(found)


class SqlServer(Section):
    host: v.Server
    """A MariaDB or MySQL server."""
    port: v.Port = 3306
    """Its port."""
    user: SqlName = "slurm"
    """Its password is the secret database_password."""


class Accounting(Section):
    managed: bool = True
    """False: slurmdbd and its database, on the host with the role database, are left to the site."""
    server: SqlServer | None = None
    """The site's own. Default: MariaDB, beside slurmdbd."""
    database: SqlName = "slurm_acct_db"
    """Its name. On the site's own server it must exist."""
    slurmdbd: v.SlurmSettings = {}
    """Keys for slurmdbd.conf."""
