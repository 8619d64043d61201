"""Finds the settings that make a module faster on a node type, and has the module use them."""

import dataclasses
import statistics
from dataclasses import dataclass

from motley.bench import tuning
from motley.bench.comparing import agree
from motley.bench.declared import Figure, Sized
from motley.bench.figures import as_printed, speed_ratio
from motley.bench.files import load_benchmarks
from motley.bench.jobs import Job, Outcome, Trial
from motley.bench.pools import Pool
from motley.bench.results import Result, Run
from motley.bench.run_apps import unmet_need
from motley.bench.session import Bench, Options
from motley.bench.tuning import Gain, Settings
from motley.derive.software import KIND_FILE
from motley.grouping import grouped
from motley.model.discovered import store
from motley.model.errors import BadInput, Unreadable, quoted, suggest
from motley.model.site import Site
from motley.model.units import format_figure
from motley.software import oneapi
from motley.software.build import SoftwareTree
from motley.software.modules import tunable_modules
from motley.software.tuned import TUNED_FILE, load_tuned, tuned_text


@dataclass(frozen=True)
class _Series:
    """One job's trials. The first of `tried` is the default, and the first trial warms the node up."""

    job: Job
    tried: list[Settings]
    order: list[int]


def tune(site: Site, options: Options, module: str, node_type: str | None, repeats: int) -> Run:
    sized = _workload(site, module, options.is_small)
    known = sorted({host.profile.node_type for host in site.with_role("compute")})
    if node_type and node_type not in known:
        raise BadInput(f"--kind: no hardware {quoted(node_type)}; {suggest(node_type, known)}")
    stored = {name: dict(each) for name, each in load_tuned(site.folder).items()}
    hosts = [host for host in options.hosts if node_type in (None, host.profile.node_type)]
    bench = Bench(site, "tune", dataclasses.replace(options, hosts=hosts))
    by_type = grouped(bench.pools, lambda pool: pool.node_type).values()
    usual = [max(alike, key=lambda pool: len(pool.nodes)) for alike in by_type]
    before = dict(own := stored.setdefault(module, {}))
    for pool, winner in _Tuner(bench, sized, module, repeats).winners(usual).items():
        if winner:
            own[pool.node_type] = winner
        elif own.pop(pool.node_type, None):
            bench.run.notes.append(f"{module} on {pool.node_type} is back to its default")
    if all(each.status == "skipped" for each in bench.run.results):
        bench.run.findings.append("nothing could be tuned on these nodes")
    run = bench.keep()
    if own != before:
        store(site.folder / TUNED_FILE, tuned_text(stored))
        SoftwareTree(site).rewrite_module(module)
    return run


def _workload(site: Site, module: str, is_small: bool) -> Sized:
    if not (software := site.description.software):
        raise BadInput(f"{site.name} has no `software`, and so no module to tune")
    # The site's own come last, and win.
    declared = load_benchmarks(site.folder)
    workloads = {each.tunes: (name, each) for name, each in declared.items() if each.tunes}
    offered = sorted(tunable_modules(software).intersection(workloads))
    if module not in offered:
        why = "is not in the site's `software`" if module in workloads else "has no benchmark that `tunes` it"
        raise BadInput(f"--environment: {quoted(module)} {why}; {suggest(module, offered, 'add one')}")
    name, benchmark = workloads[module]
    if need := unmet_need(site, benchmark):
        raise BadInput(f"{name} {need}")
    return Sized(name, benchmark, is_small, site.folder)


