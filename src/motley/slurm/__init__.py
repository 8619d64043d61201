"""The one client for Slurm's commands on the admin's side."""
