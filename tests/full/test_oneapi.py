"""oneAPI's modules, in a lab started with `lab.up --full`."""

import pytest

from in_lab import as_alice, attempt


def example(name, options=""):
    sbatch = f"sbatch --quiet --wait --output=out --error=err {options} /apps/examples/{name}.sh"
    return sorted(as_alice(f"{sbatch} && cat out || {{ cat out err; false; }}").splitlines())


def test_mpi_spans_two_nodes_under_plain_srun():
    assert example("intel-mpi", "--nodes=2") == ["world of 2, sum 3"]


def test_intel_mpi_runs_under_its_own_mpirun_too():
    said = as_alice("module load intel-mpi && mpirun -n 2 IMB-MPI1 -msglog 1 PingPong")
    assert "#processes = 2" in said


@pytest.mark.parametrize("options", ["", "--gres=gpu:1"])
def test_sycl_takes_the_cpu_without_a_back_end_for_the_gpu(options):
    assert example("sycl", options) == ["sum 500500 on the CPU"]


def test_mkl_multiplies():
    assert example("mkl") == ["product 19 22 43 50 with 2 threads"]


@pytest.mark.parametrize(
    "script", ["srun -C aarch64 bash -lc 'module load mkl'", "module load dpcpp && srun -C aarch64 icpx"]
)
def test_oneapi_on_arm_names_the_other_stack(script):
    result = attempt("login1", script, "alice")
    assert result.returncode != 0
    assert "x86_64 only. `module load gnu` gives GCC, OpenBLAS and Open MPI" in " ".join(
        result.stderr.split()
    )


@pytest.mark.parametrize("undo", ["unload {}", "purge"])
@pytest.mark.parametrize("name", ["oneapi", "dpcpp", "mkl", "intel-mpi", "tbb", "intel-openmp"])
def test_load_and_unload_leave_the_environment(name, undo):
    own = "export CC=mine OMP_NUM_THREADS=3 MKLROOT=/mine CPATH=/mine"
    shown = "env | grep -v -i -e ^_ -e modules= -e ^modulepath -e ^lmod_ | sort"
    undone = as_alice(f"{own}; module load {name} && module {undo.format(name)} && {shown}")
    assert undone == as_alice(f"{own}; {shown}")
