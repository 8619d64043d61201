"""What users find on login nodes."""

from motley.model.errors import Errors
from motley.model.site import Site

SWITCHES = frozenset({"true", "false", "yes", "no", "on", "off", "none"})


def check(site: Site, errors: Errors) -> None:
    for name in (name for name in site.description.login.tools if name.lower() in SWITCHES):
        hint = "write [] for no tools, or remove the key for the usual ones"
        errors.add(("login", "tools"), f'"{name}" is not a tool', hint)
