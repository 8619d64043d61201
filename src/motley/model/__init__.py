"""cluster.yml as frozen, typed objects, and its errors with file, line and hint."""
