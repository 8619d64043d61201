"""HPL and memory bandwidth on each node, MPI between pairs, and HPL across the nodes of each type."""

import dataclasses
import functools
import math
from collections.abc import Sequence

from motley.bench import stream
from motley.bench.comparing import stragglers
from motley.bench.figures import ratio
from motley.bench.hpl_problem import Problem, Wishes, grid, largest_n, peak, problem
from motley.bench.jobs import A_RANK_A_CORE, TEMPLATES, Job, Outcome, Trial
from motley.bench.logs import Solve, read_hpcc, read_hpl
from motley.bench.pools import Pool
from motley.bench.results import Run, Size
from motley.bench.session import Bench, Options
from motley.grouping import grouped
from motley.model.errors import BadInput, Unreadable
from motley.model.hostlist import brief, fold
from motley.model.site import Site
from motley.model.units import format_figure

HPCC = "srun hpcc\ncat hpccoutf.txt\n"
# HPL's numbers for its standard output, and for a file.
SCREEN, FILE = 6, 8
PAIR_PROBLEM = Problem((128,), (64,), 1, 2)
# Beside a site's own HPL, hpcc is there for STREAM alone, which has only to outgrow the caches.
STREAM_SHARE = 0.1
# For time limits: a slow core, and hpcc's other tests.
LEAST_GFLOPS_A_CORE, OTHER_SECONDS = 2, 2 * 3600


def bench_hpl(site: Site, options: Options, wishes: Wishes, is_swept: bool) -> Run:
    return _Hpl(Bench(site, "hpl", options), wishes).measure(is_swept)


