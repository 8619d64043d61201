"""The README's first screen, as it stands. On bare hosts this builds the lab for the other tests."""

import re
from pathlib import Path

import pytest

from in_lab import run

CHECKOUT = Path(__file__).parents[3]


@pytest.mark.first
def test_readme_shows_what_the_lab_answers():
    block = re.search(r"```console\n(.*?)```", (CHECKOUT / "README.md").read_text(), re.S)[1]
    up, shell = re.findall(r"(?m)^\$ (\./motley lab\.(?:up|shell).*)", block)
    typed, answer = re.search(r"(?m)^alice@login1:~\$ (.*)\n(.*)", block).groups()
    started = run("env", f"--chdir={CHECKOUT}", "sh", "-c", up, seconds=2400)
    assert started.returncode == 0, started.stdout + started.stderr
    assert "https://127.0.0.1:8443" in started.stdout
    assert run("env", f"--chdir={CHECKOUT}", "sh", "-c", shell, stdin=typed).stdout == f"{answer}\n"
