"""Whom Slurm lets use which partition and reservation, by the rules that it has now.

`srun --test-only` cannot say: it accepts jobs that these rules would then keep waiting for ever.
"""

import re
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from motley.grouping import by_key
from motley.model.hostlist import Hostlist
from motley.model.keys.policy import NORMAL_QOS
from motley.model.slurm_values import listed
from motley.model.units import SlurmVersion, parse_duration
from motley.slurm.client import Slurm

# From this release on, AllowAccounts and DenyAccounts include sub-accounts.
NESTED_ACCOUNTS = SlurmVersion(23, 2)
MOST_NAMES = 4
Fields = Mapping[str, str]


@dataclass(frozen=True)
class Submitter:
    """A user, and what a job of theirs must name. What is empty is left to Slurm's default."""

    user: str
    account: str = ""
    qos: str = ""
    reservation: str = ""

    @property
    def options(self) -> list[str]:
        named = {"account": self.account, "qos": self.qos, "reservation": self.reservation}
        return [f"--{key}={value}" for key, value in named.items() if value]


@dataclass(frozen=True)
class Refusal:
    # Like `partition gpu has AllowGroups=ml`.
    rule: str
    # Empty if it keeps everybody out.
    user: str = ""


@dataclass(frozen=True)
class _Association:
    account: str
    # Empty for all.
    partition: str
    qos: list[str]
    default_qos: str


