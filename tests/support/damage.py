"""Hand-made damage to all that a host's roles declare, whichever roles those are."""

import itertools
import re
import shlex

from in_lab import attempt, on, told
from motley.engine.evaluate import Evaluator
from motley.engine.state import unit_name

# The way in.
SPARED = {"ssh"}


def _harm(host, states):
    """Each a command, and what `plan` must then say."""
    ways, packages = itertools.cycle(["edit", "delete", "chmod"]), []
    provided = on(host, "dpkg-query --show --showformat='${Provides} '").replace(",", " ").split()
    for state in states:
        for unit in (each.name for each in state.declared.services if each.name not in SPARED):
            yield f"systemctl stop {unit}", None if unit in ("lnet", "motley-gpus") else f"start {unit}"
            if attempt(host, f"systemctl is-enabled {unit}").stdout == "enabled\n":
                yield f"systemctl disable {unit}", f"enable {unit}"
    for state in states:
        declared = state.declared
        yield from (
            (f"! mountpoint {each.path} || umount {each.path}", f"start {unit_name(each.path)}")
            for each in declared.mounts
        )
        for user in declared.users[-1:] if state.name == "users" else ():
            yield f"userdel {user.name}", f"add user {user.name}"
        packages += [[name for name in declared.packages if name not in provided]]
        for folder in (each.path for each in declared.directories if not each.keep_existing):
            if not any(
                folder.startswith((mount.path, "/srv/shared")) for s in states for mount in s.declared.mounts
            ):
                yield f"chmod o+t {folder}", f"set owner and mode of {folder}"
        for file in state.files:
            way, path = "make" if file.absent else next(ways), shlex.quote(file.path)
            # Lines outside Motley's block are the admin's own.
            edit = "sed -i '2i # mine' " if file.path == "/etc/hosts" else "echo >>"
            yield {
                "make": (f"touch {path}", f"remove {file.path}"),
                "edit": (f"{edit}{path}", f"write {file.path}"),
                "delete": (f"rm {path}", f"write {file.path}"),
                "chmod": (f"chmod +t {path}", f"set owner and mode of {file.path}"),
            }[way]
    # One that nothing needs, from each role that has such.
    for names in packages:
        removable = (
            n for n in names if attempt(host, f"dpkg -L {n} && dpkg --no-act -r {n}").returncode == 0
        )
        if name := next(removable, None):
            yield f"dpkg --remove {name}", f"install {name}"


def require_all_damage_mended(draft, hosts):
    evaluator, chosen = Evaluator(draft.site), ",".join(hosts)
    harm = {host: list(_harm(host, evaluator.states(host))) for host in hosts}
    for host in hosts:
        on(host, "\n".join(["set -e", *dict.fromkeys(command for command, _ in harm[host])]))
    try:
        plan = draft.report("plan", chosen, 3, ["--detailed-exitcode"])
        planned = told(plan, "files", "actions", "daemons")
    finally:
        applied = draft.apply(chosen)
    for host in hosts:
        # A role names its missing packages together.
        planned[host] |= {
            f"install {name}"
            for text in planned[host]
            if text.startswith("install ")
            for name in text.split()
        }
        # A removed package takes its files and folders with it.
        planned[host] |= {re.sub("^(make|write) ", "set owner and mode of ", text) for text in planned[host]}
        missed = {said for _, said in harm[host] if said} - planned[host]
        assert not missed, f"{host}: {missed}; {plan['unknown']}"
        assert applied[host]["status"] == "changed"
    after = draft.apply(chosen, flags=["--full"])
    assert {host: after[host]["changes"] for host in hosts} == {host: [] for host in hosts}
    assert not draft.report("plan", chosen, 0, ["--detailed-exitcode"])["differs"]
