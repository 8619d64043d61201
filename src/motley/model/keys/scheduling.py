"""Priority, preemption, backfill and licences."""

from typing import Annotated, Literal

from pydantic import Field

from motley.model import values as v
from motley.model.keys.section import Section

ModeName = Literal["requeue", "suspend", "cancel", "off"]
BasisName = Literal["qos", "partition"]
PreemptMode = Annotated[ModeName, v.OneOf(ModeName)]
Amount = Annotated[v.Number, Field(le=2**31 - 2)]
LicenceServer = Annotated[
    str, v.matching(rf"\d{{0,5}}@{v.DNS_NAME}", "a FlexLM server", "write it like 27000@lic1"), v.STRING
]


class Priority(Section):
    fairshare: Amount = 10_000
    """The weight of having used less than one's share."""
    qos: Amount = 10_000
    """The weight of the QOS's priority."""
    age: Amount = 1000
    """The weight of having waited."""
    partition: Amount = 1000
    """The weight of the partition's PriorityJobFactor."""
    size: Amount = 0
    """The weight of being large."""
    half_life: v.Duration = 7 * 86400
    """How fast past use is forgotten. Default: 7d."""
    max_age: v.Duration = 7 * 86400
    """The wait that earns all of `age`. Default: 7d."""


class Preemption(Section):
    by: Annotated[BasisName, v.OneOf(BasisName)] = "qos"
    """qos, by each one's `preempts`; or partition, by each one's `tier`."""
    mode: PreemptMode = "requeue"
    """What becomes of a preempted job: requeue, suspend or cancel."""
    grace_time: v.Duration | None = None
    """How long it goes on first. Default: not at all."""
    exempt_time: v.Duration | None = None
    """A job that has run for less is not preempted."""


class Backfill(Section):
    enabled: bool = True
    """False: jobs start strictly by priority."""
    window: v.Duration | None = None
    """How far it plans ahead. Default: the longest `max_time` of a partition, from 1 to 30 days."""
    interval: v.Duration | None = None
    """The time between its rounds. Default: 30s."""
    jobs: v.Count | None = None
    """Waiting jobs that a round looks at. Default: 500."""
    jobs_per_user: v.Count | None = None
    """The same, for each user."""


class Licence(Section):
    count: Annotated[Amount, Field(ge=1)]
    """The most that jobs may hold."""
    flexlm: LicenceServer | None = None
    """Like 27000@lic1: what is in use there is kept from jobs, which ask for NAME@flexlm."""
    feature: v.Name | None = None
    """Its name in lmstat's output. Default: NAME, in any letter case."""
