"""Priority, preemption, backfill and licences."""

from typing import Annotated, Literal

from pydantic import Field

from motley.model import values as v
from motley.model.keys.section import Section

PreemptMode = v.Choice[Literal["requeue", "suspend", "cancel", "off"]]
Amount = Annotated[v.Number, Field(le=2**31 - 2)]
LicenceServer = Annotated[
    str, v.matching(rf"\d{{0,5}}@{v.DNS_NAME}", "a FlexLM server", "write it like 27000@lic1")
]


class Priority(Section):
    fairshare: Amount = 10_000
    """The weight of the fair-share factor."""
    qos: Amount = 10_000
    """The weight of the QOS's priority."""
    age: Amount = 1000
    """The weight of a job's waiting time."""
    partition: Amount = 1000
    """The weight of the partition's PriorityJobFactor."""
    size: Amount = 0
    """The weight of a job's size."""
    half_life: v.Duration = 7 * 86400
    """The half-life of past usage. Default: 7d."""
    max_age: v.Duration = 7 * 86400
    """The waiting time that earns the full `age` weight. Default: 7d."""


class Preemption(Section):
    by: v.Choice[Literal["qos", "partition"]] = "qos"
    """qos, by each QOS's `preempts`; or partition, by each partition's `tier`."""
    mode: PreemptMode = "requeue"
    """What becomes of a preempted job: requeue, suspend or cancel."""
    grace_time: v.Duration | None = None
    """How long a preempted job runs on. Default: it is preempted at once."""
    exempt_time: v.Duration | None = None
    """A job that has run for less than this is not preempted."""


class Backfill(Section):
    enabled: bool = True
    """False: jobs start strictly by priority."""
    window: v.Duration | None = None
    """How far backfill plans ahead. Default: the longest `max_time` of a partition, from 1 to 30 days."""
    interval: v.Duration | None = None
    """The time between backfill cycles. Default: 30s."""
    jobs: v.Count | None = None
    """How many pending jobs a cycle considers. Default: 500."""
    jobs_per_user: v.Count | None = None
    """How many pending jobs of each user a cycle considers."""


class Licence(Section):
    count: Annotated[Amount, Field(ge=1)]
    """How many licences jobs may use at once."""
    flexlm: LicenceServer | None = None
    """A FlexLM server, like 27000@lic1. Jobs ask for NAME@flexlm, and cannot get licences in use there."""
    feature: v.Name | None = None
    """The licence's name in lmstat's output. Default: NAME, in any letter case."""
