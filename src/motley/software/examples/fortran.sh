#!/bin/bash -l
# Fortran with Intel's compiler, MPI, OpenMP and MKL: each rank multiplies two matrices, and they add the traces.
#SBATCH --time=10 --ntasks=2 --cpus-per-task=1 --constraint=x86_64
set -e
module load ifx mkl intel-mpi
# Compiled in the job, so that it suits the node. Other nodes must see this folder.
program=$(mktemp -p "$PWD" example.XXXXXX)
trap 'rm -f "$program" "$program.f90"' EXIT

cat >"$program.f90" <<'SOURCE'
program traces
  use mpi_f08
  implicit none
  double precision :: a(2, 2) = reshape([1, 3, 2, 4], [2, 2]), b(2, 2) = reshape([5, 7, 6, 8], [2, 2])
  double precision :: c(2, 2), own = 0, total
  integer :: provided, rank, ranks, i

  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call dgemm('N', 'N', 2, 2, 2, 1d0, a, 2, b, 2, 0d0, c, 2)
  !$omp parallel do reduction(+:own)
  do i = 1, 2
    own = own + c(i, i)
  end do
  call MPI_Reduce(own, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, 0, MPI_COMM_WORLD)
  if (rank == 0) print '(a, i0, a, i0)', 'world of ', ranks, ', trace ', nint(total)
  call MPI_Finalize()
end program
SOURCE
mpiifx -qopenmp -qmkl -o "$program" "$program.f90"
srun "$program"
