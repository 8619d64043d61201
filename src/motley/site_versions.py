"""Whether a copy of the site has seen the version that was applied last. If not, it would undo that one."""

import hashlib
import json
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from motley.model.site import SITE_FILE, Site

FOLDERS = ("discovered", "group_vars", "host_vars", "roles")
# In the site's folder, so that a copy of the folder has it too. A .gitignore keeps it out of git.
STAMP = Path(".motley/seen.json")
# As git names a file that is not there.
ABSENT = "0" * 40
MOST_REPLACED = 500


@dataclass(frozen=True)
class Version:
    # By path in the site's folder: git's id of the content. A file that was deleted stays, as ABSENT.
    files: dict[str, str] = field(default_factory=dict)
    # Of HEAD, for a site in git, and its time.
    commit: str = ""
    committed: int = 0
    serial: int = 0
    by: str = ""
    at: str = ""
    # By content id and path, oldest first: who applied something else in its place.
    replaced: dict[str, str] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.files, sort_keys=True).encode()).hexdigest()


def site_files(site: Site, last: Version) -> dict[str, str]:
    """The content id of each file that decides what the hosts get."""
    description = site.description
    scheduler, ldap = description.scheduler, description.users.ldap
    named = [SITE_FILE, *description.include, *scheduler.prologs, *scheduler.epilogs, scheduler.submit_filter]
    named += [each.ca_file for each in (ldap, description.portal.sign_in.oidc) if each]
    named += [file.source for profile in site.profiles for file in profile.settings.files]
    paths = {site.path(name) for name in named if name}
    paths |= {path for name in (*FOLDERS, description.secrets.folder) for path in site.path(name).rglob("*")}
    inside = (path.relative_to(site.folder) for path in paths if path.is_relative_to(site.folder))
    files = (path for path in inside if (site.folder / path).is_file() and not _is_litter(path))
    found = {str(path): _content_id(site.folder / path) for path in files}
    return {name: ABSENT for name in last.files if not (site.folder / name).exists()} | found


def following(site: Site, last: Version, by: str) -> Version:
    """The version to record when this copy is applied."""
    if (files := site_files(site, last)) == last.files and not _was_changed_and_reverted(site, last):
        return last
    now = {f"{content} {name}": by for name, content in last.files.items() if files.get(name) != content}
    earlier = [each for each in last.replaced.items() if each[0] not in now]
    replaced, at = dict([*earlier, *now.items()][-MOST_REPLACED:]), f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    return Version(files, *head_of(site), last.serial + 1, by, at, replaced)


def unseen_files(site: Site, last: Version, by: str, place: Path = STAMP) -> list[str]:
    """The files that differ from the last version, other than by an edit of that version."""
    own = site_files(site, last)
    differing = [name for name, content in last.files.items() if own.get(name) != content]
    if differing and _has_stamp(site, last, place):
        # An older file that is copied here gets a new date. Only one's own edit can be taken back.
        differing = [name for name in differing if last.replaced.get(f"{own.get(name)} {name}", by) != by]
    return [name for name in differing if not _is_in_history(site, last, name)]


def head_of(site: Site) -> tuple[str, int]:
    commit, _, time = _git(site, "log", "-1", "--format=%H %ct").partition(" ")
    return commit, int(time or 0)


def has_edits(site: Site) -> bool:
    """That are not committed."""
    return bool(_git(site, "--no-optional-locks", "status", "--porcelain", "--", "."))


def is_shallow(site: Site) -> bool:
    return _git(site, "rev-parse", "--is-shallow-repository") == "true"


def stamp(site: Site, version: Version, place: Path = STAMP) -> None:
    """A folder that cannot be written has only its history in git to show."""
    seen = {"version": version.digest, "commit": head_of(site)[0], "modified": _modified(site)}
    seen["included"] = _included(site)
    if seen != _read_stamp(site, place):
        with suppress(OSError):
            (file := site.folder / place).parent.mkdir(exist_ok=True)
            file.with_name(".gitignore").write_text("*\n")
            file.write_text(json.dumps(seen))


def _modified(site: Site) -> int:
    return int(site.file.stat().st_mtime)


def _included(site: Site) -> dict[str, int]:
    return {name: int(site.path(name).stat().st_mtime) for name in site.description.include}


def _read_stamp(site: Site, place: Path) -> dict[str, Any]:
    with suppress(OSError, TypeError, ValueError):
        return dict(json.loads((site.folder / place).read_bytes()))
    return {}


def _has_stamp(site: Site, last: Version, place: Path) -> bool:
    """It counts for nothing once an older file or commit has been put in the folder."""
    seen = _read_stamp(site, place)
    if seen.get("version") != last.digest or _modified(site) < seen.get("modified", 0):
        return False
    parts = seen.get("included", {})
    if any(time < parts.get(name, 0) for name, time in _included(site).items()):
        return False
    return not seen.get("commit") or not head_of(site)[0] or _descends_from(site, seen["commit"])


def _is_in_history(site: Site, last: Version, name: str) -> bool:
    content = last.files[name]
    if _descends_from(site, last.commit) and content == (
        _git(site, "rev-parse", f"{last.commit}:./{name}") or ABSENT
    ):
        return True
    # It was committed after it was applied, or its commit has been rebased or squashed.
    log = _git(site, "log", "--format=%ct", "--raw", "--no-abbrev", "--no-renames", "-m", "--", name)
    time = 0
    for words in filter(None, map(str.split, log.splitlines())):
        time = int(words[0]) if words[0].isdecimal() else time
        if words[3:4] == [content] and time >= last.committed:
            return True
    return False


def _was_changed_and_reverted(site: Site, last: Version) -> bool:
    """A clone from between the two commits is then older than this one."""
    since = f"{last.commit}..HEAD"
    return _descends_from(site, last.commit) and bool(_git(site, "rev-list", "-1", since, "--", *last.files))


def _descends_from(site: Site, commit: str) -> bool:
    return commit.isalnum() and _git(site, "merge-base", commit, "HEAD") == commit


def _git(site: Site, *words: str) -> str:
    """Empty outside a repository."""
    with suppress(FileNotFoundError):
        command = ["git", "--literal-pathspecs", "-c", "log.showSignature=false", *words]
        result = subprocess.run(
            command, cwd=site.folder, capture_output=True, encoding="utf-8", errors="replace"
        )
        return "" if result.returncode else result.stdout.strip()
    return ""


def _is_litter(path: Path) -> bool:
    return path.name.endswith("~") or any(part.startswith((".", "__pycache__")) for part in path.parts)


def _content_id(file: Path) -> str:
    with file.open("rb") as stream:
        header = b"blob %d\0" % file.stat().st_size
        return hashlib.file_digest(stream, lambda: hashlib.sha1(header)).hexdigest()
