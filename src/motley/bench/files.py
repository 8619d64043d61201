"""The declared benchmarks, Motley's and the site's, and the stored settings of `tune`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from motley.model.document import Document
from motley.model.keys.benchmarks import THREAD_SHARE, THREADS, Benchmark, Tuned
from motley.model.mistakes import Findings, InvalidSite, KeyPath, Mistake, Unreadable, quoted, suggest
from motley.model.validate import validated, validated_stored
from motley.readers.saved import read_saved

SHIPPED = Path(__file__).with_name("shipped")
TUNED_FILE = "tuned.yml"
TUNED_HEADING = "# Written by `motley tune`. After a change here, run `motley software.build`.\n"
MOST_TRIES = 50
# By module, then by kind of hardware.
Tunings = Mapping[str, Mapping[str, Mapping[str, str]]]


def load_benchmarks(folder: Path) -> dict[str, Benchmark]:
    """A file of the site's is laid over Motley's of the same name. Raises InvalidSite."""
    shipped = {file.stem: Document(file).data for file in sorted(SHIPPED.glob("*.yml"))}
    found = {name: Benchmark.model_validate(data) for name, data in shipped.items()}
    files, mistakes = own_files(folder), list[Mistake]()
    for file in files:
        try:
            document = Document(file)
            data, findings = document.data, document.findings
            if [other.stem for other in files].count(file.stem) > 1:
                findings.add((), "is there as .yml and as .yaml", "keep one")
            if not isinstance(data, dict):
                findings.add((), "has no keys", "a benchmark needs at least `run: a command`")
                raise InvalidSite(findings.mistakes)
            found[file.stem] = validated(Benchmark, _laid_over(shipped.get(file.stem, {}), data), findings)
            _check(found[file.stem], data.keys(), {*shipped, *(each.stem for each in files)}, findings)
            for name in found[file.stem].files:
                try:
                    text_beside(folder, name)
                except Unreadable as why:
                    findings.add(("files",), f"{name}: {why}", "name a data file in `needs`, by its path")
            mistakes += findings.mistakes
        except InvalidSite as invalid:
            mistakes += invalid.mistakes
    if mistakes:
        raise InvalidSite(mistakes)
    return found


def own_files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.glob("benchmarks/[!.]*") if file.suffix in (".yml", ".yaml"))


def text_beside(folder: Path, name: str) -> str:
    """One of a benchmark's `files`. Raises Unreadable."""
    own = folder / "benchmarks" / name
    return read_saved(SHIPPED / name if (SHIPPED / name).exists() and not own.exists() else own, 1)


def _laid_over(base: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    added = {
        key: base.get(key, {}) | own[key] for key in ("variables", "small") if isinstance(own.get(key), dict)
    }
    return base | own | added


def _check(benchmark: Benchmark, stated: Iterable[str], names: set[str], findings: Findings) -> None:
    if not benchmark.run:
        findings.add(("run",), "is empty", "give the commands to time")
    if benchmark.figure and benchmark.read != "seconds":
        findings.add(("figure",), f"has no effect with `read: {benchmark.read}`", "keep one")
    elif benchmark.figure and not benchmark.better:
        findings.add(("figure",), "could be better high or low", "add `better: higher` or `better: lower`")
    for key in {"unit", "better"}.intersection(stated) if not benchmark.figure else ():
        findings.add((key,), "has no effect without `figure`", "remove it")
    if benchmark.against and benchmark.against not in names:
        problem = f"no benchmark {quoted(benchmark.against)}"
        findings.add(("against",), problem, suggest(benchmark.against, sorted(names)))
    if bool(benchmark.tunes) != bool(benchmark.tries):
        findings.add(
            ("tunes" if benchmark.tunes else "tries",), "`tunes` and `tries` go together", "give both"
        )
    elif benchmark.tunes and benchmark.tunes not in {each.partition("/")[0] for each in benchmark.modules}:
        findings.add(("tunes",), f"{benchmark.tunes} is not loaded", "add it to `modules`")
    if sum(map(len, benchmark.tries.values())) > MOST_TRIES:
        findings.add(("tries",), f"has over {MOST_TRIES} values", "try fewer at a time")
    _check_shares(benchmark.tries.get(THREADS, ()), ("tries", THREADS), findings)


def _check_shares(shares: Iterable[str], path: KeyPath, findings: Findings) -> None:
    for share in (share for share in shares if not THREAD_SHARE.fullmatch(share)):
        findings.add(path, f"{quoted(share)} is not a share of a task's CPUs", "write it like 1/2")


def load_tuned(folder: Path) -> Tunings:
    """Raises InvalidSite."""
    if not (folder / TUNED_FILE).is_file():
        return {}
    document = Document(folder / TUNED_FILE)
    findings, modules = document.findings, validated_stored(Tuned, document).modules
    for module, kind in ((module, kind) for module, kinds in modules.items() for kind in kinds):
        share = modules[module][kind].get(THREADS)
        _check_shares([share] if share else [], ("modules", module, kind, THREADS), findings)
    if findings.has_errors:
        raise InvalidSite(findings.mistakes)
    return modules


def tuned_text(modules: Tunings) -> str:
    kept = {
        name: {kind: dict(each) for kind, each in kinds.items()} for name, kinds in modules.items() if kinds
    }
    return TUNED_HEADING + yaml.safe_dump({"format": 1, "modules": kept})
