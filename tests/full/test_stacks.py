"""The heavy stacks, in a lab started with `lab.up --full`."""

import pytest

from in_lab import as_alice

BOTH = ["x86_64", "aarch64"]
ANSWERS = {
    "mpi": ["world of 2, sum 3"],
    "openmp": ["thread 0 of 2 on place 0", "thread 1 of 2 on place 1"],
    **{name: ["slope 3.00 with 2 threads"] for name in ("data", "pytorch", "tensorflow")},
}


def example(name, options=""):
    sbatch = f"sbatch --quiet --wait --output=out --error=err {options} /apps/examples/{name}.sh"
    return sorted(as_alice(f"{sbatch} && cat out || {{ cat out err; false; }}").splitlines())


@pytest.mark.parametrize("arch", BOTH)
@pytest.mark.parametrize("name", ANSWERS)
def test_example_runs_as_it_stands(name, arch):
    assert example(name, f"-C {arch}") == ANSWERS[name]


def test_mpi_spans_two_nodes_under_plain_srun():
    assert example("mpi", "--nodes=2") == ["world of 2, sum 3"]


def test_mpi_inside_an_image_spans_two_nodes():
    script = "printf '%s\\n' 'region r block 0 9 0 9 0 9' 'create_box 1 r' >in.lmp"
    said = as_alice(f"{script}; module load lammps; srun --nodes=2 --ntasks=2 lmp -in in.lmp -log none")
    assert said.count("LAMMPS (") == 1
    assert "1 by 1 by 2 MPI processor grid" in said


def test_lammps_runs_on_arm():
    said = as_alice("module load lammps; echo 'info system config' | srun -C aarch64 lmp -log none")
    assert "aarch64" in said


@pytest.mark.parametrize("undo", ["unload {}", "purge"])
@pytest.mark.parametrize("name", ["gnu", "mpi", "openmp", "pytorch"])
def test_load_and_unload_leave_the_environment(name, undo):
    own = "export CC=mine OMP_NUM_THREADS=3 MKLROOT=/mine CPATH=/mine"
    shown = "env | grep -v -i -e ^_ -e modules= -e ^modulepath -e ^lmod_ | sort"
    undone = as_alice(f"{own}; module load {name} && module {undo.format(name)} && {shown}")
    assert undone == as_alice(f"{own}; {shown}")
