"""The commands that oneAPI's modules put on the PATH, and the check of each."""

from typing import Any, NamedTuple

from motley.software.texts import printed


class Command(NamedTuple):
    module: str
    # What its check builds or runs: the cases of oneapi-check.sh.j2.
    checks: tuple[str, ...]
    # Intel's name for it, if that differs.
    program: str = ""
    # Intel's compiler, if it is a wrapper of one.
    compiler: str = ""


GFORTRAN = ("mpif.h", "use mpi")
COMMANDS = {
    "icx": Command("dpcpp", ("openmp.c",)),
    "icpx": Command("dpcpp", ("openmp.cpp",)),
    "sycl-ls": Command("dpcpp", ("devices",)),
    "ifx": Command("ifx", ("openmp.f90",)),
    **dict.fromkeys(("mpirun", "mpiexec", "mpiexec.hydra"), Command("intel-mpi", ("launch",))),
    **dict.fromkeys(("mpicc", "mpigcc"), Command("intel-mpi", ("mpi.c",))),
    **dict.fromkeys(("mpicxx", "mpigxx"), Command("intel-mpi", ("mpi.cpp",))),
    **dict.fromkeys(("mpif77", "mpif90", "mpifc"), Command("intel-mpi", GFORTRAN)),
    # Intel has none of these names, so Open MPI's would answer to them.
    **dict.fromkeys(("mpic++", "mpiCC"), Command("intel-mpi", ("mpi.cpp",), program="mpicxx")),
    "mpifort": Command("intel-mpi", GFORTRAN, program="mpif90"),
    "mpiicx": Command("intel-mpi", ("mpi.c", "openmp.c"), compiler="icx"),
    "mpiicpx": Command("intel-mpi", ("mpi.cpp", "openmp.cpp"), compiler="icpx"),
    "mpiifx": Command("intel-mpi", (*GFORTRAN, "use mpi_f08", "openmp.f90"), compiler="ifx"),
    "IMB-MPI1": Command("intel-mpi", ("benchmark",)),
}


def _program(name: str) -> str:
    return f"{COMMANDS[name].module}/bin/{COMMANDS[name].program or name}"


def commands(prefix: str) -> list[dict[str, Any]]:
    """For the builder, which writes and checks each one whose `needs` are in the installation."""
    return [
        {
            "name": name,
            "module": each.module,
            "needs": [_program(one) for one in (name, each.compiler) if one],
            "text": printed(
                "x86-only.sh", name=name, prefix=prefix, module=each.module, program=each.program or name
            ),
            "check": printed("oneapi-check.sh", name=name, module=each.module, checks=each.checks),
        }
        for name, each in COMMANDS.items()
    ]
