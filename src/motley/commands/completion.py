"""Shell completion: commands, flags, sites, and a site's groups and hosts."""

from collections.abc import Iterable
from contextlib import suppress
from typing import get_args

from invoke.collection import Collection

from motley.commands.common import command, site_file
from motley.model.errors import BadInput
from motley.model.load import BUNDLED_SITES, load_site
from motley.model.systems import RELEASES
from motley.model.units import Arch

FLAG = "--complete"
BASH = f"""\
_motley() {{
  local IFS=$'\\n' program=${{COMP_WORDS[0]}}
  COMPREPLY=($("${{program/#\\~/$HOME}}" {FLAG} "${{COMP_WORDS[@]:1:COMP_CWORD}}" 2>/dev/null))
  [[ ${{COMP_WORDS[COMP_CWORD-1]}} != --site ]] || COMPREPLY+=($(compgen -d -- "${{COMP_WORDS[COMP_CWORD]}}"))
}}
complete -o default -F _motley motley ./motley
"""
SCRIPTS = {"bash": BASH, "zsh": f"autoload -U +X bashcompinit && bashcompinit\n{BASH}"}
CHOICES = {
    "--os": tuple(RELEASES),
    "--arch": get_args(Arch),
    "--shell": tuple(SCRIPTS),
    "power": ("status", "on", "off", "cycle"),
}


@command(shell="bash (the default) or zsh.")
def completion(shell: str = "bash") -> None:
    """Print the script that completes Motley's commands in a shell."""
    if shell not in SCRIPTS:
        raise BadInput(f"--shell: use {' or '.join(SCRIPTS)}")
    print(SCRIPTS[shell], end="")


def candidates(namespace: Collection, words: list[str]) -> list[str]:
    """For the last of the words. With none, the shell offers files."""
    *before, begun = words or [""]
    # In a list, only the last item.
    done, comma, _ = begun.rpartition(",")
    return [found for each in _choices(namespace, before) if (found := done + comma + each).startswith(begun)]


def _choices(namespace: Collection, before: list[str]) -> Iterable[str]:
    contexts = {context.name: context for context in namespace.to_contexts()}
    if not before:
        return sorted(map(str, contexts))
    if before[0] not in contexts:
        return ()
    flags, last = contexts[before[0]].flags, before[-1]
    if last in CHOICES:
        return CHOICES[last]
    if last == "--site":
        return sorted(file.parent.name for file in BUNDLED_SITES.glob("*/cluster.yml"))
    if last in ("--hosts", "--host"):
        usual = "lab" if before[0].startswith("lab.") else "."
        named = before[before.index("--site") + 1] if "--site" in before[:-1] else usual
        with suppress(BadInput, OSError):
            site = load_site(site_file(named))
            return [*(site.description.groups if last == "--hosts" else ()), *site.hosts]
    if last in flags and flags[last].takes_value:
        return ()
    return [flag for flag in (*flags, "--help") if flag not in before]
