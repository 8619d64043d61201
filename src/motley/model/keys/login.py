"""What users find on login nodes."""

from typing import Annotated

from pydantic import Field

from motley.model import values as v
from motley.model.keys.section import Section

TOOLS = ("git", "nano", "vim", "less", "rsync", "curl", "cmake", "make", "pkg-config", "seff")


class Login(Section):
    needs_value = ("tools",)

    tools: v.Words[v.Package] = TOOLS
    """The tools to install; [] for none. These names work on every system, and any other is a package's."""


class PerUser(Section):
    cpus: v.Count | None = None
    """A user's processes together get the time of this many CPUs."""
    memory: Annotated[v.Size, Field(ge=64)] | None = None
    """Their memory together, like 32G. Past it, the largest of them is killed."""
