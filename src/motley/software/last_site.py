"""The version of the site that the tree was last built from. An older copy must remove nothing."""

import json
from dataclasses import asdict
from pathlib import Path

from motley.model.site import SITE_FILE, Site
from motley.site_versions import Version, following, stamp, unseen_files
from motley.software.builders import Builders, Contents
from motley.transport.lock import who_is_running

STAMP = Path(".motley/software-seen.json")
RECORD = "records/site.json"


def why_older(site: Site, contents: Contents) -> str:
    """Empty if this copy is that version, or an edit of it."""
    last = Version(**contents.site)
    if SITE_FILE not in unseen_files(site, last, who_is_running(), STAMP):
        return ""
    return (
        f"{last.by} built from another {SITE_FILE} at {last.at}, which this copy of the site has not seen; "
        "fetch their work, or pass `--allow older-site`"
    )


def record(site: Site, contents: Contents, builders: Builders) -> None:
    last = Version(**contents.site)
    if (version := following(site, last, who_is_running())) != last:
        builders.on_any("files", files={RECORD: json.dumps(asdict(version))}, unless_present={})
    stamp(site, version, STAMP)
