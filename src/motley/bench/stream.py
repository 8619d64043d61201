"""Whether STREAM measured the memory, or had its arrays in the caches."""

MEMORY, CACHE = "memory-bandwidth", "cache-bandwidth"
# The arrays must be so many times as large as all the node's caches together.
OUTGROWTH = 4
# For a node that does not tell: as much as a large server has.
USUAL_CACHE = 2**28


def array_bytes(n: int) -> int:
    """On all ranks together, hpcc makes the three arrays as large as HPL's matrix."""
    return 8 * n**2


def bandwidth_name(n: int, cache_bytes: int | None, is_small: bool) -> str:
    return CACHE if is_small or array_bytes(n) < OUTGROWTH * (cache_bytes or USUAL_CACHE) else MEMORY
