"""What `render` and `eject` write for the cluster as a whole."""

import json
import re

import yaml

from motley.derive.alerts import targets
from motley.derive.policy import policy_table
from motley.model.site import Site
from motley.paths import ROLES

CLUSTER_FILES = POLICY, RULES, TARGETS = "policy.yml", "alert-rules.yml", "alert-targets.json"
POLICY_HEADING = "# Slurm's accounts, QOS and reservations, with sacctmgr's names for their fields.\n"


def policy_text(site: Site) -> str:
    """Empty if the site states no policy."""
    table = policy_table(site)
    follows = {key: each for key, each in table.get("follows", {}).items() if key != "named"}
    parts = table["database"] | {"reservation": table["reservations"], "follows": follows}
    stated = {kind: entities for kind, entities in parts.items() if entities}
    return yaml.safe_dump(stated, sort_keys=False, allow_unicode=True) if stated else ""


def cluster_files(site: Site) -> dict[str, str]:
    files = {POLICY: POLICY_HEADING + text} if (text := policy_text(site)) else {}
    if (alerts := site.description.alerts) and not alerts.managed:
        files[RULES] = re.sub(r"# Managed by.*\n", "", (ROLES / "alerts/files/rules.yml").read_text())
        files[TARGETS] = json.dumps(targets(site), indent=2) + "\n"
    return files
