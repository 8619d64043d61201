"""An MPI job that checks messages and collectives. It calls Open MPI's library, so it needs no compiler.

Rank 0 prints the world's size, and the cards that carried its messages.
"""

import ctypes
from pathlib import Path

COUNT = 500_000


def sent():
    cards = (card for card in Path("/sys/class/net").iterdir() if not (card / "brport").exists())
    return {card.name: int((card / "statistics/tx_bytes").read_text()) for card in cards}


mpi = ctypes.CDLL("libmpi.so.40", ctypes.RTLD_GLOBAL)
world, double, add = (
    ctypes.byref(ctypes.c_char.in_dll(mpi, f"ompi_mpi_{name}")) for name in ("comm_world", "double", "op_sum")
)
rank, size = ctypes.c_int(), ctypes.c_int()
mpi.MPI_Init(None, None)
mpi.MPI_Comm_rank(world, ctypes.byref(rank))
mpi.MPI_Comm_size(world, ctypes.byref(size))
rank, size, before = rank.value, size.value, sent()

own, got = (ctypes.c_double * COUNT)(), (ctypes.c_double * COUNT)()
own[0], own[-1] = rank + 0.5, -rank
left, right = (rank - 1) % size, (rank + 1) % size
mpi.MPI_Sendrecv(own, COUNT, double, right, 0, got, COUNT, double, left, 0, world, None)
assert (got[0], got[-1]) == (left + 0.5, -left)
mpi.MPI_Allreduce(own, got, COUNT, double, add, world)
assert (got[0], got[-1]) == (size * size / 2, -size * (size - 1) / 2)
mpi.MPI_Bcast(own, COUNT, double, size - 1, world)
assert own[0] == size - 0.5

# eth0 also carries what goes through the stand-in cards.
used = [card for card, count in sent().items() if count - before[card] > COUNT and card not in ("lo", "eth0")]
mpi.MPI_Finalize()
if rank == 0:
    print(size, *used or ["eth0"])
