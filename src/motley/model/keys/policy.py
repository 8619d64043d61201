"""Accounting, and who may run what and when."""

import datetime
import re
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field

from motley.model import values as v
from motley.model.errors import BadValue, quoted
from motley.model.hostlist import Hostlist
from motley.model.keys.scheduling import Amount, Backfill, Licence, Preemption, PreemptMode, Priority
from motley.model.keys.section import Section
from motley.model.keys.users import GROUP_NAME

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
# The key of `gpus` that counts all types together.
ANY_GPU = "any"
NORMAL_QOS = "normal"
LABEL = r"[a-z0-9][a-z0-9_.-]{0,62}"


class Start(NamedTuple):
    # 0 is Monday.
    day: int | None
    clock: str
    # Of a reservation that happens once.
    date: datetime.date | None = None


def parse_start(text: str) -> Start:
    if dated := re.fullmatch(r"(20[0-9]{2}-[0-9]{2}-[0-9]{2})(?:(?: +|T)([0-9:]+))?", text):
        with suppress(ValueError):
            day = datetime.date.fromisoformat(dated[1])
            return Start(day.weekday(), parse_start(dated[2] or "0:00").clock, day)
    match = re.fullmatch(r"(?:([a-z]{3,9}),? +)?([01]?[0-9]|2[0-3]):([0-5][0-9])(?::00)?", text.lower())
    days = [number for number, day in enumerate(DAYS) if match and match[1] and day.startswith(match[1])]
    if not match or (match[1] and not days):
        raise BadValue(
            f"{quoted(text)} is not a start", "write it like 09:00, monday 18:30 or 2027-01-12 08:00"
        )
    return Start(days[0] if days else None, f"{match[2]:0>2}:{match[3]}")


def _short_for(key: str) -> BeforeValidator:
    """A single value stands for a mapping of this key."""
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


def _as_mapping(value: Any) -> Any:
    words = v.split_words(value)
    return {v.line_of(word): None for word in words} if isinstance(words, list) else value


Label = Annotated[
    str,
    v.matching(LABEL, "a name that Slurm keeps", "use up to 63 of a-z, 0-9 and . _ -"),
    v.SCALAR,
]
UserName = Annotated[
    str,
    v.matching(r"\w[\w.@-]{0,63}", "a user's name", "name a user, and no group, in up to 64 letters"),
    v.SCALAR,
]
MemberName = Annotated[
    str,
    v.matching(
        rf"\w[\w.@-]{{0,63}}|@{GROUP_NAME}", "a user's name", 'write alice, or "@group" for its members'
    ),
    v.SCALAR,
]
Pattern = Annotated[
    str,
    v.matching(r"[a-z0-9*][a-z0-9_.*-]{0,62}", "a pattern of groups", "use a-z, 0-9 and . _ - *, like hpc-*"),
]
Hours = Annotated[v.Number, Field(le=10**10)]
Period = Literal["month", "quarter", "year"]
SqlName = Annotated[str, v.matching(r"\w{1,32}", "a plain name", "use up to 32 letters, digits and _")]


DESCRIPTION = v.matching(
    r"""[^"'`\\|]{1,200}""", "a description", "use up to 200 characters, without quotes, \\ or |"
)


class Resources(Section):
    cpus: Amount | None = None
    """A number of CPUs, as Slurm counts them."""
    memory: v.Size | None = None
    """An amount of memory, like 512G."""
    nodes: Amount | None = None
    """A number of nodes."""
    gpus: Annotated[dict[v.Name, Amount], _short_for(ANY_GPU), v.schema("integer", "object")] = {}
    """A number of GPUs, or numbers by type, like {a100: 2, any: 4}."""
    licences: dict[Label, Amount] = {}
    """Numbers of licences, by name."""


class Usage(Resources):
    """Also takes every key of `per_job`."""

    jobs: Amount | None = None
    """A number of running jobs."""
    submitted: Amount | None = None
    """A number of running and pending jobs."""


class Limited(Section):
    max_time: v.Duration | None = None
    """The longest time limit of a job."""
    per_job: Resources = Resources()
    """The most that one job may ask for."""
    total: Usage = Usage()
    """The most that all its jobs may use together."""
    slurm: v.SlurmSettings = {}
    """sacctmgr's own keys, like {UsageFactor: 0} or {MaxTRESPerNode: cpu=8}."""


class Qos(Limited):
    priority: Amount | None = None
    """The QOS's priority, which is weighted by `policy.priority.qos`."""
    preempts: v.Words[Label] = ()
    """The QOS whose jobs it can preempt."""
    when_preempted: PreemptMode | None = None
    """requeue, suspend or cancel. Default: `policy.preemption.mode`."""
    grace_time: v.Duration | None = None
    """How long its jobs run on once preempted. Default: `policy.preemption.grace_time`."""
    per_user: Usage = Usage()
    """The most that each user may use."""
    per_account: Usage = Usage()
    """The most that each account may use."""
    outlasts_partition: bool = False
    """True: its `max_time` applies in place of the partition's, even if it is longer."""


class Member(Limited):
    shares: Amount | None = None
    """Its fair-share weight, relative to its siblings'. Default: 1."""
    qos: v.Words[Label] = ()
    """The QOS that its jobs may use. Default: those of the account above, and at the top normal."""
    default_qos: Label | None = None
    """The QOS of a job that names none. Default: that of the account above if in `qos`, else the first."""


