"""The Python environments as a researcher uses them, in a lab started with `lab.up --full`."""

import shlex
import subprocess
import sys

import pytest

from in_lab import attempt, run
from motley.lab.places import container
from own_software import HOME, write_wheel

BOTH = ["x86_64", "aarch64"]
SNAKEFILE = """
rule all:
    input: "a.txt", "b.txt"
rule part:
    output: "{name}.txt"
    resources: slurm_partition="cpu", runtime=5, mem_mb=500
    envmodules: "bwa"
    shell: "echo $SLURM_JOB_ID $(bwa 2>&1 | grep -c Version || true) >{output}"
"""


@pytest.fixture
def said(work):
    """Runs a script as alice, in a home of its own. Under emulation that takes minutes."""

    def run_script(script, seconds=1500):
        whole = f"set -e; cd {work}; export HOME={work} PIP_NO_INDEX=1 PIP_FIND_LINKS={work}; {script}"
        words = ["podman", "exec", container("login1"), "runuser", "-l", "alice", "-c", whole]
        result = run(*words, seconds=seconds)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout.strip()

    return run_script


@pytest.fixture
def folder(work):
    """`work`, as this machine sees it."""
    return HOME / work.rpartition("/")[2]


def download(folder, *requirements):
    """For the lab's hosts, which reach no PyPI."""
    pip = [sys.executable, "-m", "pip", "--quiet"]
    # Snakemake needs it, and it has no wheel.
    subprocess.run([*pip, "wheel", "--wheel-dir", folder, "connection_pool"], check=True)
    target = ["--python-version=3.13", "--platform=manylinux_2_28_x86_64", "--platform=manylinux2014_x86_64"]
    options = ["--only-binary=:all:", "--dest", folder, "--find-links", folder, *target]
    subprocess.run([*pip, "download", *options, *requirements], check=True)


def python(source):
    return f"python -c {shlex.quote(source)}"


@pytest.mark.parametrize("arch", BOTH)
def test_pip_and_a_venv_work_under_srun(said, folder, work, arch):
    for name in ("for_user", "for_venv"):
        write_wheel(folder, name, f"linux_{arch}")
    srun, other = f"srun -C {arch}", f"srun -C {next(each for each in BOTH if each != arch)}"
    finds = python("import importlib.util as u; print(bool(u.find_spec('for_user')))")
    user = said(f"module load pytorch; {srun} pip install -q for_user; {srun} {finds}; {other} {finds}")
    assert user.split() == ["True", "False"]
    active = "module load pytorch; . env/bin/activate"
    made = f"module load pytorch; {srun} python -m venv --system-site-packages env; {active}"
    assert said(f"{made}; {srun} pip install -q for_venv; {srun} for_venv") == f"{work}/env/bin/python"
    assert "built for another architecture (for_venv)" in said(f"{active}; ! {other} for_venv 2>&1")


def test_venv_of_pure_python_runs_on_both_architectures(said, folder, work):
    write_wheel(folder, "pure")
    made = "module load data; python -m venv env; env/bin/pip install -q pure; module purge"
    assert said(f"{made}; srun -C aarch64 env/bin/pure") == f"{work}/env/bin/python"


def test_pip_compiles_an_extension(said, folder):
    (folder / "setup.py").write_text(
        "import setuptools as s; s.setup(name='own', ext_modules=[s.Extension('own', ['own.c'])])"
    )
    (folder / "own.c").write_text(
        '#include <Python.h>\nstatic PyModuleDef own = {PyModuleDef_HEAD_INIT, "own", "compiled"};\n'
        "PyMODINIT_FUNC PyInit_own(void) { return PyModule_Create(&own); }\n"
    )
    shown = python("import own; print(own.__doc__)")
    assert said(f"module load pytorch; pip install -q --no-build-isolation .; srun {shown}") == "compiled"


@pytest.mark.parametrize("arch", BOTH)
def test_python_runs_slurm_and_a_loaded_lammps(said, arch):
    source = """import os, subprocess
run = lambda *words, **more: subprocess.run(words, check=True, text=True, capture_output=True, **more).stdout
print(run("sacct", "-nXP", "-o", "user", "-S", "now-1hour").split()[0])
print(run("sbatch", "--test-only", "--wrap", "true") == "")
print(os.uname().machine in run("lmp", "-log", "none", input="info system config"))"""
    script = f"#!/bin/bash -l\nmodule load data lammps\n{python(source)}"
    job = f"echo {shlex.quote(script)} | sbatch -Q --wait -C {arch} -o out || true; cat out"
    assert said(job).split() == ["alice", "True", "True"]


