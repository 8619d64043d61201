"""oneAPI's modules, in a lab started with `lab.up --full`."""

import pytest

from in_lab import as_alice, attempt, on

C = """#include <mpi.h>
#include <stdio.h>
int main(int argc, char **argv) {
  int rank, size, length;
  char library[MPI_MAX_LIBRARY_VERSION_STRING], node[MPI_MAX_PROCESSOR_NAME];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Get_library_version(library, &length);
  MPI_Get_processor_name(node, &length);
  MPI_Barrier(MPI_COMM_WORLD);
  printf("%.5s %d of %d on %s\\n", library, rank, size, node);
  return MPI_Finalize();
}
"""
FORTRAN = """{}
integer :: rank, ranks, length, error
character(MPI_MAX_LIBRARY_VERSION_STRING) :: library
character(MPI_MAX_PROCESSOR_NAME) :: node
call MPI_Init(error)
call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
call MPI_Get_library_version(library, length, error)
call MPI_Get_processor_name(node, length, error)
call MPI_Barrier(MPI_COMM_WORLD, error)
print '(a, 1x, i0, a, i0, 2a)', library(:5), rank, ' of ', ranks, ' on ', trim(node)
call MPI_Finalize(error)
end
"""
SOURCES = {
    "a.c": C,
    "a.cpp": C,
    "header.f90": FORTRAN.format("include 'mpif.h'"),
    "module.f90": FORTRAN.format("use mpi"),
    "f08.f90": FORTRAN.format("use mpi_f08"),
    "mkl.f90": """use omp_lib
double precision, external :: ddot
double precision :: total = 0
!$omp parallel num_threads(2) reduction(+:total)
total = ddot(2, [1d0, 2d0], 1, [3d0, 4d0], 1) * (omp_get_thread_num() + 1)
!$omp end parallel
print '(i0)', nint(total)
end
""",
    "service.f90": "use mkl_service\ncall mkl_set_num_threads(1)\nprint '(i0)', mkl_get_max_threads()\nend\n",
    "images.f90": "i = this_image()\ncall co_sum(i)\nif (this_image() == 1) print '(i0)', i\nend\n",
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.20)
project(ranks C Fortran)
find_package(MPI REQUIRED)
add_executable(c a.c)
target_link_libraries(c MPI::MPI_C)
add_executable(fortran module.f90)
target_link_libraries(fortran MPI::MPI_Fortran)
""",
    # As `gnu` does on Enterprise Linux.
    "system.lua": 'prepend_path("PATH", "/bin")\n',
    # As a gfortran that came out after this Intel MPI.
    "new-gfortran": """#!/bin/sh
