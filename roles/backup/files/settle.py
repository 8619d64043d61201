#!/usr/bin/python3
# Managed by Motley. Changes made here are lost.
"""motley-settle STATE_DIR CONF_DIR PREFIX. Runs as Slurm's user before each start of slurmctld.

A restored queue knows nothing of the time since its backup. This takes out the jobs that have ended,
holds those that may have, and skips the job ids that may have been used. Meanwhile slurmctld runs with
its partitions down.
"""

from __future__ import annotations

import fcntl
import json
import os
import re
import socket
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

MARKER = "motley-restore.json"
# A job in another state, such as PREEMPTED, may be meant to run again.
ENDED = ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "DEADLINE")
# The skip grows with the backup's age, so a second restore of one backup also passes the ids of the first.
LEAST_SKIP, IDS_A_SECOND = 100_000, 10
LAST_JOB_ID = 0x03FF0000
# After an hour, slurmstepd gives up reporting to the controller that its job has ended.
LOOK_LASTS_SECONDS = 1800
START_SECONDS, PURGE_SECONDS = 120, 45
AT_ONCE = 500


class Job(NamedTuple):
    # Like 12, or 12_3 for a task of an array.
    name: str
    id: str
    state: str
    submitted: str
    is_held: bool = False
    dependency: str = ""


def tasks_of(name: str) -> list[str]:
    """Accounting has one record for all waiting tasks of an array, like 12_[1,4-10:2%3]."""
    if not (match := re.fullmatch(r"(\d+)_\[([\d,:-]+)(?:%\d+)?\]", name)):
        return [name]
    ranges = re.findall(r"(\d+)(?:-(\d+))?(?::(\d+))?", match[2])
    return [
        f"{match[1]}_{task}"
        for first, last, step in ranges
        for task in range(int(first), int(last or first) + 1, int(step or 1))
    ]


def folded(names: Iterable[str]) -> list[str]:
    """The tasks of an array as one word, which scontrol and scancel take."""
    runs: dict[str, list[list[int]]] = {}
    for job, _, task in sorted((name.partition("_") for name in names), key=_number_order):
        found = runs.setdefault(job, [])
        if task and found and found[-1][1] == int(task) - 1:
            found[-1][1] += 1
        elif task:
            found.append([int(task), int(task)])
    texts = {job: ",".join(f"{a}-{b}" if a < b else str(a) for a, b in each) for job, each in runs.items()}
    return [f"{job}_[{text}]" if text else job for job, text in texts.items()]


def _number_order(parts: tuple[str, str, str]) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", "".join(parts))]


def judge(
    queue: list[Job], records: dict[str, Job], alive: set[str], is_whole: bool
) -> tuple[dict[str, str], set[str]]:
    """The jobs that have ended, with their states, and those that may have.

    `is_whole` means that accounting has missed nothing since the backup.
    """
    ended, doubtful = {}, set()
    for job in queue:
        record = records.get(job.name)
        # With another submit time it was requeued, or is another job under the same id.
        state = record.state if record and record.submitted == job.submitted else ""
        if state in ENDED:
            ended[job.name] = state
        elif job.state != "PENDING" and job.id in alive:
            continue
        elif not (is_whole and state == job.state == "PENDING"):
            doubtful.add(job.name)
    return ended, doubtful


def dependency_without(text: str, outcomes: dict[str, dict[str, str]]) -> str | None:
    """A dependency that no longer names the jobs that met it. None if they have not, or only in part.

    `outcomes` has, for each job or array of which something is taken out, the state of each of its tasks.
    Slurm would judge by the cancelling, and not by how they really ended.
    """
    joint, kept = "?" if "?" in text else ",", []
    for term in re.sub(r"\(\w+\)", "", text).split(joint):
        match = re.fullmatch(r"after(ok|notok|corr):(\d+)(_\d+)?(?:_\*)?", term)
        states = outcomes.get(match[2], {}) if match else {}
        found = {states.get(match[2] + match[3], "")} if match and match[3] else {*states.values()}
        if not match or not any(found):
            kept.append(term.replace("_*", ""))
        elif "" in found or (found == {"COMPLETED"}) == (match[1] == "notok"):
            return None
        elif joint == "?":
            return ""
    return joint.join(kept)


