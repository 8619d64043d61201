"""The quick tests and a real `apply`, on the newest ansible-core. Every other test runs on the oldest."""

import json
import platform
import subprocess
import sys

import pytest

from motley.lab.steps import CHECKOUT
from motley.software.fetching import conda, execute
from programs import plain_environment

# Ansible's newest release needs one of the newest Pythons.
PYTHON = "python=3.13"
SITE = CHECKOUT / "tests/molecule/recovery/site"


@pytest.fixture(scope="module")
def newest(tmp_path_factory):
    """Runs a program of an environment that has the locked packages, but for Ansible."""
    folder = tmp_path_factory.mktemp("newest")
    conda([PYTHON], platform.machine(), folder / "python", str(folder / "python"))
    execute(folder / "python/bin/python", "-m", "venv", folder / "venv")
    install = (sys.executable, "-m", "uv", "pip", "install", "--system-certs", f"--python={folder}/venv")
    execute(*install, "--requirement", CHECKOUT / "requirements.lock")
    execute(*install, "--upgrade-package=ansible-core", "--editable", CHECKOUT)

    def run(program, *words):
        command = [folder / "venv/bin" / program, *words]
        result = subprocess.run(command, env=plain_environment(), input="", capture_output=True, text=True)
        assert result.returncode == 0, (result.stdout + result.stderr)[-8000:]
        return result.stdout

    assert "[core 2.19" not in run("ansible", "--version")
    return run


def test_quick_tests_pass(newest):
    newest("motley", "test", "--quick")


def test_cluster_is_built_and_then_left_alone(newest):
    newest("motley", "lab.down")
    try:
        newest("motley", "lab.up", "--site", SITE)
        for flags in ([], ["--full"]):
            report = json.loads(newest("motley", "apply", "--site", SITE, "--json", *flags))
            assert {each["status"] for each in report["hosts"].values()} == {"ok"}
    finally:
        newest("motley", "lab.down")
