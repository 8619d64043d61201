"""Which Python `./motley` takes. Each is this one under another version, and its venv installs nothing."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[3]
PYTHON = """#!/bin/bash
case "$1 $2" in
  -c*)
    exec {real} -ISc "import sys; sys.version_info = (3, {minor}); sys.modules['ensurepip'] = {venv}; $2" ;;
  "-m venv")
    mkdir -p "$4/bin"
    printf '#!/bin/bash\\n' >"$4/bin/python"
    printf '#!/bin/bash\\necho runs on 3.{minor}\\n' >"$4/bin/motley"
    chmod +x "$4"/bin/* ;;
  *) echo "$3 on 3.{minor}" ;;
esac
"""


@pytest.fixture
def launch(tmp_path):
    def run(pythons, *words, without_venv=()):
        (programs := tmp_path / "bin").mkdir()
        for name in ("bash", "cat", "chmod", "dirname", "flock", "mkdir", "readlink", "sha256sum"):
            (programs / name).symlink_to(shutil.which(name))
        for name, minor in pythons.items():
            venv = None if name in without_venv else "sys"
            (programs / name).write_text(PYTHON.format(real=sys.executable, minor=minor, venv=venv))
            (programs / name).chmod(0o755)
        for name in ("motley", "requirements.lock", "pyproject.toml"):
            shutil.copy(CHECKOUT / name, tmp_path)
        command = [tmp_path / "motley", *words]
        return subprocess.run(command, env={"PATH": str(programs)}, capture_output=True, text=True)

    return run


@pytest.mark.parametrize(
    ("pythons", "without_venv", "minor"),
    [
        ({"python3": 9, "python3.11": 11}, (), 11),
        ({"python3": 10, "python3.10": 10, "python3.12": 12, "python3.14": 14}, (), 12),
        ({"python3": 13, "python3.11": 11}, (), 13),
        ({"python3": 10, "python3.11": 11, "python3.12": 12}, ("python3.11",), 12),
        ({"python3.13": 13}, (), 13),
    ],
)
def test_recent_python_is_found_beside_an_older_one(launch, pythons, without_venv, minor):
    result = launch(pythons, "check", without_venv=without_venv)
    assert (result.returncode, result.stdout) == (0, f"runs on 3.{minor}\n"), result.stderr


def test_machine_is_checked_for_the_lab_with_that_python_too(launch):
    result = launch({"python3": 9, "python3.11": 11}, "lab.up")
    assert result.stdout == "motley.lab.machine on 3.11\nruns on 3.11\n"


def test_lack_of_one_is_told_and_makes_no_venv(launch, tmp_path):
    result = launch({"python3": 9, "python3.11": 11}, "check", without_venv=["python3.11"])
    assert (result.returncode, "needs Python 3.11 or newer with venv" in result.stderr) == (1, True)
    assert not (tmp_path / ".venv").exists()
