import os
import subprocess
import sys

import pytest

from motley.lab.steps import CHECKOUT
from programs import plain_environment


@pytest.fixture
def run(tmp_path):
    """Runs a command away from the checkout."""

    def run(*words):
        environment = plain_environment()
        environment["PATH"] = os.defpath
        result = subprocess.run(
            words, cwd=tmp_path, env=environment, input="", capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run


@pytest.fixture
def install(run):
    """Into venv/. uv fetches the dependencies, as it is ten times quicker, and pip installs Motley."""

    def from_source(source):
        run(sys.executable, "-m", "venv", "--without-pip", "venv")
        into = ("--python", "venv/bin/python")
        run(
            sys.executable,
            "-m",
            "uv",
            "pip",
            "install",
            "--system-certs",
            *into,
            "--requirement",
            CHECKOUT / "pyproject.toml",
            "--constraint",
            CHECKOUT / "requirements.lock",
        )
        run(sys.executable, "-m", "pip", *into, "install", source)

    return from_source
