"""Runs declared benchmarks on each node type."""

import dataclasses
from collections.abc import Iterator

from motley.bench import comparing
from motley.bench.declared import Sized
from motley.bench.files import load_benchmarks
from motley.bench.jobs import A_RANK_A_CORE, Job, Outcome
from motley.bench.results import Run
from motley.bench.session import Bench, Options
from motley.model.errors import BadInput, Unreadable, quoted, suggest
from motley.model.keys.benchmarks import Benchmark
from motley.model.site import Site
from motley.model.units import counted


def unmet_need(site: Site, benchmark: Benchmark) -> str:
    lacking = [name for name in benchmark.needs if not site.description.benchmarks.variables.get(name)]
    return f"needs {', '.join(lacking)} in `benchmarks.variables`" if lacking else ""


def bench_app(site: Site, options: Options, only: list[str], nodes: list[int]) -> Run:
    declared = load_benchmarks(site.folder)
    for name in only:
        if name not in declared:
            raise BadInput(f"--only: no benchmark {quoted(name)}; {suggest(name, declared)}")
        if need := unmet_need(site, declared[name]):
            raise BadInput(f"{name} {need}")
    bench, planned = Bench(site, "app", options), list[tuple[Sized, Job]]()
    run = bench.run
    for name in dict.fromkeys(only or (name for name, each in declared.items() if not each.tunes)):
        if need := unmet_need(site, declared[name]):
            run.notes.append(f"{name} was not run: it {need}")
        else:
            sized = Sized(name, declared[name], options.is_small, site.folder)
            planned += [(sized, job) for job in _jobs(bench, sized, nodes)]
    for (sized, job), outcome in zip(planned, bench.batch.run([job for _, job in planned]), strict=True):
        _read(bench, sized, job, outcome)
    if all(each.status == "skipped" for each in run.results):
        run.findings.append("no benchmark could run on these nodes")
    comparing.add_efficiency(run.results)
    for differs, sentence in comparing.disagreements(run.results, declared):
        (run.findings if differs else run.notes).append(sentence)
    run.notes += comparing.ratios(run.results, declared)
    return bench.keep()


def _jobs(bench: Bench, sized: Sized, wanted: list[int]) -> Iterator[Job]:
    benchmark = sized.benchmark
    fitting = [pool for pool in bench.pools if pool.gpus >= benchmark.gpus]
    if not fitting:
        bench.run.notes.append(f"{sized.name} was not run: no node has {counted(benchmark.gpus, 'GPU')}")
    lacking = {
        arch: why
        for module in benchmark.modules
        for arch, why in bench.provide(module, (pool.arch for pool in fitting)).items()
    }
    counts = sorted({*(wanted if wanted and max(benchmark.nodes) > 1 else benchmark.nodes)})
    binding = A_RANK_A_CORE if benchmark.parallel == "mpi" else {}
    for pool in fitting:
        for count in counts:
            place = bench.places.best(bench.working(pool), count, benchmark.time)
            if len(place.nodes) < count:
                status, why = bench.obstacle(pool, count)
                bench.add_unrun(sized.name, pool, count, sized.size, status=status, message=why)
            elif lack := lacking.get(pool.arch):
                bench.add_unrun(sized.name, pool, count, sized.size, status="failed", message=lack)
            else:
                job = sized.job(f"{sized.name} on {count} of {pool.name}", pool, place, count)
                yield dataclasses.replace(job, over_modules=binding)


def _read(bench: Bench, sized: Sized, job: Job, outcome: Outcome) -> None:
    problem = sized.problem(bench.site.description.benchmarks.variables)
    try:
        figure = dataclasses.asdict(sized.figure(job, outcome))
    except Unreadable as why:
        bench.add(sized.name, job, outcome, sized.size, problem=problem, status="failed", message=str(why))
        return
    details = {} if (answer := figure.pop("answer")) is None else {"answer": answer}
    bench.add(sized.name, job, outcome, sized.size, problem=problem, details=details, **figure)
