"""One thing to build for one architecture."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from motley.model.errors import BadInput, quoted, suggest
from motley.model.keys.software import Wanted
from motley.model.units import Arch


@dataclass(frozen=True)
class Job:
    module: str
    arch: Arch
    # Digests: of what it is made from, and of its check.
    inputs: str
    check: str
    # What the builder is sent.
    request: dict[str, Any]
    # Takes a scratch folder, and gives the files that the builder needs, by their names there.
    fetch: Callable[[Path], dict[str, Path]]
    # What it takes from PyPI and conda-forge. These are locked before it is built, which changes `inputs`.
    wanted: tuple[Wanted, ...] = ()
    is_cuda: bool = False
    # Where it is installed in the tree, if it is no image.
    folder: str = ""

    @property
    def bundled(self) -> str:
        """The archive in a bundle that holds what `fetch` gives."""
        return f"software/{self.module.replace('/', '-')}-{self.arch}-{self.inputs}.tar"

    def __str__(self) -> str:
        return f"{self.module} for {self.arch}"


def is_named(module: str, names: Collection[str]) -> bool:
    """By `--only`, with or without its version. No names means all."""
    return not names or module in names or module.partition("/")[0] in names


def require_known(names: Iterable[str], modules: Iterable[str], what: str = "") -> None:
    known = sorted({name for module in modules for name in (module, module.partition("/")[0])})
    for name in (name for name in names if name not in known):
        hint = suggest(name, known, "it lists none")
        raise BadInput(f"--only: the site lists no {quoted(name)}{what}; {hint}")
