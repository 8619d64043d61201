"""An imported site, laid out as a person would write it."""

import yaml

from motley.importing.conversion import Keys

IN_BLOCK_STYLE = ("plugin", "format", "name", "os", "scheduler", "slurm")
BEFORE = {
    **dict.fromkeys(
        ("networks", "groups", "overrides", "node_sets", "partitions", "scheduler", "files"), "\n"
    ),
    "slurm": "\n# An empty value keeps Slurm's own default. Remove its line to have Motley's.\n",
    "policy": "\n# Slurm's default, in place of Motley's. A bf_window under `slurm` wins over it.\n",
    "names": "\n# Left to the site, as they were. Remove a line to hand that over to Motley.\n",
}


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def site_text(data: Keys) -> str:
    """The text of cluster.yml, without empty sections. In some, the innermost mappings are on one line."""
    return "".join(
        BEFORE.get(key, "")
        + yaml.dump(
            {key: value},
            Dumper=_Dumper,
            sort_keys=False,
            width=2**20,
            default_flow_style=False if key in IN_BLOCK_STYLE else None,
        )
        for key, value in data.items()
        if value
    )
