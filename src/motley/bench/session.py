"""What the benchmark commands share: the nodes, the queue, the modules, and the kept run."""

import dataclasses
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from motley.bench import results
from motley.bench.batch import Batch
from motley.bench.jobs import Job, Outcome
from motley.bench.pools import Places, Pool, pools
from motley.bench.results import Result, Run, Size
from motley.checks.runner import require_user_name
from motley.grouping import grouped
from motley.model.catalogue import NEED_ARCHIVE, catalogue, listed
from motley.model.errors import BadInput, Failure
from motley.model.hostlist import brief, fold
from motley.model.site import Host, Site
from motley.model.units import Arch
from motley.runs import Say, require_real
from motley.slurm.admission import in_words
from motley.software.build import SoftwareTree

# Lmod counts a withdrawn module as available.
AVAILABLE = """for name; do
  module is-avail "$name" 2>/dev/null || continue
  module --raw show "$name" 2>&1 | grep -q '^-- Withdrawn' || echo "@ $name"
done"""


@dataclass(frozen=True)
class Options:
    hosts: list[Host]
    user: str | None
    is_small: bool
    wait: float
    say: Say


class Bench:
    def __init__(self, site: Site, command: str, options: Options) -> None:
        require_real(site)
        require_user_name(options.user)
        self.site, self.options = site, options
        self.pools = pools(site, options.hosts)
        if not self.pools:
            raise BadInput("no compute node in service is among these hosts")
        self.run, nodes = results.begin(command), {node for pool in self.pools for node in pool.nodes}
        logs = results.results_folder(site) / self.run.name
        self.batch = Batch(site, options.user, nodes, options.wait, logs, options.say)
        self.places = Places(site, self.batch.entry.ways.get, self.batch.node_counts)
        self.batch.require_folder()
        self.why_out = self.batch.nodes_out()

    def working(self, pool: Pool) -> list[str]:
        return [node for node in pool.nodes if not self.why_out(node)]

    def obstacle(self, pool: Pool, count: int, nodes: Collection[str] = ()) -> tuple[str, str]:
        """The status and the reason of a job that gets no place on so many of the pool's nodes, or of these.

        One that the cluster is too small for is skipped. One that it ought to manage has failed.
        """
        places, wanted = self.places, {*(nodes or pool.nodes)}
        if len(wanted) < count:
            return "skipped", "the chosen hosts do not include so many"
        if not (large := [name for name, own in places.members.items() if len(own & wanted) >= count]):
            named = self.site.description.benchmarks.partition
            where = "`benchmarks.partition` does not have" if named else "no partition has"
            return "skipped", f"{where} {'so many' if count > 1 else brief(wanted)}"
        if not (fitting := [name for name in large if count in places.counts(name)]):
            return "skipped", f"MinNodes or MaxNodes of partition {', '.join(large)} does not allow it"
        if all(name in self.batch.entry.refusals for name in fitting):
            refusals = [each for name in fitting for each in self.batch.entry.refusals[name]]
            hint = "; name a user who may with --user" if any(each.user for each in refusals) else ""
            return "failed", in_words(refusals) + hint
        out = grouped((node for node in pool.nodes if node in wanted and self.why_out(node)), self.why_out)
        reasons = "; ".join(f"{brief(names)}: {why}" for why, names in out.items())
        return "failed", f"too few of its nodes take jobs ({reasons})"

    def available(self, modules: Iterable[str]) -> set[str]:
        said = self.batch.as_user("bash", "-lc", AVAILABLE, "-", *modules)
        return set(re.findall(r"^@ (\S+)$", said, re.MULTILINE))

    def provide(self, module: str, architectures: Iterable[Arch]) -> dict[Arch, str]:
        """Builds what has never been built. Returns the reason for each architecture that lacks it."""
        name, wanted = module.partition("/")[0], list(dict.fromkeys(architectures))
        software, is_there = self.site.description.software, bool(self.available([module]))
        is_listed = bool(software and any(entry.name == name for entry in listed(software)))
        if not software or not (is_listed or (name in catalogue() and name not in NEED_ARCHIVE)):
            hint = "add it to `software`, and run `apply` and `software.build`"
            return {} if is_there else dict.fromkeys(wanted, f"there is no module {module}; {hint}")
        applications = {name: software.applications.get(name, ())}
        alone = {"applications": applications, "environments": (), "oneapi": None}
        description = self.site.description.model_copy(update={"software": software.model_copy(update=alone)})
        tree = SoftwareTree(dataclasses.replace(self.site, description=description))
        rows = [row for row in tree.rows() if module in (row["module"], row["module"].partition("/")[0])]
        built = {row["arch"] for row in rows if row["checked_at"] and is_there}
        # Then it is the site's own module of that name, which one of Motley's would hide.
        if is_there and not built:
            return {}
        lacking = {}
        for arch in (arch for arch in wanted if arch not in built):
            if not any(row["arch"] == arch for row in rows):
                lacking[arch] = f"the site has no {module} for {arch}"
            elif not (report := tree.build([module], arch, False, 1, self.options.say))["ok"]:
                why = "".join(each["message"] for each in report["builds"])
                raise Failure(f"{module} could not be built for {arch}: {why}")
        return lacking

    def add(self, benchmark: str, job: Job, outcome: Outcome, size: Size, **more: object) -> Result:
        hosts = outcome.said("nodes") or (fold(job.place.nodes) if len(job.place.nodes) == job.nodes else "")
        facts = {"hosts": hosts, "is_emulated": outcome.is_emulated, "log": outcome.log}
        return self.add_unrun(benchmark, job.pool, job.nodes, size, **facts, **more)

    def add_unrun(self, benchmark: str, pool: Pool, nodes: int, size: Size, **more: object) -> Result:
        where = {"benchmark": benchmark, "kind": pool.name, "arch": pool.arch, "nodes": nodes, "size": size}
        self.run.results.append(result := Result.model_validate(where | more))
        return result

    def keep(self) -> Run:
        results.keep(self.site, self.run)
        return self.run