class Admission:
    """Reads each part once, when it is first needed. Raises RemoteError if the controller does not answer."""

    def __init__(self, controller: Slurm, submit_host: str) -> None:
        self._slurm, self._submit_host = controller, submit_host
        self._groups: dict[str, set[str]] = {}

    def reservation_of(self, node: str, seconds: float = 0) -> str:
        """The one that holds the node now, or else will within so many seconds."""
        now = self._now()
        holding = (
            (int(each["StartTime"]), name)
            for name, each in self._reservations.items()
            if node in self._reserved[name] and int(each["StartTime"]) - seconds <= now < int(each["EndTime"])
        )
        return min(holding, default=(0, ""))[1]

    def seconds_left(self, reservation: str) -> float:
        return int(self._reservations[reservation]["EndTime"]) - self._now()

    def node_counts(self, partition: str) -> range:
        """Those that a job may have there."""
        fields = self._partitions.get(partition, {})
        least, most = (fields.get(key, "") for key in ("MinNodes", "MaxNodes"))
        return range(int(least) if least.isdecimal() else 0, int(most) + 1 if most.isdecimal() else 2**32)

    def preempts(self, qos: str) -> bool:
        return qos in self._preempting

    def ways(
        self, wanted: Submitter, partition: str, nodes: int = 0, seconds: float = 0
    ) -> Iterator[Submitter | Refusal]:
        """For each of the user's accounts and QOS that `wanted` leaves open, the defaults first."""
        if rule := self._closed(partition, wanted.reservation, nodes, seconds):
            yield Refusal(rule)
            return
        if (associations := self._associations_in(wanted, partition)) is None:
            rule = self._user_rule(wanted, partition, None)
            yield Refusal(rule, wanted.user) if rule else wanted
            return
        if not associations:
            yield Refusal(f"partition {partition} needs an association in accounting", wanted.user)
        usual = self._default_accounts.get(wanted.user)
        for each in sorted(associations, key=lambda each: each.account != usual):
            ranked = sorted(each.qos, key=lambda qos: (qos != each.default_qos, self.preempts(qos)))
            for qos in [wanted.qos] if wanted.qos else ranked:
                account = wanted.account or ("" if each.account == usual else each.account)
                named = wanted.qos or ("" if qos == each.default_qos else qos)
                way = Submitter(wanted.user, account, named, wanted.reservation)
                rule = self._account_rule(partition, each.account, qos)
                rule = rule or self._user_rule(way, partition, each.account)
                yield Refusal(rule, wanted.user) if rule else way

    def may_submit(self, user: str) -> bool:
        """Anywhere at all."""
        policy = self._slurm.site.description.policy
        members = policy.members if self._rows is None else self._associations
        return (user in members or not policy.has_accounts) and bool(self._groups_of(user))

    def _closed(self, partition: str, reservation: str, nodes: int, seconds: float) -> str:
        if not (fields := self._partitions.get(partition)):
            return f"Slurm has no partition {partition}"
        if (held := self._reservations.get(reservation)) and seconds and int(held["StartTime"]) > self._now():
            return f"reservation {reservation} is about to start"
        counts, hosts = self.node_counts(partition), fields.get("AllocNodes", "ALL")
        is_broken = {
            "State": fields["State"] != "UP",
            "RootOnly": fields.get("RootOnly") == "YES",
            "ReqResv": fields.get("ReqResv") == "YES" and not reservation,
            "AllocNodes": hosts != "ALL" and self._submit_host not in Hostlist.parse(hosts),
            "MinNodes": 0 < nodes < counts.start,
            "MaxNodes": nodes >= counts.stop,
            "MaxTime": seconds and seconds > parse_duration(fields["MaxTime"]),
        }
        return next((_rule("partition", partition, fields, key) for key, it in is_broken.items() if it), "")

    def _associations_in(self, wanted: Submitter, partition: str) -> list[_Association] | None:
        """None where accounting does not know the user or the account, and so Slurm must judge the job."""
        own = self._associations.get(wanted.user, [])
        if not (named := [each for each in own if wanted.account.lower() in ("", each.account)]):
            return None
        return [each for each in named if each.partition in ("", partition)]

    def _account_rule(self, partition: str, account: str, qos: str) -> str:
        fields = self._partitions[partition]
        is_nested = self._slurm.site.slurm_version >= NESTED_ACCOUNTS
        accounts = self._with_parents(account) if is_nested else {account}
        for kind, own in (("Accounts", accounts), ("Qos", {qos.lower()})):
            allowed, denied = ({*map(str.lower, _names(fields, key + kind))} for key in ("Allow", "Deny"))
            # With a list of the allowed, Slurm does not read the other.
            if not own & allowed if allowed else own & denied:
                return _rule("partition", partition, fields, f"{'Allow' if allowed else 'Deny'}{kind}")
        return ""

    def _user_rule(self, way: Submitter, partition: str, account: str | None) -> str:
        fields = self._partitions[partition]
        if (groups := _names(fields, "AllowGroups")) and self._groups_of(way.user).isdisjoint(groups):
            return _rule("partition", partition, fields, "AllowGroups")
        held = self._reservations.get(way.reservation, {})
        own = {"Users": {way.user}, "Accounts": self._with_parents(account) if account else set()}
        for key in ("Users", "Accounts", "Groups"):
            if words := _names(held, key):
                names = own[key] if key in own else self._groups_of(way.user)
                is_listed = not names.isdisjoint(word.removeprefix("-") for word in words)
                # A list is of those who may, or, with a minus before each, of those who may not.
                if is_listed == words[0].startswith("-"):
                    return _rule("reservation", way.reservation, held, key)
        return ""

    def _with_parents(self, account: str) -> set[str]:
        found: set[str] = set()
        while account and account not in found:
            found.add(account)
            account = self._parents.get(account, "")
        return found

    def _groups_of(self, user: str) -> set[str]:
        """As the controller sees them. Empty for a user whom it does not know."""
        if user not in self._groups:
            listing = self._slurm.attempt("id", "--groups", "--name", "--zero", "--", user).stdout
            self._groups[user] = {*filter(None, listing.split("\0"))}
        return self._groups[user]

    def _now(self) -> float:
        return time.monotonic() + self._clock

    @cached_property
    def _clock(self) -> float:
        """Reservations go by the controller's."""
        return float(self._slurm.run("date", "+%s.%N")) - time.monotonic()

    def _shown(self, entity: str) -> dict[str, Fields]:
        words = ("env", "SLURM_TIME_FORMAT=%s", "scontrol", "--all", "--oneliner", "show", entity)
        # A value may hold spaces, as a directory's group names do.
        pairs = (re.findall(r"(\w+)=(.*?) *(?= \w+=|$)", row) for row in self._slurm.run(*words).splitlines())
        # Reversed, so that a reservation's comment cannot stand in for a field before it.
        return {each[0][1]: dict(reversed(each)) for each in pairs if each}

    @cached_property
    def _partitions(self) -> dict[str, Fields]:
        return self._shown("partition")

    @cached_property
    def _reservations(self) -> dict[str, Fields]:
        return self._shown("reservation")

    @cached_property
    def _reserved(self) -> dict[str, set[str]]:
        """One of some cores leaves its nodes open to others."""
        return {
            name: set() if "CoreIDs" in each else {*Hostlist.parse(",".join(_names(each, "Nodes")))}
            for name, each in self._reservations.items()
        }

    def _listed(self, *words: str) -> list[list[str]] | None:
        """None without accounting, and while slurmdbd is down: jobs then run all the same."""
        result = self._slurm.attempt("sacctmgr", "--noheader", "--parsable2", "show", *words)
        return None if result.rc else [line.split("|") for line in result.stdout.splitlines()]

    @cached_property
    def _rows(self) -> list[list[str]] | None:
        columns = "format=User,Account,ParentName,Partition,QOS,DefaultQOS"
        return self._listed("association", f"cluster={self._slurm.site.name.lower()}", columns)

    @cached_property
    def _associations(self) -> dict[str, list[_Association]]:
        return by_key(
            (user, _Association(account, partition, qos, usual or (NORMAL_QOS if qos[1:] else qos[0])))
            for user, account, _, partition, names, usual in self._rows or ()
            if user and (qos := listed(names) or [NORMAL_QOS])
        )

    @cached_property
    def _parents(self) -> dict[str, str]:
        return {account: parent for user, account, parent, *_ in self._rows or () if not user}

    @cached_property
    def _default_accounts(self) -> dict[str, str]:
        rows = self._listed("user", "format=User,DefaultAccount") or ()
        return {row[0]: row[1] for row in rows}

    @cached_property
    def _preempting(self) -> set[str]:
        return {name for name, others in self._listed("qos", "format=Name,Preempt") or () if others}


def _names(fields: Fields, key: str) -> list[str]:
    """Empty where the key holds nobody back."""
    value = fields.get(key, "")
    return [] if value.upper() in ("ALL", "(NULL)") else listed(value)


def _rule(kind: str, name: str, fields: Fields, key: str) -> str:
    return f"{kind} {name} has {key}={fields[key]}"


def in_words(refusals: Iterable[Refusal]) -> str:
    """Each rule once, with the users whom it keeps out."""
    sentences = []
    for rule, users in by_key((each.rule, each.user) for each in dict.fromkeys(refusals)).items():
        more = f" and {len(users) - MOST_NAMES} more" if users[MOST_NAMES:] else ""
        sentences.append(
            f"{rule}, which keeps out {', '.join(users[:MOST_NAMES])}{more}" if users[0] else rule
        )
    return "; ".join(sentences)


def why_it_waited(slurm: Slurm, comment: str) -> str:
    """Slurm's reason, for the job with this comment that was given up. srun says only that nodes are busy."""
    listing = slurm.attempt("squeue", "--me", "--all", "--noheader", "--states=all", "--format=%k|%r").stdout
    reasons = re.findall(rf"(?m)^{re.escape(comment)}\|(?!None$)(.*)", listing)
    return str(next(iter(reasons), ""))
