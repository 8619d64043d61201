"""Random edits under running and queued jobs. Slurm is the judge of what each did, and of each refusal."""

import copy
import os
import random
import re
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

import pytest

from edits import FEATURES, edited
from in_lab import attempt, node_field, on, restore, wait_for_empty_queue
from motley.applying.apply import apply
from motley.applying.plan import plan
from motley.model.errors import BadInput
from motley.model.load import load_site
from motley.waiting import is_met_within

X86_HOSTS = "head,login,cpu,gpu"
QUEUED, RUNNING = 8, 2
EITHER = "|".join(FEATURES)
# A limit on submitted jobs answers before Slurm has looked for a start.
UNTOLD = datetime.max
JOB_FIELDS = (
    "JobID,StateCompact,Partition,Account,QOS,Licenses,Feature,TimeLimit,Reservation,NodeList,RestartCnt"
)
# A node that is given GPUs which it lacks is taken out by slurmd or the health check, when they please.
LACKS_GPUS = "(gres/gpu count reported|motley health: ).*"
SHORT_NODES = f"sinfo -hN -o '%N %E' | sed -En 's, {LACKS_GPUS},,p' | sort -u"
EVERYTHING = f"""{{
find /etc /var/lib/motley -type f -printf '%p %T@\\n'; sinfo -hN -o '%N %R %a %c %m %f %G %E'
scontrol -o show reservation; sacctmgr -nP show association; sacctmgr -nP show qos
}} | sed -E 's,{LACKS_GPUS},none,' | sort"""
LAYOUTS = "sinfo -hN -o '%N %z' | sort -u; scontrol show config | grep JobAcctGatherType"


@dataclass(frozen=True)
class Job:
    user: str
    options: str

    def sbatch(self, more):
        return f"runuser -u {self.user} -- sbatch -D /tmp -o /dev/null {self.options} {more} 2>&1 | paste -s"

    def as_queued(self):
        """sbatch refuses a feature that no node has, even as an alternative, and an array that is too long.

        A job that is queued already starts all the same.
        """
        options = self.options.replace("--array=0-2", "")
        return {Job(self.user, options.replace(EITHER, each)) for each in (EITHER, *FEATURES)}


def drawn_job(site, draw, is_small):
    policy = site.description.policy
    members = [(name, user) for name, each in policy.accounts.items() for user in each.users]
    account, user = draw.choice(members or [("", "alice")])
    partitions = [name for name, nodes in site.partitions.items() if "arm1" not in nodes]
    sometimes = [
        f"-C '{draw.choice([*FEATURES, EITHER, 'x86box'])}'",
        f"-L {draw.choice([*policy.licences, 'ansys'])}:{draw.choice((1, 2))}",
        f"--reservation={draw.choice([*policy.reservations, 'class'])}",
        f"-w {draw.choice(('cpu1', 'cpu2'))}",
        draw.choice(("--gres=gpu:standin:1", "--gres=gpu:1", "--gpus=2", "--gres=gpu:2 --cpus-per-gpu=1")),
        ""
        if is_small
        else draw.choice(("-N2", "-c2", "-n3", "-N1 -n2", "--array=0-2", "--cores-per-socket=2")),
    ]
    options = [
        f"-p {draw.choice(partitions or ['cpu'])}",
        f"-A {account} -q {draw.choice(['normal', 'normal', *policy.qos])}" if account else "",
        f"-t {draw.choice((120, 400) if is_small else (5, 30, 120, 400))}",
        "--mem=100" if is_small else draw.choice(("--mem=100", "--mem=1000", "--mem-per-cpu=400")),
        *(each for each in sometimes if draw.random() < 0.3),
    ]
    return Job(user, " ".join(filter(None, options)))


