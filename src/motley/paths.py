"""Where the collection is, in a checkout and in an installed wheel alike."""

from pathlib import Path

# The folder that holds ansible_collections/, beside the motley package.
COLLECTIONS = Path(__file__).parents[1]
COLLECTION = COLLECTIONS / "ansible_collections/motley/hpc"
ROLES = COLLECTION / "roles"
SITE_PLAYBOOK = COLLECTION / "playbooks/site.yml"