[ "$1" != --version ] || exec echo 'GNU Fortran (GCC) 99.1.0'
exec gfortran "$@"
""",
}
BUILDS = [
    *(f"{name} a.c" for name in ("mpicc", "mpigcc", "mpiicx", "mpicc -cc=icx")),
    *(f"{name} a.cpp" for name in ("mpicxx", "mpigxx", "mpic++", "mpiCC", "mpiicpx")),
    *(f"{name} module.f90" for name in ("mpif77", "mpif90", "mpifc", "mpifort", "mpiifx")),
    *("mpif90 header.f90", "mpiifx header.f90", "mpiifx f08.f90", "I_MPI_F90=ifx mpif90 f08.f90"),
    "mpif90 -fc=./new-gfortran module.f90",
]
TWO_NODES = ["Intel 0 of 2 on cpu1", "Intel 1 of 2 on cpu2"]


@pytest.fixture(scope="module")
def folder():
    path = as_alice("mktemp -d ~/oneapi.XXXXXX")
    for name, text in SOURCES.items():
        as_alice(f"cat >{path}/{name} <<'END'\n{text}END")
    as_alice(f"chmod +x {path}/new-gfortran")
    yield path
    as_alice(f"rm -r {path}")


def job(folder, script, options="--nodes=2"):
    """The sorted lines that the script prints."""
    sbatch = f"sbatch --quiet --wait --time=5 --partition=cpu --output=out --error=err {options}"
    given = f"<<'END' && cat out || {{ cat out err; false; }}\n#!/bin/bash -l\nset -e\n{script}\nEND"
    return sorted(as_alice(f"cd {folder} && {sbatch} {given}").splitlines())


def example(name, options=""):
    sbatch = f"sbatch --quiet --wait --output=out --error=err {options} /apps/examples/{name}.sh"
    return sorted(as_alice(f"{sbatch} && cat out || {{ cat out err; false; }}").splitlines())


def test_mpi_spans_two_nodes_under_plain_srun():
    assert example("intel-mpi", "--nodes=2") == ["world of 2, sum 3"]


def test_fortran_example_spans_two_nodes():
    assert example("fortran", "--nodes=2") == ["world of 2, trace 138"]


@pytest.mark.parametrize("module", ["intel-mpi", "oneapi"])
def test_every_wrapper_builds_a_program_for_two_nodes(folder, module):
    steps = [f"rm -f a.out; {build}; srun ./a.out >said; sed 's|^|{build}: |' said" for build in BUILDS]
    said = job(folder, "\n".join([f"module load {module}", *steps]))
    assert said == sorted(f"{build}: {line}" for build in BUILDS for line in TWO_NODES)


def test_mpirun_spans_the_nodes_of_a_job(folder):
    assert job(folder, "module load intel-mpi; mpif90 module.f90; mpirun ./a.out") == TWO_NODES


@pytest.mark.parametrize("later", ["", "openmp", "system"])
def test_no_wrapper_or_launcher_of_open_mpi_answers(folder, later):
    # mpicc.openmpi and the like say whose they are, and Intel has no wrapper for Java.
    names = [name for name in on("login1", "cd /usr/bin; ls mpi*").split() if "." not in name]
    names = sorted({*names} - {"mpijavac"})
    found = as_alice(
        f"module use {folder}; module load intel-mpi {later} && command -v {' '.join(names)}"
    ).split()
    assert "mpifort" in names
    assert [path.startswith("/apps/oneapi/") for path in found] == [True] * len(names)


def test_loading_open_mpi_takes_intels_wrappers_away():
    assert as_alice("module load intel-mpi && module load mpi && command -v mpifort") == "/usr/bin/mpifort"


def test_gfortran_with_mpi_f08_names_what_has_it(folder):
    result = attempt("login1", f"cd {folder}; module load intel-mpi; mpif90 f08.f90", "alice")
    assert result.returncode == 1
    assert "Intel MPI has no mpi_f08 for gfortran. Compile with mpiifx" in result.stderr


@pytest.mark.parametrize(("module", "compilers"), [("intel-mpi", ""), ("oneapi", "CC=icx FC=ifx")])
def test_cmake_finds_intel_mpi(folder, module, compilers):
    as_alice(f"cd {folder}; module load {module}; {compilers} cmake -B {module} && cmake --build {module}")
    said = job(folder, f"module load {module}; srun {module}/c; srun {module}/fortran")
    assert said == sorted(TWO_NODES * 2)


@pytest.mark.parametrize(
    ("modules", "build", "answer"),
    [
        ("ifx mkl", "ifx -qopenmp -qmkl mkl.f90", "33"),
        ("mkl", "gfortran -fopenmp mkl.f90 -lmkl_gf_lp64 -lmkl_gnu_thread -lmkl_core", "33"),
        ("ifx mkl", "ifx -qmkl service.f90", "1"),
        ("ifx intel-mpi", "ifx -coarray -coarray-num-images=2 images.f90", "3"),
    ],
)
def test_fortran_has_mkl_openmp_and_coarrays(folder, modules, build, answer):
    assert job(folder, f"module load {modules}; {build}; ./a.out", "--cpus-per-task=2") == [answer]


@pytest.mark.parametrize("modules", ["ifx dpcpp", "dpcpp ifx", "intel-mpi dpcpp", "intel-mpi"])
def test_programs_get_the_newer_run_time_libraries_of_ifx(folder, modules):
    build = "(module load ifx mkl; ifx -shared-intel -qmkl -o shared service.f90)"
    loaded = as_alice(f"cd {folder}; {build} && module load {modules} && ldd shared | grep libsvml")
    assert "/ifx/lib/libsvml.so" in loaded


def test_intel_mpi_runs_under_its_own_mpirun_too():
    said = as_alice("module load intel-mpi && mpirun -n 2 IMB-MPI1 -msglog 1 PingPong")
    assert "#processes = 2" in said


@pytest.mark.parametrize("options", ["", "--gres=gpu:1"])
def test_sycl_takes_the_cpu_without_a_back_end_for_the_gpu(options):
    assert example("sycl", options) == ["sum 500500 on the CPU"]


def test_mkl_multiplies():
    assert example("mkl") == ["product 19 22 43 50 with 2 threads"]


@pytest.mark.parametrize(
    "script",
    [
        "srun -C aarch64 bash -lc 'module load mkl'",
        "module load dpcpp && srun -C aarch64 icpx",
        "module load intel-mpi && srun -C aarch64 mpifort",
    ],
)
def test_oneapi_on_arm_names_the_other_stack(script):
    result = attempt("login1", script, "alice")
    assert result.returncode != 0
    assert "x86_64 only. `module load gnu` gives GCC, OpenBLAS and Open MPI" in " ".join(
        result.stderr.split()
    )


@pytest.mark.parametrize("undo", ["unload {}", "purge"])
@pytest.mark.parametrize("name", ["oneapi", "dpcpp", "ifx", "mkl", "intel-mpi", "tbb", "intel-openmp"])
def test_load_and_unload_leave_the_environment(name, undo):
    own = "export CC=mine OMP_NUM_THREADS=3 MKLROOT=/mine CPATH=/mine"
    shown = "env | grep -v -i -e ^_ -e modules= -e ^modulepath -e ^lmod_ | sort"
    undone = as_alice(f"{own}; module load {name} && module {undo.format(name)} && {shown}")
    assert undone == as_alice(f"{own}; {shown}")


@pytest.mark.parametrize("launcher", ["mpirun -n 2", "srun --mpi=pmi2"])
def test_ranks_of_an_open_mpi_program_are_not_left_to_run_alone(launcher):
    start = "module load oneapi lammps && salloc -Q -n2 -C x86_64"
    result = attempt("login1", f"{start} {launcher} lmp -log none -in /dev/null", "alice")
    assert result.returncode
    assert ("LAMMPS" in result.stdout, "Start it with `srun --mpi=pmix`" in result.stderr) == (False, True)
    assert as_alice(f"{start} srun --mpi=pmix lmp -log none -in /dev/null").count("LAMMPS") == 1
    assert (
        as_alice(f"{start} {launcher} -n 1 lmp -log none -in /dev/null".replace("-n 2 ", "")).count("LAMMPS")
        == 1
    )