class _Tuner:
    def __init__(self, bench: Bench, sized: Sized, module: str, repeats: int) -> None:
        self._bench, self._sized, self._module, self._repeats = bench, sized, module, repeats

    def winners(self, pools: list[Pool]) -> dict[Pool, Settings]:
        """For each pool that was measured; empty where the default is as good as any."""
        jobs = [job for pool in pools if (job := self._job(pool))]
        benchmark, notes = self._sized.benchmark, self._bench.run.notes
        first = [self._series(job, tuning.candidates(benchmark, job.cpus_a_task), 1) for job in jobs]
        screened = self._measure(first, "trial")
        # The best of many is partly luck, so it is measured anew.
        gains = {pool: [(each.settings, gain) for each, gain in found] for pool, found in screened.items()}
        finalists = {job: tuning.finalists(gains[job.pool]) for job in jobs if gains.get(job.pool)}
        second = [self._series(job, changes, 2) for job, changes in finalists.items()]
        winners: dict[Pool, Settings] = {pool: {} for pool in screened if not screened[pool]}
        for pool, finals in self._measure(second, "final").items():
            winners[pool] = {}
            if finals:
                best, gain = max(finals, key=lambda each: (each[1].is_proved, each[1].gain))
                winners[pool] = best.settings if gain.is_proved else {}
                notes.append(f"{self._module} on {pool.node_type}: {self._verdict(best, gain)}")
        return winners

    def _verdict(self, best: Result, gain: Gain) -> str:
        own = (each for each in self._bench.run.results if (each.kind, each.problem) == (best.kind, "final"))
        default = next(each for each in own if not each.settings)
        figures = (
            f"{format_figure(best.value)} {best.unit} against the default's {format_figure(default.value)}"
        )
        speed = f"gives {gain.gain:+.1%} against a noise of {gain.noise:.1%}"
        end = "the module now uses it" if gain.is_proved else "no gain, and the default stays"
        return f"{tuning.in_words(best.settings)} {speed}; {end} (speed at size {best.size}: {figures})"

    def _job(self, pool: Pool) -> Job | None:
        bench, benchmark, name = self._bench, self._sized.benchmark, f"tune {self._module}"
        is_intels, size = self._module in oneapi.PINNED, self._sized.size
        if pool.gpus < benchmark.gpus or (is_intels and pool.arch != "x86_64"):
            bench.add_unrun(name, pool, 1, size, status="skipped", message="it does not run on these nodes")
            return None
        places = {n: bench.places.best(bench.working(pool), n, benchmark.time) for n in benchmark.nodes}
        count = max((count for count, place in places.items() if count <= len(place.nodes)), default=0)
        lacks = [why for each in benchmark.modules for why in bench.provide(each, [pool.arch]).values()]
        if lacks or not count:
            why = lacks[0] if lacks else bench.obstacle(pool, min(places))[1]
            bench.add_unrun(name, pool, 1, size, status="failed", message=why)
            return None
        return self._sized.job(f"{self._module} on {pool.node_type}", pool, places[count], count)

    def _series(self, job: Job, changes: list[Settings], effort: int) -> _Series:
        tried = [{}, *changes]
        order = [0, *tuning.mixed_order(len(tried), self._repeats * effort)]
        trials = [Trial(variables=tuning.variables(tried[index], job.cpus_a_task)) for index in order]
        untuned = {**job.variables, "MOTLEY_UNTUNED": "1"}
        title = f"{job.title}, {len(trials)} trials"
        job = dataclasses.replace(job, title=title, trials=trials, variables=untuned, needs_true_times=True)
        return _Series(job, tried, order)

    def _measure(self, every: list[_Series], stage: str) -> dict[Pool, list[tuple[Result, Gain]]]:
        ended = zip(every, self._bench.batch.run([each.job for each in every]), strict=True)
        judged = {series.job.pool: self._judge(series, outcome, stage) for series, outcome in ended}
        return {pool: gains for pool, gains in judged.items() if gains is not None}

    def _judge(self, series: _Series, outcome: Outcome, stage: str) -> list[tuple[Result, Gain]] | None:
        def add(index: int, **more: object) -> Result:
            facts = {"problem": stage, "settings": series.tried[index], **more}
            return self._bench.add(f"tune {self._module}", series.job, outcome, self._sized.size, **facts)

        def figures(index: int) -> list[Figure]:
            turns = (turn for turn, each in enumerate(series.order) if turn and each == index)
            return [self._sized.figure(series.job, outcome, turn) for turn in turns]

        def measured(taken: list[Figure]) -> dict[str, object]:
            # Only this mean keeps the gain of the paired test: the mean of ratios is the ratio of means.
            value = as_printed(statistics.geometric_mean(each.value for each in taken))
            return {"value": value, "unit": taken[0].unit, "is_lower_better": taken[0].is_lower_better}

        if outcome.is_emulated:
            add(0, status="skipped", message="its times are meaningless, as it is emulated")
            return None
        try:
            defaults = figures(0)
            if outcome.trouble:
                raise Unreadable(outcome.trouble)
            if outcome.said("kind") != series.job.pool.node_type:
                raise Unreadable(f"{KIND_FILE} does not name the node's hardware; run `apply`")
            self._require_agreement(defaults)
        except Unreadable as why:
            add(0, status="failed", message=str(why))
            return None
        default = add(0, **measured(defaults))
        gains = []
        for index in range(1, len(series.tried)):
            try:
                self._require_agreement([*(taken := figures(index)), *defaults])
            except Unreadable as why:
                # A setting that these nodes cannot use is no fault of theirs.
                message = f"{tuning.in_words(series.tried[index])} does not work: {why}"
                add(index, status="skipped", message=message)
                continue
            paired = tuning.gain(*([_speed(each) for each in side] for side in (taken, defaults)))
            result = add(index, **measured(taken))
            gain = Gain(speed_ratio(result.value, default.value, result.is_lower_better) - 1, paired.noise)
            result.details = dataclasses.asdict(gain)
            gains.append((result, gain))
        return gains

    def _require_agreement(self, figures: list[Figure]) -> None:
        answers = [each.answer for each in figures if each.answer is not None]
        if answers and not agree(answers, self._sized.benchmark.tolerance):
            raise Unreadable(f"the answers differ, from {min(answers):.10g} to {max(answers):.10g}")


def _speed(figure: Figure) -> float:
    return 1 / figure.value if figure.is_lower_better else figure.value
