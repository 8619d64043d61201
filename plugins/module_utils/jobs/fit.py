"""Decides whether a queued job can ever start. A reason names the setting that blocks it."""

from __future__ import annotations

import grp
import operator
import pwd
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from ..policy.stored import Fields, ancestors
from ..users.accounts import find
from .offer import Node, Offer, Partition
from .queue import Job

Expand = Callable[[str], set[str]]
Demand = Callable[[str, Node], bool]
JOB_COUNTS = ("grpjobs", "maxjobs", "maxjobsperuser", "maxjobsperaccount")


def misfit(job: Job, offer: Offer, expand: Expand) -> str:
    """Why the job can never start. Empty if one of its partitions can run it."""
    reasons = []
    for name in filter(offer.partitions.get, job.partitions):
        partition, where = offer.partitions[name], f" of the partition {name}"
        found = (
            *_licence_misfits(job, offer),
            *(key + where for key in _partition_misfits(job, partition, offer)),
            *_policy_misfits(job, partition, offer),
            *_reservation_misfits(job, offer),
            *(what + where for what in _node_misfits(job, partition, offer, expand)),
            *(["the separate fabrics" + where] if _needs_two_islands(job, partition, offer, expand) else []),
        )
        if not found:
            return ""
        reasons.append(found[0])
    return " and ".join(dict.fromkeys(reasons))


def could_get(job: Job, node: str, offer: Offer, expand: Expand) -> bool:
    """Whether Slurm may give the job this node."""
    if required := expand(job.required):
        # A job gets further nodes only if those in its --nodelist may be too few.
        is_bound = len(required) >= min(job.most_nodes, max(job.least_nodes, job.cpus))
        if node in required or is_bound:
            return node in required
    return any(
        all(is_met(node, offer.nodes[node]) for is_met in _demands(job, partition, offer, expand).values())
        for partition in map(offer.partitions.get, job.partitions)
        if partition and node in partition.nodes
    )


def _licence_misfits(job: Job, offer: Offer) -> Iterator[str]:
    counts = offer.all_licences
    yield from (
        f"the count of the licence {name}" for name, n in job.licences.items() if counts.get(name, n) < n
    )


def _account(job: Job, offer: Offer) -> str:
    return job.account or offer.policy.get("user", {}).get(job.user, {}).get("defaultaccount", "")


def accounts_of(job: Job, offer: Offer) -> list[str]:
    """The job's account, and that account's ancestors."""
    own, known = _account(job, offer), offer.policy.get("account", {})
    return [own, *(ancestors(known, own) if own in known else ())]


def _partition_misfits(job: Job, partition: Partition, offer: Offer) -> Iterator[str]:
    lists = partition.lists
    for key, own in (("Accounts", accounts_of(job, offer)), ("Qos", [job.qos])):
        allowed, denied = ({*map(str.lower, lists[verb + key])} for verb in ("Allow", "Deny"))
        if any(own) and (allowed.isdisjoint(own) if allowed else denied.intersection(own)):
            yield ("Allow" if allowed else "Deny") + key
    groups = lists["AllowGroups"] if job.uid else ()
    bars = {
        "AllowGroups": groups and not any(_is_member(job.user, name) for name in groups),
        "max_time": job.minutes > partition.minutes and not _outlasts(job, offer),
        "MaxNodes": job.least_nodes > partition.most_nodes,
        "MinNodes": job.most_nodes < partition.least_nodes,
        "MaxMemPerNode": max(job.memory_per_node, job.memory_per_cpu * job.cpus_per_node)
        > partition.memory_per_node,
        "ReqResv": partition.needs_reservation and not job.reservation,
    }
    yield from filter(bars.get, bars)


def _outlasts(job: Job, offer: Offer) -> bool:
    return "flag partitiontimelimit" in offer.policy.get("qos", {}).get(job.qos, {})


def _is_member(user: str, name: str) -> bool:
    group, account = find(grp.getgrnam, name), find(pwd.getpwnam, user)
    return bool(group and (user in group.gr_mem or (account and account.pw_gid == group.gr_gid)))


def _policy_misfits(job: Job, partition: Partition, offer: Offer) -> Iterator[str]:
    if not (offer.policy and offer.enforced and job.uid):
        return
    policy, accounts = offer.policy, accounts_of(job, offer)
    own = policy["member"].get(f"{accounts[0]}/{job.user}")
    if own is None:
        has_any = not accounts[0] and any(name.endswith(f"/{job.user}") for name in policy["member"])
        yield from [] if has_any else [f"the lack of an account for {job.user}"]
        return
    levels = {f"{job.user} in {accounts[0]}": own}
    levels |= {f"the account {name}": policy["account"].get(name, {}) for name in accounts}
    allowed = _allowed_qos(levels.values())
    if "qos" in offer.enforced and job.qos and allowed and job.qos not in allowed:
        yield f"taking the QOS {job.qos} from {job.user}"
    if "limits" in offer.enforced:
        names = (partition.qos, job.qos)
        yield from _limit_misfits(
            job, {f"the QOS {each}": policy["qos"].get(each, {}) for each in names}, levels
        )


def _allowed_qos(nearest_first: Iterable[Fields]) -> set[str]:
    allowed = {"normal"}
    for level in reversed(list(nearest_first)):
        words = set(filter(None, level.get("qoslevel", "").split(",")))
        added, taken = ({word[1:] for word in words if word[0] == sign} for sign in "+-")
        allowed = ({word for word in words if word[0] not in "+-"} or allowed) - taken | added
    return allowed


