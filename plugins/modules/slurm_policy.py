#!/usr/bin/python
from __future__ import annotations

import json
import tempfile
from typing import Any

from ..module_utils.host import HostError, Run
from ..module_utils.jobs.obstacles import with_policy
from ..module_utils.jobs.offer import live_offer
from ..module_utils.module import argument_spec, serve
from ..module_utils.policy import difference, sacctmgr
from ..module_utils.policy.difference import Change, Record
from ..module_utils.policy.plan import RECORD, plan_policy, recorded_policy
from ..module_utils.records import write_record
from ..module_utils.slurm.commands import Slurm

DOCUMENTATION = """
module: slurm_policy
short_description: Makes Slurm's accounts, users, QOS, remote licences and reservations as declared
description:
  - Changes the difference. What was never declared is left alone, unless the policy says to prune.
  - Changes nothing that a running or waiting job needs, and never a job's record.
options:
  policy: {description: As the table C(policy) gives it., type: json, required: true}
  prefix: {description: Slurm's install prefix., type: str, default: /usr}
  conf_dir: {description: The folder of slurm.conf., type: str, default: /etc/slurm}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)

# Removing a coordinator from an account can reveal the same one on a sub-account.
PASSES = 3
LONGEST_SECONDS = 3600
# While it exists, slurmctld's copy of the accounts may be behind the database.
UNREAD = RECORD.with_name("policy.unread")


class Policy:
    def __init__(self, slurm: Slurm, wanted: dict[str, Any]) -> None:
        self._slurm, self._wanted = slurm, wanted
        self._record: Record = recorded_policy()
        self._stated = {**wanted["database"], "reservation": dict.fromkeys(wanted["reservations"], ())}
        self._changes: list[Change] = []
        self._steps: list[tuple[str, str, list[str]]] = []
        self.must_reconfigure = UNREAD.exists()

    @property
    def is_recorded(self) -> bool:
        return self._record == difference.recorded(self._stated, {})

    def compare(self, is_read_only: bool = False) -> list[str]:
        """Plans the changes, and returns the problems that block them."""
        plan = plan_policy(self._slurm, self._wanted, is_read_only)
        self._changes, self._steps = plan.changes, plan.steps
        self.must_reconfigure |= difference.reaches_sub_accounts(plan.changes, plan.live)
        # In check mode preflight reports them, as it also knows the new slurm.conf.
        if is_read_only or not (plan.changes or plan.steps):
            return []
        offer = live_offer(self._slurm)
        return list(with_policy(self._slurm, offer, offer, plan).problems(may_wait=False))

    def sentences(self) -> list[str]:
        sentences = [batch.sentence() for batch in sacctmgr.batches(self._changes)]
        return sentences + [
            " ".join([verb, "reservation", name, *settings]) for verb, name, settings in self._steps
        ]

    def apply(self) -> None:
        # Saved first, so that what an interrupted run has made is not taken for the admin's work.
        self._save(self._record)
        if self.must_reconfigure:
            UNREAD.touch()
        complaints = []
        for _ in range(PASSES):
            if not self.sentences():
                break
            complaints = self._change()
            if problems := self.compare():
                raise HostError("\n".join(problems))
        if left := self.sentences():
            raise HostError("\n".join([f"Slurm did not take this: {'; '.join(left[:5])}", *complaints[:15]]))
        self._save({})
        if self.must_reconfigure:
            self._slurm.run("scontrol", "reconfigure")
            UNREAD.unlink(missing_ok=True)

    def _change(self) -> list[str]:
        """Returns Slurm's error messages. The next comparison shows whether they matter."""
        attempt, results = self._slurm.attempt, []
        batches, cluster = sacctmgr.batches(self._changes), self._wanted["cluster"]
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
            print(sacctmgr.additions(batches, cluster), file=file, flush=True)
            if script := sacctmgr.script(batches, cluster, file.name):
                words = ("sacctmgr", "--immediate", "--quiet")
                results.append(attempt(*words, feed=script, timeout=LONGEST_SECONDS))
        for verb, name, settings in self._steps:
            results.append(attempt("scontrol", verb, f"reservationname={name}", *settings))
        return [line.strip() for each in results for line in each.stderr.splitlines()]

    def _save(self, earlier: Record) -> None:
        if (record := difference.recorded(self._stated, earlier)) != self._record:
            write_record(RECORD, {"format": 1, "stated": record})
            self._record = record


def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    slurm, wanted = Slurm.of(params), json.loads(params["policy"])
    if not (wanted["database"] or wanted["reservations"] or wanted["prune"] or RECORD.exists()):
        return {}
    policy = Policy(slurm, wanted)
    try:
        if run.check_mode and not slurm.is_running():
            raise HostError("slurmctld is down")
        problems = policy.compare(run.check_mode)
    except HostError:
        # An earlier role may be about to start it.
        if run.change("compare the accounts and reservations, once Slurm answers"):
            raise
        return {}
    if problems:
        raise HostError("\n".join(problems))
    run.changes += (
        policy.sentences() + ["reconfigure slurmctld, for the sub-accounts"] * policy.must_reconfigure
    )
    if not run.check_mode:
        policy.apply()
    return {"must_run": not policy.is_recorded}


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
