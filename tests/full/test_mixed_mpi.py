"""One MPI world on both architectures, in a lab started with `lab.up --full`."""

import pytest

from in_lab import as_alice
from motley.lab.steps import TESTS

SRUN = "OMPI_MCA_mpi_yield_when_idle=1 timeout 120 srun --quiet --time=3"
# With `loop geom`, the first velocities would depend on the architecture.
MELT = """\
lattice fcc 0.8442
region box block 0 6 0 6 0 6
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 3.0 87287 loop all
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
fix 1 all nve
run 50
"""
pytestmark = pytest.mark.parametrize("order", [("x86_64", "aarch64"), ("aarch64", "x86_64")], ids="-".join)


def on_both(order, command):
    return f"{SRUN} " + " : ".join(f"-C {arch} {command}" for arch in order)


def test_messages_and_collectives_have_the_right_values(order):
    as_alice(f"cat >mpi_job.py <<'END'\n{(TESTS / 'support/mpi_job.py').read_text()}END")
    assert as_alice(on_both(order, "--nodes=1 --ntasks=2 python3 mpi_job.py")) == "4 eth0"


def test_modules_command_gives_what_one_rank_gives(order):
    as_alice(f"cat >in.mixed <<'END'\n{MELT}END")
    lmp = "lmp -in in.mixed -log none"
    alone, mixed = (
        as_alice(f"module load lammps; {each}") for each in (f"{SRUN} {lmp}", on_both(order, lmp))
    )
    (last_step,) = (line for line in alone.splitlines() if line.split()[:1] == ["50"])
    assert last_step in mixed
    assert "on 2 procs" in mixed
