"""`motley why`: joins what Slurm, the hosts and the history of runs each know."""
