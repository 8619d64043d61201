"""The declared benchmarks, Motley's and the site's."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from motley.model.document import Document
from motley.model.errors import Diagnostic, Errors, InvalidSite, Unreadable, quoted, suggest
from motley.model.keys.benchmarks import THREADS, Benchmark
from motley.model.saved import read_saved
from motley.model.validate import validated
from motley.software.tuned import check_shares

SHIPPED = Path(__file__).with_name("shipped")
MOST_TRIES = 50


def load_benchmarks(folder: Path) -> dict[str, Benchmark]:
    """A file of the site's is laid over Motley's of the same name. Raises InvalidSite."""
    shipped = {file.stem: Document(file).data for file in sorted(SHIPPED.glob("*.yml"))}
    found = {name: Benchmark.model_validate(data) for name, data in shipped.items()}
    files, diagnostics = own_files(folder), list[Diagnostic]()
    for file in files:
        try:
            document = Document(file)
            data, errors = document.data, document.errors
            if [other.stem for other in files].count(file.stem) > 1:
                errors.add((), "is there as .yml and as .yaml", "keep one")
            if not isinstance(data, dict):
                errors.add((), "has no keys", "a benchmark needs at least `run: a command`")
                raise InvalidSite(errors.diagnostics)
            found[file.stem] = validated(Benchmark, _laid_over(shipped.get(file.stem, {}), data), errors)
            _check(found[file.stem], data.keys(), {*shipped, *(each.stem for each in files)}, errors)
            for name in found[file.stem].files:
                try:
                    text_beside(folder, name)
                except Unreadable as why:
                    errors.add(("files",), f"{name}: {why}", "name a data file in `needs`, by its path")
            diagnostics += errors.diagnostics
        except InvalidSite as invalid:
            diagnostics += invalid.diagnostics
    if diagnostics:
        raise InvalidSite(diagnostics)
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


def _check(benchmark: Benchmark, stated: Iterable[str], names: set[str], errors: Errors) -> None:
    if not benchmark.run:
        errors.add(("run",), "is empty", "give the commands to time")
    if benchmark.figure and benchmark.read != "seconds":
        errors.add(("figure",), f"has no effect with `read: {benchmark.read}`", "keep one")
    elif benchmark.figure and not benchmark.better:
        errors.add(("figure",), "could be better high or low", "add `better: higher` or `better: lower`")
    for key in {"unit", "better"}.intersection(stated) if not benchmark.figure else ():
        errors.add((key,), "has no effect without `figure`", "remove it")
    if benchmark.against and benchmark.against not in names:
        problem = f"no benchmark {quoted(benchmark.against)}"
        errors.add(("against",), problem, suggest(benchmark.against, sorted(names)))
    if bool(benchmark.tunes) != bool(benchmark.tries):
        errors.add(("tunes" if benchmark.tunes else "tries",), "`tunes` and `tries` go together", "give both")
    elif benchmark.tunes and benchmark.tunes not in {each.partition("/")[0] for each in benchmark.modules}:
        errors.add(("tunes",), f"{benchmark.tunes} is not loaded", "add it to `modules`")
    if sum(map(len, benchmark.tries.values())) > MOST_TRIES:
        errors.add(("tries",), f"has over {MOST_TRIES} values", "try fewer at a time")
    check_shares(benchmark.tries.get(THREADS, ()), ("tries", THREADS), errors)
