"""One thing to build for one architecture."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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

    @property
    def bundled(self) -> str:
        """The archive in a bundle that holds what `fetch` gives."""
        return f"software/{self.module.replace('/', '-')}-{self.arch}-{self.inputs}.tar"

    def __str__(self) -> str:
        return f"{self.module} for {self.arch}"
