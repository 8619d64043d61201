"""Edits debian/ in Lustre's source, so that it can be built on a host that is in service."""

from __future__ import annotations

import re
from pathlib import Path

from ..host import HostError

RECIPE = "debian/control.main"
NEEDS = re.compile(r"^Build-Depends:(.*(?:\n[ \t].*)*)", re.MULTILINE)
# The newest headers would bring their kernel. Only tests use MPI and SWIG. No system has dpatch any more.
UNWANTED = re.compile(r"linux-(headers|image)|mpi-default|swig|dpatch")


def prepare(source: Path) -> None:
    recipe, rules, patches = source / RECIPE, source / "debian/rules", source / "debian/patches/00list"
    if patches.exists() and re.search(r"(?m)^\s*[^#\s]", patches.read_text("latin-1")):
        raise HostError(
            "the archive's debian/patches/00list needs dpatch; apply those patches to it, and remove the list"
        )
    text = NEEDS.sub(_without_unwanted, recipe.read_text("latin-1"))
    # From 2.16 there is no control until `make` copies it. Every release copies it again as it cleans.
    for file in (recipe, source / "debian/control"):
        file.write_text(text, "latin-1")
    rules.write_text(re.sub(r"(?m)^\t-?dpatch .*\n", "", rules.read_text("latin-1")), "latin-1")


def _without_unwanted(field: re.Match[str]) -> str:
    """Puts the field on one line, because Lustre's `make` appends to that line."""
    needs = (" ".join(each.split()) for each in field[1].split(","))
    return "Build-Depends: " + ", ".join(each for each in needs if each and not UNWANTED.match(each))
