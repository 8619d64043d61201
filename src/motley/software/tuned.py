"""The settings that `tune` has stored in a site."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import yaml

from motley.model.document import Document
from motley.model.errors import Errors, InvalidSite, KeyPath, quoted
from motley.model.keys.benchmarks import THREAD_SHARE, THREADS, Tuned
from motley.model.validate import validated_stored

TUNED_FILE = "tuned.yml"
TUNED_HEADING = "# Written by `motley tune`. After a change here, run `motley software.build`.\n"
# By module, then by node type.
Tunings = Mapping[str, Mapping[str, Mapping[str, str]]]


def check_shares(shares: Iterable[str], path: KeyPath, errors: Errors) -> None:
    for share in (share for share in shares if not THREAD_SHARE.fullmatch(share)):
        errors.add(path, f"{quoted(share)} is not a share of a task's CPUs", "write it like 1/2")


def load_tuned(folder: Path) -> Tunings:
    """Raises InvalidSite."""
    if not (folder / TUNED_FILE).is_file():
        return {}
    document = Document(folder / TUNED_FILE)
    errors, modules = document.errors, validated_stored(Tuned, document).modules
    for module, key in ((module, key) for module, types in modules.items() for key in types):
        share = modules[module][key].get(THREADS)
        check_shares([share] if share else [], ("modules", module, key, THREADS), errors)
    if errors.has_errors:
        raise InvalidSite(errors.diagnostics)
    return modules


def tuned_text(modules: Tunings) -> str:
    kept = {
        name: {key: dict(each) for key, each in types.items()} for name, types in modules.items() if types
    }
    return TUNED_HEADING + yaml.safe_dump({"format": 1, "modules": kept})
