"""A bundle's checksums, in the form that `sha256sum --check` reads."""

import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from motley.files import digest_of
from motley.model.errors import BadInput, Failure

SUMS = "SHA256SUMS"
# There from the start, so that a bundle that was interrupted is known again.
ABOUT = "bundle.json"
HINT = "run `bundle` again where there is internet, and copy all of its folder"


def write_sums(folder: Path, files: Iterable[Path]) -> None:
    ordered = sorted(files)
    with ThreadPoolExecutor() as pool:
        digests = pool.map(digest_of, ordered)
        lines = [f"{sum_}  {file.relative_to(folder)}\n" for sum_, file in zip(digests, ordered, strict=True)]
    (folder / SUMS).write_text("".join(lines), encoding="utf-8")


def read_sums(folder: Path) -> dict[str, str]:
    """By path in the bundle."""
    if not (folder / SUMS).is_file():
        raise BadInput(f"{folder} is not a whole bundle, as it has no {SUMS}; {HINT}")
    lines = (folder / SUMS).read_text(encoding="utf-8-sig", errors="replace").splitlines()
    if not all(re.fullmatch(r"([0-9a-f]{64} [ *][^\0]+)?", line) for line in lines):
        raise BadInput(f"{folder / SUMS} is damaged; copy the bundle again, or make one in an empty folder")
    return {line[66:]: line[:64] for line in lines if line}


def _fault(folder: Path, name: str, wanted: str) -> str:
    if not (folder / name).is_file():
        return f"{name} is missing"
    return "" if digest_of(folder / name) == wanted else f"{name} is damaged"


def require_whole(folder: Path) -> list[str]:
    """Checks every file, and returns their names."""
    sums = read_sums(folder)
    with ThreadPoolExecutor() as pool:
        faults = list(filter(None, pool.map(lambda name: _fault(folder, name, sums[name]), sums)))
    if faults:
        more = f" (and {len(faults) - 5} more)" * (len(faults) > 5)
        raise Failure(f"in {folder}, {'; '.join(faults[:5])}{more}; {HINT}")
    return list(sums)


def drop_damaged(folder: Path) -> None:
    """Before a bundle is filled again. Its checksums go too, until it is whole."""
    for name, wanted in read_sums(folder).items() if (folder / SUMS).exists() else ():
        is_inside = ".." not in Path(name).parts and not name.startswith("/")
        if is_inside and name != ABOUT and _fault(folder, name, wanted):
            (folder / name).unlink(missing_ok=True)
    (folder / SUMS).unlink(missing_ok=True)


def taken(folder: Path, name: str) -> Path:
    """One file, checked."""
    try:
        sums = read_sums(folder)
    except BadInput as error:
        raise Failure(str(error)) from None
    if fault := _fault(folder, name, sums[name]) if name in sums else f"there is no {name}":
        raise Failure(f"in the bundle {folder}, {fault}; {HINT}")
    return folder / name
