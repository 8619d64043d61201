"""Queries Slurm through the gate, and parses its output."""
