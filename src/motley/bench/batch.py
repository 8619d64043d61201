"""Takes benchmark jobs through Slurm's queue. They wait their turn like any other."""

import contextlib
import itertools
import json
import re
import time
from collections import deque
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

from motley.bench.entry import choose_entry
from motley.bench.jobs import Job, Outcome
from motley.engine.evaluate import Evaluator
from motley.model.errors import BadInput, Failure
from motley.model.site import Site
from motley.model.units import format_duration
from motley.runs import Say, in_service
from motley.slurm.admission import Admission
from motley.slurm.client import Slurm
from motley.transport.connection import RemoteError

PROGRAM = Path(__file__).with_name("on_submit_host.py")
RUNNING = ("RUNNING", "CONFIGURING", "COMPLETING", "SUSPENDED", "STAGE_OUT", "SIGNALING", "RESIZING")
JOBS_A_CALL = 50
PAUSES = (0.5, 15)
# Longer than a controller's takeover, or a restart of the submit host.
RETRY_SECONDS = 600


class Batch:
    """One run's jobs. `logs` gets their scripts and output."""

    def __init__(
        self, site: Site, user: str | None, nodes: Collection[str], wait: float, logs: Path, say: Say
    ) -> None:
        self._settings = site.description.benchmarks
        self._wait, self._logs, self._say = wait, logs, say
        self._folder = f"{self._settings.folder or '~'}/motley-bench-{logs.name}"
        self._numbers = itertools.count(1)
        connect = Evaluator(site).connect
        self._host = connect(next(iter(in_service(site.with_role("login"))), site.serving_controller.name))
        self._slurm = Slurm.on_controller(site, connect)
        self._admission = Admission(self._slurm, self._host.name)
        self.entry, self.node_counts = (
            choose_entry(site, self._admission, user, nodes),
            self._admission.node_counts,
        )
        self.as_user = Slurm(site, self._host, self.entry.user).run

    def require_folder(self) -> None:
        test = 'test -w "${0:-$HOME}" || echo "${0:-$HOME}"'
        try:
            closed = self.as_user("sh", "-c", test, self._settings.folder or "").strip()
        except RemoteError as why:
            raise (Failure if why.is_unreachable else BadInput)(f"{self._host.name}: {why}") from None
        if closed:
            raise BadInput(
                f"{self.entry.user} cannot write to {closed} on {self._host.name}; give --user an "
                "ordinary user whose home is shared, or set `benchmarks.folder`"
            )

    def nodes_out(self) -> Callable[[str], str]:
        """Returns a function that says why a node takes no job."""
        nodes = self._slurm.nodes()

        def why(name: str) -> str:
            if name not in nodes:
                return "Slurm has it in no partition"
            if not nodes[name].takes_jobs:
                return f"it is {nodes[name].state}: {nodes[name].reason}"
            held = self._admission.reservation_of(name)
            if (
                held
                and held != self._settings.reservation
                and self._admission.seconds_left(held) > self._wait
            ):
                return f"reservation {held} holds it for longer than --wait; see `benchmarks.reservation`"
            return ""

        return why

    def _call(self, action: str, **more: Any) -> Any:
        request = json.dumps({"action": action, "folder": self._folder, **more})
        output = self.as_user("python3", "-Ic", PROGRAM.read_text(), stdin=request)
        if "error" in (reply := json.loads(output.splitlines()[-1])):
            raise Failure(f"{self._host.name}: {reply['error']}")
        return reply["result"]

    def _call_with_retries(self, action: str, **more: Any) -> Any:
        deadline = time.monotonic() + RETRY_SECONDS
        while True:
            try:
                return self._call(action, **more)
            except RemoteError as why:
                if time.monotonic() > deadline:
                    raise Failure(f"{self._host.name}: {why}") from None
                self._say(f"  {self._host.name}: {why}; trying again")
                time.sleep(PAUSES[1])

    def run(self, jobs: Sequence[Job]) -> list[Outcome]:
        """Returns the outcomes in the jobs' order. However this ends, no job stays in the queue."""
        named = {
            f"{next(self._numbers):04}-{re.sub(r'[^A-Za-z0-9]+', '-', job.title)[:60]}": job for job in jobs
        }
        ended: dict[str, Outcome] = {}
        try:
            self._follow(named, ended)
        finally:
            with contextlib.suppress(Failure):
                self._call("clear", jobs=[name for name in named if name not in ended])
        return [ended[name] for name in named]

    def _follow(self, jobs: dict[str, Job], ended: dict[str, Outcome]) -> None:
        waiting, queued, reported = deque(jobs), dict[str, str](), set[str]()
        pause, last_running = PAUSES[0], time.monotonic()

        def end(name: str, trouble: str, output: str = "") -> None:
            (self._logs / f"{name}.log").write_text(output, encoding="utf-8")
            ended[name] = Outcome(trouble, output, f"{name}.log")
            self._say(f"[{len(ended)}/{len(jobs)}] {jobs[name].title}: {trouble or 'ended'}")

        while waiting or queued:
            room = min(self._settings.at_once - len(queued), JOBS_A_CALL, len(waiting))
            for name, reply in self._submit({name: jobs[name] for name in _taken(waiting, room)}).items():
                if "id" in reply:
                    queued[name], pause = reply["id"], PAUSES[0]
                else:
                    end(name, reply["refusal"])
            time.sleep(pause)
            pause = min(pause * 1.1, PAUSES[1])
            listing = self._call_with_retries("states")
            states = {name: listing.get(job, ("", "")) for name, job in queued.items()}
            pending = {name: reason for name, (state, reason) in states.items() if state == "PENDING"}
            if len(pending) < len(states):
                last_running = time.monotonic()
            elif (waited := time.monotonic() - last_running) > self._wait:
                self._call_with_retries("cancel", jobs=list(pending))
                for name in (*pending, *_taken(waiting, len(waiting))):
                    reason = pending.get(name, "behind the others")
                    end(name, f"it did not start within {format_duration(self._wait)} ({reason})")
                return
            elif waited > PAUSES[1] and (fresh := {*pending.values()} - reported):
                self._say(f"  waiting in the queue: {', '.join(sorted(fresh))}")
                reported |= fresh
            over = [name for name, (state, _) in states.items() if state not in ("PENDING", *RUNNING)]
            for names in (over[start : start + JOBS_A_CALL] for start in range(0, len(over), JOBS_A_CALL)):
                for name, output in self._call_with_retries("collect", jobs=names).items():
                    end(name, _trouble(queued.pop(name), states[name][0], output), output)

    def _submit(self, jobs: dict[str, Job]) -> dict[str, dict[str, str]]:
        files = {name: {**job.files, "job.sh": job.script(self._settings)} for name, job in jobs.items()}
        self._logs.mkdir(parents=True, exist_ok=True)
        for name, texts in files.items():
            joined = "\n".join(f"==> {file} <==\n{text}" for file, text in texts.items())
            (self._logs / f"{name}.in").write_text(joined, encoding="utf-8")
        return dict(self._call_with_retries("submit", jobs=files)) if jobs else {}


def _taken(names: deque[str], count: int) -> list[str]:
    return [names.popleft() for _ in range(count)]


def _trouble(job: str, state: str, output: str) -> str:
    """Slurm forgets an ended job after some minutes, and then its output speaks alone."""
    if state == "FAILED" and not output:
        return (
            f"job {job} failed and left no output; its nodes must see the user's home, or `benchmarks.folder`"
        )
    return "" if state in ("COMPLETED", "") else f"job {job} ended as {state}"
