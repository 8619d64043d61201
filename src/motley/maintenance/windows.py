"""Maintenance windows: reservations that no job runs into."""

from datetime import datetime, timedelta
from typing import Any

from motley.applying.history import recording
from motley.engine.evaluate import Evaluator
from motley.model.errors import BadInput, Failure
from motley.model.hostlist import Hostlist, fold
from motley.model.keys.policy import Start
from motley.model.rules.reservations import MAINTENANCE
from motley.model.site import Host, Site
from motley.runs import Say, require_real
from motley.slurm import reservations
from motley.slurm.client import Slurm

Window = dict[str, str]


class Windows:
    """Every time is by the controller's clock."""

    def __init__(self, site: Site, say: Say) -> None:
        require_real(site)
        self._site, self._say, self._connect = site, say, Evaluator(site).connect
        self._slurm = Slurm.on_any_controller(site, self._connect)
        clock, self._zone = self._slurm.run("date", "+%FT%T %Z").split()
        self._now = datetime.fromisoformat(clock)

    def report(self, **more: object) -> dict[str, Any]:
        return {
            "ok": True,
            "zone": self._zone,
            "windows": self._listed(),
            "cancelled": [],
            "running": [],
        } | more

    def open(
        self, start: Start | None, minutes: int, chosen: list[Host] | None, is_forced: bool
    ) -> dict[str, Any]:
        """No `start` is now, and no `chosen` is every node."""
        begin = self._moment(start)
        if begin < self._now:
            raise BadInput(
                f"--start: {begin:%Y-%m-%d %H:%M} has passed; it is {self._now:%H:%M} {self._zone} there"
            )
        nodes = [host.name for host in chosen or self._site.hosts.values() if host.profile.has("compute")]
        if not nodes:
            raise BadInput("--hosts: none of them runs jobs; name compute nodes")
        if (name := f"{MAINTENANCE}-{begin:%Y%m%d-%H%M}") in (each["name"] for each in self._listed()):
            raise BadInput("a window starts at that time already; to change it, --cancel it first")
        # First, so that no job starts between the look at the queue and the reservation.
        when = begin.isoformat() if start else "now"
        reservations.reserve(self._slurm, name, fold(nodes) if chosen else "ALL", when, minutes)
        if (running := reservations.running_into(self._slurm, begin, {*nodes})) and not is_forced:
            reservations.delete(self._slurm, name)
            raise Failure(_in_the_way(running))
        with recording(self._site, self._connect, "maintenance", self._say) as recorder:
            recorder.note(
                nodes, f"reserve for maintenance from {begin:%Y-%m-%d %H:%M}, for {minutes} minutes"
            )
        return self.report(running=[*running])

    def cancel(self, start: Start | None) -> dict[str, Any]:
        """Without `start`, the only one."""
        listed = self._listed()
        wanted = f"{self._moment(start):%Y-%m-%dT%H:%M}" if start else ""
        found = [each for each in listed if each["start"].startswith(wanted)]
        if len(found) > 1 or (start and not found):
            starts = ", ".join(f'"{each["start"][:16].replace("T", " ")}"' for each in listed) or "none"
            raise BadInput(f"--cancel: say which window with --start; there are: {starts}")
        with recording(self._site, self._connect, "maintenance", self._say) as recorder:
            for each in found:
                reservations.delete(self._slurm, each["name"])
                recorder.note(
                    Hostlist.parse(each["nodes"]),
                    f"cancel the maintenance from {each['start'][:16].replace('T', ' ')}",
                )
        return self.report(cancelled=found)

    def _moment(self, start: Start | None) -> datetime:
        """A time of day, or a day of the week, is the next such."""
        if not start:
            return self._now
        first = datetime.fromisoformat(f"{start.date or self._now.date()}T{start.clock}")
        if start.date:
            return first
        later = (first + timedelta(days) for days in range(8))
        return next(each for each in later if each > self._now and start.day in (None, each.weekday()))

    def _listed(self) -> list[Window]:
        return reservations.listed(self._slurm, MAINTENANCE)


def _in_the_way(running: dict[str, str]) -> str:
    # It can be imported only once Ansible is loaded.
    from ansible_collections.motley.hpc.plugins.module_utils.jobs.queue import named_jobs

    jobs, later = named_jobs([*running]), "give those without a time limit one"
    if (last := max(running.values()))[0].isdigit():
        later = f'start at "{datetime.fromisoformat(last) + timedelta(minutes=1):%Y-%m-%d %H:%M}" or later'
    return f"job {jobs} may still run then; {later}, or give --force to make the window and let them run on"