def test_submitit_runs_functions_as_jobs(said, folder):
    download(folder, "submitit")
    source = """import os, submitit
executor = submitit.AutoExecutor("logs")
executor.update_parameters(timeout_min=5, slurm_partition="cpu", mem_gb=0.5)
jobs = executor.map_array(lambda x: (x * x, "SLURM_JOB_ID" in os.environ), [3, 4])
print(executor.cluster, *(job.result() for job in jobs))"""
    shown = said(f"module load data; pip install -q submitit; {python(source)}")
    assert shown == "slurm (9, True) (16, True)"


def test_snakemake_runs_a_workflow_through_slurm(said, folder):
    download(folder, "snakemake>=9", "snakemake-executor-plugin-slurm")
    (folder / "Snakefile").write_text(SNAKEFILE)
    made = "module load data; python -m venv env; . env/bin/activate"
    workflow = (
        "snakemake --executor slurm --jobs 2 --use-envmodules --slurm-init-seconds-before-status-checks 5"
    )
    shown = said(
        f"{made}; pip install -q snakemake snakemake-executor-plugin-slurm; {workflow} >&2; cat ?.txt"
    )
    (first, has_bwa), (second, _) = map(str.split, shown.splitlines())
    assert (first != second, first.isdigit(), has_bwa) == (True, True, "1")


def test_model_trains_across_two_nodes(said):
    shown = said("sbatch -Q --wait -o out /apps/examples/pytorch-distributed.sh || true; cat out")
    assert "slope 3.00 from 2 processes on the CPU" in shown


def test_gloo_joins_x86_and_arm_under_plain_srun(said):
    source = """import os, torch, torch.distributed as dist
rank = int(os.environ["SLURM_PROCID"])
dist.init_process_group("gloo", "tcp://cpu1:29517", rank=rank, world_size=2)
dist.all_reduce(total := torch.tensor(rank + 1.0))
print("sum", total.item(), os.uname().machine)
dist.destroy_process_group()"""
    shown = said(f"module load pytorch; srun -w cpu1 {python(source)} : -C aarch64 {python(source)}")
    assert {"sum 3.0 x86_64", "sum 3.0 aarch64"} <= {*shown.splitlines()}


@pytest.mark.parametrize("arch", BOTH)
def test_torch_compiles_a_function(said, arch):
    source = """import matplotlib.pyplot, pandas, torch, torchvision
from torch._inductor import metrics
compiled = torch.compile(lambda x: (x * x + 1).sum())
print(compiled(torch.arange(4.0)).item(), metrics.generated_kernel_count > 0)"""
    fresh = "TORCHINDUCTOR_CACHE_DIR=$PWD/cache"
    assert said(f"module load pytorch; {fresh} srun -C {arch} -c2 {python(source)}") == "18.0 True"


def test_second_python_replaces_the_first_and_lmod_says_so():
    result = attempt("login1", "module load pytorch; module load data; echo $LOADEDMODULES", "alice")
    assert 'Lmod is automatically replacing "pytorch/' in result.stderr
    assert result.stdout.startswith("data/")


def test_site_with_nvidia_nodes_has_cuda_builds(said, draft):
    torch = python("import torch; print(torch.version.cuda, 'sm_70' in torch._C._cuda_getArchFlags())")
    assert said(f"module load pytorch; srun --gres=gpu:1 {torch}") == "12.8 True"
    # Without a word it takes the CPU if one of these is missing. It opens them only once it has found a GPU.
    tensorflow = python("""import ctypes, tensorflow as tf
library, status = ctypes.CDLL(tf.sysconfig.get_lib() + "/libtensorflow_framework.so.2"), ctypes.c_uint64()
library._ZN3tsl8internal9DsoLoader22TryDlopenCUDALibrariesEv(ctypes.byref(status))
print(tf.test.is_built_with_cuda(), *open("/proc/self/maps"))""")
    shown = said(f"module load tensorflow; srun --gres=gpu:1 {tensorflow}")
    assert shown.startswith("True")
    assert all(f"/lib{name}.so" in shown for name in ("cublas", "cufft", "cusolver", "cusparse", "cudnn"))
    marked = [each for each in draft.report("software.list")["builds"] if each["is_cuda"]]
    assert [(each["arch"], each["gpu_checked_at"]) for each in marked] == [("x86_64", None)] * 2
