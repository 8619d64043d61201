"""What users find on login nodes."""

from motley.model import values as v
from motley.model.keys.section import Section

TOOLS = ("git", "nano", "vim", "less", "rsync", "curl", "cmake", "make", "pkg-config", "seff")


class Login(Section):
    needs_value = ("tools",)

    tools: v.Words[v.Package] = TOOLS
    """The tools to install; [] for none. These names work on every system, and any other is a package's."""