class Budget(Section):
    cpu_hours: Hours | None = None
    """The CPU hours that its jobs, with those of its sub-accounts, may be allocated in each period."""
    gpu_hours: Hours | None = None
    """The GPU hours, likewise."""
    per: v.Choice[Period]
    """month, quarter or year, of the calendar."""


class GroupAccount(Member):
    """Also takes every key of an account's user."""

    parent: Label | None = None
    """The parent account."""
    description: Annotated[str, DESCRIPTION, v.SCALAR] = ""
    """The account's description, which Slurm stores in lower case."""
    coordinators: v.Words[UserName] = ()
    """Users who may manage this account and its sub-accounts with sacctmgr."""
    budget: Budget | None = None
    """The hours that it may use in each period."""


class Account(GroupAccount):
    """Also takes every key of an entry of `from_groups`."""

    users: Annotated[dict[MemberName, Member], BeforeValidator(_as_mapping), v.also("array", "string")] = {}
    """A list of names, or each name with its own shares and limits. "@NAME" is each member of that group."""

    @property
    def named_users(self) -> dict[str, Member]:
        return {name: each for name, each in self.users.items() if not name.startswith("@")}

    @property
    def groups(self) -> dict[str, Member]:
        return {name[1:]: each for name, each in self.users.items() if name.startswith("@")}


class SlurmUser(Section):
    default_account: Label | None = None
    """The user's default account. Default: the first that lists them, unless they have chosen another."""
    level: v.Choice[Literal["operator", "admin"]] | None = None
    """Slurm's AdminLevel: operator or admin."""


class Reservation(Section):
    hosts: v.Hosts = Hostlist()
    """Compute nodes, or groups of them."""
    users: v.Words[UserName] = ()
    """The users who may use it."""
    accounts: v.Words[Label] = ()
    """In place of `users`: these accounts, and their sub-accounts."""
    start: Annotated[Start, v.parsed(parse_start)] | None = None
    """Like 09:00, monday 09:00 or, once, 2027-01-12 08:00, by the controller's clock. Default: always."""
    duration: v.Duration | None = None
    """With `start`: how long it lasts."""
    repeat: v.Choice[Literal["daily", "weekly", "weekdays", "weekends"]] | None = None
    """daily, weekly, weekdays or weekends. Default: weekly if `start` names a day, or else daily."""


class Policy(Section):
    accounts: dict[Label, Account] = {}
    """Slurm's accounts, by name. If there are any, only their users may run jobs."""
    from_groups: dict[Pattern, GroupAccount] = {}
    """By pattern, like hpc-p*: each group that fits becomes an account with these keys, and its members."""
    users: dict[UserName, SlurmUser] = {}
    """Settings of a user that apply in all accounts."""
    qos: dict[Label, Qos] = {}
    """QOS by name. The QOS normal always exists."""
    priority: Priority | None = None
    """The priority weights. Default: the defaults below if there are accounts, and else Slurm's own."""
    preemption: Preemption | None = None
    """Which jobs preempt which. Default: no job is preempted."""
    backfill: Backfill = Backfill()
    """Backfill, which starts short jobs early if they delay no other."""
    licences: dict[Label, Annotated[Licence, _short_for("count"), v.also("integer")]] = {}
    """Licences by name: each is a count, or has the keys below."""
    reservations: dict[Label, Reservation] = {}
    """Reservations, by name."""
    prune: bool = False
    """True: also removes the accounts, users, QOS, limits and reservations that were made by hand."""

    @cached_property
    def members(self) -> frozenset[str]:
        return frozenset(user for account in self.accounts.values() for user in account.named_users)

    @property
    def has_accounts(self) -> bool:
        return bool(self.accounts or self.from_groups)

    @property
    def follows_groups(self) -> bool:
        """Of the directory. Local groups are replaced by their members as the site is loaded."""
        return bool(self.from_groups) or any(account.groups for account in self.accounts.values())

    @property
    def budgets(self) -> dict[str, Budget]:
        """By account or pattern, the accounts first."""
        every = {
            **self.accounts,
            **{key: each for key, each in self.from_groups.items() if key not in self.accounts},
        }
        return {name: each.budget for name, each in every.items() if each.budget}

    def pattern_of(self, name: str) -> str | None:
        """The first of `from_groups` that a group of this name fits."""
        return next((pattern for pattern in self.from_groups if fnmatchcase(name, pattern)), None)

    def ancestors(self, name: str) -> list[str]:
        """The account's ancestors, nearest first. An account in a cycle is among its own."""
        found: dict[str, None] = {}
        while (parent := self.accounts[name].parent) in self.accounts and parent not in found:
            found[name := str(parent)] = None
        return list(found)

    def line_from(self, name: str | None) -> list[str]:
        """The account and its ancestors. Empty for one that is not declared."""
        return [name, *self.ancestors(name)] if name and name in self.accounts else []


class SqlServer(Section):
    host: v.Server
    """A MariaDB or MySQL server."""
    port: v.Port = 3306
    """The server's port."""
    user: SqlName = "slurm"
    """The database user. Its password is the secret database_password."""


class Accounting(Section):
    managed: bool = True
    """False: slurmdbd and its database, on the host with the role database, are left to the site."""
    server: SqlServer | None = None
    """A database server that the site runs itself. Default: MariaDB, on slurmdbd's host."""
    database: SqlName = "slurm_acct_db"
    """The database's name. On the site's own server it must exist already."""
    slurmdbd: v.SlurmSettings = {}
    """Keys for slurmdbd.conf."""