def starts(jobs):
    """When Slurm would start each, if it were submitted now. None is never."""
    tries = [(index, each) for index, job in enumerate(jobs) for each in job.as_queued()]
    script = "\n".join(f'echo "$({job.sbatch("--test-only --wrap true")})"' for _, job in tries)
    found = [[] for _ in jobs]
    for (index, _), answer in zip(tries, on("head1", f"{script}\necho end").splitlines(), strict=False):
        match = re.search(r"to start at (\S+)", answer)
        if match and (time := datetime.fromisoformat(match[1])) < datetime.now() + timedelta(days=100):
            found[index].append(time)
        elif re.search(r"Submit\w*Limit", answer):
            found[index].append(UNTOLD)
    return [min(times, default=None) for times in found]


def queue():
    listing = on("head1", f"squeue -h -t PD,R,S -O {JOB_FIELDS.replace(',', ':@,')}:@")
    return {line.split("@")[0]: line for line in listing.splitlines()}


class Walk:
    def __init__(self, draft, seed):
        self.draft, self.draw, self.tally = draft, random.Random(seed), Counter()
        self.jobs, self.running = {}, set()
        policy = draft.data["policy"]
        policy["accounts"] = {
            "science": {"qos": ["normal", "low", "urgent", "spare"]},
            "physics": {"parent": "science", "users": {"alice": {}, "bob": {}}},
            "staff": {"users": {"ops": {}, "alice": {}}},
        }
        policy["qos"]["spare"], policy["licences"] = {}, {"ansys": {"count": 2}}
        draft.data["partitions"]["x86"] = {"groups": ["cpu", "gpu"]}
        draft.data["overrides"] = {"cpu1": {"features": ["fat"]}, "cpu2": {"features": ["ssd"]}}
        # Otherwise `sbatch --test-only` promises a start to a job that is over its partition's limits.
        draft.data["slurm"]["EnforcePartLimits"] = "ALL"
        self.first = copy.deepcopy(draft.data)
        self.site = load_site(draft.save() / "cluster.yml")
        draft.apply(X86_HOSTS)

    def fill_queue(self):
        """With jobs that can run. Those that are to stay queued are held."""
        drawn = [drawn_job(self.site, self.draw, index % 2) for index in range(24)]
        soon = datetime.now() + timedelta(seconds=30)
        for index, (job, start) in enumerate(zip(drawn, starts(drawn), strict=True)):
            runs = index % 2 and len(self.running) < RUNNING and start and start < soon
            if runs or (start and len(self.jobs) - len(self.running) < QUEUED):
                more = "--parsable --no-requeue --wrap 'sleep 9000'" + " --hold" * (not runs)
                if (number := on("head1", job.sbatch(more)).rpartition("\t")[2]).isdecimal():
                    self.jobs[number] = job
                    self.running |= {number} if runs else set()
                    if runs and not is_met_within(lambda number=number: "@R@" in queue().get(number, ""), 3):
                        self.cancel([number])
        # One may have preempted another.
        self.cancel(self.running - {number for number, line in queue().items() if "@R@" in line})

    def resume_short_nodes(self):
        """Slurm keeps a node drained after the GPUs that it lacked have left the site."""
        for node in on("head1", SHORT_NODES).split():
            if node_field(node, "%G") == "(null)":
                attempt("head1", f"scontrol update nodename={node} state=resume")

    def cancel(self, numbers):
        if numbers:
            attempt("head1", f"scancel {' '.join(numbers)}")
            assert is_met_within(lambda: not attempt("head1", f"squeue -hj {','.join(numbers)}").stdout, 60)
            self.jobs = {number: job for number, job in self.jobs.items() if number not in numbers}
            self.running -= {*numbers}

    def edit(self):
        """One that `check` passes. A site on which few jobs can run is edited back to the first."""
        before = self.draft.data
        while True:
            is_stuck = len(self.jobs) < QUEUED // 2 and before != self.first
            self.draft.data, words = (
                (copy.deepcopy(self.first), "all back") if is_stuck else edited(before, self.draw)
            )
            try:
                self.site = load_site(self.draft.save() / "cluster.yml")
            except BadInput:
                continue
            if self.draft.data != before:
                on_nodes = {key for key in self.draft.data if self.draft.data[key] != before.get(key)}
                return words, "head" if on_nodes <= {"policy", "partitions"} else X86_HOSTS

    def run(self, hosts):
        chosen = self.site.select(hosts)
        foretold, outcome = plan(self.site, chosen, lambda _: None), apply(self.site, chosen, lambda _: None)
        messages = " ".join(each.message for each in outcome.hosts.values()) + outcome.message
        assert foretold["ok"] == outcome.ok, f"plan said {foretold['obstacles']}, and apply {messages}"
        return outcome.ok, messages

    def step(self, hosts):
        jobs, everything, layouts = queue(), on("head1", EVERYTHING), on("head1", LAYOUTS)
        short = {*on("head1", SHORT_NODES).split()}
        could_start = dict(zip(self.jobs, starts(self.jobs.values()), strict=True))
        is_applied, messages = self.run(hosts)
        named = {}
        if not is_applied:
            changed = {*everything.splitlines()} ^ {*on("head1", EVERYTHING).splitlines()}
            assert (queue(), changed) == (jobs, set()), f"it failed halfway, with {changed}: {messages}"
            lists = re.findall(r"\bjob ((?:\d[\w\[\]-]*(?:, )?)+)", messages)
            numbers = {re.match(r"\d+", each)[0] for text in lists for each in text.split(", ") if each}
            named = {number: (self.jobs[number], number in self.running) for number in numbers}
            assert named, f"it was refused for no job: {messages}"
            self.cancel(numbers)
            jobs = queue()
            is_applied, again = self.run(hosts)
            assert is_applied, f"it is still refused without the jobs that it named: {again}"
        after = plan(self.site, self.site.select(hosts), lambda _: None)
        assert not (left := [after[kind] for kind in ("files", "daemons", "actions") if after[kind]]), left
        assert queue() == jobs
        queued = {number: job for number, job in self.jobs.items() if number not in self.running}
        can_start = starts(queued.values())
        is_offline = any(host.profile.settings.offline for host in self.site.hosts.values())
        is_offline = is_offline or {*on("head1", SHORT_NODES).split()} - short
        for number, start in zip(queued, can_start, strict=True):
            assert start or is_offline or not could_start[number], f"{queued[number]} can no longer start"
        # Until `roll`, Slurm keeps the GPUs that the site has taken away.
        if named and not after["pending"]:
            is_rebuilt = on("head1", LAYOUTS) != layouts
            for (job, ran), start in zip(
                named.values(), starts([job for job, _ in named.values()]), strict=True
            ):
                assert start in (None, UNTOLD) or (ran and is_rebuilt), (
                    f"{job} was not in the way: {messages}"
                )
        return "refused" if named else "waits for roll" if after["pending"] else "applied"


