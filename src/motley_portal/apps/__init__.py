"""Web applications as jobs: the job's script, and the tunnel to it."""
