"""`motley-node`: the health check, the collector, job usage and GPU set-up. Standard library of 3.9 only."""
