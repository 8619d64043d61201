"""Who runs the benchmarks, and with which account and QOS each partition admits them."""

from collections.abc import Collection
from dataclasses import dataclass

from motley.derive.policy import verifying_user
from motley.model.site import Site
from motley.slurm.admission import Admission, Refusal, Submitter


@dataclass(frozen=True)
class Entry:
    user: str
    # Each partition is in one of these.
    ways: dict[str, Submitter]
    refusals: dict[str, list[Refusal]]


def choose_entry(site: Site, admission: Admission, user: str | None, nodes: Collection[str]) -> Entry:
    """Unless one is named, the first local user of those who may use the most of these nodes."""
    named = user or site.description.benchmarks.user

    def reach(entry: Entry) -> int:
        return len({node for name in entry.ways for node in site.partitions[name]}.intersection(nodes))

    best = _entry(site, admission, named or verifying_user(site))
    for other in () if named else site.description.users.local:
        if reach(best) < len(nodes) and admission.may_submit(other):
            best = max(best, _entry(site, admission, other), key=reach)
    return best


def _entry(site: Site, admission: Admission, user: str) -> Entry:
    settings, entry = site.description.benchmarks, Entry(user, {}, {})
    wanted = Submitter(user, settings.account or "", settings.qos or "", settings.reservation or "")
    for name in (name for name in site.partitions if settings.partition in (None, name)):
        refusals = []
        for way in admission.ways(wanted, name):
            if isinstance(way, Refusal):
                refusals.append(way)
            elif way.qos != wanted.qos and admission.preempts(way.qos):
                refusals.append(
                    Refusal(f"QOS {way.qos} could preempt jobs, and `benchmarks.qos` does not name it")
                )
            else:
                entry.ways[name] = way
                break
        else:
            entry.refusals[name] = refusals
    return entry