@pytest.mark.parametrize(("seed", "count"), [(1, 2), pytest.param(2, 200, marks=pytest.mark.long)])
def test_edit_is_refused_or_leaves_every_job_as_it_was_and_plan_foretells_which(draft, capsys, seed, count):
    walk, findings = Walk(draft, int(os.environ.get("MOTLEY_SEED", seed))), []
    try:
        for number in range(1, count + 1):
            walk.resume_short_nodes()
            walk.fill_queue()
            words, hosts = walk.edit()
            try:
                result = walk.step(hosts)
            except AssertionError as error:
                findings.append(result := f"edit {number} ({words}): {error}")
                walk.cancel([*walk.jobs])
                walk.draft.data = copy.deepcopy(walk.first)
                walk.site = load_site(draft.save() / "cluster.yml")
                draft.apply(X86_HOSTS)
            walk.tally[result if result not in findings else "wrong"] += 1
            with capsys.disabled():
                print(f"{number} under {len(walk.jobs)} jobs, {words}: {result}", flush=True)
        with capsys.disabled():
            print(dict(walk.tally))
        assert findings == []
    finally:
        walk.cancel([*walk.jobs])
        wait_for_empty_queue()
        # An edit of every node's settings leaves arm1 drained until a run includes it.
        restore(X86_HOSTS + ",arm1" * (node_field("arm1", "%E") != "none"))
        walk.resume_short_nodes()