def first_free_id(last: int, age: float, settings: dict[str, str]) -> int:
    lowest, highest = int(settings.get("firstjobid", 1)), int(settings.get("maxjobid", str(LAST_JOB_ID)), 0)
    skip = min(LEAST_SKIP + int(max(age, 0)) * IDS_A_SECOND, (highest - lowest) // 4)
    # From the highest, Slurm starts again at the lowest.
    return min(max(last, lowest) + skip, highest - 1)


def last_saved_id(job_state: Path) -> int:
    """The file starts with a string, the protocol's version, the time, and then the last job id."""
    with job_state.open("rb") as stream:
        stream.seek(struct.unpack("!I", stream.read(4))[0], os.SEEK_CUR)
        return int(struct.unpack("!HqI", stream.read(14))[2])


def is_met_within(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.3)
    return True


class Controller:
    """A slurmctld that starts no job."""

    def __init__(self, conf_dir: Path, prefix: str, folder: Path) -> None:
        self._prefix, self._conf = prefix, folder / "slurm.conf"
        self._text = (conf_dir / "slurm.conf").read_text()
        self.settings = {key.lower(): value for key, value in re.findall(r"(?m)^(\w+)=(\S+)", self._text)}
        for file in conf_dir.iterdir():
            if file.name != "slurm.conf":
                (folder / file.name).symlink_to(file)
        self._write({})
        self._environment = os.environ | {
            "SLURM_CONF": str(self._conf),
            "SLURM_TIME_FORMAT": "%s",
            "SLURM_BITSTR_LEN": "0",
        }

    def attempt(self, name: str, *words: str) -> subprocess.CompletedProcess[str]:
        command = [f"{self._prefix}/bin/{name}", *words]
        return subprocess.run(command, env=self._environment, capture_output=True, text=True)

    def for_jobs(self, command: list[str], jobs: Iterable[str]) -> None:
        """A job may end meanwhile, so a failure is only printed, and the caller checks the queue."""
        words = folded(jobs)
        for start in range(0, len(words), AT_ONCE):
            print(self.attempt(*command, *words[start : start + AT_ONCE]).stderr, end="")

    def queue(self, *options: str) -> list[Job]:
        found = self.attempt(
            "squeue", "--all", "--noheader", "--array", "--format=%i|%A|%T|%V|%Q|%E", *options
        )
        if found.returncode:
            sys.exit(found.stderr)
        rows = (line.replace("(null)", "").split("|") for line in found.stdout.splitlines())
        return [
            Job(name, raw, state, at, priority == "0", after)
            for name, raw, state, at, priority, after in rows
        ]

    def batch_hosts(self) -> dict[str, str]:
        """The first node of each batch job that has started."""
        columns = "--Format=JobID:|,BatchFlag:|,BatchHost:"
        listing = self.attempt("squeue", "--all", "--noheader", "--states=R,S", columns).stdout
        rows = (line.split("|") for line in listing.splitlines())
        return {number: host for number, is_batch, host in rows if is_batch == "1"}

    def accounted(self, *options: str) -> list[Job]:
        """Queries sacct. Empty if there is no accounting, or it is down."""
        listing = self.attempt(
            "sacct", "-nPX", "--allusers", "--format=JobID,JobIDRaw,State,Submit", *options
        )
        rows = (line.split("|") for line in listing.stdout.splitlines())
        return [Job(name, raw, state.partition(" ")[0], submitted) for name, raw, state, submitted in rows]

    def records(self, queue: list[Job]) -> dict[str, Job]:
        ids = sorted({re.split(r"[_+]", job.name)[0] for job in queue})
        batches = (",".join(ids[start : start + AT_ONCE]) for start in range(0, len(ids), AT_ONCE))
        found = [record for batch in batches for record in self.accounted(f"--jobs={batch}")]
        # The record of a task counts over that of its array.
        found.sort(key=lambda record: "[" not in record.name)
        return {name: record for record in found for name in tasks_of(record.name)}

    def has_accounted_since(self, moment: float) -> bool:
        """While slurmdbd is down the controller keeps the records, and they are lost with it."""
        since = re.search(r"Data since.*\((\d+)\)", self.attempt("sacctmgr", "show", "stats").stdout)
        return bool(since and int(since[1]) < moment)

    @contextmanager
    def running(self, **settings: object) -> Iterator[None]:
        self._write(settings)
        with subprocess.Popen([f"{self._prefix}/sbin/slurmctld", "-D"], env=self._environment) as daemon:
            try:
                is_up = is_met_within(lambda: daemon.poll() is not None or self._responds(), START_SECONDS)
                if not is_up or daemon.poll() is not None:
                    sys.exit("slurmctld does not start with the restored queue")
                yield
            finally:
                daemon.terminate()
        if daemon.returncode:
            sys.exit("slurmctld did not save the restored queue")

    def _responds(self) -> bool:
        return not self.attempt("sinfo").returncode

    def _write(self, settings: dict[str, object]) -> None:
        settings = settings | {"MailProg": "/bin/true"}
        replaced, own = {key.lower() for key in settings}, socket.gethostname().partition(".")[0]
        lines = []
        for line in self._text.splitlines():
            key, _, value = line.lower().partition("=")
            if key == "partitionname":
                lines.append(re.sub(r"(?i) State=\S+", "", line) + " State=DOWN")
            elif key not in replaced and (key != "slurmctldhost" or value.partition("(")[0] == own.lower()):
                lines.append(line)
        self._conf.write_text("\n".join([*lines, *(f"{key}={value}" for key, value in settings.items()), ""]))


def spare_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def fix_dependencies(slurm: Controller, queue: list[Job], ended: dict[str, str]) -> set[str]:
    """Drops the dependencies that ended jobs have met. Returns the jobs for which that is not possible."""
    outcomes: dict[str, dict[str, str]] = {name.partition("_")[0]: {} for name in ended}
    waiting: dict[str, list[str]] = {}
    for job in queue:
        outcomes.get(job.name.partition("_")[0], {})[job.name] = ended.get(job.name, "")
        if job.dependency and job.name not in ended:
            waiting.setdefault(job.dependency, []).append(job.name)
    doubtful = set()
    for text, names in waiting.items():
        if (fixed := dependency_without(text, outcomes)) == dependency_without(text, {}):
            continue
        updates = (("scontrol", "update", f"jobid={word}", f"dependency={fixed}") for word in folded(names))
        if fixed is None or any(slurm.attempt(*update).returncode for update in updates):
            doubtful.update(names)
    return doubtful


def requeue_vanished(slurm: Controller, jobs: list[Job], asked: set[str]) -> list[str]:
    """Requeues the jobs that their nodes no longer run, as Slurm would keep those for half an hour.

    Returns the jobs that cannot be requeued.
    """
    hosts = slurm.batch_hosts()
    vanished = [job for job in jobs if hosts.get(job.id) in asked]
    slurm.for_jobs(["scontrol", "requeuehold"], (job.name for job in vanished))
    hosts = slurm.batch_hosts()
    return [job.name for job in vanished if job.id in hosts]


def settle(slurm: Controller, state: Path, marker: dict[str, Any]) -> None:
    now, made = time.time(), marker["made"]
    is_recent = now < marker["looked"] + LOOK_LASTS_SECONDS
    alive, asked = ({*marker[key]} if is_recent else set() for key in ("alive", "asked"))
    since = slurm.accounted(f"--starttime=now-{int(max(now - made, 0)) + 60}")
    last = max(
        last_saved_id(state / "job_state"), *map(int, [0, *marker["alive"], *(each.id for each in since)])
    )
    marker["first_id"] = marker.get("first_id") or first_free_id(last, now - made, slurm.settings)
    # On a port that no node knows: a node that registered now would have its finished jobs requeued.
    with slurm.running(FirstJobId=marker["first_id"], SlurmctldPort=spare_port()):
        queue = slurm.queue()
        ended, doubtful = judge(queue, slurm.records(queue), alive, slurm.has_accounted_since(made))
        lost = requeue_vanished(slurm, [job for job in queue if job.name in doubtful], asked)
        ended, doubtful = ended | dict.fromkeys(lost, "NODE_FAIL"), doubtful.difference(lost)
        doubtful |= fix_dependencies(slurm, queue, ended)
        slurm.for_jobs(["scancel"], ended)
        left = [job for job in slurm.queue() if not job.is_held and job.state != "COMPLETING"]
        # On a node that did not answer, a held job goes on running. If it is gone, Slurm requeues it held.
        held = {job.name for job in left if job.name in ended}
        held |= doubtful - {job.name for job in queue if job.is_held}
        # One that was held at the backup keeps that hold, but may have been released and run since.
        marker["held"] = sorted({*marker.get("held", ()), *held, *doubtful})
        marker["ended"] = sorted({*marker.get("ended", ()), *ended})
        save(state, marker)
        slurm.for_jobs(["scontrol", "uhold"], held)
        if free := [
            job.name for job in slurm.queue("--states=PD,R,S") if job.name in held and not job.is_held
        ]:
            sys.exit(f"Slurm did not hold job {', '.join(folded(free))}")
    if gone := {*marker["ended"]} - held:
        # At each start, slurmctld reports the cancelled jobs that it still has to accounting again.
        with slurm.running(MinJobAge=2):
            is_met_within(
                lambda: gone.isdisjoint(job.name for job in slurm.queue("--states=all")), PURGE_SECONDS
            )
    summary = {key: folded(marker[key]) for key in ("held", "ended")}
    save(state, marker | summary | {"phase": "settled"})
    print(
        f"Job ids go on from {marker['first_id']}.", *(f"{key}: {' '.join(summary[key])}." for key in summary)
    )


def save(state: Path, marker: dict[str, Any]) -> None:
    with (draft := state / f"{MARKER}.new").open("w") as stream:
        json.dump(marker, stream)
        stream.flush()
        os.fsync(stream.fileno())
    draft.replace(state / MARKER)


def main(state: Path, conf_dir: Path, prefix: str) -> None:
    if not (state / MARKER).exists():
        return
    # The other controller may run this at the same time.
    with (state / f"{MARKER}.lock").open("w") as lock, tempfile.TemporaryDirectory() as folder:
        fcntl.flock(lock, fcntl.LOCK_EX)
        marker = json.loads((state / MARKER).read_text())
        if marker["phase"] == "loading":
            sys.exit("a restore was interrupted, and the queue is not whole; run `motley restore` again")
        if marker["phase"] == "loaded":
            settle(Controller(conf_dir, prefix, Path(folder)), state, marker)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
