"""motley-run, with an Apptainer that only tells what it was given. The lab's tests have the real one."""

import json
import os
import subprocess
import sys

import pytest

from motley import launcher

MACHINE = os.uname().machine
OTHER = "aarch64" if MACHINE == "x86_64" else "x86_64"
TELLS = "import json, os, sys; print(json.dumps([sys.argv[1:], dict(os.environ)]))"


@pytest.fixture
def start(tmp_path):
    (apptainer := tmp_path / "apptainer").write_text(f"#!{sys.executable}\n{TELLS}\n")
    apptainer.chmod(0o755)
    (folder := tmp_path / "images/tool/1").mkdir(parents=True)
    (folder / f"{MACHINE}.sif").touch()
    program = (
        f"from {launcher.__name__}.start import main; main({str(apptainer)!r}, ['/etc', '/on-other-hosts'])"
    )

    def run(**variables):
        """Apptainer's arguments, and the variables for the image. Or the error."""
        given = {"PATH": os.defpath, "HOME": "/home/u", "MOTLEY_HOST_COMMANDS": "0", **variables}
        # The tests themselves may run under nohup.
        words = ["env", "--default-signal", sys.executable, "-c", program, folder, "lmp", "a b"]
        result = subprocess.run(words, env=given, capture_output=True, text=True)
        if result.returncode:
            return result.stderr
        words, found = json.loads(result.stdout)
        prefix = "APPTAINERENV_"
        return words, {name.removeprefix(prefix): found[name] for name in found if name.startswith(prefix)}

    return run


def test_image_sees_the_folders_that_this_host_has_and_a_gpu_only_in_a_gpu_job(start, tmp_path):
    words, _ = start()
    assert words[:7] == ["--silent", "exec", "--no-eval", "--bind", "/etc", "--bind", str(tmp_path)]
    assert words[-3:] == [f"{tmp_path}/images/tool/1/{MACHINE}.sif", "lmp", "a b"]
    assert "--nv" not in start(SLURM_JOB_ID="1")[0]
    assert "--nv" in start(SLURM_JOB_ID="1", SLURM_GPUS_ON_NODE="1")[0]


@pytest.mark.parametrize(
    ("variables", "threads"),
    [
        ({"SLURM_CPUS_PER_TASK": "4", "SLURM_NTASKS": "2"}, "4"),
        ({"SLURM_NTASKS": "8"}, "1"),
        ({"OMPI_COMM_WORLD_SIZE": "8"}, "1"),
        ({"PMI_SIZE": "8"}, "1"),
        ({}, "8"),
        ({"OMP_NUM_THREADS": "3"}, "3"),
        ({"MOTLEY_CPUS_A_THREAD": "2"}, "4"),
        ({"MOTLEY_CPUS_A_THREAD": "2", "SLURM_CPUS_PER_TASK": "1"}, "1"),
    ],
)
def test_threads_follow_the_allocation(start, variables, threads):
    _, inside = start(SLURM_JOB_ID="1", SLURM_CPUS_ON_NODE="8", **variables)
    assert (inside["OMP_NUM_THREADS"], inside["TF_NUM_INTRAOP_THREADS"]) == (threads, threads)


def test_users_packages_are_apart_by_module_and_architecture(start):
    _, inside = start(MOTLEY_PYTHON="/x/python")
    assert inside["PYTHONUSERBASE"] == f"/home/u/.local/motley/tool/1/{MACHINE}"


def test_python_gets_the_users_libraries_but_not_those_of_other_modules(start, tmp_path):
    _, inside = start(MOTLEY_PYTHON="/x/python", LD_LIBRARY_PATH=f"{tmp_path}/oneapi/lib:/home/u/lib")
    assert inside["MOTLEY_LIBRARY_PATH"] == "/home/u/lib"


@pytest.mark.parametrize("is_venv", [True, False])
@pytest.mark.parametrize(
    ("tags", "runs"),
    [
        (["py3-none-any"], True),
        ([f"cp313-cp313-manylinux_2_28_{MACHINE}"], True),
        ([f"cp39-abi3-manylinux2014_{OTHER}", f"cp39-abi3-manylinux_2_17_{OTHER}"], False),
        ([f"py3-none-linux_{OTHER}"], False),
    ],
)
def test_binaries_of_another_architecture_are_refused(start, tmp_path, is_venv, tags, runs):
    (about := tmp_path / "own/lib/python3.13/site-packages/fast-1.dist-info").mkdir(parents=True)
    (about / "WHEEL").write_text("".join(f"Tag: {tag}\r\n" for tag in tags))
    if is_venv:
        (tmp_path / "own/pyvenv.cfg").touch()
    base = {} if is_venv else {"PYTHONUSERBASE": str(tmp_path / "own")}
    said = start(MOTLEY_PYTHON=f"{tmp_path}/own/bin/python", **base)
    assert ("were built for another architecture (fast)" not in said) == runs