class _Hpl:
    def __init__(self, bench: Bench, wishes: Wishes) -> None:
        self._bench, self._wishes = bench, wishes
        self._own = bench.site.description.benchmarks.hpl
        for pool in bench.pools:
            if (wishes.n or 0) > (most := largest_n(pool, 1, 1)):
                raise BadInput(f"--order: a node of {pool.name} has memory for N={most} at most")
        for module in ("hpcc", *(self._own.modules if self._own else ())):
            for why in bench.provide(module, (pool.arch for pool in bench.pools)).values():
                raise BadInput(why)

    def measure(self, is_swept: bool) -> Run:
        bench = self._bench
        usable = {pool: self._usable(pool) for pool in bench.pools}
        if is_swept:
            self._sweep(usable)
        else:
            sound = self._each_node(usable)
            # Kept now, as the rest may take hours.
            bench.keep()
            self._pairs(sound)
            self._across(sound)
            bench.run.findings += [sentence for _, sentence in stragglers(bench.run.results)]
        self._note_peaks()
        return bench.keep()

    def _usable(self, pool: Pool) -> list[str]:
        bench, nodes = self._bench, []
        for node in pool.nodes:
            why = bench.why_out(node)
            if not why and not bench.places.best([node], 1, 0).nodes:
                why = bench.obstacle(pool, 1, [node])[1]
            if why:
                unrun = {"hosts": node, "is_pinned": True, "status": "failed", "message": why}
                bench.add_unrun("hpl", pool, 1, self._wishes.size, **unrun)
            else:
                nodes.append(node)
        return nodes

    def _job(
        self, what: str, pool: Pool, nodes: Sequence[str], chosen: Problem, with_stream: bool = False
    ) -> Job:
        def dat(written: Problem, device: int) -> str:
            return TEMPLATES.get_template("hpl.dat.j2").render(problem=written, device=device)

        ranks = chosen.p * chosen.q
        seconds = OTHER_SECONDS + chosen.gigaflops / ranks / LEAST_GFLOPS_A_CORE
        files, modules, trials = {"run.sh": HPCC, "hpccinf.txt": dat(chosen, FILE)}, ["hpcc"], [Trial()]
        if self._own and chosen != PAIR_PROBLEM:
            files = {"run.sh": f"srun {self._own.command}\n", "HPL.dat": dat(chosen, SCREEN)}
            files |= {"stream.sh": HPCC, "hpccinf.txt": dat(self._stream_problem(pool), FILE)}
            modules += self._own.modules
            trials += [Trial("stream.sh")] * with_stream
        place = self._bench.places.best(nodes, len(nodes), seconds)
        title, tasks = f"{what} on {brief(nodes)}", ranks // len(nodes)
        return Job(title, pool, place, len(nodes), tasks, modules, files, trials, over_modules=A_RANK_A_CORE)

    def _stream_problem(self, pool: Pool) -> Problem:
        return problem(pool, 1, Wishes(STREAM_SHARE, self._wishes.is_small) if self._own else self._wishes)

    def _solves(self, name: str, job: Job, outcome: Outcome, chosen: Problem, is_pinned: bool) -> list[Solve]:
        add = functools.partial(self._bench.add, name, job, outcome, self._wishes.size, is_pinned=is_pinned)
        try:
            solves = read_hpl(outcome.trial()[0])
            if len(solves) != (wanted := len(chosen.sizes) * len(chosen.blocks)):
                raise Unreadable(f"HPL solved {len(solves)} of {wanted} problems")
        except Unreadable as why:
            add(status="failed", message=str(why))
            return []
        node_peak = None if outcome.is_emulated else peak(job.pool, outcome.cpu)
        for solve in solves:
            details = {key: value for key, value in dataclasses.asdict(solve).items() if key != "gflops"}
            if node_peak:
                details |= {"peak": node_peak * job.nodes, "of_peak": solve.gflops / node_peak / job.nodes}
            sizes = f"N={solve.n} NB={solve.nb} {solve.p}x{solve.q}"
            measured = {"value": solve.gflops, "unit": "Gflop/s", "problem": sizes, "details": details}
            add(**measured)
        return solves

    def _figures(
        self, job: Job, outcome: Outcome, fields: dict[str, tuple[str, str]], size: Size, **more: object
    ) -> None:
        """Of hpcc's summary. `fields` has each result's name, with its field and its unit."""
        for name, (field, unit) in fields.items():
            try:
                summary = read_hpcc(outcome.trial(len(job.trials) - 1)[0])
                if summary.ranks != (ranks := job.nodes * job.tasks):
                    raise Unreadable(f"it ran on {summary.ranks} of {ranks} ranks; MPI did not join them")
                value = getattr(summary, field)
                found = {"value": value, "unit": unit, "is_lower_better": field == "latency"}
            except Unreadable as why:
                found = {"status": "failed", "message": str(why)}
            self._bench.add(name, job, outcome, size, is_pinned=True, **more, **found)

    def _each_node(self, usable: dict[Pool, list[str]]) -> dict[Pool, list[str]]:
        """Returns the nodes that solved their problem."""
        chosen = {pool: problem(pool, 1, self._wishes) for pool in usable}
        jobs = [
            self._job("HPL", pool, [node], chosen[pool], True) for pool in usable for node in usable[pool]
        ]
        sound: dict[Pool, list[str]] = {pool: [] for pool in usable}
        for job, outcome in zip(jobs, self._bench.batch.run(jobs), strict=True):
            if self._solves("hpl", job, outcome, chosen[job.pool], True):
                sound[job.pool] += job.place.nodes
            self._stream(job, outcome)
        return sound

    def _stream(self, job: Job, outcome: Outcome) -> None:
        (n,), cache = self._stream_problem(job.pool).sizes, outcome.cache_bytes
        size = Wishes(is_small=self._wishes.is_small).size if self._own else self._wishes.size
        details = {"array_bytes": stream.array_bytes(n), **({"cache_bytes": cache} if cache else {})}
        fields = {stream.bandwidth_name(n, cache, size == "small"): ("memory_bandwidth", "GB/s")}
        self._figures(job, outcome, fields, size, problem=f"N={n}", details=details)

    def _together(self, pool: Pool, nodes: list[str]) -> list[str]:
        """The most of them that one job can have, in a grid that is not flat."""
        inside = self._bench.places.best(nodes, len(nodes), math.inf).nodes
        counts = range(len(inside), max(len(inside) - 4, 1), -1)
        square = (count for count in counts for p, q in [grid(count * pool.cores)] if q <= 8 * p)
        taken = inside[: next(square, len(inside))]
        if left := set(nodes).difference(taken):
            why = "no partition gives one job all" if len(inside) < len(nodes) else "the grid would be flat"
            self._bench.run.notes.append(f"{brief(left)} is not in the run across {pool.name}: {why}")
        return taken

    def _pairs(self, sound: dict[Pool, list[str]]) -> None:
        def partition(node: str) -> str:
            return self._bench.places.best([node], 1, OTHER_SECONDS).partition

        jobs = [
            self._job("MPI", pool, pair, PAIR_PROBLEM)
            for pool in sound
            for nodes in grouped(sound[pool], partition).values()
            for pair in pairs(nodes)
            if self._bench.places.best(pair, 2, OTHER_SECONDS).nodes == pair
        ]
        fields = {"mpi-latency": ("latency", "µs"), "mpi-bandwidth": ("bandwidth", "GB/s")}
        for job, outcome in zip(jobs, self._bench.batch.run(jobs), strict=True):
            # Ping-pong is the same whatever the size.
            self._figures(job, outcome, fields, "full")

    def _run(
        self, name: str, sets: list[tuple[Pool, list[str]]], is_swept: bool
    ) -> list[tuple[Job, list[Solve]]]:
        chosen = [problem(pool, len(nodes), self._wishes, is_swept) for pool, nodes in sets]
        jobs = [self._job("HPL", *each, sizes) for each, sizes in zip(sets, chosen, strict=True)]
        ended = zip(jobs, self._bench.batch.run(jobs), chosen, strict=True)
        return [(job, self._solves(name, job, outcome, sizes, False)) for job, outcome, sizes in ended]

    def _across(self, sound: dict[Pool, list[str]]) -> None:
        sets = [(pool, self._together(pool, nodes)) for pool, nodes in sound.items()]
        self._run("hpl", [(pool, nodes) for pool, nodes in sets if nodes[1:]], False)

    def _sweep(self, usable: dict[Pool, list[str]]) -> None:
        sets = [(pool, nodes[:1]) for pool, nodes in usable.items() if nodes]
        sets += [(pool, some) for pool, nodes in usable.items() if (some := self._together(pool, nodes))[1:]]
        ended = self._run("hpl-sweep", sets, True)
        emulated = {each.kind for each in self._bench.run.results if each.is_emulated}
        for job, solves in ended:
            if solves and job.pool.name not in emulated:
                self._bench.run.notes.append(f"{fold(job.place.nodes)}: {verdict(solves)}")

    def _note_peaks(self) -> None:
        run = self._bench.run
        timed = (each for each in run.results if each.speed and each.unit == "Gflop/s")
        for name, alike in grouped(timed, lambda each: each.kind).items():
            hint = "state `clock` and `flops_per_cycle` with its hardware"
            if any("peak" not in each.details for each in alike):
                run.notes.append(f"the peak of {name} is not known; {hint}")
            elif any(each.details["of_peak"] > 1 for each in alike):
                run.notes.append(f"{name} is above its peak, so it runs above its base clock; {hint}")


def pairs(nodes: list[str]) -> list[list[str]]:
    """Neighbours. Every node is in one, and with an odd number one node is in two."""
    starts = sorted({*range(0, len(nodes) - 1, 2), len(nodes) - 2}) if nodes[1:] else []
    return [nodes[start : start + 2] for start in starts]


def verdict(solves: list[Solve]) -> str:
    best, sizes = max(solves, key=lambda each: each.gflops), sorted({each.n for each in solves})
    smallest = max(each.gflops for each in solves if each.n == sizes[0])
    text = f"best at N={best.n} NB={best.nb}, with {format_figure(best.gflops)} Gflop/s"
    if best.n > sizes[0]:
        more = ratio(best.gflops, smallest) - 1
        text += f", {more:.0%} more than the {format_figure(smallest)} at N={sizes[0]}"
    return text + ("; a larger problem may give more" if best.n == sizes[-1] else "")
