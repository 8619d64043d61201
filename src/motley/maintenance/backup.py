"""Has the hosts write their backups, and fetches them."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

from motley.derive.backups import backed_up_parts
from motley.engine.evaluate import Evaluator
from motley.maintenance.backup_file import read_backup
from motley.model.errors import BadInput, Failure
from motley.model.site import Site
from motley.runs import Say, require_real
from motley.transport.connection import LONGEST_MODULE_SECONDS, Connection, RemoteError

PROGRAM = "/usr/local/sbin/motley-backup"


def part_holders(site: Site) -> dict[str, str]:
    """By part, the host that it is saved from and loaded on."""
    require_real(site)
    if not site.backups:
        raise BadInput("the site has no backups; set `backup: {managed: true}` in cluster.yml, and apply")
    hosts = [host for host in (site.database_host, site.serving_controller) if host]
    holders = {part: host for host in hosts for part in backed_up_parts(site, host)}
    if away := [host.name for host in holders.values() if not host.profile.is_in_service]:
        raise BadInput(f"{away[0]} is marked offline or unmanaged; change that in cluster.yml first")
    return {part: holders[part].name for part in sorted(holders, reverse=True)}


def back_up(site: Site, out: Path | None, say: Say) -> dict[str, Any]:
    holders, evaluator, written = part_holders(site), Evaluator(site), {}
    if out:
        out.mkdir(parents=True, exist_ok=True)
    for name in dict.fromkeys(holders.values()):
        say(f"Backing up {name}")
        host = evaluator.connect(name)
        try:
            *notes, path = host.run(PROGRAM, "write", seconds=LONGEST_MODULE_SECONDS).splitlines()
        except RemoteError as why:
            raise Failure(f"{name}: {why}{'; run `apply` first' * (PROGRAM in str(why))}") from None
        for note in notes:
            say(f"{name}: {note}")
        written[name] = {"path": path, "copy": str(_fetch(host, path, out)) if out else ""}
    return {"ok": True, "backups": written}


def _fetch(host: Connection, path: str, out: Path) -> Path:
    with tempfile.TemporaryDirectory(dir=out, prefix=".motley-") as folder:
        try:
            with (draft := Path(folder, Path(path).name)).open("wb") as copy:
                host.stream("cat", "--", path, receive=lambda output: shutil.copyfileobj(output, copy))
            read_backup(draft)
        except (BadInput, RemoteError) as error:
            raise Failure(f"the copy of {path} failed: {error}") from None
        draft.chmod(0o600)
        return draft.rename(out / draft.name)
