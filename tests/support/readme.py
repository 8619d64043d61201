"""The README's commands for a cluster of one's own, typed as they stand."""

import re
import subprocess

from motley.lab.steps import CHECKOUT
from programs import plain_environment


def build_own_cluster(home, describe):
    """`describe` is given the new site's cluster.yml, to put the hosts in."""
    text = re.search(
        r"## Build your own\n.*?```console\n(.*?)```", (CHECKOUT / "README.md").read_text(), re.S
    )
    # test_installed.py rehearses a site. Here the lab is in use.
    typed = [line for line in re.findall(r"(?m)^\$ (.*)", text[1]) if "lab.up" not in line]
    assert [line.split()[1] for line in typed] == ["init", "discover", "check", "plan", "apply", "verify"]
    environment = plain_environment()
    for line in typed:
        result = subprocess.run(
            line,
            shell=True,
            cwd=CHECKOUT,
            env=environment | {"HOME": str(home)},
            input="",
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, f"{line}\n{result.stdout}{result.stderr}"
        if " init " in line:
            describe(home / "mysite/cluster.yml")
    assert " 0 failed" in result.stdout
