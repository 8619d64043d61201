"""A limit of Slurm's, in words."""

from __future__ import annotations

from typing import NamedTuple

from motley_portal.slurm.accounts import KEY, Bound
from motley_portal.web.wording import size

WHOSE = {"PJ": "of a job", "PN": "on a node", "PU": "of each user", "PA": "of each account"}
COUNTED = {
    "Jobs": "running jobs",
    "JobsAccrue": "jobs that gain priority",
    "SubmitJobs": "running and waiting jobs",
    "Wall": "time",
    "TRES": "{}",
    "TRESMins": "minutes of {}",
    "TRESRunMins": "minutes of {} left to run",
}
RESOURCES = {"cpu": "cores", "mem": "memory", "node": "nodes", "gres/gpu": "GPUs"}


class Description(NamedTuple):
    what: str
    amount: str


def described(bound: Bound, is_of_member: bool = False) -> Description:
    start, kind, end = KEY.findall(bound.key)[0]
    whose = WHOSE.get(end) or ("in all" if start == "Grp" else "of each member")
    if is_of_member and end in ("", "PU"):
        whose = ""
    what = f"{'least ' * (start == 'Min')}{COUNTED[kind].format(_resource(bound.resource))} {whose}".strip()

    def amount(value: float) -> str:
        if kind == "Wall":
            hours, minutes = divmod(round(value), 60)
            return " ".join([f"{hours:,} h"] * bool(hours) + [f"{minutes} min"] * bool(minutes or not hours))
        return size(value * 2**20) if bound.resource == "mem" else f"{value:,.0f}"

    return Description(
        what, ("" if bound.used is None else f"{amount(bound.used)} of ") + amount(bound.value)
    )


def _resource(name: str) -> str:
    for start, word in (("gres/gpu:", "GPUs"), ("license/", "licences")):
        if name.startswith(start):
            return f"{name.removeprefix(start)} {word}"
    return RESOURCES.get(name, name)