def _limit_misfits(job: Job, of_qos: dict[str, Fields], levels: dict[str, Fields]) -> Iterator[str]:
    """The first QOS or association that sets a limit decides, but every account's Grp limit applies."""
    decided: set[str] = set()
    for owner, limits in (*of_qos.items(), *levels.items()):
        for key in limits.keys() - decided:
            if (amount := requested(job, key)) and amount > int(limits[key]):
                yield f"the limit {key}={limits[key]} of {owner}"
        decided |= {key for key in limits if owner in of_qos or not key.startswith("grp")}


def requested(job: Job, key: str) -> float:
    """How much the job counts against the limit in this field. 0 for a field that is no upper limit."""
    kind, _, resource = key.partition(" ")
    if not kind.startswith(("grp", "max")):
        return 0
    if not resource:
        return job.minutes if kind in ("maxwall", "grpwall") else kind in JOB_COUNTS
    count = job.tres.get(resource, 0) / (job.least_nodes if kind.endswith("pernode") else 1)
    return count * job.minutes if count and "mins" in kind else count


def _reservation_misfits(job: Job, offer: Offer) -> Iterator[str]:
    if found := offer.reservations.get(job.reservation):
        is_admitted = job.user in found.users or found.accounts.intersection(accounts_of(job, offer))
        if not is_admitted and (found.users or found.accounts):
            yield f"taking the reservation {job.reservation} from {job.user}"


def _demands(job: Job, partition: Partition, offer: Offer, expand: Expand) -> dict[str, Demand]:
    """The job's requirements for each of its nodes, by their names in messages."""
    own, excluded = offer.reservations.get(job.reservation), expand(job.excluded)
    reserved = {
        node: title
        for title, each in offer.reservations.items()
        if each is not own and (job.minutes or partition.minutes) > each.gap
        for node in each.nodes & partition.nodes
    }
    most_cpus = partition.cpus_per_node
    return {
        "the nodes": lambda title, node: title not in excluded,
        _features(job): lambda title, node: _meets(node.features, job.constraint),
        "the GPUs": lambda title, node: all(_count(key, node) >= n for key, n in job.gres_per_node.items()),
        "the cores": lambda title, node: min(node.cpus, most_cpus) >= job.cpus_per_node,
        "the sockets, cores or threads": lambda title, node: all(map(operator.ge, node.layout, job.layout)),
        "the memory": lambda title, node: _usable_cpus(job, node) >= job.cpus_per_node,
        "TmpDisk": lambda title, node: node.disk >= job.disk,
        f"the reservation {job.reservation or ', '.join(sorted({*reserved.values()}))} on the nodes": (
            lambda title, node: title not in reserved and (not own or title in own.nodes)
        ),
    }


def _node_misfits(job: Job, partition: Partition, offer: Offer, expand: Expand) -> Iterator[str]:
    """Applies the requirements in turn, to name the first that too few nodes meet."""
    required = expand(job.required)
    nodes = {title: offer.nodes[title] for title in partition.nodes if title in offer.nodes}
    most_cpus = partition.cpus_per_node
    for what, is_met in _demands(job, partition, offer, expand).items():
        nodes = {title: node for title, node in nodes.items() if is_met(title, node)}
        if len(nodes) < job.least_nodes or not required <= nodes.keys():
            yield what
            return

    def best(amount: Callable[[Node], float]) -> float:
        """The largest total that the job's nodes can have. Nodes in its --nodelist count first."""
        ranked = sorted(((title in required, amount(node)) for title, node in nodes.items()), reverse=True)
        return sum(each for _, each in ranked[: int(min(job.most_nodes, len(nodes)))])

    counted = re.findall(r"(\([^()]*\)|[^&|,\[\]()]+)\*(\d+)", job.constraint)
    lacks = {
        _features(job): any(
            sum(_meets(node.features, term) for node in nodes.values()) < int(n) for term, n in counted
        ),
        "the GPUs": any(best(partial(_count, key)) < n for key, n in job.gres_in_all.items()),
        "the cores": best(lambda node: min(node.cpus, most_cpus)) < job.cpus,
        "the memory": best(lambda node: min(_usable_cpus(job, node), most_cpus)) < job.cpus,
    }
    yield from filter(lacks.get, lacks)


def _needs_two_islands(job: Job, partition: Partition, offer: Offer, expand: Expand) -> bool:
    if len(offer.islands) < 2:
        return False
    islands = (*offer.islands, partition.nodes.difference(*offer.islands))
    parts = (replace(partition, nodes=partition.nodes & each) for each in islands)
    return all(any(_node_misfits(job, part, offer, expand)) for part in parts)


def _usable_cpus(job: Job, node: Node) -> int:
    if job.memory_per_cpu:
        return min(node.cpus, node.memory // job.memory_per_cpu)
    return node.cpus if node.memory >= job.memory_per_node else 0


def _count(key: tuple[str, str], node: Node) -> int:
    return sum(count for (name, kind), count in node.gres.items() if name == key[0] and key[1] in ("", kind))


def _features(job: Job) -> str:
    return f"the features ({job.constraint})"


def _meets(features: frozenset[str], constraint: str) -> bool:
    """Slurm reads a constraint from left to right. A term with a count binds only some of the nodes."""

    def fold(flat: str) -> str:
        result = True
        for sign, name in re.findall(r"([&|,])([^&|,]+)", f"&{flat}"):
            has = name == "<yes>" or name in features
            result = (result or has) if sign == "|" else (result and has)
        return "<yes>" if result else "<no>"

    text = re.sub(r"(\([^()]*\)|[^&|,\[\]()]+)\*\d+", "<yes>", constraint)
    for brackets in (r"\(([^()]*)\)", r"\[([^\[\]]*)\]"):
        text = re.sub(brackets, lambda match: fold(match[1]), text)
    return fold(text) == "<yes>"
