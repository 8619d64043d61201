import os
import subprocess

import pytest


@pytest.fixture
def run(tmp_path):
    """Runs a command away from the checkout."""

    def run(*words):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
        environment["PATH"] = os.defpath
        result = subprocess.run(
            words, cwd=tmp_path, env=environment, input="", capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run
