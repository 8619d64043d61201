"""What the benchmark commands share: the nodes, the queue, the modules, and the kept run."""

import dataclasses
import re
from collections.abc import Iterable
from dataclasses import dataclass

from motley.bench import results
from motley.bench.batch import Batch
from motley.bench.jobs import Job, Outcome
from motley.bench.pools import Places, Pool, pools
from motley.bench.results import Result, Run
from motley.checks.runner import require_user_name
from motley.model.catalogue import NEED_ARCHIVE, catalogue, listed
from motley.model.errors import BadInput, Failure
from motley.model.hostlist import fold
from motley.model.site import Host, Site
from motley.model.units import Arch
from motley.runs import Say, require_real
from motley.software.build import SoftwareTree

AVAILABLE = 'for name; do if module is-avail "$name" 2>/dev/null; then echo "@ $name"; fi; done'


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
        self.run, self.places = results.begin(command), Places(site)
        logs = results.results_folder(site) / self.run.name
        self.batch = Batch(site, options.user, options.wait, logs, options.say)
        self.batch.require_folder()
        self.why_out = self.batch.nodes_out()

    def working(self, pool: Pool) -> list[str]:
        return [node for node in pool.nodes if not self.why_out(node)]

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
        built = {row["arch"] for row in rows if row["checked_at"]}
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

    def add(self, benchmark: str, job: Job, outcome: Outcome, **more: object) -> Result:
        hosts = outcome.said("nodes") or (fold(job.place.nodes) if len(job.place.nodes) == job.nodes else "")
        facts = {"hosts": hosts, "is_emulated": outcome.is_emulated, "log": outcome.log}
        return self.add_unrun(benchmark, job.pool, job.nodes, **facts, **more)

    def add_unrun(self, benchmark: str, pool: Pool, nodes: int, **more: object) -> Result:
        where = {"benchmark": benchmark, "kind": pool.name, "arch": pool.arch, "nodes": nodes}
        self.run.results.append(result := Result.model_validate(where | more))
        return result

    def keep(self) -> Run:
        results.keep(self.site, self.run)
        return self.run
