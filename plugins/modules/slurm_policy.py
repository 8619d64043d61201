#!/usr/bin/python
from __future__ import annotations

import json
from contextlib import nullcontext
from typing import Any

from ..module_utils.host import HostError, Run
from ..module_utils.jobs.obstacles import with_policy
from ..module_utils.jobs.offer import live_offer
from ..module_utils.module import argument_spec, serve
from ..module_utils.policy import difference, sacctmgr
from ..module_utils.policy.difference import Change, Record
from ..module_utils.policy.following import ALLOW_WORD
from ..module_utils.policy.plan import RECORD, TABLE, changing_policy, plan_policy, recorded_policy
from ..module_utils.records import read_record, remove_record, write_record
from ..module_utils.slurm.commands import Slurm

DOCUMENTATION = """
module: slurm_policy
short_description: Makes Slurm's accounts, users, QOS, remote licences and reservations as declared
description:
  - Changes the difference. What was never declared is left alone, unless the policy says to prune.
  - Changes nothing that a running or waiting job needs, and never a job's record.
options:
  policy: {description: As the table C(policy) gives it., type: json, required: true}
  allowed: {description: The values given to C(--allow)., type: list, elements: str, default: []}
  prefix: {description: Slurm's install prefix., type: str, default: /usr}
  conf_dir: {description: The folder of slurm.conf., type: str, default: /etc/slurm}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)

# Removing a coordinator from an account can reveal the same one on a sub-account.
PASSES = 3
# While it exists, slurmctld's copy of the accounts may be behind the database.
UNREAD = RECORD.with_name("policy.unread")


class Policy:
    def __init__(self, slurm: Slurm, wanted: dict[str, Any], trusts_empty: bool = False) -> None:
        self._slurm, self._wanted, self._trusts_empty = slurm, wanted, trusts_empty
        self._table = wanted if "follows" in wanted else {}
        self.unread: list[str] = []
        self._record: Record = recorded_policy()
        self._stated = {**wanted["database"], "reservation": dict.fromkeys(wanted["reservations"], ())}
        self._changes: list[Change] = []
        self._steps: list[tuple[str, str, list[str]]] = []
        self.must_reconfigure = UNREAD.exists()

    @property
    def is_recorded(self) -> bool:
        return self._record == difference.recorded(self._stated, {}) and read_record(TABLE) == self._table

    def compare(self, is_read_only: bool = False) -> list[str]:
        """Plans the changes, and returns the problems that block them."""
        plan = plan_policy(self._slurm, self._wanted, is_read_only, trusts_empty=self._trusts_empty)
        self._changes, self._steps, self.unread = plan.changes, plan.steps, plan.unread
        self._stated |= plan.wanted.database
        self.must_reconfigure |= difference.reaches_sub_accounts(plan.changes, plan.live)
        # In check mode preflight reports them, as it also knows the new slurm.conf.
        if is_read_only or not (plan.changes or plan.steps):
            return [] if is_read_only else plan.wanted.errors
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
        if read_record(TABLE) != self._table:
            write_record(TABLE, self._table) if self._table else remove_record(TABLE)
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
            said = [*self.unread, *complaints[:15]]
            raise HostError("\n".join([f"Slurm did not take this: {'; '.join(left[:5])}", *said]))
        self._save({})
        if self.must_reconfigure:
            self._slurm.reconfigure()
            UNREAD.unlink(missing_ok=True)

    def _change(self) -> list[str]:
        """Returns Slurm's error messages. The next comparison shows whether they matter."""
        complaints = sacctmgr.carry_out(self._slurm, self._changes, self._wanted["cluster"])
        for verb, name, settings in self._steps:
            result = self._slurm.attempt("scontrol", verb, f"reservationname={name}", *settings)
            complaints += map(str.strip, result.stderr.splitlines())
        return complaints

    def _save(self, earlier: Record) -> None:
        if (record := difference.recorded(self._stated, earlier)) != self._record:
            write_record(RECORD, {"format": 1, "stated": record})
            self._record = record


def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    slurm, wanted = Slurm.of(params), json.loads(params["policy"])
    if not (wanted["database"] or wanted["reservations"] or wanted["prune"] or RECORD.exists()):
        return {}
    with nullcontext() if run.check_mode else changing_policy():
        return _converge(run, slurm, Policy(slurm, wanted, ALLOW_WORD in params["allowed"]))


def _converge(run: Run, slurm: Slurm, policy: Policy) -> dict[str, Any]:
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
    run.pending += policy.unread
    if not run.check_mode:
        policy.apply()
    return {"must_run": not policy.is_recorded}


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
